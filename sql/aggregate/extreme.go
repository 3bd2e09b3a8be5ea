package aggregate

import (
	"bytes"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// AnyValue is any_value, before For has given it a type.
var AnyValue = &Func{
	Name: "any_value", Args: []types.Type{types.AnyElement}, Result: types.AnyElement, ignoresRepeats: true, method: extreme(false),
	Doc: "One of the values. It is the least, so that it does not depend on the order of the rows.",
}

func extremeFuncs() []*Func {
	var funcs []*Func
	for _, t := range append(slices.Clone(types.All), types.AnyNested) {
		funcs = append(funcs,
			&Func{Name: "min", Args: []types.Type{t}, Result: t, Doc: "The least value.", ignoresRepeats: true, method: extreme(false)},
			&Func{Name: "max", Args: []types.Type{t}, Result: t, Doc: "The greatest value.", ignoresRepeats: true, method: extreme(true)})
	}
	atExtreme := func(name, doc string, order codec.Order) *Func {
		return &Func{
			Name: name, Args: []types.Type{types.AnyElement, types.Unknown}, Result: types.AnyElement, Doc: doc, ignoresRepeats: true,
			method: func(c Call) Method {
				return firstOf(c, layout{sortBy: []int{1, 0}, orders: []codec.Order{order, {}}, kept: 1})
			},
		}
	}
	atEnd := func(name, doc string, last bool) *Func {
		return &Func{
			Name: name, Args: []types.Type{types.AnyElement}, Result: types.AnyElement, Doc: doc,
			Nullable: 1, OrderMatters: true, NeedsOrderBy: true, ignoresRepeats: true,
			method: func(c Call) Method {
				if last {
					return firstOf(c, sortedLayout(c, codec.Order{}).reversed())
				}
				return firstOf(c, sortedLayout(c, codec.Order{}))
			},
		}
	}
	return append(funcs, AnyValue,
		atExtreme("arg_min", "The first argument of the row whose second is least.", codec.Order{}),
		atExtreme("arg_max", "The first argument of the row whose second is greatest.", codec.Order{Descending: true}),
		atEnd("first_value", "The value, which may be NULL, of the first row by the call's `ORDER BY`.", false),
		atEnd("last_value", "The value, which may be NULL, of the last row by the call's `ORDER BY`.", true))
}

func extreme(greatest bool) func(Call) Method {
	return func(c Call) Method {
		switch layout := c.Result.Layout(); {
		case c.Retractions:
		case layout == types.LayoutInt16:
			return bestNumberMethod[int16](c.Result, greatest)
		case layout == types.LayoutInt32:
			return bestNumberMethod[int32](c.Result, greatest)
		case layout == types.LayoutInt64:
			return bestNumberMethod[int64](c.Result, greatest)
		case layout == types.LayoutFloat32:
			return bestNumberMethod[float32](c.Result, greatest)
		case layout == types.LayoutFloat64:
			return bestNumberMethod[float64](c.Result, greatest)
		}
		l := byValue(codec.Order{Descending: greatest})
		if !c.Retractions && c.Result.Kind == types.KindText {
			return Method{State: bagState, New: func() Accumulator {
				return &bestText{bestItem: bestItem{typ: c.Result, items: itemizer{layout: l}}, greatest: greatest}
			}}
		}
		return firstOf(c, l)
	}
}

// firstOf gives the value of the first row. It keeps the others only if that may be taken back.
func firstOf(c Call, l layout) Method {
	if !c.Retractions {
		return Method{State: bagState, New: func() Accumulator { return &bestItem{typ: c.Result, items: itemizer{layout: l}} }}
	}
	return bagging{layout: l, finish: func(rows bag, group int32) (types.Datum, error) {
		return rows.(*forest).first(group, nil).value(), nil
	}}.method(c)
}

type number interface {
	int16 | int32 | int64 | float32 | float64
}

type seen[T any] struct {
	value T
	any   bool
}

// folded is the part of an accumulator whose state and result are one number, or NULL.
type folded[T number] struct {
	perGroup[seen[T]]
	typ types.Type
}

func (f *folded[T]) State(groups []int32) []*vector.Vector {
	var valid vector.Validity
	values := make([]T, len(groups))
	for i, g := range groups {
		if values[i] = f.states[g].value; !f.states[g].any {
			valid.SetNull(i, len(groups))
		}
	}
	return []*vector.Vector{vector.Of(f.typ, values, valid)}
}

func (f *folded[T]) Result(groups []int32) (*vector.Vector, error) { return f.State(groups)[0], nil }

// bestNumber is min or max of numbers, dates and times, when no row is taken back.
type bestNumber[T number] struct {
	folded[T]
	greatest bool
}

func bestNumberMethod[T number](t types.Type, greatest bool) Method {
	return Method{State: []types.Type{t}, New: func() Accumulator { return &bestNumber[T]{folded[T]{typ: t}, greatest} }}
}

func (b *bestNumber[T]) Add(groups []int32, args vector.Batch) error {
	return b.Merge(groups, args.Columns)
}

// RowStates implements Direct.
func (b *bestNumber[T]) RowStates(args vector.Batch) []*vector.Vector {
	return []*vector.Vector{args.Columns[0].As(b.typ)}
}

func (b *bestNumber[T]) Merge(groups []int32, states []*vector.Vector) error {
	valid, bests := states[0].Validity(), b.states
	for i, value := range vector.Values[T](states[0]) {
		best, better := &bests[groups[i]], true
		switch {
		case !best.any:
		case value < best.value:
			better = !b.greatest
		case value > best.value:
			better = b.greatest
		case value == best.value:
			better = value == 0 && !math.Signbit(float64(value)) // as in item order, 0 comes before -0
		default:
			better = math.IsNaN(float64(value)) == b.greatest
		}
		if better && !valid.IsNull(i) {
			*best = seen[T]{value, true}
		}
	}
	return nil
}

// bestItem keeps the first item of each group, when no row is taken back.
type bestItem struct {
	perGroup[item]
	typ   types.Type
	items itemizer
}

func (b *bestItem) Add(groups []int32, args vector.Batch) error {
	b.items.read(args)
	// Then a row with the best one's key is that row again.
	keyDecides := b.typ.EqualMeansIdentical()
	for i, g := range groups {
		if best := b.states[g]; len(best) > 0 {
			if order := bytes.Compare(b.items.keys.At(i), best.key()); order > 0 || order == 0 && keyDecides {
				continue
			}
		}
		b.offer(g, b.items.item(i))
	}
	return nil
}

// bestText is min or max of text, which compares as it is. So only the best row of each group in a batch is made an item.
type bestText struct {
	bestItem
	greatest bool
	// leads is, for each group, one more than the place in the batch's leading rows that it has. It is zero between batches.
	leads []int32
}

func (b *bestText) Add(groups []int32, args vector.Batch) error {
	b.leads = vector.Extend(b.leads, len(b.states))
	values := args.Columns[0].Strings()
	var leading, led []int32
	for row, g := range groups {
		if b.leads[g] == 0 {
			leading, led = append(leading, int32(row)), append(led, g)
			b.leads[g] = int32(len(leading))
		} else if best := &leading[b.leads[g]-1]; values.At(row) > values.At(int(*best)) == b.greatest {
			*best = int32(row)
		}
	}
	for _, g := range led {
		b.leads[g] = 0
	}
	return b.bestItem.Add(led, args.Take(leading))
}

func (b *bestText) Size() int { return b.bestItem.Size() + sizeOf(b.leads) }

func (b *bestItem) offer(group int32, it item) {
	if best := b.states[group]; len(best) == 0 || len(it) > 0 && bytes.Compare(it, best) < 0 {
		b.states[group] = append(best[:0], it...)
	}
}

func (b *bestItem) Merge(groups []int32, states []*vector.Vector) error {
	items := states[0].Strings()
	for i, g := range groups {
		b.offer(g, bytesAt(items, i))
	}
	return nil
}

func (b *bestItem) State(groups []int32) []*vector.Vector {
	return []*vector.Vector{vector.Collect(types.Bytea, len(groups), func(i int) types.Datum {
		return types.NewString(vector.View(b.states[groups[i]]))
	})}
}

func (b *bestItem) Result(groups []int32) (*vector.Vector, error) {
	return vector.Collect(b.typ, len(groups), func(i int) types.Datum { return b.states[groups[i]].value() }), nil
}

func (b *bestItem) Size() int { return b.sizeWith(func(it *item) int { return cap(*it) }) }
