// Package goform converts between Go values and SQL values.
//
// A Go value has the type that its literal would: a slice is an array, a map a map,
// and a struct a struct of its exported fields, in their order.
package goform

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
)

// maxDepth stops at a value or a type that contains itself.
const maxDepth = 100

var errTooDeep = sqlerr.New(sqlerr.ProgramLimitExceeded, "the Go value is nested more than %d levels deep, or its type contains itself", maxDepth)

// Value is a SQL value. One of type Unknown is text whose type its place decides.
type Value struct {
	Type  types.Type
	Datum types.Datum
}

var null = Value{types.Unknown, types.Null}

// CheckText fails for a string that is no value of TEXT.
func CheckText(s string) error {
	if utf8.ValidString(s) && !strings.Contains(s, "\x00") {
		return nil
	}
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`).WithHint("Pass binary data as bytes.")
}

// Param converts the argument of a statement. Text, JSON and times are left for their place to type.
func Param(arg any) (Value, error) {
	v, err := convert(arg, 0)
	if err == nil {
		err = v.Type.CheckSize()
	}
	switch {
	case err != nil:
		return null, err
	case v.Type == types.Text:
		return Value{types.Unknown, v.Datum}, nil
	case v.Type == types.TimestampTZ, v.Type.Contains(func(t types.Type) bool { return t == types.Unknown }):
		if v.Datum.Null {
			return null, nil
		}
		// As text in UTC, a time is the instant to TIMESTAMPTZ and the UTC clock reading to TIMESTAMP.
		return Value{types.Unknown, types.NewString(string(textform.Append(nil, v.Type, v.Datum, time.UTC)))}, nil
	}
	return v, nil
}

func convert(arg any, depth int) (Value, error) {
	if depth > maxDepth {
		return null, errTooDeep
	}
	v := reflect.ValueOf(arg)
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return convertNil(v, depth)
	}
	switch arg := arg.(type) {
	case nil:
		return null, nil
	case driver.Valuer:
		return convertValuer(arg, depth)
	case sql.Out:
		return null, sqlerr.Unsupported(sqlerr.Pos{}, "an output parameter")
	case time.Time:
		ts, err := datetime.CheckTimestamp(datetime.FromTime(arg))
		return Value{types.TimestampTZ, types.NewInt(ts)}, err
	case time.Duration:
		return Value{types.Interval, types.NewInterval(datetime.Interval{Micros: arg.Microseconds()})}, nil
	case json.RawMessage:
		return convertJSON(arg, depth)
	case *big.Int:
		n, err := numeric.Parse(arg.String())
		return Value{types.Numeric, types.NewNumeric(n)}, err
	}
	return convertKind(v, depth)
}

// convertNil returns NULL. Within a nested value, that has the type of what the pointer would point to.
func convertNil(pointer reflect.Value, depth int) (Value, error) {
	if depth > 0 {
		t, err := typeOfZero(reflect.New(pointer.Type().Elem()), depth+1)
		return Value{t, types.Null}, err
	}
	// As in database/sql, a method of the pointer itself is given nil.
	if valuer, ok := pointer.Interface().(driver.Valuer); ok && !pointer.Type().Elem().Implements(reflect.TypeFor[driver.Valuer]()) {
		return convertValuer(valuer, depth)
	}
	return null, nil
}

func convertValuer(valuer driver.Valuer, depth int) (Value, error) {
	value, err := valuer.Value()
	if err != nil || value == nil {
		return null, err
	}
	return convert(value, depth+1)
}

// typeOfZero returns the type of a value that the program has not made. A Valuer might not take that, and has none.
func typeOfZero(zero reflect.Value, depth int) (types.Type, error) {
	if zero.Type().Implements(reflect.TypeFor[driver.Valuer]()) {
		return types.Unknown, nil
	}
	v, err := convert(zero.Interface(), depth)
	return v.Type, err
}

func convertJSON(text json.RawMessage, depth int) (Value, error) {
	if text == nil {
		return null, nil
	}
	if err := CheckText(string(text)); err != nil || depth == 0 {
		return Value{types.Text, types.NewString(string(text))}, err
	}
	parsed, err := jsonb.Parse(string(text))
	return Value{types.JSONB, types.NewString(parsed)}, err
}

func integer(n int64) Value {
	if n < math.MinInt32 || n > math.MaxInt32 {
		return Value{types.BigInt, types.NewInt(n)}
	}
	return Value{types.Integer, types.NewInt(n)}
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func convertKind(v reflect.Value, depth int) (Value, error) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return Value{types.Boolean, types.NewBool(v.Bool())}, nil
	case v.CanInt():
		return integer(v.Int()), nil
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return integer(int64(v.Uint())), nil
	case v.CanUint():
		return Value{types.Numeric, types.NewNumeric(numeric.FromInt128(0, v.Uint()))}, nil
	case v.CanFloat():
		return Value{types.Double, types.NewFloat(v.Float())}, nil
	case kind == reflect.String:
		return Value{types.Text, types.NewString(v.String())}, CheckText(v.String())
	case isBytes(v.Type()):
		return Value{types.Bytea, types.Datum{Bytes: string(v.Bytes()), Null: v.IsNil()}}, nil
	case kind == reflect.Pointer:
		return convert(v.Elem().Interface(), depth+1)
	case kind == reflect.Slice, kind == reflect.Array:
		return convertSlice(v, depth+1)
	case kind == reflect.Map:
		return convertMap(v, depth+1)
	case kind == reflect.Struct && len(exported(v.Type())) > 0:
		return convertStruct(v, depth+1)
	}
	return null, sqlerr.New(sqlerr.DatatypeMismatch, "cannot pass a value of Go type %s", v.Type())
}

// parts gathers values that are to have one type.
type parts struct {
	typ   types.Type
	depth int
}

// partsOf starts from the type of Go's zero value, so that an empty slice has a type too.
func partsOf(t reflect.Type, depth int) (*parts, error) {
	first, err := typeOfZero(reflect.Zero(t), depth)
	return &parts{first, depth}, err
}

func (p *parts) append(dst []byte, v reflect.Value) ([]byte, error) {
	part, err := convert(v.Interface(), p.depth)
	if err != nil {
		return nil, err
	}
	common, ok := unify(p.typ, part.Type)
	if !ok {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "the elements have the types %s and %s", p.typ, part.Type).
			WithHint("Pass JSON as a json.RawMessage.")
	}
	p.typ = common
	return codec.AppendValue(dst, part.Type, part.Datum), nil
}

// unify returns the type that has the values of both a and b, with their bytes as they are.
func unify(a, b types.Type) (_ types.Type, ok bool) {
	switch {
	case a == b, b == types.Unknown:
		return a, true
	case a == types.Unknown:
		return b, true
	case a.IsInteger() && b.IsInteger():
		return types.BigInt, true
	case !a.SameShape(b):
		return a, false
	}
	ok = true
	common := a.MapParts(func(i int, part types.Type) types.Type {
		part, fits := unify(part, b.Fields()[i].Type)
		ok = ok && fits
		return part
	})
	return common, ok
}

func convertSlice(v reflect.Value, depth int) (Value, error) {
	elements, err := partsOf(v.Type().Elem(), depth)
	var packed []byte
	for i := 0; i < v.Len() && err == nil; i++ {
		packed, err = elements.append(packed, v.Index(i))
	}
	return Value{types.ArrayOf(elements.typ), types.Datum{Bytes: string(packed), Null: v.Kind() == reflect.Slice && v.IsNil()}}, err
}

func convertMap(v reflect.Value, depth int) (Value, error) {
	keys, err := partsOf(v.Type().Key(), depth)
	if err != nil {
		return null, err
	}
	values, err := partsOf(v.Type().Elem(), depth)
	var pairs []byte
	for entry := v.MapRange(); err == nil && entry.Next(); {
		if pairs, err = keys.append(pairs, entry.Key()); err == nil {
			pairs, err = values.append(pairs, entry.Value())
		}
	}
	if err != nil {
		return null, err
	}
	t := types.MapOf(keys.typ, values.typ)
	packed, err := codec.AppendMap(nil, t, string(pairs), false)
	return Value{t, types.Datum{Bytes: string(packed), Null: v.IsNil()}}, err
}

func exported(t reflect.Type) (fields []reflect.StructField) {
	for field := range t.Fields() {
		if field.IsExported() {
			fields = append(fields, field)
		}
	}
	return fields
}

func convertStruct(v reflect.Value, depth int) (Value, error) {
	var fields []types.Field
	var packed []byte
	for _, field := range exported(v.Type()) {
		part, err := convert(v.FieldByIndex(field.Index).Interface(), depth)
		if err != nil {
			return null, err
		}
		fields, packed = append(fields, types.Field{Name: strings.ToLower(field.Name), Type: part.Type}), codec.AppendValue(packed, part.Type, part.Datum)
	}
	return Value{types.StructOf(fields), types.NewString(string(packed))}, nil
}
