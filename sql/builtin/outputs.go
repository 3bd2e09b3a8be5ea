package builtin

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// output gathers the results of one batch after another.
type output[R value] interface {
	Begin(n int)
	Add(b *block, compute step[R]) error
	Finish(t types.Type, valid vector.Validity) *vector.Vector
}

func newOutput[R value](s *scratch) output[R] {
	var out any
	switch any((*R)(nil)).(type) {
	case *int16:
		out = new(fixedOutput[int16])
	case *int32:
		out = new(fixedOutput[int32])
	case *int64:
		out = new(fixedOutput[int64])
	case *float32:
		out = new(fixedOutput[float32])
	case *float64:
		out = new(fixedOutput[float64])
	case *datetime.Interval:
		out = new(fixedOutput[datetime.Interval])
	case *bool:
		out = new(boolOutput)
	case *string:
		out = &stringOutput{scratch: s}
	case *numeric.Value:
		out = new(numericOutput)
	}
	return out.(output[R])
}

type fixedOutput[R vector.Fixed] struct{ cells []R }

func (o *fixedOutput[R]) Begin(n int) { o.cells = make([]R, n) }

func (o *fixedOutput[R]) Add(b *block, compute step[R]) error {
	return fill(b, o.cells[b.from:b.to], compute)
}

func (o *fixedOutput[R]) Finish(t types.Type, valid vector.Validity) *vector.Vector {
	cells := o.cells
	o.cells = nil
	return vector.Of(t, cells, valid)
}

type boolOutput struct{ unpacked []bool }

func (o *boolOutput) Begin(n int) { o.unpacked = slices.Grow(o.unpacked[:0], n)[:n] }

func (o *boolOutput) Add(b *block, compute step[bool]) error {
	return fill(b, o.unpacked[b.from:b.to], compute)
}

func (o *boolOutput) Finish(_ types.Type, valid vector.Validity) *vector.Vector {
	return vector.OfBools(len(o.unpacked), vector.Pack(o.unpacked), valid)
}

// scratch is where an appending function writes.
type scratch struct {
	// heap has a batch's results so far. What is written at its end needs no copying.
	heap []byte
	own  []byte
}

// dst returns empty space, with room for any result so far.
func (s *scratch) dst() []byte {
	if cap(s.heap)-len(s.heap) > cap(s.own) {
		return s.heap[len(s.heap):]
	}
	return s.own
}

// keep takes what has been appended to dst.
func (s *scratch) keep(out []byte, err error) (string, error) {
	if cap(out) > max(cap(s.own), cap(s.heap)-len(s.heap)) {
		s.own = out[:0]
	}
	return vector.View(out), err
}

type stringOutput struct {
	*scratch
	offsets []int32
}

func (o *stringOutput) Begin(n int) {
	// One batch's size predicts the next one's, within reason.
	const maxPredictedHeap = 4 << 20
	size := min(len(o.heap)*n/max(len(o.offsets)-1, 1), maxPredictedHeap)
	o.offsets, o.heap = make([]int32, n+1), make([]byte, 0, size+size/8)
}

func (o *stringOutput) Add(b *block, compute step[string]) error {
	s, ends := o.scratch, o.offsets[b.from+1:b.to+1]
	for i := range ends {
		if !b.valid.IsNull(b.from + i) {
			v, err := compute(b.env, i)
			switch at, isInHeap := vector.OffsetIn(s.heap[:cap(s.heap)], v); {
			case err != nil:
				if err := b.fail(i, err); err != nil {
					return err
				}
			case len(s.heap)+len(v) > vector.MaxHeapBytes:
				return b.fail(i, vector.ErrTooLarge)
			case isInHeap && at == len(s.heap):
				s.heap = s.heap[:at+len(v)]
			default:
				s.heap = append(s.heap, v...)
			}
		}
		ends[i] = int32(len(s.heap))
	}
	return nil
}

func (o *stringOutput) Finish(t types.Type, valid vector.Validity) *vector.Vector {
	return vector.OfStrings(t, vector.Strings{Offsets: o.offsets, Heap: o.heap}, valid)
}

type numericOutput struct {
	vector.Numerics
	unpacked []numeric.Value
}

func (o *numericOutput) Begin(n int) {
	o.Numerics = vector.Numerics{Cells: make([]vector.NumericCell, n)}
}

func (o *numericOutput) Add(b *block, compute step[numeric.Value]) error {
	o.unpacked = slices.Grow(o.unpacked[:0], b.to-b.from)[:b.to-b.from]
	if err := fill(b, o.unpacked, compute); err != nil {
		return err
	}
	for i, v := range o.unpacked {
		if len(o.Heap)+len(v.Wide) > vector.MaxHeapBytes {
			return b.fail(i, vector.ErrTooLarge)
		}
		o.Set(b.from+i, v)
	}
	return nil
}

func (o *numericOutput) Finish(t types.Type, valid vector.Validity) *vector.Vector {
	return vector.OfNumerics(t, o.Numerics, valid)
}
