package pattern

import (
	"iter"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Flags are the options of a regular expression.
type Flags struct {
	Global bool // g: every match, not only the first
	Fold   bool // i

	literal, expanded           bool
	stopsAtNewline, lineAnchors bool
}

// ParseFlags reads option letters.
func ParseFlags(letters string) (flags Flags, err error) {
	for _, letter := range letters {
		if letter == 'g' {
			flags.Global = true
		} else if err := flags.set(letter); err != nil {
			return flags, err
		}
	}
	return flags, nil
}

func (f *Flags) set(letter rune) error {
	switch letter {
	case 'i', 'c':
		f.Fold = letter == 'i'
	case 'x', 't':
		f.expanded = letter == 'x'
	case 'q':
		f.literal = true
	case 'm', 'n', 'p', 's', 'w':
		f.stopsAtNewline, f.lineAnchors = letter != 's' && letter != 'w', letter != 's' && letter != 'p'
	case 'b', 'e':
		return unsupported("the POSIX syntax option " + string(letter))
	default:
		return sqlerr.New(sqlerr.InvalidParameterValue, "invalid regular expression option: \"%c\"", letter)
	}
	return nil
}

// Regexp is a compiled regular expression. It learns from the texts that it searches, so it belongs to one goroutine.
type Regexp struct {
	re *regexp.Regexp
	// resumed is any one character and then the expression. It searches from the
	// middle of a text when ^ or \y needs to see what comes before.
	resumed *regexp.Regexp
	// shortest says that a match must be cut down to the shortest one with its start.
	shortest bool
	needle   needle
	// isLongest says that re prefers the longest match, as searcher does.
	isLongest bool
	searches  int
	searcher  *searcher
}

// maxPatternBytes bounds the work of compiling.
const maxPatternBytes = 256 << 10

// Compile compiles one of PostgreSQL's advanced regular expressions.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	if len(pattern) > maxPatternBytes {
		return nil, errTooComplex
	}
	t := translator{Flags: flags, rest: pattern}
	whole, err := t.translate()
	if err != nil {
		return nil, err
	}
	compile := func(source string) (*regexp.Regexp, error) {
		re, err := regexp.Compile(source)
		if err != nil {
			return nil, errTooComplex // the translation is well-formed, so only its size can be at fault
		}
		if whole.prefers != shortest {
			re.Longest()
		}
		return re, nil
	}
	r := &Regexp{shortest: whole.prefers == shortest && !t.looksAhead, needle: needleOf(whole.source), isLongest: whole.prefers != shortest}
	if r.re, err = compile(whole.source); err == nil && t.looksBehind {
		r.resumed, err = compile("(?s:.)(" + whole.source + ")")
	}
	return r, err
}

// Match reports whether any part of text matches.
func (r *Regexp) Match(text string) bool {
	from := r.needle.earliest(text, 0)
	if from < 0 {
		return false
	}
	if r.hasSearcher() {
		if found, ok := r.searcher.match(text, from); ok {
			return found
		}
	}
	return r.re.MatchString(text)
}

// hasSearcher counts a search.
func (r *Regexp) hasSearcher() bool {
	if r.searches++; r.searches == searchesBeforeAutomata {
		r.searcher = newSearcher(r.re.String())
	}
	return r.searcher != nil && !r.searcher.isFull
}

// Groups returns the number of capturing groups.
func (r *Regexp) Groups() int { return r.re.NumSubexp() }

// Spans holds the byte offsets of a match, and then of each group, in pairs.
type Spans []int

// Group returns the offsets of a group, or of the whole match for 0, if it took part in the match.
func (s Spans) Group(n int) (start, end int, ok bool) {
	if 2*n >= len(s) || s[2*n] < 0 {
		return 0, 0, false
	}
	return s[2*n], s[2*n+1], true
}

// Matches yields the matches that start at the byte offset from or later. Unlike
// in Go, an empty match may directly follow another match. Each is valid until the next search.
func (r *Regexp) Matches(text string, from int) iter.Seq[Spans] {
	return func(yield func(Spans) bool) {
		for from <= len(text) {
			match := r.search(text, from)
			if match != nil && r.shortest {
				match = r.shorten(text, match)
			}
			if match == nil || !yield(match) {
				return
			}
			if from = match[1]; match[0] == from {
				_, size := utf8.DecodeRuneInString(text[from:])
				from += max(size, 1)
			}
		}
	}
}

func (r *Regexp) search(text string, from int) Spans {
	if from = r.needle.earliest(text, from); from < 0 {
		return nil
	}
	if r.isLongest && r.hasSearcher() {
		if match, ok := r.searcher.search(text, from); ok {
			return match
		}
	}
	var match Spans
	if from == 0 || r.resumed == nil {
		match = r.re.FindStringSubmatchIndex(text[from:])
	} else {
		_, size := utf8.DecodeLastRuneInString(text[:from])
		from -= size
		if match = r.resumed.FindStringSubmatchIndex(text[from:]); match != nil {
			match = match[2:]
		}
	}
	for i, offset := range match {
		if offset >= 0 {
			match[i] += from
		}
	}
	return match
}

// shorten finds the least prefix of text in which a match still has the same start.
func (r *Regexp) shorten(text string, match Spans) Spans {
	start := match[0]
	matchesWithin := func(length int) bool {
		for length > 0 && !utf8.RuneStart(text[start+length]) {
			length--
		}
		shorter := r.search(text[:start+length], start)
		if shorter == nil || shorter[0] != start {
			return false
		}
		match = shorter
		return true
	}
	if match[1] > start && matchesWithin(match[1]-start-1) {
		sort.Search(match[1]-start, matchesWithin)
	}
	return match
}

// AppendReplaced appends text with its nth match from the byte offset from
// replaced, or every match if nth is 0. In the replacement, \1 to \9 stand for
// groups and \& for the match.
func (r *Regexp) AppendReplaced(dst []byte, text, replacement string, from, nth int) ([]byte, error) {
	copied, count := 0, 0
	for match := range r.Matches(text, from) {
		if count++; count < nth {
			continue
		}
		dst, copied = match.expand(append(dst, text[copied:match[0]]...), text, replacement), match[1]
		if len(dst) > vector.MaxHeapBytes {
			return nil, vector.ErrTooLarge
		}
		if count == nth {
			break
		}
	}
	return append(dst, text[copied:]...), nil
}

func (s Spans) expand(dst []byte, text, replacement string) []byte {
	for len(dst) <= vector.MaxHeapBytes {
		at := strings.IndexByte(replacement, '\\')
		if at < 0 || at == len(replacement)-1 {
			return append(dst, replacement...)
		}
		dst = append(dst, replacement[:at]...)
		switch c := replacement[at+1]; {
		case c == '&':
			dst = append(dst, text[s[0]:s[1]]...)
		case c >= '1' && c <= '9':
			start, end, _ := s.Group(int(c - '0'))
			dst = append(dst, text[start:end]...)
		case c == '\\':
			dst = append(dst, c)
		default:
			dst = append(dst, '\\', c)
		}
		replacement = replacement[at+2:]
	}
	return dst
}
