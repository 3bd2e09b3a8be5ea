package state

import (
	"unsafe"

	"github.com/millrace-sql/millrace/sql/vector"
)

// Slot is the number of an entry. It stays the same until the entry is removed,
// and is then reused, so typed state can live in plain slices indexed by it.
type Slot = int32

// Missing is the Slot of a key that is not there.
const Missing Slot = -1

// Extend is vector.Extend, for what is kept by slot.
func Extend[T any](s []T, n int) []T { return vector.Extend(s, n) }

// SlotSet is a set of slots that remembers the order in which they came.
type SlotSet struct {
	member []bool
	order  []Slot
}

// Add adds slots, and returns those that were not yet members.
func (s *SlotSet) Add(slots []Slot) []Slot {
	before := len(s.order)
	for _, slot := range slots {
		if int(slot) >= len(s.member) {
			s.member = Extend(s.member, int(slot)+1)
		}
		if !s.member[slot] {
			s.member[slot] = true
			s.order = append(s.order, slot)
		}
	}
	return s.order[before:]
}

// Drain empties the set, and returns what it held.
func (s *SlotSet) Drain() []Slot {
	slots := s.order
	for _, slot := range slots {
		s.member[slot] = false
	}
	s.order = nil
	return slots
}

// Size returns the bytes of memory that the set holds.
func (s *SlotSet) Size() int { return SizeOf(s.member) + SizeOf(s.order) }

// SizeOf returns the bytes of memory that a slice holds, without what its elements point to.
func SizeOf[T any](s []T) int {
	var element T
	return cap(s) * int(unsafe.Sizeof(element))
}
