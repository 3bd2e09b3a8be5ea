package lineedit

import (
	"fmt"
	"regexp"
	"strings"
)

// History is the earlier entries, oldest first.
type History struct{ entries []string }

// Add appends an entry, and reports whether it has: one that is blank, or the same as the last, is left out.
func (h *History) Add(entry string) bool {
	if strings.TrimSpace(entry) == "" || len(h.entries) > 0 && h.entries[len(h.entries)-1] == entry {
		return false
	}
	h.entries = append(h.entries, entry)
	return true
}

// search is the state of Ctrl-R.
type search struct {
	before buffer
	wanted buffer
	at     int // the entry that was last found
	failed bool
}

func (s *search) prompt() string {
	if s.failed {
		return fmt.Sprintf("(failed reverse-i-search)`%s': ", s.wanted.text)
	}
	return fmt.Sprintf("(reverse-i-search)`%s': ", s.wanted.text)
}

// searchKey reports whether a key belongs to the search. Any other ends it, and acts on the entry that was found.
func (e *entry) searchKey(k key) bool {
	s, entries := e.search, e.History.entries
	switch k.name {
	case typed, pasted:
		s.wanted.insert(strings.ReplaceAll(k.text, "\n", " "))
		e.find(min(s.at, len(entries)-1), -1)
	case "backspace":
		s.wanted.cut(s.wanted.characterBefore())
		e.find(len(entries)-1, -1)
	case "C-r":
		e.find(s.at-1, -1)
	case "C-s":
		e.find(s.at+1, +1)
	case "C-g":
		e.buffer, e.search = s.before, nil
	default:
		found := e.buffer
		e.buffer, e.search = s.before, nil
		if s.at < len(entries) {
			e.recall(s.at)
			e.buffer = found
		}
		return false
	}
	return true
}

// find shows the first entry that has the wanted text, in any case, going by step from the given index.
func (e *entry) find(from, step int) {
	s, entries := e.search, e.History.entries
	wanted := regexp.MustCompile("(?i)" + regexp.QuoteMeta(strings.ToValidUTF8(s.wanted.text, "")))
	for i := from; i >= 0 && i < len(entries); i += step {
		if match := wanted.FindStringIndex(entries[i]); match != nil {
			s.at, s.failed, e.buffer = i, false, buffer{entries[i], match[0]}
			return
		}
	}
	s.failed = true
}
