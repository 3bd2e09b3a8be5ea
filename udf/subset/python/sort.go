package python

import (
	"cmp"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
)

func addSorts(l subset.Library) {
	for keywords, signature := range map[string]string{"": "", " with key": " x", " with reverse": " b", " with key with reverse": " x b"} {
		sortInPlace := func(c *compiler, list *value, options []*value) *value {
			keys, descending := list, subset.Boolean(false)
			for _, option := range options {
				if option.Kind == subset.Bool {
					descending = option
				} else {
					keys = c.CollectAll(subset.Tuple, c.Apply("map", option, list))
				}
			}
			return c.Mutate(subset.Of(subset.Null), subset.Shape{}, subset.Shape{}, sort, list, keys, descending)
		}
		l.Add(".sort"+keywords, "l"+signature, func(c *compiler, a []*value) *value { return sortInPlace(c, a[0], a[1:]) })
		l.Add("sorted"+keywords, iterables+signature, func(c *compiler, a []*value) *value {
			list := c.CollectAll(subset.List, a[0])
			sortInPlace(c, list, a[1:])
			return list
		})
	}
	// Without a key, no two members of a set tie, so their order does not show.
	l.Add("sorted", "e", func(c *compiler, a []*value) *value { return c.Apply("sorted", c.CollectAll(subset.List, a[0])) })
}

// sort orders a list by its keys, which must all be strings, or numbers that floats hold exactly.
func sort(h *heap, a []item) item {
	items, keys := h.Scan(a[0]), h.Scan(a[1])
	isNoText := func(it item) bool { return it.Kind != subset.Str }
	isNoNumber := func(it item) bool {
		return it.Kind&(subset.Bool|subset.Int|subset.Float) == 0 || !(math.Abs(it.Float()) <= ir.MaxExact)
	}
	if len(items) != len(keys) || slices.ContainsFunc(keys, isNoText) && slices.ContainsFunc(keys, isNoNumber) {
		return subset.Declined
	}
	pairs := make([][2]item, len(items))
	for i := range pairs {
		pairs[i] = [2]item{keys[i], items[i]}
	}
	slices.SortStableFunc(pairs, func(x, y [2]item) int {
		if a[2].Bits != 0 {
			x, y = y, x
		}
		if x[0].Kind == subset.Str {
			return cmp.Compare(x[0].Text, y[0].Text)
		}
		return cmp.Compare(x[0].Float(), y[0].Float())
	})
	for i, pair := range pairs {
		items[i] = pair[1]
	}
	return item{Kind: subset.Null}
}
