package aggregate

import (
	"unsafe"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// perGroup is one S for each group. The zero S is the state of no rows.
type perGroup[S any] struct{ states []S }

func (p *perGroup[S]) Grow(n int) { p.states = vector.Extend(p.states, n) }

func (p *perGroup[S]) Clear(groups []int32) {
	var empty S
	for _, g := range groups {
		p.states[g] = empty
	}
}

func (p *perGroup[S]) Size() int { return sizeOf(p.states) }

func sizeOf[T any](s []T) int {
	var element T
	return cap(s) * int(unsafe.Sizeof(element))
}

// sizeWith is Size for states that point to more, which it estimates from a sample.
func (p *perGroup[S]) sizeWith(more func(*S) int) int {
	const samples = 32
	step, sum := len(p.states)/samples|1, 0
	for g := step / 2; g < len(p.states); g += step {
		sum += more(&p.states[g])
	}
	return sizeOf(p.states) + sum*step
}

// field returns one fixed-width part of the groups' states as a column.
func field[S any, T vector.Fixed](p *perGroup[S], groups []int32, t types.Type, get func(*S) T) *vector.Vector {
	values := make([]T, len(groups))
	for i, g := range groups {
		values[i] = get(&p.states[g])
	}
	return vector.Of(t, values, nil)
}

type accumulatorOf[A any] interface {
	*A
	Accumulator
}

// several is the state of an aggregate that is made of accumulators of one kind.
type several[A any, P accumulatorOf[A]] struct {
	parts []A
	// columns is how many the State of each has.
	columns int
}

func severalOf[A any, P accumulatorOf[A]](parts, columns int) several[A, P] {
	return several[A, P]{make([]A, parts), columns}
}

func (s *several[A, P]) Grow(n int) {
	for p := range s.parts {
		P(&s.parts[p]).Grow(n)
	}
}

func (s *several[A, P]) Clear(groups []int32) {
	for p := range s.parts {
		P(&s.parts[p]).Clear(groups)
	}
}

func (s *several[A, P]) Size() (size int) {
	for p := range s.parts {
		size += P(&s.parts[p]).Size()
	}
	return size
}

func (s *several[A, P]) State(groups []int32) (columns []*vector.Vector) {
	for p := range s.parts {
		columns = append(columns, P(&s.parts[p]).State(groups)...)
	}
	return columns
}

func (s *several[A, P]) Merge(groups []int32, states []*vector.Vector) error {
	for p := range s.parts {
		if err := P(&s.parts[p]).Merge(groups, states[p*s.columns:]); err != nil {
			return err
		}
	}
	return nil
}
