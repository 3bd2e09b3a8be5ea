package abi

import (
	"math"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Within a nested value, each part starts with one of these bytes. Nothing follows that of a NULL.
const (
	partPresent = 0
	partNull    = 1
)

// flattenNested returns the values of v as a guest gets them.
func flattenNested(v *vector.Vector) vector.Strings {
	out := vector.Strings{Offsets: make([]int32, 1, v.Len()+1)}
	for i := range v.Len() {
		if d := v.Datum(i); !d.Null {
			out.Heap = appendNested(out.Heap, v.Type(), d.Bytes)
		}
		out.Offsets = append(out.Offsets, int32(len(out.Heap)))
	}
	return out
}

func appendNested(dst []byte, t types.Type, value string) []byte {
	count := len(t.Fields())
	if t.Kind != types.KindStruct {
		parts := codec.Count(value)
		dst, count = le.AppendUint32(dst, uint32(parts/count)), parts
	}
	for i := range count {
		var part types.Datum
		if part, value = codec.Next(value); part.Null {
			dst = append(dst, partNull)
		} else {
			dst = appendPart(append(dst, partPresent), t.Part(i), part)
		}
	}
	return dst
}

func appendPart(dst []byte, t types.Type, d types.Datum) []byte {
	if t.IsNested() {
		return appendNested(dst, t, d.Bytes)
	}
	switch t.Layout() {
	case types.LayoutBytes:
		return append(le.AppendUint32(dst, uint32(len(d.Bytes))), d.Bytes...)
	case types.LayoutNumeric:
		at := len(dst)
		dst = d.Numeric().Append(le.AppendUint32(dst, 0))
		le.PutUint32(dst[at:], uint32(len(dst)-at-4))
		return dst
	case types.LayoutFloat32:
		return le.AppendUint32(dst, math.Float32bits(float32(d.Float())))
	case types.LayoutInterval:
		return le.AppendUint64(le.AppendUint64(dst, d.Hi), d.Lo)
	default:
		return le.AppendUint64(dst, d.Lo)[:len(dst)+int(CellSize(t))]
	}
}

// nestedReader checks a guest's nested value and gives it the engine's encoding. The first fault sticks in err.
type nestedReader struct {
	rest []byte
	err  error
}

func readNested(t types.Type, value []byte) (types.Datum, error) {
	r := nestedReader{rest: value}
	d := r.nested(t)
	if r.err == nil && len(r.rest) > 0 {
		r.err = violation("%d bytes follow the end of a value of type %s", len(r.rest), t)
	}
	return d, r.err
}

func (r *nestedReader) take(size uint32) []byte {
	if r.err == nil && uint64(size) > uint64(len(r.rest)) {
		r.err = violation("a nested value is cut short")
	}
	if r.err != nil {
		return nil
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *nestedReader) length() uint32 {
	if cell := r.take(4); r.err == nil {
		return le.Uint32(cell)
	}
	return 0
}

func (r *nestedReader) nested(t types.Type) types.Datum {
	count := len(t.Fields())
	if t.Kind != types.KindStruct {
		count *= int(r.length())
	}
	var parts []byte
	for i := range count {
		part := types.Null
		if flag := r.take(1); r.err == nil && flag[0] == partPresent {
			part = r.part(t.Part(i))
		}
		if r.err != nil {
			return types.Null
		}
		parts = codec.AppendValue(parts, t.Part(i), part)
	}
	if t.Kind == types.KindMap && r.err == nil {
		parts, r.err = codec.AppendMap(nil, t, vector.View(parts), false)
	}
	return types.NewString(vector.View(parts))
}

func (r *nestedReader) part(t types.Type) (d types.Datum) {
	if t.IsNested() {
		return r.nested(t)
	}
	if layout := t.Layout(); layout != types.LayoutBytes && layout != types.LayoutNumeric {
		if cell := r.take(CellSize(t)); r.err == nil {
			d, r.err = readFixed(t, cell)
		}
	} else if text := r.take(r.length()); r.err == nil {
		d, r.err = parseResult(t, text, nil)
	}
	return d
}
