package operator

import (
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// heldResults keeps each group's result until the group changes. A retraction is made of the
// result just before a change, and a user's aggregate might not give the same one twice.
type heldResults struct {
	of     aggregate.Accumulator
	result types.Type
	// values are encoded. One that is nil has yet to be computed.
	values [][]byte
	bytes  int
}

func (h *heldResults) grow(slots int) {
	h.values = append(h.values, make([][]byte, max(slots-len(h.values), 0))...)
}

func (h *heldResults) set(slot state.Slot, value []byte) {
	h.values[slot], h.bytes = value, h.bytes+cap(value)-cap(h.values[slot])
}

func (h *heldResults) forget(slots []state.Slot) {
	for _, slot := range slots {
		h.set(slot, nil)
	}
}

func (h *heldResults) results(slots []state.Slot) (*vector.Vector, error) {
	var stale []state.Slot
	for _, slot := range slots {
		if h.values[slot] == nil {
			stale = append(stale, slot)
		}
	}
	if len(stale) > 0 {
		fresh, err := h.of.Result(stale)
		if err != nil {
			return nil, err
		}
		for i, slot := range stale {
			h.set(slot, codec.AppendValue(nil, h.result, fresh.Datum(i)))
		}
	}
	return codec.DecodeRows([]types.Type{h.result}, len(slots), func(i int) []byte { return h.values[slots[i]] }).Columns[0], nil
}

// save returns a BYTEA column for load.
func (h *heldResults) save(slots []state.Slot) *vector.Vector {
	return vector.Collect(types.Bytea, len(slots), func(i int) types.Datum { return types.NewString(vector.View(h.values[slots[i]])) })
}

func (h *heldResults) load(slots []state.Slot, saved *vector.Vector) {
	for i, slot := range slots {
		h.set(slot, append([]byte(nil), saved.Datum(i).Bytes...))
	}
}
