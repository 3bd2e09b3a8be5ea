package subset

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/subset/chars"
)

// Join returns Strs with a separator between them, and declines other items.
func (h *Heap) Join(items []Item, separator string) Item {
	size := 0
	for _, it := range items {
		if size += len(it.Text) + len(separator); it.Kind != Str || size > maxHeapBytes {
			return Declined
		}
	}
	return h.Build(func(dst []byte) []byte {
		for i, it := range items {
			if i > 0 {
				dst = append(dst, separator...)
			}
			dst = append(dst, it.Text...)
		}
		return dst
	})
}

// Index is the Func that finds one Str in another, from an optional Int on that is not negative. It gives -1 for none.
func Index(h *Heap, a []Item) Item {
	s, from := a[0].Text, 0
	if len(a) > 2 {
		from = h.Offset(s, a[2].Int())
	}
	if at := strings.Index(s[from:], a[1].Text); at >= 0 {
		return OfInt(h.Count(s[:from+at]))
	}
	return OfInt(-1)
}

// LastIndex is Index from the end.
func LastIndex(h *Heap, a []Item) Item {
	if at := strings.LastIndex(a[0].Text, a[1].Text); at >= 0 {
		return OfInt(h.Count(a[0].Text[:at]))
	}
	return OfInt(-1)
}

// Repeat is the Func that repeats a Str a number of times that is not negative.
func Repeat(h *Heap, a []Item) Item {
	if a[1].Int() < 0 || !h.Afford(int(a[1].Int()), len(a[0].Text)) {
		return Declined
	}
	return OfText(strings.Repeat(a[0].Text, int(a[1].Int())))
}

// Replace replaces so many occurrences of a string that is not empty, or with -1 all.
func (h *Heap) Replace(s, old, replacement string, count int) Item {
	if old == "" || len(replacement) > len(old) && len(s)*len(replacement) > maxHeapBytes && !h.Afford(strings.Count(s, old), len(replacement)) {
		return Declined
	}
	return h.Build(func(dst []byte) []byte {
		for ; count != 0; count-- {
			before, after, found := strings.Cut(s, old)
			if !found {
				break
			}
			dst, s = append(append(dst, before...), replacement...), after
		}
		return append(dst, s...)
	})
}

// Recase maps each character of s to the case that choose gives, from unicode's constants.
func (h *Heap) Recase(s string, choose func(at int, previous rune) int) Item {
	return h.Build(func(dst []byte) []byte {
		var previous rune
		for at, r := range s {
			if r >= utf8.RuneSelf && !chars.HasPlainCase(r) {
				h.GiveUp()
			}
			dst, previous = utf8.AppendRune(dst, unicode.To(choose(at, previous), r)), r
		}
		return dst
	})
}

// ToCase returns the Func that puts a Str in unicode.UpperCase or unicode.LowerCase.
func ToCase(wanted int) Func {
	var mapped [utf8.RuneSelf]byte
	for r := range mapped {
		mapped[r] = byte(unicode.To(wanted, rune(r)))
	}
	return func(h *Heap, a []Item) Item {
		if !vector.IsASCII(a[0].Text) {
			return h.Recase(a[0].Text, func(int, rune) int { return wanted })
		}
		return h.Build(func(dst []byte) []byte {
			start := len(dst)
			dst = append(dst, a[0].Text...)
			for i, b := range dst[start:] {
				dst[start+i] = mapped[b%utf8.RuneSelf]
			}
			return dst
		})
	}
}

// Pad fills s up to a width with repeats of fill. Of what is missing, share returns how much goes before s.
func (h *Heap) Pad(s string, width int64, fill string, share func(missing int) int) Item {
	length, each := h.Count(s), h.Count(fill)
	if width <= int64(length) || each == 0 {
		return OfText(s)
	}
	missing := int(width) - length
	if !h.Afford(missing, utf8.UTFMax) {
		return Declined
	}
	return h.Build(func(dst []byte) []byte {
		pad := func(dst []byte, n int) []byte {
			for ; n > 0; n -= each {
				dst = append(dst, fill[:h.Offset(fill, int64(n))]...)
			}
			return dst
		}
		return pad(append(pad(dst, share(missing)), s...), missing-share(missing))
	})
}

// The shares of Pad.
var (
	PadBefore = func(missing int) int { return missing }
	PadAfter  = func(int) int { return 0 }
)
