package aggregate

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// CountRows is count(*).
var CountRows = &Func{Name: "count", Result: types.BigInt, Doc: "The number of rows.", method: always(counting)}

var counting = Method{State: []types.Type{types.BigInt}, New: func() Accumulator { return &count{} }}

func countFuncs() []*Func {
	return []*Func{CountRows, {
		Name: "count", Args: []types.Type{types.Unknown}, Result: types.BigInt,
		Doc: "The number of values that are not NULL.", ignoresValues: true, method: always(counting),
	}}
}

type count struct{ perGroup[int64] }

func (c *count) Add(groups []int32, args vector.Batch) error {
	for i, g := range groups {
		c.states[g] += args.Weights.At(i)
	}
	return nil
}

// AddMasked implements Masking.
func (c *count) AddMasked(groups []int32, _ vector.Batch, mask vector.Bitmap) {
	counts := c.states
	for i, g := range groups {
		counts[g] += bitAt(mask, i)
	}
}

func bitAt(mask vector.Bitmap, i int) int64 { return int64(mask[i>>3] >> (i & 7) & 1) }

// RowStates implements Direct.
func (c *count) RowStates(args vector.Batch) []*vector.Vector {
	return []*vector.Vector{ones(args.Len)}
}

func ones(n int) *vector.Vector { return vector.Of(types.BigInt, slices.Repeat([]int64{1}, n), nil) }

func (c *count) State(groups []int32) []*vector.Vector {
	return []*vector.Vector{vector.Of(types.BigInt, vector.Gather(c.states, groups), nil)}
}

func (c *count) Merge(groups []int32, states []*vector.Vector) error {
	return c.Add(groups, vector.Batch{Weights: vector.Values[int64](states[0])})
}

func (c *count) Result(groups []int32) (*vector.Vector, error) { return c.State(groups)[0], nil }
