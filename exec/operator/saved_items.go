package operator

import (
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/storage/state"
)

// savedItems is the state.Parts of an aggregation: the states that grow with a group's rows. With the
// calls numbered from 1, as varints, a group's unit has
//
//	call | item → its count (varint)    for an aggregate.Itemized
//	call | items, as an appended value  for an aggregate.Listed
type savedItems struct {
	groups *state.Keyed
	calls  []*accumulator
	key    []byte
}

func newSavedItems(groups *state.Keyed, calls *accumulators) *savedItems {
	s := &savedItems{groups: groups, calls: calls.calls}
	s.trackItems(groups.Shelf().Tracks())
	return s
}

func (s *savedItems) numbered(call int, item []byte) []byte {
	s.key = append(binary.AppendUvarint(s.key[:0], uint64(call+1)), item...)
	return s.key
}

// trackItems starts or stops noting the items that change.
func (s *savedItems) trackItems(on bool) {
	for i, c := range s.calls {
		if itemized, ok := c.Accumulator.(aggregate.Itemized); ok && on {
			itemized.Track(func(group int32, item []byte) { s.groups.Shelf().Delete(s.groups.Unit(group), s.numbered(i, item)) })
		} else if ok {
			itemized.Track(nil)
		}
	}
}

// HasParts implements state.Parts.
func (s *savedItems) HasParts() bool { return slices.ContainsFunc(s.calls, (*accumulator).hasParts) }

// SaveParts implements state.Parts.
func (s *savedItems) SaveParts(slots []state.Slot) {
	shelf := s.groups.Shelf()
	for i, c := range s.calls {
		switch kept := c.Accumulator.(type) {
		case aggregate.Itemized:
			var encoded [binary.MaxVarintLen64]byte
			kept.Changed(!shelf.Tracks(), func(group int32, item []byte, count int64) {
				shelf.Put(s.groups.Unit(group), s.numbered(i, item), binary.AppendVarint(encoded[:0], count))
			})
		case aggregate.Listed:
			for _, slot := range slots {
				if items := kept.Unsaved(slot); len(items) > 0 {
					shelf.Append(s.groups.Unit(slot), s.numbered(i, items))
				}
			}
		}
	}
	s.trackItems(true)
}

// LoadParts implements state.Parts.
func (s *savedItems) LoadParts(slots []state.Slot, keys, values *codec.Encoded) error {
	type items struct {
		groups []state.Slot
		items  codec.Encoded
		counts []int64
	}
	byCall := make([]items, len(s.calls))
	for i, slot := range slots {
		switch key, value := keys.At(i), values.At(i); {
		case slot == state.Missing:
		case len(key) == 0:
			call, size := binary.Uvarint(value)
			s.calls[call-1].Accumulator.(aggregate.Listed).Restore(slot, value[size:])
		default:
			call, size := binary.Uvarint(key)
			count, _ := binary.Varint(value)
			of := &byCall[call-1]
			of.groups, of.counts = append(of.groups, slot), append(of.counts, count)
			of.items.Add(key[size:])
		}
	}
	s.trackItems(false)
	defer s.trackItems(true)
	for i := range byCall {
		if of := &byCall[i]; len(of.groups) > 0 {
			if err := s.calls[i].Accumulator.(aggregate.Itemized).Load(of.groups, &of.items, of.counts); err != nil {
				return err
			}
		}
	}
	return nil
}
