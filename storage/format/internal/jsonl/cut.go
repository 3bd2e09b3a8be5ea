package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"math/bits"

	"github.com/millrace-sql/millrace/storage/format/internal/bytemask"
)

// Style is how the objects of a stream are set apart.
type Style uint8

// The styles.
const (
	Lines   Style = iota // one on each line
	Objects              // one after another, each on any number of lines
	Array                // as the elements of an array
)

const whiteSpace = " \t\r\n"

// StyleOf returns the style that the first row of head shows, unless more of the stream is needed to tell.
func StyleOf(head []byte, final bool) (_ Style, known bool) {
	text := bytes.TrimLeft(head, whiteSpace)
	line, rest := text, []byte(nil)
	if i := bytes.IndexAny(text, "\r\n"); i >= 0 {
		line, rest = bytes.TrimRight(text[:i], whiteSpace), text[i:]
	}
	switch {
	case len(text) == 0:
		return Lines, final
	case text[0] == '[':
		// A line of a log may start with a bracket too.
		inside := bytes.TrimLeft(line[1:], whiteSpace)
		if len(inside) == 0 || inside[0] == '{' || inside[0] == ']' {
			return Array, final || len(inside) > 0 || rest != nil
		}
		return Lines, true
	case text[0] != '{':
		return Lines, true
	}
	if end := firstEnd(line); end > 0 {
		if after := bytes.TrimLeft(line[end:], whiteSpace); len(after) > 0 && (after[0] == '{' || after[0] == ',') {
			return Objects, true
		}
		return Lines, final || rest != nil
	}
	next := bytes.TrimLeft(rest, "\r\n")
	switch {
	case len(line) == 1 && rest != nil:
		return Objects, true
	case len(next) == 0:
		return Lines, final
	case next[0] == '{' && line[len(line)-1] != '[' && !bytes.HasSuffix(line, []byte("},")):
		return Lines, true // the first is cut short, unless an array within it goes on
	}
	return Objects, true
}

// Cut returns the length of the whole rows at the start of data, which begins between rows. The style is not Lines.
func (style Style) Cut(data []byte) (cut int) {
	if style == Array && len(data) > 0 {
		data = data[:len(data)-1] // the last block is then never empty, and shows whether the array is closed
	}
	for end := range objectEnds(data) {
		cut = end
	}
	if cut > 0 {
		return cut
	}
	// A row that is malformed may never end, and must not take the others with it.
	start := len(data) - len(bytes.TrimLeft(data, whiteSpace+"[],"))
	if cut = beforeNextRow(data, start); cut == len(data) {
		return 0
	}
	if _, malformed := errors.AsType[*json.SyntaxError](json.NewDecoder(bytes.NewReader(data[start:])).Decode(&struct{}{})); malformed {
		return cut
	}
	return 0
}

// beforeNextRow returns where the malformed row at start ends by the look of it: before the separators that
// precede the next line which opens an object and is indented no further. If there is none, it returns len(data).
func beforeNextRow(data []byte, start int) int {
	column := start - bytes.LastIndexByte(data[:start], '\n') - 1
	for pos := start; ; {
		i := bytes.IndexByte(data[pos:], '\n')
		if i < 0 {
			return len(data)
		}
		pos += i + 1
		line := bytes.TrimLeft(data[pos:], " \t")
		if len(line) > 0 && line[0] == '{' && len(data)-len(line)-pos <= column {
			return max(start+1, len(bytes.TrimSuffix(bytes.TrimRight(data[:pos], whiteSpace), []byte(","))))
		}
	}
}

// firstEnd returns the end of the first object of data, or 0.
func firstEnd(data []byte) int {
	for end := range objectEnds(data) {
		return end
	}
	return 0
}

// objectEnds yields the position after each closing brace that leaves no object open. It follows
// strings and braces 64 bytes at a time, checks nothing else, and stops at a line break within a string.
func objectEnds(data []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		const window = 8 << 10
		var quotes, backslashes, openers, closers, breaks bytemask.Mask
		var strings stringTracker
		depth := 0
		for base := 0; base < len(data); base += window {
			part := data[base:min(base+window, len(data))]
			quotes, backslashes = quotes.Mark(part, bytemask.Of('"', '"')), backslashes.Mark(part, bytemask.Of('\\', '\\'))
			openers, closers = openers.Mark(part, bytemask.Of('{', '{')), closers.Mark(part, bytemask.Of('}', '}'))
			breaks = breaks.Mark(part, bytemask.Of('\n', '\r'))
			for at := 0; at < len(part); at += 64 {
				inside := strings.next(quotes.Word(at), backslashes.Word(at))
				stops := breaks.Word(at)&inside | ^uint64(0)<<(len(part)-at)
				usable := ^inside & (stops - 1) &^ stops
				opens, closes := openers.Word(at)&usable, closers.Word(at)&usable
				for ; closes != 0; closes &= closes - 1 {
					before := (closes - 1) &^ closes
					depth, opens = max(0, depth+bits.OnesCount64(opens&before)-1), opens&^before
					if depth == 0 && !yield(base+at+bits.TrailingZeros64(closes)+1) {
						return
					}
				}
				if depth += bits.OnesCount64(opens); stops != 0 {
					return
				}
			}
		}
	}
}

// stringTracker carries the state of strings from one word of a mask to the next.
type stringTracker struct {
	inside  uint64 // all ones within a string
	escaped uint64 // 1 if the next byte is
}

// next returns which of the next 64 bytes lie within strings.
func (t *stringTracker) next(quotes, backslashes uint64) uint64 {
	escaped := t.escaped
	t.escaped = 0
	for backslashes &^= escaped; backslashes != 0; {
		first := backslashes & -backslashes
		escaped, t.escaped = escaped|first<<1, first>>63
		backslashes &^= first | first<<1
	}
	// Each bit becomes the parity of the quotes up to it.
	inside := quotes &^ escaped
	inside ^= inside << 1
	inside ^= inside << 2
	inside ^= inside << 4
	inside ^= inside << 8
	inside ^= inside << 16
	inside ^= inside<<32 ^ t.inside
	t.inside = -(inside >> 63)
	return inside
}
