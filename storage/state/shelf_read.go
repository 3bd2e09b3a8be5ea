package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
)

// Load visits what is here of units that are not in memory: all of one unit, whose number is i, and
// then all of another. The slices are valid only during the visit.
func (s *Shelf) Load(units []Unit, visit func(i int, key, value []byte) error) error {
	return s.load(units, false, visit)
}

// LoadLatest is Load for units that never have more than one entry or value. It reads no run older than the first that has the unit.
func (s *Shelf) LoadLatest(units []Unit, visit func(i int, key, value []byte) error) error {
	return s.load(units, true, visit)
}

func (s *Shelf) load(units []Unit, latest bool, visit func(i int, key, value []byte) error) error {
	wanted, err := s.mayHave(units)
	if err != nil || len(wanted) == 0 {
		return cmp.Or(s.err, err)
	}
	if s.seal(&s.entries); s.err != nil {
		return s.err
	}
	extents := hold(s.entries.extents)
	defer release(extents)
	cursors := newCursors(extents, 1)
	for _, c := range cursors {
		if c.filter, err = c.extent.run.loadFilter(s.entries.budget); err != nil {
			return err
		}
	}
	var found []*cursor
	var same []ranked // the units of one place
	current, size, large := resolver{complete: true}, 0, 0
	deliver := func(r *record) error {
		for _, w := range same {
			if bytes.Equal(units[w.at].Key, r.unit) {
				return r.eachValue(func(value []byte) error {
					size += len(r.key) + len(value) + entryOverhead
					return visit(w.at, r.key, value)
				})
			}
		}
		return nil
	}
	for len(wanted) > 0 {
		first, n, alone := units[wanted[0].at], 1, true
		for ; n < len(wanted) && wanted[n].word == first.place; n++ {
			alone = alone && bytes.Equal(units[wanted[n].at].Key, first.Key)
		}
		same, wanted, size = wanted[:n], wanted[n:], 0
		if found, err = seekAll(found[:0], cursors, first, latest && alone); err != nil {
			return err
		}
		if err := merge(found, first.place, &current, deliver); err != nil {
			return err
		}
		if size >= largeUnitBytes {
			large += size
		}
	}
	s.needed = max(s.needed, 4*large)
	return nil
}

// seekAll moves to a unit's place the cursors that may have it, newest first, and appends those to found.
func seekAll(found, cursors []*cursor, u Unit, firstWillDo bool) ([]*cursor, error) {
	for _, c := range slices.Backward(cursors) {
		if !c.extent.owns(u.place) || !c.filter.mayHave(u.place) {
			continue
		}
		if err := c.seek(u.place); err != nil {
			return nil, err
		}
		if found = append(found, c); firstWillDo && c.valid && c.place == u.place && bytes.Equal(c.unit, u.Key) {
			break
		}
	}
	return found, nil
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
	return scan(extents, s.entries.lastPlace(), true, func(r *record) error {
		return r.eachValue(func(value []byte) error { return visit(Unit{r.unit, r.place}, r.key, value) })
	})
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
