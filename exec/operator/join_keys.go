package operator

import (
	"math"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// keyNumbers numbers the keys of a joinTable. What it gives for a NULL that matches nothing is unspecified.
type keyNumbers interface {
	Cap() int
	Size() int
	add(s *joinSide, b vector.Batch) []state.Slot
	find(s *joinSide, b vector.Batch) []state.Slot
}

// denseSpread is how many numbers each row may stand for, if a key is to be its own number.
const denseSpread = 6

// newKeyNumbers returns what suits the keys of the given rows, which are yet to be added.
func newKeyNumbers(s *joinSide, batches []vector.Batch, rows int) keyNumbers {
	if len(s.keys) != 1 || s.join.NullSafe[0] || !isWord(s.Keys[0].Typ) {
		keys := &encodedKeys{}
		keys.Grow(rows)
		return keys
	}
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for _, b := range batches {
		for _, key := range s.wordsOf(b) {
			low, high = min(low, key), max(high, key)
		}
	}
	if span := uint64(high - low); span < uint64(min(denseSpread*rows, math.MaxInt32)) {
		return denseKeys{low: low, count: span + 1}
	}
	index := newWordIndex(true)
	index.reserve(rows)
	index.words = vector.Allocate[uint64](rows)[:0]
	return wordKeys{index}
}

func (s *joinSide) wordsOf(b vector.Batch) []int64 { return ordersOf(b.Columns[s.keys[0]], nil) }

// encodedKeys is for any keys.
type encodedKeys struct{ state.Index }

func (k *encodedKeys) add(s *joinSide, b vector.Batch) []state.Slot {
	numbers, _ := k.Upsert(s.keysOf(b), nil)
	return numbers
}

func (k *encodedKeys) find(s *joinSide, b vector.Batch) []state.Slot { return k.Find(s.keysOf(b)) }

// wordKeys is for one integer, date or time.
type wordKeys struct{ *wordIndex }

func (k wordKeys) add(s *joinSide, b vector.Batch) []state.Slot {
	numbers, _ := k.upsert(make([]state.Slot, b.Len), b.Pick(s.keys))
	return numbers
}

func (k wordKeys) find(s *joinSide, b vector.Batch) []state.Slot {
	k.read(b.Pick(s.keys))
	numbers, mask := make([]state.Slot, b.Len), uint32(len(k.cells)-1)
	k.hashes = state.Extend(k.hashes[:0], b.Len)
	for row, word := range k.incoming {
		k.hashes[row] = hashWord(word, 0, k.seed)
	}
	for row, hash := range k.hashes {
		k.warmFrom(row)
		cell := hash & mask
		for c := k.cells[cell]; c != 0 && ((c^hash)&^mask != 0 || k.words[c&mask-1] != k.incoming[row]); c = k.cells[cell] {
			cell = (cell + 1) & mask
		}
		numbers[row] = state.Slot(k.cells[cell]&mask) - 1
	}
	return numbers
}

// denseKeys is for integers that lie close together, as IDs do. A key's number is its distance from the least.
type denseKeys struct {
	low   int64
	count uint64
}

func (k denseKeys) Cap() int { return int(k.count) }

func (denseKeys) Size() int { return 0 }

func (k denseKeys) add(s *joinSide, b vector.Batch) []state.Slot { return k.find(s, b) }

func (k denseKeys) find(s *joinSide, b vector.Batch) []state.Slot {
	numbers := make([]state.Slot, b.Len)
	for row, key := range s.wordsOf(b) {
		number := state.Missing
		if distance := uint64(key - k.low); distance < k.count {
			number = state.Slot(distance)
		}
		numbers[row] = number
	}
	return numbers
}
