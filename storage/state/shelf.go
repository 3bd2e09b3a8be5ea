package state

import (
	"cmp"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Unit is a part of an operator's state that is in memory as a whole or not at all, such as a group or the rows of a join key.
type Unit struct {
	Key   []byte
	place uint64
}

// UnitOf returns the unit of the encoded key by which rows are routed.
func UnitOf(key []byte) Unit { return Unit{key, xxh3.Hash(key)} }

// In returns u for rows that are routed by another key, which is of the given group.
func (u Unit) In(g Group) Unit { return Unit{u.Key, g.firstPlace() | u.place<<groupBits>>groupBits} }

// Group returns the key group of u.
func (u Unit) Group() Group { return groupAt(u.place) }

// Shelf is the state of one operator in one task, outside memory. It belongs to one goroutine.
//
// A unit has appended values, and entries with keys. Writes copy what they are given, and are
// seen by the next read. If one fails, the next method that returns an error says so.
//
// A unit may leave memory in two ways: once it is empty here too, or with all the others, before Evicted.
type Shelf struct {
	entries, reminders tree
	account            *Account
	// bufferBytes is the size at which changes become a run.
	bufferBytes int
	tracks      bool
	// needed is the memory that one batch has needed for large units. Evicting less would only load them again.
	needed int
	// stored is what its Usage has of it.
	stored   int64
	scratch  []byte
	appended Appended
	err      error
}

const (
	minBufferBytes, maxBufferBytes = 4 << 10, 64 << 20
	// largeUnitBytes is the size from which a unit takes much longer to load than a row takes to process.
	largeUnitBytes = 8 << 10
	// entryOverhead is about what an entry takes in memory beyond its bytes.
	entryOverhead = 48
	// transferRows is how many entries are saved or loaded at a time.
	transferRows = 4096
)

// NewShelf returns the task's share of one part of the operator's state. It closes with the scope's Memory.
func (s Scope) NewShelf(part byte) (*Shelf, error) {
	shelf := &Shelf{account: s.Memory.NewAccount(), bufferBytes: minBufferBytes}
	for i, t := range shelf.trees() {
		*t = tree{id: listID{s.Operator, part, i == 1}, budget: s.Memory.budget, bounds: bounds{To: Groups}, scanOnly: i == 1}
		s.Memory.onClose(t.clear)
		if s.Stored == nil {
			continue
		}
		t.bounds.From, t.bounds.To = s.Share.span()
		if err := s.Stored.restore(t); err != nil {
			return nil, err
		}
	}
	shelf.tracks = shelf.Cold()
	shelf.countStored()
	return shelf, nil
}

// NewScratchShelf returns a shelf that is part of no checkpoint.
func (s Scope) NewScratchShelf() (*Shelf, error) { return Scope{Memory: s.Memory}.NewShelf(0) }

func (s *Shelf) trees() [2]*tree { return [...]*tree{&s.entries, &s.reminders} }

// ScanOnly says, before the first write, that Load will not be called, which makes writing cheaper.
func (s *Shelf) ScanOnly() { s.entries.scanOnly = true }

// Tracks reports whether the operator has to note what it changes. It need not before its first
// checkpoint or eviction, at which it writes all that it has.
func (s *Shelf) Tracks() bool { return s.tracks }

// Cold reports whether there may be units here that are not in memory.
func (s *Shelf) Cold() bool { return s.entries.isCold() }

// Put sets an entry of a unit.
func (s *Shelf) Put(u Unit, key, value []byte) { s.write(u, actionPut, key, value) }

// Delete removes an entry of a unit.
func (s *Shelf) Delete(u Unit, key []byte) { s.write(u, actionDelete, key, nil) }

// Append adds a value to a unit. Such values are read in order, with empty keys, before the entries.
func (s *Shelf) Append(u Unit, value []byte) {
	s.appended.Add(value)
	s.AppendAll(u, &s.appended)
}

// Appended gathers values for one unit. Its zero value is empty.
type Appended struct{ encoded []byte }

// Add adds a value that comes in parts.
func (a *Appended) Add(parts ...[]byte) {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	a.encoded = binary.AppendUvarint(a.encoded, uint64(size))
	for _, part := range parts {
		a.encoded = append(a.encoded, part...)
	}
}

// IsFull reports whether there are enough values to be written.
func (a *Appended) IsFull() bool { return len(a.encoded) >= blockBytes }

// AppendAll is Append for each of values, which it empties.
func (s *Shelf) AppendAll(u Unit, values *Appended) {
	if len(values.encoded) > 0 {
		s.write(u, actionAppend, nil, values.encoded)
	}
	if values.encoded = values.encoded[:0]; cap(values.encoded) > pageBytes {
		values.encoded = nil
	}
}

// Drop removes all that a unit has.
func (s *Shelf) Drop(u Unit) { s.write(u, actionDrop, nil, nil) }

// Remind has Due give a unit once the given time is reached.
func (s *Shelf) Remind(u Unit, time int64) {
	s.scratch = append(binary.BigEndian.AppendUint64(s.scratch[:0], u.place), u.Key...)
	s.reminders.add(Unit{s.scratch, placeAt(time)}, actionPut, nil, nil)
	s.limit(&s.reminders)
}

func placeAt(time int64) uint64 { return uint64(time) ^ 1<<63 }

func timeAt(place uint64) int64 { return int64(place ^ 1<<63) }

func (s *Shelf) write(u Unit, act action, key, value []byte) {
	if !s.entries.bounds.owns(u.place) && s.err == nil {
		s.err = sqlerr.New(sqlerr.InternalError, "operator %d has state in key group %d, which is another task's", s.entries.id.operator, u.Group())
	}
	s.entries.add(u, act, key, value)
	s.limit(&s.entries)
}

func (s *Shelf) limit(t *tree) {
	if t.buffered < s.bufferBytes {
		return
	}
	if s.bufferBytes = min(max(t.budget.fairShare()/3, minBufferBytes), maxBufferBytes); t.buffered >= s.bufferBytes {
		s.err = cmp.Or(s.err, t.sealAside())
	}
}

func (s *Shelf) seal(t *tree) { s.err = cmp.Or(s.err, t.seal()) }

// Clear removes every unit and reminder.
func (s *Shelf) Clear() {
	for _, t := range s.trees() {
		t.clear()
	}
	s.countStored()
}

// Over notes how many bytes the operator holds in memory, and reports whether it should evict them.
func (s *Shelf) Over(bytes int) bool {
	return s.account.Over(bytes+s.entries.size()+s.reminders.size()) && bytes > s.needed
}

// Evicted says that the operator has written its changes, and has nothing in memory any more.
func (s *Shelf) Evicted() error {
	for _, t := range s.trees() {
		s.seal(t)
		t.free()
		for i := range t.extents {
			t.extents[i].cold = true
		}
	}
	s.tracks, s.needed = true, s.needed/2
	s.account.Over(0)
	s.countStored()
	return s.err
}

// Checkpoint makes all that has been written a part of w.
func (s *Shelf) Checkpoint(w Writer) error {
	s.tracks = true
	for _, t := range s.trees() {
		if s.err = cmp.Or(s.err, t.sealAside()); s.err == nil && t.changed && t.job != nil {
			w.keep(t)
			t.changed = false
		}
	}
	s.countStored()
	return s.err
}
