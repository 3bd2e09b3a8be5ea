package vector

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
)

// AppendBuffers appends b as its Arrow buffers, for a reader that knows its types: the number of rows, the weights, and then
// the validity, the values and the heap of each column. Each buffer follows its length as a varint, and is little-endian.
func (b Batch) AppendBuffers(dst []byte) []byte {
	dst = appendBuffer(binary.AppendUvarint(dst, uint64(b.Len)), recast[byte](b.Weights))
	for _, v := range b.Columns {
		layout := v.typ.Layout()
		values, heap := v.buffer(valueBuffer)[:valueBytes(layout, b.Len)], []byte(nil)
		switch layout {
		case types.LayoutBytes:
			heap = v.Strings().Heap[:v.Strings().Offsets[b.Len]]
		case types.LayoutNumeric:
			if len(v.Numerics().Heap) > 0 {
				var own Numerics // the heap may have the values of many other rows
				for row := range b.Len {
					own.Append(v.Numerics().At(row))
				}
				values, heap = recast[byte](own.Cells), own.Heap
			}
		}
		valid := v.Validity()
		dst = appendBuffer(appendBuffer(appendBuffer(dst, valid[:min(len(valid), valueBytes(types.LayoutBool, b.Len))]), values), heap)
	}
	return dst
}

func appendBuffer(dst, buffer []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(buffer))), buffer...)
}

func valueBytes(layout types.Layout, rows int) int {
	switch layout {
	case types.LayoutBool:
		return (rows + 7) / 8
	case types.LayoutBytes:
		return 4 * (rows + 1)
	}
	return valueWidths[layout] * rows
}

var errBadBuffers = errors.New("the buffers do not fit the columns")

// ReadBuffers returns a copy of the batch that AppendBuffers has put at the start of data, and the rest of data.
func ReadBuffers(columns []types.Type, data []byte) (b Batch, rest []byte, _ error) {
	isBad := false
	number := func(most int) int {
		n, size := binary.Uvarint(data)
		if isBad = isBad || size <= 0 || n > uint64(most); isBad {
			return 0
		}
		data = data[size:]
		return int(n)
	}
	// buffer returns nil for one that is empty. Any other is in whole words, as bitmaps are read.
	buffer := func(sizes ...int) []byte {
		size := number(len(data))
		if isBad = isBad || size > len(data) || sizes != nil && !slices.Contains(sizes, size); isBad || size == 0 {
			return nil
		}
		own := recast[byte](make([]uint64, (size+7)/8))
		data = data[copy(own, data[:size]):]
		return own[:size]
	}
	b.Len = number(MaxHeapBytes)
	b.Weights = recast[int64](buffer(0, 8*b.Len))
	for _, t := range columns {
		layout := t.Layout()
		valid, values, heap := buffer(0, valueBytes(types.LayoutBool, b.Len)), buffer(valueBytes(layout, b.Len)), buffer()
		buffers := [][]byte{values}
		switch {
		case isBad:
			return Batch{}, nil, errBadBuffers
		case layout == types.LayoutBool:
			buffers[0] = values[:cap(values)]
		case layout == types.LayoutBytes:
			offsets := recast[int32](values)
			isBad = offsets[0] < 0 || !slices.IsSorted(offsets) || int(offsets[b.Len]) != len(heap)
			fallthrough
		case layout == types.LayoutNumeric:
			buffers = append(buffers, heap)
		}
		b.Columns = append(b.Columns, newVector(t, b.Len, valid[:cap(valid)], buffers...))
	}
	if isBad {
		return Batch{}, nil, errBadBuffers
	}
	return b, data, nil
}
