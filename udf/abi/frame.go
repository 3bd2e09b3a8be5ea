package abi

import (
	"encoding/binary"
	"sort"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// frameHeapBytes is how much variable-length data one call takes, unless one
// row has more. It keeps a guest's memory use independent of the batch size.
const frameHeapBytes = 256 << 10

var le = binary.LittleEndian

var cellSizes = [...]uint32{
	types.LayoutBool: 1, types.LayoutInt16: 2, types.LayoutInt32: 4, types.LayoutInt64: 8,
	types.LayoutFloat32: 4, types.LayoutFloat64: 8, types.LayoutBytes: 8,
	types.LayoutNumeric: 16, types.LayoutInterval: 16,
}

// CellSize returns the size of one value of t in a frame.
func CellSize(t types.Type) uint32 { return cellSizes[t.Layout()] }

// Offsets in the cell of a NUMERIC, whose coefficient comes first.
const (
	NumericScale  = 8
	NumericLength = 12
)

// column is an argument, with the variable-length data that its cells point to.
type column struct {
	*vector.Vector
	extra vector.Strings // without offsets if there is none
}

func newColumn(v *vector.Vector, opaqueNested bool) column {
	c := column{Vector: v.Flat()}
	switch v.Type().Layout() {
	case types.LayoutBytes:
		if c.extra = c.Strings(); v.Type().IsNested() && !opaqueNested {
			c.extra = flattenNested(c.Vector)
		}
	case types.LayoutNumeric:
		c.extra.Offsets = make([]int32, 1, c.Len()+1)
		values := c.Numerics()
		for i := range c.Len() {
			if value := values.At(i); !fitsCell(value) {
				c.extra.Heap = value.Append(c.extra.Heap)
			}
			c.extra.Offsets = append(c.extra.Offsets, int32(len(c.extra.Heap)))
		}
	}
	return c
}

func fitsCell(v numeric.Value) bool { return v.Wide == "" && v.IsFinite() }

func (c column) heap(from, to int) []byte {
	if c.extra.Offsets == nil {
		return nil
	}
	return c.extra.Heap[c.extra.Offsets[from]:c.extra.Offsets[to]]
}

// frame is a run of rows, and once it is written, their place in a guest's memory.
type frame struct {
	from, rows                     int
	address, resultNulls, resultAt uint32
}

// nextFrame returns the rows of the call that starts at row from, of n.
func nextFrame(args []column, from, n int) frame {
	fitting := sort.Search(n-from, func(last int) bool {
		size := 0
		for _, c := range args {
			size += len(c.heap(from, from+last+1))
		}
		return size > frameHeapBytes
	})
	return frame{from: from, rows: max(fitting, 1)}
}

func padded(size int) int { return (size + 7) &^ 7 }

func (f *frame) size(args []column, result types.Type) int {
	size := int(FrameArgNulls(len(args))) + padded(f.rows) + padded(f.rows*int(CellSize(result)))
	for _, c := range args {
		size += padded(f.rows) + padded(f.rows*int(CellSize(c.Type()))) + padded(len(c.heap(f.from, f.from+f.rows)))
	}
	return size
}

// write fills space, which is at f.address and has f's size.
func (f *frame) write(space []byte, args []column, result types.Type) {
	next := int(FrameArgNulls(len(args)))
	take := func(size int) (uint32, []byte) {
		start := next
		next += padded(size)
		return f.address + uint32(start), space[start : start+size]
	}
	f.resultNulls, _ = take(f.rows)
	f.resultAt, _ = take(f.rows * int(CellSize(result)))
	clear(space[:next])
	le.PutUint32(space[FrameRows:], uint32(f.rows))
	le.PutUint32(space[FrameResultNulls:], f.resultNulls)
	le.PutUint32(space[FrameResultCells:], f.resultAt)

	for i, c := range args {
		nullsAt, nulls := take(f.rows)
		cellsAt, cells := take(f.rows * int(CellSize(c.Type())))
		source := c.heap(f.from, f.from+f.rows)
		heapAt, heap := take(len(source))
		le.PutUint32(space[FrameArgNulls(i):], nullsAt)
		le.PutUint32(space[FrameArgCells(i):], cellsAt)
		if valid := c.Validity(); valid == nil {
			clear(nulls)
		} else {
			unpack(nulls, vector.Bitmap(valid), f.from, 1)
		}
		copy(heap, source)
		f.writeCells(cells, c, heapAt)
	}
}

// unpack writes a byte for each bit from the given one on, xored with flip.
func unpack(out []byte, bits vector.Bitmap, from int, flip byte) {
	for i := range out {
		out[i] = bits[(from+i)>>3]>>((from+i)&7)&1 ^ flip
	}
}

func (f *frame) writeCells(cells []byte, c column, heapAt uint32) {
	switch c.Type().Layout() {
	case types.LayoutBool:
		unpack(cells, c.Bools(), f.from, 0)
	case types.LayoutInt16:
		copyCells[int16](cells, c, f.from)
	case types.LayoutInt32, types.LayoutFloat32:
		copyCells[int32](cells, c, f.from)
	case types.LayoutInt64, types.LayoutFloat64:
		copyCells[int64](cells, c, f.from)
	case types.LayoutInterval:
		copyCells[datetime.Interval](cells, c, f.from)
	case types.LayoutBytes:
		offsets := c.extra.Offsets[f.from:]
		for i := range f.rows {
			le.PutUint32(cells[8*i:], heapAt+uint32(offsets[i]-offsets[0]))
			le.PutUint32(cells[8*i+4:], uint32(offsets[i+1]-offsets[i]))
		}
	case types.LayoutNumeric:
		offsets := c.extra.Offsets[f.from:]
		for i, value := range c.Numerics().Cells[f.from:][:f.rows] {
			cell, length := cells[16*i:], uint32(offsets[i+1]-offsets[i])
			if length > 0 {
				value = vector.NumericCell{Coef: int64(heapAt + uint32(offsets[i]-offsets[0]))}
			}
			le.PutUint64(cell, uint64(value.Coef))
			le.PutUint32(cell[NumericScale:], uint32(value.Scale))
			le.PutUint32(cell[NumericLength:], length)
		}
	}
}

func copyCells[T vector.Fixed](cells []byte, c column, from int) {
	copy(cells, bytesOf(vector.Values[T](c.Vector)[from:]))
}

// bytesOf views values as bytes, which are cells as they stand on the
// little-endian machines that Arrow's buffers already assume.
func bytesOf[T vector.Fixed](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}
