package operator

import (
	"encoding/binary"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// verdicts remembers what a residual that may not give the same answer twice has said of each pair of
// rows, for as long as there are copies of both. An entry's key is the two rows, and its payload their join key.
// On the shelf its value is the number of copies as a varint, and then a byte if the pair matches.
type verdicts struct {
	table   state.Index
	shelf   *shelf
	unsaved state.SlotSet
	pairs   []verdict // by slot
	encoded codec.Encoded
	// swept is how many pairs the last sweep left.
	swept int
}

type verdict struct {
	copies      int64
	met, stored bool
}

func newVerdicts(shelf *shelf, keys *state.Index) *verdicts {
	v := &verdicts{shelf: shelf}
	shelf.Restore, shelf.keys = v.restore, keys
	return v
}

// matches returns which of a probe's candidates meet the residual. It evaluates that, on tested, only for pairs that are new.
func (v *verdicts) matches(p *joinProbe, rows []int32, slots []state.Slot, tested vector.Batch) (met []int32, _ error) {
	v.encoded.Reset()
	var own, key []byte
	for i, row := range rows {
		own = codec.AppendRow(own[:0], p.batch.Columns, int(row))
		var sides [2][]byte
		sides[p.from.index], sides[p.to.index] = own, p.to.store.Key(slots[i])
		key = append(appendSized(key[:0], sides[0]), sides[1]...)
		v.encoded.Add(key)
	}
	pairs, added := v.table.Upsert(&v.encoded, func(dst []byte, i int) []byte {
		return append(dst, p.join.buckets.index.Key(p.buckets[rows[i]])...)
	})
	if v.pairs = state.Extend(v.pairs, v.table.Cap()); v.shelf.Tracks() {
		v.unsaved.Add(pairs)
	}
	passed, err := p.residual.Matches(tested.Keep(added))
	if err != nil {
		return nil, err
	}
	for _, i := range passed {
		v.pairs[pairs[added[i]]].met = true
	}
	for i, slot := range pairs {
		pair := &v.pairs[slot]
		if pair.copies += p.batch.Weights.At(int(rows[i])) * p.to.rows[slots[i]].count; pair.met {
			met = append(met, int32(i))
		}
	}
	var gone state.SlotSet
	for i, slot := range pairs {
		if v.pairs[slot].copies <= 0 {
			gone.Add(pairs[i : i+1])
		}
	}
	v.remove(gone.Drain())
	return met, nil
}

func (v *verdicts) unit(slot state.Slot) state.Unit { return state.UnitOf(v.table.Payload(slot)) }

func (v *verdicts) remove(slots []state.Slot) {
	for _, slot := range slots {
		if v.pairs[slot].stored {
			v.shelf.Delete(v.unit(slot), v.table.Key(slot))
		}
		v.pairs[slot] = verdict{}
	}
	v.table.Remove(slots)
}

// haveDoubled reports whether a sweep, which reads every pair, is worth its cost.
func (v *verdicts) haveDoubled() bool { return v.table.Len() > 2*v.swept }

// sweep forgets the pairs of which the watermark or a time to live has freed both rows.
func (v *verdicts) sweep(sides [2]*joinSide) {
	pairs := v.table.Slots()
	var rows [2]codec.Encoded
	for _, slot := range pairs {
		left, right := cutSized(v.table.Key(slot))
		rows[0].Add(left)
		rows[1].Add(right)
	}
	lefts, rights := sides[0].table.Find(&rows[0]), sides[1].table.Find(&rows[1])
	var gone []state.Slot
	for i, slot := range pairs {
		if lefts[i] == state.Missing && rights[i] == state.Missing {
			gone = append(gone, slot)
		}
	}
	v.remove(gone)
	v.swept = v.table.Len()
}

func (v *verdicts) size() int { return v.table.Size() + state.SizeOf(v.pairs) + v.unsaved.Size() }

func (v *verdicts) forget() { *v = verdicts{shelf: v.shelf} }

func (v *verdicts) save() {
	slots := v.unsaved.Drain()
	if !v.shelf.Tracks() {
		slots = v.table.Slots()
	}
	var value []byte
	for _, slot := range slots {
		if pair := &v.pairs[slot]; pair.copies > 0 {
			if value, pair.stored = binary.AppendVarint(value[:0], pair.copies), true; pair.met {
				value = append(value, 1)
			}
			v.shelf.Put(v.unit(slot), v.table.Key(slot), value)
		}
	}
}

func (v *verdicts) restore(loaded *state.Loaded) {
	slots, _ := v.table.Upsert(&loaded.Keys, func(dst []byte, i int) []byte { return append(dst, loaded.Units[i]...) })
	v.pairs = state.Extend(v.pairs, v.table.Cap())
	for i, slot := range slots {
		copies, size := binary.Varint(loaded.Values.At(i))
		v.pairs[slot] = verdict{copies: copies, met: size < len(loaded.Values.At(i)), stored: true}
	}
}
