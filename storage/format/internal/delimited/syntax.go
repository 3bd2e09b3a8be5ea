package delimited

import (
	"bytes"
	"cmp"

	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// Syntax is the special characters of a stream, apart from its delimiter. Its zero value is that of RFC 4180.
type Syntax struct {
	// Quote is 0 for the double quote.
	Quote    byte
	NoQuotes bool
	// Escape precedes a quote, or itself, within quotes. A quote may be doubled too.
	Escape byte
	// Comment starts the lines that are ignored, unless it is 0.
	Comment byte
}

func (s Syntax) quote() byte { return cmp.Or(s.Quote, '"') }

func (s Syntax) escape() byte { return cmp.Or(s.Escape, s.quote()) }

func (s Syntax) isComment(first byte) bool { return first == s.Comment && first != 0 }

// closingQuote returns the position of the quote that ends the cell opened at
// open, or -1, and whether the cell has escapes.
func (s Syntax) closingQuote(data []byte, open int) (int, grid.Kind) {
	quote, escape, kind := s.quote(), s.escape(), grid.Quoted
	if escape != quote {
		kind = grid.Escaped
	}
	for pos := open + 1; ; kind = grid.Escaped {
		i := bytes.IndexByte(data[pos:], quote)
		if i < 0 {
			return -1, kind
		}
		escapes := 0
		for escapes < i && data[pos+i-1-escapes] == escape {
			escapes++
		}
		switch pos += i + 1; {
		case escapes%2 == 1:
		case pos < len(data) && data[pos] == quote:
			pos++
		default:
			return pos - 1, kind
		}
	}
}

// Unescape appends the text that the inside of a quoted cell stands for.
func (s Syntax) Unescape(dst, escaped []byte) ([]byte, error) {
	quote, escape := s.quote(), s.escape()
	for i := 0; i < len(escaped); i++ {
		if c := escaped[i]; (c == quote || c == escape) && i+1 < len(escaped) && (escaped[i+1] == quote || escaped[i+1] == c) {
			i++
		}
		dst = append(dst, escaped[i])
	}
	return dst, nil
}
