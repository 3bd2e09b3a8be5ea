package bind

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// enclosing is the query around a subquery, as the subquery sees it.
type enclosing struct {
	scope  *scope
	values []*outerValue
}

// outerValue is the Op of an expr.Deferred that stands for a value of an enclosing query until
// the subquery has been bound. It is no column, so grouping takes it for the constant that it is.
type outerValue struct {
	of    *enclosing
	value expr.Expr
}

func (o *outerValue) String() string { return expr.Format(o.value) }

// inner returns the scope of a subquery that stands in s.
func (s *scope) inner() *scope {
	inner := s.with(nil)
	inner.outer = &enclosing{scope: s}
	return inner
}

// pass returns what stands, within the subquery, for a value of the enclosing query.
func (o *enclosing) pass(value expr.Expr) expr.Expr {
	if expr.Is[*expr.Const](value) {
		return value
	}
	i := slices.IndexFunc(o.values, func(v *outerValue) bool { return expr.Equal(v.value, value) })
	if i < 0 {
		i, o.values = len(o.values), append(o.values, &outerValue{of: o, value: value})
	}
	return &expr.Deferred{Op: o.values[i], Typ: value.Type()}
}

// close replaces each outer value in root by what replace makes of it, as the enclosing query sees it.
func (o *enclosing) close(root plan.Node, replace func(expr.Expr) expr.Expr) {
	plan.Walk(root, func(node plan.Node) {
		for _, e := range plan.ExprsOf(node) {
			if !readsOuter(*e) {
				continue
			}
			*e = expr.Replace(*e, func(part expr.Expr) expr.Expr {
				switch outer := outerValueOf(part); {
				case outer == nil:
					return nil
				case outer.of == o:
					return replace(outer.value)
				}
				return replace(part)
			})
		}
	})
}

func outerValueOf(e expr.Expr) *outerValue {
	deferred, ok := e.(*expr.Deferred)
	if !ok {
		return nil
	}
	outer, _ := deferred.Op.(*outerValue)
	return outer
}

func readsOuter(e expr.Expr) bool {
	return expr.Any(e, func(part expr.Expr) bool { return outerValueOf(part) != nil })
}

// column binds a name, which may be that of a column of an enclosing query.
func (e *exprBinder) column(ref *ast.ColumnRef) expr.Expr {
	s := e.scope
	var through *enclosing
	for s.find(ref) == nil && s.outer != nil && (len(ref.Parts) == 1 || !s.hasTable(ref.Parts[len(ref.Parts)-2])) {
		through, s = s.outer, s.outer.scope
	}
	if len(ref.Parts) == 1 && s.find(ref) == nil {
		s = e.scope // the nearest names make the best suggestion
	}
	column := e.reference(ref, s.resolve(ref))
	if e.compiling != nil && s.outer != nil {
		refuseRival(ref, s.outermost())
	}
	if through == nil {
		return column
	}
	return through.pass(column)
}

// refuseRival fails if ref, which names a column, also names a variable of the function.
func refuseRival(ref *ast.ColumnRef, function *scope) {
	variable := function.find(ref)
	if slices.ContainsFunc(function.columns, func(c named) bool { return c.column == variable && c.rival }) {
		panic(errorAt(ref, sqlerr.AmbiguousColumn, "column reference %q is ambiguous", strings.Join(ref.Parts, ".")).
			WithDetail("It could refer to either a PL/pgSQL variable or a table column."))
	}
}

// argument returns what stands for argument i of the function within s.
func (s *scope) argument(i int) expr.Expr {
	if s.outer == nil {
		return s.arguments[i]
	}
	for s.outer.scope.outer != nil {
		s = s.outer.scope
	}
	return s.outer.pass(s.arguments[i])
}

func refuseOuterAggregates(at ast.Node, root plan.Node) {
	plan.Walk(root, func(node plan.Node) {
		if sets, ok := node.(*plan.GroupingSets); ok {
			node = &sets.Aggregate
		}
		if n, ok := node.(*plan.Aggregate); ok && slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool { return isOuterCall(call, n.Input) }) {
			unsupported(at, "an aggregate in a subquery that reads only the columns of an outer query")
		}
	})
}

// isOuterColumn reports whether e is a value of an enclosing query, and no argument or variable of a function.
func isOuterColumn(e expr.Expr) bool {
	outer := outerValueOf(e)
	return outer != nil && (outer.of.scope.arguments == nil || outer.of.scope.outer != nil)
}

// isOuterCall reports whether a call belongs to an enclosing query, because all that it reads does.
func isOuterCall(call plan.AggregateCall, input plan.Node) bool {
	project, ok := input.(*plan.Project)
	if !ok {
		return false
	}
	reads, outer := plan.ColumnsRead(&plan.Aggregate{Calls: []plan.AggregateCall{call}}), false
	for _, a := range project.Assignments {
		if reads[a.Column.ID] && len(expr.SetOf(a.Expr)) > 0 {
			return false
		}
		outer = outer || reads[a.Column.ID] && expr.Any(a.Expr, isOuterColumn)
	}
	return outer
}
