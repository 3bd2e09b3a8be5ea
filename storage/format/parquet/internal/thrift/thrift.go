// Package thrift maps Go structs to Thrift's compact protocol, in which Parquet describes its files.
//
// A field is tagged with its ID, as in `thrift:"3"`. It is left out if it is a nil pointer,
// or if it is zero and tagged as in `thrift:"3,optional"`. Decoding skips the fields that
// a struct lacks, and takes memory in proportion to its input, whatever sizes that claims.
package thrift

import (
	"encoding/binary"
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// The types on the wire. A boolean field has its value in its type.
const (
	wireStop byte = iota
	wireTrue
	wireFalse
	wireByte
	wireInt16
	wireInt32
	wireInt64
	wireDouble
	wireBinary
	wireList
	wireSet
	wireMap
	wireStruct
	wireUUID
)

// longCount in a list's header says that the count follows it.
const longCount = 15

type field struct {
	id       int
	optional bool
}

var fieldsByType sync.Map

func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]field)
	}
	fields := make([]field, t.NumField())
	for i := range fields {
		id, _, optional := strings.Cut(t.Field(i).Tag.Get("thrift"), ",")
		fields[i].id, _ = strconv.Atoi(id)
		fields[i].optional = optional || t.Field(i).Type.Kind() == reflect.Pointer
	}
	fieldsByType.Store(t, fields)
	return fields
}

func wireOf(t reflect.Type) byte {
	switch t.Kind() {
	case reflect.Pointer:
		return wireOf(t.Elem())
	case reflect.Bool:
		return wireTrue
	case reflect.Int8:
		return wireByte
	case reflect.Int32:
		return wireInt32
	case reflect.Int64:
		return wireInt64
	case reflect.String:
		return wireBinary
	case reflect.Slice:
		return wireList
	}
	return wireStruct
}

// Append appends the struct that value points to.
func Append(dst []byte, value any) []byte { return appendValue(dst, reflect.ValueOf(value)) }

func appendValue(dst []byte, v reflect.Value) []byte {
	switch v = reflect.Indirect(v); wireOf(v.Type()) {
	case wireByte:
		return append(dst, byte(v.Int()))
	case wireInt32, wireInt64:
		return binary.AppendVarint(dst, v.Int())
	case wireBinary:
		return append(binary.AppendUvarint(dst, uint64(v.Len())), v.String()...)
	case wireList:
		if dst = append(dst, byte(min(v.Len(), longCount))<<4|wireOf(v.Type().Elem())); v.Len() >= longCount {
			dst = binary.AppendUvarint(dst, uint64(v.Len()))
		}
		for i := range v.Len() {
			dst = appendValue(dst, v.Index(i))
		}
		return dst
	}
	return appendStruct(dst, v)
}

func appendStruct(dst []byte, v reflect.Value) []byte {
	last := 0
	for i, f := range fieldsOf(v.Type()) {
		value := v.Field(i)
		if f.optional && value.IsZero() {
			continue
		}
		wire := wireOf(value.Type())
		if wire == wireTrue && !reflect.Indirect(value).Bool() {
			wire = wireFalse
		}
		if step := f.id - last; step > 0 && step < 16 {
			dst = append(dst, byte(step)<<4|wire)
		} else {
			dst = binary.AppendVarint(append(dst, wire), int64(f.id))
		}
		if last = f.id; wire > wireFalse {
			dst = appendValue(dst, value)
		}
	}
	return append(dst, wireStop)
}
