// Package coding has Parquet's encodings of integers and its codecs. Decoders check
// their input, and take no memory on the word of a count or a size within it.
package coding

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed reports bytes that are not what their encoding says.
var ErrMalformed = errors.New("a page's values are malformed or cut short")

// Unsigned is what packed bits are read as.
type Unsigned interface{ uint8 | uint32 | uint64 }

// unpack fills out with the values of the given width that data has from value first on, lowest bit first.
func unpack[T Unsigned](out []T, data []byte, width uint, first int) {
	if width == 0 {
		clear(out)
		return
	}
	// A group of eight values starts on a byte.
	head := min(-first&7, len(out))
	unpackEach(out[:head], data, width, first)
	done := head + unpackGroups(out[head:], data[min((first+head)/8*int(width), len(data)):], width)
	unpackEach(out[done:], data, width, first+done)
}

// unpackGroups reads whole groups while that can be done by whole words, and returns how many values those were.
func unpackGroups[T Unsigned](out []T, data []byte, width uint) int {
	const widest = 56
	if width > widest || len(data) < 8 {
		return 0
	}
	n, mask, w := min(len(out)/8, (len(data)-8)/int(width))*8, uint64(1)<<width-1, width&63
	if width > 16 {
		for i, bit := 0, uint(0); i < n; i, bit = i+1, bit+width {
			out[i] = T(binary.LittleEndian.Uint64(data[bit>>3:]) >> (bit & 7) & mask)
		}
		return n
	}
	for i, bit := 0, uint(0); i < n; i, bit = i+4, bit+4*width {
		word, four := binary.LittleEndian.Uint64(data[bit>>3:])>>(bit&7), out[i:i+4:i+4]
		four[0], word = T(word&mask), word>>w
		four[1], word = T(word&mask), word>>w
		four[2], word = T(word&mask), word>>w
		four[3] = T(word & mask)
	}
	return n
}

func unpackEach[T Unsigned](out []T, data []byte, width uint, first int) {
	for i := range out {
		var window [9]byte
		bit := uint(first+i) * width
		copy(window[:], data[bit>>3:])
		word := binary.LittleEndian.Uint64(window[:])>>(bit&7) | uint64(window[8])<<(64-bit&7)
		out[i] = T(word & (1<<width - 1))
	}
}

// appendPacked appends values of up to 32 bits, and zeros to fill the last group of eight.
func appendPacked[T Unsigned](dst []byte, values []T, width uint) []byte {
	end := len(dst) + (len(values)+7)/8*int(width)
	word, bits := uint64(0), uint(0)
	for _, v := range values {
		word |= uint64(v) << (bits & 63)
		if bits += width; bits >= 32 {
			dst, word, bits = binary.LittleEndian.AppendUint32(dst, uint32(word)), word>>32, bits-32
		}
	}
	for ; len(dst) < end; word >>= 8 {
		dst = append(dst, byte(word))
	}
	return dst
}

// AppendBits appends zeros and ones as the plain encoding of booleans.
func AppendBits[T Unsigned](dst []byte, values []T) []byte { return appendPacked(dst, values, 1) }
