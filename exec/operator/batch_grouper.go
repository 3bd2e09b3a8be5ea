package operator

import (
	"math/bits"
	"math/rand/v2"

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
	leaders []int32 // the first row of each row's group
	ids     []int32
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
	for !g.findLeaders(keys, rand.Uint64()) { //nolint:gosec,revive // two keys had one hash, which another seed parts
	}
	g.ids = state.Extend(g.ids[:0], keys.Len)
	ids, firsts, groups := g.ids, g.cells, 0
	for row, leader := range g.leaders {
		ids[row], firsts[groups] = int32(groups), int32(row)
		if ids[row] = ids[leader]; int(leader) == row {
			groups++
		}
	}
	return ids, firsts[:groups]
}

func (g *batchGrouper) findLeaders(keys vector.Batch, seed uint64) bool {
	g.columns, g.hashes = state.Extend(g.columns, len(keys.Columns)), state.Extend(g.hashes[:0], keys.Len)
	hashes := g.hashes
	clear(hashes)
	for i, column := range keys.Columns {
		for row, word := range g.columns[i].read(column, seed) {
			hi, lo := bits.Mul64(hashes[row]^word^seed, 0x9e3779b97f4a7c15)
			hashes[row] = (hi ^ lo) * 0xd6e8feb86659fd93
		}
	}
	g.matchHashes()
	for i := range keys.Columns {
		if !g.columns[i].agrees(g.leaders) {
			return false
		}
	}
	return true
}

func (g *batchGrouper) matchHashes() {
	width := bits.Len(uint(len(g.hashes))) + 1
	g.cells, g.leaders = state.Extend(g.cells[:0], 1<<width), state.Extend(g.leaders[:0], len(g.hashes))
	hashes, cells, leaders := g.hashes, g.cells, g.leaders
	clear(cells)
	for row, hash := range hashes {
		cell := int(hash >> (64 - width))
		for {
			// A row that finds an empty cell matches itself, so only a collision branches.
			held := cells[cell]
			held |= int32(row+1) & ((held - 1) >> 31)
			if hashes[held-1] == hash {
				cells[cell], leaders[row] = held, held-1
				break
			}
			cell = (cell + 1) & (len(cells) - 1)
		}
	}
}

// read returns the words of a column. That of a NULL is the seed's complement.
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
		values, anyLong := column.Strings(), false
		for row := range words {
			if head, size := values.Head(row); size < 8 {
				words[row] = head | uint64(size)<<56
			} else {
				words[row], anyLong = xxh3.HashStringSeed(values.At(row), seed), true
			}
		}
		if anyLong {
			d.hashed = values.At
		}
	default:
		d.encoded.Reset()
		d.encoded.AddKeys([]*vector.Vector{column}, nil, len(words))
		d.hashed = func(row int) string { return vector.View(d.encoded.At(row)) }
		for row := range words {
			words[row] = xxh3.HashStringSeed(d.hashed(row), seed)
		}
	}
	for row := 0; d.valid != nil && row < len(words); row++ {
		present := -d.isPresent(row)
		words[row] = words[row]&present | ^seed&^present
	}
	return words
}

// isPresent returns 1 for a value and 0 for a NULL.
func (d *digest) isPresent(row int) uint64 { return uint64(d.valid[row>>3] >> (row & 7) & 1) }

// agrees reports whether each row has the value of its leader.
func (d *digest) agrees(leaders []int32) bool {
	words, differences := d.words, uint64(0)
	for row, leader := range leaders {
		differences |= words[row] ^ words[leader]
	}
	for row := 0; d.valid != nil && row < len(leaders); row++ {
		differences |= d.isPresent(row) ^ d.isPresent(int(leaders[row]))
	}
	for row := 0; d.hashed != nil && row < len(leaders); row++ {
		if !d.valid.IsNull(row) && d.hashed(row) != d.hashed(int(leaders[row])) {
			return false
		}
	}
	return differences == 0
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
