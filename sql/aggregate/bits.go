package aggregate

import (
	"math/bits"
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// bitRule says whether a bit of the result is set, given how many of the rows have it set.
type bitRule func(set, rows int64) bool

func inAll(set, rows int64) bool { return set == rows }

func inAny(set, _ int64) bool { return set > 0 }

func inOdd(set, _ int64) bool { return set&1 != 0 }

func bitFuncs() []*Func {
	logical := func(name, doc string, rule bitRule) *Func {
		return &Func{Name: name, Args: []types.Type{types.Boolean}, Result: types.Boolean, Doc: doc, ignoresRepeats: true, method: always(countBits(types.Boolean, 1, rule))}
	}
	return slices.Concat([]*Func{
		logical("bool_and", "Whether every value is true.", inAll),
		logical("every", "The same as `bool_and`.", inAll),
		logical("bool_or", "Whether any value is true.", inAny),
	}, bitwiseFuncs[int16](types.SmallInt, 16), bitwiseFuncs[int32](types.Integer, 32), bitwiseFuncs[int64](types.BigInt, 64))
}

func bitwiseFuncs[T int16 | int32 | int64](t types.Type, width int) []*Func {
	bitwise := func(name, doc string, rule bitRule, op func(a, b T) T) *Func {
		repeatsCancel := op(1, 1) == 0
		return &Func{Name: name, Args: []types.Type{t}, Result: t, Doc: doc, ignoresRepeats: !repeatsCancel, method: func(c Call) Method {
			if c.Retractions {
				return countBits(t, width, rule)
			}
			return Method{State: []types.Type{t}, New: func() Accumulator { return &foldedBits[T]{folded[T]{typ: t}, op} }}
		}}
	}
	return []*Func{
		bitwise("bit_and", "The bits that are set in every value.", inAll, func(a, b T) T { return a & b }),
		bitwise("bit_or", "The bits that are set in any value.", inAny, func(a, b T) T { return a | b }),
		bitwise("bit_xor", "The bits that are set in an odd number of values.", inOdd, func(a, b T) T { return a ^ b }),
	}
}

// foldedBits is a bitwise aggregate when no row is taken back.
type foldedBits[T int16 | int32 | int64] struct {
	folded[T]
	op func(a, b T) T
}

func (f *foldedBits[T]) Add(groups []int32, args vector.Batch) error {
	valid := args.Columns[0].Validity()
	for i, value := range vector.Values[T](args.Columns[0]) {
		if valid.IsNull(i) {
			continue
		}
		if args.Weights.At(i)&1 == 0 {
			value = f.op(value, value)
		}
		if so := f.states[groups[i]]; so.any {
			value = f.op(so.value, value)
		}
		f.states[groups[i]] = seen[T]{value, true}
	}
	return nil
}

func (f *foldedBits[T]) Merge(groups []int32, states []*vector.Vector) error {
	return f.Add(groups, vector.Batch{Columns: states})
}

// bitCounts counts, for each group, the rows that have each bit set, and then all rows.
type bitCounts struct {
	counts []int64
	typ    types.Type
	width  int
	rule   bitRule
}

func countBits(t types.Type, width int, rule bitRule) Method {
	return Method{
		State: slices.Repeat([]types.Type{types.BigInt}, width+1),
		New:   func() Accumulator { return &bitCounts{typ: t, width: width, rule: rule} },
	}
}

func (b *bitCounts) of(group int32) []int64 { return b.counts[int(group)*(b.width+1):][:b.width+1] }

func (b *bitCounts) Grow(n int) { b.counts = vector.Extend(b.counts, n*(b.width+1)) }

func (b *bitCounts) Clear(groups []int32) {
	for _, g := range groups {
		clear(b.of(g))
	}
}

func (b *bitCounts) Add(groups []int32, args vector.Batch) error {
	for i, g := range groups {
		counts, weight := b.of(g), args.Weights.At(i)
		counts[b.width] += weight
		for value := args.Columns[0].Datum(i).Lo & (1<<b.width - 1); value != 0; value &= value - 1 {
			counts[bits.TrailingZeros64(value)] += weight
		}
	}
	return nil
}

func (b *bitCounts) State(groups []int32) []*vector.Vector {
	columns := make([]*vector.Vector, b.width+1)
	for bit := range columns {
		values := make([]int64, len(groups))
		for i, g := range groups {
			values[i] = b.of(g)[bit]
		}
		columns[bit] = vector.Of(types.BigInt, values, nil)
	}
	return columns
}

func (b *bitCounts) Merge(groups []int32, states []*vector.Vector) error {
	for bit, column := range states[:b.width+1] {
		for i, count := range vector.Values[int64](column) {
			b.of(groups[i])[bit] += count
		}
	}
	return nil
}

func (b *bitCounts) Result(groups []int32) (*vector.Vector, error) {
	return vector.Collect(b.typ, len(groups), func(i int) types.Datum {
		counts := b.of(groups[i])
		value := types.Datum{Null: counts[b.width] == 0}
		for bit, set := range counts[:b.width] {
			if b.rule(set, counts[b.width]) {
				value.Lo |= 1 << bit
			}
		}
		return value
	}), nil
}

func (b *bitCounts) Size() int { return sizeOf(b.counts) }
