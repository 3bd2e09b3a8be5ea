package pgcopy

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// Shape is how the rows of one stream are laid out. It is immutable.
type Shape struct {
	*Dialect
	Newline byte
	// order has the column of each cell of a row.
	order []int
	// stops has the bytes at which a run of plain text ends.
	stops [256]bool
}

// Begin returns the shape of a stream that starts with head, and where its rows start.
// It returns nil if it needs a longer head or, if that is final, there is no header.
func (d *Dialect) Begin(head []byte, final bool) (_ *Shape, start int, _ error) {
	newline := d.newlineOf(head, final)
	if newline == 0 {
		return nil, 0, nil
	}
	s := &Shape{Dialect: d, Newline: newline}
	s.stops[newline], s.stops[d.Delimiter], s.stops[d.opener()] = true, true, true
	for column := range d.Columns {
		s.order = append(s.order, column)
	}
	if d.Header == NoHeader {
		return s, 0, nil
	}
	data := head
	if final && len(head) > 0 {
		data = append(slices.Clip(head), newline)
	}
	start = s.rowEnd(data)
	if start == 0 && len(data) > len(head) {
		return nil, 0, unterminated()
	}
	if start == 0 || s.startsWithMarker(data) {
		return nil, 0, nil
	}
	return s, min(start, len(head)), s.readHeader(data[:start])
}

// newlineOf returns the byte that ends the first row, or 0 if head does not tell yet.
func (d *Dialect) newlineOf(head []byte, final bool) byte {
	lf, cr := (&Shape{Dialect: d, Newline: '\n'}).rowEnd(head), (&Shape{Dialect: d, Newline: '\r'}).rowEnd(head)
	switch {
	case cr > 0 && (cr+1 < lf || lf == 0 && (final || cr < len(head))):
		return '\r'
	case lf > 0 || final:
		return '\n'
	}
	return 0
}

// opener is the byte that changes the meaning of what follows it.
func (d *Dialect) opener() byte {
	if d.CSV {
		return d.Quote
	}
	return '\\'
}

func (s *Shape) readHeader(line []byte) error {
	var names []string
	for pos := 0; pos < len(line); {
		cell, stop := s.cell(line, pos)
		name, _ := s.Unescape(nil, line[cell.Start:cell.End])
		names, pos = append(names, string(name)), stop+1
	}
	if s.Header == MatchHeader {
		return s.matchHeader(names)
	}
	order := make([]int, len(names))
	for i, name := range names {
		order[i] = slices.IndexFunc(s.Columns, func(f types.Field) bool { return strings.EqualFold(f.Name, strings.TrimSpace(name)) })
	}
	if s.ByName && slices.Equal(slices.Sorted(slices.Values(order)), s.order) {
		s.order = order
	}
	return nil
}

func (s *Shape) matchHeader(names []string) error {
	if len(names) != len(s.Columns) {
		return sqlerr.New(sqlerr.BadFileFormat, "wrong number of fields in header line: got %d, expected %d", len(names), len(s.Columns))
	}
	for i, name := range names {
		if name != s.Columns[i].Name {
			return sqlerr.New(sqlerr.BadFileFormat, "column name mismatch in header line field %d: got %q, expected %q",
				i+1, grid.Excerpt(name), s.Columns[i].Name)
		}
	}
	return nil
}

// skip returns the position after the escape or the quoted text that opens at pos, or len(data) if that is not closed before the end.
func (s *Shape) skip(data []byte, pos int) int {
	if !s.CSV {
		return min(pos+2, len(data))
	}
	// A doubled quote closes the text and opens it again, which comes to the same.
	for pos++; pos < len(data); pos++ {
		switch data[pos] {
		case s.Quote:
			return pos + 1
		case s.Escape:
			pos++
		}
	}
	return len(data)
}

// rowEnd returns the length of the first row of data, or 0 if that is not whole.
func (s *Shape) rowEnd(data []byte) int {
	for pos, lineEnd := 0, -1; ; {
		if lineEnd < pos {
			i := bytes.IndexByte(data[pos:], s.Newline)
			if i < 0 {
				return 0
			}
			lineEnd = pos + i
		}
		i := bytes.IndexByte(data[pos:lineEnd], s.opener())
		if i < 0 {
			return lineEnd + 1
		}
		pos = s.skip(data, pos+i)
	}
}

func (s *Shape) startsWithMarker(data []byte) bool {
	rest, found := bytes.CutPrefix(data, []byte(EndMarker))
	return found && len(rest) > 0 && (rest[0] == s.Newline || bytes.HasPrefix(rest, []byte("\r\n")))
}

// Cut returns the length of the whole rows at the start of data. It never passes the end marker.
func (s *Shape) Cut(data []byte) (end int) {
	for !s.startsWithMarker(data[end:]) {
		n := s.rowEnd(data[end:])
		if n == 0 {
			break
		}
		end += n
	}
	return end
}

// FirstRow returns the first row of data, with its line break.
func (s *Shape) FirstRow(data []byte) []byte {
	if n := s.rowEnd(data); n > 0 {
		return data[:n]
	}
	return data
}

// cell returns the cell at pos, with its quotes, and the position of the byte that ends it, or len(data) if there is none.
func (s *Shape) cell(data []byte, pos int) (cell grid.Cell, stop int) {
	cell, plainFrom := grid.Cell{Start: int32(pos), Kind: grid.Bare}, pos
	for stop = pos; stop < len(data); {
		if c := data[stop]; !s.stops[c] {
			stop++
		} else if c == s.opener() {
			stop = s.skip(data, stop)
			cell.Kind, plainFrom = grid.Escaped, stop
		} else {
			break
		}
	}
	if cell.End = int32(stop); stop < len(data) && stop > plainFrom && data[stop] == '\n' && data[stop-1] == '\r' {
		cell.End--
	}
	return cell, stop
}

// Scan adds the rows of g.Data to g. Slots has the place of each column among those of g, or -1.
func (s *Shape) Scan(g *grid.Grid, slots []int) {
	for pos := 0; pos < len(g.Data) && !s.startsWithMarker(g.Data[pos:]); {
		next, escaped := s.scanRow(g, pos, slots)
		if escaped {
			g.Lines += bytes.Count(g.Data[pos:next-1], []byte{s.Newline})
		}
		pos = next
	}
}

func (s *Shape) scanRow(g *grid.Grid, pos int, slots []int) (next int, escaped bool) {
	cells := g.AddRow(pos)
	for count := 1; ; count++ {
		cell, stop := s.cell(g.Data, pos)
		if escaped = escaped || cell.Kind == grid.Escaped; stop == len(g.Data) {
			g.RejectRow(s.unfinished())
			return stop, escaped
		}
		if count <= len(s.order) {
			if column := s.order[count-1]; slots[column] >= 0 && !s.isNull(g.Data[cell.Start:cell.End], cell.Kind, column) {
				cells[slots[column]] = cell
			}
		}
		if pos = stop + 1; g.Data[stop] != s.Newline {
			continue
		}
		switch {
		case count > len(s.order):
			g.RejectRow(sqlerr.New(sqlerr.BadFileFormat, "extra data after last expected column"))
		case count < len(s.order) && s.CSV && count == 1 && cell.Start == cell.End:
			g.DropRow()
		case count < len(s.order):
			g.RejectRow(sqlerr.New(sqlerr.BadFileFormat, "missing data for column %q", s.Columns[s.order[count]].Name))
		}
		return pos, escaped
	}
}

func (s *Shape) unfinished() *sqlerr.Error {
	if s.CSV {
		return unterminated()
	}
	return sqlerr.New(sqlerr.BadFileFormat, "the data ends within an escape")
}

func unterminated() *sqlerr.Error {
	return sqlerr.New(sqlerr.BadFileFormat, "unterminated CSV quoted field")
}

func (s *Shape) isNull(written []byte, kind grid.Kind, column int) bool {
	if s.CSV && kind == grid.Escaped && s.ForceNull[column] {
		written, _ = s.Unescape(nil, written)
		return string(written) == s.Null
	}
	return string(written) == s.Null && !s.ForceNotNull[column]
}

// Unescape appends the text that a cell stands for.
func (d *Dialect) Unescape(dst, cell []byte) ([]byte, error) {
	if d.CSV {
		return d.unquote(dst, cell), nil
	}
	for {
		plain, rest, _ := bytes.Cut(cell, []byte{'\\'})
		if dst = append(dst, plain...); len(rest) == 0 {
			return dst, nil
		}
		c, size := escaped(rest)
		dst, cell = append(dst, c), rest[size:]
	}
}

// escaped returns the byte that the start of text stands for after a backslash, and how much of text that takes.
func escaped(text []byte) (c byte, size int) {
	if i := strings.IndexByte(controlLetters, text[0]); i >= 0 {
		return controls[i], 1
	}
	start, base, digits := 0, 8, "01234567"
	if text[0] == 'x' {
		start, base, digits = 1, 16, "0123456789abcdefABCDEF"
	}
	const longest = 3
	text = text[:min(len(text), longest)]
	end := len(text) - len(bytes.TrimLeft(text[start:], digits))
	if end == start {
		return text[0], 1
	}
	n, _ := strconv.ParseUint(string(text[start:end]), base, 16) // these are digits
	return byte(n), end
}

func (d *Dialect) unquote(dst, cell []byte) []byte {
	quoted := false
	for i := 0; i < len(cell); i++ {
		switch c := cell[i]; {
		case quoted && c == d.Escape && i+1 < len(cell) && (cell[i+1] == d.Quote || cell[i+1] == d.Escape):
			i++
			dst = append(dst, cell[i])
		case c == d.Quote:
			quoted = !quoted
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
