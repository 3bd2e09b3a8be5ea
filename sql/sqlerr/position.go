package sqlerr

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// Source is SQL text as the user wrote it.
type Source struct {
	Name string // the file that it came from, if any
	Text string
	// LinesBefore counts the lines of the file that precede Text, and
	// ColumnsBefore the characters of its first line that do.
	LinesBefore, ColumnsBefore int
	// Lead is the last of those characters, enough for an excerpt.
	Lead string
}

// Pos is a byte offset into a Source. The zero Pos is no place.
type Pos struct {
	Source *Source
	Offset int
}

// excerptMargin is how many characters of a long line are shown on each side of the caret.
const excerptMargin = 60

// IsValid reports whether p is a place.
func (p Pos) IsValid() bool { return p.Source != nil }

// LineColumn returns the line and the column in characters, both counted from 1.
func (p Pos) LineColumn() (line, column int) {
	earlier := p.Source.Text[:min(p.Offset, len(p.Source.Text))]
	line = strings.Count(earlier, "\n")
	column = utf8.RuneCountInString(earlier[strings.LastIndexByte(earlier, '\n')+1:])
	if line == 0 {
		column += p.Source.ColumnsBefore
	}
	return p.Source.LinesBefore + line + 1, column + 1
}

// Excerpt returns the user's line without any secret in it, and under it a caret at p.
func (p Pos) Excerpt() string {
	before, after := p.split()
	if runes := []rune(before); len(runes) > excerptMargin {
		before = "..." + string(runes[len(runes)-excerptMargin:])
	}
	if runes := []rune(after); len(runes) > excerptMargin {
		after = string(runes[:excerptMargin]) + "..."
	}
	line, _ := p.LineColumn()
	lead := fmt.Sprintf("LINE %d: %s", line, blankControls(before))
	return lead + blankControls(after) + "\n" + strings.Repeat(" ", uniseg.StringWidth(lead)) + "^"
}

// split cuts p's line at p.
func (p Pos) split() (before, after string) {
	text := Redact(p.Source.Lead + p.Source.Text)
	offset := min(len(p.Source.Lead)+p.Offset, len(text))
	after, _, _ = strings.Cut(text[offset:], "\n")
	return text[strings.LastIndexByte(text[:offset], '\n')+1 : offset], strings.TrimSuffix(after, "\r")
}

func blankControls(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}
