package lineedit

import (
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// buffer is a text, and the offset of the cursor in it.
type buffer struct {
	text   string
	cursor int
}

func (b *buffer) insert(text string) {
	b.text = b.text[:b.cursor] + text + b.text[b.cursor:]
	b.cursor += len(text)
}

// cut removes and returns what lies between the cursor and an offset on either side of it.
func (b *buffer) cut(to int) string {
	start, end := min(to, b.cursor), max(to, b.cursor)
	removed := b.text[start:end]
	b.text, b.cursor = b.text[:start]+b.text[end:], start
	return removed
}

// transpose swaps the characters around the cursor, or at the end of a line the two before it.
func (b *buffer) transpose() {
	moved := *b
	if moved.cursor == moved.lineEnd(moved.cursor) {
		moved.cursor = moved.characterBefore()
	}
	if moved.cursor > b.lineStart(b.cursor) {
		first := moved.cut(moved.characterBefore())
		moved.cursor = moved.characterAfter()
		moved.insert(first)
		*b = moved
	}
}

func (b *buffer) lineStart(at int) int { return strings.LastIndexByte(b.text[:at], '\n') + 1 }

func (b *buffer) lineEnd(at int) int {
	line, _, _ := strings.Cut(b.text[at:], "\n")
	return at + len(line)
}

// A character is what the user sees as one, with its accents and joiners.
func (b *buffer) characterAfter() int {
	character, _, _, _ := uniseg.FirstGraphemeClusterInString(b.text[b.cursor:], -1)
	return b.cursor + len(character)
}

func (b *buffer) characterBefore() int {
	walker := buffer{b.text, b.lineStart(max(0, b.cursor-1))}
	for next := walker.characterAfter(); next < b.cursor; next = walker.characterAfter() {
		walker.cursor = next
	}
	return walker.cursor
}

func isWordPart(r rune) bool { return r == '_' || unicode.In(r, unicode.L, unicode.N, unicode.M) }
func isNotSpace(r rune) bool { return !unicode.IsSpace(r) }

func (b *buffer) wordBefore(isPart func(rune) bool) int {
	upToWord := strings.TrimRightFunc(b.text[:b.cursor], func(r rune) bool { return !isPart(r) })
	return len(strings.TrimRightFunc(upToWord, isPart))
}

func (b *buffer) wordAfter() int {
	fromWord := strings.TrimLeftFunc(b.text[b.cursor:], func(r rune) bool { return !isWordPart(r) })
	return len(b.text) - len(strings.TrimLeftFunc(fromWord, isWordPart))
}

// lineUp moves to the line above, and reports whether there is one.
func (b *buffer) lineUp() bool {
	start := b.lineStart(b.cursor)
	if start > 0 {
		b.moveToLine(b.lineStart(start - 1))
	}
	return start > 0
}

func (b *buffer) lineDown() bool {
	end := b.lineEnd(b.cursor)
	if end < len(b.text) {
		b.moveToLine(end + 1)
	}
	return end < len(b.text)
}

// moveToLine goes as many characters into the line at start as the cursor is into its own.
func (b *buffer) moveToLine(start int) {
	column, end := uniseg.GraphemeClusterCount(b.text[b.lineStart(b.cursor):b.cursor]), b.lineEnd(start)
	for b.cursor = start; column > 0 && b.cursor < end; column-- {
		b.cursor = b.characterAfter()
	}
}
