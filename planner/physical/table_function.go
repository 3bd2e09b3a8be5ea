package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
)

// applyFunctions needs no memory of its results. The arguments are columns and the functions repeatable, so a retraction yields what its row did.
func (l *lowering) applyFunctions(n *plan.ApplyFunctions) stream {
	in := l.lower(n.Input).settled()
	if in.Retracts && n.CallsUser() || slices.ContainsFunc(n.Calls, isAsync) {
		return l.replayFunctions(in, n)
	}
	n.Input = in.Node
	return in.then(n)
}

func isAsync(call plan.TableCall) bool {
	return call.Func.User != nil && call.Func.User.Overlap.Calls > 0
}

// replayFunctions makes users' functions repeatable, and lets them overlap. All the rows of a call become
// one value, which is awaited or remembered as any user function's result is, and is then taken apart.
func (l *lowering) replayFunctions(in stream, n *plan.ApplyFunctions) stream {
	n.Input = in.Node
	keep, needed := plan.Select(in.Node, in.Columns()...), expr.SetOf(n.Passed()...)
	n.Calls = slices.Clone(n.Calls)
	for i, call := range n.Calls {
		if call.Func.User == nil || !in.Retracts && !isAsync(call) {
			continue
		}
		whole := *call.Func.User
		whole.Result = types.Bytea
		rows := &expr.UserCall{Func: &whole, Pos: call.Pos}
		for _, arg := range call.Args {
			rows.Args = append(rows.Args, arg)
		}
		n.Calls[i].Func, n.Calls[i].Args = call.Func.Replay(), []*expr.Column{keep.Add(l.ids, call.Func.Name, rows)}
	}
	read := expr.SetOf(n.Reads()...)
	keep.Assignments = slices.DeleteFunc(keep.Assignments, func(a plan.Assignment) bool { return !needed[a.Column.ID] && !read[a.Column.ID] })
	in = l.project(in, keep)
	n.Input = in.Node
	n.Prune(needed)
	return in.then(n)
}
