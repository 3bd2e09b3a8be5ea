package subset

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/udf/ir"
)

// TextConstant is Text for a literal of a body.
func (c *Compiler) TextConstant(s string) *Value {
	if c.Spend(len(s) / bytesForStep); !utf8.ValidString(s) || strings.ContainsRune(s, 0) {
		c.Refuse("a string has a lone surrogate or a NUL")
	}
	return Text(s)
}

// isASCII reports whether each character of a Str is one byte. The first tier makes that so, by declining other arguments.
func (c *Compiler) isASCII(s *Value) bool {
	if s.wide && c.Speculates && isUnknown(s) {
		c.assumesASCII = true
	}
	return !s.wide
}

// Size returns how many bytes a Str has.
func (c *Compiler) Size(s *Value) *Value {
	if s.code != nil {
		return Number(1)
	}
	return c.compute(ir.Length, Int, func(_ *Heap, a []Item) Item { return OfInt(len(a[0].Text)) }, s)
}

func (c *Compiler) byteAt(s, at *Value) *Value {
	return c.compute(ir.ByteAt, Int, func(_ *Heap, a []Item) Item { return OfInt(int(a[0].Text[a[1].Int()])) }, s, at)
}

func (c *Compiler) bytes(s, from, to *Value) *Value {
	part := c.compute(ir.Slice, Str, func(_ *Heap, a []Item) Item { return OfText(a[0].Text[a[1].Int():a[2].Int()]) }, s, from, to)
	part.wide = part.wide || s.wide && isUnknown(part)
	return part
}

// table returns a constant with a byte for each value of a byte.
func table(entry func(b byte) byte) *Value {
	entries := make([]byte, 256)
	for b := range entries {
		entries[b] = entry(byte(b))
	}
	return Text(string(entries))
}

// Length returns that of a Str or a container.
func (c *Compiler) Length(v *Value) *Value {
	if v.Kind == Str && c.isASCII(v) {
		return c.Size(v)
	}
	return c.Host(Of(Int), func(h *Heap, a []Item) Item {
		if a[0].Kind == Str {
			return OfInt(h.Count(a[0].Text))
		}
		return OfInt(len(h.At(a[0]).Items))
	}, v)
}

// Part returns a stretch of a Str, a List or a Tuple, between two Ints that are in order and within its length.
func (c *Compiler) Part(v, from, to *Value) *Value {
	switch {
	case v.Kind != Str:
		return c.Make(c.Holding(v.Kind, Shape{}, c.Values(v)), func(h *Heap, a []Item) Item {
			handle, part := h.New(a[0].Kind)
			for _, it := range h.At(a[0]).Items[a[1].Int():a[2].Int()] {
				h.Add(part, it)
			}
			return handle
		}, v, from, to)
	case c.isASCII(v):
		return c.bytes(v, from, to)
	}
	return c.Host(v.Shape, func(h *Heap, a []Item) Item {
		rest := a[0].Text[h.Offset(a[0].Text, a[1].Int()):]
		return OfText(rest[:h.Offset(rest, a[2].Int()-a[1].Int())])
	}, v, from, to)
}

// Slice is Part for bounds as users give them: nil for the very start or end, negative from the end, or out of range.
func (c *Compiler) Slice(v, from, to *Value) *Value {
	length := c.Length(v)
	bound := func(n, least, missing *Value) *Value {
		if n == nil {
			return missing
		}
		return c.Clamp(c.FromEnd(n, func() *Value { return length }), least, length)
	}
	from = bound(from, Number(0), Number(0))
	return c.Part(v, from, bound(to, from, length))
}

// FromEnd returns an index, with length added if it is negative.
func (c *Compiler) FromEnd(index *Value, length func() *Value) *Value {
	return c.If(c.Ints(ir.Less, index, Number(0)), func() *Value { return c.Ints(ir.Advance, index, length()) }, func() *Value { return index })
}

// asciiCharacter returns the one at an index within a Str of ASCII, or its code.
func (c *Compiler) asciiCharacter(s, index *Value, asCode bool) *Value {
	if asCode {
		return c.byteAt(s, index)
	}
	character := c.bytes(s, index, c.Ints(ir.Advance, index, Number(1)))
	character.code = c.byteAt(s, index)
	return character
}

// CharacterOr returns the character at an Int of a Str, or with asCode its code point, or else missing. If that is nil, it declines.
func (c *Compiler) CharacterOr(s, index *Value, asCode bool, missing *Value) *Value {
	if c.isASCII(s) {
		if missing == nil {
			c.Guard(c.Within(index, c.Size(s)))
			return c.asciiCharacter(s, index, asCode)
		}
		return c.If(c.Within(index, c.Size(s)), func() *Value { return c.asciiCharacter(s, index, asCode) }, func() *Value { return missing })
	}
	result, args := s.Shape, []*Value{s, index}
	if asCode {
		result = Of(Int)
	}
	if missing != nil {
		result, args = c.Either(result, missing.Shape), append(args, missing)
	}
	return c.Host(result, func(h *Heap, a []Item) Item {
		rest := a[0].Text[h.Offset(a[0].Text, a[1].Int()):]
		r, size := utf8.DecodeRuneInString(rest)
		switch h.CheckUnits(rest[:size]); {
		case size > 0 && a[1].Int() >= 0 && asCode:
			return OfInt(int(r))
		case size > 0 && a[1].Int() >= 0:
			return OfText(rest[:size])
		case len(a) > 2:
			return a[2]
		}
		return Declined
	}, args...)
}

// Code returns the code point of a Str, and declines unless that is one character.
func (c *Compiler) Code(character *Value) *Value {
	if character.code != nil {
		return character.code
	}
	if c.isASCII(character) {
		c.Guard(c.Ints(ir.Equal, c.Size(character), Number(1)))
		return c.byteAt(character, Number(0))
	}
	return c.Host(Of(Int), func(_ *Heap, a []Item) Item {
		if r, size := utf8.DecodeRuneInString(a[0].Text); size > 0 && size == len(a[0].Text) {
			return OfInt(int(r))
		}
		return Declined
	}, character)
}

// FromCode returns the character with a code point, and declines for one that text cannot hold or that is above highest.
func (c *Compiler) FromCode(code *Value, highest rune) *Value {
	if c.Speculates && isUnknown(code) {
		c.Guard(c.Within(c.Ints(ir.Advance, code, Number(-1)), Number(utf8.RuneSelf-1)))
		return c.asciiCharacter(Text(asciiCharacters), code, false)
	}
	return c.Host(c.AnyText(), func(h *Heap, a []Item) Item {
		if n := a[0].Int(); n > 0 && n <= int64(highest) && utf8.ValidRune(rune(n)) {
			return h.Build(func(dst []byte) []byte { return utf8.AppendRune(dst, rune(n)) })
		}
		return Declined
	}, code)
}

var asciiCharacters = func() string {
	all := make([]byte, utf8.RuneSelf)
	for b := range all {
		all[b] = byte(b)
	}
	return string(all)
}()

// Classify returns whether a value passes a test, which may take one more. For a single character, the answer comes from a table.
func (c *Compiler) Classify(s *Value, test Func, more ...*Value) *Value {
	args := append([]*Value{s}, more...)
	if s.code == nil || !isUnknown(s) || len(more) > 0 && isUnknown(more[0]) {
		return c.Host(Of(Bool), test, args...)
	}
	answers := table(func(b byte) byte {
		args[0] = Text(asciiCharacters[b%utf8.RuneSelf:][:1])
		answer, _ := c.Host(Of(Bool), test, args...).Const()
		return byte(answer.Bits)
	})
	return c.Ints(ir.NotEqual, c.byteAt(answers, s.code), Number(0))
}

// Contains returns whether one Str is part of another.
func (c *Compiler) Contains(whole, part *Value) *Value {
	return c.Classify(part, func(_ *Heap, a []Item) Item { return OfBool(strings.Contains(a[1].Text, a[0].Text)) }, whole)
}

// HasAffix returns whether a Str starts with another, or ends with it.
func (c *Compiler) HasAffix(s, affix *Value, atEnd bool) *Value {
	size, length := c.Size(s), c.Size(affix)
	return c.And(c.Ints(ir.LessOrEqual, length, size), func() *Value {
		from, to := Number(0), length
		if atEnd {
			from, to = c.Ints(ir.Subtract, size, length), size
		}
		return c.Strings(ir.Equal, c.bytes(s, from, to), affix)
	})
}

// Strings compares two Strs.
func (c *Compiler) Strings(op ir.Op, a, b *Value) *Value {
	compare := func(_ *Heap, a []Item) Item { return ordered(op, a[0].Text, a[1].Text) }
	switch {
	case a.code != nil && b.code != nil:
		return c.Ints(op, a.code, b.code)
	case c.UTF16 && op > ir.NotEqual && a.wide && b.wide:
		return c.Host(Of(Bool), func(h *Heap, a []Item) Item {
			h.CheckUnits(a[0].Text)
			h.CheckUnits(a[1].Text)
			return compare(h, a)
		}, a, b)
	}
	return c.compute(op, Bool, compare, a, b)
}

// Concat joins Strs.
func (c *Compiler) Concat(parts ...*Value) *Value {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part *Value) bool { return sameConstant(part, Text("")) })
	if len(parts) == 1 {
		return parts[0]
	}
	for len(parts) > maxOperands {
		parts = append([]*Value{c.Concat(parts[:maxOperands]...)}, parts[maxOperands:]...)
	}
	return c.Host(c.TextOf(parts...), func(h *Heap, a []Item) Item {
		return h.Join(a, "")
	}, parts...)
}
