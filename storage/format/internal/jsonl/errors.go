package jsonl

import (
	"bytes"
	"strconv"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// Expectations that the messages treat apart.
const (
	anObject    = "an object"
	endOfLine   = "the end of the line"
	knownKey    = "a known key"
	lessNesting = "less nesting"
)

// fault is where a row left the grammar.
type fault struct {
	pos      int
	expected string
}

func (s *Scanner) fail(pos int, expected string) int {
	s.fault = fault{pos, expected}
	return failed
}

// lineError explains the fault in the line from start up to end.
func (s *Scanner) lineError(start, end int) *sqlerr.Error {
	rest := bytes.TrimRight(s.data[s.fault.pos:end], "\r")
	err := s.syntaxError(" at byte "+strconv.Itoa(s.fault.pos-start+1)+" of the line", rest)
	switch {
	case s.Messages || err.Hint != "":
	case len(rest) == 0:
		err.Hint = "The line is cut short. If objects span lines, set multiline = true."
	case s.fault.expected == endOfLine && rest[0] == '{':
		err.Hint = "If a line may hold several objects, set multiline = true."
	}
	return err
}

// reject explains the fault in the last row of g, which is not a line, and was found to stop at end.
func (s *Scanner) reject(g *grid.Grid, end int) {
	const maxShown = 256 // more than an excerpt takes
	if s.fault.pos >= end {
		g.RejectRow(sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid JSON: the object that starts here lacks its "}"`).
			WithHint("The input may be cut short."))
		return
	}
	rest := s.data[s.fault.pos:min(end, s.fault.pos+maxShown)]
	if i := bytes.IndexAny(rest, "\r\n"); i >= 0 {
		rest = rest[:i]
	}
	g.RejectRowAt(s.fault.pos, s.syntaxError("", rest))
}

// syntaxError shows rest, which follows the fault on its line.
func (s *Scanner) syntaxError(where string, rest []byte) *sqlerr.Error {
	if s.fault.expected == lessNesting {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "JSON is nested more than %d levels deep", MaxDepth)
	}
	if s.fault.expected == knownKey {
		return grid.NewColumnError("key", string(s.leads.key), "columns")
	}
	found := endOfLine
	if len(rest) > 0 {
		found = strconv.Quote(grid.Excerpt(vector.View(rest)))
	}
	err := sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid JSON%s: expected %s, found %s", where, s.fault.expected, found)
	if s.fault.expected == anObject {
		return err.WithHint("Each row is a JSON object, whose keys name its columns.")
	}
	return err
}
