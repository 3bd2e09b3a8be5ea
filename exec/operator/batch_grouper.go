package operator

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// batchGrouper finds the equal rows of one batch. It groups them by a hash of 64 bits, and then checks that
// each column agrees. So each loop knows its type, hardly branches, and needs no encoding of integers and text.
type batchGrouper struct {
	columns []digest
	hashes  []uint64
	cells   []int32 // the first row with a hash + 1, or 0
	ids     []int32
	firsts  []int32
	// skip is how many more batches are not worth grouping.
	skip int
}

const (
	// minSampleRows is the smallest batch that says anything about how often keys repeat.
	minSampleRows = 512
	// unmergedBatches is how many batches skip the hashing after one whose keys hardly repeated.
	unmergedBatches = 64
)

// pays is asked once for each batch, and reports whether its keys are likely to repeat.
func (g *batchGrouper) pays() bool {
	g.skip = max(g.skip-1, -1)
	return g.skip < 0
}

// digest has a word for each row of a column, which is the same for equal values.
type digest struct {
	words []uint64
	valid vector.Validity
	// hashed has the values, if some of the words are only their hashes.
	hashed  func(row int) string
	encoded codec.Encoded
}

// group returns the group of each row, numbered as they come, and the first row of each. Both are valid until the next call.
func (g *batchGrouper) group(keys vector.Batch) (ids, firsts []int32) {
	for !g.try(keys, rand.Uint64()) { //nolint:gosec,revive // two keys had one hash, which another seed parts
	}
	if keys.Len >= minSampleRows && len(g.firsts) > keys.Len*2/3 {
		g.skip = unmergedBatches
	}
	return g.ids, g.firsts
}

func (g *batchGrouper) try(keys vector.Batch, seed uint64) bool {
	g.columns, g.hashes = state.Extend(g.columns, len(keys.Columns)), state.Extend(g.hashes[:0], keys.Len)
	clear(g.hashes)
	for i, column := range keys.Columns {
		words := g.columns[i].read(column, seed)
		if !g.columns[i].markNulls(^seed) {
			return false
		}
		mixWords(g.hashes, words, seed)
	}
	g.matchHashes()
	for i := range keys.Columns {
		// If the hashes and all other words agree, so do the last.
		d, last := &g.columns[i], i == len(keys.Columns)-1
		if !last && !d.wordsAgree(g.ids, g.firsts) || !d.valuesAgree(g.ids, g.firsts) {
			return false
		}
	}
	return true
}

// mixWords takes a word into each hash. Every step can be undone, so different words make one hash into different ones.
func mixWords(hashes, words []uint64, seed uint64) {
	for row, word := range words[:len(hashes)] {
		mixed := (hashes[row] ^ word ^ seed) * 0x9e3779b97f4a7c15
		hashes[row] = (mixed ^ mixed>>32) * 0xd6e8feb86659fd93
	}
}

func (g *batchGrouper) matchHashes() {
	n := len(g.hashes)
	width := bits.Len(uint(n)) + 1
	g.cells, g.ids, g.firsts = state.Extend(g.cells[:0], 1<<width), state.Extend(g.ids[:0], n), state.Extend(g.firsts[:0], n)
	hashes, cells, ids, groups, shift := g.hashes, g.cells, g.ids[:n], int32(0), uint(64-width)&63
	clear(cells)
	for row, hash := range hashes {
		for cell := int(hash >> shift); ; cell = (cell + 1) & (len(cells) - 1) {
			first := cells[cell] - 1
			if first < 0 {
				cells[cell], ids[row], g.firsts[groups] = int32(row+1), groups, int32(row)
				groups++
				break
			}
			if hashes[first] == hash {
				ids[row] = ids[first]
				break
			}
		}
	}
	g.firsts = g.firsts[:groups]
}

// read returns the words of a column.
func (d *digest) read(column *vector.Vector, seed uint64) []uint64 {
	d.words, d.valid, d.hashed = state.Extend(d.words[:0], column.Len()), column.Validity(), nil
	words := d.words
	switch t := column.Type(); {
	case isWord(t):
		widenIntegers(words, column)
	case t.Layout() == types.LayoutBool:
		bools := column.Bools()
		for row := range words {
			words[row] = types.NewBool(bools.Get(row)).Lo
		}
	case t.Kind == types.KindText:
		values := column.Strings()
		if !shortTextWords(words, values) {
			d.hashed = values.At
			for row := range words {
				if value := values.At(row); len(value) >= 8 {
					words[row] = xxh3.HashStringSeed(value, seed)
				}
			}
		}
	default:
		d.encoded.Reset()
		d.encoded.AddKeys([]*vector.Vector{column}, nil, len(words))
		d.hashed = func(row int) string { return vector.View(d.encoded.At(row)) }
		for row := range words {
			words[row] = xxh3.HashStringSeed(d.hashed(row), seed)
		}
	}
	return words
}

// shortTextWords gives each text of under eight bytes a word that is those and their number. It reports whether all are so short.
func shortTextWords(words []uint64, values vector.Strings) bool {
	sizes, row, ends, heap := 0, 0, values.Offsets[min(1, len(words)):][:len(words)], values.Heap
	for ; row < len(words); row++ {
		start := int(values.Offsets[row])
		if start+8 > len(heap) {
			break
		}
		size := int(ends[row]) - start
		words[row], sizes = binary.LittleEndian.Uint64(heap[start:start+8])&(1<<(8*uint(size)&63)-1)|uint64(size)<<56, sizes|size
	}
	for ; row < len(words); row++ {
		head, size := values.Head(row)
		words[row], sizes = head|uint64(size)<<56, sizes|size
	}
	return sizes < 8
}

// markNulls gives each NULL a word. It reports false if a value has that one.
func (d *digest) markNulls(null uint64) bool {
	words := d.words
	if d.valid != nil && slices.Contains(words, null) {
		return false
	}
	eachNull(d.valid, len(words), func(row int) { words[row] = null })
	return true
}

// wordsAgree reports whether each row has the word of the first of its group.
func (d *digest) wordsAgree(ids, firsts []int32) bool {
	words, differences := d.words[:len(ids)], uint64(0)
	for row, id := range ids {
		differences |= words[row] ^ words[firsts[id]]
	}
	return differences == 0
}

// valuesAgree is wordsAgree for the values that words only stand for.
func (d *digest) valuesAgree(ids, firsts []int32) bool {
	for row := 0; d.hashed != nil && row < len(ids); row++ {
		if first := int(firsts[ids[row]]); first != row && !d.valid.IsNull(row) && d.hashed(row) != d.hashed(first) {
			return false
		}
	}
	return true
}

// widenIntegers copies a column of 32 or 64 bits.
func widenIntegers(words []uint64, column *vector.Vector) {
	if column.Type().Layout() == types.LayoutInt32 {
		widen(words, vector.Values[int32](column))
	} else {
		widen(words, vector.Values[int64](column))
	}
}

func widen[T int32 | int64](words []uint64, values []T) {
	for row := range words {
		words[row] = uint64(values[row])
	}
}
