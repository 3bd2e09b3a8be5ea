package python

import (
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
)

// iterables are the kinds that a loop takes. The order of a set is the interpreter's own.
const iterables = "sltdx"

func pack(items ...*value) *value {
	return subset.NewStatic(&subset.Pack{Kind: subset.Tuple, Items: items})
}

func each(run func(yield func(*value))) *value { return subset.NewStatic(&subset.Lazy{Each: run}) }

func addIteration(l subset.Library) {
	l.Add("range", "i i? i?", numbers)
	l.Add(".keys,"+subset.Iterate, "d", func(c *compiler, a []*value) *value {
		keys := c.Entries(a[0], func(i *value) *value { return c.KeyAt(a[0], i) })
		keys.Static().(*subset.Lazy).Has = func(sought *value) *value { return c.Has(a[0], sought) }
		return keys
	})
	l.Add(".values", "d", func(c *compiler, a []*value) *value {
		return c.Entries(a[0], func(i *value) *value { return c.ValueAt(a[0], i) })
	})
	l.Add(".items", "d", func(c *compiler, a []*value) *value {
		return c.Entries(a[0], func(i *value) *value { return pack(c.KeyAt(a[0], i), c.ValueAt(a[0], i)) })
	})
	l.Add("enumerate,enumerate with start", iterables+" i?", func(c *compiler, a []*value) *value {
		return each(func(yield func(*value)) {
			c.Fold(a[0], append(a, subset.Number(0))[1], func(n, next *value) *value {
				yield(pack(n, next))
				return c.Ints(ir.Add, n, subset.Number(1))
			})
		})
	})
	l.Add("zip", iterables+"+", func(c *compiler, a []*value) *value {
		return subset.NewStatic(&subset.Lazy{Open: func() subset.Cursor {
			var cursors []subset.Cursor
			for _, sequence := range a {
				cursors = append(cursors, c.Open(sequence))
			}
			return func(done *subset.Label) *value {
				var items []*value
				for _, next := range cursors {
					items = append(items, next(done))
				}
				return pack(items...)
			}
		}})
	})
	l.Add("reversed", "slt", func(c *compiler, a []*value) *value {
		last := c.Ints(ir.Advance, c.Length(a[0]), subset.Number(-1))
		return subset.NewStatic(&subset.Lazy{Open: func() subset.Cursor {
			next := c.Counter(last, subset.Number(-1), func(i *value) *value { return c.Ints(ir.GreaterOrEqual, i, subset.Number(0)) })
			return func(done *subset.Label) *value { return c.Apply("[]", a[0], next(done)) }
		}})
	})
	l.Add("map", "x "+iterables, func(c *compiler, a []*value) *value {
		return each(func(yield func(*value)) { c.Each(a[1], func(next *value) { yield(c.Call(a[0], c.Settle(next))) }) })
	})
	l.Add("filter", "x "+iterables, func(c *compiler, a []*value) *value {
		return each(func(yield func(*value)) {
			c.Each(a[1], func(next *value) {
				next = c.Settle(next)
				c.When(c.Test(c.Call(a[0], next)), func() { yield(next) })
			})
		})
	})
	l.Add("filter", "n "+iterables, func(c *compiler, a []*value) *value {
		return c.Apply("filter", subset.NewStatic(subset.Builtin("bool")), a[1])
	})
	l.Add("next", "x *?", func(c *compiler, a []*value) *value {
		// A range or a view of a dictionary is no iterator.
		if lazy, isLazy := a[0].Static().(*subset.Lazy); !isLazy || lazy.Each == nil {
			c.Refuse("it uses next on what is not a generator")
		}
		return c.Block(func(end *subset.Label) *value {
			if c.Each(a[0], func(first *value) { c.Jump(end, c.Settle(first)) }); len(a) == 1 {
				c.Decline()
			}
			return a[1]
		})
	})
	addReductions(l)
}

// numbers is range.
func numbers(c *compiler, a []*value) *value {
	if len(a) == 1 {
		a = []*value{subset.Number(0), a[0]}
	}
	start, stop, step := a[0], a[1], append(a, subset.Number(1))[2]
	c.Guard(c.Test(step))
	precedes := func(a, b *value) *value {
		return c.If(c.Ints(ir.Greater, step, subset.Number(0)),
			func() *value { return c.Ints(ir.Less, a, b) }, func() *value { return c.Ints(ir.Greater, a, b) })
	}
	return subset.NewStatic(&subset.Lazy{
		Reusable: true,
		Open: func() subset.Cursor {
			return c.Counter(start, step, func(n *value) *value { return precedes(n, stop) })
		},
		Has: func(n *value) *value {
			if n = c.AsInt(n); n.Kind != subset.Int {
				return subset.Boolean(false)
			}
			isWithin := c.And(precedes(n, stop), func() *value { return c.Not(precedes(n, start)) })
			return c.And(isWithin, func() *value { return c.Not(c.Test(c.Ints(ir.FloorRemainder, c.Ints(ir.Subtract, n, start), step))) })
		},
	})
}

func addReductions(l subset.Library) {
	l.Add("sum", iterables+" bif?", func(c *compiler, a []*value) *value {
		return c.Fold(a[0], append(a, subset.Number(0))[1], func(total, next *value) *value { return c.Apply("+", total, next) })
	})
	for name, decisive := range map[string]bool{"any": true, "all": false} {
		l.Add(name, iterables, func(c *compiler, a []*value) *value {
			return c.Decide(a[0], decisive, func(next *value) *value { return c.Test(c.Settle(next)) })
		})
	}
	for name, beats := range map[string]string{"min": "<", "max": ">"} {
		l.Add(name, "bifs bifs+", func(c *compiler, a []*value) *value {
			best := a[0]
			for _, next := range a[1:] {
				best = c.Choose(c.Apply(beats, next, best), next, best)
			}
			return best
		})
		extreme := func(c *compiler, sequence *value, key func(*value) *value) *value {
			bestKey := c.Declare("a key", subset.Nothing(subset.Undefined))
			return c.Fold(sequence, subset.Nothing(subset.Undefined), func(best, next *value) *value {
				nextKey := key(next)
				isBetter := c.Or(c.Is(c.Get(bestKey), subset.Undefined), func() *value { return c.Apply(beats, nextKey, c.Get(bestKey)) })
				return c.If(isBetter, func() *value { c.Set(bestKey, nextKey); return next }, func() *value { return best })
			})
		}
		itself := func(v *value) *value { return v }
		l.Add(name, iterables, func(c *compiler, a []*value) *value { return c.Defined(extreme(c, a[0], itself), name) })
		l.Add(name+" with key", iterables+" x", func(c *compiler, a []*value) *value {
			return c.Defined(extreme(c, a[0], func(v *value) *value { return c.Call(a[1], v) }), name)
		})
		l.Add(name+" with default", iterables+" *", func(c *compiler, a []*value) *value {
			isMissing := func(v *value) *value { return c.Is(v, subset.Undefined) }
			return c.ShortCircuit(extreme(c, a[0], itself), isMissing, false, func() *value { return a[1] })
		})
	}
}
