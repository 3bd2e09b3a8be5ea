package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
)

// shareGuards has an aggregate's FILTER evaluated once, in a projection of its own, if it may
// not give the same answer twice. It both picks the rows and guards the aggregate's arguments.
func shareGuards(node plan.Node, ids *plan.IDs) {
	p, ok := node.(*plan.Project)
	if !ok {
		return
	}
	var below *plan.Project
	for i, a := range p.Assignments {
		guard, ok := a.Expr.(*expr.Case)
		if !ok || !guard.IsFilter || !expr.IsVolatile(guard.Whens[0].Cond) {
			continue
		}
		if below == nil {
			below = plan.Select(p.Input, p.Input.Columns()...)
			p.Input = below
		}
		filter := guard.Whens[0].Cond
		decided := below.Provide(ids, "", filter)
		p.Assignments[i].Expr = &expr.Case{Whens: []expr.When{{Cond: decided, Result: guard.Whens[0].Result}}, Else: guard.Else, Typ: guard.Typ}
		if j := slices.IndexFunc(p.Assignments, func(a plan.Assignment) bool { return expr.Equal(a.Expr, filter) }); j >= 0 {
			p.Assignments[j].Expr = decided
		}
	}
}
