package bind

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
)

const inComputedColumn = "a computed column"

// systemCall binds a call of a function that reads the engine's state, or else returns nil.
// A user function hides all those of its name. shape adapts a table function to where it stands.
func (e *exprBinder) systemCall(call *ast.Call, shape func(*tablefunc.Func) *tablefunc.Func) expr.Expr {
	if !slices.Contains([]string{"", builtinSchema, "information_schema"}, call.Name.Schema) || e.isUserFunction(call.Name) {
		return nil
	}
	overloads, isSet := e.SystemFunction(call.Name)
	if overloads == nil {
		return nil
	}
	e.refuseCompiling(call.Pos, "calling "+call.Name.Name)
	if e.clause == inComputedColumn {
		unsupported(call, "calling "+call.Name.Name+" in "+e.clause)
	}
	args := e.bindAll(call.Args)
	f := pick(e.Binder, call, call.Name.Name, overloads, args, func(f *builtin.Func) []types.Type { return f.Args })
	bound := &expr.Call{Func: f, Args: args, Pos: call.Pos}
	if !isSet {
		return bound
	}
	if shape == nil {
		e.allowSets(call)
		shape = (*tablefunc.Func).Packed
	}
	return e.tableCall(call.Place, "unnest", []expr.Expr{bound}, shape)
}

// refuseSystemFunctions makes the calls of those functions fail, for a query that outlives its statement.
func (b *Binder) refuseSystemFunctions(what string) {
	lookup := b.SystemFunction
	b.SystemFunction = func(name ast.ObjectName) ([]*builtin.Func, bool) {
		if overloads, _ := lookup(name); overloads != nil {
			fail(name, sqlerr.FeatureNotSupported, "a %s cannot call system function %s", what, name.Name)
		}
		return nil, false
	}
}

// isReference reports whether a type is an OID that is read and shown as the name of its object.
func isReference(name string) bool {
	return slices.Contains([]string{"regclass", "regtype", "regproc", "regprocedure", "regnamespace", "regrole"}, name)
}

// castTarget resolves the type of a cast, which may also be one that only PostgreSQL's catalog has.
func castTarget(name *ast.TypeName) types.Type {
	if t, ok := catalogType(name); ok {
		return t
	}
	return resolveType(name)
}

func catalogType(name *ast.TypeName) (_ types.Type, ok bool) {
	switch {
	case name.Name == "oid":
		return types.BigInt, true
	case name.Name == "name" || name.Name == `"char"`:
		return types.Text, true
	case name.Name == "array" && name.Element != nil && name.Element.Element == nil:
		if element, ok := catalogType(name.Element); ok {
			return types.ArrayOf(element), true
		}
	}
	return types.Unknown, false
}

// referenceOf returns the reference type that an expression is written to have, or "". Once bound, it is a plain OID.
func (b *Binder) referenceOf(node ast.Expr) string {
	switch n := node.(type) {
	case *ast.Cast:
		if isReference(n.Type.Name) {
			return n.Type.Name
		}
	case *ast.Call:
		if name, ok := strings.CutPrefix(n.Name.Name, "to_"); ok && isReference(name) && !b.isUserFunction(n.Name) {
			return name
		}
	}
	return ""
}

// shown returns what gives the name of a reference, and any other expression as it is.
func (b *Binder) shown(node ast.Expr) ast.Expr {
	if reference := b.referenceOf(node); reference != "" {
		return catalogCall(reference+"out", node)
	}
	return node
}

func catalogCall(name string, arg ast.Expr) *ast.Call {
	at := ast.Place{Pos: arg.Position()}
	return &ast.Call{Place: at, Name: ast.ObjectName{Place: at, Schema: builtinSchema, Name: name}, Args: []ast.Expr{arg}}
}
