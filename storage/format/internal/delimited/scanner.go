// Package delimited scans CSV and its kin.
//
// The grammar is RFC 4180's, loosened for files that people type: spaces around
// a cell are not part of it, and a quote is special only at the start of a cell.
package delimited

import (
	"bytes"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/internal/bytemask"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// Shape is how the records of one stream are laid out.
type Shape struct {
	Syntax
	Delimiter, Newline byte
	// Columns has the declared column of each cell of a record, or -1.
	Columns []int
	// MinCells leaves out the cells at the end of the header that have no name.
	MinCells int
	// FromHeader says that a header gave the columns.
	FromHeader bool
	// KeepsEmpty says that a record of only empty cells is a row of NULLs, and no padding.
	KeepsEmpty bool
	// Unknown is the first name in the header that no inferred column has, or "".
	Unknown string
}

// isSpace reports whether c may pad a cell.
func (s *Shape) isSpace(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\t' || c == '\r') && c != s.Delimiter && c != s.Newline
}

func (s *Shape) endsCell(c byte) bool { return c == s.Delimiter || c == s.Newline }

// tokenizer finds the cells of data, which ends in a line break.
type tokenizer struct {
	*Shape
	data     []byte
	cellEnds bytemask.Mask
	// quotedLines and fault are of the cells read since they were last cleared.
	quotedLines int
	fault       *sqlerr.Error
}

func (t *tokenizer) reset(shape *Shape, data []byte) {
	ends := bytemask.Of(shape.Delimiter, shape.Newline)
	*t = tokenizer{Shape: shape, data: data, cellEnds: t.cellEnds.Mark(data, ends)}
}

// cell reads the cell at pos, and returns the position of the delimiter or line break after it.
func (t *tokenizer) cell(pos int) (grid.Cell, int) {
	for t.isSpace(t.data[pos]) {
		pos++
	}
	if t.data[pos] == t.quote() && !t.NoQuotes {
		return t.quotedCell(pos)
	}
	stop := t.cellEnds.Next(pos)
	if stop == pos {
		return grid.Cell{}, stop
	}
	end := stop
	for t.isSpace(t.data[end-1]) {
		end--
	}
	return grid.Cell{Start: int32(pos), End: int32(end), Kind: grid.Bare}, stop
}

func (t *tokenizer) quotedCell(open int) (grid.Cell, int) {
	end, kind := t.closingQuote(t.data, open)
	if end < 0 {
		end = len(t.data) - 1
		t.fault = sqlerr.New(sqlerr.BadFileFormat, "unterminated CSV quoted field: %q", grid.Excerpt(vector.View(t.data[open:end]))).
			WithHint("If quotes are ordinary characters here, set quote = 'none'.")
		t.quotedLines += bytes.Count(t.data[open:end], []byte{t.Newline})
		return grid.Cell{}, end
	}
	stop := t.cellEnds.Next(open)
	if stop < end {
		t.quotedLines += bytes.Count(t.data[stop:end], []byte{t.Newline})
		stop = t.cellEnds.Next(end)
	}
	for _, c := range t.data[end+1 : stop] {
		if !t.isSpace(c) && t.fault == nil {
			t.fault = sqlerr.New(sqlerr.BadFileFormat, "text follows the closing quote of a CSV field: %q",
				grid.Excerpt(vector.View(t.data[open:stop]))).
				WithHint(`Inside a quoted field, a quote is written twice. If it follows a backslash, set escape = '\'; if quotes are ordinary characters, set quote = 'none'.`)
		}
	}
	return grid.Cell{Start: int32(open + 1), End: int32(end), Kind: kind}, stop
}

// Scanner finds the cells of some columns. It belongs to one goroutine.
type Scanner struct {
	// Closed says that the rows under a header with an Unknown name are unreadable.
	Closed bool

	tokenizer
	columnSlots []int
	cellSlots   []int
}

// NewScanner returns a scanner for the wanted ones of the declared columns.
func NewScanner(declared int, wanted []int) *Scanner {
	return &Scanner{columnSlots: grid.Slots(declared, wanted)}
}

// Scan adds the records of g.Data to g.
func (s *Scanner) Scan(g *grid.Grid, shape *Shape) {
	s.begin(g, shape)
	s.records(g, 0)
}

// ScanMessages adds a row to g for each run of g.Data up to one of ends, which counts as one line.
func (s *Scanner) ScanMessages(g *grid.Grid, shape *Shape, ends []int) {
	s.begin(g, shape)
	start := 0
	for i, end := range ends {
		if rows, size := len(g.Rows), len(bytes.TrimRight(g.Data[start:end], "\r\n")); size > 0 {
			s.data = g.Data[:start+size+bytes.IndexByte(g.Data[start+size:], shape.Newline)+1]
			if s.records(g, start); len(g.Rows) > rows+1 {
				g.DropRowsFrom(rows + 1)
				g.RejectRow(sqlerr.New(sqlerr.BadFileFormat, "the message holds more than one CSV record"))
			}
		}
		start, g.Lines = end, i+1
	}
}

func (s *Scanner) begin(g *grid.Grid, shape *Shape) {
	s.reset(shape, g.Data)
	s.cellSlots = s.cellSlots[:0]
	for _, column := range shape.Columns {
		slot := -1
		if column >= 0 {
			slot = s.columnSlots[column]
		}
		s.cellSlots = append(s.cellSlots, slot)
	}
}

func (s *Scanner) records(g *grid.Grid, pos int) {
	for pos < len(s.data) {
		if s.isComment(s.data[pos]) {
			pos += bytes.IndexByte(s.data[pos:], s.Newline) + 1
			g.Lines++
			continue
		}
		var count, filled int
		pos, count, filled = s.record(pos, g.AddRow(pos))
		switch {
		case s.fault != nil:
			g.RejectRow(s.fault)
		case filled == 0 && !s.KeepsEmpty:
			g.DropRow()
		case count < s.MinCells || filled > len(s.Columns):
			g.RejectRow(s.countError(count))
		case s.Closed && s.Unknown != "":
			g.RejectRow(grid.NewColumnError("column", s.Unknown, "columns"))
		}
		g.Lines += s.quotedLines
		s.quotedLines, s.fault = 0, nil
	}
}

// record reads the record at pos. It counts its cells, and those up to the last that is not empty.
func (s *Scanner) record(pos int, cells []grid.Cell) (next, count, filled int) {
	data, slots, newline, quote := s.data, s.cellSlots, s.Newline, s.quote()
	for {
		var cell grid.Cell
		stop := s.cellEnds.Next(pos)
		if stop > pos && data[pos] > ' ' && data[pos] != quote && data[stop-1] > ' ' {
			cell = grid.Cell{Start: int32(pos), End: int32(stop), Kind: grid.Bare}
		} else {
			cell, stop = s.cell(pos)
		}
		if cell.Kind != grid.Null {
			filled = count + 1
			if count < len(slots) && slots[count] >= 0 {
				cells[slots[count]] = cell
			}
		}
		pos, count = stop+1, count+1
		if data[stop] == newline {
			return pos, count, filled
		}
	}
}

func (s *Shape) countError(count int) *sqlerr.Error {
	model := "the source declares"
	if s.FromHeader {
		model = "the header has"
	}
	err := sqlerr.New(sqlerr.BadFileFormat, "wrong number of cells: the row has %d, and %s %d", count, model, s.MinCells)
	if count > s.MinCells {
		return err.WithHint("A value that contains %q must be in double quotes.", s.Delimiter)
	}
	return err
}
