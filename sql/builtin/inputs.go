package builtin

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// inputs are the arguments of one instance of a function, in order.
type inputs struct {
	args []interface {
		loadVector(v *vector.Vector, from, to int)
		loadDatum(d *types.Datum)
	}
	scratch scratch
}

// input presents one argument as a slice of Go values, whether it arrived as a
// column, a constant or a datum.
type input[T value] struct {
	values []T
	mask   int
	// unpacked backs values when the vector's buffer is not a []T.
	unpacked []T
}

// next declares the next argument.
func next[T value](in *inputs) *input[T] {
	a := new(input[T])
	in.args = append(in.args, a)
	return a
}

func (a *input[T]) at(i int) T { return a.values[i&a.mask] }

func (a *input[T]) unpack(n int) []T {
	a.unpacked = slices.Grow(a.unpacked[:0], n)[:n]
	a.values = a.unpacked
	return a.values
}

func (a *input[T]) loadVector(v *vector.Vector, from, to int) {
	if a.mask = v.Mask(); v.IsConstant() {
		if from > 0 {
			return
		}
		to = 1
	}
	switch a := any(a).(type) {
	case *input[int16]:
		a.values = vector.Values[int16](v)[from:to]
	case *input[int32]:
		a.values = vector.Values[int32](v)[from:to]
	case *input[int64]:
		a.values = vector.Values[int64](v)[from:to]
	case *input[float32]:
		a.values = vector.Values[float32](v)[from:to]
	case *input[float64]:
		a.values = vector.Values[float64](v)[from:to]
	case *input[datetime.Interval]:
		a.values = vector.Values[datetime.Interval](v)[from:to]
	case *input[bool]:
		bits, values := v.Bools(), a.unpack(to-from)
		for i := range values {
			values[i] = bits.Get(from + i)
		}
	case *input[string]:
		s, values := v.Strings(), a.unpack(to-from)
		heap, start := vector.View(s.Heap), s.Offsets[from]
		for i, end := range s.Offsets[from+1 : to+1] {
			values[i], start = heap[start:end], end
		}
	case *input[numeric.Value]:
		s, values := v.Numerics(), a.unpack(to-from)
		for i, c := range s.Cells[from:to] {
			if values[i] = (numeric.Value{Coef: c.Coef, Scale: c.Scale}); c.Size > vector.NarrowNumeric {
				values[i] = s.At(from + i)
			}
		}
	}
}

func (a *input[T]) loadDatum(d *types.Datum) {
	if a.values == nil {
		a.unpack(1)
	}
	a.values[0] = fromDatum[T](d)
}

func fromDatum[T value](d *types.Datum) (v T) {
	switch p := any(&v).(type) {
	case *bool:
		*p = d.Bool()
	case *int16:
		*p = int16(d.Int())
	case *int32:
		*p = int32(d.Int())
	case *int64:
		*p = d.Int()
	case *float32:
		*p = float32(d.Float())
	case *float64:
		*p = d.Float()
	case *string:
		*p = d.Bytes
	case *numeric.Value:
		*p = d.Numeric()
	case *datetime.Interval:
		*p = d.Interval()
	}
	return v
}

func toDatum[T value](v T) (d types.Datum) {
	switch p := any(&v).(type) {
	case *bool:
		d = types.NewBool(*p)
	case *int16:
		d = types.NewInt(int64(*p))
	case *int32:
		d = types.NewInt(int64(*p))
	case *int64:
		d = types.NewInt(*p)
	case *float32:
		d = types.NewFloat(float64(*p))
	case *float64:
		d = types.NewFloat(*p)
	case *string:
		d = types.NewString(*p)
	case *numeric.Value:
		d = types.NewNumeric(*p)
	case *datetime.Interval:
		d = types.NewInterval(*p)
	}
	return d
}
