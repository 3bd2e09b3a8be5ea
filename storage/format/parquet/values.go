package parquet

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/coding"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
)

var errIndex = errors.New("a value is not in the dictionary")

// valueReader decodes the values of one chunk, which leave out its NULLs, and gathers those of one vector.
type valueReader interface {
	// setDictionary copies n values in the plain encoding.
	setDictionary(data []byte, n int) error
	setPage(encoding meta.Encoding, data []byte) error
	// begin starts a vector that is expected to have the given length.
	begin(length int)
	// read adds the page's next n values.
	read(n int) error
	// finish returns the vector, with the values in the places that valid marks.
	finish(length int, valid vector.Validity) *vector.Vector
}

// emptied returns an empty slice with room for n elements, which is reuse if that has it.
func emptied[T any](reuse []T, n int) []T {
	if cap(reuse) < n {
		return make([]T, 0, n+cap(reuse)/4)
	}
	return reuse[:0]
}

func newValueReader(l *leaf, column *meta.Column) valueReader {
	switch {
	case l.holdsBytes():
		// The footer's word is taken only for so much.
		const mostExpected = 256
		return &bytesReader{width: l.width, storedWidth: int(max(0, min(column.UncompressedSize/max(column.NumValues, 1), mostExpected)))}
	case l.width == 8:
		return &integerReader[int64]{typ: types.BigInt}
	}
	return &integerReader[int32]{typ: types.Integer, isBoolean: l.physical == meta.Boolean}
}

// pageValues is what is left of a page.
type pageValues struct {
	encoding meta.Encoding
	data     []byte
	hybrid   coding.Hybrid
	// taken counts the values that have been read, under BYTE_STREAM_SPLIT.
	taken int
	room  [1024]uint32
}

func (p *pageValues) reset(encoding meta.Encoding, data []byte) {
	if encoding == meta.PlainDictionary {
		encoding = meta.RLEDictionary
	}
	p.encoding, p.data, p.taken, p.hybrid = encoding, data, 0, coding.Hybrid{}
	if encoding == meta.RLEDictionary && len(data) > 0 {
		p.hybrid = coding.NewHybrid(data[1:], int(data[0]))
	}
}

// indexes returns some of the next n values of the hybrid, which are valid until the next call.
func (p *pageValues) indexes(n int) ([]uint32, error) {
	some := p.room[:min(n, len(p.room))]
	return some, coding.Read(&p.hybrid, some)
}

// checkFixed fails unless the page has n more values of one width.
func (p *pageValues) checkFixed(n, width int) error {
	if p.taken+n > len(p.data)/width {
		return coding.ErrMalformed
	}
	return nil
}

// readFixed fills out with values of one width, which are plain or have each of their bytes in a stream of its own.
func (p *pageValues) readFixed(out []byte, width int) error {
	n := len(out) / width
	if err := p.checkFixed(n, width); err != nil {
		return err
	}
	if p.encoding == meta.Plain {
		p.data = p.data[copy(out, p.data):]
		return nil
	}
	for b := range width {
		for i, c := range p.data[b*(len(p.data)/width)+p.taken:][:n] {
			out[i*width+b] = c
		}
	}
	p.taken += n
	return nil
}

func unsupportedEncoding(encoding meta.Encoding) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "Parquet encoding %d is not supported for the column's type", encoding)
}

// cutSized splits data after the bytes that its first four count.
func cutSized(data []byte) (sized, rest []byte, _ error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, coding.ErrMalformed
	}
	end := 4 + binary.LittleEndian.Uint32(data)
	return data[4:end], data[end:], nil
}

// bytesOf views values as they are stored, which like Arrow's are little-endian.
func bytesOf[T int32 | int64](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// extend returns *values with n more elements, of any content, and only those.
func extend[T any](values *[]T, n int) []T {
	*values = slices.Grow(*values, n)[:len(*values)+n]
	return (*values)[len(*values)-n:]
}

// integerReader reads integers, the bits of floats, and booleans.
type integerReader[T int32 | int64] struct {
	pageValues
	typ             types.Type
	isBoolean       bool
	delta           coding.Delta
	dictionary, out []T
	expected        int // values in out
}

func (r *integerReader[T]) setDictionary(data []byte, n int) error {
	if r.isBoolean || n > len(data)/int(unsafe.Sizeof(T(0))) {
		return coding.ErrMalformed
	}
	r.dictionary = make([]T, n)
	copy(bytesOf(r.dictionary), data)
	return nil
}

func (r *integerReader[T]) setPage(encoding meta.Encoding, data []byte) (err error) {
	switch r.reset(encoding, data); {
	case len(data) == 0: // it has only NULLs
		r.delta = coding.Delta{}
	case r.isBoolean && encoding == meta.Plain:
		r.hybrid = coding.NewBits(data)
	case r.isBoolean && encoding == meta.RLE:
		data, _, err = cutSized(data)
		r.hybrid = coding.NewHybrid(data, 1)
	case r.isBoolean:
		err = unsupportedEncoding(encoding)
	case encoding == meta.DeltaBinaryPacked:
		r.delta, err = coding.NewDelta(data)
	case encoding != meta.Plain && encoding != meta.ByteStreamSplit && r.encoding != meta.RLEDictionary:
		err = unsupportedEncoding(encoding)
	}
	if r.isBoolean {
		r.encoding, r.dictionary = meta.RLEDictionary, []T{0, 1}
	}
	return err
}

func (r *integerReader[T]) begin(length int) { r.out, r.expected = nil, length }

func (r *integerReader[T]) read(n int) error {
	if size := int(unsafe.Sizeof(T(0))); r.out == nil && r.encoding == meta.Plain && n == r.expected && r.checkFixed(n, size) == nil {
		// Unlike new memory, a clone is not cleared first. The allocator aligns it as it would the values.
		r.out, r.data = unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(slices.Clone(r.data[:n*size])))), n), r.data[n*size:]
		return nil
	}
	if r.out == nil {
		r.out = make([]T, 0, r.expected)
	}
	out, dictionary := extend(&r.out, n), r.dictionary
	if r.encoding == meta.DeltaBinaryPacked {
		return coding.ReadDelta(&r.delta, out)
	} else if r.encoding != meta.RLEDictionary {
		return r.readFixed(bytesOf(out), int(unsafe.Sizeof(T(0))))
	}
	for len(out) > 0 {
		indexes, err := r.indexes(len(out))
		if err != nil {
			return err
		}
		some := out[:len(indexes)]
		for i, index := range indexes {
			if int(index) >= len(dictionary) {
				return errIndex
			}
			some[i] = dictionary[index]
		}
		out = out[len(indexes):]
	}
	return nil
}

func (r *integerReader[T]) finish(length int, valid vector.Validity) *vector.Vector {
	next := len(r.out)
	extend(&r.out, length-next)
	out := r.out
	// A NULL gets the value after it, which spares a branch.
	for i := length - 1; i >= next; i-- {
		next -= int(valid[i>>3] >> (i & 7) & 1)
		out[i] = out[next]
	}
	r.out = nil
	return vector.Of(r.typ, out, valid)
}
