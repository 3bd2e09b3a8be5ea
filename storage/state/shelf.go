package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/sql/codec"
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
	needed  int
	scratch []byte
	err     error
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
func (s *Shelf) Append(u Unit, value []byte) { s.write(u, actionAppend, nil, value) }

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
		s.seal(t)
	}
}

func (s *Shelf) seal(t *tree) { s.err = cmp.Or(s.err, t.seal()) }

// Clear removes every unit and reminder.
func (s *Shelf) Clear() {
	for _, t := range s.trees() {
		t.clear()
	}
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
	return s.err
}

// Checkpoint makes all that has been written a part of w.
func (s *Shelf) Checkpoint(w Writer) error {
	s.tracks = true
	for _, t := range s.trees() {
		if s.seal(t); s.err == nil && t.changed && t.job != nil {
			w.keep(t)
			t.changed = false
		}
	}
	return s.err
}

// Load visits what is here of units that are not in memory: all of one unit, whose number is i, and
// then all of another. The slices are valid only during the visit.
func (s *Shelf) Load(units []Unit, visit func(i int, key, value []byte) error) error {
	wanted, err := s.mayHave(units)
	if err != nil || len(wanted) == 0 {
		return cmp.Or(s.err, err)
	}
	if s.seal(&s.entries); s.err != nil {
		return s.err
	}
	extents := hold(s.entries.extents)
	defer release(extents)
	cursors, filters := newCursors(extents, 1), make([]filter, len(extents))
	for i, e := range extents {
		if filters[i], err = e.run.loadFilter(s.entries.budget); err != nil {
			return err
		}
	}
	var found []*cursor
	var same []ranked // the units of one place
	current, size, large := resolver{complete: true}, 0, 0
	deliver := func(r *record) error {
		size += len(r.encoded) + entryOverhead
		for _, w := range same {
			if bytes.Equal(units[w.at].Key, r.unit) {
				return visit(w.at, r.key, r.value)
			}
		}
		return nil
	}
	for len(wanted) > 0 {
		place, n := wanted[0].word, 1
		for n < len(wanted) && wanted[n].word == place {
			n++
		}
		same, wanted, found, size = wanted[:n], wanted[n:], found[:0], 0
		for i, c := range cursors {
			if c.extent.owns(place) && filters[i].mayHave(place) {
				if err := c.seek(place); err != nil {
					return err
				}
				found = append(found, c)
			}
		}
		if err := merge(found, place, &current, deliver); err != nil {
			return err
		}
		if size >= largeUnitBytes {
			large += size
		}
	}
	s.needed = max(s.needed, 4*large)
	return nil
}

// mayHave returns the places and numbers of the units that a cold run may have, in order.
func (s *Shelf) mayHave(units []Unit) (wanted []ranked, _ error) {
	passed := make([]bool, len(units))
	for _, e := range s.entries.extents {
		if !e.cold || len(units) == 0 {
			break
		}
		filter, err := e.run.loadFilter(s.entries.budget)
		if err != nil {
			return nil, err
		}
		for i, u := range units {
			if filter.mayHave(u.place) {
				passed[i] = true
			}
		}
	}
	for i, u := range units {
		if passed[i] {
			wanted = append(wanted, ranked{u.place, i})
		}
	}
	slices.SortFunc(wanted, func(a, b ranked) int { return cmp.Compare(a.word, b.word) })
	return wanted, nil
}

// Scan visits all that has been written before it, a unit at a time. The slices are valid only during the visit.
func (s *Shelf) Scan(visit func(u Unit, key, value []byte) error) error {
	if s.seal(&s.entries); s.err != nil {
		return s.err
	}
	extents := hold(s.entries.extents)
	defer release(extents)
	return scan(extents, s.entries.lastPlace(), true, func(r *record) error { return visit(Unit{r.unit, r.place}, r.key, r.value) })
}

// ScanUnits is Scan that also calls end after each unit, and says which is the last.
func (s *Shelf) ScanUnits(visit func(u Unit, key, value []byte) error, end func(last bool) error) error {
	var current Unit
	begun := false
	err := s.Scan(func(u Unit, key, value []byte) error {
		if !begun || u.place != current.place || !bytes.Equal(u.Key, current.Key) {
			if begun {
				if err := end(false); err != nil {
					return err
				}
			}
			begun, current = true, Unit{append(current.Key[:0], u.Key...), u.place}
		}
		return visit(u, key, value)
	})
	if err != nil || !begun {
		return err
	}
	return end(true)
}

// Units gives every unit that has been written before it, in batches.
func (s *Shelf) Units(visit func([]Unit) error) error {
	var batch unitBatch
	fresh := true
	return s.ScanUnits(func(u Unit, key, value []byte) error {
		if batch.bytes += len(key) + len(value); fresh {
			batch.add(u)
		}
		fresh = false
		return nil
	}, func(last bool) error {
		if fresh = true; last || batch.isFull() {
			return visit(batch.take())
		}
		return nil
	})
}

// unitBatch gathers copies of units.
type unitBatch struct {
	keys   codec.Encoded
	places []uint64
	// bytes is the size of what the units hold, as far as that is known.
	bytes int
}

func (b *unitBatch) add(u Unit) {
	b.keys.Add(u.Key)
	b.places = append(b.places, u.place)
}

func (b *unitBatch) isFull() bool {
	return len(b.places) >= transferRows || b.bytes+b.keys.Size() >= 1<<20
}

// take empties b. The units are valid until the next add.
func (b *unitBatch) take() []Unit {
	units := make([]Unit, len(b.places))
	for i, place := range b.places {
		units[i] = Unit{b.keys.At(i), place}
	}
	b.keys.Reset()
	b.places, b.bytes = b.places[:0], 0
	return units
}

// Due gives, once, the reminders for times up to until, in batches and earliest first. reached is the time of a batch's last.
// It leaves out only units that are in memory, and may give some that are, or that are gone, or one twice.
//
// Reminders that visit adds are for the next call. So before it evicts, it has to deal with all in memory that is due.
func (s *Shelf) Due(until int64, visit func(units []Unit, reached int64) error) error {
	t, last := &s.reminders, min(placeAt(until), lastPlace-1)
	var cold []extent
	for i := range t.extents {
		if e := &t.extents[i]; max(e.Floor, e.run.First) <= placeAt(until) {
			if e.cold {
				cold = append(cold, *e)
			}
			e.Floor, t.changed = last+1, true
		}
	}
	cold = hold(cold)
	defer release(cold)
	for i := len(t.extents) - 1; i >= 0 && t.merging == nil; i-- {
		if t.extents[i].run.Last <= placeAt(until) {
			t.replace(i, i+1, nil)
		}
	}
	if len(cold) == 0 {
		return s.err
	}
	var due unitBatch
	var reached int64
	err := scan(cold, placeAt(until), true, func(r *record) error {
		reached = timeAt(r.place)
		if due.add(Unit{r.unit[placeBytes:], binary.BigEndian.Uint64(r.unit)}); due.isFull() {
			return visit(due.take(), reached)
		}
		return nil
	})
	if err == nil && len(due.places) > 0 {
		err = visit(due.take(), reached)
	}
	return cmp.Or(err, s.err)
}
