package python

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/udf/subset"
)

func addContainers(l subset.Library) {
	l.Add("len", "sltde", func(c *compiler, a []*value) *value { return c.Length(a[0]) })
	l.Add("in", "bifstn ltde", func(c *compiler, a []*value) *value { return c.Has(a[1], a[0]) })
	l.Add("in", "bisn x", func(c *compiler, a []*value) *value {
		if lazy, isLazy := a[1].Static().(*subset.Lazy); isLazy && lazy.Has != nil {
			return lazy.Has(a[0])
		}
		return c.Decide(a[1], true, func(next *value) *value { return c.Apply("==", a[0], c.Settle(next)) })
	})
	l.Add("[:]", "slt in in n", func(c *compiler, a []*value) *value { return c.Slice(a[0], given(a[1]), given(a[2])) })
	l.Add("[:]", "slt in in i", stride)

	l.Add("[]", "lt bi", func(c *compiler, a []*value) *value { return c.Element(a[0], a[1], true, 0) })
	l.Add("[]=", "l bi *", func(c *compiler, a []*value) *value { return c.SetElement(a[0], a[1], a[2], true) })
	l.Add(".index", "lt bifstn", func(c *compiler, a []*value) *value { return found(c, c.Position(a[0], a[1])) })
	l.Add(".append", "l *", procedure(func(c *compiler, a []*value) { c.Append(a[0], a[1]) }))
	l.Add(".add", "e *", procedure(func(c *compiler, a []*value) { c.Append(a[0], a[1]) }))
	l.Add(".pop", "l", func(c *compiler, a []*value) *value { return c.Remove(a[0], subset.Number(-1), 0) })
	l.Add(".reverse", "l", procedure(func(c *compiler, a []*value) { c.Reverse(a[0]) }))
	l.Add(".extend", "l "+iterables, procedure(extend))
	l.Add("+=", "l "+iterables, func(c *compiler, a []*value) *value { extend(c, a); return a[0] })
	for _, signature := range []string{"l l", "t t"} {
		l.Add("+", signature, func(c *compiler, a []*value) *value { return c.Chain(a[0].Kind, subset.Number(1), a...) })
	}
	l.Add("*", "lt i", sized(func(c *compiler, a []*value) *value { return c.Chain(a[0].Kind, a[1], a[0]) }))
	l.Add(".copy", "l", func(c *compiler, a []*value) *value { return c.CollectAll(subset.List, a[0]) })
	l.Add(".pop", "l i", func(c *compiler, a []*value) *value { return c.Remove(a[0], a[1], 0) })
	l.Add(".count", "lt bisn", func(c *compiler, a []*value) *value {
		return c.Fold(a[0], subset.Number(0), func(count, next *value) *value { return c.Apply("+", count, c.Apply("==", next, a[1])) })
	})
	for _, signature := range []string{"l l", "t t"} {
		l.Add("==", signature, subset.Hosted(subset.Bool, func(h *heap, a []item) item {
			return subset.OfBool(slices.EqualFunc(h.Scan(a[0]), h.Scan(a[1]), h.AreEqual))
		}))
	}
	addSorts(l)

	l.Add("[]", "d bifstn", func(c *compiler, a []*value) *value { return c.Lookup(a[0], a[1], nil) })
	l.Add(".get", "d bifstn *?", func(c *compiler, a []*value) *value { return c.Lookup(a[0], a[1], append(a, none())[2]) })
	l.Add(".setdefault", "d bifstn *", func(c *compiler, a []*value) *value {
		c.When(c.Not(c.Has(a[0], a[1])), func() { c.Put(a[0], a[1], a[2]) })
		return c.Lookup(a[0], a[1], nil)
	})
	l.Add("[]=", "d bifstn *", procedure(func(c *compiler, a []*value) { c.Put(a[0], a[1], a[2]) }))

	l.Add("dict", "", func(c *compiler, _ []*value) *value { return c.Literal(subset.Dict) })
	l.Add("dict", "ltx", func(c *compiler, a []*value) *value {
		made := c.Literal(subset.Dict)
		c.Each(a[0], func(pair *value) {
			pair = c.Settle(pair)
			c.Guard(c.Apply("==", c.Apply("len", pair), subset.Number(2)))
			c.Guard(c.Is(pair, subset.List|subset.Tuple))
			c.Put(made, c.Apply("[]", pair, subset.Number(0)), c.Apply("[]", pair, subset.Number(1)))
		})
		return made
	})
	for name, kind := range map[string]subset.Kind{"list": subset.List, "tuple": subset.Tuple, "set": subset.Set} {
		l.Add(name, "", func(c *compiler, _ []*value) *value { return c.Literal(kind) })
		l.Add(name, iterables, func(c *compiler, a []*value) *value { return c.CollectAll(kind, a[0]) })
	}
	l.Add("set", "e", func(c *compiler, a []*value) *value { return c.CollectAll(subset.Set, a[0]) })
	l.Add("frozenset", "e", func(c *compiler, a []*value) *value { return c.Freeze(c.CollectAll(subset.Set, a[0])) })
	l.Add("frozenset", iterables, func(c *compiler, a []*value) *value {
		return c.Freeze(c.CollectAll(subset.Set, c.CollectAll(subset.List, a[0])))
	})
}

// procedure returns an operation whose value is None.
func procedure(do func(c *compiler, a []*value)) subset.Op {
	return func(c *compiler, a []*value) *value { do(c, a); return none() }
}

func given(bound *value) *value {
	if bound.Kind == subset.Null {
		return nil
	}
	return bound
}

func extend(c *compiler, a []*value) {
	more := a[1]
	if more.Kind == subset.List {
		more = c.CollectAll(subset.Tuple, more) // it may be the list itself
	}
	c.Each(more, func(next *value) { c.Append(a[0], next) })
}

// stride is a slice with a step.
func stride(c *compiler, a []*value) *value {
	shape := c.TextOf(a[0])
	f := func(h *heap, a []item) item {
		if a[0].Kind == subset.Str {
			var picked []rune
			all := []rune(a[0].Text)
			eachOfSlice(h, len(all), a[1:], func(i int64) { picked = append(picked, all[i]) })
			return subset.OfText(string(picked))
		}
		handle, picked := h.New(a[0].Kind)
		all := h.At(a[0]).Items
		eachOfSlice(h, len(all), a[1:], func(i int64) { h.Add(picked, all[i]) })
		return handle
	}
	if a[0].Kind == subset.Str {
		return c.Host(shape, f, a...)
	}
	return c.Make(c.Holding(a[0].Kind, subset.Shape{}, c.Values(a[0])), f, a...)
}

func eachOfSlice(h *heap, length int, slice []item, visit func(index int64)) {
	step, size := slice[2].Int(), int64(length)
	if step == 0 || step > math.MaxInt32 || step < math.MinInt32 {
		h.GiveUp()
		return
	}
	from, to := int64(0), size
	if step < 0 {
		from, to = size-1, -1
	}
	low, high := min(from, to), max(from, to)
	for i, bound := range []*int64{&from, &to} {
		if n := slice[i].Int(); slice[i].Kind == subset.Int && n < 0 {
			*bound = max(n+size, low)
		} else if slice[i].Kind == subset.Int {
			*bound = min(n, high)
		}
	}
	for i := from; step > 0 && i < to || step < 0 && i > to; i += step {
		visit(i)
	}
}
