// Package grid is where the text formats meet. A scanner checks the structure
// of each row and notes where the wanted values lie; a Converter then turns
// those cells into vectors, a column at a time.
package grid

import (
	"bytes"
	"slices"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Padding is how many bytes past the end of a Grid's Data a scanner may load.
const Padding = 32

// Kind says how a cell is written.
type Kind uint8

// The kinds of cell.
const (
	Null    Kind = iota // no value; the cell is empty
	Bare                // without quotes
	Quoted              // the cell is what lies between the quotes
	Escaped             // the same, with escapes to undo
)

// Cell is the place of one value in the input.
type Cell struct {
	Start, End int32
	Kind       Kind
	// ExactName says that the input spells the column's name in the declared case.
	ExactName bool
}

// Row is the place of one row in the input.
type Row struct{ Start, Line int32 }

// Grid is a block of input and what a scanner found in it.
type Grid struct {
	// Data ends in a line break, unless its rows have Ends. It has Padding bytes of spare capacity.
	Data []byte
	// Lines counts the lines passed so far.
	Lines int
	Rows  []Row
	// Ends has the end of each row, if line breaks mean nothing. A fault then has the line of its own place.
	Ends []int32
	// Faults has the first error of each row that cannot be read.
	Faults map[int]*sqlerr.Error

	width int
	cells []Cell // row by row
}

// Reset empties g, to hold the given number of columns of data.
func (g *Grid) Reset(data []byte, width, linesBefore int) {
	*g = Grid{Data: data, Lines: linesBefore, Rows: g.Rows[:0], Ends: g.Ends[:0], width: width, cells: g.cells[:0]}
}

// AddRow begins a row on the next line, and returns its cells, all Null.
func (g *Grid) AddRow(start int) []Cell {
	cells := g.BeginRow(start)
	g.Lines++
	return cells
}

// BeginRow is AddRow for a scanner that counts the lines itself.
func (g *Grid) BeginRow(start int) []Cell {
	g.Rows = append(g.Rows, Row{Start: int32(start), Line: int32(g.Lines + 1)})
	used := len(g.cells)
	if used+g.width > cap(g.cells) {
		g.cells = slices.Grow(g.cells, used+g.width)
	}
	g.cells = g.cells[:used+g.width]
	row := g.cells[used:]
	clear(row)
	return row
}

// DropRow takes back the last row, which turned out to be blank.
func (g *Grid) DropRow() {
	g.Rows = g.Rows[:len(g.Rows)-1]
	g.cells = g.cells[:len(g.cells)-g.width]
}

// DropRowsFrom takes back the given row and those after it, with their faults.
func (g *Grid) DropRowsFrom(row int) {
	for len(g.Rows) > row {
		g.DropRow()
		delete(g.Faults, len(g.Rows))
	}
}

// RejectRow marks the last row as unreadable.
func (g *Grid) RejectRow(err *sqlerr.Error) {
	clear(g.cells[len(g.cells)-g.width:])
	g.reject(len(g.Rows)-1, err)
}

// RejectRowAt is RejectRow for a fault that may lie on a later line of the row.
func (g *Grid) RejectRowAt(pos int, err *sqlerr.Error) {
	g.moveLine(len(g.Rows)-1, pos)
	g.RejectRow(err)
}

func (g *Grid) moveLine(row, pos int) {
	if place := &g.Rows[row]; g.Faults[row] == nil {
		place.Line += int32(bytes.Count(g.Data[place.Start:max(pos, int(place.Start))], []byte("\n")))
	}
}

func (g *Grid) reject(row int, err *sqlerr.Error) {
	if g.Faults == nil {
		g.Faults = map[int]*sqlerr.Error{}
	}
	if g.Faults[row] == nil {
		g.Faults[row] = err
	}
}

// clearCells makes Null the cells that have the given text and no quotes.
func (g *Grid) clearCells(text string) {
	for i, cell := range g.cells {
		if cell.Kind == Bare && g.text(cell) == text {
			g.cells[i] = Cell{}
		}
	}
}

func (g *Grid) text(c Cell) string { return vector.View(g.Data[c.Start:c.End]) }

// Excerpt shortens input for a message.
func Excerpt(text string) string {
	const limit = 60
	if short := textform.Prefix(text, limit); len(short) < len(text) {
		return short + "..."
	}
	return text
}

// Slots maps each of the declared columns to its place among the wanted ones, or to -1.
func Slots(declared int, wanted []int) []int {
	slots := slices.Repeat([]int{-1}, declared)
	for slot, column := range wanted {
		slots[column] = slot
	}
	return slots
}
