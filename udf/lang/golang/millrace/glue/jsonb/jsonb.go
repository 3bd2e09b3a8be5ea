// Package jsonb lets package glue convert JSONB with encoding/json. It is imported for that effect.
package jsonb

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/udf/lang/golang/millrace/glue"
)

func init() { glue.JSON.Unmarshal, glue.JSON.Marshal = unmarshal, json.Marshal }

func unmarshal(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(target)
	settle(reflect.ValueOf(target))
	return err
}

// settle gives each number in an interface the usual type of float64, unless that would change its value.
func settle(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		if number, ok := v.Interface().(json.Number); !ok {
			settle(v.Elem())
		} else if value, exact := asFloat(number); exact && v.CanSet() {
			v.Set(reflect.ValueOf(value))
		}
	case reflect.Pointer:
		settle(v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			settle(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanInterface() {
				settle(v.Field(i))
			}
		}
	case reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		for entry := v.MapRange(); entry.Next(); {
			value.SetIterValue(entry)
			settle(value)
			v.SetMapIndex(entry.Key(), value)
		}
	}
}

// asFloat relies on JSONB's numbers having no exponent.
func asFloat(number json.Number) (value float64, exact bool) {
	text := string(number)
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	value, err := number.Float64()
	return value, err == nil && strconv.FormatFloat(value, 'f', -1, 64) == text
}
