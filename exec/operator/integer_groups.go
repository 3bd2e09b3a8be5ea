package operator

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// integerGroups stands in for the table of an aggregation by one integer, date or time in a plain
// SELECT. Nothing is looked up or removed there, so a key needs neither an encoding nor a payload.
type integerGroups struct {
	typ types.Type
	// index has the NULL key in a group of its own.
	index *wordIndex
}

const nullKeyGroup = 1

// newIntegerGroups returns nil for any other aggregation.
func newIntegerGroups(n *plan.Accumulate) *integerGroups {
	if len(n.Keys) != 1 || !isWord(n.Keys[0].Typ) {
		return nil
	}
	return &integerGroups{typ: n.Keys[0].Typ, index: newWordIndex(false)}
}

func (g *integerGroups) upsert(keys vector.Batch) []state.Slot {
	x, groups := g.index, make([]state.Slot, keys.Len)
	x.read(keys)
	if valid := keys.Columns[0].Validity(); valid != nil {
		for row := range groups {
			if valid.IsNull(row) {
				groups[row], x.incoming[row] = nullKeyGroup, 0
			}
		}
	}
	slots, _ := x.upsertIncoming(groups)
	return slots
}

func (g *integerGroups) keys(slots []state.Slot) vector.Batch {
	var valid vector.Validity
	for i, slot := range slots {
		if g.index.groups[slot] == nullKeyGroup {
			valid.SetNull(i, len(slots))
		}
	}
	var column *vector.Vector
	if g.typ.Layout() == types.LayoutInt32 {
		column = vector.Of(g.typ, narrow[int32](g.index.words, slots), valid)
	} else {
		column = vector.Of(g.typ, narrow[int64](g.index.words, slots), valid)
	}
	return vector.Batch{Columns: []*vector.Vector{column}, Len: len(slots)}
}

func narrow[T int32 | int64](words []uint64, slots []state.Slot) []T {
	values := make([]T, len(slots))
	for i, slot := range slots {
		values[i] = T(words[slot])
	}
	return values
}
