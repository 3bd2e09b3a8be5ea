package vector

import "github.com/millrace-sql/millrace/sql/types"

// Ref names one row of one of several vectors.
type Ref struct{ Source, Row int32 }

// Interleave returns the rows that refs name, in order. The sources have t's layout.
func Interleave(t types.Type, sources []*Vector, refs []Ref) *Vector {
	// Taking each source's buffers pays only if the rows outnumber the sources.
	if len(sources) <= len(refs) {
		switch layout := t.Layout(); {
		case layout == types.LayoutBytes:
			return interleaveStrings(t, sources, refs)
		case fixedWidths[layout] == 4:
			return interleaveFixed[uint32](t, sources, refs)
		case fixedWidths[layout] == 8:
			return interleaveFixed[uint64](t, sources, refs)
		}
	}
	return Collect(t, len(refs), func(i int) types.Datum { return sources[refs[i].Source].Datum(int(refs[i].Row)) })
}

// source is the buffers of a vector, with its Mask.
type source[Buffers any] struct {
	buffers Buffers
	mask    int32
}

// prepare returns the buffers of each source, which may be nil if no ref names it, and the validity of the result.
func prepare[B any](sources []*Vector, refs []Ref, buffersOf func(*Vector) B) (prepared []source[B], valid Validity) {
	prepared = make([]source[B], len(sources))
	var validities []source[Validity]
	for i, v := range sources {
		if v == nil {
			continue
		}
		if prepared[i] = (source[B]{buffersOf(v), int32(v.Mask())}); v.Validity() != nil {
			if validities == nil {
				validities, valid = make([]source[Validity], len(sources)), Validity(NewBitmap(len(refs)))
			}
			validities[i] = source[Validity]{v.Validity(), prepared[i].mask}
		}
	}
	for i := 0; valid != nil && i < len(refs); i++ {
		bit := byte(1)
		if from := &validities[refs[i].Source]; from.buffers != nil {
			row := refs[i].Row & from.mask
			bit &= from.buffers[row>>3] >> (row & 7)
		}
		valid[i>>3] |= bit << (i & 7)
	}
	return prepared, valid
}

func interleaveFixed[T any](t types.Type, sources []*Vector, refs []Ref) *Vector {
	from, valid := prepare(sources, refs, cells[T])
	values := make([]T, len(refs))
	for i, ref := range refs {
		values[i] = from[ref.Source].buffers[ref.Row&from[ref.Source].mask]
	}
	return newVector(t, len(refs), valid, recast[byte](values))
}

func interleaveStrings(t types.Type, sources []*Vector, refs []Ref) *Vector {
	from, valid := prepare(sources, refs, (*Vector).Strings)
	at := func(ref Ref) string { return from[ref.Source].buffers.At(int(ref.Row & from[ref.Source].mask)) }
	offsets, size := make([]int32, len(refs)+1), 0
	for i, ref := range refs {
		size += len(at(ref))
		offsets[i+1] = int32(size)
	}
	checkHeapSize(size)
	heap := make([]byte, size)
	for i, ref := range refs {
		copy(heap[offsets[i]:], at(ref))
	}
	return OfStrings(t, Strings{Offsets: offsets, Heap: heap}, valid)
}
