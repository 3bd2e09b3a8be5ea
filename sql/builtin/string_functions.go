package builtin

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/pattern"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

var errTextTooLong = sqlerr.New(sqlerr.ProgramLimitExceeded, "requested length too large")

func defineStringFunctions(r *registry) {
	defineSequence(r, types.Text, "characters", measure{textform.Length, textform.Prefix})
	defineSequence(r, types.Bytea, "bytes", measure{func(s string) int { return len(s) }, func(s string, n int) string { return s[:min(n, len(s))] }})
	defineLetters(r)
	defineTrimming(r)
	defineTextEditing(r)
	defineFormatting(r)
	defineEncodings(r)
}

// measure counts text in characters, or bytea in bytes.
type measure struct {
	length func(s string) int
	prefix func(s string, n int) string
}

func (m measure) count(s string) int32 { return int32(m.length(s)) }

// from returns s from the position start, counted from 1.
func (m measure) from(s string, start int32) string {
	return s[len(m.prefix(s, int(max(start, 1))-1)):]
}

func (m measure) slice(s string, start, count int32) (string, error) {
	if count < 0 {
		return "", sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
	}
	// Positions before the first use up the count.
	return m.prefix(m.from(s, start), max(int(count)+min(int(start)-1, 0), 0)), nil
}

func (m measure) position(s, part string) int32 {
	at := strings.Index(s, part)
	if at < 0 {
		return 0
	}
	return m.count(s[:at]) + 1
}

func (m measure) overlay(dst []byte, s, insert string, start, count int32) ([]byte, error) {
	head, err := m.slice(s, 1, max(start, 0)-1)
	end := int64(start) + int64(count)
	if err == nil && end > math.MaxInt32 {
		err = sqlerr.New(sqlerr.NumericValueOutOfRange, "integer out of range")
	}
	return append(append(append(dst, head...), insert...), m.from(s, int32(end))...), err
}

// asciiLengths is the shortcut of length, for a column in which each character is a byte.
func asciiLengths() shortcut {
	return func(args []*vector.Vector, n int, result types.Type) *vector.Vector {
		s := args[0].Strings()
		if args[0].IsConstant() || !vector.IsASCII(vector.View(s.Heap)) {
			return nil
		}
		lengths := make([]int32, n)
		for i := range lengths {
			lengths[i] = s.Offsets[i+1] - s.Offsets[i]
		}
		return vector.Of(result, lengths, args[0].Validity())
	}
}

// defineSequence defines what text and bytea have in common.
func defineSequence(r *registry, t types.Type, units string, m measure) {
	integer := types.Integer
	r.def("||", takes(t, t), t, append2(func(dst []byte, a, b string) ([]byte, error) { return append(append(dst, a...), b...), nil }),
		"Joins two strings.")
	r.def("length", takes(t), integer, pure1(m.count).withShortcut(asciiLengths), "The number of "+units+".").total()
	r.def("octet_length", takes(t), integer, pure1(func(s string) int32 { return int32(len(s)) }), "The number of bytes.").total()
	r.def("bit_length", takes(t), integer, fn1(func(s string) (int32, error) {
		if len(s) > math.MaxInt32/8 {
			return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "integer out of range")
		}
		return int32(len(s)) * 8, nil
	}), "The number of bits.")
	for _, name := range []string{"substr", "substring"} {
		r.def(name, takes(t, integer), t, pure2(m.from), "The "+units+" from a position, counted from 1, to the end.")
		r.def(name, takes(t, integer, integer), t, fn3(m.slice), "A number of "+units+" from a position.")
	}
	const positionDoc = "Where the second string first occurs in the first, or 0."
	r.def("position", takes(t, t), integer, pure2(m.position), positionDoc)
	r.def("overlay", takes(t, t, integer, integer), t, append4(m.overlay), "Replaces a number of "+units+" from a position.")
	r.def("overlay", takes(t, t, integer), t, append3(func(dst []byte, s, insert string, start int32) ([]byte, error) {
		return m.overlay(dst, s, insert, start, m.count(insert))
	}), "Writes the second string over the first from a position.")
	if t == types.Text {
		r.def("strpos", takes(t, t), integer, pure2(m.position), positionDoc)
		r.def("char_length", takes(t), integer, pure1(m.count), "The number of characters.").total()
		r.def("character_length", takes(t), integer, pure1(m.count), "The number of characters.").total()
	}
}

// rewriting is the body of a function from text to text that cannot fail.
//
//go:noinline
func rewriting(f func(dst []byte, s string) []byte) body {
	return append1(func(dst []byte, s string) ([]byte, error) { return f(dst, s), nil })
}

func defineLetters(r *registry) {
	text := takes(types.Text)
	r.def("lower", text, types.Text, rewriting(pattern.AppendLower), "Puts ASCII letters in lower case, as the C locale does.")
	r.def("upper", text, types.Text, rewriting(pattern.AppendUpper), "Puts ASCII letters in upper case, as the C locale does.")
	r.def("initcap", text, types.Text, rewriting(appendInitcap), "Capitalises each run of ASCII letters and digits.")
	r.def("reverse", text, types.Text, rewriting(appendReversed), "The characters in reverse order.")
	r.def("ascii", text, types.Integer, pure1(func(s string) int32 {
		for _, first := range s {
			return first
		}
		return 0
	}), "The code point of the first character, or 0.").total()
	r.def("chr", takes(types.Integer), types.Text, append1(appendCodePoint), "The character with a code point.")
}

func appendInitcap(dst []byte, s string) []byte {
	dst = pattern.AppendLower(dst, s)
	inWord := false
	for i, c := range dst {
		letter := c >= 'a' && c <= 'z'
		if letter && !inWord {
			dst[i] -= 'a' - 'A'
		}
		inWord = letter || c >= '0' && c <= '9'
	}
	return dst
}

func appendReversed(dst []byte, s string) []byte {
	if vector.IsASCII(s) {
		for ; len(s) >= 8; s = s[:len(s)-8] {
			dst = binary.BigEndian.AppendUint64(dst, binary.LittleEndian.Uint64([]byte(s[len(s)-8:])))
		}
		for i := len(s) - 1; i >= 0; i-- {
			dst = append(dst, s[i])
		}
		return dst
	}
	for s != "" {
		_, size := utf8.DecodeLastRuneInString(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst
}

func appendCodePoint(dst []byte, code int32) ([]byte, error) {
	switch {
	case code < 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
	case code == 0:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case code > utf8.MaxRune:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character too large for encoding: %d", code)
	case !utf8.ValidRune(code):
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", code)
	}
	return utf8.AppendRune(dst, code), nil
}

func defineTrimming(r *registry) {
	text, integer := types.Text, types.Integer
	trim := func(name string, f func(s, set string) string, where string) {
		doc := "Removes spaces, or any of the given characters, from " + where + "."
		r.def(name, takes(text), text, pure1(func(s string) string { return f(s, " ") }), doc)
		r.def(name, takes(text, text), text, pure2(f), doc)
	}
	trim("btrim", strings.Trim, "both ends")
	trim("ltrim", strings.TrimLeft, "the start")
	trim("rtrim", strings.TrimRight, "the end")

	pad := func(name string, left bool, where string) {
		doc := "Cuts text to a length, or fills it out at the " + where + " with spaces or the given text."
		r.def(name, takes(text, integer), text,
			append2(func(dst []byte, s string, length int32) ([]byte, error) {
				return appendPadded(dst, s, int(length), " ", left)
			}), doc)
		r.def(name, takes(text, integer, text), text, append3(func(dst []byte, s string, length int32, fill string) ([]byte, error) {
			return appendPadded(dst, s, int(length), fill, left)
		}), doc)
	}
	pad("lpad", true, "start")
	pad("rpad", false, "end")

	r.def("left", takes(text, integer), text, pure2(func(s string, n int32) string {
		if n < 0 {
			return textform.Prefix(s, textform.Length(s)+int(n))
		}
		return textform.Prefix(s, int(n))
	}), "The first n characters, or all but the last -n.")
	r.def("right", takes(text, integer), text, pure2(func(s string, n int32) string {
		if n < 0 {
			return s[len(textform.Prefix(s, -int(n))):]
		}
		return s[len(textform.Prefix(s, textform.Length(s)-int(n))):]
	}), "The last n characters, or all but the first -n.")
}

func appendPadded(dst []byte, s string, length int, fill string, left bool) ([]byte, error) {
	s = textform.Prefix(s, length)
	missing := length - textform.Length(s)
	switch {
	case missing <= 0 || fill == "":
		return append(dst, s...), nil
	case length >= vector.MaxHeapBytes/utf8.UTFMax-1:
		return nil, errTextTooLong
	case !left:
		dst, s = append(dst, s...), ""
	}
	if len(fill) == 1 {
		for range missing {
			dst = append(dst, fill[0])
		}
		return append(dst, s...), nil
	}
	width := textform.Length(fill)
	dst, err := appendRepeated(dst, fill, int32(missing/width))
	return append(append(dst, textform.Prefix(fill, missing%width)...), s...), err
}

func appendRepeated(dst []byte, s string, count int32) ([]byte, error) {
	size := len(s) * int(count)
	switch {
	case size <= 0:
		return dst, nil
	case size >= vector.MaxHeapBytes:
		return nil, errTextTooLong
	}
	start := len(dst)
	dst = append(slices.Grow(dst, size), s...)
	for done := len(s); done < size; done = len(dst) - start {
		dst = append(dst, dst[start:start+min(done, size-done)]...)
	}
	return dst, nil
}

func defineTextEditing(r *registry) {
	const prefixDoc = "Whether the first text starts with the second."
	text := types.Text
	r.def("repeat", takes(text, types.Integer), text, append2(appendRepeated), "The text a number of times.")
	r.def("replace", takes(text, text, text), text, append3(appendReplaced), "Replaces every occurrence of the second text by the third.")
	r.def("translate", takes(text, text, text), text, append3(appendTranslated),
		"Replaces each character of the second text by the one at its place in the third, or removes it.")
	r.def("split_part", takes(text, text, types.Integer), text, fn3(splitPart), "The nth field between delimiters, counted from the end if negative.")
	r.def("starts_with", takes(text, text), types.Boolean, pure2(strings.HasPrefix), prefixDoc).total()
	r.def("^@", takes(text, text), types.Boolean, pure2(strings.HasPrefix), prefixDoc).total()
}

func appendReplaced(dst []byte, s, old, replacement string) ([]byte, error) {
	if growth := len(replacement) - len(old); old != "" && growth*len(s) > vector.MaxHeapBytes &&
		growth*strings.Count(s, old) > vector.MaxHeapBytes {
		return nil, errTextTooLong
	}
	for {
		before, after, found := strings.Cut(s, old)
		if !found || old == "" {
			return append(dst, s...), nil
		}
		dst, s = append(append(dst, before...), replacement...), after
	}
}

func appendTranslated(dst []byte, s, from, to string) ([]byte, error) {
	for _, c := range s {
		if at := strings.IndexRune(from, c); at < 0 {
			dst = utf8.AppendRune(dst, c)
		} else {
			skipped := textform.Prefix(to, textform.Length(from[:at]))
			dst = append(dst, textform.Prefix(to[len(skipped):], 1)...)
		}
	}
	return dst, nil
}

func splitPart(s, delimiter string, n int32) (string, error) {
	switch {
	case n == 0:
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
	case delimiter == "" && (n == 1 || n == -1):
		return s, nil
	case delimiter == "":
		return "", nil
	case n < 0:
		n += int32(strings.Count(s, delimiter)) + 2
	}
	for ; n > 0 && s != ""; n-- {
		field, rest, _ := strings.Cut(s, delimiter)
		if n == 1 {
			return field, nil
		}
		s = rest
	}
	return "", nil
}
