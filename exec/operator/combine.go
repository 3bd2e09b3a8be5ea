package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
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
		for _, c := range calls.calls {
			states, err := c.combine(slots, groups, b)
			if err != nil {
				return b, err
			}
			keys = keys.With(states...)
		}
		return keys, nil
	})
}

// combine returns the states of groups, which slots number as they come, after only the rows of b.
func (c *accumulator) combine(slots, groups []int32, b vector.Batch) ([]*vector.Vector, error) {
	if len(groups) == b.Len && b.Weights == nil {
		if c.fromStates {
			return b.Pick(c.inputs).Columns, nil
		}
		if direct, ok := c.Accumulator.(aggregate.Direct); ok && c.countedRows(b) == nil {
			return direct.RowStates(b.Pick(c.inputs)), nil
		}
	}
	c.Grow(len(groups))
	defer c.Clear(groups)
	if err := c.add(slots, b); err != nil {
		return nil, err
	}
	return c.State(groups), nil
}

func takesBack(weights vector.Weights) bool {
	return slices.ContainsFunc(weights, func(weight int64) bool { return weight < 0 })
}
