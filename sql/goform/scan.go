package goform

import (
	"database/sql"
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
)

// Scan reads the text of a value, or NULL, into what dest points to. The Go type says how the text is read.
func Scan(dest any, text types.Datum) error {
	pointer := reflect.ValueOf(dest)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return sqlerr.New(sqlerr.DatatypeMismatch, "cannot scan into %T: it points to nothing", dest)
	}
	t, err := typeFor(pointer.Type().Elem(), 0)
	if err == nil && !text.Null {
		text, err = textform.Parse(t, text.Bytes, time.UTC)
	}
	if err != nil {
		return err
	}
	return store(pointer.Elem(), t, text)
}

// typeFor returns the SQL type as which a value for a variable of type t is read.
func typeFor(t reflect.Type, depth int) (types.Type, error) {
	zero := reflect.Zero(t)
	switch kind := t.Kind(); {
	case depth > maxDepth:
		return types.Unknown, errTooDeep
	case isNullable(t):
		return typeFor(t.Field(0).Type, depth+1)
	case t == reflect.TypeFor[time.Time]():
		return types.TimestampTZ, nil
	case t == reflect.TypeFor[time.Duration]():
		return types.Interval, nil
	case kind == reflect.String, t == reflect.TypeFor[any](), t == reflect.TypeFor[json.RawMessage](), reflect.PointerTo(t).Implements(reflect.TypeFor[sql.Scanner]()):
		return types.Text, nil
	case kind == reflect.Bool:
		return types.Boolean, nil
	case zero.CanInt(), zero.CanUint():
		return types.BigInt, nil
	case zero.CanFloat():
		return types.Double, nil
	case isBytes(t):
		return types.Bytea, nil
	case kind == reflect.Pointer:
		return typeFor(t.Elem(), depth+1)
	case kind == reflect.Slice:
		element, err := typeFor(t.Elem(), depth+1)
		return types.ArrayOf(element), err
	case kind == reflect.Map:
		key, err := typeFor(t.Key(), depth+1)
		if err != nil {
			return key, err
		}
		value, err := typeFor(t.Elem(), depth+1)
		return types.MapOf(key, value), err
	case kind == reflect.Struct && len(exported(t)) > 0:
		var fields []types.Type
		for _, field := range exported(t) {
			part, err := typeFor(field.Type, depth+1)
			if err != nil {
				return part, err
			}
			fields = append(fields, part)
		}
		return types.RowOf(fields), nil
	}
	return types.Unknown, sqlerr.New(sqlerr.DatatypeMismatch, "cannot scan into Go type %s", t)
}

// isNullable reports whether t is sql.Null[T] or one of its like, which have a value and then Valid.
func isNullable(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null")
}

// store sets v to d, whose type is the one that typeFor gave.
func store(v reflect.Value, t types.Type, d types.Datum) error {
	kind := v.Kind()
	switch scanner, scans := v.Addr().Interface().(sql.Scanner); {
	case scans && d.Null:
		return scanner.Scan(nil)
	case d.Null && (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface):
		v.SetZero()
	case d.Null:
		return sqlerr.New(sqlerr.NullValueNotAllowed, "cannot scan NULL into Go type %s", v.Type()).WithHint("Use a pointer.")
	case isNullable(v.Type()):
		v.Field(1).SetBool(true)
		return store(v.Field(0), t, d)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return store(v.Elem(), t, d)
	case t == types.TimestampTZ && !datetime.IsFinite(d.Int()):
		return outOfRange(v, t, d)
	case scans:
		return scanner.Scan(d.Bytes)
	case t.IsNested():
		return storeNested(v, t, d.Bytes)
	default:
		return storeScalar(v, t, d)
	}
	return nil
}

func outOfRange(v reflect.Value, t types.Type, d types.Datum) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "Go type %s cannot hold %s", v.Type(), textform.Append(nil, t, d, time.UTC))
}

func storeScalar(v reflect.Value, t types.Type, d types.Datum) error {
	switch t.Kind {
	case types.KindTimestampTZ:
		v.Set(reflect.ValueOf(datetime.ToTime(d.Int())))
	case types.KindInterval:
		i := d.Interval()
		duration := time.Duration(i.Micros) * time.Microsecond
		// Months and days have no fixed length.
		if i != (datetime.Interval{Micros: duration.Microseconds()}) {
			return outOfRange(v, t, d)
		}
		v.SetInt(int64(duration))
	case types.KindBoolean:
		v.SetBool(d.Bool())
	case types.KindDouble:
		if v.OverflowFloat(d.Float()) {
			return outOfRange(v, t, d)
		}
		v.SetFloat(d.Float())
	case types.KindBigInt:
		if n := d.Int(); v.CanInt() && v.OverflowInt(n) || v.CanUint() && (n < 0 || v.OverflowUint(uint64(n))) {
			return outOfRange(v, t, d)
		}
		v.Set(reflect.ValueOf(d.Int()).Convert(v.Type()))
	default:
		v.Set(reflect.ValueOf(d.Bytes).Convert(v.Type()))
	}
	return nil
}

func storeNested(v reflect.Value, t types.Type, value string) error {
	switch t.Kind {
	case types.KindMap:
		return storeMap(v, t, value)
	case types.KindArray:
		n := codec.Count(value)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		return storeParts(t, value, v.Index)
	}
	fields := exported(v.Type())
	return storeParts(t, value, func(i int) reflect.Value { return v.FieldByIndex(fields[i].Index) })
}

func storeParts(t types.Type, value string, place func(i int) reflect.Value) error {
	for i, part := range codec.Parts(value) {
		if err := store(place(i), t.Part(i), part); err != nil {
			return err
		}
	}
	return nil
}

func storeMap(v reflect.Value, t types.Type, value string) error {
	places := make([]reflect.Value, codec.Count(value))
	entry := [...]reflect.Type{v.Type().Key(), v.Type().Elem()}
	for i := range places {
		places[i] = reflect.New(entry[i%2]).Elem()
	}
	if err := storeParts(t, value, func(i int) reflect.Value { return places[i] }); err != nil {
		return err
	}
	v.Set(reflect.MakeMap(v.Type()))
	for i := 0; i < len(places); i += 2 {
		v.SetMapIndex(places[i], places[i+1])
	}
	return nil
}
