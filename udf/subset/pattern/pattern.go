// Package pattern runs those regular expressions of Python and JavaScript whose meaning is beyond doubt.
//
// Both languages define a match by the order in which a backtracking search tries things, and so does
// this package. Go's own regexp has no lookaround, other classes and anchors, and takes several times as long.
// Compile refuses what is rare or differs between implementations: back references, repeats of what can be
// empty, and groups whose capture would depend on how a repeat or a lookaround restores it.
package pattern

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Flags say how a pattern is read.
type Flags uint8

// The flags.
const (
	JavaScript Flags = 1 << iota // without it, Python
	IgnoreCase
	Multiline
	DotAll
	ASCII  // of Python: classes and case know no other characters
	Global // of JavaScript, which the caller applies
)

// Pattern is safe for concurrent use.
type Pattern struct {
	Flags Flags
	// Groups counts the captures, without the whole match.
	Groups int
	Names  map[string]int

	match matcher
	parts sequence
	// starts has the bytes with which a match can begin, unless it can be empty. All begin with prefix.
	starts     *[256]bool
	prefix     string
	isAnchored bool
}

// Compile returns an error that completes "a regular expression with".
func Compile(source string, flags Flags) (*Pattern, error) {
	p := &parser{rest: source, Pattern: &Pattern{Flags: flags, Names: map[string]int{}}}
	tree, err := p.parse()
	if err != nil {
		return nil, err
	}
	p.match = tree.compile(func(m *Machine, at int) bool {
		m.Spans[1] = at
		return at >= m.leastEnd
	})
	if starts := new([256]bool); !tree.firstBytes(starts) {
		p.starts = starts
	}
	if p.parts = tree.(sequence); len(p.parts) > 0 {
		first, _ := p.parts[0].(literal)
		p.prefix, p.isAnchored = string(first), p.parts[0] == node(textStart)
	}
	return p.Pattern, nil
}

// AlwaysCaptures reports whether a group is plainly part of every match.
func (p *Pattern) AlwaysCaptures(group int) bool {
	return group == 0 || slices.ContainsFunc(p.parts, func(part node) bool {
		c, isCapture := part.(*capture)
		return isCapture && c.index == group
	})
}

// Machine holds the state of a search.
type Machine struct {
	// Spans has the offsets of the start and the end of the match and of each group, which are -1 for one that took no part.
	Spans []int
	// Steps is what searches may still spend. Once it is negative, their outcome means nothing.
	// A character of which the interpreter may think otherwise takes all of it.
	Steps int

	text            string
	leastEnd, depth int
}

// Mode says where a match must lie.
type Mode uint8

// The modes.
const (
	Anywhere Mode = iota
	AtStart
	Whole
	Onward // anywhere, but not empty at the very start
)

// Find reports whether there is a match in text, from the given offset on.
func (p *Pattern) Find(m *Machine, text string, from int, mode Mode) bool {
	m.text, m.depth, m.Spans = text, 0, m.Spans[:0]
	m.leastEnd = [...]int{Whole: len(text), Onward: from + 1}[mode]
	for range 2 * (p.Groups + 1) {
		m.Spans = append(m.Spans, -1)
	}
	if mode == AtStart || mode == Whole || p.isAnchored {
		m.Spans[0] = from
		return p.match(m, from)
	}
	for at := p.nextStart(text, from); at >= 0 && m.Steps >= 0; at = p.nextStart(text, at+1) {
		if m.Spans[0] = at; p.match(m, at) {
			return true
		}
	}
	return false
}

// nextStart returns the first offset from at on where a match may start, or -1.
func (p *Pattern) nextStart(text string, at int) int {
	switch {
	case at > len(text):
	case p.prefix != "":
		if i := strings.Index(text[at:], p.prefix); i >= 0 {
			return at + i
		}
	case p.starts != nil:
		for starts := p.starts; at < len(text); at++ {
			if starts[text[at]] {
				return at
			}
		}
	default:
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at++
		}
		return at
	}
	return -1
}
