package python

import (
	"math"
	"math/big"

	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
)

func onInts(op ir.Op) subset.Op {
	return func(c *compiler, a []*value) *value {
		if len(a) == 1 {
			return c.Ints(op, c.AsInt(a[0]))
		}
		return c.Ints(op, c.AsInt(a[0]), c.AsInt(a[1]))
	}
}

func onFloats(op ir.Op) subset.Op {
	return func(c *compiler, a []*value) *value {
		if len(a) == 1 {
			return c.Floats(op, c.AsFloat(a[0]))
		}
		return c.Floats(op, c.AsFloat(a[0]), c.AsFloat(a[1]))
	}
}

// exactly declines the integers that would be rounded as floats, where Python works on their true values.
func exactly(op subset.Op) subset.Op {
	return func(c *compiler, a []*value) *value {
		for _, arg := range a {
			if arg.Kind == subset.Int {
				c.Ints(ir.Exact, arg)
			}
		}
		return op(c, a)
	}
}

func addArithmetic(l subset.Library) {
	binary := func(operator, signature string, op subset.Op) { l.Add(operator+","+operator+"=", signature, op) }
	for operator, op := range map[string]ir.Op{"+": ir.Add, "-": ir.Subtract, "*": ir.Multiply} {
		binary(operator, "bi bi", onInts(op))
		binary(operator, "bif bif", onFloats(op))
	}
	divide := func(c *compiler, a []*value) *value {
		c.Guard(c.Test(a[1]))
		return onFloats(ir.Divide)(c, a)
	}
	binary("/", "bi bi", exactly(divide))
	binary("/", "bif bif", divide)
	binary("//", "bi bi", onInts(ir.FloorDivide))
	binary("%", "bi bi", onInts(ir.FloorRemainder))
	binary("//", "bif bif", subset.Hosted(subset.Float, divideFloats(0)))
	binary("%", "bif bif", subset.Hosted(subset.Float, divideFloats(1)))
	l.Add("**,**=,pow", "bi bi", integerPower)
	l.Add("**,**=,pow,math.pow", "bif bif", subset.Routine("pow"))
	l.Add("pow", "i i i", subset.Hosted(subset.Int, func(_ *heap, a []item) item {
		if a[1].Int() < 0 || a[2].Int() <= 0 {
			return subset.Declined
		}
		return subset.OfInt(new(big.Int).Exp(big.NewInt(a[0].Int()), big.NewInt(a[1].Int()), big.NewInt(a[2].Int())).Int64())
	}))
	l.Add("divmod", "bif bif", func(c *compiler, a []*value) *value {
		return c.Literal(subset.Tuple, c.Apply("//", a...), c.Apply("%", a...))
	})

	for operator, op := range map[string]ir.Op{"&": ir.BitAnd, "|": ir.BitOr, "^": ir.BitXor} {
		binary(operator, "b b", func(c *compiler, a []*value) *value { return c.Test(onInts(op)(c, a)) })
		binary(operator, "bi bi", onInts(op))
	}
	binary("<<", "bi bi", func(c *compiler, a []*value) *value {
		n, by := c.AsInt(a[0]), c.AsInt(a[1])
		c.Guard(c.Within(by, subset.Number(64)))
		shifted := c.Ints(ir.ShiftLeft, n, by)
		c.Guard(c.Ints(ir.Equal, c.Ints(ir.ShiftRight, shifted, by), n))
		return shifted
	})
	binary(">>", "bi bi", func(c *compiler, a []*value) *value {
		c.Guard(c.Within(c.AsInt(a[1]), subset.Number(64)))
		return onInts(ir.ShiftRight)(c, a)
	})
	l.Add("~", "bi", func(c *compiler, a []*value) *value { return c.Ints(ir.BitXor, c.AsInt(a[0]), subset.Number(-1)) })
	l.Add("-", "bi", onInts(ir.Negate))
	l.Add("-", "f", onFloats(ir.Negate))
	l.Add("+", "bif", func(c *compiler, a []*value) *value { return c.AsInt(a[0]) })
	l.Add("abs", "bi", func(c *compiler, a []*value) *value { return c.Magnitude(c.AsInt(a[0])) })
	l.Add("abs,math.fabs", "bif", onFloats(ir.Absolute))
}

// divideFloats returns the Func that gives one part of divmod.
func divideFloats(part int) subset.Func {
	return func(_ *heap, a []item) item {
		x, y := a[0].Float(), a[1].Float()
		rest := math.Mod(x, y)
		if math.IsNaN(rest) {
			return subset.Declined
		}
		quotient := (x - rest) / y
		if rest == 0 {
			rest = math.Copysign(0, y)
		} else if (rest < 0) != (y < 0) {
			quotient, rest = quotient-1, rest+y
		}
		whole := math.Floor(quotient)
		if quotient == 0 {
			whole = math.Copysign(0, x/y)
		} else if quotient-whole > 0.5 {
			whole++
		}
		return subset.OfFloat([...]float64{whole, rest}[part])
	}
}

func integerPower(c *compiler, a []*value) *value {
	base := c.AsInt(a[0])
	switch exponent, isConst := a[1].Const(); {
	case isConst && exponent.Int() < 0:
		return c.Maths("pow", a...)
	case isConst && exponent.Int() == 2:
		return c.Ints(ir.Multiply, base, base)
	}
	return c.Host(subset.Of(subset.Int), func(_ *heap, a []item) item {
		if a[1].Int() < 0 || a[1].Int() > 64 || math.Pow(math.Abs(a[0].Float()), a[1].Float()) > 9e18 {
			return subset.Declined
		}
		power := int64(1)
		for range a[1].Int() {
			power *= a[0].Int()
		}
		return subset.OfInt(power)
	}, base, a[1])
}

func addComparisons(l subset.Library) {
	for operator, op := range map[string]ir.Op{"==": ir.Equal, "<": ir.Less, "<=": ir.LessOrEqual, ">": ir.Greater, ">=": ir.GreaterOrEqual} {
		l.Add(operator, "bi bi", onInts(op))
		l.Add(operator, "bif bif", exactly(onFloats(op)))
		l.Add(operator, "s s", func(c *compiler, a []*value) *value { return c.Strings(op, a[0], a[1]) })
	}
	l.Add("==,is", "n n", subset.Always(true))
	l.Add("==,is", "n *", subset.Always(false))
	l.Add("==,is", "* n", subset.Always(false))
	l.Add("==", "bifs bifs", subset.Always(false))
	l.Add("is", "b b", onInts(ir.Equal))
	l.Add("is", "* b", subset.Always(false))
	l.Add("!=", "* *", subset.Negated("=="))
	l.Add("is not", "* *", subset.Negated("is"))
	l.Add("not in", "* *", subset.Negated("in"))

	for _, name := range []string{subset.Truth, subset.ToBoolean, "bool"} {
		l.Add(name, "b", subset.First)
		l.Add(name, "i", func(c *compiler, a []*value) *value { return c.Ints(ir.NotEqual, a[0], subset.Number(0)) })
		l.Add(name, "f", func(c *compiler, a []*value) *value { return c.Floats(ir.NotEqual, a[0], subset.Real(0)) })
		l.Add(name, "s", func(c *compiler, a []*value) *value { return c.Test(c.Size(a[0])) })
		l.Add(name, "ltde", func(c *compiler, a []*value) *value { return c.Test(c.Length(a[0])) })
		l.Add(name, "mr", subset.Always(true))
		l.Add(name, "n", subset.Always(false))
	}

	classes := map[any]subset.Kind{}
	for name, kind := range map[subset.Builtin]subset.Kind{
		"bool": subset.Bool, "int": subset.Bool | subset.Int, "float": subset.Float, "str": subset.Str, "list": subset.List, "tuple": subset.Tuple, "dict": subset.Dict,
	} {
		classes[name] = kind
	}
	l.Add("isinstance", "bifsltdemrn x+", func(c *compiler, a []*value) *value {
		var kinds subset.Kind
		for _, class := range a[1:] {
			if kinds |= classes[class.Static()]; classes[class.Static()] == 0 {
				c.Refuse("it uses isinstance with another class than those of plain values")
			}
		}
		return subset.Boolean(a[0].Kind&kinds != 0)
	})
}
