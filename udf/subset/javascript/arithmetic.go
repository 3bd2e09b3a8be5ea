package javascript

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
)

// flooredDivision is Math.floor(a / b), which is how integers are divided.
const flooredDivision = "Math.floor of a quotient"

var zero = subset.Number(0)

// number converts a primitive. The first tier leaves null and undefined to the second, which keeps its loops small.
func number(c *compiler, v *value) *value {
	switch {
	case v.Kind&subset.Absent != 0 && c.Speculates && !c.AtTop():
		return c.Decline()
	case v.Kind == subset.Null:
		return zero
	case v.Kind == subset.Undefined:
		return subset.Real(math.NaN())
	case v.Kind == subset.Str:
		return c.Host(subset.Of(subset.Float), parseNumber, v)
	}
	return c.AsInt(v)
}

// numeric returns an operation on primitives as numbers. Where all are Ints it tries ints, which may return nil.
func numeric(ints, floats subset.Op) subset.Op {
	return func(c *compiler, a []*value) *value {
		numbers, isConst := make([]*value, len(a)), true
		for i, arg := range a {
			numbers[i] = number(c, arg)
			_, isKnown := numbers[i].Const()
			isConst = isConst && isKnown
		}
		if ints != nil && !isConst && !slices.ContainsFunc(numbers, func(n *value) bool { return n.Kind != subset.Int }) {
			if result := ints(c, numbers); result != nil {
				return result
			}
		}
		for i, n := range numbers {
			numbers[i] = c.AsFloat(n)
		}
		result := floats(c, numbers)
		if known, _ := result.Const(); known.Kind == subset.Float {
			return subset.Constant(compact(known.Float()))
		}
		return result
	}
}

func onInts(op ir.Op) subset.Op {
	return func(c *compiler, a []*value) *value { return c.Ints(op, a...) }
}

func onFloats(op ir.Op) subset.Op {
	return func(c *compiler, a []*value) *value { return c.Floats(op, a...) }
}

// guessing returns an operation on Ints that only the first tier tries, since it may often decline.
func guessing(op subset.Op) subset.Op {
	return func(c *compiler, a []*value) *value {
		if !c.Speculates {
			return nil
		}
		return op(c, a)
	}
}

func isPositive(v *value) bool {
	known, _ := v.Const()
	return known.Int() > 0
}

func addArithmetic(l subset.Library) {
	const two = primitive + " " + primitive
	concat := func(c *compiler, a []*value) *value {
		return c.Concat(c.Apply("String", a[0]), c.Apply("String", a[1]))
	}
	l.Add("+", "s "+primitive, concat)
	l.Add("+", primitive+" s", concat)
	l.Add("+", two, numeric(func(c *compiler, a []*value) *value { return c.Ints(ir.Exact, c.Ints(ir.Advance, a...)) }, onFloats(ir.Add)))
	l.Add("-", two, numeric(func(c *compiler, a []*value) *value { return c.Ints(ir.Exact, c.Ints(ir.Subtract, a...)) }, onFloats(ir.Subtract)))
	l.Add("*", two, numeric(guessing(multiply), onFloats(ir.Multiply)))
	l.Add("/", two, numeric(guessing(divideEvenly), onFloats(ir.Divide)))
	l.Add("%", two, numeric(guessing(func(c *compiler, a []*value) *value {
		if c.Guard(c.Ints(ir.GreaterOrEqual, a[0], zero)); isPositive(a[1]) {
			return c.Ints(ir.FloorRemainder, a...)
		}
		return c.Ints(ir.Remainder, a...)
	}), remainder))
	l.Add(flooredDivision, two, numeric(guessing(func(c *compiler, a []*value) *value {
		c.Guard(c.Ints(ir.Greater, a[1], zero))
		return c.Ints(ir.FloorDivide, a...)
	}), func(c *compiler, a []*value) *value { return c.Floats(ir.Floor, c.Floats(ir.Divide, a...)) }))
	l.Add("**,Math.pow", two, numeric(nil, power))
	l.Add("+", primitive, func(c *compiler, a []*value) *value { return number(c, a[0]) })
	l.Add("-", primitive, numeric(guessing(func(c *compiler, a []*value) *value {
		c.Guard(c.Test(a[0]))
		return c.Ints(ir.Negate, a[0])
	}), onFloats(ir.Negate)))

	bitwise := func(name string, op func(c *compiler, a, b *value) *value) {
		l.Add(name, two, func(c *compiler, a []*value) *value { return op(c, int32Of(c, a[0]), int32Of(c, a[1])) })
	}
	for name, op := range map[string]ir.Op{"&": ir.BitAnd, "|": ir.BitOr, "^": ir.BitXor} {
		bitwise(name, func(c *compiler, a, b *value) *value { return c.Ints(op, a, b) })
	}
	shift := func(c *compiler, op ir.Op, n, by *value) *value {
		return c.Ints(op, n, c.Ints(ir.BitAnd, by, subset.Number(31)))
	}
	bitwise("<<", func(c *compiler, a, b *value) *value { return c.Ints(ir.Wrap32, shift(c, ir.ShiftLeft, a, b)) })
	bitwise(">>", func(c *compiler, a, b *value) *value { return shift(c, ir.ShiftRight, a, b) })
	bitwise(">>>", func(c *compiler, a, b *value) *value {
		return shift(c, ir.ShiftRight, c.Ints(ir.BitAnd, a, subset.Number(math.MaxUint32)), b)
	})
	bitwise("Math.imul", func(c *compiler, a, b *value) *value { return c.Ints(ir.Wrap32, c.Ints(ir.Scale, a, b)) })
	l.Add("~", primitive, func(c *compiler, a []*value) *value { return c.Apply("^", a[0], subset.Number(-1)) })
}

// multiply declines a product of -0.
func multiply(c *compiler, a []*value) *value {
	if isPositive(a[0]) {
		a = []*value{a[1], a[0]}
	}
	op := ir.Multiply
	if factor, _ := a[1].Const(); isPositive(a[1]) && factor.Int() <= math.MaxInt64/ir.MaxExact {
		op = ir.Scale
	}
	product := c.Ints(ir.Exact, c.Ints(op, a...))
	if !isPositive(a[1]) {
		c.Guard(c.Or(c.Test(product), func() *value { return c.Ints(ir.GreaterOrEqual, c.Ints(ir.BitOr, a...), zero) }))
	}
	return product
}

// divideEvenly guesses that a loop divides only where nothing remains. Elsewhere a Float costs little.
func divideEvenly(c *compiler, a []*value) *value {
	if !c.InLoop() {
		return nil
	}
	c.Guard(c.Ints(ir.Greater, a[1], zero))
	c.Guard(c.Ints(ir.Equal, c.Ints(ir.FloorRemainder, a...), zero))
	return c.Ints(ir.FloorDivide, a...)
}

// isSmall returns whether a Float is well within the range of an Int.
func isSmall(c *compiler, f *value) *value {
	return c.Floats(ir.Less, c.Floats(ir.Absolute, f), subset.Real(1<<61))
}

func remainder(c *compiler, a []*value) *value {
	isCount := func(f *value) *value {
		isWhole := c.And(c.Floats(ir.Greater, f, subset.Real(0)), func() *value { return c.Floats(ir.Equal, c.Floats(ir.Truncate, f), f) })
		return c.And(isWhole, func() *value { return isSmall(c, f) })
	}
	return c.If(c.And(isCount(a[0]), func() *value { return isCount(a[1]) }),
		func() *value { return c.AsFloat(c.Ints(ir.FloorRemainder, c.Nearest(a[0]), c.Nearest(a[1]))) },
		func() *value {
			return c.Host(subset.Of(subset.Float), func(_ *heap, a []item) item { return subset.OfFloat(math.Mod(a[0].Float(), a[1].Float())) }, a...)
		})
}

// power computes a constant whole power itself, where that is exact, so that what follows knows it.
func power(c *compiler, a []*value) *value {
	base, _ := a[0].Const()
	exponent, _ := a[1].Const()
	if base.Kind != 0 && exponent.Kind != 0 && compact(base.Float()).Kind == subset.Int && exponent.Float() == float64(uint8(exponent.Float())) {
		if product := math.Pow(base.Float(), exponent.Float()); math.Abs(product) <= ir.MaxExact || base.Float() == 2 {
			return subset.Real(product)
		}
	}
	return c.Maths("pow", a...)
}

func int32Of(c *compiler, v *value) *value {
	if v = number(c, v); v.Kind == subset.Int {
		return c.Ints(ir.Wrap32, v)
	}
	return c.Ints(ir.Wrap32, c.If(isSmall(c, v), func() *value { return integer(c, v) }, func() *value {
		return c.Host(subset.Of(subset.Int), func(_ *heap, a []item) item {
			if low := math.Mod(a[0].Float(), 1<<32); !math.IsNaN(low) {
				return subset.OfInt(int64(low))
			}
			return subset.OfInt(0)
		}, v)
	}))
}

// integer returns a number without its fraction, as an index or a count. It declines NaN and the infinities.
func integer(c *compiler, v *value) *value {
	if v.Kind == subset.Float {
		return c.Nearest(c.Floats(ir.Truncate, v))
	}
	return v
}

// whole is integer, and declines a fraction too.
func whole(c *compiler, v *value) *value {
	n := integer(c, v)
	if v.Kind == subset.Float {
		c.Guard(c.Floats(ir.Equal, c.AsFloat(n), v))
	}
	return n
}

func addComparisons(l subset.Library) {
	for operator, op := range map[string]ir.Op{"===,==": ir.Equal, "<": ir.Less, "<=": ir.LessOrEqual, ">": ir.Greater, ">=": ir.GreaterOrEqual} {
		l.Add(operator, "s s", func(c *compiler, a []*value) *value { return c.Strings(op, a[0], a[1]) })
		if op != ir.Equal {
			l.Add(operator, primitive+" "+primitive, numeric(onInts(op), onFloats(op)))
		}
	}
	equal := numeric(onInts(ir.Equal), onFloats(ir.Equal))
	l.Add("===", "if if", equal)
	l.Add("===", "b b", equal)
	l.Add("===", "n n", subset.Always(true))
	l.Add("===", "u u", subset.Always(true))
	l.Add("===", primitive+" *", subset.Always(false))
	l.Add("===", "* "+primitive, subset.Always(false))
	l.Add("==", "bifs bifs", equal)
	l.Add("==", "un un", subset.Always(true))
	l.Add("==", "un *", subset.Always(false))
	l.Add("==", "* un", subset.Always(false))
	l.Add("!==", "* *", subset.Negated("==="))
	l.Add("!=", "* *", subset.Negated("=="))

	const truth = subset.Truth + ",Boolean"
	l.Add(truth, "b *?+", subset.First)
	l.Add(truth, "i *?+", func(c *compiler, a []*value) *value { return c.Ints(ir.NotEqual, a[0], zero) })
	l.Add(truth, "f *?+", func(c *compiler, a []*value) *value {
		return c.Floats(ir.Greater, c.Floats(ir.Absolute, a[0]), subset.Real(0))
	})
	l.Add(truth, "s *?+", func(c *compiler, a []*value) *value { return c.Test(c.Size(a[0])) })
	l.Add(truth, "un *?+", subset.Always(false))
	l.Add(truth, "ldeomr *?+", subset.Always(true))
	for kinds, name := range map[string]string{"b": "boolean", "if": "number", "s": "string", "u": "undefined", "ldeomrn": "object"} {
		l.Add("typeof", kinds, func(*compiler, []*value) *value { return subset.Text(name) })
	}
	l.Add("void", "*", func(*compiler, []*value) *value { return undefined() })
}
