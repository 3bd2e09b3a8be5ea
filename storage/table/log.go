package table

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/kv"
)

const (
	// maxTailBytes is how much of a log's end stays in memory, for the readers that keep up.
	maxTailBytes = 4 << 20
	// entryBytes is what an entry counts for beyond its rows.
	entryBytes = 4 << 10
	// A trim waits for this much to remove, since each leaves a tombstone that reads pay for.
	trimBytes, trimEntries = 1 << 20, 256
)

// Log is a relation's changelog: numbered entries, each the changes of one epoch. It keeps
// those that a Hold is at or before. It has one writer, and is otherwise safe for concurrent use.
type Log struct {
	store *kv.Store
	id    uint64

	mu sync.Mutex
	// The entries from trimmed up to next are stored, and the last of them are in tail too.
	trimmed, next uint64
	tail          []Entry
	tailBytes     int64
	// written counts the bytes of all entries since the log was opened, and writtenWhenEmpty is what it was when all were last trimmed.
	written, writtenWhenEmpty int64
	holds                     map[*Hold]bool
	stamps                    stamps
}

// Entry is the changes of one epoch.
type Entry struct {
	Epoch uint64
	// Watermark is the one that a view's job had reached.
	Watermark int64

	number uint64
	runs   uint32
	bytes  int64
	// published is zero for an entry that has been loaded from the store.
	published time.Time
	// cached has the runs, unless they are only in the store.
	cached []*Rows
}

// entryHeader is the stored part of an Entry.
type entryHeader struct {
	Epoch            uint64
	Watermark, Bytes int64
	Runs             uint32
}

// NewLog returns the log of the relation with the given ID, whose next entry has the given number.
func NewLog(store *kv.Store, id, next uint64) *Log {
	l := &Log{store: store, id: id, next: next, holds: map[*Hold]bool{}, stamps: stamps{{0, time.Now()}}}
	if next > 0 {
		l.writtenWhenEmpty = -trimBytes // what an earlier process left is of unknown size
	}
	return l
}

// OpenTableLog returns a table's log, and the epoch of its last entry. Its numbers go on from no lower than next.
func OpenTableLog(store *kv.Store, id, next uint64) (_ *Log, epoch uint64, err error) {
	l := NewLog(store, id, next)
	snapshot := store.Snapshot()
	defer snapshot.Release()
	// A write that never committed can leave runs, but no header.
	for end := kv.Successor(idPrefix(kv.SpaceLogs, id)); ; {
		stored, err := snapshot.Range(l.key(0, 0), end)
		if err != nil {
			return nil, 0, err
		} else if !stored.Last() {
			return l, 0, stored.Close()
		}
		number := binary.BigEndian.Uint64(stored.Key()[prefixBytes:])
		if err := stored.Close(); err != nil {
			return nil, 0, err
		}
		if last, found, err := l.load(number); found || err != nil {
			l.next = max(next, number+1)
			return l, last.Epoch, err
		}
		end = l.key(number, 0)
	}
}

func (l *Log) key(number uint64, part uint32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(idPrefix(kv.SpaceLogs, l.id), number), part)
}

// Next returns the number of the entry that is yet to be published.
func (l *Log) Next() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.next
}

// IsHeld reports whether anyone is to read the log's next entry.
func (l *Log) IsHeld() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.holds) > 0
}

// Begin starts the next entry.
func (l *Log) Begin() *Entry { return &Entry{number: l.Next(), bytes: entryBytes} }

// Add adds a run to an entry, by way of batch.
func (l *Log) Add(batch kv.Setter, e *Entry, rows *Rows) {
	e.runs++
	e.bytes += int64(rows.bytes)
	batch.Set(l.key(e.number, e.runs), rows.encode())
	if e.cached = append(e.cached, rows); e.bytes > maxTailBytes {
		e.cached = nil
	}
}

// Seal completes an entry, by way of batch.
func (l *Log) Seal(batch kv.Setter, e *Entry) {
	header, _ := binary.Append(nil, binary.BigEndian, entryHeader{e.Epoch, e.Watermark, e.bytes, e.runs}) // its size is fixed
	batch.Set(l.key(e.number, 0), header)
}

// Publish shows an entry to readers, once its batches have been applied.
func (l *Log) Publish(e *Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.next++
	if len(l.holds) == 0 {
		l.tail, l.tailBytes = nil, 0
		return
	}
	for h := range l.holds {
		if h.behind != nil && l.written-h.read > h.limit {
			h.behind()
		}
	}
	e.published = time.Now()
	l.stamps.add(e.number, e.published)
	l.written += e.bytes
	l.tail, l.tailBytes = append(l.tail, *e), l.tailBytes+e.bytes
	for l.tailBytes > maxTailBytes {
		l.tailBytes -= l.tail[0].bytes
		l.tail[0], l.tail = Entry{}, l.tail[1:]
	}
}

// Rewind takes back the entries from next on. The writer's recovery removes them from the store.
func (l *Log) Rewind(next uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.next, l.trimmed, l.tail, l.tailBytes = next, min(l.trimmed, next), nil, 0
	l.stamps.rewind(next)
}

// Entry returns the entry with the given number, if that has been published.
func (l *Log) Entry(number uint64) (e Entry, found bool, err error) {
	l.mu.Lock()
	back := int64(l.next - number)
	cached := back > 0 && back <= int64(len(l.tail))
	if cached {
		e = l.tail[int64(len(l.tail))-back]
	}
	l.mu.Unlock()
	if cached || back <= 0 {
		return e, cached, nil
	}
	if e, found, err = l.load(number); err == nil && !found {
		err = l.damaged()
	}
	return e, found, err
}

func (l *Log) load(number uint64) (e Entry, found bool, err error) {
	err = l.store.Scan(l.key(number, 0), func(_, value []byte) error {
		var h entryHeader
		if _, err := binary.Decode(value, binary.BigEndian, &h); err != nil {
			return l.damaged()
		}
		e, found = Entry{Epoch: h.Epoch, Watermark: h.Watermark, number: number, runs: h.Runs, bytes: h.Bytes}, true
		return nil
	})
	return e, found, err
}

// Read visits the runs of an entry.
func (l *Log) Read(e Entry, visit func(*Rows) error) (err error) {
	for i := uint32(0); i < e.runs && err == nil; i++ {
		var rows *Rows
		if e.cached != nil {
			rows = e.cached[i]
		} else {
			err = l.store.Scan(l.key(e.number, i+1), func(_, value []byte) error {
				rows = decodeRows(value)
				return nil
			})
		}
		if err == nil && rows == nil {
			err = l.damaged()
		} else if err == nil {
			err = visit(rows)
		}
	}
	return err
}

func (l *Log) damaged() error {
	return sqlerr.New(sqlerr.DataCorrupted, "the changelog of relation %d lacks an entry", l.id)
}

// Hold keeps the entries of a log from a number on.
type Hold struct {
	log *Log
	// The log's lock guards the rest.
	number      uint64
	read, limit int64
	behind      func()
}

// Hold starts to keep the entries from number on. Unless an older hold covers
// them, number is the log's Next, and its writer is between two entries.
func (l *Log) Hold(number uint64) *Hold {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := &Hold{log: l, number: number, read: l.written}
	l.holds[h] = true
	return h
}

// Limit has behind called, under the log's lock, whenever more than the given bytes of entries are yet to be passed.
func (h *Hold) Limit(bytes int64, behind func()) {
	h.log.mu.Lock()
	defer h.log.mu.Unlock()
	h.limit, h.behind = bytes, behind
}

// Pass moves the hold past an entry.
func (h *Hold) Pass(e Entry) {
	h.log.mu.Lock()
	defer h.log.mu.Unlock()
	h.number, h.read = e.number+1, h.read+e.bytes
	h.log.trim()
}

// Release gives up the hold.
func (h *Hold) Release() {
	h.log.mu.Lock()
	defer h.log.mu.Unlock()
	delete(h.log.holds, h)
	h.log.trim()
}

// trim removes the entries that no one holds, unless there is still a reader and they are few.
func (l *Log) trim() {
	needed := l.next
	for h := range l.holds {
		needed = min(needed, h.number)
	}
	isMost := needed > l.trimmed && needed-l.trimmed >= l.next-needed
	isWorthIt := needed >= l.trimmed+trimEntries || isMost && l.written-l.writtenWhenEmpty >= trimBytes
	if needed <= l.trimmed || len(l.holds) > 0 && !isWorthIt {
		return
	}
	batch := l.store.NewBatch()
	batch.DeleteRange(l.key(l.trimmed, 0), l.key(needed, 0))
	if batch.Apply() != nil {
		return // the next trim covers the same entries
	}
	if l.trimmed = needed; needed == l.next {
		l.writtenWhenEmpty = l.written
	}
	l.stamps.trim(needed)
	l.tail = slices.DeleteFunc(l.tail, func(e Entry) bool {
		if e.number < needed {
			l.tailBytes -= e.bytes
		}
		return e.number < needed
	})
}
