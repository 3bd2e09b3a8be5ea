package glue

import (
	"encoding"
	"math"
	"reflect"
	"strconv"
	"unsafe"
)

// JSON converts between JSONB and any Go type. It is set by package jsonb, which is large, and linked only where it is needed.
var JSON struct {
	Unmarshal func(text []byte, target any) error
	Marshal   func(value any) ([]byte, error)
}

// scalar returns the codec for a type that is not nested, or nil.
func (b binder) scalar(t reflect.Type, sql *Type) *codec {
	switch kind := t.Kind(); sql.Kind {
	case "bool":
		if kind == reflect.Bool {
			return same[bool]()
		}
	case "int2", "int4", "int8":
		if isInteger(t) && (!b.reading || int(t.Size()) >= sql.cellSize()) {
			return integer(t, sql)
		}
	case "float4", "float8":
		return b.float(kind, sql)
	case "text", "bytea", "numeric", "jsonb":
		return b.textual(t, sql)
	default:
		return temporal(t, sql)
	}
	return nil
}

// convert makes a codec from the two conversions between a cell of type C and a Go value of type G.
func convert[C, G any](toGo func(C) G, toCell func(G) C) *codec {
	return &codec{
		decode: func(data []byte, p unsafe.Pointer) []byte { *(*G)(p) = toGo(load[C](data)); return nil },
		encode: func(data []byte, p unsafe.Pointer) []byte { return store(data, toCell(*(*G)(p))) },
	}
}

func same[T any]() *codec {
	identity := func(value T) T { return value }
	return convert(identity, identity)
}

func (b binder) float(kind reflect.Kind, sql *Type) *codec {
	widen := func(v float32) float64 { return float64(v) }
	switch single := sql.Kind == "float4"; {
	case kind == reflect.Float32 && single:
		return same[float32]()
	case kind == reflect.Float64 && single:
		return convert(widen, narrow)
	case kind == reflect.Float64:
		return same[float64]()
	case kind == reflect.Float32 && !b.reading:
		return convert(narrow, widen)
	}
	return nil
}

func isInteger(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uint64 }

func isUnsigned(t reflect.Type) bool { return t.Kind() >= reflect.Uint }

func bytesAt(p unsafe.Pointer, size uintptr) []byte { return unsafe.Slice((*byte)(p), size) }

// loadInteger returns the low bytes of an integer as a whole one.
func loadInteger(data []byte, unsigned bool) int64 {
	var n uint64
	for i, b := range data {
		n |= uint64(b) << (8 * i)
	}
	if spare := 64 - 8*len(data); !unsigned {
		return int64(n) << spare >> spare
	}
	return int64(n)
}

func integer(t reflect.Type, sql *Type) *codec {
	size, cell, unsigned := t.Size(), uintptr(sql.cellSize()), isUnsigned(t)
	return &codec{
		decode: func(data []byte, p unsafe.Pointer) []byte {
			n := loadInteger(data, false)
			if unsigned && n < 0 {
				refuseValue(codeOutOfRange, strconv.FormatInt(n, 10), t)
			}
			copy(bytesAt(p, size), bytesAt(unsafe.Pointer(&n), 8))
			return nil
		},
		encode: func(data []byte, p unsafe.Pointer) []byte {
			n := loadInteger(bytesAt(p, size), unsigned)
			low := bytesAt(unsafe.Pointer(&n), cell)
			if unsigned && n < 0 || loadInteger(low, false) != n {
				panic(overflow(sql.Name))
			}
			return append(data, low...)
		},
	}
}

func refuseValue(code, value string, t reflect.Type) {
	refuse(code, "the Go type "+t.String()+" cannot hold "+value)
}

// rational is *big.Rat, without the cost of importing it.
type rational interface {
	FloatPrec() (digits int, exact bool)
	FloatString(digits int) string
}

func (b binder) textual(t reflect.Type, sql *Type) *codec {
	isBytes := (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() == reflect.Uint8
	switch {
	case t.Kind() == reflect.String:
		return &codec{
			decode: func(data []byte, p unsafe.Pointer) []byte { *(*string)(p) = string(data); return nil },
			encode: func(data []byte, p unsafe.Pointer) []byte { return append(data, *(*string)(p)...) },
		}
	case (sql.Kind == "text" || sql.Kind == "numeric") && b.hasTextForm(t):
		return textForm(t, sql)
	case sql.Kind == "numeric":
		return number(t)
	case isBytes && t.Kind() == reflect.Slice:
		return &codec{
			decode: func(data []byte, p unsafe.Pointer) []byte { *(*[]byte)(p) = append([]byte{}, data...); return nil },
			encode: func(data []byte, p unsafe.Pointer) []byte { return append(data, *(*[]byte)(p)...) },
			isNull: isNil,
		}
	case isBytes && sql.Kind == "bytea":
		return byteArray(t)
	case sql.Kind == "jsonb" && t.Kind() != reflect.Func && t.Kind() != reflect.Chan:
		return document(t)
	}
	return nil
}

func (b binder) hasTextForm(t reflect.Type) (has bool) {
	if value := reflect.New(t).Interface(); b.reading {
		_, has = value.(encoding.TextUnmarshaler)
	} else {
		_, has = value.(encoding.TextMarshaler)
	}
	return has
}

// nullable returns the isNull of a type whose codec has no other opinion.
func nullable(t reflect.Type) func(unsafe.Pointer) bool {
	if kind := t.Kind(); kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface {
		return isNil
	}
	return nil
}

// marshaled makes a codec of functions that take a pointer to a value of type t.
func marshaled(t reflect.Type, unmarshal func([]byte, any) error, marshal func(any) ([]byte, error)) *codec {
	check := func(err error) {
		if err != nil {
			refuse(codeInvalidValue, "could not convert a value of the Go type "+t.String()+": "+err.Error())
		}
	}
	return &codec{
		decode: func(data []byte, p unsafe.Pointer) []byte {
			check(unmarshal(data, reflect.NewAt(t, p).Interface()))
			return nil
		},
		encode: func(data []byte, p unsafe.Pointer) []byte {
			text, err := marshal(reflect.NewAt(t, p).Interface())
			check(err)
			return append(data, text...)
		},
		isNull: nullable(t),
	}
}

func document(t reflect.Type) *codec { return marshaled(t, JSON.Unmarshal, JSON.Marshal) }

func textForm(t reflect.Type, sql *Type) *codec {
	return marshaled(t,
		func(text []byte, target any) error { return target.(encoding.TextUnmarshaler).UnmarshalText(text) },
		func(value any) ([]byte, error) {
			ratio, ok := value.(rational)
			if !ok || sql.Kind != "numeric" {
				return value.(encoding.TextMarshaler).MarshalText()
			}
			digits, exact := ratio.FloatPrec()
			if !exact {
				refuse(codeOutOfRange, "the result has no exact decimal form; round it with FloatString")
			}
			return []byte(ratio.FloatString(digits)), nil
		})
}

// number binds NUMERIC to a float64, or to a 64-bit integer for the values that are one.
func number(t reflect.Type) *codec {
	switch t.Kind() {
	case reflect.Float64:
		return &codec{
			decode: func(data []byte, p unsafe.Pointer) []byte {
				value, err := strconv.ParseFloat(view(data), 64)
				if *(*float64)(p) = value; err != nil {
					refuseValue(codeOutOfRange, string(data), t)
				}
				return nil
			},
			encode: func(data []byte, p unsafe.Pointer) []byte {
				if value := *(*float64)(p); !math.IsInf(value, 1) {
					return strconv.AppendFloat(data, value, 'f', -1, 64)
				}
				return append(data, "Infinity"...)
			},
		}
	case reflect.Int, reflect.Int64:
		return &codec{
			decode: func(data []byte, p unsafe.Pointer) []byte {
				value, err := strconv.ParseInt(view(withoutZeroFraction(data)), 10, 64)
				if *(*int64)(p) = value; err != nil {
					refuseValue(codeOutOfRange, string(data), t)
				}
				return nil
			},
			encode: func(data []byte, p unsafe.Pointer) []byte { return strconv.AppendInt(data, *(*int64)(p), 10) },
		}
	}
	return nil
}

func withoutZeroFraction(text []byte) []byte {
	for i := len(text) - 1; i > 0 && (text[i] == '0' || text[i] == '.'); i-- {
		if text[i] == '.' {
			return text[:i]
		}
	}
	return text
}

func byteArray(t reflect.Type) *codec {
	return &codec{
		decode: func(data []byte, p unsafe.Pointer) []byte {
			if len(data) != t.Len() {
				refuseValue(codeInvalidValue, strconv.Itoa(len(data))+" bytes", t)
			}
			copy(bytesAt(p, t.Size()), data)
			return nil
		},
		encode: func(data []byte, p unsafe.Pointer) []byte { return append(data, bytesAt(p, t.Size())...) },
	}
}
