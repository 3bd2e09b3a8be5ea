package physical

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Maintenance plans the job that feeds the commits under conditions to the triggers of a maintenance.
// Conditions stays the root, whole: the job evaluates it on each task's sums, and runs only its input as a dataflow.
func Maintenance(conditions *plan.Project, ids *plan.IDs, at sqlerr.Pos) (_ *View, err error) {
	defer sqlerr.Recover(&err)
	l := &lowering{ids: ids, emit: ast.EmitChanges, pos: at}
	return &View{Root: &plan.Project{Unary: plan.Over(exchange(l.lower(conditions.Input)).Node), Assignments: conditions.Assignments}}, nil
}
