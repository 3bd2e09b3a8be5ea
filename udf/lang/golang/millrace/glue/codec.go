package glue

import (
	"reflect"
	"strconv"
	"unsafe"
)

// Type is an SQL type.
type Type struct {
	// Kind is the short name of a type that is not nested, or else "array", "struct" or "map".
	Kind string
	// Name is for messages.
	Name string
	// Fields are those of a struct, the element of an array, or the key and the value of a map.
	Fields []Field
}

// Field is a part of a nested Type.
type Field struct {
	Name string
	Type *Type
}

// cellSize returns the size of a value that its cell holds whole, or 0.
func (t *Type) cellSize() int {
	switch t.Kind {
	case "bool":
		return 1
	case "int2":
		return 2
	case "int4", "float4", "date":
		return 4
	case "int8", "float8", "time", "timestamp", "timestamptz":
		return 8
	case "interval":
		return 16
	}
	return 0
}

// codec converts between the values of an SQL type and those of a Go type, which are at p.
type codec struct {
	sql    *Type
	goType reflect.Type
	size   int // of sql's cell, or 0
	// decode sets a zero value from a cell, some bytes, a text form or a nested value.
	// The last is followed by the rest of its parent, which it returns.
	decode func(data []byte, p unsafe.Pointer) (rest []byte)
	// encode appends the same.
	encode func(data []byte, p unsafe.Pointer) []byte
	// isNull is nil for a type that cannot hold NULL. In any other, the zero value is NULL.
	isNull func(p unsafe.Pointer) bool
}

// isNil is isNull for a pointer, a slice, a map or an interface, whose first word tells.
func isNil(p unsafe.Pointer) bool { return *(*unsafe.Pointer)(p) == nil }

// binder makes codecs. In place of one that cannot be made, it returns the reason.
type binder struct {
	// reading is set for arguments, whose Go types must be wide enough.
	reading bool
}

func (b binder) bind(t reflect.Type, sql *Type) (c *codec, mismatch string) {
	switch {
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		c, mismatch = b.pointer(t, sql)
	case t.PkgPath() == "database/sql" && t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Valid":
		c, mismatch = b.valid(t, sql)
	case sql.Fields != nil:
		c, mismatch = b.nested(t, sql)
	default:
		c = b.scalar(t, sql)
	}
	if c != nil {
		c.sql, c.goType, c.size = sql, t, sql.cellSize()
	} else if mismatch == "" {
		mismatch = mismatchOf(t, sql)
	}
	return c, mismatch
}

func mismatchOf(t reflect.Type, sql *Type) string {
	return "the Go type " + t.String() + " does not match the SQL type " + sql.Name
}

func (b binder) pointer(t reflect.Type, sql *Type) (*codec, string) {
	target, mismatch := b.bind(t.Elem(), sql)
	if target == nil {
		return nil, mismatch
	}
	return &codec{
		decode: func(data []byte, p unsafe.Pointer) []byte {
			value := reflect.New(target.goType).UnsafePointer()
			*(*unsafe.Pointer)(p) = value
			return target.decode(data, value)
		},
		encode: func(data []byte, p unsafe.Pointer) []byte { return target.encode(data, *(*unsafe.Pointer)(p)) },
		isNull: isNil,
	}, ""
}

// valid binds sql.Null and its kin, which are a value and a flag.
func (b binder) valid(t reflect.Type, sql *Type) (*codec, string) {
	value, mismatch := b.bind(t.Field(0).Type, sql)
	if value == nil {
		return nil, mismatch
	}
	flag := t.Field(1).Offset
	return &codec{
		decode: func(data []byte, p unsafe.Pointer) []byte {
			*(*bool)(unsafe.Add(p, flag)) = true
			return value.decode(data, p)
		},
		encode: value.encode,
		isNull: func(p unsafe.Pointer) bool { return !*(*bool)(unsafe.Add(p, flag)) },
	}, ""
}

func mustBind(b binder, t reflect.Type, sql *Type, what string) *codec {
	c, mismatch := b.bind(t, sql)
	if c == nil {
		hostMismatch(what + ": " + mismatch)
	}
	return c
}

// scratch holds the one value that is on its way in or out.
var scratch []byte

// Reader reads an argument as a T.
type Reader[T any] struct {
	codec *codec
	value T
}

// NewReader matches T with an SQL type. A mismatch is reported as one of what.
func NewReader[T any](sql *Type, what string) *Reader[T] {
	return &Reader[T]{codec: mustBind(binder{reading: true}, reflect.TypeFor[T](), sql, what)}
}

// Refuses reports whether a row is NULL, and T cannot hold that.
func (r *Reader[T]) Refuses(c Column, row uint32) bool { return c.IsNull(row) && r.codec.isNull == nil }

// At returns the value of a row.
func (r *Reader[T]) At(c Column, row uint32) T {
	var zero T
	r.value = zero
	if !c.IsNull(row) {
		r.codec.decode(r.codec.argument(c, row), unsafe.Pointer(&r.value))
	}
	return r.value
}

func (c *codec) argument(column Column, row uint32) []byte {
	switch {
	case c.size > 0:
		return unsafe.Slice((*byte)(column.cell(row, uintptr(c.size))), c.size)
	case c.sql.Kind == "numeric":
		return (*numericCell)(column.cell(row, 16)).text()
	}
	return column.bytes(row)
}

type numericCell struct {
	coefficient   int64
	scale, length uint32
}

func (n *numericCell) text() []byte {
	if n.length > 0 {
		return unsafe.Slice((*byte)(pointer(uint32(n.coefficient))), n.length)
	}
	text, magnitude := scratch[:0], uint64(n.coefficient)
	if n.coefficient < 0 {
		text, magnitude = append(text, '-'), -magnitude
	}
	digits := strconv.AppendUint(make([]byte, 0, 20), magnitude, 10)
	for range int(n.scale) + 1 - len(digits) {
		text = append(text, '0')
	}
	text = append(text, digits...)
	if n.scale > 0 {
		point := len(text) - int(n.scale)
		text = append(text, 0)
		copy(text[point+1:], text[point:])
		text[point] = '.'
	}
	scratch = text
	return text
}

// Writer gives a T as a result.
type Writer[T any] struct {
	codec *codec
	value T
}

// NewWriter matches T with an SQL type. A mismatch is reported as one of what.
func NewWriter[T any](sql *Type, what string) *Writer[T] {
	return &Writer[T]{codec: mustBind(binder{}, reflect.TypeFor[T](), sql, what)}
}

// Set gives the value of a row.
func (w *Writer[T]) Set(c Column, row uint32, value T) {
	w.value = value
	w.codec.give(c, row, unsafe.Pointer(&w.value))
}

func (c *codec) give(column Column, row uint32, p unsafe.Pointer) {
	switch {
	case c.isNull != nil && c.isNull(p):
		column.SetNull(row)
	case c.size > 0:
		c.encode(unsafe.Slice((*byte)(column.cell(row, uintptr(c.size))), c.size)[:0], p)
	default:
		scratch = c.encode(scratch[:0], p)
		column.SetText(row, view(scratch))
	}
}

// load and store move a value of a fixed size. WebAssembly is little-endian, and needs no alignment.
func load[T any](data []byte) T { return *(*T)(unsafe.Pointer(unsafe.SliceData(data))) }

func store[T any](data []byte, value T) []byte {
	return append(data, unsafe.Slice((*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value))...)
}
