package coding

import (
	"encoding/binary"
	"math"
)

// Hybrid reads the mix of repeated and bit-packed runs that holds levels and dictionary indexes.
type Hybrid struct {
	data  []byte // after the current run
	width uint
	left  int // in the current run
	// The run repeats value, unless it is packed. Then next is the index of its next value.
	value  uint32
	packed []byte
	next   int
}

// NewHybrid returns a reader of values that have up to 32 bits.
func NewHybrid(data []byte, width int) Hybrid { return Hybrid{data: data, width: uint(width)} }

// NewBits returns a reader of booleans in the plain encoding.
func NewBits(data []byte) Hybrid { return Hybrid{width: 1, left: 8 * len(data), packed: data} }

func (h *Hybrid) nextRun() error {
	header, size := binary.Uvarint(h.data)
	if size <= 0 || header > math.MaxUint32 || h.width > 32 {
		return ErrMalformed
	}
	data, count := h.data[size:], int(header>>1)
	if header&1 == 0 {
		var value [4]byte
		if size = int(h.width+7) / 8; copy(value[:size], data) < size {
			return ErrMalformed
		}
		h.data, h.left, h.value, h.packed = data[size:], count, binary.LittleEndian.Uint32(value[:]), nil
		if uint64(h.value)>>h.width != 0 {
			return ErrMalformed
		}
		return nil
	}
	// Some writers leave out the padding of the last run.
	size = min(count*int(h.width), len(data))
	if h.data, h.left, h.packed, h.next = data[size:], 8*count, data, 0; h.width > 0 {
		h.left = 8 * size / int(h.width)
	}
	return nil
}

// SkipRun passes over the next n values, if they are in one run that repeats value.
func (h *Hybrid) SkipRun(value uint32, n int) bool {
	if peek := *h; h.left == 0 && peek.nextRun() == nil {
		*h = peek
	}
	if h.packed != nil || h.value != value || h.left < n {
		return false
	}
	h.left -= n
	return true
}

// Read fills out with the next values of h.
func Read[T Unsigned](h *Hybrid, out []T) error {
	for len(out) > 0 {
		if h.left == 0 {
			if err := h.nextRun(); err != nil {
				return err
			}
		}
		run := out[:min(len(out), h.left)]
		if h.packed != nil {
			unpack(run, h.packed, h.width, h.next)
		} else {
			Fill(run, T(h.value))
		}
		out, h.left, h.next = out[len(run):], h.left-len(run), h.next+len(run)
	}
	return nil
}

// Fill sets every element of out to value.
func Fill[T any](out []T, value T) {
	done := min(len(out), 32)
	for i := range out[:done] {
		out[i] = value
	}
	for done < len(out) {
		done += copy(out[done:], out[:done])
	}
}

// AppendRun appends one run that repeats value.
func AppendRun(dst []byte, value uint32, count, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(dst, value)[:len(dst)+(width+7)/8]
}

// AppendHybrid appends values that have up to 32 bits.
func AppendHybrid[T uint8 | uint32](dst []byte, values []T, width int) []byte {
	// A repeated run interrupts the packed ones, so it must save more than their headers.
	shortest := max(8, 32/max(width, 1))
	start := 0 // of the values that are yet to be packed
	for i := 0; i < len(values); {
		end := i + 1
		for end < len(values) && values[end] == values[i] {
			end++
		}
		if end-i < shortest {
			i += 8 // only the last packed run may end within a group
			continue
		}
		dst = AppendRun(appendPackedRuns(dst, values[start:i], width), uint32(values[i]), end-i, width)
		start, i = end, end
	}
	return appendPackedRuns(dst, values[start:], width)
}

func appendPackedRuns[T Unsigned](dst []byte, values []T, width int) []byte {
	// longest is what other writers keep to, so it is what all readers have met.
	const longest = 63 * 8
	for len(values) > 0 {
		run := values[:min(len(values), longest)]
		dst, values = appendPacked(append(dst, byte((len(run)+7)/8<<1|1)), run, uint(width)), values[len(run):]
	}
	return dst
}
