package packed

import (
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// AppendSize appends what precedes the bytes of a value that is only Bytes.
func AppendSize(dst []byte, size int) []byte {
	if size == 0 {
		return append(dst, 0)
	}
	return binary.AppendUvarint(append(dst, hasBytes), uint64(size))
}

// Column returns each row of v as Append writes it, in the memory of reuse. v is not a constant.
func Column(reuse vector.Strings, v *vector.Vector) vector.Strings {
	if p := v.Parts(); p != nil {
		return join(reuse, p, v.Validity(), true)
	}
	offsets, heap, valid := slices.Grow(reuse.Offsets[:0], v.Len()+1)[:v.Len()+1], reuse.Heap[:0], v.Validity()
	offsets[0] = 0
	switch ends := offsets[1:]; v.Type().Layout() {
	case types.LayoutInt32:
		heap = appendIntegers(heap, ends, vector.Values[int32](v), valid)
	case types.LayoutInt64:
		heap = appendIntegers(heap, ends, vector.Values[int64](v), valid)
	case types.LayoutBytes:
		s := v.Strings()
		for i := range ends {
			if value := s.Heap[s.Offsets[i]:s.Offsets[i+1]]; valid.IsNull(i) {
				heap = append(heap, isNull)
			} else {
				heap = vector.AppendShort(AppendSize(heap, len(value)), value)
			}
			ends[i] = int32(len(heap))
		}
	default:
		for i := range ends {
			heap = Append(heap, v.Type(), v.Datum(i))
			ends[i] = int32(len(heap))
		}
	}
	return vector.Strings{Offsets: offsets, Heap: heap}
}

func appendIntegers[T int32 | int64](heap []byte, ends []int32, values []T, valid vector.Validity) []byte {
	for i := range ends {
		if valid.IsNull(i) {
			heap = append(heap, isNull)
		} else {
			heap = AppendInteger(heap, int64(values[i]))
		}
		ends[i] = int32(len(heap))
	}
	return heap
}

// Parts returns the part at one index, which has type t, of each nested value in v. v is not a constant.
func Parts(v *vector.Vector, index int, t types.Type) *vector.Vector {
	if p := v.Parts(); p != nil && (p.Spans != nil || index < len(p.Columns)) && v.Type().Part(index).Base() == t.Base() {
		return p.At(index).As(t)
	}
	s := v.Strings()
	starts, valid := locate(s, v.Validity(), index)
	switch t.Layout() {
	case types.LayoutInt32:
		return vector.Of(t, integersAt[int32](s.Heap, starts), valid)
	case types.LayoutInt64:
		return vector.Of(t, integersAt[int64](s.Heap, starts), valid)
	case types.LayoutBytes:
		return vector.OfStrings(t, stringsAt(s.Heap, starts), valid)
	}
	return vector.Collect(t, len(starts), func(i int) types.Datum {
		if valid.IsNull(i) {
			return types.Null
		}
		d, _ := Read(s.Heap[starts[i]:])
		return d
	})
}

// locate returns where in the heap each row's part starts, or -1 if it is NULL. There is room for one more.
func locate(s vector.Strings, whole vector.Validity, index int) (starts []int32, valid vector.Validity) {
	n, heap := len(s.Offsets)-1, s.Heap
	starts, present := make([]int32, n, n+1), vector.FullBitmap(n)
	for i := range starts {
		at, end := int(s.Offsets[i]), int(s.Offsets[i+1])
		for left := index; left > 0 && at < end; left-- {
			if heap[at] == hasBytes && heap[at+1] < 0x80 {
				at += 2 + int(heap[at+1])
			} else {
				at = skip(heap, at)
			}
		}
		if starts[i] = int32(at); at >= end || heap[at]&isNull != 0 || whole.IsNull(i) {
			starts[i] = -1
			present.Clear(i)
		}
	}
	return starts, vector.Validity(present)
}

// skip returns the end of the value that starts at the given place.
func skip(heap []byte, at int) int {
	flags := heap[at]
	if at++; flags&hasVarint != 0 {
		_, at = uvarintAt(heap, at)
	}
	if flags&hasFloat != 0 {
		at += 8
	}
	if flags&hasHi != 0 {
		_, at = uvarintAt(heap, at)
	}
	if flags&hasBytes != 0 {
		size, start := uvarintAt(heap, at)
		at = start + int(size)
	}
	return at
}

func uvarintAt(heap []byte, at int) (n uint64, end int) {
	for shift := 0; ; at, shift = at+1, shift+7 {
		if n |= uint64(heap[at]&0x7f) << (shift & 63); heap[at] < 0x80 {
			return n, at + 1
		}
	}
}

func integersAt[T int32 | int64](heap []byte, starts []int32) []T {
	out := make([]T, len(starts))
	for i, at := range starts {
		if at >= 0 && heap[at] != 0 {
			zigzag, _ := uvarintAt(heap, int(at)+1)
			out[i] = T(unzigzag(zigzag))
		}
	}
	return out
}

// stringsAt makes its offsets of the memory of starts.
func stringsAt(heap []byte, starts []int32) vector.Strings {
	total := 0
	for i, at := range starts {
		if at < 0 || heap[at] == 0 {
			starts[i] = -1
			continue
		}
		size, _ := uvarintAt(heap, int(at)+1)
		total += int(size)
	}
	out := make([]byte, 0, total+vector.ShortBytes)
	for i, at := range starts {
		if starts[i] = int32(len(out)); at >= 0 {
			size, start := uvarintAt(heap, int(at)+1)
			out = vector.AppendShort(out, heap[start:start+int(size)])
		}
	}
	return vector.Strings{Offsets: append(starts, int32(len(out))), Heap: out}
}
