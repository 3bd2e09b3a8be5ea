package pattern

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// maxDepth bounds the rounds of repeated groups, each of which takes stack.
const maxDepth = 10_000

// A matcher reports whether the rest of a pattern matches from an offset on.
type matcher func(m *Machine, at int) bool

type node interface {
	// compile returns the matcher of the node followed by next.
	compile(next matcher) matcher
	// firstBytes adds the bytes with which the node can begin, and reports whether it can be empty.
	firstBytes(starts *[256]bool) bool
}

type (
	literal     string
	sequence    []node
	alternation []node
	capture     struct {
		index int
		body  node
	}
	// repeat has a max of -1 if there is none.
	repeat struct {
		body     node
		min, max int
		isLazy   bool
	}
	assertion struct{ holds matcher }
)

// step counts a choice, and reports whether the search may go on.
func (m *Machine) step() bool {
	m.Steps--
	return m.Steps >= 0
}

// back returns the offset of the character that ends at the given one, which is not 0.
func (m *Machine) back(at int) int {
	for at--; !utf8.RuneStart(m.text[at]); {
		at--
	}
	return at
}

func (l literal) compile(next matcher) matcher {
	return func(m *Machine, at int) bool { return strings.HasPrefix(m.text[at:], string(l)) && next(m, at+len(l)) }
}

func (l literal) firstBytes(starts *[256]bool) bool {
	starts[l[0]] = true
	return false
}

func (s *set) compile(next matcher) matcher {
	return func(m *Machine, at int) bool {
		width := s.width(m, at)
		return width > 0 && next(m, at+width)
	}
}

func (s *set) firstBytes(starts *[256]bool) bool {
	for b := range starts {
		starts[b] = starts[b] || s.ascii[b] || b >= utf8.RuneSelf && utf8.RuneStart(byte(b))
	}
	return false
}

func (s sequence) compile(next matcher) matcher {
	for _, part := range slices.Backward(s) {
		next = part.compile(next)
	}
	return next
}

func (s sequence) firstBytes(starts *[256]bool) bool {
	return !slices.ContainsFunc(s, func(part node) bool { return !part.firstBytes(starts) })
}

func either(first, second matcher) matcher {
	return func(m *Machine, at int) bool { return m.step() && (first(m, at) || second(m, at)) }
}

func (a alternation) compile(next matcher) matcher {
	if len(a) == 1 {
		return a[0].compile(next)
	}
	return either(a[0].compile(next), a[1:].compile(next))
}

func (a alternation) firstBytes(starts *[256]bool) (canBeEmpty bool) {
	for _, choice := range a {
		canBeEmpty = choice.firstBytes(starts) || canBeEmpty
	}
	return canBeEmpty
}

func mark(slot int, next matcher) matcher {
	return func(m *Machine, at int) bool {
		before := m.Spans[slot]
		if m.Spans[slot] = at; next(m, at) {
			return true
		}
		m.Spans[slot] = before
		return false
	}
}

func (c *capture) compile(next matcher) matcher {
	return mark(2*c.index, c.body.compile(mark(2*c.index+1, next)))
}

func (c *capture) firstBytes(starts *[256]bool) bool { return c.body.firstBytes(starts) }

func (a *assertion) compile(next matcher) matcher {
	return func(m *Machine, at int) bool { return a.holds(m, at) && next(m, at) }
}

func (*assertion) firstBytes(*[256]bool) bool { return true }

func (r *repeat) firstBytes(starts *[256]bool) bool { return r.body.firstBytes(starts) || r.min == 0 }

func (r *repeat) compile(next matcher) matcher {
	if s, isSet := r.body.(*set); isSet && r.isLazy {
		return r.shortestRun(s, next)
	} else if isSet {
		return r.longestRun(s, next)
	}
	optional := func(rest matcher) matcher {
		if r.isLazy {
			return either(next, r.body.compile(rest))
		}
		return either(r.body.compile(rest), next)
	}
	tail := next
	if r.max < 0 {
		var again matcher
		again = optional(func(m *Machine, at int) bool {
			if m.depth++; m.depth > maxDepth {
				m.Steps = -1
			}
			matched := again(m, at)
			m.depth--
			return matched
		})
		tail = again
	}
	for range r.max - r.min {
		tail = optional(tail)
	}
	for range r.min {
		tail = r.body.compile(tail)
	}
	return tail
}

func (r *repeat) longestRun(s *set, next matcher) matcher {
	return func(m *Machine, at int) bool {
		count := 0
		for text := m.text; count != r.max && at < len(text); count++ {
			if s.ascii[text[at]] {
				at++
			} else if width := s.width(m, at); width > 0 {
				at += width
			} else {
				break
			}
		}
		for m.Steps -= count; count >= r.min && m.step(); count-- {
			if next(m, at) {
				return true
			}
			if count > 0 {
				at = m.back(at)
			}
		}
		return false
	}
}

func (r *repeat) shortestRun(s *set, next matcher) matcher {
	return func(m *Machine, at int) bool {
		for count := 0; m.step(); count++ {
			if count >= r.min && next(m, at) {
				return true
			}
			width := s.width(m, at)
			if width == 0 || count == r.max {
				break
			}
			at += width
		}
		return false
	}
}
