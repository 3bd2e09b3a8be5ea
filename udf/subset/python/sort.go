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
			items, keys, descending := list, list, subset.Boolean(false)
			for _, option := range options {
				if option.Kind == subset.Bool {
					descending = option
				} else {
					// The function sees the list empty.
					items = c.CollectAll(subset.Tuple, list)
					c.Mutate(subset.Of(subset.Null), subset.Shape{}, subset.Shape{}, empty, list)
					keys = c.CollectAll(subset.Tuple, c.Apply("map", option, items))
				}
			}
			return c.Mutate(subset.Of(subset.Null), subset.Shape{}, subset.Shape{}, sort, list, items, keys, descending)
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

func empty(h *heap, a []item) item {
	h.At(a[0]).Items = h.At(a[0]).Items[:0]
	return item{Kind: subset.Null}
}

// sort fills a list with items in the order of their keys.
func sort(h *heap, a []item) item {
	list, items, keys := h.At(a[0]), h.Scan(a[1]), h.Scan(a[2])
	if a[0] != a[1] && len(list.Items) > 0 {
		return subset.Declined
	}
	pairs := make([][2]item, len(items))
	for i := range pairs {
		if pairs[i] = [2]item{keys[i], items[i]}; !isComparable(h, keys[i], keys[0], true) {
			return subset.Declined
		}
	}
	slices.SortStableFunc(pairs, func(x, y [2]item) int {
		if a[3].Bits != 0 {
			x, y = y, x
		}
		return order(h, x[0], y[0])
	})
	list.Items = list.Items[:0]
	for _, pair := range pairs {
		list.Items = append(list.Items, pair[1])
	}
	return item{Kind: subset.Null}
}

// isComparable reports whether key is like first: a string, a number that a float holds exactly, or a tuple of such.
func isComparable(h *heap, key, first item, mayNest bool) bool {
	const numbers = subset.Bool | subset.Int | subset.Float
	if key.Kind == subset.Tuple && first.Kind == subset.Tuple && mayNest {
		return slices.EqualFunc(h.Scan(key), h.Scan(first), func(part, other item) bool { return isComparable(h, part, other, false) })
	}
	return key.Kind == subset.Str && first.Kind == subset.Str || key.Kind&numbers != 0 && first.Kind&numbers != 0 && math.Abs(key.Float()) <= ir.MaxExact
}

func order(h *heap, x, y item) int {
	switch x.Kind {
	case subset.Tuple:
		return slices.CompareFunc(h.At(x).Items, h.At(y).Items, func(x, y item) int { return order(h, x, y) })
	case subset.Str:
		return cmp.Compare(x.Text, y.Text)
	default:
		return cmp.Compare(x.Float(), y.Float())
	}
}
