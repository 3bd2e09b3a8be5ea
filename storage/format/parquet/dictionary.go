package parquet

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/sql/vector"
)

const (
	maxDictionaryBytes  = 1 << 20
	maxDictionaryValues = 1 << 15
	// A dictionary is given up if nearly all of its first trialValues differ, as it then would hardly fit.
	trialValues = 8192
)

// dictionary numbers the distinct values of a chunk. Its memory passes from chunk to chunk.
type dictionary struct {
	distinct leafRows
	// indexes has the number of each value.
	indexes []uint32
	// slots is a hash table of numbers plus one, which is at most a quarter full.
	slots []uint16
	limit int
}

// build reports whether the values repeat enough for a dictionary to pay.
func (d *dictionary) build(runs []*leafRows) bool {
	total := 0
	for _, r := range runs {
		total += r.values()
	}
	d.limit = min(total/3, maxDictionaryValues)
	d.distinct.numbers, d.indexes, d.slots = d.distinct.numbers[:0], d.indexes[:0], d.slots[:0]
	d.distinct.strings = vector.Strings{Offsets: append(d.distinct.strings.Offsets[:0], 0), Heap: d.distinct.strings.Heap[:0]}
	clear(extend(&d.slots, 4<<bits.Len(uint(d.limit))))
	for _, r := range runs {
		if indexes := extend(&d.indexes, r.values()); !d.addNumbers(indexes, r.numbers) || !d.addStrings(indexes, r.strings) {
			return false
		}
		if seen := len(d.indexes); seen >= trialValues && d.distinct.values() > seen-seen/12 {
			return false
		}
	}
	return total > 0
}

func (d *dictionary) addNumbers(indexes []uint32, values []int64) bool {
	const golden = 0x9e3779b97f4a7c15
	slots, known := d.slots, d.distinct.numbers
	mask, shift := len(slots)-1, bits.LeadingZeros64(uint64(len(slots)-1))&63
	for i, value := range values {
		at := int((uint64(value) ^ uint64(value)>>32) * golden >> shift)
		for slots[at] != 0 && known[slots[at]-1] != value {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			if len(known) == d.limit {
				return false
			}
			known = append(known, value)
			slots[at], d.distinct.numbers = uint16(len(known)), known
		}
		indexes[i] = uint32(slots[at] - 1)
	}
	return true
}

func (d *dictionary) addStrings(indexes []uint32, values vector.Strings) bool {
	slots, known, mask := d.slots, &d.distinct.strings, len(d.slots)-1
	for i := range len(values.Offsets) - 1 {
		value := values.At(i)
		at := int(xxh3.HashString(value)) & mask
		for slots[at] != 0 && known.At(int(slots[at]-1)) != value {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			if len(known.Offsets) > d.limit || len(known.Heap)+len(value) > maxDictionaryBytes {
				return false
			}
			known.Heap, slots[at] = append(known.Heap, value...), uint16(len(known.Offsets))
			d.distinct.endString()
		}
		indexes[i] = uint32(slots[at] - 1)
	}
	return true
}
