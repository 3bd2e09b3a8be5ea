package state

import (
	"encoding/binary"
	"math"
	"slices"
)

// scanBlocks is how many blocks are read at a time from a run that is read in order.
const scanBlocks = 16

// cursor walks the records of an extent. Its record is valid until it moves.
type cursor struct {
	record
	extent extent
	fences fences
	filter filter
	// ahead is how many blocks are read at a time. Those from first up to end are in loaded.
	ahead, first, end int
	buffer, loaded    []byte
	// block is the current one, and rest is what follows the record there.
	block int
	rest  []byte
	valid bool
}

func (c *cursor) enter(block int) (err error) {
	if c.block, c.valid = block, block < c.fences.blocks(); !c.valid {
		return nil
	}
	r := c.extent.run
	if block < c.first || block >= c.end {
		c.first, c.end = block, min(block+c.ahead, c.fences.blocks())
		if c.loaded, err = r.read(&c.buffer, c.fences.start(c.first), c.fences.start(c.end)); err != nil {
			return err
		}
	}
	base := c.fences.start(c.first)
	c.rest, err = r.verified(c.loaded[c.fences.start(block)-base : c.fences.start(block+1)-base])
	return err
}

// next moves to the following record, if there is one.
func (c *cursor) next() error {
	if len(c.rest) == 0 {
		if err := c.enter(c.block + 1); err != nil || !c.valid {
			return err
		}
	}
	c.read(c.rest)
	c.rest = c.rest[len(c.encoded):]
	return nil
}

// seek moves forward to the first record at or after place.
func (c *cursor) seek(place uint64) (err error) {
	if c.valid && c.place >= place {
		return nil
	}
	if c.fences == nil {
		if c.fences, err = c.extent.run.loadFences(); err != nil {
			return err
		}
	}
	if !c.valid || c.fences.lastPlace(c.block) < place {
		if err := c.enter(max(c.block, c.extent.run.blockOf(c.fences, place))); err != nil || !c.valid {
			return err
		}
	}
	for binary.BigEndian.Uint64(c.rest) < place {
		c.rest = c.rest[recordSize(c.rest):]
	}
	return c.next()
}

// newCursors returns a cursor for each extent. Those are oldest first.
func newCursors(extents []extent, ahead int) []*cursor {
	cursors := make([]*cursor, len(extents))
	for i, e := range extents {
		cursors[i] = &cursor{extent: e, ahead: ahead, record: record{age: i}}
	}
	return cursors
}

// merge visits the records of cursors in order, as far as the place last, without those that are replaced. It reorders cursors.
func merge(cursors []*cursor, last uint64, current *resolver, visit func(*record) error) error {
	heap := slices.DeleteFunc(cursors, func(c *cursor) bool { return !c.valid || c.place > last })
	slices.SortFunc(heap, func(a, b *cursor) int { return a.compare(&b.record) })
	for len(heap) > 0 {
		c := heap[0]
		if c.extent.has(&c.record) && current.keeps(&c.record) {
			if err := visit(&c.record); err != nil {
				return err
			}
		}
		if err := c.next(); err != nil {
			return err
		}
		if !c.valid || c.place > last {
			c, heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
		if len(heap) > 0 {
			siftDown(heap, c)
		}
	}
	return nil
}

// siftDown puts c in place of the top of a heap.
func siftDown(heap []*cursor, c *cursor) {
	before := func(a, b *cursor) bool { return a.place < b.place || a.place == b.place && a.compare(&b.record) < 0 }
	at := 0
	for child := 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) && before(heap[child+1], heap[child]) {
			child++
		}
		if !before(heap[child], c) {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at] = c
}

const lastPlace = math.MaxUint64

// scan is merge for whole extents, which are oldest first.
func scan(extents []extent, last uint64, complete bool, visit func(*record) error) error {
	cursors := newCursors(extents, scanBlocks)
	for _, c := range cursors {
		first, end := c.extent.Floor, last
		if !c.extent.timed {
			first, end = c.extent.From.firstPlace(), min(last, c.extent.To.firstPlace()-1)
		}
		if first > min(end, c.extent.run.Last) || c.extent.run.First > end {
			continue
		}
		if err := c.seek(first); err != nil {
			return err
		}
	}
	return merge(cursors, last, &resolver{complete: complete}, visit)
}
