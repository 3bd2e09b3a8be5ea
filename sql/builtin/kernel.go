package builtin

import (
	"slices"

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
			compute, out := bind(&in), newOutput[R](&in.scratch)
			b := new(block)
			return func(env *Env, args []*vector.Vector, n int) (*vector.Vector, error) {
				*b = block{env: env, batch: n, valid: slices.Clone(vector.AllValid(n, args...))}
				for out.Begin(n); b.from < n; b.from = b.to {
					b.to = min(b.from+rowsPerCancelCheck, n)
					if err := env.canceled(b.to - 1); err != nil {
						return nil, err
					}
					for i, a := range in.args {
						a.loadVector(args[i], b.from, b.to)
					}
					if err := out.Add(b, compute); err != nil {
						return nil, err
					}
				}
				return out.Finish(result, b.valid), nil
			}
		},
		row: func([]types.Type) RowFunc {
			var in inputs
			compute := bind(&in)
			return func(env *Env, args []types.Datum) (types.Datum, error) {
				for i, a := range in.args {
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

// block is the rows of a batch that the inputs hold. They are few, so that what is unpacked for them stays in the cache.
type block struct {
	env             *Env
	from, to, batch int
	valid           vector.Validity
}

// fail takes the error of the block's row i, which may only make that NULL.
func (b *block) fail(i int, err error) error {
	if unlessNull(err) != nil {
		return &vector.RowError{Row: b.from + i, Err: err}
	}
	b.valid.SetNull(b.from+i, b.batch)
	return nil
}

// fill computes a block into cells.
func fill[R value](b *block, cells []R, compute step[R]) (err error) {
	var zero R
	for i := range cells {
		if b.valid.IsNull(b.from + i) {
			cells[i] = zero
		} else if cells[i], err = compute(b.env, i); err != nil {
			if err := b.fail(i, err); err != nil {
				return err
			}
			cells[i] = zero
		}
	}
	return nil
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
