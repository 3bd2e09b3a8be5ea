// Package chars says what Python and JavaScript make of a character, where that cannot depend on their version of Unicode.
package chars

import (
	"encoding/binary"
	"unicode"

	"golang.org/x/text/unicode/rangetable"
)

// settled has the characters that Go and every interpreter know.
var settled = rangetable.Assigned("13.0.0")

// IsSettled reports whether all agree with Go on r being a letter or a number.
func IsSettled(r rune) bool {
	return r < unicode.MaxLatin1 || unicode.Is(settled, r) || !IsAlphanumeric(r)
}

// IsAlphanumeric is Python's isalnum.
func IsAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// IsPythonSpace is Python's isspace.
func IsPythonSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

// IsJavaScriptSpace reports whether trim removes r.
func IsJavaScriptSpace(r rune) bool { return unicode.IsSpace(r) && r != 0x85 || r == 0xfeff }

// HasPlainCase reports whether r is an upper or a lower case letter whose other case is one character in
// any context, or has no case. Of the scripts with case, it knows the usual Latin, Greek and Cyrillic letters.
func HasPlainCase(r rune) bool {
	switch r {
	case 'ª', 'º', 'ß', 'İ', 'ŉ', 'ΐ', 'Σ', 'ΰ':
		return false
	}
	return r < 0x180 || r >= 'Ά' && r <= 'ώ' && unicode.IsLetter(r) || r >= 'Ѐ' && r <= 'ҁ' ||
		unicode.Is(settled, r) && !unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lt, unicode.Lm, unicode.Other_Lowercase, unicode.Other_Uppercase)
}

const topBits = 0x8080808080808080

// HasAstral reports whether s has a character that takes two units of UTF-16.
func HasAstral(s string) bool {
	// Only the first of its four bytes has the four top bits set.
	var seen uint64
	note := func(word uint64) { seen |= word & (word << 1) & (word << 2) & (word << 3) }
	for ; len(s) >= 8; s = s[8:] {
		note(binary.LittleEndian.Uint64([]byte(s[:8])))
	}
	for i := range len(s) {
		note(uint64(s[i]))
	}
	return seen&topBits != 0
}
