package operator

import (
	"encoding/binary"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// verdictsSide is where the verdicts are saved, after the two sides of their join.
const verdictsSide = 2

// verdicts remembers what a residual that may not give the same answer twice has said of each pair of
// rows, for as long as there are copies of both. An entry's key is the two rows, and its payload their join key.
type verdicts struct {
	table   *state.Table
	pairs   []verdict // by slot
	encoded codec.Encoded
	// swept is how many pairs the last sweep left.
	swept int
}

type verdict struct {
	copies int64
	met    bool
}

func newVerdicts(scope state.Scope) *verdicts {
	v := &verdicts{}
	if scope.Stored != nil {
		scope.Stored = sideReader{Reader: scope.Stored, side: verdictsSide}
	}
	v.table = state.NewTable(scope, v, func(slot state.Slot) []byte { return v.table.Payload(slot) })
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
		key = append(append(binary.AppendUvarint(key[:0], uint64(len(sides[0]))), sides[0]...), sides[1]...)
		v.encoded.Add(key)
	}
	pairs, added := v.table.Upsert(&v.encoded, func(dst []byte, i int) []byte {
		return append(dst, p.join.buckets.index.Key(p.buckets[rows[i]])...)
	})
	v.pairs = state.Extend(v.pairs, v.table.Cap())
	for _, i := range added {
		v.pairs[pairs[i]] = verdict{}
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
	v.table.Remove(gone.Drain())
	return met, nil
}

// sweep forgets the pairs of which the watermark or a time to live has freed both rows. It reads every pair, so it waits until they have doubled.
func (v *verdicts) sweep(sides [2]*joinSide) {
	if v.table.Len() <= 2*v.swept {
		return
	}
	pairs := v.table.Slots()
	var rows [2]codec.Encoded
	for _, slot := range pairs {
		key := v.table.Key(slot)
		left, size := binary.Uvarint(key)
		rows[0].Add(key[size:][:left])
		rows[1].Add(key[size:][left:])
	}
	lefts, rights := sides[0].table.Find(&rows[0]), sides[1].table.Find(&rows[1])
	var gone []state.Slot
	for i, slot := range pairs {
		if lefts[i] == state.Missing && rights[i] == state.Missing {
			gone = append(gone, slot)
		}
	}
	v.table.Remove(gone)
	v.swept = v.table.Len()
}

// Save implements state.Values.
func (v *verdicts) Save(slots []state.Slot, out *codec.Encoded) {
	var saved []byte
	for _, slot := range slots {
		if saved = binary.AppendVarint(saved[:0], v.pairs[slot].copies); v.pairs[slot].met {
			saved = append(saved, 1)
		}
		out.Add(saved)
	}
}

// Load implements state.Values.
func (v *verdicts) Load(slots []state.Slot, saved *codec.Encoded) error {
	v.pairs = state.Extend(v.pairs, v.table.Cap())
	for i, slot := range slots {
		copies, size := binary.Varint(saved.At(i))
		v.pairs[slot] = verdict{copies: copies, met: size < len(saved.At(i))}
	}
	return nil
}
