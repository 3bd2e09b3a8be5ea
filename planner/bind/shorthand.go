package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// shorthand returns what a call such as ifnull(a, b) or date(ts) stands for, or else the call itself.
func (e *exprBinder) shorthand(call *ast.Call) ast.Expr {
	args, meaning := call.Args, *call
	is := func(arity int, names ...string) bool {
		plain := call.Name.Schema == "" && call.Over == nil && call.Filter == nil && !call.Distinct && call.OrderBy == nil
		return len(args) == arity && slices.Contains(names, call.Name.Name) && plain && !e.userDefines(call)
	}
	switch {
	case is(2, "ifnull", "nvl"):
		meaning.Name.Name = "coalesce"
	case is(3, "if"):
		return &ast.Case{Place: call.Place, Whens: []ast.When{{Place: call.Place, Condition: args[0], Result: args[1]}}, Else: args[2]}
	case is(3, "timestampadd", "timestampdiff"):
		if unit, ok := args[0].(*ast.ColumnRef); ok && len(unit.Parts) == 1 {
			meaning.Args = []ast.Expr{&ast.Literal{Place: unit.Place, Kind: ast.StringLiteral, Text: unit.Parts[0]}, args[1], args[2]}
		}
	case is(1, "bool", "int2", "int4", "int8", "float4", "float8", "text", "date", "timestamptz"):
		return &ast.Cast{Place: call.Place, Operand: args[0], Type: &ast.TypeName{Place: call.Place, Name: call.Name.Name}}
	case is(2, "array_fill"):
		// Each dimension is part of the type, so each length that is written out makes a call.
		if lengths, ok := args[1].(*ast.Array); ok && len(lengths.Elements) > 1 {
			inner := *call
			inner.Args = []ast.Expr{args[0], &ast.Array{Place: lengths.Place, Elements: lengths.Elements[1:]}}
			meaning.Args = []ast.Expr{&inner, &ast.Array{Place: lengths.Place, Elements: lengths.Elements[:1]}}
		}
	case is(1, "setseed"):
		panic(sqlerr.Unsupported(call.Pos, "setseed").WithHint("Rows are computed in parallel. For a repeatable sample, hash a column with xxhash64."))
	default:
		return call
	}
	return &meaning
}

// userDefines reports whether a user function has the name and the arity of call.
func (b *Binder) userDefines(call *ast.Call) bool {
	found := b.self != nil && b.self.Signature.Name == call.Name.Name
	b.ResolveFunction(call.Name.Name, func(users []*expr.UserFunc) int {
		found = found || len(b.candidates(users, nil, len(call.Args))) > 0
		return -1
	})
	return found
}
