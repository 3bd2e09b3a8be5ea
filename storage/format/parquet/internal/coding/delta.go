package coding

import (
	"encoding/binary"
	"math"
)

// Delta reads integers in the encoding DELTA_BINARY_PACKED: blocks of differences,
// each cut into miniblocks that are bit-packed at a width of their own.
type Delta struct {
	data                []byte // after the current miniblock
	miniblocks, perMini int
	left                int // values
	started             bool
	last, leastStep     int64
	widths              []byte // of the block's miniblocks that are yet to be read
	// packed is the current miniblock, and next the index of its next value.
	packed []byte
	width  uint
	next   int
}

// NewDelta reads the header of the values at the start of data.
func NewDelta(data []byte) (d Delta, _ error) {
	var header [3]int
	for i := range header {
		value, size := binary.Uvarint(data)
		if size <= 0 || value > math.MaxInt32 {
			return d, ErrMalformed
		}
		header[i], data = int(value), data[size:]
	}
	first, size := binary.Varint(data)
	perBlock, miniblocks := header[0], header[1]
	if size <= 0 || perBlock == 0 || miniblocks == 0 || perBlock%(8*miniblocks) != 0 {
		return d, ErrMalformed
	}
	perMini := perBlock / miniblocks
	return Delta{data: data[size:], miniblocks: miniblocks, perMini: perMini, next: perMini, left: header[2], last: first}, nil
}

func (d *Delta) nextMiniblock() error {
	if len(d.widths) == 0 {
		step, size := binary.Varint(d.data)
		if size <= 0 || len(d.data)-size < d.miniblocks {
			return ErrMalformed
		}
		d.leastStep, d.widths, d.data = step, d.data[size:size+d.miniblocks], d.data[size+d.miniblocks:]
	}
	d.width, d.widths, d.next = uint(d.widths[0]), d.widths[1:], 0
	if d.width > 64 || min(d.perMini, d.left)*int(d.width) > 8*len(d.data) {
		return ErrMalformed
	}
	d.packed, d.data = d.data, d.data[min(d.perMini/8*int(d.width), len(d.data)):]
	return nil
}

// Rest returns the bytes after the values of d, of which none has been read.
func (d Delta) Rest() ([]byte, error) {
	for d.left--; d.left > 0; d.left -= d.perMini {
		if err := d.nextMiniblock(); err != nil {
			return nil, err
		}
	}
	return d.data, nil
}

// ReadDelta fills out with the next values of d.
func ReadDelta[T int32 | int64](d *Delta, out []T) error {
	if len(out) > d.left {
		return ErrMalformed
	}
	if !d.started && len(out) > 0 {
		out[0], out, d.left, d.started = T(d.last), out[1:], d.left-1, true
	}
	var room [256]uint64
	for len(out) > 0 {
		if d.next == d.perMini {
			if err := d.nextMiniblock(); err != nil {
				return err
			}
		}
		steps, last := room[:min(len(room), len(out), d.perMini-d.next)], d.last
		unpack(steps, d.packed, d.width, d.next)
		for i, step := range steps {
			last += d.leastStep + int64(step)
			out[i] = T(last)
		}
		out, d.last, d.left, d.next = out[len(steps):], last, d.left-len(steps), d.next+len(steps)
	}
	return nil
}
