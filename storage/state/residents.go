package state

import (
	"cmp"
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
)

const (
	// minUnitLimit keeps a very small budget from refusing ordinary keys.
	minUnitLimit = 16 << 20
	// maxFetchBytes is how much is read before no further unit is begun.
	maxFetchBytes = 4 << 20
)

// UnitLimit returns the most bytes that the rows of one key may take, where they must be in memory together.
func (l *Lease) UnitLimit() int { return int(max(l.budget.limit/operatorsShare, minUnitLimit)) }

// UnitTooLarge returns the error of the described operator for a key that is past UnitLimit.
func (l *Lease) UnitTooLarge(operator string) error {
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory: the rows of one key take more than %d MB in %q", l.UnitLimit()>>20, operator).
		WithHint("The rows of a join key or of a partition must fit in a quarter of the memory. Raise --memory, or use a key with more distinct values.")
}

// Loaded is entries from a Shelf. Each of their units is there whole.
type Loaded struct {
	// Units has the key of each entry's unit.
	Units        [][]byte
	Keys, Values codec.Encoded
}

func (l *Loaded) add(unit, key, value []byte) {
	l.Units = append(l.Units, unit)
	l.Keys.Add(key)
	l.Values.Add(value)
}

// Residents is a Shelf that knows which of its units are in memory. It is for operators that keep many rows of one key.
type Residents struct {
	*Shelf
	// Restore takes entries into the operator's memory.
	Restore func(*Loaded)

	memory   *Lease
	operator func() string
	// fetched holds the units that have been loaded, or looked for in vain.
	fetched Index
	// marks is scratch space by slot, and zero between uses.
	marks []int32
}

// NewResidents returns one part of the state of the described operator.
func (s Scope) NewResidents(part byte, operator func() string) (*Residents, error) {
	shelf, err := s.NewShelf(part)
	return &Residents{Shelf: shelf, memory: s.Memory, operator: operator}, err
}

// Size returns the bytes of memory that it takes to know the residents.
func (r *Residents) Size() int { return r.fetched.Size() + SizeOf(r.marks) }

// Evicted is Shelf.Evicted.
func (r *Residents) Evicted() error {
	r.fetched, r.marks = Index{}, nil
	return r.Shelf.Evicted()
}

// Prune forgets the residents that the operator, whose keys are in kept, has no rows of. It waits until they are most.
func (r *Residents) Prune(kept *Index) {
	if r.fetched.Len() <= 2*kept.Len() {
		return
	}
	var keys codec.Encoded
	slots := r.fetched.Slots()
	for _, slot := range slots {
		keys.Add(r.fetched.Key(slot))
	}
	gone := slots[:0]
	for i, found := range kept.Find(&keys) {
		if found == Missing {
			gone = append(gone, slots[i])
		}
	}
	r.fetched.Remove(gone)
}

var errNoRoom = errors.New("enough has been loaded")

// Fetch is what has been read of the units of some keys, and is not yet in the operator's memory.
type Fetch struct {
	residents *Residents
	// units has the slot of each unit that was not resident, and unitOf the number there of each key's, or -1.
	units  []Slot
	unitOf []int32
	// read says which units had entries, and stopped that there was no room for all.
	read    []bool
	stopped bool
	// owners has the unit of each entry of loaded.
	loaded Loaded
	owners []int32
}

// Fetch reads the units of keys that are not resident, or, if they are large, at least one.
// Admit must follow before the next call.
func (r *Residents) Fetch(keys *codec.Encoded) (*Fetch, error) {
	f := &Fetch{residents: r}
	if !r.Cold() {
		return f, nil
	}
	slots, added := r.fetched.Upsert(keys, nil)
	r.marks = Extend(r.marks, r.fetched.Cap())
	units := make([]Unit, len(added))
	f.units, f.read = vector.Gather(slots, added), make([]bool, len(added))
	for i, slot := range f.units {
		units[i], r.marks[slot] = UnitOf(r.fetched.Key(slot)), int32(i)+1
	}
	for i, slot := range slots {
		slots[i] = r.marks[slot] - 1
	}
	for _, slot := range f.units {
		r.marks[slot] = 0
	}
	f.unitOf = slots

	room, limit, total, start := min(r.memory.budget.fairShare()/2, maxFetchBytes), r.memory.UnitLimit(), 0, 0
	err := r.Load(units, func(i int, key, value []byte) error {
		if !f.read[i] {
			if total > room {
				return errNoRoom
			}
			f.read[i], start = true, total
		}
		if total += len(key) + len(value) + 2*entryOverhead; total-start > limit {
			return r.memory.UnitTooLarge(r.operator())
		}
		f.loaded.add(units[i].Key, key, value)
		f.owners = append(f.owners, int32(i))
		return nil
	})
	if f.stopped = errors.Is(err, errNoRoom); f.stopped {
		return f, nil
	}
	return f, err
}

// Has reports whether the unit of the ith key is resident, or has been read.
func (f *Fetch) Has(i int) bool { return !f.stopped || f.unitOf[i] < 0 || f.read[f.unitOf[i]] }

// Admit restores the units of the wanted keys, which f must have. The rest stay on the shelf.
func (f *Fetch) Admit(wanted func(i int) bool) {
	admitted := make([]bool, len(f.units))
	for i, unit := range f.unitOf {
		if unit >= 0 && wanted(i) {
			admitted[unit] = true
		}
	}
	loaded := &f.loaded
	if slices.ContainsFunc(f.owners, func(unit int32) bool { return !admitted[unit] }) {
		loaded = &Loaded{}
		for i, unit := range f.owners {
			if admitted[unit] {
				loaded.add(f.loaded.Units[i], f.loaded.Keys.At(i), f.loaded.Values.At(i))
			}
		}
	}
	if len(loaded.Units) > 0 {
		f.residents.Restore(loaded)
	}
	var refused []Slot
	for unit, slot := range f.units {
		if !admitted[unit] {
			refused = append(refused, slot)
		}
	}
	if len(refused) > 0 {
		f.residents.fetched.Remove(refused)
	}
}

// Upcoming returns the times of the next reminder that Due would give, and of the one n later, or else the last.
func (s *Shelf) Upcoming(n int) (first, last int64, ok bool, _ error) {
	var cold []extent
	for _, e := range s.reminders.extents {
		if e.cold {
			cold = append(cold, e)
		}
	}
	err := scan(cold, lastPlace, true, func(r *record) error {
		if last = int64(r.place ^ placeAt(0)); !ok {
			first, ok = last, true
		}
		if n--; n < 0 {
			return errNoRoom
		}
		return nil
	})
	if errors.Is(err, errNoRoom) {
		err = nil
	}
	return first, last, ok, cmp.Or(err, s.err)
}
