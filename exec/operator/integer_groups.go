package operator

import (
	"math"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// integerGroups numbers the groups or the partitions of a plain SELECT whose key is one integer, date or
// time. Nothing is looked up or removed there, so a key needs neither an encoding nor a payload.
type integerGroups struct {
	typ types.Type
	// index has the NULL key in a group of its own.
	index *wordIndex
	// near has slot+1, or 0, for each key from base on. While the keys lie close together, as
	// serial numbers do, one read of it spares the three of index.
	near []state.Slot
	base uint64
	// reviewAt is the number of groups at which near is made anew.
	reviewAt int
	missed   []int32
}

// maxSparseness is the most cells of near that there are for a group.
const maxSparseness = 8

const nullKeyGroup = 1

// newIntegerGroups returns nil for any other keys.
func newIntegerGroups(keys []*expr.Column) *integerGroups {
	if len(keys) != 1 || !isWord(keys[0].Typ) {
		return nil
	}
	return &integerGroups{typ: keys[0].Typ, index: newWordIndex(false)}
}

func (g *integerGroups) upsert(keys vector.Batch) []state.Slot {
	x, groups := g.index, make([]state.Slot, keys.Len)
	x.read(keys)
	eachNull(keys.Columns[0].Validity(), keys.Len, func(row int) { groups[row], x.incoming[row] = nullKeyGroup, 0 })
	if x.Cap() >= g.reviewAt {
		g.review()
	}
	if g.near != nil {
		return g.upsertNear(groups)
	}
	slots, _ := x.upsertIncoming(groups)
	return slots
}

// upsertNear leaves to the index only the incoming keys that near lacks.
func (g *integerGroups) upsertNear(groups []state.Slot) []state.Slot {
	x, near, slots := g.index, g.near, make([]state.Slot, len(groups))
	for row, word := range x.incoming {
		if slots[row] = state.Missing; word-g.base < uint64(len(near)) && groups[row] != nullKeyGroup {
			slots[row] = near[word-g.base] - 1
		}
	}
	g.missed = g.missed[:0]
	for row, slot := range slots {
		if slot == state.Missing {
			x.incoming[len(g.missed)], groups[len(g.missed)] = x.incoming[row], groups[row]
			g.missed = append(g.missed, int32(row))
		}
	}
	x.incoming = x.incoming[:len(g.missed)]
	found, _ := x.upsertIncoming(groups[:len(g.missed)])
	for i, slot := range found {
		slots[g.missed[i]] = slot
		g.noteNear(slot)
	}
	return slots
}

func (g *integerGroups) noteNear(slot state.Slot) {
	if at := g.index.words[slot] - g.base; at < uint64(len(g.near)) && g.index.groups[slot] != nullKeyGroup {
		g.near[at] = slot + 1
	}
}

// review makes near span the keys so far, if they are close enough.
func (g *integerGroups) review() {
	words := g.index.words
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for slot, word := range words {
		if g.index.groups[slot] != nullKeyGroup {
			least, most = min(least, int64(word)), max(most, int64(word))
		}
	}
	if g.near, g.reviewAt = nil, 2*len(words)+1; least > most || uint64(most-least) >= uint64(maxSparseness*len(words)) {
		return
	}
	g.near, g.base = vector.Allocate[state.Slot](int(most-least)+1), uint64(least)
	for slot := range words {
		g.noteNear(state.Slot(slot))
	}
}

func (g *integerGroups) size() int { return g.index.Size() + state.SizeOf(g.near) }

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
