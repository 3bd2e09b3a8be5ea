package bind

import (
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// Procedural binds, one at a time, the expressions and queries of a body that is made of statements.
type Procedural struct {
	binder    *Binder
	spec      *catalog.FunctionSpec
	arguments []*expr.Column
}

// Procedural returns the binder of spec's body, which adds what that refers to to spec.Uses.
func (b *Binder) Procedural(spec *catalog.FunctionSpec) *Procedural {
	return &Procedural{binder: b, spec: spec, arguments: b.beginBody(spec).arguments}
}

// Type resolves the name of a type.
func (*Procedural) Type(name *ast.TypeName) (types.Type, error) { return Type(name) }

// RowType returns a struct of the columns that a relation has now.
func (p *Procedural) RowType(name ast.ObjectName) (_ types.Type, err error) {
	defer sqlerr.Recover(&err)
	return types.StructOf(p.binder.relation(name).Columns), nil
}

func (p *Procedural) exprs(at ast.Node, variables []expr.Variable) *exprBinder {
	b, s := p.binder, &scope{arguments: p.arguments, columns: make([]named, len(variables))}
	check(at, b.Builtins.Context.Err())
	b.compiling = newCompilation()
	for i, v := range variables {
		s.columns[i] = named{table: v.Block, name: v.Name, column: v.Column, merged: v.Hidden, rival: !v.Yields}
	}
	return b.exprs(s, "the body of a function")
}

// Bind binds an expression that sees the given variables, and settles its type.
func (p *Procedural) Bind(node ast.Expr, variables []expr.Variable) (_ expr.Expr, err error) {
	defer sqlerr.Recover(&err)
	value := p.binder.settle(p.exprs(node, variables).bind(node))
	p.spec.Uses = p.binder.Uses
	return p.binder.compiled(value), nil
}

// Query binds a query that sees the given variables, as a subplan.Query.
func (p *Procedural) Query(q *ast.Query, variables []expr.Variable) (_ expr.Expr, err error) {
	defer sqlerr.Recover(&err)
	s, rows := p.exprs(q, variables).newSubplan(q, q)
	p.spec.Uses = p.binder.Uses
	return s.compiledRows(rows), nil
}

// Convert applies an assignment cast. Where there is none, it writes the value as text and reads that.
func (p *Procedural) Convert(at ast.Node, value expr.Expr, to types.Type) (_ expr.Expr, err error) {
	defer sqlerr.Recover(&err)
	b := p.binder
	if from := value.Type(); !canCast(from, to, builtin.Assignment) && canCast(from, types.Text, builtin.Explicit) && canCast(types.Text, to, builtin.Explicit) {
		value = b.coerce(at, b.coerce(at, value, types.Text), to.Base())
	}
	return b.compiled(b.assign(at, value, to, "the target")), nil
}
