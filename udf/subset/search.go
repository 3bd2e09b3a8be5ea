package subset

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/udf/subset/pattern"
)

// Pattern returns a constant Regex.
func (c *Compiler) Pattern(source *Value, flags pattern.Flags) *Value {
	text, _ := source.Const()
	if text.Kind != Str {
		c.Refuse("a regular expression is not constant")
	}
	key := patternKey{text.Text, flags}
	if c.patterns[key] == nil {
		c.Spend(16 * len(text.Text))
		compiled, err := pattern.Compile(text.Text, flags)
		if err != nil {
			c.Refuse("it uses a regular expression with %s", err)
		}
		// Code may have been written for a Regex that is any of those so far.
		c.patterns[key], c.stale = compiled, c.stale || c.listedPatterns
	}
	handle, regex := c.heap.New(Regex)
	regex.Pattern = c.patterns[key]
	return Constant(handle)
}

type patternKey struct {
	source string
	flags  pattern.Flags
}

// Patterns returns those that a Regex may be.
func (c *Compiler) Patterns(regex *Value) (list []*pattern.Pattern) {
	if handle, isConst := regex.Const(); isConst {
		return append(list, c.heap.At(handle).Pattern)
	}
	c.listedPatterns = true
	for _, each := range c.patterns {
		list = append(list, each)
	}
	return list
}

// Search returns the spans of a match of a Regex in s, which last until the next search, or nil.
func (h *Heap) Search(regex Item, s string, mode pattern.Mode) []int {
	if h.CheckUnits(s); h.At(regex).Pattern.Find(&h.machine, s, 0, mode) {
		return h.machine.Spans
	}
	return nil
}

// SearchAll yields the spans of so many matches in turn, or with -1 of all.
func (h *Heap) SearchAll(regex Item, s string, count int, yield func(spans []int)) {
	h.CheckUnits(s)
	p := h.At(regex).Pattern
	for from, mode := 0, pattern.Anywhere; count != 0 && from <= len(s) && p.Find(&h.machine, s, from, mode) && !h.isExhausted(); count-- {
		spans := h.machine.Spans
		// After an empty match, Python tries for a longer one in the same place, and JavaScript moves on.
		if from, mode = spans[1], pattern.Anywhere; from == spans[0] && p.Flags&pattern.JavaScript == 0 {
			mode = pattern.Onward
		} else if from == spans[0] {
			_, size := utf8.DecodeRuneInString(s[from:])
			from += max(size, 1)
		}
		yield(spans)
	}
}

func (h *Heap) newMatch(regex, kept Item, spans []int) Item {
	handle, match := h.New(Match)
	match.Pattern, match.Spans, match.Items = h.At(regex).Pattern, append(match.Spans[:0], spans...), append(match.Items, kept)
	return handle
}

// Matches returns a List of so many matches of a Regex in a Str, or with -1 of all.
func (c *Compiler) Matches(regex, s *Value, count int) *Value {
	return c.Make(c.ListOf(Shape{Kind: Match, wide: s.wide}), func(h *Heap, a []Item) Item {
		handle, list := h.New(List)
		subject := h.Keep(a[1])
		h.SearchAll(a[0], subject.Text, count, func(spans []int) { h.Add(list, h.newMatch(a[0], subject, spans)) })
		return handle
	}, regex, s)
}

// SubstituteBy replaces each of Matches by the Str that replace makes of it.
func (c *Compiler) SubstituteBy(regex, s *Value, count int, replace func(match *Value) *Value) *Value {
	matches := c.Matches(regex, s, count)
	pieces := c.Collect(Tuple, func(yield func(*Value)) { c.Each(matches, func(match *Value) { yield(replace(match)) }) })
	return Hosted(Str, func(h *Heap, a []Item) Item {
		return h.Build(func(dst []byte) []byte {
			copied := 0
			for i, piece := range h.At(a[2]).Items {
				if piece.Kind != Str {
					h.GiveUp()
				}
				spans := h.At(h.At(a[1]).Items[i]).Spans
				dst, copied = append(append(dst, a[0].Text[copied:spans[0]]...), piece.Text...), spans[1]
			}
			return append(dst, a[0].Text[copied:]...)
		})
	})(c, []*Value{s, matches, pieces})
}

// Capture returns a group of a match in s, or an item of kind missing if it took no part.
func Capture(s string, spans []int, group int, missing Kind) Item {
	if spans[2*group] < 0 {
		return Item{Kind: missing}
	}
	return OfText(s[spans[2*group]:spans[2*group+1]])
}

// Groups returns a List or a Tuple of the groups of a Match, from one on.
func (c *Compiler) Groups(match *Value, kind Kind, first int, missing Kind) *Value {
	return c.Make(c.Holding(kind, Shape{}, c.Either(c.TextOf(match), Of(missing))), func(h *Heap, a []Item) Item {
		handle, groups := h.New(kind)
		for match, group := h.At(a[0]), first; group <= match.Pattern.Groups; group++ {
			h.Add(groups, Capture(match.Items[0].Text, match.Spans, group, missing))
		}
		return handle
	}, match)
}

// Reference reads what starts a replacement text, which is an escape. It returns a group, or else -1 and text,
// and what follows. To give up, it returns a group that the pattern lacks.
type Reference func(p *pattern.Pattern, template string) (group int, text, rest string)

// Substitute replaces so many matches of a Regex in s, or with -1 all, by a template in which escape starts a Reference.
func (h *Heap) Substitute(regex Item, s, template string, count int, escape string, reference Reference) Item {
	p := h.At(regex).Pattern
	expand := func(dst []byte, spans []int) []byte {
		for rest := template; ; {
			before, after, found := strings.Cut(rest, escape)
			if dst = append(dst, before...); !found {
				return dst
			}
			var group int
			var text string
			if group, text, rest = reference(p, after); group > p.Groups {
				h.GiveUp()
				return dst
			} else if group >= 0 && spans != nil {
				text = Capture(s, spans, group, Null).Text
			}
			if h.Afford(1, len(text)) {
				dst = append(dst, text...)
			}
		}
	}
	return h.Build(func(dst []byte) []byte {
		// Python rejects a bad template even if nothing matches.
		dst = expand(dst, nil)[:len(dst)]
		copied := 0
		h.SearchAll(regex, s, count, func(spans []int) {
			h.Afford(1, len(template))
			dst, copied = expand(append(dst, s[copied:spans[0]]...), spans), spans[1]
		})
		return append(dst, s[copied:]...)
	})
}

// SplitByPattern returns the pieces of a Str between the matches of a Regex, with the groups of each.
func (c *Compiler) SplitByPattern(regex, s *Value, missing Kind) *Value {
	piece := c.TextOf(s)
	if slices.ContainsFunc(c.Patterns(regex), func(p *pattern.Pattern) bool { return p.Groups > 0 }) {
		piece.Kind |= missing
	}
	return c.Make(c.ListOf(piece), func(h *Heap, a []Item) Item {
		handle, pieces := h.New(List)
		s, copied := a[1].Text, 0
		h.SearchAll(a[0], s, -1, func(spans []int) {
			// JavaScript does not split where a piece begins or the text ends.
			if h.At(a[0]).Pattern.Flags&pattern.JavaScript != 0 && (spans[1] == copied || spans[0] == len(s)) {
				if s == "" {
					h.GiveUp()
				}
				return
			}
			h.Add(pieces, OfText(s[copied:spans[0]]))
			for group := 1; 2*group < len(spans); group++ {
				h.Add(pieces, Capture(s, spans, group, missing))
			}
			copied = spans[1]
		})
		h.Add(pieces, OfText(s[copied:]))
		return handle
	}, regex, s)
}

// Bound returns the Func that gives where a Match starts, or with 1 where it ends.
func Bound(side int) Func {
	return func(h *Heap, a []Item) Item {
		match := h.At(a[0])
		return OfInt(h.Count(match.Items[0].Text[:match.Spans[side]]))
	}
}
