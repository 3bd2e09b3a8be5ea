package bind

import (
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// exprBinder binds the expressions of one clause.
type exprBinder struct {
	*Binder
	scope *scope
	// clause names the place, for what is not allowed there.
	clause string
	// grouping takes the aggregate calls. Where it is nil, there may be none.
	grouping *grouping
	// block is set in a select list and its ORDER BY, where window and set-returning functions may stand.
	block *block
	// perRow says that the expression is evaluated outside of a plan, and so cannot have subqueries.
	perRow bool
}

func (b *Binder) exprs(s *scope, clause string) *exprBinder {
	return &exprBinder{Binder: b, scope: s, clause: clause}
}

// rowExprs is exprs for expressions that are evaluated outside of a plan.
func (b *Binder) rowExprs(s *scope, clause string) *exprBinder {
	return &exprBinder{Binder: b, scope: s, clause: clause, perRow: true}
}

// bind returns node with its type settled. Only a constant can have the type Unknown.
func (e *exprBinder) bind(node ast.Expr) expr.Expr {
	if call, ok := node.(*ast.Call); ok {
		node = e.shorthand(call)
	}
	if bound, ok := e.rowForm(node); ok {
		return bound
	}
	switch n := node.(type) {
	case *ast.Literal:
		return e.literal(n)
	case *ast.Param:
		return e.param(n)
	case *ast.ColumnRef:
		return e.column(n)
	case *ast.Unary:
		if n.Op == ast.Not {
			return &expr.Not{Arg: e.condition(n.Operand, "NOT")}
		}
		return e.operator(n, n.Op, e.bind(n.Operand))
	case *ast.Binary:
		return e.binary(n)
	case *ast.Logical:
		logic := &expr.Logic{Or: n.Op == ast.Or}
		for _, operand := range n.Operands {
			logic.Args = append(logic.Args, e.condition(operand, n.Op))
		}
		return logic
	case *ast.Is:
		return negateIf(n.Not, e.is(n))
	case *ast.Between:
		return negateIf(n.Not, e.between(n))
	case *ast.In:
		return negateIf(n.Not, e.in(n))
	case *ast.Case:
		return e.caseExpr(n)
	case *ast.Cast:
		return e.cast(n)
	case *ast.Collate:
		return e.collate(n)
	case *ast.Call:
		return e.withPlannedBody(e.call(n))
	case *ast.Default:
		fail(n, sqlerr.SyntaxError, "DEFAULT is not allowed in this context")
	case *ast.GroupingSet:
		fail(n, sqlerr.SyntaxError, "ROLLUP, CUBE and GROUPING SETS are allowed only as items of GROUP BY")
	case *ast.Subquery:
		return e.subquery(n)
	case *ast.Quantified:
		if n.Query != nil {
			return e.subquery(n)
		}
	}
	return e.nested(node)
}

func (e *exprBinder) bindAll(nodes []ast.Expr) []expr.Expr {
	bound := make([]expr.Expr, len(nodes))
	for i, node := range nodes {
		bound[i] = e.bind(node)
	}
	return bound
}

// bindAs binds the argument of a construct that needs the type t.
func (e *exprBinder) bindAs(node ast.Expr, t types.Type, construct string) expr.Expr {
	bound := e.bind(node)
	if !canCast(bound.Type(), t, builtin.Assignment) {
		fail(node, sqlerr.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, t, bound.Type())
	}
	return e.coerce(node, bound, t)
}

func (e *exprBinder) condition(node ast.Expr, construct string) expr.Expr {
	return e.bindAs(node, types.Boolean, construct)
}

// reference returns a copy of c that remembers where it was written.
func (b *Binder) reference(at ast.Node, c *expr.Column) expr.Expr {
	written := *c
	b.places[&written] = at.Position()
	return &written
}

func (e *exprBinder) literal(l *ast.Literal) expr.Expr {
	text := &expr.Const{Value: types.NewString(l.Text), Typ: types.Unknown}
	switch l.Kind {
	case ast.NullLiteral:
		return expr.Null(types.Unknown)
	case ast.BoolLiteral:
		return expr.Bool(l.Text == "true")
	case ast.StringLiteral:
		e.places[text] = l.Pos
		return text
	}
	if value, err := strconv.ParseInt(l.Text, 10, 64); err == nil {
		if value == int64(int32(value)) {
			return &expr.Const{Value: types.NewInt(value), Typ: types.Integer}
		}
		return &expr.Const{Value: types.NewInt(value), Typ: types.BigInt}
	}
	return e.coerce(l, text, types.Numeric)
}

func (e *exprBinder) param(p *ast.Param) expr.Expr {
	switch {
	case p.Number >= 1 && p.Number <= len(e.scope.arguments):
		return e.scope.argument(p.Number - 1)
	case p.Number < 1 || p.Number > len(e.Params) || e.scope.arguments != nil:
		fail(p, sqlerr.UndefinedParameter, "there is no parameter $%d", p.Number)
	}
	if e.slots != nil {
		return e.slot(p)
	}
	value := e.Params[p.Number-1]
	e.places[&value] = p.Pos
	if e.placeholders != nil {
		e.placeholder(&value, p.Number-1)
	}
	return &value
}

func (e *exprBinder) binary(n *ast.Binary) expr.Expr {
	left, right := e.bind(n.Left), e.bind(n.Right)
	if n.Op == ast.IsDistinctFrom || n.Op == ast.IsNotDistinctFrom {
		return negateIf(n.Op == ast.IsNotDistinctFrom, e.compare(n, "is distinct from", left, right))
	}
	if slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, n.Op) {
		return e.compare(n, n.Op, left, right)
	}
	return e.operator(n, n.Op, left, right)
}

// compare is operator for a comparison, in which a date may be later than the last timestamp.
func (b *Binder) compare(at ast.Node, op string, left, right expr.Expr) expr.Expr {
	widen := func(date expr.Expr, other types.Type) expr.Expr {
		if date.Type() != types.Date || !other.IsTimestamp() {
			return date
		}
		return b.operator(at, builtin.StartOfDay(other.Base()), date)
	}
	return b.operator(at, op, widen(left, right.Type()), widen(right, left.Type()))
}

func (e *exprBinder) cast(n *ast.Cast) expr.Expr {
	if isReference(n.Type.Name) {
		return e.bind(catalogCall(n.Type.Name, n.Operand))
	}
	written, t := n.Operand, castTarget(n.Type)
	if t.Kind == types.KindText {
		written = e.shown(written)
	}
	operand := e.bind(written)
	if !canCast(operand.Type(), t, builtin.Explicit) {
		fail(n, sqlerr.CannotCoerce, "cannot cast type %s to %s", operand.Type().Base(), t.Base())
	}
	return e.coerce(n, operand, t)
}

func (e *exprBinder) collate(n *ast.Collate) expr.Expr {
	operand := e.bind(n.Operand)
	if t, _ := operand.Type().Innermost(); t.Kind != types.KindText && t != types.Unknown {
		fail(n, sqlerr.DatatypeMismatch, "collations are not supported by type %s", t)
	}
	if n.Collation != "C" && n.Collation != "POSIX" && n.Collation != "default" {
		unsupported(n, "a collation other than \"C\"")
	}
	return operand
}

func negateIf(not bool, e expr.Expr) expr.Expr {
	if not {
		return &expr.Not{Arg: e}
	}
	return e
}
