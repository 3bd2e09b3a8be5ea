package datetime

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// strftimePatterns holds the template of each letter that may follow a percent sign.
var strftimePatterns = [...]string{
	'Y': "YYYY", 'y': "YY", 'm': "MM", 'b': "Mon", 'h': "Mon", 'B': "Month", 'd': "DD", 'e': "DD", 'j': "DDD", 'a': "Dy", 'A': "Day",
	'H': "HH24", 'I': "HH12", 'p': "AM", 'M': "MI", 'S': "SS", 'f': "US", 'g': "MS", 'z': "TZHTZM",
	'F': "YYYY-MM-DD", 'D': "MM/DD/YY", 'T': "HH24:MI:SS", 'R': "HH24:MI", '%': "%",
}

// CompileStrftimeTemplate compiles a format such as %d/%m/%Y, as C, Python and DuckDB write them, for reading.
func CompileStrftimeTemplate(format string) (t Template, _ error) {
	for format != "" {
		_, size := utf8.DecodeRuneInString(format)
		if format[0] != '%' {
			t, format = append(t, templateNode{text: format[:size], quoted: !isSeparator(format[0])}), format[size:]
			continue
		}
		format = strings.TrimPrefix(format[1:], "-")
		letter := int(byteAt(format, 0))
		if letter >= len(strftimePatterns) || strftimePatterns[letter] == "" {
			return nil, sqlerr.Unsupported(sqlerr.Pos{}, "the date pattern %"+format[:min(1, len(format))])
		}
		t, format = append(t, CompileTemplate(strftimePatterns[letter])...), format[1:]
	}
	return t, nil
}

// HasYear reports whether t reads a year of at least two digits.
func (t Template) HasYear() bool {
	return slices.ContainsFunc(t, func(n templateNode) bool { return (n.slot == yearSlot || n.slot == isoYearSlot) && n.width > 1 })
}

// ParseWhole reads a timestamp in data that others wrote. Unlike to_timestamp, it refuses text that goes on past t,
// or that stops short of anything but a fraction of a second. Unless isInstant is set, it ignores zone and any offset.
func (t Template) ParseWhole(text string, zone *time.Location, isInstant bool) (int64, error) {
	s := scanner{rest: text}
	if last := len(t) - 1; last > 0 && t[last].slot == offsetMinuteSlot && t[last-1].slot == offsetHourSlot {
		s.rest = compactOffset(text)
	}
	days, clock, err := s.scan(t)
	switch {
	case err != nil:
		return 0, explain(err, "timestamp", text)
	case s.rest != "":
		return 0, badFormat("the format does not cover %q", s.rest)
	case slices.ContainsFunc(t[s.nodes:], func(n templateNode) bool { return n.slot != literalSlot && n.slot != fractionSlot }):
		return 0, badFormat("the text ends before the format does")
	case s.hasZero(t):
		return 0, explain(errFieldRange, "timestamp", text)
	case !isInstant:
		zone, s.offsetSign = nil, 0
	}
	return s.instant(days, clock, zone)
}

// hasZero reports a year, month or day of 0, which to_timestamp takes for one that is not given.
func (s *scanner) hasZero(t Template) bool {
	return slices.ContainsFunc(t, func(n templateNode) bool {
		return (n.slot == yearSlot || n.slot == monthSlot || n.slot == daySlot) && s.values[n.slot] == 0
	})
}

// compactOffset respells a final Z or +01:00 as +0000 or +0100.
func compactOffset(text string) string {
	if before, ok := strings.CutSuffix(text, "Z"); ok {
		return before + "+0000"
	}
	if at := len(text) - len("+01:00"); at >= 0 && (text[at] == '+' || text[at] == '-') && text[at+3] == ':' {
		return text[:at+3] + text[at+4:]
	}
	return text
}
