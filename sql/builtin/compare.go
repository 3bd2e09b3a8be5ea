package builtin

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// relation is a comparison operator, as "equal" or "less" with its operands perhaps swapped and its answer perhaps negated.
type relation struct {
	name, doc          string
	less, swap, negate bool
}

var relations = [...]relation{
	{name: "=", doc: "Equal. NaN equals itself."},
	{name: "<>", doc: "Not equal.", negate: true},
	{name: "<", doc: "Less. Text compares by bytes, and NaN is above all other numbers.", less: true},
	{name: "<=", doc: "Less or equal.", less: true, swap: true, negate: true},
	{name: ">", doc: "Greater.", less: true, swap: true},
	{name: ">=", doc: "Greater or equal.", less: true, negate: true},
}

const (
	distinctDoc = "Like `<>`, but NULL equals NULL and differs from all else."
	greatestDoc = "The largest argument that is not NULL."
	leastDoc    = "The smallest argument that is not NULL."
)

func (rel relation) holds(order int) bool {
	if rel.swap {
		order = -order
	}
	return (rel.less && order < 0 || !rel.less && order == 0) != rel.negate
}

// comparer sets each of out to whether that row of a is less than that of b, or else to whether they are equal.
type comparer func(out []bool, a, b *vector.Vector, less bool)

// ordering is how the values of a type compare.
type ordering[T value] struct {
	compare func(a, b T) int
	// newComparer, if there is one, returns an instance of a loop that agrees with compare.
	newComparer func() comparer
	// newExtreme, if there is one, does the same for greatest, or in the direction -1 for least.
	newExtreme func(direction int) shortcut
}

func (o ordering[T]) body(rel relation) body {
	b := pure2(func(a, b T) bool { return rel.holds(o.compare(a, b)) })
	if o.newComparer == nil {
		return b
	}
	return b.withShortcut(func() shortcut { return rel.shortcut(o.newComparer()) })
}

func (rel relation) shortcut(compareAll comparer) shortcut {
	var answers []bool
	return func(args []*vector.Vector, n int, _ types.Type) *vector.Vector {
		a, b := args[0], args[1]
		if rel.swap {
			a, b = b, a
		}
		answers = slices.Grow(answers[:0], n)[:n]
		compareAll(answers, a, b, rel.less)
		bits := vector.Pack(answers)
		if rel.negate {
			words := bits.Words()
			for i := range words {
				words[i] = ^words[i]
			}
		}
		return vector.OfBools(n, bits, vector.AllValid(n, args...))
	}
}

func defineComparisons(r *registry) {
	ordering[bool]{compare: compareBools}.define(r, types.Boolean)
	numberOrdering[int16]().define(r, types.SmallInt)
	numberOrdering[int32]().define(r, types.Integer, types.Date)
	numberOrdering[int64]().define(r, types.BigInt, types.Time, types.Timestamp, types.TimestampTZ)
	ordering[numeric.Value]{compare: numeric.Value.Cmp, newComparer: func() comparer { return compareAllNumerics }}.define(r, types.Numeric)
	numberOrdering[float32]().define(r, types.Real)
	doubles := numberOrdering[float64]()
	doubles.define(r, types.Double)
	// These make real with an integer or a numeric compare as double precision.
	doubles.defineOperators(r, takes(types.Real, types.Double), widenReals)
	doubles.defineOperators(r, takes(types.Double, types.Real), widenReals)
	ordering[string]{compare: strings.Compare, newComparer: func() comparer { return compareAllStrings }}.define(r, types.Text, types.Bytea)
	ordering[datetime.Interval]{compare: datetime.Interval.Compare}.define(r, types.Interval)
	ordering[string]{compare: jsonb.Compare}.define(r, types.JSONB)
	defineNestedComparisons(r)

	anything := takes(types.Unknown)
	r.def("num_nulls", anything, types.Integer, countNulls(true), "The number of NULL arguments.").variadic().total()
	r.def("num_nonnulls", anything, types.Integer, countNulls(false), "The number of arguments that are not NULL.").variadic().total()
}

func (o ordering[T]) define(r *registry, list ...types.Type) {
	for _, t := range list {
		o.defineOperators(r, takes(t, t), func(b body) body { return b })
		r.def("greatest", takes(t), t, o.extreme(1), greatestDoc).variadic().Total = isCheapToCompare(t)
		r.def("least", takes(t), t, o.extreme(-1), leastDoc).variadic().Total = isCheapToCompare(t)
	}
}

func (o ordering[T]) defineOperators(r *registry, args []types.Type, wrap func(body) body) {
	total := isCheapToCompare(args[0])
	for _, rel := range relations {
		r.def(rel.name, args, types.Boolean, wrap(o.body(rel)), rel.doc).Total = total
	}
	r.def("is distinct from", args, types.Boolean, distinct(wrap(o.body(relation{negate: true}))), distinctDoc).Total = total
}

func isCheapToCompare(t types.Type) bool { return t != types.JSONB }

func (o ordering[T]) extreme(direction int) body {
	b := datums(func(_ *Env, args []types.Datum) (types.Datum, error) {
		best := &args[0]
		for i := 1; i < len(args); i++ {
			if d := &args[i]; best.Null || !d.Null && o.compare(fromDatum[T](d), fromDatum[T](best))*direction > 0 {
				best = d
			}
		}
		return *best, nil
	})
	if o.newExtreme == nil {
		return b
	}
	return b.withShortcut(func() shortcut { return o.newExtreme(direction) })
}

// distinct turns the body of <> into one that treats NULL as a value.
func distinct(unequal body) body {
	return body{
		row: func(args []types.Type) RowFunc {
			row := unequal.row(args)
			return func(env *Env, args []types.Datum) (types.Datum, error) {
				if args[0].Null || args[1].Null {
					return types.NewBool(args[0].Null != args[1].Null), nil
				}
				return row(env, args)
			}
		},
		kernel: func(args []types.Type, result types.Type) Kernel {
			kernel := unequal.kernel(args, result)
			return func(env *Env, args []*vector.Vector, n int) (*vector.Vector, error) {
				out, err := kernel(env, args, n)
				if err != nil || out.Validity() == nil {
					return out, err
				}
				bits := vector.NewBitmap(n)
				words, differ, a, b := bits.Words(), out.Bools().Words(), presentWords(args[0], n), presentWords(args[1], n)
				for i := range words {
					words[i] = a[i]&b[i]&differ[i] | (a[i] ^ b[i])
				}
				return vector.OfBools(n, bits, nil), nil
			}
		},
	}
}

func presentWords(v *vector.Vector, n int) []uint64 {
	if valid := vector.AllValid(n, v); valid != nil {
		return vector.Bitmap(valid).Words()
	}
	return vector.FullBitmap(n).Words()
}

func countNulls(null bool) body {
	return datums(func(_ *Env, args []types.Datum) (types.Datum, error) {
		var count int64
		for i := range args {
			if args[i].Null == null {
				count++
			}
		}
		return types.NewInt(count), nil
	})
}

func compareBools(a, b bool) int { return int(boolToInt(a) - boolToInt(b)) }

// isNaN is constantly false for integers, which so pay nothing for it.
func isNaN[T number](a T) bool {
	return a != a //nolint:gocritic // only NaN differs from itself
}

func numberLess[T number](a, b T) bool { return !isNaN(a) && (isNaN(b) || a < b) }

func numberEqual[T number](a, b T) bool { return isNaN(a) && isNaN(b) || a == b }

func compareNumbers[T number](a, b T) int { return compareBools(numberLess(b, a), numberLess(a, b)) }

func numberOrdering[T number]() ordering[T] {
	return ordering[T]{
		compare: compareNumbers[T],
		newComparer: func() comparer {
			var left, right operand[T]
			return func(out []bool, a, b *vector.Vector, less bool) {
				compareAllNumbers(out, left.values(a, len(out)), right.values(b, len(out)), less)
			}
		},
		newExtreme: extremeNumbers[T],
	}
}

// extremeNumbers is greatest or least where no argument is NULL.
func extremeNumbers[T number](direction int) shortcut {
	return func(args []*vector.Vector, n int, result types.Type) *vector.Vector {
		if vector.AllValid(n, args...) != nil {
			return nil
		}
		best := slices.Clone(vector.Values[T](args[0].Flat()))
		for _, arg := range args[1:] {
			values, mask := vector.Values[T](arg), arg.Mask()
			for i, kept := range best {
				value := values[i&mask]
				low, high := kept, value
				if direction < 0 {
					low, high = high, low
				}
				if numberLess(low, high) {
					kept = value
				}
				best[i] = kept
			}
		}
		return vector.Of(result, best, nil)
	}
}

func compareAllNumbers[T number](out []bool, a, b []T, less bool) {
	a, b = a[:len(out)], b[:len(out)]
	if less {
		for i := range out {
			out[i] = numberLess(a[i], b[i])
		}
		return
	}
	for i := range out {
		out[i] = numberEqual(a[i], b[i])
	}
}

func compareAllStrings(out []bool, left, right *vector.Vector, less bool) {
	a, b, maskA, maskB := left.Strings(), right.Strings(), left.Mask(), right.Mask()
	switch {
	case less:
		for i := range out {
			out[i] = a.At(i&maskA) < b.At(i&maskB)
		}
	case right.IsConstant():
		wanted, length := b.Head(0)
		for i := range out {
			head, size := a.Head(i & maskA)
			out[i] = head^wanted|uint64(size^length) == 0
		}
		for i := 0; length > 8 && i < len(out); i++ {
			out[i] = out[i] && a.At(i&maskA) == b.At(0)
		}
	default:
		for i := range out {
			out[i] = a.At(i&maskA) == b.At(i)
		}
	}
}

// withScaleOf gives a constant the scale of a column's first row, which the others mostly share, if that only adds zeros.
func withScaleOf(constant, column vector.Numerics) (scaled vector.Numerics) {
	if len(column.Cells) == 0 || len(constant.Heap) > 0 || column.At(0).Scale <= constant.At(0).Scale {
		return constant
	}
	value, err := constant.At(0).Round(column.At(0).Scale)
	if err != nil {
		return constant
	}
	scaled.Append(value)
	return scaled
}

func compareAllNumerics(out []bool, left, right *vector.Vector, less bool) {
	a, b, maskA, maskB := left.Numerics(), right.Numerics(), left.Mask(), right.Mask()
	wanted := -int(boolToInt(less))
	if left.IsConstant() {
		a = withScaleOf(a, b)
	} else if right.IsConstant() {
		b = withScaleOf(b, a)
	}
	for i := range out {
		x, y := &a.Cells[i&maskA], &b.Cells[i&maskB]
		switch {
		case x.Scale != y.Scale || x.Scale < 0 || max(x.Size, y.Size) > vector.NarrowNumeric:
			out[i] = a.At(i&maskA).Cmp(b.At(i&maskB)) == wanted
		case less:
			out[i] = x.Coef < y.Coef
		default:
			out[i] = x.Coef == y.Coef
		}
	}
}
