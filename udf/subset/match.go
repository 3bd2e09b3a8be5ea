package subset

import "github.com/millrace-sql/millrace/udf/subset/pattern"

// soleGroup is the guess that nothing is asked of the matches made in one place but whether there is one, and the
// text of one group. The search then gives that text in place of a Match, which saves a second call to the host.
type soleGroup struct {
	pattern          *pattern.Pattern
	group            int
	isAsked, isWrong bool
}

// Matching returns the operation on a Regex and a Str that gives a Match or Null.
func Matching(mode pattern.Mode) Op {
	return func(c *Compiler, a []*Value) *Value {
		guess := c.guessSoleGroup(a[0], a[1])
		if guess == nil {
			return Hosted(Match|Null, func(h *Heap, a []Item) Item {
				if spans := h.Search(a[0], a[1].Text, mode); spans != nil {
					return h.newMatch(a[0], h.Keep(a[1]), spans)
				}
				return Item{Kind: Null}
			})(c, a)
		}
		group := guess.group
		text := Hosted(Str|Null, func(h *Heap, a []Item) Item {
			if spans := h.Search(a[0], a[1].Text, mode); spans != nil {
				return Capture(a[1].Text, spans, group, Null)
			}
			return Item{Kind: Null}
		})(c, a)
		match := &Value{Shape: Shape{Kind: Match | Null, wide: text.wide}}
		match.parts[Match.index()], c.standIns[text.part()] = text.part(), guess
		return match
	}
}

func (c *Compiler) guessSoleGroup(regex, s *Value) *soleGroup {
	if isUnknown(regex) || !isUnknown(s) {
		return nil
	}
	p := c.Patterns(regex)[0]
	here := patternSite{c.node, p}
	if c.soleGroups[here] == nil {
		c.soleGroups[here] = &soleGroup{pattern: p}
	}
	if guess := c.soleGroups[here]; !guess.isWrong {
		return guess
	}
	return nil
}

type patternSite struct {
	node    any
	pattern *pattern.Pattern
}

// needWhole is called for a value that is passed on. If that stands in for a Match, the pass is stale.
func (c *Compiler) needWhole(v *Value) {
	if guess := c.standIns[v.parts[Match.index()]]; guess != nil && v.Kind&Match != 0 {
		guess.isWrong, c.stale = true, true
	}
}

// Group returns the operation that gives a group of a Match, by its number or its name. It declines one that the pattern lacks.
func Group(missing Kind) Op {
	return func(c *Compiler, a []*Value) *Value {
		name, _ := a[1].Const()
		if guess := c.standIns[a[0].part()]; guess != nil && name.Kind != 0 {
			if group := groupNumber(guess.pattern, name); guess.pattern.AlwaysCaptures(group) && (!guess.isAsked || guess.group == group) {
				c.stale = c.stale || guess.group != group
				guess.group, guess.isAsked = group, true
				text := &Value{Shape: Shape{Kind: Str, wide: a[0].wide}}
				text.parts[Str.index()] = a[0].part()
				return text
			}
		}
		return Hosted(Str|missing, func(h *Heap, a []Item) Item {
			match := h.At(a[0])
			if group := groupNumber(match.Pattern, a[1]); group >= 0 {
				return Capture(match.Items[0].Text, match.Spans, group, missing)
			}
			return Declined
		})(c, a)
	}
}

// groupNumber returns -1 for a group that the pattern lacks.
func groupNumber(p *pattern.Pattern, name Item) int {
	if name.Kind == Str && p.Names[name.Text] > 0 {
		return p.Names[name.Text]
	} else if name.Kind == Int && name.Bits <= uint64(p.Groups) {
		return int(name.Int())
	}
	return -1
}
