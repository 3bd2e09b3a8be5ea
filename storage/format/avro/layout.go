package avro

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// schemaOf returns the schema in which columns are written. Every value is optional, with the default
// null, so that the schemas before and after a column is added are compatible.
func schemaOf(columns []types.Field) string {
	text, _ := json.Marshal(recordOf(columns, "millrace", "Row")) // it is made of strings and numbers
	return string(text)
}

// recordOf names a record after the path to it, which stays the same as other columns come and go.
func recordOf(columns []types.Field, path, name string) object {
	fields := make([]object, len(columns))
	for i, name := range fieldNames(columns) {
		fields[i] = object{"name": name, "type": optional(columns[i].Type, path+"."+name), "default": nil}
		if original := columns[i].Name; name != original && slices.IndexFunc(columns, func(f types.Field) bool { return f.Name == original }) == i {
			fields[i][sqlNameProperty] = original
		}
	}
	return object{"type": "record", "name": name, "namespace": path, "fields": fields}
}

// fieldNames returns distinct names that Avro allows: ASCII letters, digits and underscores, with no digit first.
func fieldNames(columns []types.Field) []string {
	names, taken := make([]string, len(columns)), map[string]bool{}
	for i, column := range columns {
		names[i] = strings.Map(func(r rune) rune {
			if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
				return r
			}
			return '_'
		}, column.Name)
		if names[i] == "" || names[i][0] <= '9' {
			names[i] = "_" + names[i]
		}
		taken[column.Name] = true
	}
	kept := map[string]bool{}
	for i, base := range names {
		if base == columns[i].Name && !kept[base] {
			kept[base] = true
			continue
		}
		for n := 2; taken[names[i]]; n++ {
			names[i] = base + "_" + strconv.Itoa(n)
		}
		taken[names[i]] = true
	}
	return names
}

func optional(t types.Type, path string) []any { return []any{"null", typeOf(t, path)} }

// isDecimal reports whether Avro's decimal holds t.
func isDecimal(t types.Type) bool {
	return t.Kind == types.KindNumeric && t.Constrained && 0 <= t.Scale && t.Scale <= t.Precision
}

func typeOf(t types.Type, path string) any {
	switch base := t.Base(); {
	case t.Kind == types.KindStruct:
		return recordOf(t.Fields(), path, "Row")
	case t.Kind == types.KindArray:
		return object{"type": "array", "items": optional(t.Elem(), path)}
	case t.Kind == types.KindMap && t.Key().Kind == types.KindText:
		return object{"type": "map", "values": optional(t.Elem(), path)}
	case t.Kind == types.KindMap:
		return object{"type": "array", "logicalType": "map", "items": recordOf(t.Fields(), path, "Entry")}
	case isDecimal(t):
		return object{"type": "bytes", "logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}
	case slices.Contains(textTypes[:], base):
		return object{"type": "string", sqlTypeProperty: base.String()}
	case t == types.SmallInt:
		return object{"type": "int", sqlTypeProperty: t.String()}
	case t.Category() == types.CategoryDatetime:
		written := timeTypes[slices.IndexFunc(timeTypes[:], func(time timeType) bool { return time.sql == base })]
		return object{"type": kindNames[written.kind], "logicalType": written.name}
	case t.Kind == types.KindText || t == types.Unknown:
		return "string"
	}
	return kindNames[slices.Index(plainTypes[:], t)]
}
