package operator

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// valueIndex numbers the pairs of a group and a value, as state.Index does keys.
type valueIndex interface {
	Cap() int
	Size() int
	Remove(entries []state.Slot)
	// upsert returns the entry of each row, and which rows it had to add.
	upsert(groups []state.Slot, values vector.Batch) (entries []state.Slot, added []int32)
	// saved returns an entry's group, and the stored form of its value, which is valid until the next call.
	saved(entry state.Slot) (group state.Slot, value []byte)
}

func newValueIndex(args []types.Type, oneGroup bool) valueIndex {
	if len(args) == 1 && isWord(args[0]) {
		return newWordIndex(oneGroup)
	}
	return &keyIndex{}
}

// keyIndex is the valueIndex for any types. Its keys are a group in four bytes, and then a value's key.
type keyIndex struct {
	state.Index
	values, keys codec.Encoded
}

func (x *keyIndex) upsert(groups []state.Slot, values vector.Batch) (entries []state.Slot, added []int32) {
	x.values.Reset()
	x.values.AddKeys(values.Columns, nil, values.Len)
	var key []byte
	x.keys.Reset()
	for i, g := range groups {
		key = append(binary.LittleEndian.AppendUint32(key[:0], uint32(g)), x.values.At(i)...)
		x.keys.Add(key)
	}
	return x.Upsert(&x.keys, nil)
}

func (x *keyIndex) saved(entry state.Slot) (group state.Slot, value []byte) {
	key := x.Key(entry)
	return state.Slot(binary.LittleEndian.Uint32(key)), key[4:]
}

// wordIndex is the valueIndex for one integer, date or time. An entry takes a third of what it does in a keyIndex.
type wordIndex struct {
	oneGroup bool
	seed     uint64
	// cells is open-addressed with linear probing. A cell is 0, or has entry+1 in
	// the bits that choose a cell, and the entry's hash in those above.
	cells  []uint32
	words  []uint64
	groups []state.Slot // nil if there is one group
	free   []state.Slot

	incoming []uint64
	hashes   []uint32
	warmed   uint32
	scratch  []byte
}

func isWord(t types.Type) bool {
	return t.Layout() == types.LayoutInt32 || t.Layout() == types.LayoutInt64
}

func newWordIndex(oneGroup bool) *wordIndex {
	return &wordIndex{oneGroup: oneGroup, seed: rand.Uint64()} //nolint:gosec // the generator is seeded by the system
}

func (x *wordIndex) Cap() int { return len(x.words) }

func (x *wordIndex) Size() int {
	return state.SizeOf(x.cells) + state.SizeOf(x.words) + state.SizeOf(x.groups) + state.SizeOf(x.free)
}

func (x *wordIndex) group(entry state.Slot) state.Slot {
	if x.oneGroup {
		return 0
	}
	return x.groups[entry]
}

func (x *wordIndex) saved(entry state.Slot) (group state.Slot, value []byte) {
	x.scratch = binary.BigEndian.AppendUint64(x.scratch[:0], x.words[entry])
	return x.group(entry), x.scratch
}

// hashWord mixes a value with the number of its group.
func hashWord(word uint64, group int32, seed uint64) uint32 {
	hi, lo := bits.Mul64(word^seed+uint64(group)*0xd6e8feb86659fd93, 0x9e3779b97f4a7c15)
	return uint32((hi ^ lo) * 0xd6e8feb86659fd93 >> 32)
}

func (x *wordIndex) hashOf(entry state.Slot) uint32 {
	return hashWord(x.words[entry], x.group(entry), x.seed)
}

func (x *wordIndex) upsert(groups []state.Slot, values vector.Batch) (entries []state.Slot, added []int32) {
	x.read(values)
	return x.upsertIncoming(groups)
}

func (x *wordIndex) read(values vector.Batch) {
	x.incoming = state.Extend(x.incoming[:0], values.Len)
	widenIntegers(x.incoming, values.Columns[0])
}

func (x *wordIndex) upsertIncoming(groups []state.Slot) (entries []state.Slot, added []int32) {
	x.reserve(len(x.words) - len(x.free) + len(groups))
	entries, x.hashes = make([]state.Slot, len(groups)), state.Extend(x.hashes[:0], len(groups))
	mask := uint32(len(x.cells) - 1)
	for row, word := range x.incoming {
		x.hashes[row] = hashWord(word, groups[row], x.seed)
	}
	added = make([]int32, 0, len(groups))
	for row, hash := range x.hashes {
		x.warmFrom(row)
		for cell := hash & mask; ; cell = (cell + 1) & mask {
			c := x.cells[cell]
			if c == 0 {
				entries[row], added = x.place(groups[row], x.incoming[row]), append(added, int32(row))
				x.cells[cell] = hash&^mask | uint32(entries[row]+1)
				break
			}
			if entry := state.Slot(c&mask) - 1; (c^hash)&^mask == 0 && x.words[entry] == x.incoming[row] && x.group(entry) == groups[row] {
				entries[row] = entry
				break
			}
		}
	}
	return entries, added
}

// warmedWords is how many lookups are prepared at a time, in a table that has more cells than fit in a core's cache.
const warmedWords, cachedWordCells = 256, 1 << 16

// warmFrom is called before the lookup of each of x.hashes, and now and then prepares the next few.
func (x *wordIndex) warmFrom(row int) {
	if row%warmedWords == 0 && len(x.cells) > cachedWordCells {
		x.warmEntries(row)
	}
}

// warmEntries is warm for the hashes from a row on, and then for the entries that they are likely to find.
func (x *wordIndex) warmEntries(row int) {
	hashes := x.hashes[row:min(row+warmedWords, len(x.hashes))]
	x.warm(hashes)
	var likely [warmedWords]uint32
	cells, mask, n, sum := x.cells, uint32(len(x.cells)-1), 0, x.warmed
	for _, hash := range hashes {
		cell := hash & mask
		for cells[cell] != 0 && (cells[cell]^hash)&^mask != 0 {
			cell = (cell + 1) & mask
		}
		if likely[n] = cells[cell]&mask - 1; cells[cell] != 0 {
			n++
		}
	}
	for _, entry := range likely[:n] {
		sum += uint32(x.words[entry]) + uint32(x.group(state.Slot(entry)))
	}
	x.warmed = sum
}

// warm reads the first cell of each hash. The loads do not depend on each other, so their cache misses overlap.
func (x *wordIndex) warm(hashes []uint32) {
	cells, sum := x.cells, x.warmed
	for _, hash := range hashes {
		sum += cells[int(hash)&(len(cells)-1)]
	}
	x.warmed = sum
}

func (x *wordIndex) place(group state.Slot, word uint64) (entry state.Slot) {
	if last := len(x.free) - 1; last >= 0 {
		entry, x.free = x.free[last], x.free[:last]
	} else {
		entry, x.words = state.Slot(len(x.words)), state.Extend(x.words, len(x.words)+1)
	}
	if x.words[entry] = word; !x.oneGroup {
		x.groups = state.Extend(x.groups, len(x.words))
		x.groups[entry] = group
	}
	return entry
}

// reserve keeps the cells under two thirds full with n entries.
func (x *wordIndex) reserve(n int) {
	if 3*n < 2*len(x.cells) {
		return
	}
	x.cells = vector.Allocate[uint32](1 << bits.Len(uint(n+n/2+1)))
	mask := uint32(len(x.cells) - 1)
	slices.Sort(x.free)
	const atATime = 1024
	for start, free := 0, x.free; start < len(x.words); start += atATime {
		x.hashes = x.hashes[:0]
		for entry := start; entry < min(start+atATime, len(x.words)); entry++ {
			x.hashes = append(x.hashes, x.hashOf(state.Slot(entry)))
		}
		x.warm(x.hashes)
		for i, hash := range x.hashes {
			if len(free) > 0 && int(free[0]) == start+i {
				free = free[1:]
				continue
			}
			cell := hash & mask
			for x.cells[cell] != 0 {
				cell = (cell + 1) & mask
			}
			x.cells[cell] = hash&^mask | uint32(start+i+1)
		}
	}
}

// Remove moves back, into each emptied cell, the later cells of its run that probes would otherwise miss.
func (x *wordIndex) Remove(entries []state.Slot) {
	mask := uint32(len(x.cells) - 1)
	for _, entry := range entries {
		hole := x.hashOf(entry) & mask
		for x.cells[hole]&mask != uint32(entry+1) {
			hole = (hole + 1) & mask
		}
		for cell := (hole + 1) & mask; x.cells[cell] != 0; cell = (cell + 1) & mask {
			if home := x.hashOf(state.Slot(x.cells[cell]&mask) - 1); (cell-home)&mask >= (cell-hole)&mask {
				x.cells[hole], hole = x.cells[cell], cell
			}
		}
		x.cells[hole] = 0
	}
	x.free = append(x.free, entries...)
}
