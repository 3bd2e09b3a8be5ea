package output

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/millrace-sql/millrace/sql/vector"
)

const tabStop = 8

// appendDisplay appends text in a form that cannot act on a terminal: tabs
// become spaces, and control characters other than newlines become escapes.
// It also returns the width of the widest line.
func appendDisplay(dst []byte, text string) (_ []byte, widest int) {
	for at := 0; ; {
		end := strings.IndexAny(text, "\t\n")
		if end < 0 {
			end = len(text)
		}
		start := len(dst)
		dst = appendEscaped(dst, text[:end])
		at += widthOf(vector.View(dst[start:]))
		if widest = max(widest, at); end == len(text) {
			return dst, widest
		}
		if text[end] == '\n' {
			dst, at = append(dst, '\n'), 0
		} else {
			dst, at = append(dst, "        "[at%tabStop:]...), at+tabStop-at%tabStop
		}
		text = text[end+1:]
	}
}

// appendEscaped appends text with escapes for control characters other than tabs and newlines, and for bytes that are not UTF-8.
func appendEscaped(dst []byte, text string) []byte {
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r >= ' ' && r <= '~', r == '\n', r == '\t':
			dst = append(dst, text[0])
		case r == '\r':
			dst = append(dst, `\r`...)
		case size == 1:
			dst = fmt.Appendf(dst, `\x%02X`, text[0])
		case unicode.IsControl(r), reordersText(r):
			dst = fmt.Appendf(dst, `\u%04X`, r)
		default:
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

// reordersText reports whether r changes the direction of what follows it, which may be the rest of the row.
func reordersText(r rune) bool {
	return r >= '\u202A' && r <= '\u202E' || r >= '\u2066' && r <= '\u2069'
}

// Harmless returns text with its control characters shown as in aligned output.
func Harmless(text string) string {
	shown, _ := appendDisplay(nil, text)
	return string(shown)
}

// Escaping writes to W with control characters other than tabs and newlines as escapes.
type Escaping struct {
	W io.Writer
	// started is the start of a character that the next write is to finish.
	started string
}

func (e *Escaping) Write(p []byte) (int, error) {
	text := e.started + string(p)
	whole := max(0, len(text)-utf8.UTFMax+1)
	for whole < len(text) && utf8.FullRuneInString(text[whole:]) {
		whole++
	}
	e.started = text[whole:]
	if _, err := e.W.Write(appendEscaped(make([]byte, 0, whole), text[:whole])); err != nil {
		return 0, err
	}
	return len(p), nil
}

// cutLine splits off the first line of displayed text, and measures it.
func cutLine(text string) (line string, lineWidth int, rest string, more bool) {
	line, rest, more = strings.Cut(text, "\n")
	return line, widthOf(line), rest, more
}

// widthOf counts the terminal cells of displayed text. A letter with its marks, or a joined emoji, is measured as one.
func widthOf(text string) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return uniseg.StringWidth(text)
		}
	}
	return len(text)
}
