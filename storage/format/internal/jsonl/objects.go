package jsonl

import (
	"bytes"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// place is where a scanner stands between the rows of an array.
type place uint8

const (
	outside place = iota
	afterBracket
	afterRow
	afterComma
)

// ScanObjects adds the rows of g.Data, which is in a style other than Lines and need not end
// in a line break, to g. Last says that the stream ends there.
func (s *Scanner) ScanObjects(g *grid.Grid, style Style, last bool) {
	s.begin(g, true)
	s.data[len(g.Data)] = 0 // it ends every construct
	counted := 0
	countLines := func(pos int) {
		g.Lines += bytes.Count(g.Data[counted:pos], []byte("\n"))
		counted = pos
	}
	// A block starts where the stream does, or else after a row.
	at, pos := afterRow, s.rowStart(0)
	if s.data[pos] == '[' {
		at = outside
	}
	for ; pos < len(g.Data); pos = s.rowStart(pos) {
		if next, ok := at.past(s.data[pos], style); ok {
			at, pos = next, pos+1
			continue
		}
		countLines(pos)
		cells, start := g.BeginRow(pos), pos
		if style == Array && (at == afterRow || at == outside) && s.data[pos] == '{' {
			s.fail(pos, map[place]string{afterRow: `"," or "]"`, outside: `"["`}[at])
			s.reject(g, pos+1)
			at = afterComma
		} else if at, pos = afterRow, s.row(pos, cells); pos == failed {
			fault := s.fault
			pos = s.skipMalformed(start, len(g.Data))
			s.fault = fault
			if s.reject(g, pos); s.data[start] == '[' {
				at = afterBracket
			}
		}
		g.Ends = append(g.Ends, int32(pos))
	}
	if last && style == Array && at != outside && g.Faults[len(g.Rows)-1] == nil {
		end := max(counted, len(bytes.TrimRight(g.Data, whiteSpace)))
		countLines(end)
		g.BeginRow(end)
		g.Ends = append(g.Ends, int32(end))
		g.RejectRow(sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid JSON: the input ends before the "]" of its array`).
			WithHint("The input may be cut short."))
	}
	countLines(len(g.Data))
}

// past returns the place after c, if c may stand between rows there.
func (p place) past(c byte, style Style) (place, bool) {
	switch c {
	case ',':
		return afterComma, p == afterRow
	case '[':
		return afterBracket, style == Array && p == outside
	case ']':
		return outside, style == Array && (p == afterRow || p == afterBracket)
	}
	return p, false
}

// skipMalformed returns where to go on after what stands at start, which is no row.
func (s *Scanner) skipMalformed(start, size int) int {
	switch s.data[start] {
	case ',', '[', ']':
		return start + 1
	case '{':
	default:
		if end := s.skipValue(start, 1); end != failed {
			return end
		}
	}
	// The search widens step by step, so that many bad rows take linear time.
	for window := 1 << 10; ; window *= 4 {
		data := s.data[:min(size, start+window)]
		if end := firstEnd(data[start:]); end > 0 {
			return beforeNextRow(data[:start+end], start)
		}
		if end := beforeNextRow(data, start); end < len(data) || end == size {
			return end
		}
	}
}
