package pattern

var (
	textStart = &assertion{func(_ *Machine, at int) bool { return at == 0 }}
	textEnd   = &assertion{func(m *Machine, at int) bool { return at == len(m.text) }}
)

func (s *set) precedes(m *Machine, at int) bool { return at > 0 && s.width(m, m.back(at)) > 0 }

func caret(flags Flags) *assertion {
	if flags&Multiline == 0 {
		return textStart
	}
	newline := newSet(flags, false, endsLine(flags))
	return &assertion{func(m *Machine, at int) bool { return at == 0 || newline.precedes(m, at) }}
}

func dollar(flags Flags) *assertion {
	switch {
	case flags&Multiline != 0:
		newline := newSet(flags, false, endsLine(flags))
		return &assertion{func(m *Machine, at int) bool { return at == len(m.text) || newline.width(m, at) > 0 }}
	case flags&JavaScript != 0:
		return textEnd
	}
	return &assertion{func(m *Machine, at int) bool { return at == len(m.text) || m.text[at:] == "\n" }}
}

func wordBoundary(flags Flags, wanted bool) *assertion {
	word := newSet(flags, false, class('w', flags))
	return &assertion{func(m *Machine, at int) bool { return word.precedes(m, at) != (word.width(m, at) > 0) == wanted }}
}

// lookaround tests body from so many characters back.
func lookaround(body node, behind int, wanted bool) *assertion {
	match := body.compile(func(*Machine, int) bool { return true })
	return &assertion{func(m *Machine, at int) bool {
		for range behind {
			if at == 0 {
				return !wanted
			}
			at = m.back(at)
		}
		return match(m, at) == wanted
	}}
}

// fixedWidth returns how many characters every match of n has, or -1 if they differ.
func fixedWidth(n node) (width int) {
	switch n := n.(type) {
	case literal:
		return len([]rune(n))
	case *set:
		return 1
	case *repeat:
		if width = fixedWidth(n.body); width < 0 || n.min != n.max {
			return -1
		}
		return width * n.min
	case sequence:
		for _, part := range n {
			each := fixedWidth(part)
			if width += each; each < 0 {
				return -1
			}
		}
	case alternation:
		width = fixedWidth(n[0])
		for _, choice := range n[1:] {
			if fixedWidth(choice) != width {
				return -1
			}
		}
	}
	return width
}
