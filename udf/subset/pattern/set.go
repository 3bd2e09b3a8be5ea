package pattern

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/udf/subset/chars"
)

// set matches one character.
type set struct {
	ascii [256]bool
	// members say which other characters it has, or lacks if it is negated.
	members []func(rune) bool
	negated bool
	// doubts, if set, names the characters on which an interpreter may differ.
	doubts func(rune) bool
}

func newSet(flags Flags, negated bool, members ...func(rune) bool) *set {
	s := &set{members: members, negated: negated}
	for r := range rune(utf8.RuneSelf) {
		otherCase := r
		if flags&IgnoreCase != 0 && unicode.IsLetter(r) {
			otherCase ^= 'a' - 'A'
		}
		s.ascii[r] = (s.lists(r) || s.lists(otherCase)) != negated
	}
	if flags&(JavaScript|ASCII) == 0 {
		s.doubts = func(r rune) bool {
			// Python folds these four onto letters of ASCII.
			return !chars.IsSettled(r) || flags&IgnoreCase != 0 && (r == 'İ' || r == 'ı' || r == 'ſ' || r == '\u212a')
		}
	}
	return s
}

func (s *set) lists(r rune) bool {
	return slices.ContainsFunc(s.members, func(has func(rune) bool) bool { return has(r) })
}

// width returns the length of the character at an offset, or 0 if that is not in the set.
func (s *set) width(m *Machine, at int) int {
	switch {
	case at >= len(m.text):
		return 0
	case s.ascii[m.text[at]]:
		return 1
	case m.text[at] < utf8.RuneSelf:
		return 0
	}
	return s.wideWidth(m, at)
}

func (s *set) wideWidth(m *Machine, at int) int {
	r, size := utf8.DecodeRuneInString(m.text[at:])
	if s.doubts != nil && s.doubts(r) {
		m.Steps = -1
	}
	if s.lists(r) == s.negated {
		return 0
	}
	return size
}

func between(low, high rune) func(rune) bool {
	return func(r rune) bool { return r >= low && r <= high }
}

// class returns the meaning of \d, \s or \w, or of their capitals, and nil for other letters.
func class(letter rune, flags Flags) func(rune) bool {
	var has func(rune) bool
	isNarrow := flags&(JavaScript|ASCII) != 0
	switch letter {
	case 'D', 'S', 'W':
		opposite := class(unicode.ToLower(letter), flags)
		return func(r rune) bool { return !opposite(r) }
	case 'd':
		has = unicode.IsDigit
	case 'w':
		has = func(r rune) bool { return r == '_' || chars.IsAlphanumeric(r) }
	case 's':
		if flags&JavaScript != 0 {
			return chars.IsJavaScriptSpace
		}
		if has = chars.IsPythonSpace; isNarrow {
			has = unicode.IsSpace
		}
	default:
		return nil
	}
	if isNarrow {
		return func(r rune) bool { return r < utf8.RuneSelf && has(r) }
	}
	return has
}

func endsLine(flags Flags) func(rune) bool {
	return func(r rune) bool {
		return r == '\n' || flags&JavaScript != 0 && (r == '\r' || r == '\u2028' || r == '\u2029')
	}
}
