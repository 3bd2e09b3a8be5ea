package grid

import (
	"encoding/binary"
	"strconv"
	"strings"
)

const zeros = 0x3030303030303030 // a word of the digit 0

// plainDigits reads the first size bytes of padded text, if they are digits that fit a BIGINT.
func plainDigits(text []byte, size int) (n int64, ok bool) {
	if uint(size-1) >= 16 {
		return longDigits(text, size)
	}
	first := firstDigits(text, size)
	if size <= 8 {
		return eightDigits(first), areDigits(first)
	}
	second := binary.LittleEndian.Uint64(text[size-8:]) ^ zeros
	return eightDigits(first)*1e8 + eightDigits(second), areDigits(first) && areDigits(second)
}

// firstDigits returns as a word the digits before the last groups of eight. The shift drops what follows them, and brings in leading zeros.
func firstDigits(text []byte, size int) uint64 {
	return (binary.LittleEndian.Uint64(text) ^ zeros) << (uint(-size) % 8 * 8)
}

// longDigits reads 17 to 19 digits, as in the identifiers that hold a time.
func longDigits(text []byte, size int) (n int64, ok bool) {
	if size < 17 || size > 19 {
		return 0, false
	}
	high, highOK := plainDigits(text, size-16)
	low, lowOK := plainDigits(text[size-16:], 16)
	n = high*1e16 + low // past the largest BIGINT it wraps once, to below zero
	return n, highOK && lowOK && n >= 0
}

// areDigits reports whether each byte of word is at most 9.
func areDigits(word uint64) bool { return (word|(word+0x7676767676767676))&0x8080808080808080 == 0 }

// eightDigits joins neighbouring digits, then pairs, then fours.
func eightDigits(word uint64) int64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(word * (10000<<32 + 1) >> 32)
}

// plainDecimal reads a number such as -12.75, of at most 18 digits, as its digits and how many follow the point.
func plainDecimal(text string, point byte) (digits int64, scale int32, ok bool) {
	negative := text != "" && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if text == "" || len(text) > maxPlainDigits {
		return 0, 0, false
	}
	for i := range len(text) {
		if digit := text[i] - '0'; digit <= 9 {
			digits = digits*10 + int64(digit)
		} else if text[i] == point && point != 0 && scale == 0 && i < len(text)-1 {
			scale = int32(len(text) - 1 - i)
		} else {
			return 0, 0, false
		}
	}
	if negative {
		digits = -digits
	}
	return digits, scale, true
}

const maxPlainDigits = 18

var powersOfTen = [maxPlainDigits]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17}

// usualDouble reads a number in decimal notation. Where a double holds its digits exactly, one division rounds it correctly.
func usualDouble(text string, point byte) (float64, bool) {
	const exact = 1 << 53
	if digits, scale, ok := plainDecimal(text, point); ok && digits > -exact && digits < exact && (digits != 0 || text[0] != '-') {
		return float64(digits) / powersOfTen[scale], true
	}
	if point != '.' || text == "" || text[len(text)-1]-'0' > 9 || strings.IndexByte(text, '_') >= 0 {
		return 0, false
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil && f != 0
}
