package delimited

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// The bounds of the search for the header.
const (
	maxTitleLines = 100
	maxCells      = 100_000
)

// Search says what is known of a stream before its shape is.
type Search struct {
	Syntax
	Names []string // of the declared columns
	// Optional is how many of the last Names a stream may lack.
	Optional int
	// Delimiters are the candidates, of which an earlier one wins a tie.
	Delimiters []byte
	Newline    byte
	// KeepsEmpty is as in Shape.
	KeepsEmpty bool
}

// candidate is one line, read as a record under one delimiter.
type candidate struct {
	delimiter byte
	cells     []string
	named     int // the cells up to the last that is not empty
	end       int
	score     int
	malformed bool
	// unfinished says that, under some delimiter, a quoted cell is still open where the input ends.
	unfinished bool
}

func (s Search) required() []string { return s.Names[:len(s.Names)-s.Optional] }

// Header finds the first line of head that names every required column, and
// returns the shape that it gives and where the records start. The shape is nil
// if more input is needed or, when head is final, if there is nothing but blank lines.
func (s Search) Header(head []byte, final bool) (*Shape, int, error) {
	var best candidate
	lines, tableLines := 0, 0
	for line := range s.lines(head, final, s.countNames) {
		if line.score == len(s.required()) {
			shape, err := s.shapeOf(line)
			return shape, line.end, err
		}
		if lines == 0 || line.beats(best) {
			best = line
		}
		if line.named >= max(len(s.required()), 2) || best.score > 0 {
			tableLines++
		}
		if lines++; lines > maxTitleLines {
			break
		}
	}
	// Once a table has begun, waiting brings no header.
	if lines == 0 || !final && tableLines < 2 && lines <= maxTitleLines {
		return nil, 0, nil
	}
	return nil, 0, s.missingColumn(best)
}

// Positional returns the shape of a stream without a header, or nil if head has no record.
func (s Search) Positional(head []byte, final bool) *Shape {
	fits := func(line candidate) int {
		if line.named <= len(s.Names) && len(s.required()) <= len(line.cells) {
			return 1
		}
		return 0
	}
	var best candidate
	lines := 0
	for line := range s.lines(head, final, fits) {
		if lines == 0 && line.score == 0 && line.unfinished && !final {
			return nil
		}
		if lines == 0 || line.score > 0 {
			best = line
		}
		if lines++; line.score > 0 || lines > maxTitleLines {
			break
		}
	}
	if lines == 0 {
		if !s.KeepsEmpty || bytes.IndexByte(head, s.Newline) < 0 {
			return nil
		}
		best.delimiter = s.Delimiters[max(0, bytes.IndexByte(s.Delimiters, head[0]))]
	}
	return s.InOrder(best.delimiter)
}

// InOrder returns the shape of records whose cells are the declared columns.
func (s Search) InOrder(delimiter byte) *Shape {
	shape := &Shape{Syntax: s.Syntax, Delimiter: delimiter, Newline: s.Newline, KeepsEmpty: s.KeepsEmpty, MinCells: len(s.required())}
	for column := range s.Names {
		shape.Columns = append(shape.Columns, column)
	}
	return shape
}

func (c candidate) beats(other candidate) bool {
	return c.score > other.score || c.score == other.score && len(c.cells) > len(other.cells)
}

// wholeLines returns head up to its last line break, which it is given if it is final.
func (s Search) wholeLines(head []byte, final bool) []byte {
	if final {
		return append(slices.Clip(head), s.Newline)
	}
	return head[:bytes.LastIndexByte(head, s.Newline)+1]
}

// lines yields the best reading of each line of head that is not blank. It
// tries every line, since a title may have quotes that pair with nothing.
func (s Search) lines(head []byte, final bool, score func(candidate) int) func(func(candidate) bool) {
	data := s.wholeLines(head, final)
	tokenizers := make([]tokenizer, len(s.Delimiters))
	for i, delimiter := range s.Delimiters {
		tokenizers[i].reset(&Shape{Syntax: s.Syntax, Delimiter: delimiter, Newline: s.Newline}, data)
	}
	return func(yield func(candidate) bool) {
		for pos := 0; pos < len(data); pos += bytes.IndexByte(data[pos:], s.Newline) + 1 {
			if data[pos] == s.Newline || s.isComment(data[pos]) {
				continue
			}
			var best candidate
			unfinished, blank := false, false
			for i := range tokenizers {
				line := tokenizers[i].candidate(pos)
				if !line.malformed {
					line.score = score(line)
				}
				if line.beats(best) {
					best = line
				}
				unfinished, blank = unfinished || line.unfinished, blank || line.named == 0 && !line.malformed
			}
			best.unfinished = unfinished
			if best.end = min(best.end, len(head)); !blank && !yield(best) {
				return
			}
		}
	}
}

func (t *tokenizer) candidate(pos int) (line candidate) {
	t.fault = nil
	for {
		cell, stop := t.cell(pos)
		text := t.data[cell.Start:cell.End]
		if cell.Kind == grid.Escaped {
			text, _ = t.Unescape(nil, text)
		}
		line.cells = append(line.cells, string(bytes.TrimSpace(text)))
		if cell.Kind != grid.Null {
			line.named = len(line.cells)
		}
		if pos = stop + 1; t.data[stop] == t.Newline || len(line.cells) > maxCells {
			line.delimiter, line.end = t.Delimiter, pos
			line.malformed = t.fault != nil || len(line.cells) > maxCells
			line.unfinished = t.fault != nil && pos == len(t.data)
			return line
		}
	}
}

func (s Search) countNames(line candidate) (count int) {
	for _, cells := range s.cellsNamed(line)[:len(s.required())] {
		if len(cells) > 0 {
			count++
		}
	}
	return count
}

// cellsNamed returns, for each name, the cells that spell it exactly, or else in a letter case that no other column has.
func (s Search) cellsNamed(line candidate) [][]int {
	exact, folded := make(map[string][]int, len(s.Names)), map[string][]int{}
	for _, name := range s.Names {
		exact[name] = nil
	}
	fold := func(name string) string { return strings.ToLower(strings.ToUpper(name)) }
	for i, cell := range line.cells {
		if cells, declared := exact[cell]; declared {
			exact[cell] = append(cells, i)
		} else {
			folded[fold(cell)] = append(folded[fold(cell)], i)
		}
	}
	named := make([][]int, len(s.Names))
	for i, name := range s.Names {
		if named[i] = exact[name]; named[i] == nil {
			named[i] = folded[fold(name)]
		}
	}
	return named
}

func (s Search) shapeOf(header candidate) (*Shape, error) {
	shape := &Shape{
		Syntax: s.Syntax, Delimiter: header.delimiter, Newline: s.Newline, FromHeader: true, KeepsEmpty: s.KeepsEmpty,
		Columns: slices.Repeat([]int{-1}, len(header.cells)), MinCells: header.named,
	}
	for column, cells := range s.cellsNamed(header) {
		if len(cells) == 0 {
			continue
		}
		if len(cells) > 1 || shape.Columns[cells[0]] >= 0 {
			return nil, sqlerr.New(sqlerr.AmbiguousColumn, "column %q is ambiguous: its name appears more than once", s.Names[column]).
				WithDetail("The header has: %s.", header.list())
		}
		shape.Columns[cells[0]] = column
	}
	return shape, nil
}

func (s Search) missingColumn(header candidate) error {
	if header.malformed {
		return sqlerr.New(sqlerr.BadFileFormat, "the header has a misplaced quote, or more than %d cells", maxCells).
			WithHint("Set delimiter if the file has an unusual one.")
	}
	missing := slices.IndexFunc(s.cellsNamed(header), func(cells []int) bool { return len(cells) == 0 })
	err := sqlerr.New(sqlerr.BadFileFormat, "the header has no column %q", s.Names[missing]).
		WithDetail("The header has: %s.", header.list())
	switch {
	case !utf8.ValidString(strings.Join(header.cells, " ")):
		return err.WithHint(grid.EncodingHint)
	case header.score == 0:
		return err.WithHint("Set header = false if the file has none, or delimiter if it has an unusual one.")
	}
	return err
}

func (c candidate) list() string {
	const most = 50
	var names []string
	for _, cell := range c.cells[:min(c.named, most)] {
		names = append(names, strings.ToValidUTF8(grid.Excerpt(cell), "?"))
	}
	if c.named > most {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}
