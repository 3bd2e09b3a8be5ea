package operator

import (
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// rowStore gives encoded rows their slots. A state.Index is one, with the whole row as its key.
type rowStore interface {
	Upsert(rows *codec.Encoded, payload func(dst []byte, row int) []byte) (slots []state.Slot, added []int32)
	Key(slot state.Slot) []byte
	Remove(slots []state.Slot)
	Slots() []state.Slot
	Cap() int
	Size() int
}

// rowLog is the rowStore of rows that are never taken back. It neither
// hashes nor moves them. They leave in about the order of their coming, a page at a time.
type rowLog struct {
	entries   []logEntry
	free      []state.Slot
	pages     []logPage
	freePages []int32
	current   int32
	// room is that of all the pages.
	room int
}

type logEntry struct{ page, start, end int32 } // page is -1 in a free slot

type logPage struct {
	bytes []byte
	rows  int
}

// Pages start small, as most joins are.
const minLogPage, maxLogPage = 1 << 10, 1 << 17

func (l *rowLog) Upsert(rows *codec.Encoded, _ func([]byte, int) []byte) (slots []state.Slot, added []int32) {
	slots = make([]state.Slot, rows.Len())
	for i := range slots {
		row := rows.At(i)
		page := l.pageFor(len(row))
		entry := logEntry{page: l.current, start: int32(len(page.bytes)), end: int32(len(page.bytes) + len(row))}
		page.bytes = append(page.bytes, row...)
		page.rows++
		if last := len(l.free) - 1; last >= 0 {
			slots[i], l.free = l.free[last], l.free[:last]
		} else {
			slots[i], l.entries = state.Slot(len(l.entries)), state.Extend(l.entries, len(l.entries)+1)
		}
		l.entries[slots[i]] = entry
	}
	return slots, vector.Range(0, len(slots))
}

// pageFor returns the current page, once that has room for size bytes.
func (l *rowLog) pageFor(size int) *logPage {
	grown := minLogPage
	if len(l.pages) > 0 {
		page := &l.pages[l.current]
		if size <= cap(page.bytes)-len(page.bytes) {
			return page
		}
		if grown = min(2*cap(page.bytes), maxLogPage); page.rows == 0 {
			l.freePages = append(l.freePages, l.current)
		}
	}
	if last := len(l.freePages) - 1; last >= 0 {
		l.current, l.freePages = l.freePages[last], l.freePages[:last]
	} else {
		l.current, l.pages = int32(len(l.pages)), append(l.pages, logPage{})
	}
	l.room += max(size, grown) - cap(l.pages[l.current].bytes)
	l.pages[l.current].bytes = make([]byte, 0, max(size, grown))
	return &l.pages[l.current]
}

func (l *rowLog) Key(slot state.Slot) []byte {
	e := l.entries[slot]
	return l.pages[e.page].bytes[e.start:e.end]
}

func (l *rowLog) Remove(slots []state.Slot) {
	for _, slot := range slots {
		e := &l.entries[slot]
		page := &l.pages[e.page]
		if page.rows--; page.rows == 0 && e.page != l.current {
			l.room -= cap(page.bytes)
			page.bytes, l.freePages = nil, append(l.freePages, e.page)
		}
		e.page = -1
	}
	l.free = append(l.free, slots...)
}

func (l *rowLog) Slots() []state.Slot {
	slots := make([]state.Slot, 0, len(l.entries)-len(l.free))
	for slot, e := range l.entries {
		if e.page >= 0 {
			slots = append(slots, state.Slot(slot))
		}
	}
	return slots
}

func (l *rowLog) Cap() int { return len(l.entries) }

func (l *rowLog) Size() int { return l.room + state.SizeOf(l.entries) + state.SizeOf(l.free) }
