package javascript

import (
	"math"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
)

// holes is the static value of an array that has only a length, and is of use once it is filled.
type holes struct{ length *value }

// IsTransient implements subset.Transient. Through a variable, the filled array would have to be the same one.
func (holes) IsTransient() bool { return true }

func addArrays(l subset.Library) {
	l.Add("[],a binding of an array", "l if", func(c *compiler, a []*value) *value {
		if c.Speculates && c.InLoop() && c.Values(a[0]).Kind&(subset.Int|subset.Float) != 0 {
			return c.Element(a[0], whole(c, a[1]), false, 0)
		}
		return c.Element(a[0], whole(c, a[1]), false, subset.Undefined)
	})
	l.Add(".at", "l if", counting(func(c *compiler, a []*value) *value { return c.Element(a[0], a[1], true, subset.Undefined) }))
	l.Add("... in a binding", "lm i", func(c *compiler, a []*value) *value { return c.Apply(".slice", a...) })
	l.Add("[]=", "l if *", func(c *compiler, a []*value) *value {
		index := whole(c, a[1])
		c.If(c.Ints(ir.Equal, index, c.Length(a[0])),
			func() *value { c.Append(a[0], a[2]); return nil }, func() *value { c.SetElement(a[0], index, a[2], false); return nil })
		return a[2]
	})
	l.Add(".push", "l *+", func(c *compiler, a []*value) (length *value) {
		for _, element := range a[1:] {
			length = c.Append(a[0], element)
		}
		return length
	})
	for name, index := range map[string]int64{".pop": -1, ".shift": 0} {
		l.Add(name, "l", func(c *compiler, a []*value) *value { return c.Remove(a[0], subset.Number(index), subset.Undefined) })
	}
	l.Add(".sort", "l", func(c *compiler, a []*value) *value {
		c.Mutate(subset.Of(subset.Null), subset.Shape{}, subset.Shape{}, sortStrings, a[0])
		return a[0]
	})
	l.Add(".reverse", "l", func(c *compiler, a []*value) *value { return c.Reverse(a[0]) })
	l.Add(".concat", "l l+", func(c *compiler, a []*value) *value { return c.Chain(subset.List, subset.Number(1), a...) })
	l.Add(".includes", "l "+primitive, func(c *compiler, a []*value) *value { return c.Has(a[0], a[1]) })
	l.Add(".indexOf", "l "+primitive, func(c *compiler, a []*value) *value { return c.Position(a[0], a[1]) })
	l.Add(".join", "l s?", func(c *compiler, a []*value) *value {
		return subset.Hosted(subset.Str, join)(c, []*value{a[0], optional(a, 1, subset.Text(","))})
	})
	l.Add("Array.isArray", "lm", subset.Always(true))
	l.Add("Array.isArray", primitive+"deor", subset.Always(false))
	l.Add("Array.from", "sldemx", func(c *compiler, a []*value) *value { return c.CollectAll(subset.List, a[0]) })
	l.Add("Array.from", "slemxo x", func(c *compiler, a []*value) *value {
		return c.Collect(subset.List, func(yield func(*value)) {
			sequence := a[0]
			if sequence.Kind == subset.Object {
				c.Guard(c.Apply("===", c.Length(sequence), subset.Number(1)))
				sequence = c.Apply(".fill", c.Apply("Array", c.Apply("[]", sequence, subset.Text("length"))), undefined())
			}
			c.Fold(sequence, zero, func(index, next *value) *value {
				yield(c.Call(a[1], next, index))
				return c.Ints(ir.Advance, index, subset.Number(1))
			})
		})
	})
	l.Add("Array,new Array", "if", func(c *compiler, a []*value) *value {
		length := whole(c, a[0])
		c.Guard(c.Within(length, subset.Number(math.MaxInt32)))
		return subset.NewStatic(holes{length})
	})
	l.Add(".fill", "x *", func(c *compiler, a []*value) *value {
		empty, isEmpty := a[0].Static().(holes)
		if !isEmpty {
			c.Refuse("it uses .fill on an iterator")
		}
		c.Act()
		return c.Chain(subset.List, empty.length, c.Literal(subset.List, a[1]))
	})
	addCallbacks(l)
}

func sortStrings(h *heap, a []item) item {
	items := h.Scan(a[0])
	for _, it := range items {
		if h.CheckUnits(it.Text); it.Kind != subset.Str {
			return subset.Declined
		}
	}
	slices.SortFunc(items, func(x, y item) int { return strings.Compare(x.Text, y.Text) })
	return item{Kind: subset.Null}
}

func join(h *heap, a []item) item {
	return h.Build(func(dst []byte) []byte {
		for i, it := range h.Scan(a[0]) {
			if it.Kind&(subset.Bool|subset.Int|subset.Float|subset.Str|subset.Absent) == 0 || !h.Afford(1, len(a[1].Text)) {
				h.GiveUp()
				break
			}
			if i > 0 {
				dst = append(dst, a[1].Text...)
			}
			if it.Kind&subset.Absent == 0 {
				dst = appendString(h, dst, it)
			}
		}
		return dst
	})
}

// visit runs body on each element, from an index on, of those that a list has now.
func visit(c *compiler, list, from *value, body func(element, index *value)) {
	if from == zero && c.Unroll(list, body) {
		return
	}
	length := c.Length(list)
	next := c.Counter(from, subset.Number(1), func(i *value) *value { return c.Ints(ir.Less, i, length) })
	c.Do(func(done *subset.Label) {
		c.Loop(func() {
			index := next(done)
			body(c.Element(list, index, false, 0), index)
		})
	})
}

func addCallbacks(l subset.Library) {
	// results gives body what a callback returns for each element.
	results := func(c *compiler, a []*value, body func(result, element, index *value)) {
		visit(c, a[0], zero, func(element, index *value) { body(c.Call(a[1], element, index, a[0]), element, index) })
	}
	l.Add(".forEach", "l x", func(c *compiler, a []*value) *value {
		results(c, a, func(_, _, _ *value) {})
		return undefined()
	})
	l.Add(".map", "l x", func(c *compiler, a []*value) *value {
		return c.Collect(subset.List, func(yield func(*value)) { results(c, a, func(result, _, _ *value) { yield(result) }) })
	})
	l.Add(".filter", "l x", func(c *compiler, a []*value) *value {
		return c.Collect(subset.List, func(yield func(*value)) {
			results(c, a, func(result, element, _ *value) { c.When(c.Test(result), func() { yield(element) }) })
		})
	})
	search := func(name string, sought bool, found func(element, index *value) *value, missing *value) {
		l.Add(name, "l x", func(c *compiler, a []*value) *value {
			return c.Block(func(end *subset.Label) *value {
				results(c, a, func(result, element, index *value) {
					c.JumpIf(c.Agrees(c.Test(result), sought), end, func() *value { return found(element, index) })
				})
				return missing
			})
		})
	}
	search(".find", true, func(element, _ *value) *value { return element }, undefined())
	search(".findIndex", true, func(_, index *value) *value { return index }, subset.Number(-1))
	search(".some", true, func(_, _ *value) *value { return subset.Boolean(true) }, subset.Boolean(false))
	search(".every", false, func(_, _ *value) *value { return subset.Boolean(false) }, subset.Boolean(true))
	l.Add(".reduce", "l x *?", func(c *compiler, a []*value) *value {
		from, start := zero, optional(a, 2, nil)
		if start == nil {
			from, start = subset.Number(1), c.Element(a[0], zero, false, 0)
		}
		total := c.Declare("a total", start)
		visit(c, a[0], from, func(element, index *value) { c.Set(total, c.Call(a[1], c.Get(total), element, index, a[0])) })
		return c.Get(total)
	})
}
