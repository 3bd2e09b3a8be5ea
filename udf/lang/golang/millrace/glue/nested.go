package glue

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// Each part of a nested value starts with one of these.
const (
	partPresent = 0
	partNull    = 1
)

// decodePart reads a part of a nested value, and returns what follows it.
func (c *codec) decodePart(data []byte, p unsafe.Pointer) []byte {
	flag, data, size := data[0], data[1:], c.size
	switch {
	case flag == partNull:
		if c.isNull == nil {
			refuseValue(codeNull, "a NULL within an argument; use a pointer", c.goType)
		}
		return data
	case c.sql.Fields != nil:
		return c.decode(data, p)
	case size == 0:
		size, data = int(load[uint32](data)), data[4:]
	}
	c.decode(data[:size], p)
	return data[size:]
}

func (c *codec) encodePart(data []byte, p unsafe.Pointer) []byte {
	if c.isNull != nil && c.isNull(p) {
		return append(data, partNull)
	}
	if data = append(data, partPresent); c.size > 0 || c.sql.Fields != nil {
		return c.encode(data, p)
	}
	at := len(data)
	data = c.encode(append(data, 0, 0, 0, 0), p)
	store(data[:at], uint32(len(data)-at-4))
	return data
}

// member is a part of a Go value.
type member struct {
	*codec
	offset uintptr
}

type members []member

func (ms members) decode(data []byte, p unsafe.Pointer) []byte {
	for _, m := range ms {
		data = m.decodePart(data, unsafe.Add(p, m.offset))
	}
	return data
}

func (ms members) encode(data []byte, p unsafe.Pointer) []byte {
	for _, m := range ms {
		data = m.encodePart(data, unsafe.Add(p, m.offset))
	}
	return data
}

func (b binder) nested(t reflect.Type, sql *Type) (*codec, string) {
	var parts members
	var mismatch string
	switch kind := t.Kind(); {
	case sql.Kind == "struct":
		if parts, mismatch = b.members(t, sql); parts != nil {
			return &codec{decode: parts.decode, encode: parts.encode}, ""
		}
	case sql.Kind == "array" && (kind == reflect.Slice || kind == reflect.Array):
		var element *codec
		if element, mismatch = b.bind(t.Elem(), sql.Fields[0].Type); element != nil {
			return sequence(t, members{{codec: element}}), ""
		}
	case sql.Kind == "map" && kind == reflect.Slice:
		if parts, mismatch = b.members(t.Elem(), sql); parts != nil {
			return sequence(t, parts), ""
		}
	case sql.Kind == "map" && kind == reflect.Map:
		return b.mapping(t, sql)
	}
	return nil, mismatch
}

// members matches the fields of a struct with those of sql: by name, or else all in order.
func (b binder) members(t reflect.Type, sql *Type) (members, string) {
	if t.Kind() != reflect.Struct {
		return nil, mismatchOf(t, sql)
	}
	fields := make([]reflect.StructField, t.NumField())
	for i := range fields {
		fields[i] = t.Field(i)
	}
	chosen, inOrder, missing := make([]int, len(sql.Fields)), len(fields) == len(sql.Fields), ""
	for i, field := range sql.Fields {
		if chosen[i] = fieldNamed(fields, field.Name); chosen[i] < 0 || slices.Contains(chosen[:i], chosen[i]) {
			missing = "the Go type " + t.String() + " has no field for " + strconv.Quote(field.Name)
		} else if chosen[i] != i {
			inOrder = false
		}
	}
	if missing != "" && !inOrder {
		return nil, missing
	}
	parts := make(members, len(chosen))
	for i, at := range chosen {
		if inOrder {
			at = i
		}
		c, mismatch := b.bind(fields[at].Type, sql.Fields[i].Type)
		if c == nil {
			return nil, "field " + fields[at].Name + ": " + mismatch
		}
		parts[i] = member{c, fields[at].Offset}
	}
	return parts, ""
}

// fieldNamed returns the index of the field that is closest to having an SQL name, or -1.
func fieldNamed(fields []reflect.StructField, name string) int {
	bare := func(s string) string { return strings.ReplaceAll(s, "_", "") }
	for _, matches := range []func(reflect.StructField) bool{
		func(f reflect.StructField) bool { return f.Tag.Get("sql") == name },
		func(f reflect.StructField) bool { return f.Name == name },
		func(f reflect.StructField) bool { return strings.EqualFold(bare(f.Name), bare(name)) },
	} {
		if i := slices.IndexFunc(fields, matches); i >= 0 {
			return i
		}
	}
	return -1
}

// sequence binds a slice or an array, each of whose elements is the given parts.
func sequence(t reflect.Type, parts members) *codec {
	size := t.Elem().Size()
	return &codec{
		decode: func(data []byte, p unsafe.Pointer) []byte {
			count, data := int(load[uint32](data)), data[4:]
			if t.Kind() == reflect.Slice {
				p = makeSlice(t, p, count)
			} else if count != t.Len() {
				refuseValue(codeInvalidValue, strconv.Itoa(count)+" elements", t)
			}
			for i := range uintptr(count) {
				data = parts.decode(data, unsafe.Add(p, i*size))
			}
			return data
		},
		encode: func(data []byte, p unsafe.Pointer) []byte {
			first, count := elements(t, p)
			data = store(data, uint32(count))
			for i := range uintptr(count) {
				data = parts.encode(data, unsafe.Add(first, i*size))
			}
			return data
		},
		isNull: nullable(t),
	}
}

type sliceHeader struct {
	first            unsafe.Pointer
	length, capacity int
}

// makeSlice puts a new slice of type t at p, and returns its first element.
func makeSlice(t reflect.Type, p unsafe.Pointer, count int) unsafe.Pointer {
	first := reflect.MakeSlice(t, count, count).UnsafePointer()
	*(*sliceHeader)(p) = sliceHeader{first, count, count}
	return first
}

// elements returns those of the slice or the array at p.
func elements(t reflect.Type, p unsafe.Pointer) (first unsafe.Pointer, count int) {
	if t.Kind() == reflect.Array {
		return p, t.Len()
	}
	return (*sliceHeader)(p).first, (*sliceHeader)(p).length
}

func (b binder) mapping(t reflect.Type, sql *Type) (*codec, string) {
	keys, mismatch := b.bind(t.Key(), sql.Fields[0].Type)
	if keys == nil {
		return nil, mismatch
	}
	values, mismatch := b.bind(t.Elem(), sql.Fields[1].Type)
	if values == nil {
		return nil, mismatch
	}
	key, value := reflect.New(t.Key()), reflect.New(t.Elem())
	return &codec{
		decode: func(data []byte, p unsafe.Pointer) []byte {
			count, data := int(load[uint32](data)), data[4:]
			m := reflect.MakeMapWithSize(t, count)
			*(*unsafe.Pointer)(p) = m.UnsafePointer()
			for range count {
				key.Elem().SetZero()
				value.Elem().SetZero()
				data = values.decodePart(keys.decodePart(data, key.UnsafePointer()), value.UnsafePointer())
				m.SetMapIndex(key.Elem(), value.Elem())
			}
			if m.Len() != count {
				refuseValue(codeInvalidValue, "keys that differ only in SQL", t)
			}
			return data
		},
		encode: func(data []byte, p unsafe.Pointer) []byte {
			m := reflect.NewAt(t, p).Elem()
			data = store(data, uint32(m.Len()))
			for entry := m.MapRange(); entry.Next(); {
				key.Elem().SetIterKey(entry)
				value.Elem().SetIterValue(entry)
				data = values.encodePart(keys.encodePart(data, key.UnsafePointer()), value.UnsafePointer())
			}
			return data
		},
		isNull: isNil,
	}, ""
}
