// Package jsonb implements PostgreSQL's JSONB.
//
// A value is kept as the text that PostgreSQL prints for it: an object's keys
// are unique and sorted by length and then by bytes, numbers read as NUMERIC
// prints them, strings have only the escapes that they need, and ", " and ": "
// are the only white space. Printing is thus free, and any part of a value is a
// substring that is itself a value. Apart from Parse, the functions here trust
// their arguments to be in this canonical form.
package jsonb

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// The limits on one value.
const (
	MaxDepth = 1000
	MaxBytes = 256 << 20
)

var (
	errTooDeep  = sqlerr.New(sqlerr.StatementTooComplex, "JSON value is nested more than %d levels deep", MaxDepth)
	errTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "JSON value exceeds %d MB", MaxBytes>>20)
	errSyntax   = sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json")
)

// Parse returns the canonical form of a JSON text.
func Parse(text string) (string, error) {
	out, err := AppendParsed(make([]byte, 0, len(text)+len(text)/4), text)
	return string(out), err
}

// AppendParsed appends the canonical form of a JSON text.
func AppendParsed(dst []byte, text string) ([]byte, error) {
	p := parser{text: text, out: dst, limit: len(dst) + MaxBytes}
	if err := p.value(0); err != nil {
		return nil, err
	}
	if p.peek(); p.at < len(text) {
		return nil, p.expected("end of input")
	}
	p.flush()
	return p.out, nil
}

// parser copies its text in runs, which end only where that is not canonical.
type parser struct {
	text string
	// The output so far is out, and then the text from copied up to at.
	copied, at int
	out        []byte
	limit      int
}

func (p *parser) written() int { return len(p.out) + p.at - p.copied }

func (p *parser) flush() {
	p.out = append(p.out, p.text[p.copied:p.at]...)
	p.copied = p.at
}

func (p *parser) expected(what string) error {
	if p.at == len(p.text) {
		return errSyntax.WithDetail("The input string ended unexpectedly.")
	}
	return errSyntax.WithDetail("Expected %s, but found \"%.20s\".", what, p.text[p.at:])
}

// peek drops white space, and returns the next byte, or zero at the end.
func (p *parser) peek() byte {
	if p.at < len(p.text) && p.text[p.at] > ' ' {
		return p.text[p.at]
	}
	return p.dropSpace()
}

func (p *parser) dropSpace() (next byte) {
	for p.flush(); p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			next = c
			break
		}
	}
	p.copied = p.at
	return next
}

// separator takes a comma or a colon, if that is next, and puts one space after it.
func (p *parser) separator(token byte) bool {
	if p.peek() != token {
		return false
	}
	if p.at++; p.sees(' ') {
		p.at++
	} else {
		p.flush()
		p.out = append(p.out, ' ')
	}
	return true
}

// skips takes a separator that is canonical. Unlike separator, it is inlined.
func (p *parser) skips(token byte) bool {
	if text, at := p.text, p.at; at+1 < len(text) && text[at] == token && text[at+1] == ' ' {
		p.at += len(separator)
		return true
	}
	return false
}

func (p *parser) sees(c byte) bool { return p.at < len(p.text) && p.text[p.at] == c }

func (p *parser) value(depth int) error {
	if p.written() > p.limit {
		return errTooLarge
	}
	if p.sees('"') {
		_, err := p.string()
		return err
	}
	switch c := p.peek(); c {
	case '"':
		return p.value(depth)
	case '[', '{':
		if p.at++; depth == MaxDepth {
			return errTooDeep
		} else if c == '[' {
			return p.array(depth + 1)
		}
		return p.object(depth + 1)
	case 't', 'f', 'n':
		for _, word := range [...]string{"true", "false", "null"} {
			if strings.HasPrefix(p.text[p.at:], word) {
				p.at += len(word)
				return nil
			}
		}
	}
	return p.number()
}

func (p *parser) array(depth int) error {
	for first := true; p.peek() != ']'; first = false {
		if !first && !p.skips(',') && !p.separator(',') {
			return p.expected(`"," or "]"`)
		}
		if err := p.value(depth); err != nil {
			return err
		}
	}
	p.at++
	return nil
}

func (p *parser) object(depth int) error {
	members, isSorted := make([]member, 0, usualMembers), true
	var lastKey string
	for p.sees(',') || p.sees('"') || p.peek() != '}' {
		if len(members) > 0 && !p.skips(',') && !p.separator(',') {
			return p.expected(`"," or "}"`)
		}
		if !p.sees('"') && p.peek() != '"' {
			return p.expected("string")
		}
		start := p.written()
		key, err := p.string()
		if err != nil {
			return err
		}
		if !p.skips(':') && !p.separator(':') {
			return p.expected(`":"`)
		}
		if err := p.value(depth); err != nil {
			return err
		}
		isSorted = isSorted && (len(members) == 0 || len(lastKey) < len(key) || len(lastKey) == len(key) && lastKey < key)
		members, lastKey = append(members, member{rankOf(key), start, p.written()}), key
	}
	if !isSorted {
		p.flush()
		p.out = reorder(p.out, members)
	}
	p.at++
	return nil
}

func (p *parser) string() (text string, err error) {
	rest := p.text[p.at+1:]
	n := 8
	if len(rest) >= n {
		n = plainInWord(rest) // most strings are short, and need no call
	}
	if n == 8 {
		n = plainLength(rest)
	}
	if n < len(rest) && rest[n] == '"' {
		p.at += n + len(`""`)
		return rest[:n], nil
	}
	p.flush()
	text, rest, err = cutString(rest)
	if p.at = len(p.text) - len(rest); strings.IndexByte(text, 0) >= 0 {
		return "", sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	}
	p.out, p.copied = AppendString(p.out, text), p.at
	return text, err
}

func (p *parser) number() error {
	const surelyInRange = 100
	s, end := p.text[p.at:], 0
	// Most numbers are whole and positive.
	whole := 0
	for whole < len(s) && s[whole]-'0' <= 9 {
		whole++
	}
	if whole > 0 && whole < min(len(s), surelyInRange) && s[0] != '0' && s[whole] != '.' && s[whole]|' ' != 'e' {
		p.at += whole
		return nil
	}
	// A set is one byte or two.
	take := func(set string) bool {
		ok := end < len(s) && (s[end] == set[0] || s[end] == set[len(set)-1])
		if ok {
			end++
		}
		return ok
	}
	digits := func() bool {
		start := end
		for end < len(s) && s[end]-'0' <= 9 {
			end++
		}
		return end > start
	}
	take("-")
	ok := (take("0") || digits()) && (!take(".") || digits())
	plain := !ok || !take("eE")
	if !plain {
		take("+-")
		ok = digits()
	}
	if !ok {
		return p.expected("JSON value")
	}
	if plain && s[0] != '-' && end < surelyInRange {
		p.at += end
		return nil
	}
	n, err := numeric.Parse(s[:end])
	if err != nil {
		return err
	}
	p.flush()
	p.at += end
	p.out, p.copied = n.Append(p.out), p.at
	return nil
}

// The short escapes, and the characters that they stand for.
const escapeLetters, escapedChars = `"\bfnrt/`, "\"\\\b\f\n\r\t/"

// plainInWord is plainLength for the first eight bytes of s.
func plainInWord(s string) int {
	// Subtracting from a byte that is too small, or is zero after the XOR, sets its high bit. A borrow sets bits only above the first.
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	w := binary.LittleEndian.Uint64([]byte(s[:8]))
	return bits.TrailingZeros64(((w-' '*ones)|((w^'"'*ones)-ones)|((w^'\\'*ones)-ones))&^w&highs) / 8
}

// plainLength returns how many leading bytes of s stand for themselves in a JSON string.
func plainLength(s string) int {
	i := 0
	for ; i+8 <= len(s); i += 8 {
		if n := plainInWord(s[i:]); n < 8 {
			return i + n
		}
	}
	for ; i < len(s); i++ {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' {
			return i
		}
	}
	return len(s)
}

// cutString decodes a string whose opening quote has been taken.
func cutString(s string) (text, rest string, err error) {
	var decoded []byte
	for {
		n := plainLength(s)
		switch {
		case n == len(s):
			return "", "", errSyntax.WithDetail("A string is not closed.")
		case s[n] < ' ':
			return "", "", errSyntax.WithDetail("Character with value 0x%02x must be escaped.", s[n])
		case s[n] == '"' && decoded == nil:
			return s[:n], s[n+1:], nil
		case s[n] == '"':
			return string(append(decoded, s[:n]...)), s[n+1:], nil
		}
		r, after, err := cutEscape(s[n:])
		if err != nil {
			return "", "", err
		}
		decoded, s = utf8.AppendRune(append(decoded, s[:n]...), r), after
	}
}

func cutEscape(s string) (r rune, rest string, err error) {
	if len(s) > 1 {
		if i := strings.IndexByte(escapeLetters, s[1]); i >= 0 {
			return rune(escapedChars[i]), s[2:], nil
		}
	}
	r, rest, ok := cutCodeUnit(s)
	switch {
	case !ok:
		return 0, "", errSyntax.WithDetail("Escape sequence \"%.2s\" is invalid.", s)
	case utf16.IsSurrogate(r):
		var low rune
		low, rest, _ = cutCodeUnit(rest)
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			return 0, "", errSyntax.WithDetail("Unicode low surrogate must follow a high surrogate.")
		}
	}
	return r, rest, nil
}

func cutCodeUnit(s string) (r rune, rest string, ok bool) {
	const length = len(`\u0000`)
	if len(s) < length || !strings.HasPrefix(s, `\u`) {
		return 0, s, false
	}
	n, err := strconv.ParseUint(s[2:length], 16, 16)
	return rune(n), s[length:], err == nil
}
