package thrift

import (
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
)

const (
	maxDepth = 32
	// maxExpansion is how many bytes of lists one byte of input may become.
	maxExpansion = 64
)

// The failures of Decode.
var (
	ErrShort     = errors.New("it ends too soon")
	ErrMalformed = errors.New("it is malformed")
)

// Decode fills the struct that value points to from the start of data, and returns how many bytes that took.
func Decode(data []byte, value any) (int, error) {
	d := decoder{data: data, budget: maxExpansion * len(data)}
	d.value(wireStruct, reflect.ValueOf(value), 0)
	return len(data) - len(d.data), d.err
}

// decoder reads zeros after its first failure.
type decoder struct {
	data   []byte
	budget int
	err    error
}

func (d *decoder) fail(err error) {
	if d.data = nil; d.err == nil {
		d.err = err
	}
}

func (d *decoder) bytes(n uint64) []byte {
	if n > uint64(len(d.data)) {
		d.fail(ErrShort)
		return nil
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) byte() byte {
	if b := d.bytes(1); b != nil {
		return b[0]
	}
	return 0
}

func (d *decoder) uvarint() uint64 {
	value, size := binary.Uvarint(d.data)
	switch {
	case size == 0:
		d.fail(ErrShort)
	case size < 0:
		d.fail(ErrMalformed)
	default:
		d.data = d.data[size:]
	}
	return value
}

func (d *decoder) varint() int64 {
	u := d.uvarint()
	return int64(u>>1) ^ -int64(u&1)
}

// value reads one value into v, or skips it if v is the zero Value or is of another type.
func (d *decoder) value(wire byte, v reflect.Value, depth int) {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	switch {
	case depth > maxDepth:
		d.fail(ErrMalformed)
	case wire == wireTrue, wire == wireFalse:
		if v.Kind() == reflect.Bool {
			v.SetBool(wire == wireTrue)
		}
	case wire == wireByte:
		d.setInt(v, int64(int8(d.byte())))
	case wire == wireInt16, wire == wireInt32, wire == wireInt64:
		d.setInt(v, d.varint())
	case wire == wireDouble:
		d.bytes(8)
	case wire == wireUUID:
		d.bytes(16)
	case wire == wireBinary:
		if text := d.bytes(d.uvarint()); v.Kind() == reflect.String {
			v.SetString(string(text))
		}
	case wire == wireList, wire == wireSet:
		d.list(v, depth+1)
	case wire == wireMap:
		d.skipMap(depth + 1)
	case wire == wireStruct:
		d.fields(v, depth+1)
	default:
		d.fail(ErrMalformed)
	}
}

func (d *decoder) setInt(v reflect.Value, value int64) {
	if !v.CanInt() {
		return
	}
	if v.SetInt(value); v.Int() != value {
		d.fail(ErrMalformed)
	}
}

// element is value within a list or a map, where a boolean takes a byte.
func (d *decoder) element(wire byte, v reflect.Value, depth int) {
	if wire == wireTrue || wire == wireFalse {
		wire = wireByte
	}
	d.value(wire, v, depth)
}

func (d *decoder) list(v reflect.Value, depth int) {
	header := d.byte()
	count := uint64(header >> 4)
	if count == longCount {
		count = d.uvarint()
	}
	if count > uint64(len(d.data)) {
		d.fail(ErrShort)
		return
	}
	if v.Kind() == reflect.Slice {
		if d.budget -= int(count) * int(v.Type().Elem().Size()); d.budget < 0 {
			d.fail(ErrMalformed)
			return
		}
		v.Set(reflect.MakeSlice(v.Type(), int(count), int(count)))
	}
	for i := 0; i < int(count) && d.err == nil; i++ {
		var element reflect.Value
		if v.Kind() == reflect.Slice {
			element = v.Index(i)
		}
		d.element(header&15, element, depth)
	}
}

func (d *decoder) skipMap(depth int) {
	count := d.uvarint()
	if count == 0 {
		return
	}
	for wires := d.byte(); count > 0 && d.err == nil; count-- {
		d.element(wires>>4, reflect.Value{}, depth)
		d.element(wires&15, reflect.Value{}, depth)
	}
}

func (d *decoder) fields(v reflect.Value, depth int) {
	var known []field
	if v.Kind() == reflect.Struct {
		known = fieldsOf(v.Type())
	}
	for id := 0; ; {
		header := d.byte()
		if header == wireStop {
			return
		}
		if id += int(header >> 4); header>>4 == 0 {
			id = int(d.varint())
		}
		var target reflect.Value
		if i := slices.IndexFunc(known, func(f field) bool { return f.id == id }); i >= 0 {
			target = v.Field(i)
		}
		d.value(header&15, target, depth)
	}
}
