package jsonl

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// MaxDepth bounds the nesting of objects and arrays in a row.
const MaxDepth = 1000

const (
	lowerCase = 0x20 // the bit that makes an ASCII letter small

	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
	unicodeEscape = len(`\u0000`)
)

// unescapedLetters has what each letter stands for after a backslash, or zero.
var unescapedLetters = func() (table [256]byte) {
	for i := range len(escapeLetters) {
		table[escapeLetters[i]] = escapedBytes[i]
	}
	return table
}()

// Each skip method takes the position of the first byte of its construct, and
// returns the position after it, or failed.

func (s *Scanner) skipSpace(pos int) int {
	for c := s.data[pos]; c <= ' ' && s.spaces>>(c%64)&1 != 0; c = s.data[pos] {
		pos++
	}
	return pos
}

func (s *Scanner) skipValue(pos, depth int) int {
	switch s.data[pos] {
	case '"':
		pos, _ = s.skipString(pos)
		return pos
	case '{':
		return s.skipContainer(pos, depth+1, '}', `"," or "}"`)
	case '[':
		return s.skipContainer(pos, depth+1, ']', `"," or "]"`)
	case 't':
		return s.skipWord(pos, "true")
	case 'f':
		return s.skipWord(pos, "false")
	case 'n':
		return s.skipWord(pos, "null")
	}
	return s.skipNumber(pos)
}

func (s *Scanner) skipContainer(pos, depth int, closer byte, afterValue string) int {
	if depth > MaxDepth {
		return s.fail(pos, lessNesting)
	}
	if pos = s.skipSpace(pos + 1); s.data[pos] == closer {
		return pos + 1
	}
	// The usual keys and strings are passed without a call.
	for data := s.data; ; {
		if closer == '}' {
			if end := s.plainStringEnd(pos); end > 0 && data[end] == ':' {
				pos = s.skipSpace(end + 1)
			} else if _, pos = s.skipKey(pos); pos == failed {
				return failed
			}
		}
		if end := s.plainStringEnd(pos); end > 0 {
			pos = end
		} else if pos = s.skipValue(pos, depth); pos == failed {
			return failed
		}
		switch pos = s.skipSpace(pos); s.data[pos] {
		case closer:
			return pos + 1
		case ',':
			pos = s.skipSpace(pos + 1)
		default:
			return s.fail(pos, afterValue)
		}
	}
}

// plainStringEnd returns the position after the string at pos, or 0 unless there is one without escapes.
func (s *Scanner) plainStringEnd(pos int) int {
	if s.data[pos] == '"' {
		if pos = s.stringStops.Next(pos + 1); s.data[pos] == '"' {
			return pos + 1
		}
	}
	return 0
}

// skipKey passes a key, its colon and the space around that.
func (s *Scanner) skipKey(pos int) (keyEnd, value int) {
	if s.data[pos] != '"' {
		return failed, s.fail(pos, "a key in double quotes")
	}
	if keyEnd, _ = s.skipString(pos); keyEnd == failed {
		return failed, failed
	}
	if pos = s.skipSpace(keyEnd); s.data[pos] != ':' {
		return failed, s.fail(pos, `":"`)
	}
	return keyEnd, s.skipSpace(pos + 1)
}

func (s *Scanner) skipString(pos int) (int, grid.Kind) {
	kind := grid.Quoted
	for pos++; ; kind = grid.Escaped {
		switch pos = s.stringStops.Next(pos); {
		case s.data[pos] == '"':
			return pos + 1, kind
		case s.data[pos] != '\\':
			return s.fail(pos, "a closing quote, or a character that needs no escape"), kind
		case unescapedLetters[s.data[pos+1]] != 0:
			pos += 2
		case codeUnit(s.data[pos:]) >= 0:
			pos += unicodeEscape
		default:
			return s.fail(pos, "a valid escape"), kind
		}
	}
}

func (s *Scanner) skipWord(pos int, word string) int {
	if string(s.data[pos:pos+len(word)]) != word {
		return s.fail(pos, "a value")
	}
	return pos + len(word)
}

func (s *Scanner) skipNumber(start int) int {
	pos := start
	if s.data[pos] == '-' {
		pos++
	}
	end := s.nonDigits.Next(pos)
	switch {
	case end == pos:
		return s.skipNotFinite(start)
	case s.data[pos] == '0' && end > pos+1:
		return s.fail(start, "a number without leading zeros")
	}
	if s.data[end] == '.' {
		if end = s.skipDigits(end + 1); end == failed {
			return failed
		}
	}
	if s.data[end]|lowerCase != 'e' {
		return end
	}
	if end++; s.data[end] == '+' || s.data[end] == '-' {
		end++
	}
	return s.skipDigits(end)
}

// skipNotFinite passes the numbers that JSON lacks, as Python writes them.
func (s *Scanner) skipNotFinite(pos int) int {
	for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
		if bytes.HasPrefix(s.data[pos:], []byte(word)) {
			return pos + len(word)
		}
	}
	return s.fail(pos, "a value")
}

func (s *Scanner) skipDigits(pos int) int {
	if end := s.nonDigits.Next(pos); end > pos {
		return end
	}
	return s.fail(pos, "a digit")
}

// codeUnit returns the value of the \u escape that starts text, or -1.
func codeUnit(text []byte) rune {
	if len(text) < unicodeEscape || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], text[2:unicodeEscape]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}

// Unescape appends the text that the inside of a scanned string stands for.
func Unescape(dst, escaped []byte) ([]byte, error) {
	for {
		i := bytes.IndexByte(escaped, '\\')
		if i < 0 {
			return append(dst, escaped...), nil
		}
		dst, escaped = append(dst, escaped[:i]...), escaped[i:]
		if c := unescapedLetters[escaped[1]]; c != 0 {
			dst, escaped = append(dst, c), escaped[2:]
			continue
		}
		r, size := codeUnit(escaped), unicodeEscape
		if utf16.IsSurrogate(r) {
			if r, size = utf16.DecodeRune(r, codeUnit(escaped[size:])), 2*size; r == utf8.RuneError {
				return dst, sqlerr.New(sqlerr.InvalidTextRepresentation,
					"the escape %s is half of a Unicode surrogate pair", escaped[:unicodeEscape])
			}
		}
		dst, escaped = utf8.AppendRune(dst, r), escaped[size:]
	}
}
