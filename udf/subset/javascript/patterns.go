package javascript

import (
	"math"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/udf/subset"
	"github.com/millrace-sql/millrace/udf/subset/pattern"
)

func isGlobal(p *pattern.Pattern) bool { return p.Flags&pattern.Global != 0 }

// stateless refuses a global Regex, whose lastIndex would carry over from one search to the next.
func stateless(op subset.Op) subset.Op {
	return func(c *compiler, a []*value) *value {
		if slices.ContainsFunc(c.Patterns(a[0]), isGlobal) {
			c.Refuse("it uses test or exec of a regular expression with the flag g")
		} else if c.Speculates && a[1].Kind&subset.Absent != 0 {
			c.Decline() // as in arithmetic
		}
		return op(c, []*value{a[0], c.Apply("String", a[1])})
	}
}

// namedGroups is the static value of a match's groups.
type namedGroups struct{ match *value }

func addPatterns(l subset.Library) {
	l.Add("RegExp,new RegExp", "s s?", func(c *compiler, a []*value) *value {
		letters, isConst := optional(a, 1, subset.Text("")).Const()
		if !isConst {
			c.Refuse("a regular expression is not constant")
		}
		return compilePattern(c, a[0], letters.Text)
	})
	l.Add(".test", "r "+primitive, stateless(subset.Hosted(subset.Bool, func(h *heap, a []item) item {
		return subset.OfBool(h.Search(a[0], a[1].Text, pattern.Anywhere) != nil)
	})))
	l.Add(".exec", "r "+primitive, stateless(subset.Matching(pattern.Anywhere)))
	l.Add(".search", "s r", subset.Hosted(subset.Int, func(h *heap, a []item) item {
		if spans := h.Search(a[1], a[0].Text, pattern.Anywhere); spans != nil {
			return subset.OfInt(h.Count(a[0].Text[:spans[0]]))
		}
		return subset.OfInt(-1)
	}))
	all := subset.Splitting(subset.List, func(h *heap, a []item, add func(string)) {
		if !isGlobal(h.At(a[1]).Pattern) {
			h.GiveUp()
		}
		h.SearchAll(a[1], a[0].Text, -1, func(spans []int) { add(a[0].Text[spans[0]:spans[1]]) })
	})
	l.Add(".match", "s r", func(c *compiler, a []*value) *value {
		if !slices.ContainsFunc(c.Patterns(a[1]), isGlobal) {
			return c.Apply(".exec", a[1], a[0])
		}
		found := all(c, a)
		return c.Choose(c.Test(c.Length(found)), found, subset.Nothing(subset.Null))
	})
	l.Add(".matchAll", "s r", func(c *compiler, a []*value) *value {
		c.Guard(c.Host(subset.Of(subset.Bool), func(h *heap, a []item) item { return subset.OfBool(isGlobal(h.At(a[0]).Pattern)) }, a[1]))
		return c.Iterator(c.Matches(a[1], a[0], -1))
	})
	l.Add(".split", "s r", func(c *compiler, a []*value) *value { return c.SplitByPattern(a[1], a[0], subset.Undefined) })
	for name, mustBeGlobal := range map[string]bool{".replace": false, ".replaceAll": true} {
		l.Add(name, "s r s", subset.Hosted(subset.Str, func(h *heap, a []item) item {
			count := -1
			if !isGlobal(h.At(a[1]).Pattern) {
				if count = 1; mustBeGlobal {
					return subset.Declined
				}
			}
			return h.Substitute(a[1], a[0].Text, a[2].Text, count, "$", readReference)
		}))
		l.Add(name, "s r x", func(c *compiler, a []*value) *value {
			patterns, count := c.Patterns(a[1]), -1
			if len(patterns) > 1 || mustBeGlobal && !isGlobal(patterns[0]) {
				c.Refuse("it uses %s with a function and a regular expression that is not constant", name)
			} else if !isGlobal(patterns[0]) {
				count = 1
			}
			return c.SubstituteBy(a[1], a[0], count, func(match *value) *value { return c.Apply("String", c.Call(a[2], replacerArgs(c, a, match)...)) })
		})
	}

	group := subset.Group(subset.Undefined)
	l.Add("[],a binding of an array", "m i", group)
	l.Add("the property index", "m", subset.Hosted(subset.Int, subset.Bound(0)))
	l.Add("the property length", "m", subset.Hosted(subset.Int, func(h *heap, a []item) item { return subset.OfInt(h.At(a[0]).Pattern.Groups + 1) }))
	l.Add(subset.Iterate, "m", func(c *compiler, a []*value) *value { return c.Groups(a[0], subset.List, 0, subset.Undefined) })
	l.Add(".slice", "m if? if?", func(c *compiler, a []*value) *value {
		return c.Apply(".slice", append([]*value{c.Apply(subset.Iterate, a[0])}, a[1:]...)...)
	})
	l.Add("the property groups", "m", func(c *compiler, a []*value) *value {
		c.Guard(c.Host(subset.Of(subset.Bool), func(h *heap, a []item) item { return subset.OfBool(len(h.At(a[0]).Pattern.Names) > 0) }, a[0]))
		return subset.NewStatic(namedGroups{a[0]})
	})
	l.Add("[]", "x s", func(c *compiler, a []*value) *value {
		groups, isGroups := a[0].Static().(namedGroups)
		if !isGroups {
			c.Refuse("it uses a property of a function or an iterator")
		}
		return group(c, []*value{groups.match, a[1]})
	})
}

// readReference implements subset.Reference for $1, $&, $<name> and $$.
func readReference(p *pattern.Pattern, template string) (group int, text, rest string) {
	afterDigits := strings.TrimLeft(template, digits)
	name, afterName, isClosed := strings.Cut(strings.TrimPrefix(template, "<"), ">")
	switch {
	case template == "":
		return -1, "$", ""
	case template[0] == '$':
		return -1, "$", template[1:]
	case template[0] == '&':
		return 0, "", template[1:]
	case template[0] == '<' && isClosed && p.Names[name] > 0:
		return p.Names[name], "", afterName
	case len(afterDigits) == len(template)-1 && template[0] != '0':
		return int(template[0] - '0'), "", afterDigits
	}
	return math.MaxInt, "", ""
}

// replacerArgs returns those of its arguments that the function in a[2] can see, since each costs a call.
func replacerArgs(c *compiler, a []*value, match *value) (args []*value) {
	wanted, groups := math.MaxInt, c.Patterns(a[1])[0].Groups
	if f, isUsers := a[2].Static().(*function); isUsers {
		wanted = len(f.params.List)
	}
	if wanted > groups+2 {
		c.Refuse("the function of a replacement takes more than the groups and the offset")
	}
	for group := range min(wanted, groups+1) {
		args = append(args, c.Apply("[]", match, subset.Number(int64(group))))
	}
	if wanted > len(args) {
		args = append(args, c.Apply("the property index", match))
	}
	return args
}
