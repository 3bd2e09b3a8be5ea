package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/vector"
)

func newCombine(n *plan.Combine, next dataflow.Sink) dataflow.Sink {
	var grouper batchGrouper
	keyColumns, calls := Positions(n.Input, n.Keys...), newAccumulators(&n.Grouping, nil)
	return mapBatches(next, func(b vector.Batch) (vector.Batch, error) {
		keys := b.Pick(keyColumns)
		keys.Weights = nil
		var slots []int32
		switch {
		case len(keyColumns) == 0:
			slots, keys.Len = make([]int32, b.Len), 1
		case !grouper.pays() || takesBack(b.Weights):
			// A retraction stays a row of its own, since it is ignored if its group has expired.
			slots = vector.Range(0, b.Len)
		default:
			var firsts []int32
			slots, firsts = grouper.group(keys)
			keys = keys.Keep(firsts)
		}
		groups := vector.Range(0, keys.Len)
		calls.grow(keys.Len)
		defer calls.clear(groups)
		if err := calls.add(slots, b); err != nil {
			return b, err
		}
		states, err := calls.output(groups)
		return keys.With(states...), err
	})
}

func takesBack(weights vector.Weights) bool {
	return slices.ContainsFunc(weights, func(weight int64) bool { return weight < 0 })
}
