package builtin

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// rowsPerCancelCheck bounds how long a batch of slow calls outlives its query.
const rowsPerCancelCheck = 64

// step computes row i of the inputs that it was bound to.
type step[R value] func(env *Env, i int) (R, error)

// strict derives both ways of running a function from its step.
func strict[R value](bind func(*inputs) step[R]) body {
	return body{
		kernel: func(_ []types.Type, result types.Type) Kernel {
			var in inputs
			compute, out := bind(&in), newOutput[R]()
			return func(env *Env, args []*vector.Vector, n int) (*vector.Vector, error) {
				for i, a := range in {
					a.loadVector(args[i], n)
				}
				return collect(env, compute, out, result, n, vector.AllValid(n, args...))
			}
		},
		row: func([]types.Type) RowFunc {
			var in inputs
			compute := bind(&in)
			return func(env *Env, args []types.Datum) (types.Datum, error) {
				for i, a := range in {
					if args[i].Null {
						return types.Null, nil
					}
					a.loadDatum(&args[i])
				}
				r, err := compute(env, 0)
				if err != nil {
					return types.Null, unlessNull(err)
				}
				return toDatum(r), nil
			}
		},
	}
}

func collect[R value](env *Env, compute step[R], out output[R], t types.Type, n int, valid vector.Validity) (*vector.Vector, error) {
	valid = slices.Clone(valid)
	cells := out.begin(n)
	for i := range n {
		if err := env.canceled(i); err != nil {
			return nil, err
		}
		var r, zero R
		if !valid.IsNull(i) {
			var err error
			if r, err = compute(env, i); err != nil {
				if unlessNull(err) != nil {
					return nil, &vector.RowError{Row: i, Err: err}
				}
				r = zero
				valid.SetNull(i, n)
			}
		}
		if cells != nil {
			cells[i] = r
		} else if !out.add(r) {
			return nil, &vector.RowError{Row: i, Err: vector.ErrTooLarge}
		}
	}
	return out.finish(t, cells, valid), nil
}

// rowByRow is the kernel that calls row for each row, or if it is strict, for each that has no NULL.
func rowByRow(row RowFunc, isStrict bool, result types.Type) Kernel {
	return func(env *Env, args []*vector.Vector, n int) (*vector.Vector, error) {
		var valid vector.Validity
		if isStrict {
			valid = vector.AllValid(n, args...)
		}
		out, width, size := vector.NewBuilder(result, n), len(args), 0
		block := make([]types.Datum, min(n, rowsPerCancelCheck)*width)
		for i := range n {
			if err := env.canceled(i); err != nil {
				return nil, err
			}
			at := i % rowsPerCancelCheck * width
			for j := 0; at == 0 && j < width; j++ {
				args[j].Datums(block[j:min(n-i, rowsPerCancelCheck)*width], width, i)
			}
			if valid.IsNull(i) {
				out.AppendNull()
				continue
			}
			d, err := row(env, block[at:at+width:at+width])
			if size += len(d.Bytes); err == nil && size > vector.MaxHeapBytes {
				err = vector.ErrTooLarge
			}
			switch {
			case err == nil:
				out.AppendDatum(d)
			case unlessNull(err) == nil:
				out.AppendNull()
			default:
				return nil, &vector.RowError{Row: i, Err: err}
			}
		}
		return out.Finish(), nil
	}
}

func (env *Env) canceled(row int) error {
	if row%rowsPerCancelCheck != rowsPerCancelCheck-1 || env.Context == nil {
		return nil
	}
	return env.Context.Err()
}

// output gathers the results of one batch after another.
type output[R value] struct {
	// begin returns a cell for each row, or nil if the rows go through add.
	begin func(n int) []R
	// add copies a value of variable length, and reports whether there was room.
	add    func(R) bool
	finish func(t types.Type, cells []R, valid vector.Validity) *vector.Vector
}

func newOutput[R value]() (out output[R]) {
	switch out := any(&out).(type) {
	case *output[int16]:
		*out = fixedOutput[int16]()
	case *output[int32]:
		*out = fixedOutput[int32]()
	case *output[int64]:
		*out = fixedOutput[int64]()
	case *output[float32]:
		*out = fixedOutput[float32]()
	case *output[float64]:
		*out = fixedOutput[float64]()
	case *output[datetime.Interval]:
		*out = fixedOutput[datetime.Interval]()
	case *output[bool]:
		*out = boolOutput()
	case *output[string]:
		*out = stringOutput()
	case *output[numeric.Value]:
		*out = numericOutput()
	}
	return out
}

func fixedOutput[R vector.Fixed]() output[R] {
	return output[R]{begin: func(n int) []R { return make([]R, n) }, finish: vector.Of[R]}
}

func boolOutput() output[bool] {
	var unpacked []bool
	return output[bool]{
		begin: func(n int) []bool {
			unpacked = slices.Grow(unpacked[:0], n)[:n]
			return unpacked
		},
		finish: func(_ types.Type, cells []bool, valid vector.Validity) *vector.Vector {
			return vector.OfBools(len(cells), vector.Pack(cells), valid)
		},
	}
}

func stringOutput() output[string] {
	// One batch's size predicts the next one's, within reason.
	const maxPredictedHeap = 4 << 20
	var s vector.Strings
	return output[string]{
		begin: func(n int) []string {
			size := min(len(s.Heap)*n/max(len(s.Offsets)-1, 1), maxPredictedHeap)
			s = vector.Strings{Offsets: make([]int32, 1, n+1), Heap: make([]byte, 0, size+size/8)}
			return nil
		},
		add: func(v string) bool {
			if len(s.Heap)+len(v) > vector.MaxHeapBytes {
				return false
			}
			s.Heap = append(s.Heap, v...)
			s.Offsets = append(s.Offsets, int32(len(s.Heap)))
			return true
		},
		finish: func(t types.Type, _ []string, valid vector.Validity) *vector.Vector {
			return vector.OfStrings(t, s, valid)
		},
	}
}

func numericOutput() output[numeric.Value] {
	var s vector.Numerics
	return output[numeric.Value]{
		begin: func(n int) []numeric.Value {
			s = vector.Numerics{Cells: make([]vector.NumericCell, 0, n)}
			return nil
		},
		add: func(v numeric.Value) bool {
			if len(s.Heap)+len(v.Wide) > vector.MaxHeapBytes {
				return false
			}
			s.Append(v)
			return true
		},
		finish: func(t types.Type, _ []numeric.Value, valid vector.Validity) *vector.Vector {
			return vector.OfNumerics(t, s, valid)
		},
	}
}
