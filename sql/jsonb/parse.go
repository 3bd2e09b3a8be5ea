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
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"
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
	p := parsers.Get().(*parser)
	defer func() {
		clear(p.members[:min(cap(p.members), keptMembers)])
		if *p = (parser{members: p.members[:0]}); cap(p.members) <= keptMembers {
			parsers.Put(p)
		}
	}()
	p.text, p.out, p.limit = text, dst, len(dst)+MaxBytes
	if err := p.value(0); err != nil {
		return nil, err
	}
	if p.peek(); p.at < len(text) {
		return nil, p.expected("end of input")
	}
	return p.out, nil
}

// parsers spares most values the allocation of members, of which a parser that is kept has room for keptMembers at most.
var parsers = sync.Pool{New: func() any { return new(parser) }}

const keptMembers = 64

type parser struct {
	text    string
	at      int
	out     []byte
	limit   int
	members []member // of the objects that are open
}

// member is a key, and where "key": value stands in the output.
type member struct {
	key        string
	start, end int
}

func compareKeys(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }

func (p *parser) expected(what string) error {
	if p.at == len(p.text) {
		return errSyntax.WithDetail("The input string ended unexpectedly.")
	}
	return errSyntax.WithDetail("Expected %s, but found \"%.20s\".", what, p.text[p.at:])
}

// peek skips white space, and returns the next byte, or zero at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// accept takes the next token if it is the given one.
func (p *parser) accept(token byte) bool {
	if p.peek() != token {
		return false
	}
	p.at++
	return true
}

func (p *parser) value(depth int) error {
	if len(p.out) > p.limit {
		return errTooLarge
	}
	switch p.peek() {
	case '"':
		p.at++
		_, err := p.string()
		return err
	case '[':
		p.at++
		return p.list(depth, "[]", (*parser).value)
	case '{':
		p.at++
		return p.object(depth)
	case 't', 'f', 'n':
		for _, word := range [...]string{"true", "false", "null"} {
			if strings.HasPrefix(p.text[p.at:], word) {
				p.out, p.at = append(p.out, word...), p.at+len(word)
				return nil
			}
		}
	}
	return p.number()
}

// list reads the items and the closing bracket of an array or an object.
func (p *parser) list(depth int, brackets string, item func(p *parser, depth int) error) error {
	if depth == MaxDepth {
		return errTooDeep
	}
	p.out = append(p.out, brackets[0])
	for first := true; !p.accept(brackets[1]); first = false {
		if !first {
			if !p.accept(',') {
				return p.expected(`"," or "` + brackets[1:] + `"`)
			}
			p.out = append(p.out, separator...)
		}
		if err := item(p, depth+1); err != nil {
			return err
		}
	}
	p.out = append(p.out, brackets[1])
	return nil
}

func (p *parser) object(depth int) error {
	start, outer := len(p.out), len(p.members)
	if err := p.list(depth, "{}", (*parser).member); err != nil {
		return err
	}
	members := p.members[outer:]
	p.members = p.members[:outer]
	for i := 1; i < len(members); i++ {
		if compareKeys(members[i-1].key, members[i].key) >= 0 {
			p.reorder(start, members)
			break
		}
	}
	return nil
}

// reorder rewrites the object at start with its keys sorted, keeping the last of equal ones.
func (p *parser) reorder(start int, members []member) {
	slices.SortStableFunc(members, func(a, b member) int { return compareKeys(a.key, b.key) })
	end := len(p.out)
	for i, m := range members {
		if i+1 == len(members) || members[i+1].key != m.key {
			p.out = append(separate(p.out, end), p.out[m.start:m.end]...)
		}
	}
	p.out = append(append(p.out[:start+1], p.out[end:]...), '}')
}

func (p *parser) member(depth int) error {
	start := len(p.out)
	if !p.accept('"') {
		return p.expected("string")
	}
	key, err := p.string()
	if err != nil {
		return err
	}
	if !p.accept(':') {
		return p.expected(`":"`)
	}
	p.out = append(p.out, colon...)
	err = p.value(depth)
	p.members = append(p.members, member{key, start, len(p.out)})
	return err
}

func (p *parser) string() (text string, err error) {
	rest := p.text[p.at:]
	if n := plainLength(rest); n < len(rest) && rest[n] == '"' {
		p.out, p.at = append(p.out, p.text[p.at-1:p.at+n+1]...), p.at+n+1
		return rest[:n], nil
	}
	text, rest, err = cutString(rest)
	if p.at = len(p.text) - len(rest); strings.IndexByte(text, 0) >= 0 {
		return "", sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	}
	p.out = AppendString(p.out, text)
	return text, err
}

func (p *parser) number() error {
	s, end := p.text[p.at:], 0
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
	const surelyInRange = 100
	if p.at += end; plain && s[0] != '-' && end < surelyInRange {
		p.out = append(p.out, s[:end]...)
		return nil
	}
	n, err := numeric.Parse(s[:end])
	if err != nil {
		return err
	}
	p.out = n.Append(p.out)
	return nil
}

// The short escapes, and the characters that they stand for.
const escapeLetters, escapedChars = `"\bfnrt/`, "\"\\\b\f\n\r\t/"

// plainLength returns how many leading bytes of s stand for themselves in a JSON string.
func plainLength(s string) int {
	// Eight bytes at a time: subtracting from a byte that is too small, or is zero after the XOR, sets its high bit.
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i := 0
	for ; i+8 <= len(s); i += 8 {
		w := binary.LittleEndian.Uint64([]byte(s[i : i+8]))
		if found := ((w - ' '*ones) | ((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones)) &^ w & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8 // a borrow sets bits only above the first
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
