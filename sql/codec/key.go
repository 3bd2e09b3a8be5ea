package codec

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/types"
)

// Order is how one column sorts. The zero Order is ASC NULLS LAST.
type Order struct{ Descending, NullsFirst bool }

// Each column of a key starts with one of these. A descending value then has its bytes inverted.
const (
	markNullFirst byte = iota
	markValue
	markNullLast
)

// AppendKey appends one column of a key, as AddKeys does.
func AppendKey(dst []byte, t types.Type, d types.Datum, order Order) []byte {
	if d.Null {
		return append(dst, order.nullMark())
	}
	start := len(dst) + 1
	dst = appendValueKey(append(dst, markValue), t, d)
	if order.Descending {
		invert(dst[start:])
	}
	return dst
}

func (o Order) nullMark() byte {
	if o.NullsFirst {
		return markNullFirst
	}
	return markNullLast
}

func invert(b []byte) {
	for ; len(b) >= 8; b = b[8:] {
		binary.LittleEndian.PutUint64(b, ^binary.LittleEndian.Uint64(b))
	}
	for i := range b {
		b[i] = ^b[i]
	}
}

func appendValueKey(dst []byte, t types.Type, d types.Datum) []byte {
	switch t.Layout() {
	case types.LayoutBool:
		return append(dst, byte(d.Lo))
	case types.LayoutInt16, types.LayoutInt32:
		return appendInt32Key(dst, int32(d.Int()))
	case types.LayoutInt64:
		return appendInt64Key(dst, d.Int())
	case types.LayoutFloat32, types.LayoutFloat64:
		return binary.BigEndian.AppendUint64(dst, FloatRank(d.Float()))
	case types.LayoutNumeric:
		return d.Numeric().AppendKey(dst)
	case types.LayoutInterval:
		days, micros := d.Interval().Span()
		return appendInt64Key(appendInt64Key(dst, days), micros)
	}
	if t.IsNested() {
		return appendNestedKey(dst, t, d.Bytes)
	}
	if t.Kind == types.KindJSONB {
		return jsonb.AppendKey(dst, d.Bytes)
	}
	return appendBytesKey(dst, d.Bytes)
}

func appendInt32Key(dst []byte, v int32) []byte {
	return binary.BigEndian.AppendUint32(dst, int32Rank(v))
}

func appendInt64Key(dst []byte, v int64) []byte {
	return binary.BigEndian.AppendUint64(dst, int64Rank(v))
}

func int32Rank(v int32) uint32 { return uint32(v) ^ 1<<31 }

func int64Rank(v int64) uint64 { return uint64(v) ^ 1<<63 }

// FloatRank maps floats to integers in SQL's order: the zeros are equal, and so
// are all NaNs, which come last.
func FloatRank(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | 1<<63
}

const bytesKeyEnd = "\x00\x01"

// appendBytesKey ends a string with bytesKeyEnd, and writes a zero byte within it as 00 ff.
func appendBytesKey(dst []byte, s string) []byte {
	for zero := strings.IndexByte(s, 0); zero >= 0; zero = strings.IndexByte(s, 0) {
		dst = append(append(dst, s[:zero+1]...), 0xff)
		s = s[zero+1:]
	}
	return append(append(dst, s...), bytesKeyEnd...)
}
