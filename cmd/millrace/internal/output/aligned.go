package output

import (
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/encode"
)

// pageBytes bounds the rows held to size the columns. Later pages may widen them.
const pageBytes = 16 << 20

// aligned is psql's default layout, and its expanded variant.
type aligned struct {
	out     *sink
	style   Style
	fields  []types.Field
	names   []string
	widths  []int // of each column; in the expanded variant, of its values alone
	keyWide int   // the widest name

	text    []byte // the page's cells as displayed, row after row
	ends    []int  // where each cell ends in text
	scratch []byte
	cells   []cell // the row being printed
	printed int    // how many rows earlier pages held
}

// cell is what remains to be printed of a value, which may have several lines.
type cell struct {
	text string
	more bool
}

// next takes the cell's next line, which is empty once it has run out.
func (c *cell) next() (line string, width int) {
	line, width, c.text, c.more = cutLine(c.text)
	return line, width
}

// marker returns what follows a line to show whether its cell continues.
func (c *cell) marker() string {
	if c.more {
		return "+"
	}
	return " "
}

func newAligned(out *sink, style Style, fields []types.Field) *aligned {
	a := &aligned{out: out, style: style, fields: fields, widths: make([]int, len(fields)), cells: make([]cell, len(fields))}
	for c, f := range fields {
		name, width := appendDisplay(nil, f.Name)
		a.names = append(a.names, string(name))
		a.keyWide = max(a.keyWide, width)
		if !style.Expanded {
			a.widths[c] = width
		}
	}
	return a
}

func (a *aligned) row(columns []encode.Column, i int) {
	for c := range columns {
		a.scratch = columns[c].AppendText(a.scratch[:0], i, a.style.Null)
		a.add(c, vector.View(a.scratch))
	}
	if len(a.text)+len(a.ends)*strconv.IntSize/8 >= pageBytes {
		a.catchUp()
	}
}

// add takes the value of the next cell, which is in column c.
func (a *aligned) add(c int, value string) {
	var width int
	a.text, width = appendDisplay(a.text, value)
	a.ends = append(a.ends, len(a.text))
	a.widths[c] = max(a.widths[c], width)
}

// isTooWide reports whether the rows so far should be expanded to fit the screen.
func (a *aligned) isTooWide() bool {
	total := -1
	for _, width := range a.widths {
		total += width + len(" | ")
	}
	return a.style.ExpandsIfWide && a.style.Width > 0 && total > a.style.Width
}

func (a *aligned) catchUp() {
	if a.printed == 0 && len(a.ends) > 0 && a.isTooWide() {
		a.style.Expanded = true
	}
	start := 0
	for ends := a.ends; len(ends) > 0; ends = ends[len(a.cells):] {
		if a.printed == 0 {
			a.printHeader()
		}
		for c := range a.cells {
			a.cells[c] = cell{text: vector.View(a.text[start:ends[c]])}
			start = ends[c]
		}
		a.printed++
		if a.style.Expanded {
			a.printRecord()
		} else {
			a.printRow()
		}
		a.out.flushIfFull()
	}
	a.text, a.ends = a.text[:0], a.ends[:0]
}

func (a *aligned) finish(rows int) {
	a.catchUp()
	if a.printed == 0 {
		a.printHeader()
	}
	if a.style.Footer && !a.style.TuplesOnly && (!a.style.Expanded || a.printed == 0) {
		a.out.printRowCount(rows)
	}
	a.out.print("\n")
}

func (a *aligned) printHeader() {
	if a.style.TuplesOnly || a.style.Expanded {
		return
	}
	for c, name := range a.names {
		a.cells[c] = cell{text: name}
	}
	for more := len(a.cells) > 0; more; {
		more = false
		for c := range a.cells {
			if c > 0 {
				a.out.print("|")
			}
			line, width := a.cells[c].next()
			spare := a.widths[c] - width
			a.out.repeat(' ', 1+spare/2)
			a.out.print(line)
			a.out.repeat(' ', (spare+1)/2)
			a.out.print(a.cells[c].marker())
			more = more || a.cells[c].more
		}
		a.out.print("\n")
	}
	a.out.print("-")
	for c, width := range a.widths {
		if c > 0 {
			a.out.print("-+-")
		}
		a.out.repeat('-', width)
	}
	a.out.print("-\n")
}

func (a *aligned) printRow() {
	for first, more := true, true; more; first = false {
		more = false
		for c := range a.cells {
			cell, last := &a.cells[c], c == len(a.cells)-1
			flushRight := (first || cell.more) && a.fields[c].Type.Category() == types.CategoryNumber
			line, width := cell.next()
			spare := a.widths[c] - width
			a.out.print(" ")
			if flushRight {
				a.out.repeat(' ', spare)
				spare = 0
			}
			a.out.print(line)
			if cell.more || !last {
				a.out.repeat(' ', spare)
				a.out.print(cell.marker())
			}
			if !last {
				a.out.print("|")
			}
			more = more || cell.more
		}
		a.out.print("\n")
	}
}

func (a *aligned) printRecord() {
	valueWide := slices.Max(a.widths)
	if !a.style.TuplesOnly || a.printed > 1 {
		a.printRecordRule(valueWide)
	}
	if !a.style.TuplesOnly { // the marks of continued lines reach the end of the record's number
		valueWide = max(valueWide, len("-[ RECORD  ]"+strconv.Itoa(a.printed))-a.keyWide-len(" | +"))
	}
	for c, value := range a.cells {
		name := cell{text: a.names[c]}
		for value.more = true; name.more || value.more; {
			line, width := name.next()
			a.out.print(line)
			a.out.repeat(' ', a.keyWide-width)
			a.out.print(name.marker())
			a.out.print("|")
			if value.more {
				line, width = value.next()
				a.out.print(" ")
				a.out.print(line)
			}
			if value.more {
				a.out.repeat(' ', valueWide-width)
				a.out.print("+")
			}
			a.out.print("\n")
		}
	}
}

// printRecordRule prints a rule, with the record's number written over its start.
func (a *aligned) printRecordRule(valueWide int) {
	start := len(a.out.buf)
	if !a.style.TuplesOnly {
		a.out.print("-[ RECORD ")
		a.out.buf = strconv.AppendInt(a.out.buf, int64(a.printed), 10)
		a.out.print(" ]")
	}
	for at := len(a.out.buf) - start; at < a.keyWide+len(" | ")+valueWide; at++ {
		if at == a.keyWide+1 {
			a.out.print("+")
		} else {
			a.out.print("-")
		}
	}
	a.out.print("\n")
}
