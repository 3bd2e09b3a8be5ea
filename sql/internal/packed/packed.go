// Package packed is the encoding of one value in a row, or in a nested value.
// Package codec offers it to the rest of the engine.
package packed

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// A value in a row is a byte of these flags, and then the parts of its Datum
// that are not zero: Lo as a signed varint (a float's as 8 bytes), Hi as a
// varint, and Bytes after its length. So a row can be read without its types,
// and identical values have identical bytes.
const (
	isNull byte = 1 << iota
	hasVarint
	hasFloat
	hasHi
	hasBytes
)

// Append appends one column of a row.
func Append(dst []byte, t types.Type, d types.Datum) []byte {
	if d.Null {
		return append(dst, isNull)
	}
	flags := len(dst)
	dst = append(dst, 0)
	switch {
	case d.Lo == 0:
	case t.IsFloat():
		dst[flags] |= hasFloat
		dst = binary.LittleEndian.AppendUint64(dst, d.Lo)
	default:
		dst[flags] |= hasVarint
		dst = binary.AppendVarint(dst, d.Int())
	}
	if d.Hi != 0 {
		dst[flags] |= hasHi
		dst = binary.AppendUvarint(dst, d.Hi)
	}
	if d.Bytes != "" {
		dst[flags] |= hasBytes
		dst = append(binary.AppendUvarint(dst, uint64(len(d.Bytes))), d.Bytes...)
	}
	return dst
}

// AppendInteger is Append for a value that is only a whole number in Lo.
func AppendInteger(dst []byte, value int64) []byte {
	if value == 0 {
		return append(dst, 0)
	}
	return binary.AppendVarint(append(dst, hasVarint), value)
}

// AppendString is Append for a value that is only Bytes.
func AppendString(dst []byte, value string) []byte {
	return append(AppendSize(dst, len(value)), value...)
}

// Open starts a value whose Bytes are appended next.
func Open(dst []byte) []byte { return append(dst, hasBytes, 0) }

// Close ends the value that Open started at dst[start].
func Close(dst []byte, start int) []byte {
	size := len(dst) - start - 2
	if size == 0 {
		return append(dst[:start], 0)
	}
	if size < 0x80 {
		dst[start+1] = byte(size)
		return dst
	}
	var length [binary.MaxVarintLen64]byte
	return slices.Replace(dst, start+1, start+2, binary.AppendUvarint(length[:0], uint64(size))...)
}

// Read returns the first value of row, whose bytes it points into, and the
// rest of the row. Past the end of a row there are NULLs.
func Read(row []byte) (d types.Datum, rest []byte) {
	if len(row) == 0 {
		return types.Null, nil
	}
	flags, rest := row[0], row[1:]
	d.Null = flags&isNull != 0
	if flags&hasVarint != 0 {
		v, size := binary.Varint(rest)
		d.Lo, rest = uint64(v), rest[size:]
	}
	if flags&hasFloat != 0 {
		d.Lo, rest = binary.LittleEndian.Uint64(rest), rest[8:]
	}
	if flags&hasHi != 0 {
		v, size := binary.Uvarint(rest)
		d.Hi, rest = v, rest[size:]
	}
	if flags&hasBytes != 0 {
		length, size := binary.Uvarint(rest)
		d.Bytes, rest = vector.View(rest[size:][:length]), rest[size+int(length):]
	}
	return d, rest
}

// ReadInto is Read, but adds the value to b. It is quicker for the common kinds, of which it makes no Datum.
func ReadInto(b *vector.Builder, row []byte) (rest []byte) {
	if len(row) > 0 {
		switch flags, layout := row[0], b.Layout(); {
		case flags == hasVarint && layout == types.LayoutInt64:
			zigzag, end := uvarintAt(row, 1)
			b.AppendInt64(unzigzag(zigzag))
			return row[end:]
		case flags == hasVarint && layout == types.LayoutInt32:
			zigzag, end := uvarintAt(row, 1)
			b.AppendInt32(int32(unzigzag(zigzag)))
			return row[end:]
		case flags == hasFloat && layout == types.LayoutFloat64:
			b.AppendInt64(int64(binary.LittleEndian.Uint64(row[1:])))
			return row[9:]
		case flags == hasBytes && layout == types.LayoutBytes:
			size, start := uvarintAt(row, 1)
			b.AppendString(vector.View(row[start:][:size]))
			return row[start+int(size):]
		}
	}
	d, rest := Read(row)
	b.AppendDatum(d)
	return rest
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// Next is Read for the bytes of a nested value.
func Next(value string) (part types.Datum, rest string) {
	part, after := Read(unsafe.Slice(unsafe.StringData(value), len(value)))
	return part, value[len(value)-len(after):]
}
