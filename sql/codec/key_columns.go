package codec

import (
	"bytes"
	"encoding/binary"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// AddKeys appends the key of each of the n rows of columns, none of which is a
// constant. With nil orders, every column has the zero Order.
//
// It measures the keys and then writes them a column at a time, so that each loop knows its type.
func (e *Encoded) AddKeys(columns []*vector.Vector, orders []Order, n int) {
	first := len(e.ends)
	e.ends = vector.Extend(e.ends, first+n)
	places, common := e.ends[first:], 0
	clear(places)
	prepared := make([]keyColumn, len(columns))
	for i, v := range columns {
		if prepared[i].Vector = v; orders != nil {
			prepared[i].Order = orders[i]
		}
		common += prepared[i].measure(places)
	}
	end := len(e.bytes)
	for row, size := range places {
		places[row], end = end, end+common+size
	}
	e.bytes = vector.Extend(e.bytes, end)
	for i := range prepared {
		prepared[i].write(e.bytes, places)
	}
}

// keyColumn is one column of the keys that AddKeys makes.
type keyColumn struct {
	*vector.Vector
	Order
	// ready has the column's part of each key, if its type has no loop of its own.
	ready Encoded
}

// measure adds to sizes how much longer each row's part is than the length that it returns.
func (c *keyColumn) measure(sizes []int) (common int) {
	valid, width := c.Validity(), 0
	switch t := c.Type(); {
	case t.Layout() == types.LayoutInt32:
		width = 4
	case t.Layout() == types.LayoutInt64, t.Layout() == types.LayoutFloat64:
		width = 8
	case t.Kind == types.KindText && !hasZero(c.Strings(), len(sizes)):
		offsets := c.Strings().Offsets
		for row := range sizes {
			if !valid.IsNull(row) {
				sizes[row] += int(offsets[row+1]-offsets[row]) + len(bytesKeyEnd)
			}
		}
		return 1
	default:
		c.ready.Grow(len(sizes), 0)
		for row := range sizes {
			start := len(c.ready.bytes)
			c.ready.bytes = AppendKey(c.ready.bytes, t, c.Datum(row), c.Order)
			c.ready.ends, sizes[row] = append(c.ready.ends, len(c.ready.bytes)), sizes[row]+len(c.ready.bytes)-start
		}
		return 0
	}
	for row := 0; valid != nil && row < len(sizes); row++ {
		if valid.IsNull(row) {
			sizes[row] -= width
		}
	}
	return 1 + width
}

func hasZero(s vector.Strings, n int) bool {
	return n > 0 && bytes.IndexByte(s.Heap[:s.Offsets[n]], 0) >= 0
}

// write puts each row's part at its place in dst, and moves the place past it.
func (c *keyColumn) write(dst []byte, places []int) {
	valid, null, flip := c.Validity(), c.nullMark(), uint64(0)
	if c.Descending {
		flip = ^flip
	}
	switch layout := c.Type().Layout(); {
	case len(places) == 0:
	case c.ready.Len() > 0:
		for row, at := range places {
			places[row] += copy(dst[at:], c.ready.At(row))
		}
	case layout == types.LayoutInt32:
		values := vector.Values[int32](c.Vector)
		putAll(dst, places, valid, null, func(row, at int) int {
			binary.BigEndian.PutUint32(dst[at:], int32Rank(values[row])^uint32(flip))
			return 4
		})
	case layout == types.LayoutInt64:
		values := vector.Values[int64](c.Vector)
		putAll(dst, places, valid, null, func(row, at int) int {
			binary.BigEndian.PutUint64(dst[at:], int64Rank(values[row])^flip)
			return 8
		})
	case layout == types.LayoutFloat64:
		values := vector.Values[float64](c.Vector)
		putAll(dst, places, valid, null, func(row, at int) int {
			binary.BigEndian.PutUint64(dst[at:], FloatRank(values[row])^flip)
			return 8
		})
	default:
		values := c.Strings()
		putAll(dst, places, valid, null, func(row, at int) int {
			size := copy(dst[at:], values.At(row))
			dst[at+size], dst[at+size+1] = bytesKeyEnd[0], bytesKeyEnd[1]
			if size += len(bytesKeyEnd); flip != 0 {
				invert(dst[at:][:size])
			}
			return size
		})
	}
}

// putAll is small enough to be inlined together with put, which writes a value and returns its size.
func putAll(dst []byte, places []int, valid vector.Validity, null byte, put func(row, at int) int) {
	for row, at := range places {
		if dst[at] = null; valid == nil || valid[row>>3]>>(row&7)&1 != 0 {
			dst[at] = markValue
			at += put(row, at+1)
		}
		places[row] = at + 1
	}
}
