package aggregate

import (
	"crypto/subtle"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Only is the value of a group that has exactly one, and otherwise NULL. Scalar subqueries use it; SQL has no name for it.
var Only = &Func{Name: "only", Args: []types.Type{types.Unknown}, method: func(c Call) Method {
	return Method{State: []types.Type{types.BigInt, types.Bytea}, New: func() Accumulator { return &only{of: c.Args[0]} }}
}}

// only keeps the XOR of the values' encodings. Taking a value back undoes
// it, so the state does not grow with the rows, and the last one left is plain to read.
type only struct {
	perGroup[onlyState]
	of      types.Type
	scratch []byte
}

type onlyState struct {
	count int64
	mixed []byte
}

func (s *onlyState) mix(encoded []byte) {
	s.mixed = append(s.mixed, make([]byte, max(0, len(encoded)-len(s.mixed)))...)
	subtle.XORBytes(s.mixed, s.mixed, encoded)
}

func (o *only) Add(groups []int32, args vector.Batch) error {
	for i, g := range groups {
		weight := args.Weights.At(i)
		if o.states[g].count += weight; weight%2 != 0 {
			o.scratch = codec.AppendRow(o.scratch[:0], args.Columns, i)
			o.states[g].mix(o.scratch)
		}
	}
	return nil
}

func (o *only) State(groups []int32) []*vector.Vector {
	return []*vector.Vector{
		field(&o.perGroup, groups, types.BigInt, func(s *onlyState) int64 { return s.count }),
		vector.Collect(types.Bytea, len(groups), func(i int) types.Datum { return types.NewString(vector.View(o.states[groups[i]].mixed)) }),
	}
}

func (o *only) Merge(groups []int32, states []*vector.Vector) error {
	for i, g := range groups {
		o.states[g].count += states[0].Datum(i).Int()
		o.scratch = append(o.scratch[:0], states[1].Datum(i).Bytes...)
		o.states[g].mix(o.scratch)
	}
	return nil
}

func (o *only) Result(groups []int32) (*vector.Vector, error) {
	null := codec.AppendValue(nil, o.of, types.Null)
	return codec.DecodeRows([]types.Type{o.of}, len(groups), func(i int) []byte {
		if s := o.states[groups[i]]; s.count == 1 {
			return s.mixed
		}
		return null
	}).Columns[0], nil
}

func (o *only) Size() int { return o.sizeWith(func(s *onlyState) int { return cap(s.mixed) }) }
