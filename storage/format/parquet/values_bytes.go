package parquet

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/coding"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
)

// bytesReader reads strings, of one width or of any.
type bytesReader struct {
	pageValues
	width           int
	dictionary, out vector.Strings
	// lastHeap is the size of the last vector's values, which the next is likely to match. The first goes by storedWidth.
	lastHeap, storedWidth int

	// Under the delta encodings, a value is a prefix of the previous one, and a suffix from data.
	prefixes, suffixes coding.Delta
	previous           []byte
}

func (r *bytesReader) setDictionary(data []byte, n int) error {
	if n > len(data) {
		return coding.ErrMalformed
	}
	plain := bytesReader{width: r.width}
	plain.reset(meta.Plain, data)
	plain.begin(n)
	err := plain.read(n)
	r.dictionary = plain.out
	return err
}

func (r *bytesReader) setPage(encoding meta.Encoding, data []byte) (err error) {
	r.reset(encoding, data)
	r.prefixes, r.suffixes, r.previous = coding.Delta{}, coding.Delta{}, r.previous[:0]
	switch {
	case encoding == meta.Plain, r.encoding == meta.RLEDictionary, encoding == meta.ByteStreamSplit && r.width > 0:
		return nil
	case encoding != meta.DeltaByteArray && encoding != meta.DeltaLengthByteArray:
		return unsupportedEncoding(encoding)
	case len(data) == 0: // it has only NULLs
		return nil
	case encoding == meta.DeltaByteArray:
		if err := r.takeLengths(&r.prefixes); err != nil {
			return err
		}
	}
	return r.takeLengths(&r.suffixes)
}

func (r *bytesReader) takeLengths(lengths *coding.Delta) (err error) {
	if *lengths, err = coding.NewDelta(r.data); err == nil {
		r.data, err = lengths.Rest()
	}
	return err
}

func (r *bytesReader) begin(length int) {
	size := cmp.Or(r.lastHeap, min(length, maxPartRows)*r.storedWidth)
	r.out = vector.Strings{Offsets: make([]int32, 1, length+1), Heap: make([]byte, 0, size+size/16+vector.ShortBytes)}
}

// growHeap makes the heap end at the given size, with room for a short move past it.
func (r *bytesReader) growHeap(size int) error {
	if size > vector.MaxHeapBytes {
		return vector.ErrTooLarge
	}
	r.out.Heap = slices.Grow(r.out.Heap, size-len(r.out.Heap)+vector.ShortBytes)[:size]
	return nil
}

func (r *bytesReader) read(n int) error {
	switch {
	case r.encoding == meta.RLEDictionary:
		return inSteps(n, len(r.room), r.readIndexed)
	case r.encoding == meta.DeltaByteArray, r.encoding == meta.DeltaLengthByteArray:
		return inSteps(n, deltaStep, r.readDeltas)
	case r.width > 0:
		return r.readOneWidth(n)
	}
	return inSteps(n, len(r.room), r.readSized)
}

func inSteps(n, step int, read func(n int) error) (err error) {
	for ; n > 0 && err == nil; n -= step {
		err = read(min(n, step))
	}
	return err
}

func (r *bytesReader) readIndexed(n int) error {
	indexes, err := r.indexes(n)
	if err != nil {
		return err
	}
	ends, end, known := extend(&r.out.Offsets, n)[:len(indexes)], len(r.out.Heap), r.dictionary.Offsets
	for i, index := range indexes {
		next := int(index) + 1
		if next >= len(known) {
			return errIndex
		}
		start := known[next-1]
		end += int(known[next] - start)
		ends[i], indexes[i] = int32(end), uint32(start)
	}
	to := len(r.out.Heap)
	if err := r.growHeap(end); err != nil {
		return err
	}
	heap, source := r.out.Heap[:to], r.dictionary.Heap
	for i, start := range indexes {
		heap = vector.AppendShort(heap, source[start:int(start)+int(ends[i])-len(heap)])
	}
	return nil
}

// readSized reads values that each follow their length.
func (r *bytesReader) readSized(n int) error {
	ends, heap, data, at := extend(&r.out.Offsets, n), r.out.Heap, r.data, 0
	for i := range ends {
		if at+4 > len(data) {
			return coding.ErrMalformed
		}
		start := at + 4
		if at = start + int(binary.LittleEndian.Uint32(data[at:start])); at > len(data) {
			return coding.ErrMalformed
		}
		heap = vector.AppendShort(heap, data[start:at])
		ends[i] = int32(len(heap))
	}
	r.out.Heap, r.data = heap, data[at:]
	return r.growHeap(len(heap))
}

func (r *bytesReader) readOneWidth(n int) error {
	start := len(r.out.Heap)
	err := r.checkFixed(n, r.width)
	if err == nil {
		err = r.growHeap(start + n*r.width)
	}
	if err != nil {
		return err
	}
	ends := extend(&r.out.Offsets, n)
	for i := range ends {
		ends[i] = int32(start + (i+1)*r.width)
	}
	return r.readFixed(r.out.Heap[start:], r.width)
}

const deltaStep = 256

func (r *bytesReader) readDeltas(n int) error {
	var prefixes, suffixes [deltaStep]int32
	err := coding.ReadDelta(&r.suffixes, suffixes[:n])
	if err == nil && r.encoding == meta.DeltaByteArray {
		err = coding.ReadDelta(&r.prefixes, prefixes[:n])
	}
	if err != nil {
		return err
	}
	previous := r.previous
	for i := range n {
		prefix, suffix, start := int(uint32(prefixes[i])), int(uint32(suffixes[i])), len(r.out.Heap)
		if prefix > len(previous) || suffix > len(r.data) || r.width > 0 && prefix+suffix != r.width {
			return coding.ErrMalformed
		}
		if err := r.growHeap(start + prefix + suffix); err != nil {
			return err
		}
		value := r.out.Heap[start:]
		copy(value[copy(value, previous[:prefix]):], r.data)
		previous, r.data, r.out.Offsets = value, r.data[suffix:], append(r.out.Offsets, int32(len(r.out.Heap)))
	}
	r.previous = append(r.previous[:0], previous...)
	return nil
}

func (r *bytesReader) finish(length int, valid vector.Validity) *vector.Vector {
	next := len(r.out.Offsets) - 1
	extend(&r.out.Offsets, length-next)
	out := r.out
	for i := length - 1; i >= next; i-- {
		out.Offsets[i+1] = out.Offsets[next]
		next -= int(valid[i>>3] >> (i & 7) & 1)
	}
	r.out, r.lastHeap = vector.Strings{}, len(out.Heap)
	return vector.OfStrings(types.Bytea, out, valid)
}
