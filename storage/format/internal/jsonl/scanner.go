// Package jsonl scans JSON objects whose keys name columns: one on each line, or else
// pretty-printed or in an array.
//
// Rows of one stream mostly look alike, so the scanner remembers the text that
// led from each value to the next, such as `,"price":`. When that text comes
// again, one comparison stands in for the parsing of a comma, a key and a colon
// and for the look-up of the column. Any other text goes through the grammar,
// and is remembered in turn.
package jsonl

import (
	"bytes"

	"github.com/millrace-sql/millrace/storage/format/internal/bytemask"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

var (
	stringStops = bytemask.Class{A: '"', B: '\\', Low: 0, High: ' ' - 1}
	nonDigits   = bytemask.Class{A: '9' + 1, B: '9' + 1, Low: '9' + 1, High: '0' - 1}
)

// failed is the position that a method returns after it has recorded a syntax error.
const failed = -1

// Scanner finds the values of some columns. It belongs to one goroutine.
type Scanner struct {
	// Messages says that each line stands for a message.
	Messages bool
	// Closed says that a key which names no column makes its row unreadable.
	Closed bool

	leads leadTable
	// spaces has a bit for each byte that is white space. A line break is, unless it ends rows.
	spaces uint64

	data        []byte // with its padding
	stringStops bytemask.Mask
	nonDigits   bytemask.Mask
	fault       fault
}

// NewScanner returns a scanner for the wanted columns, which are indexes of names.
func NewScanner(names []string, wanted []int) *Scanner {
	return &Scanner{leads: newLeadTable(names, wanted)}
}

func (s *Scanner) begin(g *grid.Grid, multiline bool) {
	if s.spaces = 1<<' ' | 1<<'\t' | 1<<'\r'; multiline {
		s.spaces |= 1 << '\n'
	}
	if multiline != s.leads.multiline {
		s.leads.multiline = multiline
		s.leads.forget()
	}
	s.data = g.Data[:len(g.Data)+grid.Padding]
	s.stringStops = s.stringStops.Mark(g.Data, stringStops)
	s.nonDigits = s.nonDigits.Mark(g.Data, nonDigits)
}

// Scan adds the lines of g.Data to g.
func (s *Scanner) Scan(g *grid.Grid) {
	s.begin(g, false)
	for pos := 0; pos < len(g.Data); {
		next := s.row(pos, g.AddRow(pos))
		if next == failed {
			next = pos + bytes.IndexByte(g.Data[pos:], '\n') + 1
			if s.data[s.rowStart(pos)] == '\n' {
				g.DropRow()
			} else {
				g.RejectRow(s.lineError(pos, next-1))
			}
		}
		pos = next
	}
}

// row scans the row at pos and returns the position after it. Where rows are lines, no
// position passes the line's end, since a line break is valid only after the closing brace.
func (s *Scanner) row(pos int, cells []grid.Cell) int {
	for last, begun := &s.leads.start, false; ; {
		if bytemask.HasAVX2 {
			last, pos, begun = usualMembersAVX2(s, last, pos, cells)
		} else {
			last, pos, begun = s.usualMembers(last, pos, cells)
		}
		switch {
		case last.closes:
			return pos
		case begun:
			start, end, kind, next := s.member(pos)
			if pos = next; pos == failed {
				return failed
			}
			last.fill(cells, start, end, kind)
		case s.findLead(last, pos) == nil:
			return failed
		}
	}
}

// member scans any value of a row's object, and returns its cell and the position after it.
func (s *Scanner) member(pos int) (start, end int, kind grid.Kind, next int) {
	pos = s.skipSpace(pos)
	switch s.data[pos] {
	case '"':
		next, kind = s.skipString(pos)
		return pos + 1, next - 1, kind, next
	case 'n':
		return 0, 0, grid.Null, s.skipWord(pos, "null")
	}
	next = s.skipValue(pos, 1)
	return pos, next, grid.Bare, next
}

// findLead returns the lead at pos, which was not the one expected after previous.
func (s *Scanner) findLead(previous *lead, pos int) *lead {
	opens := previous == &s.leads.start
	guess := s.leads.guess(s.data, pos)
	found := *guess
	if found.opens != opens || !found.startsAt(s.data, pos) || !found.restIsAt(s.data, pos) {
		if found = s.parseLead(pos, opens); found == nil {
			return nil
		}
		*guess = found
	}
	previous.next = found
	return found
}

// parseLead reads from the start of a line, or else the end of a value, up to the next value or line.
func (s *Scanner) parseLead(start int, opens bool) *lead {
	var pos int
	if opens {
		if pos = s.rowStart(start); s.data[pos] != '{' {
			s.fail(pos, anObject)
			return nil
		}
		if pos = s.skipSpace(pos + 1); s.data[pos] == '}' {
			return s.parseClose(start, pos, opens)
		}
	} else {
		switch pos = s.skipSpace(start); s.data[pos] {
		case '}':
			return s.parseClose(start, pos, opens)
		case ',':
			pos = s.skipSpace(pos + 1)
		default:
			s.fail(pos, `"," or "}"`)
			return nil
		}
	}
	keyEnd, value := s.skipKey(pos)
	if value == failed {
		return nil
	}
	if key := s.data[pos+1 : keyEnd-1]; s.Closed {
		// Every column is wanted, so only a new key has no slot.
		if slot, _ := s.leads.slotOf(key); slot < 0 {
			s.fail(pos, knownKey)
			return nil
		}
	}
	return s.leads.intern(s.data[start:value], s.data[pos+1:keyEnd-1], opens, false)
}

func (s *Scanner) parseClose(start, brace int, opens bool) *lead {
	if s.leads.multiline {
		return s.leads.intern(s.data[start:brace+1], nil, opens, true)
	}
	end := s.skipSpace(brace + 1)
	if s.data[end] != '\n' {
		s.fail(end, endOfLine)
		return nil
	}
	return s.leads.intern(s.data[start:end+1], nil, opens, true)
}

// rowStart skips what may precede an object. Files that were joined together have byte-order marks inside.
func (s *Scanner) rowStart(pos int) int {
	return s.skipSpace(len(s.data) - len(bytes.TrimPrefix(s.data[pos:], []byte("\ufeff"))))
}
