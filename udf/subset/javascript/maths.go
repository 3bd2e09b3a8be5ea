package javascript

import (
	"math"

	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
)

func addMaths(l subset.Library) {
	for _, name := range subset.SharedRoutines {
		l.Add("Math."+name, primitive, numeric(nil, subset.Routine(name)))
	}
	for _, name := range []string{"atan2", "hypot"} {
		l.Add("Math."+name, primitive+" "+primitive, numeric(nil, subset.Routine(name)))
	}
	for name, op := range map[string]ir.Op{"Math.floor": ir.Floor, "Math.ceil": ir.Ceiling, "Math.trunc": ir.Truncate} {
		l.Add(name, primitive, numeric(subset.First, onFloats(op)))
	}
	l.Add("Math.round", primitive, numeric(subset.First, func(c *compiler, a []*value) *value {
		above := c.Floats(ir.Ceiling, a[0])
		isTooFar := c.Floats(ir.Greater, c.Floats(ir.Subtract, above, subset.Real(0.5)), a[0])
		return c.Choose(isTooFar, c.Floats(ir.Subtract, above, subset.Real(1)), above)
	}))
	l.Add("Math.sqrt", primitive, numeric(nil, onFloats(ir.SquareRoot)))
	l.Add("Math.abs", primitive, numeric(func(c *compiler, a []*value) *value { return c.Magnitude(a[0]) }, onFloats(ir.Absolute)))
	l.Add("Math.sign", primitive, func(c *compiler, a []*value) *value {
		n := number(c, a[0])
		return c.Choose(c.Apply(">", n, zero), subset.Number(1), c.Choose(c.Apply("<", n, zero), subset.Number(-1), n))
	})
	addExtreme(l, "Math.min", ir.Less, math.Inf(1), func(a, b float64) float64 { return min(a, b) })
	addExtreme(l, "Math.max", ir.Greater, math.Inf(-1), func(a, b float64) float64 { return max(a, b) })

	isInteger := func(c *compiler, a []*value) *value { return c.IsWhole(a[0]) }
	for name, test := range map[string]subset.Op{
		"isNaN":     func(c *compiler, a []*value) *value { return c.Floats(ir.NotEqual, a[0], a[0]) },
		"isFinite":  func(c *compiler, a []*value) *value { return c.IsFinite(a[0]) },
		"isInteger": isInteger,
		"isSafeInteger": func(c *compiler, a []*value) *value {
			return c.And(isInteger(c, a), func() *value { return c.Floats(ir.LessOrEqual, c.Floats(ir.Absolute, a[0]), subset.Real(ir.MaxExact)) })
		},
	} {
		converting := numeric(subset.Always(name != "isNaN"), test)
		l.Add("Number."+name, "if", converting)
		l.Add("Number."+name, "*", subset.Always(false))
		if name == "isNaN" || name == "isFinite" {
			l.Add(name, primitive, converting)
		}
	}
}

// addExtreme adds Math.min or Math.max. Where neither of two floats beats the other, NaN and -0 have rules, which exact follows.
func addExtreme(l subset.Library, name string, beats ir.Op, ofNone float64, exact func(a, b float64) float64) {
	l.Add(name, primitive+" "+primitive, numeric(
		func(c *compiler, a []*value) *value { return c.Choose(c.Ints(beats, a[1], a[0]), a[1], a[0]) },
		func(c *compiler, a []*value) *value {
			return c.Block(func(end *subset.Label) *value {
				for i := range a {
					c.JumpIf(c.Floats(beats, a[i], a[1-i]), end, func() *value { return a[i] })
				}
				return c.Host(subset.Of(subset.Float), func(_ *heap, a []item) item { return subset.OfFloat(exact(a[0].Float(), a[1].Float())) }, a...)
			})
		}))
	l.Add(name, primitive+" "+primitive+" "+primitive+"+", func(c *compiler, a []*value) *value {
		return c.Apply(name, a[0], c.Apply(name, a[1:]...))
	})
	l.Add(name+" with ...", "l", func(c *compiler, a []*value) *value {
		const maxArguments = 60_000 // the interpreter takes few more
		c.Guard(c.Ints(ir.Less, c.Length(a[0]), subset.Number(maxArguments)))
		return c.Fold(a[0], subset.Real(ofNone), func(best, next *value) *value { return c.Apply(name, best, next) })
	})
}
