package glue

import (
	"encoding/base64"
	"reflect"
	"unsafe"
)

// The parts of a fold's step.
const (
	Load = 1 << iota
	Accumulate
	Retract
	End
	Finish = 1 << 8
)

// State is the state of an aggregate, which outlasts a frame.
type State[T any] struct {
	Value T
	shape *shape
}

// NewState returns the holder of states. Unless changedBy is empty, it names a
// function that gets a copy of the state and returns none, which must then refer to what it changes.
func NewState[T any](changedBy string) *State[T] {
	t := reflect.TypeFor[T]()
	if kind := t.Kind(); changedBy != "" && kind != reflect.Pointer && nullable(t) == nil {
		hostMismatch(changedBy + " would change a copy of the state; it must return the next state, or take a *" + t.String())
	}
	return &State[T]{shape: shapeOf(t)}
}

// Load sets Value to what Save gave.
func (s *State[T]) Load(c Column, row uint32) {
	data, err := base64.RawStdEncoding.AppendDecode(saved[:0], c.bytes(row))
	if saved = data; err != nil {
		refuseState()
	}
	var zero T
	s.Value = zero
	restore(s.shape, data, unsafe.Pointer(&s.Value))
}

// Save gives Value as text.
func (s *State[T]) Save(c Column, row uint32) {
	saved = save(s.shape, saved[:0], unsafe.Pointer(&s.Value))
	scratch = base64.RawStdEncoding.AppendEncode(scratch[:0], saved)
	c.SetText(row, view(scratch))
}

// saved holds the one state that is on its way in or out.
var saved []byte
