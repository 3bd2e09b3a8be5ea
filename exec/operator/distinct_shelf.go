package operator

import (
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// distinctShelf keeps the entries of a distinctValues. Each is a unit of its own, so one group may have more than fit in memory:
//
//	the group's key, then the value → its count for each call (varints)
//
// If groups can end, the unit of a group's key lists its values as keys.
//
// Where the aggregation merges its states at the end, values are not looked up. After the first eviction, a row that may be the
// first with its value is appended to that unit instead, as its call (varint) and a row of the keys and arguments.
type distinctShelf struct {
	*state.Shelf
	of     *accumulate
	values *distinctValues

	changed state.SlotSet
	stored  vector.Bitmap
	keys    codec.Encoded
	scratch []byte
}

// attach starts with values that are empty.
func (s *distinctShelf) attach(values *distinctValues) {
	s.values, s.changed, s.stored, values.shelf = values, state.SlotSet{}, nil, s
}

func (s *distinctShelf) size() int {
	s.Over(0)
	return s.changed.Size() + len(s.stored)
}

// defers reports whether rows wait for replay.
func (s *distinctShelf) defers() bool { return s.Tracks() && s.of.merges() }

// units returns those of entries, and of their groups. They are valid until the next call.
func (s *distinctShelf) units(entries []state.Slot) (own, groups []state.Unit) {
	slots := make([]state.Slot, len(entries))
	for i, entry := range entries {
		slots[i], _ = s.values.index.saved(entry)
	}
	own, groups = make([]state.Unit, len(entries)), s.of.units(slots)
	s.keys.Reset()
	for i, entry := range entries {
		_, value := s.values.index.saved(entry)
		s.scratch = append(append(s.scratch[:0], groups[i].Key...), value...)
		s.keys.Add(s.scratch)
	}
	for i := range own {
		own[i] = s.unit(s.keys.At(i), groups[i])
	}
	return own, groups
}

// unit keeps an entry with its group's task. A task that has all key groups uses them all, since that is quicker to sort.
func (s *distinctShelf) unit(key []byte, group state.Unit) state.Unit {
	if s.of.node.Routed == 0 || s.of.scope.Stored == nil {
		return state.UnitOf(key)
	}
	return state.UnitOf(key).In(group.Group())
}

func (s *distinctShelf) isStored(entry state.Slot) bool {
	return int(entry) < 8*len(s.stored) && s.stored.Get(int(entry))
}

func (s *distinctShelf) noteStored(entry state.Slot) {
	s.stored = state.Extend(s.stored, int(entry)/8+1)
	s.stored.Set(int(entry))
}

// load gives new entries the counts that they have on the shelf.
func (s *distinctShelf) load(entries []state.Slot, added []int32) error {
	if !s.Cold() || s.defers() {
		return nil
	}
	entries = vector.Gather(entries, added)
	units, _ := s.units(entries)
	return s.LoadLatest(units, func(i int, _, counts []byte) error {
		for call := 0; len(counts) > 0; call++ {
			count, size := binary.Varint(counts)
			s.values.set(entries[i], call, count)
			counts = counts[size:]
		}
		s.noteStored(entries[i])
		return nil
	})
}

func (s *distinctShelf) save() {
	const entriesAtATime = 512
	changed := s.changed.Drain()
	if !s.Tracks() {
		changed = vector.Range(0, s.values.index.Cap())
	}
	var counts []byte
	for entries := range slices.Chunk(changed, entriesAtATime) {
		entries = slices.DeleteFunc(entries, func(entry state.Slot) bool { return !s.values.isInUse(entry) })
		units, groups := s.units(entries)
		for i, entry := range entries {
			counts = counts[:0]
			for call := range s.values.calls {
				counts = binary.AppendVarint(counts, s.values.get(entry, call))
			}
			if s.Put(units[i], countsKey, counts); s.values.linked && !s.isStored(entry) {
				s.Put(groups[i], units[i].Key[len(groups[i].Key):], nil)
			}
			s.noteStored(entry)
		}
	}
}

// countsKey tells an entry's counts from its appended rows.
var countsKey = []byte{0}

// remove drops entries that are about to leave the index.
func (s *distinctShelf) remove(entries []state.Slot) {
	if len(s.stored) == 0 {
		return
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry state.Slot) bool { return !s.isStored(entry) })
	units, groups := s.units(entries)
	for i, entry := range entries {
		s.stored.Clear(int(entry))
		if s.Drop(units[i]); s.values.linked {
			s.Delete(groups[i], units[i].Key[len(groups[i].Key):])
		}
	}
}

// dropGroups drops the entries that groups have outside memory.
func (s *distinctShelf) dropGroups(slots []state.Slot) error {
	if !s.values.linked || !s.Cold() {
		return nil
	}
	groups, last := s.of.units(slots), -1
	return s.Load(groups, func(i int, value, _ []byte) error {
		if i != last {
			s.Drop(groups[i])
		}
		last, s.scratch = i, append(append(s.scratch[:0], groups[i].Key...), value...)
		s.Drop(s.unit(s.scratch, groups[i]))
		return nil
	})
}

// putOff keeps for replay the rows that a call would be given.
func (s *distinctShelf) putOff(call int, groups, entries []state.Slot, args vector.Batch) {
	rows := codec.RowsOf(s.of.keys(groups).With(args.Columns...).Columns)
	units, _ := s.units(entries)
	for i, u := range units {
		s.scratch = rows.Append(binary.AppendUvarint(s.scratch[:0], uint64(call)), i)
		s.Append(u, s.scratch)
	}
}

// replay gives each call the first row of each value that it has not had.
func (s *distinctShelf) replay() error {
	defer s.Clear()
	a, calls := s.of, len(s.values.calls)
	rowTypes := slices.Concat(a.keyTypes, s.values.argTypes)
	firsts, rows := make([][]byte, calls), make([]codec.Encoded, calls)
	return s.ScanUnits(func(_ state.Unit, key, value []byte) error {
		if len(key) == 0 {
			if call, size := binary.Uvarint(value); len(firsts[call]) == 0 {
				firsts[call] = append(firsts[call], value[size:]...)
			}
			return nil
		}
		for call := range calls {
			count, size := binary.Varint(value)
			if value = value[size:]; count > 0 {
				firsts[call] = firsts[call][:0]
			}
		}
		return nil
	}, func(last bool) error {
		for call := range calls {
			if len(firsts[call]) > 0 {
				rows[call].Add(firsts[call])
			}
			if firsts[call] = firsts[call][:0]; !last && rows[call].Len() < a.task.BatchRows && rows[call].Size() < transferBytes {
				continue
			}
			if err := s.give(call, rowTypes, &rows[call]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *distinctShelf) give(call int, rowTypes []types.Type, rows *codec.Encoded) error {
	defer rows.Reset()
	b, keys := codec.DecodeRows(rowTypes, rows.Len(), rows.At), len(s.of.keyTypes)
	slots, err := s.of.upsert(vector.Batch{Columns: b.Columns[:keys], Len: b.Len})
	if err == nil {
		err = s.values.calls[call].Add(slots, vector.Batch{Columns: b.Columns[keys:], Len: b.Len})
	}
	if err != nil {
		return err
	}
	return s.of.fit()
}
