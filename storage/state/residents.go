package state

import (
	"cmp"
	"errors"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	// minUnitLimit keeps a very small budget from refusing ordinary keys.
	minUnitLimit = 16 << 20
	// restoreBytes is how much is read before it is handed to the operator.
	restoreBytes = 1 << 20
)

// Share returns about how many bytes an account can count on, whatever the others hold.
func (l *Lease) Share() int { return l.budget.fairShare() }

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

// Residents is a Shelf that knows which of its units are in memory. It is for operators that keep many rows of one key.
type Residents struct {
	*Shelf
	// Restore takes entries into the operator's memory.
	Restore func(*Loaded)

	memory   *Lease
	operator func() string
	// fetched holds the units that have been loaded, or looked for in vain.
	fetched Index
}

// NewResidents returns one part of the state of the described operator.
func (s Scope) NewResidents(part byte, operator func() string) (*Residents, error) {
	shelf, err := s.NewShelf(part)
	return &Residents{Shelf: shelf, memory: s.Memory, operator: operator}, err
}

// Size returns the bytes of memory that it takes to know the residents.
func (r *Residents) Size() int { return r.fetched.Size() }

// Evicted is Shelf.Evicted.
func (r *Residents) Evicted() error {
	r.fetched = Index{}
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

// Fetch brings the units of keys into memory, or, if they are large, at least one. It returns
// the numbers of the keys whose units it has left out.
func (r *Residents) Fetch(keys *codec.Encoded) (absent []int32, _ error) {
	if !r.Cold() {
		return nil, nil
	}
	slots, added := r.fetched.Upsert(keys, nil)
	units := make([]Unit, len(added))
	for i, row := range added {
		units[i] = UnitOf(keys.At(int(row)))
	}
	visited, err := r.load(units)
	if !errors.Is(err, errNoRoom) {
		return nil, err
	}
	var left []Slot
	for i, row := range added {
		if !visited[i] {
			left = append(left, slots[row])
		}
	}
	r.fetched.Remove(left)
	for row, slot := range r.fetched.Find(keys) {
		if slot == Missing {
			absent = append(absent, int32(row))
		}
	}
	return absent, nil
}

// load restores units, and says of each whether it had entries. It stops with errNoRoom between two of them.
func (r *Residents) load(units []Unit) (visited []bool, _ error) {
	visited = make([]bool, len(units))
	var loaded Loaded
	restore := func() {
		if len(loaded.Units) > 0 {
			r.Restore(&loaded)
		}
		loaded.Units = loaded.Units[:0]
		loaded.Keys.Reset()
		loaded.Values.Reset()
	}
	room, limit, total, start := r.memory.Share()/2, r.memory.UnitLimit(), 0, 0
	err := r.Load(units, func(i int, key, value []byte) error {
		if !visited[i] {
			if total > room {
				return errNoRoom
			}
			if loaded.Keys.Size()+loaded.Values.Size() > restoreBytes {
				restore()
			}
			visited[i], start = true, total
		}
		if total += len(key) + len(value) + 2*entryOverhead; total-start > limit {
			return r.memory.UnitTooLarge(r.operator())
		}
		loaded.Units = append(loaded.Units, units[i].Key)
		loaded.Keys.Add(key)
		loaded.Values.Add(value)
		return nil
	})
	if err == nil || errors.Is(err, errNoRoom) {
		restore()
	}
	return visited, err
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
