package state

import (
	"bytes"
	"hash/maphash"
	"math"
	"slices"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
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

// entry holds a key and then its payload. If they are too long, it holds where they are in the heap, and the length of the key.
type entry struct {
	_            [0]far // for its alignment
	bytes        [30]byte
	keyLen, size uint8
}

// The sizes that are none.
const (
	inHeap = math.MaxUint8 - iota
	freed
)

func (e *entry) isFree() bool { return e.size == freed }

// far is the content of an entry whose size is inHeap.
type far struct {
	data   blob
	keyLen uint32
}

func (e *entry) far() *far { return (*far)(unsafe.Pointer(e)) }

const (
	minCells = 64
	// cachedCells is about what fits in a core's own cache.
	cachedCells = 1 << 15
	// warmedRows is how many keys are looked up at a time. What they touch stays in that cache.
	warmedRows = 256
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
	e := &x.entries[slot]
	if e.size == inHeap {
		return x.heap.bytes(e.far().data)[:e.far().keyLen]
	}
	return e.bytes[:e.keyLen:e.keyLen]
}

// Payload returns the payload of an entry. It is valid until the next change.
func (x *Index) Payload(slot Slot) []byte {
	e := &x.entries[slot]
	if e.size == inHeap {
		return x.heap.bytes(e.far().data)[e.far().keyLen:]
	}
	return e.bytes[e.keyLen:e.size:e.size]
}

// Slots returns the slot of every entry, in ascending order.
func (x *Index) Slots() []Slot {
	slots := make([]Slot, 0, x.Len())
	for slot := range x.entries {
		if !x.entries[slot].isFree() {
			slots = append(slots, Slot(slot))
		}
	}
	return slots
}

// Grow makes room for n more entries.
func (x *Index) Grow(n int) {
	x.reserve(x.Len() + n)
	x.entries = withRoom(x.entries, n)
}

// Upsert returns the slot of each key, and which keys it had to add. For those,
// payload, unless it is nil, appends what is to be kept with key number row.
func (x *Index) Upsert(keys *codec.Encoded, payload func(dst []byte, row int) []byte) (slots []Slot, added []int32) {
	x.Grow(keys.Len())
	slots = make([]Slot, keys.Len())
	for row := range slots {
		if row%warmedRows == 0 {
			x.prepare(keys, row)
		}
		key, hash := keys.At(row), x.hashes[row%warmedRows]
		cell, slot := x.probe(key, hash)
		if slot == Missing {
			if x.payload = x.payload[:0]; payload != nil {
				x.payload = payload(x.payload, row)
			}
			slot = x.place(key, x.payload)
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
	for row := range slots {
		if row%warmedRows == 0 {
			x.prepare(keys, row)
		}
		_, slots[row] = x.probe(keys.At(row), x.hashes[row%warmedRows])
	}
	return slots
}

// Remove removes entries, each given once.
func (x *Index) Remove(slots []Slot) {
	if len(slots) == x.Len() {
		x.Reset()
		return
	}
	for some := range slices.Chunk(slots, warmedRows) {
		x.hashes = x.hashes[:0]
		for _, slot := range some {
			x.hashes = append(x.hashes, hashKey(x.Key(slot)))
		}
		x.warmCells()
		for i, slot := range some {
			mask := len(x.cells) - 1
			cell := int(x.hashes[i]) & mask
			for Slot(x.cells[cell]) != slot+1 {
				cell = (cell + 1) & mask
			}
			x.vacate(cell)
			e := &x.entries[slot]
			if e.size == inHeap {
				x.heap.release(e.far().data)
			}
			e.size = freed
		}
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

// prepare hashes the keys from start on, and reads what their probes will, a step at a time for all of them.
// The reads of a step do not depend on each other, so their cache misses overlap, where a probe would wait for each in turn.
func (x *Index) prepare(keys *codec.Encoded, start int) {
	x.hashes = Extend(x.hashes[:0], min(warmedRows, keys.Len()-start))
	for i := range x.hashes {
		x.hashes[i] = hashKey(keys.At(start + i))
	}
	if !x.warmCells() {
		return
	}
	var likely [warmedRows]Slot
	cells, mask, n, sum := x.cells, len(x.cells)-1, 0, x.warmed
	for _, hash := range x.hashes {
		cell := int(hash) & mask
		for cells[cell] != 0 && uint32(cells[cell]>>32) != hash {
			cell = (cell + 1) & mask
		}
		if likely[n] = Slot(cells[cell]) - 1; cells[cell] != 0 {
			n++
		}
	}
	for _, slot := range likely[:n] {
		sum += uint64(x.entries[slot].size)
	}
	for i := 0; x.heap.size > 0 && i < n; i++ {
		if e := &x.entries[likely[i]]; e.size == inHeap {
			sum += uint64(x.heap.bytes(e.far().data)[0])
		}
	}
	x.warmed = sum
}

// warmCells reads the first cell of each of x.hashes, unless the cells are so few as to be in the cache.
func (x *Index) warmCells() (needed bool) {
	cells, sum := x.cells, x.warmed
	if len(cells) <= cachedCells {
		return false
	}
	for _, hash := range x.hashes {
		sum += cells[int(hash)&(len(cells)-1)]
	}
	x.warmed = sum
	return true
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

func (x *Index) place(key, payload []byte) (slot Slot) {
	if last := len(x.free) - 1; last >= 0 {
		slot, x.free = x.free[last], x.free[:last]
	} else {
		slot, x.entries = Slot(len(x.entries)), x.entries[:len(x.entries)+1]
	}
	e := &x.entries[slot]
	if size := len(key) + len(payload); size <= len(e.bytes) {
		copy(e.bytes[copy(e.bytes[:], key):], payload)
		e.keyLen, e.size = uint8(len(key)), uint8(size)
	} else {
		*e.far(), e.size = far{x.heap.put(key, payload), uint32(len(key))}, inHeap
	}
	return slot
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

// reserve keeps the cells under two thirds full with n entries. While they fit in the cache it leaves more room, which spares mispredicted branches.
func (x *Index) reserve(n int) {
	size := max(len(x.cells), minCells)
	for 2*size < 3*n || size < min(3*n, cachedCells) {
		size *= 2
	}
	if size == len(x.cells) {
		return
	}
	cells := vector.Allocate[uint64](size)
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
	return append(vector.Allocate[T](2*len(s) + room)[:0], s...)
}
