// Package delimited scans CSV and its kin.
//
// The grammar is RFC 4180's, loosened for files that people type: spaces around
// a cell are not part of it, and a quote is special only at the start of a cell.
package delimited

import (
	"bytes"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/format/internal/bytemask"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

const quote = '"'

// Shape is how the records of one stream are laid out.
type Shape struct {
	Delimiter, Newline byte
	// Columns has the declared column of each cell of a record, or -1.
	Columns []int
	// MinCells leaves out the cells at the end of the header that have no name.
	MinCells int
	// FromHeader says that a header gave the columns.
	FromHeader bool
	// KeepsEmpty says that a record of only empty cells is a row of NULLs, and no padding.
	KeepsEmpty bool
}

// isSpace reports whether c may pad a cell.
func (s *Shape) isSpace(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\t' || c == '\r') && c != s.Delimiter && c != s.Newline
}

func (s *Shape) endsCell(c byte) bool { return c == s.Delimiter || c == s.Newline }

// closingQuote returns the position of the quote that ends the cell opened at
// open, or -1, and whether doubled quotes come before it.
func closingQuote(data []byte, open int) (int, grid.Kind) {
	kind := grid.Quoted
	for pos := open + 1; ; pos, kind = pos+2, grid.Escaped {
		i := bytes.IndexByte(data[pos:], quote)
		if i < 0 {
			return -1, kind
		}
		if pos += i; pos+1 == len(data) || data[pos+1] != quote {
			return pos, kind
		}
	}
}

// Unescape appends the text that the inside of a quoted cell stands for.
func Unescape(dst, escaped []byte) ([]byte, error) {
	for {
		i := bytes.IndexByte(escaped, quote)
		if i < 0 {
			return append(dst, escaped...), nil
		}
		dst, escaped = append(dst, escaped[:i+1]...), escaped[i+2:]
	}
}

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
	ends := bytemask.Class{A: shape.Delimiter, B: shape.Newline, Low: shape.Newline, High: shape.Newline}
	*t = tokenizer{Shape: shape, data: data, cellEnds: t.cellEnds.Mark(data, ends)}
}

// cell reads the cell at pos, and returns the position of the delimiter or line break after it.
func (t *tokenizer) cell(pos int) (grid.Cell, int) {
	for t.isSpace(t.data[pos]) {
		pos++
	}
	if t.data[pos] == quote {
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
	end, kind := closingQuote(t.data, open)
	if end < 0 {
		end = len(t.data) - 1
		t.fault = sqlerr.New(sqlerr.BadFileFormat, "unterminated CSV quoted field: %q", grid.Excerpt(string(t.data[open:end])))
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
				grid.Excerpt(string(t.data[open:stop]))).WithHint(`Inside a quoted field, a quote is written twice: "".`)
		}
	}
	return grid.Cell{Start: int32(open + 1), End: int32(end), Kind: kind}, stop
}

// Scanner finds the cells of some columns. It belongs to one goroutine.
type Scanner struct {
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
	s.reset(shape, g.Data)
	s.cellSlots = s.cellSlots[:0]
	for _, column := range shape.Columns {
		slot := -1
		if column >= 0 {
			slot = s.columnSlots[column]
		}
		s.cellSlots = append(s.cellSlots, slot)
	}
	for pos := 0; pos < len(g.Data); {
		var count, filled int
		pos, count, filled = s.record(pos, g.AddRow(pos))
		switch {
		case s.fault != nil:
			g.RejectRow(s.fault)
		case filled == 0 && !shape.KeepsEmpty:
			g.DropRow()
		case count < shape.MinCells || filled > len(shape.Columns):
			g.RejectRow(shape.countError(count))
		}
		g.Lines += s.quotedLines
		s.quotedLines, s.fault = 0, nil
	}
}

// record reads the record at pos. It counts its cells, and those up to the last that is not empty.
func (s *Scanner) record(pos int, cells []grid.Cell) (next, count, filled int) {
	data, slots, newline := s.data, s.cellSlots, s.Newline
	for {
		var cell grid.Cell
		stop := s.cellEnds.Next(pos)
		if stop > pos && data[pos] > quote && data[stop-1] > ' ' {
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
