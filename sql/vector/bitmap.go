package vector

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow/go/v17/arrow/bitutil"
)

// Bitmap is Arrow's packed booleans. Its length is a whole number of 64-bit
// words, and the bits past the last row are unspecified.
type Bitmap []byte

// NewBitmap returns n clear bits.
func NewBitmap(n int) Bitmap { return make(Bitmap, (n+63)/64*8) }

// FullBitmap returns n set bits.
func FullBitmap(n int) Bitmap {
	b := NewBitmap(n)
	bitutil.SetBitsTo(b, 0, int64(n), true)
	return b
}

// Pack returns the bitmap of bools.
func Pack(bools []bool) Bitmap {
	b := NewBitmap(len(bools))
	raw, i := recast[byte](bools), 0
	for ; i+8 <= len(raw); i += 8 {
		// The product gathers the low bit of each byte into the top byte.
		b[i/8] = byte(binary.LittleEndian.Uint64(raw[i:]) * 0x0102040810204080 >> 56)
	}
	for ; i < len(raw); i++ {
		b[i/8] |= raw[i] << (i % 8)
	}
	return b
}

// Get returns bit i.
func (b Bitmap) Get(i int) bool { return b[i>>3]>>(i&7)&1 != 0 }

// Set sets bit i.
func (b Bitmap) Set(i int) { b[i>>3] |= 1 << (i & 7) }

// Clear clears bit i.
func (b Bitmap) Clear(i int) { b[i>>3] &^= 1 << (i & 7) }

// Words views b 64 bits at a time.
func (b Bitmap) Words() []uint64 { return recast[uint64](b) }

// Count returns how many of the first n bits are set.
func (b Bitmap) Count(n int) int { return bitutil.CountSetBits(b, 0, n) }

// Indices returns the positions of the set bits among the first n.
func (b Bitmap) Indices(n int) []int32 {
	rows := make([]int32, b.Count(n))
	next := 0
	for w, word := range b.Words() {
		for ; word != 0 && next < len(rows); word &= word - 1 {
			rows[next] = int32(w*64 + bits.TrailingZeros64(word))
			next++
		}
	}
	return rows
}

func (b Bitmap) gather(rows []int32) Bitmap {
	out := NewBitmap(len(rows))
	words, from := out.Words(), b.Words()
	for w := range words {
		var word uint64
		for i, row := range rows[w*64 : min(w*64+64, len(rows))] {
			word |= from[row>>6] >> (row & 63) & 1 << (i & 63)
		}
		words[w] = word
	}
	return out
}

// Validity is a Bitmap of the rows that are not NULL, or nil when no row is NULL.
type Validity []byte

// IsNull reports whether row i is NULL.
func (v Validity) IsNull(i int) bool { return v != nil && !Bitmap(v).Get(i) }

// FirstNull returns the first row that is NULL. There must be one.
func (v Validity) FirstNull() int {
	row := 0
	for !v.IsNull(row) {
		row++
	}
	return row
}

// SetNull marks row i of n as NULL. It must not be used on a built vector's validity.
func (v *Validity) SetNull(i, n int) {
	if *v == nil {
		*v = Validity(FullBitmap(n))
	}
	Bitmap(*v).Clear(i)
}

// AllValid returns which of n rows are NULL in none of the vectors. The result
// may be shared with one of them.
func AllValid(n int, vectors ...*Vector) Validity {
	var all Validity
	for _, v := range vectors {
		valid := v.Validity()
		switch {
		case valid == nil:
		case v.constant:
			if valid.IsNull(0) {
				return Validity(NewBitmap(n))
			}
		case all == nil:
			all = valid
		default:
			both := NewBitmap(n)
			bitutil.BitmapAnd(all, valid, 0, 0, both, 0, int64(n))
			all = Validity(both)
		}
	}
	return all
}

// True returns which rows of a BOOLEAN column are true, and so neither false nor NULL.
func (v *Vector) True() Bitmap {
	v = v.Flat()
	valid := Bitmap(v.Validity())
	if valid == nil {
		return v.Bools()
	}
	both := NewBitmap(v.length)
	bitutil.BitmapAnd(v.Bools(), valid, 0, 0, both, 0, int64(v.length))
	return both
}
