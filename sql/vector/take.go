package vector

import (
	"github.com/millrace-sql/millrace/sql/types"
)

// Take returns the given rows of v, in the given order.
func (v *Vector) Take(rows []int32) *Vector {
	if v.constant {
		return v.Repeat(len(rows))
	}
	return v.gather(rows)
}

func (v *Vector) gather(rows []int32) *Vector {
	var valid Validity
	if all := v.Validity(); all != nil {
		valid = Validity(Bitmap(all).gather(rows))
	}
	return v.gatherValues(rows, valid)
}

func (v *Vector) gatherValues(rows []int32, valid Validity) *Vector {
	switch layout := v.typ.Layout(); {
	case layout == types.LayoutBool:
		return OfBools(len(rows), v.Bools().gather(rows), valid)
	case layout == types.LayoutBytes:
		return OfStrings(v.typ, v.Strings().gather(rows), valid)
	case layout == types.LayoutNumeric:
		all := v.Numerics()
		return OfNumerics(v.typ, Numerics{Cells: Gather(all.Cells, rows), Heap: all.Heap}, valid)
	case fixedWidths[layout] == 2:
		return gatherFixed[uint16](v, rows, valid)
	case fixedWidths[layout] == 4:
		return gatherFixed[uint32](v, rows, valid)
	case fixedWidths[layout] == 8:
		return gatherFixed[uint64](v, rows, valid)
	default:
		return gatherFixed[[2]uint64](v, rows, valid)
	}
}

func gatherFixed[T any](v *Vector, rows []int32, valid Validity) *Vector {
	return newVector(v.typ, len(rows), valid, recast[byte](Gather(cells[T](v), rows)))
}

// Gather returns the given elements of values, in the given order.
func Gather[T any](values []T, rows []int32) []T {
	out := make([]T, len(rows))
	for i, row := range rows {
		out[i] = values[row]
	}
	return out
}

func (s Strings) gather(rows []int32) Strings {
	offsets := make([]int32, len(rows)+1)
	size := 0
	for i, row := range rows {
		size += int(s.Offsets[row+1] - s.Offsets[row])
		offsets[i+1] = int32(size)
	}
	checkHeapSize(size)
	heap := make([]byte, 0, size+ShortBytes)
	for _, row := range rows {
		heap = AppendShort(heap, s.Heap[s.Offsets[row]:s.Offsets[row+1]])
	}
	return Strings{Offsets: offsets, Heap: heap}
}

// Range returns the row numbers from start up to end.
func Range(start, end int) []int32 {
	rows := make([]int32, end-start)
	for i := range rows {
		rows[i] = int32(start + i)
	}
	return rows
}
