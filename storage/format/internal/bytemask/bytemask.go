// Package bytemask finds the bytes of a class ahead of a scanner.
//
// One vectorized pass turns the input into a bit for each byte. Finding the end
// of a string, a number or a cell then takes one load, whatever its length.
package bytemask

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// blockBytes is how much input makes one word of a mask.
const blockBytes = 64

// Class is the bytes A and B, and those from Low to High. The range wraps around if Low is above High.
type Class struct{ A, B, Low, High byte }

// Of returns the class of two bytes.
func Of(a, b byte) Class { return Class{A: a, B: b, Low: b, High: b} }

func (c Class) has(b byte) bool { return b == c.A || b == c.B || b-c.Low <= c.High-c.Low }

// Mask has a bit for each byte of some input, followed by set bits.
type Mask []byte

// Mark returns the mask of the bytes of data that are in class. It reuses m's memory.
func (m Mask) Mark(data []byte, class Class) Mask {
	blocks := len(data) / blockBytes
	size := (blocks + 2) * 8
	m = slices.Grow(m[:0], size)[:size]
	markBlocks(m, data[:blocks*blockBytes], class)

	rest := data[blocks*blockBytes:]
	binary.LittleEndian.PutUint64(m[blocks*8:], markWord(rest, class)|^uint64(0)<<len(rest))
	binary.LittleEndian.PutUint64(m[blocks*8+8:], ^uint64(0))
	return m
}

// Next returns the first marked position from pos on, or else the length of
// the input. For speed it does not check that pos is at most that length.
func (m Mask) Next(pos int) int {
	for {
		at := (*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(m)), pos>>3))
		// Only the 56 bits that are always there count, or else the branch would depend on pos and be mispredicted.
		if word := binary.LittleEndian.Uint64(at[:]) >> (pos & 7); word<<8 != 0 {
			return pos + bits.TrailingZeros64(word)
		}
		pos += 56
	}
}

// Word returns the bits of the 64 bytes from pos on, which is a multiple of 64.
func (m Mask) Word(pos int) uint64 { return binary.LittleEndian.Uint64(m[pos>>3:]) }

func markWord(data []byte, class Class) (word uint64) {
	for i, b := range data {
		if class.has(b) {
			word |= 1 << i
		}
	}
	return word
}

// markPortable marks eight bytes at a time, with a word as the vector.
func markPortable(mask, data []byte, class Class) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	a, b := ones*uint64(class.A), ones*uint64(class.B)
	low, span := ones*uint64(class.Low), ones*uint64(class.High-class.Low)
	nonzero := func(x uint64) uint64 { return (x&^highs + ^uint64(highs)) | x }
	for i := range len(data) / 8 {
		word := binary.LittleEndian.Uint64(data[i*8:])
		above := ((word | highs) - low&^highs) ^ (word^^low)&highs // word - low in each byte
		within := span&^above | ^(span^above)&((span|highs)-above&^highs)
		found := (within | ^nonzero(word^a) | ^nonzero(word^b)) & highs
		mask[i] = byte(found >> 7 * 0x0102040810204080 >> 56)
	}
}
