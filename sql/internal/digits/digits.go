// Package digits prints decimal digits eight at a time, straight into place, which
// is what the speed of writing text hangs on. Its functions may write past their result, within its capacity.
package digits

import (
	"encoding/binary"
	"math/bits"
)

const zeros = 0x3030303030303030

// eight returns the digits of n, which is below 1e8, one in each byte from the lowest on.
// Each step halves every lane, and divides by multiplying.
func eight(n uint64) uint64 {
	high := n / 1e4
	n = high | (n-high*1e4)<<32
	high = n * 10486 >> 20 & 0x0000007f0000007f
	n = high | (n-high*100)<<16
	high = n * 103 >> 10 & 0x000f000f000f000f
	return high | (n-high*10)<<8
}

// AppendInt is strconv.AppendInt in base 10.
func AppendInt(dst []byte, n int64) []byte {
	size := uint64(n)
	if n < 0 {
		dst, size = append(dst, '-'), -size
	}
	if size >= 1e8 {
		return binary.LittleEndian.AppendUint64(AppendInt(dst, int64(size/1e8)), eight(size%1e8)|zeros)
	}
	digits := eight(size)
	leading := bits.TrailingZeros64(digits|1<<56) / 8
	return binary.LittleEndian.AppendUint64(dst, (digits|zeros)>>(8*leading))[:len(dst)+8-leading]
}

// AppendMillionths appends a point and the digits of n millionths up to the last that is not zero, unless n is zero.
func AppendMillionths(dst []byte, n uint64) []byte {
	if n == 0 {
		return dst
	}
	digits := eight(n * 10) // the first is a zero, in whose place the point goes
	return binary.LittleEndian.AppendUint64(dst, (digits|zeros)&^0xff|'.')[:len(dst)+8-bits.LeadingZeros64(digits)/8]
}
