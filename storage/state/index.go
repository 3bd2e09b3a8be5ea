package state

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
)

// Index is a hash table from encoded keys to slots, used a batch at a time. With
// each key it keeps a payload that never changes. The zero Index is empty.
//
// It holds no pointers per entry, so the garbage collector never scans it.
type Index struct {
	// cells is open-addressed with linear probing. A cell is 32 bits of hash above slot+1, or 0.
	cells   []uint64
	entries []entry
	free    []Slot
	heap    heap
	payload []byte
	hashes  []uint32
	warmed  uint64
}

type entry struct {
	// data is the key and then the payload.
	data   blob
	keyLen int32 // -1 in a free slot
}

func (e entry) isFree() bool { return e.keyLen < 0 }

const (
	minCells = 64
	// cachedCells is about what fits in a core's own cache.
	cachedCells = 1 << 15
)

// The seed is random so that no input can be built to collide. Nothing stored or ordered depends on it.
var seed = maphash.MakeSeed()

func hashKey(key []byte) uint32 { return uint32(maphash.Bytes(seed, key)) }

// Len returns the number of entries.
func (x *Index) Len() int { return len(x.entries) - len(x.free) }

// Cap returns a bound on the slots: each is less.
func (x *Index) Cap() int { return len(x.entries) }

// Size returns the bytes of memory that the index holds.
func (x *Index) Size() int {
	return SizeOf(x.cells) + SizeOf(x.entries) + SizeOf(x.free) + x.heap.size
}

// Key returns the key of an entry. It is valid until the next change.
func (x *Index) Key(slot Slot) []byte {
	e := x.entries[slot]
	return x.heap.bytes(e.data)[:e.keyLen]
}

// Payload returns the payload of an entry. It is valid until the next change.
func (x *Index) Payload(slot Slot) []byte {
	e := x.entries[slot]
	return x.heap.bytes(e.data)[e.keyLen:]
}

// Slots returns the slot of every entry, in ascending order.
func (x *Index) Slots() []Slot {
	slots := make([]Slot, 0, x.Len())
	for slot, e := range x.entries {
		if !e.isFree() {
			slots = append(slots, Slot(slot))
		}
	}
	return slots
}

// Upsert returns the slot of each key, and which keys it had to add. For those,
// payload, unless it is nil, appends what is to be kept with key number row.
func (x *Index) Upsert(keys *codec.Encoded, payload func(dst []byte, row int) []byte) (slots []Slot, added []int32) {
	x.reserve(x.Len() + keys.Len())
	x.entries = withRoom(x.entries, keys.Len())
	slots = make([]Slot, keys.Len())
	for row, hash := range x.hashAll(keys) {
		key := keys.At(row)
		cell, slot := x.probe(key, hash)
		if slot == Missing {
			if x.payload = x.payload[:0]; payload != nil {
				x.payload = payload(x.payload, row)
			}
			slot = x.place(entry{x.heap.put(key, x.payload), int32(len(key))})
			x.cells[cell] = uint64(hash)<<32 | uint64(slot+1)
			added = append(added, int32(row))
		}
		slots[row] = slot
	}
	return slots, added
}

// Find returns the slot of each key, or Missing.
func (x *Index) Find(keys *codec.Encoded) []Slot {
	x.reserve(0)
	slots := make([]Slot, keys.Len())
	for row, hash := range x.hashAll(keys) {
		_, slots[row] = x.probe(keys.At(row), hash)
	}
	return slots
}

// Remove removes entries, each given once.
func (x *Index) Remove(slots []Slot) {
	if len(slots) == x.Len() {
		x.Reset()
		return
	}
	for _, slot := range slots {
		key := x.Key(slot)
		cell, _ := x.probe(key, hashKey(key))
		x.vacate(cell)
		x.heap.release(x.entries[slot].data)
		x.entries[slot].keyLen = -1
	}
	x.free = append(x.free, slots...)
}

// Reset removes every entry.
func (x *Index) Reset() {
	if len(x.cells) > max(cachedCells, 16*x.Len()) {
		x.cells = nil // clearing it would cost more than the entries did
	}
	clear(x.cells)
	x.entries, x.free = x.entries[:0], x.free[:0]
	x.heap.reset()
}

func (x *Index) hashAll(keys *codec.Encoded) []uint32 {
	hashes := slices.Grow(x.hashes[:0], keys.Len())[:keys.Len()]
	for row := range hashes {
		hashes[row] = hashKey(keys.At(row))
	}
	if len(x.cells) > cachedCells {
		// These loads do not depend on each other, so their cache misses overlap.
		for _, hash := range hashes {
			x.warmed += x.cells[int(hash)&(len(x.cells)-1)]
		}
	}
	x.hashes = hashes
	return hashes
}

// probe returns the cell that holds key, or else the empty one where it would go.
func (x *Index) probe(key []byte, hash uint32) (cell int, slot Slot) {
	mask := len(x.cells) - 1
	for cell = int(hash) & mask; x.cells[cell] != 0; cell = (cell + 1) & mask {
		if c := x.cells[cell]; uint32(c>>32) == hash && bytes.Equal(x.Key(Slot(c)-1), key) {
			return cell, Slot(c) - 1
		}
	}
	return cell, Missing
}

func (x *Index) place(e entry) Slot {
	if last := len(x.free) - 1; last >= 0 {
		slot := x.free[last]
		x.free, x.entries[slot] = x.free[:last], e
		return slot
	}
	x.entries = append(x.entries, e)
	return Slot(len(x.entries) - 1)
}

// vacate empties a cell, and moves back the later cells of its run that probes would otherwise miss.
func (x *Index) vacate(hole int) {
	mask := len(x.cells) - 1
	for cell := (hole + 1) & mask; x.cells[cell] != 0; cell = (cell + 1) & mask {
		home := int(x.cells[cell]>>32) & mask
		if (cell-home)&mask >= (cell-hole)&mask {
			x.cells[hole], hole = x.cells[cell], cell
		}
	}
	x.cells[hole] = 0
}

// reserve keeps the cells under two thirds full with n entries.
func (x *Index) reserve(n int) {
	size := max(len(x.cells), minCells)
	for 2*size < 3*n {
		size *= 2
	}
	if size == len(x.cells) {
		return
	}
	cells := make([]uint64, size)
	for _, c := range x.cells {
		if c == 0 {
			continue
		}
		cell := int(c>>32) & (size - 1)
		for cells[cell] != 0 {
			cell = (cell + 1) & (size - 1)
		}
		cells[cell] = c
	}
	x.cells = cells
}

// withRoom grows s by doubling, where append would copy a large slice for every quarter that it gains.
func withRoom[T any](s []T, room int) []T {
	if cap(s)-len(s) >= room {
		return s
	}
	return append(make([]T, 0, 2*len(s)+room), s...)
}
