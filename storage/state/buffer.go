package state

import "sync"

const (
	pageBits  = 15
	pageBytes = 1 << pageBits
)

// freePages spares a large buffer the cost of memory that has never been touched, and lets trees take turns with it.
var freePages = sync.Pool{New: func() any { return new([pageBytes]byte) }}

// pages hold records in the order of their coming. One that is larger than pageBytes has a page to itself.
type pages [][]byte

// from returns the bytes from a position on. That is the number of a page, and then pageBits of offset.
func (p pages) from(at int) []byte { return p[at>>pageBits][at&(pageBytes-1):] }

// groupBuffer has the changes of one key group.
type groupBuffer struct {
	full pages
	open []byte
	// last is where the last record of open starts, if it has any.
	last int
}

// buffer has the changes that are in no run yet. Each key group's are apart, so that sorting stays in the processor's cache.
type buffer struct {
	groups            []groupBuffer
	buffered, records int
	// room is the capacity of the pages, and usual is what a group is expected to need.
	room, usual int
}

func (b *buffer) add(u Unit, act action, key, value []byte) {
	g := b.groupWithRoom(u, len(key)+len(value))
	size, extended := len(g.open), false
	if act == actionAppend {
		g.open, extended = extendRecord(g.open, g.last, u, value)
	}
	if !extended {
		g.open, g.last, b.records = appendRecord(g.open, u, act, key, value), size, b.records+1
	}
	b.buffered += len(g.open) - size
}

// groupWithRoom returns u's group, once a record with so many bytes of key and value fits its open page.
func (b *buffer) groupWithRoom(u Unit, bytes int) *groupBuffer {
	if b.groups == nil {
		b.groups = make([]groupBuffer, Groups)
	}
	g, need := &b.groups[groupAt(u.place)], maxHeaderBytes+len(u.Key)+bytes
	if min(cap(g.open), pageBytes)-len(g.open) >= need {
		return g
	}
	if len(g.open) > 0 {
		g.full = append(g.full, g.open)
	} else {
		b.room -= cap(g.open)
	}
	if size := max(need, b.usual, 2*cap(g.open)); need > pageBytes {
		g.open = make([]byte, 0, need)
	} else if size <= pageBytes/2 {
		g.open = make([]byte, 0, size)
	} else {
		g.open = freePages.Get().(*[pageBytes]byte)[:0]
	}
	b.room += cap(g.open)
	return g
}

// drain gives w the records that no later one has replaced, and empties b. complete says that there are no older ones.
func (b *buffer) drain(w *runWriter, s *sorter, complete bool) {
	current := resolver{complete: complete}
	b.buffered, b.records, b.room = 0, 0, 0
	for i := range b.groups {
		g := &b.groups[i]
		all := append(g.full, g.open) //nolint:gocritic // g.full takes it back below
		var r record
		for _, next := range s.sort(all) {
			r.read(all.from(next.at))
			if r.age = next.at; current.keeps(&r) {
				w.add(r.place, r.encoded)
			}
		}
		for _, page := range all {
			if cap(page) == pageBytes {
				freePages.Put((*[pageBytes]byte)(page[:pageBytes]))
			}
		}
		clear(all)
		if g.full, g.open = all[:0], g.open[:0]; cap(g.open) >= pageBytes {
			g.open = nil
		}
		b.room += cap(g.open)
	}
}
