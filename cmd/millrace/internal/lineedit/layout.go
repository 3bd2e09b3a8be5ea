package lineedit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
)

// view is what is to be seen of an entry.
type view struct {
	buffer
	prompts []string
	colors  []Span
	choices []string
}

// place is a position on the screen, counted from the start of the entry.
type place struct{ row, column int }

// cell is one character on the screen. Writing its text at its place takes the cursor to the next cell's.
type cell struct {
	place
	text  string
	color terminal.Color
}

// frame is a view that has been laid out. Its last cell is empty, and marks its end.
type frame struct {
	cells  []cell
	cursor place
	width  int
	at     place // of the next cell
}

const (
	tabStop = 4
	// maxChoiceRows keeps a list of completions from pushing the entry off the screen.
	maxChoiceRows = 8
)

func layOut(v view, width int) frame {
	f := frame{width: width}
	offset, colors := 0, v.colors
	for i, line := range strings.Split(v.text, "\n") {
		if i > 0 {
			f.endLine()
		}
		f.addText(output.Harmless(v.prompts[i]), terminal.Plain)
		for column, state := 0, -1; ; {
			if offset <= v.cursor {
				f.cursor = f.at
			}
			if line == "" {
				break
			}
			for len(colors) > 0 && colors[0].End <= offset {
				colors = colors[1:]
			}
			color := terminal.Plain
			if len(colors) > 0 && colors[0].Start <= offset {
				color = colors[0].Color
			}
			var character string
			character, line, _, state = uniseg.FirstGraphemeClusterInString(line, state)
			if offset += len(character); character == "\t" {
				character = strings.Repeat(" ", tabStop-column%tabStop)
			}
			column += f.addText(output.Harmless(character), color)
		}
		offset += len("\n")
	}
	f.addChoices(v.choices)
	f.cells = append(f.cells, cell{place: f.at})
	return f
}

// addText returns the width of the text.
func (f *frame) addText(text string, color terminal.Color) (total int) {
	for state := -1; text != ""; {
		var character string
		var width int
		character, text, width, state = uniseg.FirstGraphemeClusterInString(text, state)
		for f.at.column > 0 && f.at.column+width > f.width {
			f.add(" ", 1, terminal.Plain)
		}
		f.add(character, width, color)
		total += width
	}
	return total
}

func (f *frame) add(text string, width int, color terminal.Color) {
	added := cell{f.at, text, color}
	if f.at.column += width; f.at.column >= f.width {
		// A terminal wraps only when more is written. Letting it do so keeps the line one line when it is copied.
		added.text, f.at = text+" \r", place{row: f.at.row + 1}
	}
	f.cells = append(f.cells, added)
}

func (f *frame) endLine() {
	f.cells = append(f.cells, cell{place: f.at, text: "\r\n"})
	f.at = place{row: f.at.row + 1}
}

func (f *frame) addChoices(choices []string) {
	const gap = 2
	shown, widest := make([]string, len(choices)), 0
	for i, choice := range choices {
		shown[i] = terminal.Clip(strings.ReplaceAll(output.Harmless(choice), "\n", " "), f.width-gap-1)
		widest = max(widest, uniseg.StringWidth(shown[i]))
	}
	perRow := max(1, (f.width-1)/(widest+gap))
	for i, choice := range shown {
		if i%perRow == 0 {
			f.endLine()
		}
		if i == perRow*maxChoiceRows {
			f.addText(fmt.Sprintf("and %d more", len(shown)-i), terminal.Plain)
			return
		}
		f.addText(choice+strings.Repeat(" ", widest+gap-uniseg.StringWidth(choice)), terminal.Plain)
	}
}

// window returns the given rows of the frame, as a frame of their own.
func (f frame) window(top, rows int) frame {
	start := func(row int) int {
		i, _ := slices.BinarySearchFunc(f.cells, row, func(c cell, row int) int { return c.row - row })
		return i
	}
	end := start(top + rows)
	cells := slices.Clone(f.cells[start(top):end])
	if end < len(f.cells) {
		cells = append(cells, cell{place: place{row: top + rows}})
	}
	for i := range cells {
		cells[i].row -= top
	}
	f.cells, f.cursor.row = cells, f.cursor.row-top
	return f
}
