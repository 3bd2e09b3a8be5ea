package python

import (
	"math"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/udf/subset"
	"github.com/millrace-sql/millrace/udf/subset/pattern"
)

func compilePattern(c *compiler, a []*value) *value {
	if a[0].Kind == subset.Regex && len(a) == 1 {
		return a[0]
	}
	var flags pattern.Flags
	if len(a) > 1 {
		var isFlags bool
		if flags, isFlags = a[1].Static().(pattern.Flags); !isFlags {
			if given, _ := a[1].Const(); given != subset.OfInt(0) {
				c.Refuse("the flags of a regular expression are a number")
			}
		}
	}
	return c.Pattern(a[0], flags)
}

func addPatterns(l subset.Library) {
	l.Add("|", "x x", func(c *compiler, a []*value) *value {
		one, isFlags := a[0].Static().(pattern.Flags)
		other, bothAre := a[1].Static().(pattern.Flags)
		if !isFlags || !bothAre {
			c.Refuse("it uses | with types or functions")
		}
		return subset.NewStatic(one | other)
	})
	l.Add("re.compile,re.compile with flags", "sr ix?", compilePattern)
	// add makes an operation a method of patterns and a function of the module, which may take flags as its last argument.
	add := func(name, signature string, takesFlagsByPlace bool, op subset.Op) {
		method, keyword, _ := strings.Cut(name, " ")
		l.Add("."+name, "r "+signature, op)
		l.Add("re."+name, "sr "+signature, func(c *compiler, a []*value) *value {
			return op(c, append([]*value{compilePattern(c, a[:1])}, a[1:]...))
		})
		withFlags := func(c *compiler, a []*value) *value {
			last := len(a) - 1
			return op(c, append([]*value{compilePattern(c, []*value{a[0], a[last]})}, a[1:last]...))
		}
		l.Add("re."+name+" with flags", "s "+signature+" ix", withFlags)
		if takesFlagsByPlace && keyword == "" {
			l.Add("re."+method, "s "+signature+" ix", withFlags)
		}
	}
	add("search", "s", true, subset.Matching(pattern.Anywhere))
	add("match", "s", true, subset.Matching(pattern.AtStart))
	add("fullmatch", "s", true, subset.Matching(pattern.Whole))
	add("findall", "s", true, findAll)
	add("split", "s", false, func(c *compiler, a []*value) *value { return c.SplitByPattern(a[0], a[1], subset.Null) })
	substitute := sized(subset.Hosted(subset.Str, func(h *heap, a []item) item {
		count := -1
		if len(a) > 3 && a[3].Int() != 0 {
			count = int(max(a[3].Int(), 0))
		}
		return h.Substitute(a[0], a[2].Text, a[1].Text, count, `\`, reference)
	}))
	add("sub", "s s", false, substitute)
	add("sub", "s s i", false, substitute)
	add("sub", "x s", false, func(c *compiler, a []*value) *value {
		return c.SubstituteBy(a[0], a[2], -1, func(match *value) *value { return c.Call(a[1], match) })
	})
	add("finditer", "s", true, func(c *compiler, a []*value) *value {
		return c.Iterator(c.Matches(a[0], a[1], -1))
	})
	add("sub with count", "s s i", false, substitute)

	l.Add(".group,[]", "m is", subset.Group(subset.Null))
	l.Add(".group", "m", func(c *compiler, a []*value) *value { return c.Apply(".group", a[0], subset.Number(0)) })
	l.Add(".groups", "m", func(c *compiler, a []*value) *value { return c.Groups(a[0], subset.Tuple, 1, subset.Null) })
	l.Add(".start", "m", subset.Hosted(subset.Int, subset.Bound(0)))
	l.Add(".end", "m", subset.Hosted(subset.Int, subset.Bound(1)))
}

// reference implements subset.Reference for \1, \g<1>, \g<name>, and the usual escapes.
func reference(p *pattern.Pattern, template string) (group int, text, rest string) {
	if after, isNamed := strings.CutPrefix(template, "g<"); isNamed {
		name, rest, isClosed := strings.Cut(after, ">")
		if number, err := strconv.ParseUint(name, 10, 8); err == nil && isClosed {
			return int(number), "", rest
		} else if p.Names[name] > 0 && isClosed {
			return p.Names[name], "", rest
		}
	}
	if template != "" {
		if i := strings.IndexByte(`\nt`, template[0]); i >= 0 {
			return -1, "\\\n\t"[i : i+1], template[1:]
		}
		if rest = strings.TrimLeft(template, digits); len(rest) == len(template)-1 && template[0] != '0' {
			return int(template[0] - '0'), "", rest
		}
	}
	return math.MaxInt, "", ""
}

func findAll(c *compiler, a []*value) *value {
	var each subset.Shape
	for _, p := range c.Patterns(a[0]) {
		if p.Groups > 1 {
			each = c.Either(each, c.Holding(subset.Tuple, subset.Shape{}, c.TextOf(a[1])))
		} else {
			each = c.Either(each, c.TextOf(a[1]))
		}
	}
	return c.Make(c.ListOf(each), func(h *heap, a []item) item {
		handle, list := h.New(subset.List)
		s, groups := a[1].Text, h.At(a[0]).Pattern.Groups
		h.SearchAll(a[0], s, -1, func(spans []int) {
			if groups <= 1 {
				h.Add(list, subset.Capture(s, spans, groups, subset.Str))
				return
			}
			each, tuple := h.New(subset.Tuple)
			for group := range groups {
				h.Add(tuple, subset.Capture(s, spans, group+1, subset.Str))
			}
			h.Add(list, each)
		})
		return handle
	}, a...)
}
