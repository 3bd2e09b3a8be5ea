package debezium

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// respell appends a value that is not null as the JSON format spells it.
type respell func(dst []byte, value gjson.Result) ([]byte, error)

// member is a field of an object. Without respell, its value is right as it is.
type member struct {
	name    string
	respell respell
}

// spelling turns the rows of one schema into plain JSON.
type spelling struct {
	schema string
	// wanted has the columns that are read, and encoded those of them that need respelling.
	wanted, encoded, key []member
}

func (in *Input) newSpelling(schema string, wanted []int) *spelling {
	// The schema of a message's key has the columns themselves.
	row := gjson.Parse(schema)
	if after := fieldSchema(row, partNames[afterPart]); after.Get("fields").Exists() {
		row = after
	}
	s := &spelling{schema: schema}
	for i, column := range in.columns {
		m := member{column.Name, in.settled.columnRespelling(column.Type, fieldSchema(row, column.Name))}
		if slices.Contains(in.key, i) {
			s.key = append(s.key, m)
		}
		if slices.Contains(wanted, i) {
			if s.wanted = append(s.wanted, m); m.respell != nil {
				s.encoded = append(s.encoded, m)
			}
		}
	}
	return s
}

// fieldSchema returns the part of a struct's schema that describes a field. It does not exist if there is none.
func fieldSchema(schema gjson.Result, name string) gjson.Result {
	for _, field := range schema.Get("fields").ForEach {
		if strings.EqualFold(field.Get("field").Str, name) {
			return field
		}
	}
	return gjson.Result{}
}

// unavailable is what Debezium sends for a large value that an update has left as it was, and that the database has not logged.
const unavailable = "__debezium_unavailable_value"

// unavailableBytes is its start in base64.
const unavailableBytes = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1Z"

func isUnavailable(text string) bool {
	return strings.Contains(text, unavailable) || strings.Contains(text, unavailableBytes)
}

func (s *spelling) appendRow(dst []byte, row string) ([]byte, error) {
	if isUnavailable(row) {
		for name, value := range gjson.Parse(row).ForEach {
			if m := find(s.wanted, name.Str); m != nil && isUnavailable(value.Raw) {
				return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "the event has only a placeholder for column %q", m.name).
					WithHint("In PostgreSQL, give the table REPLICA IDENTITY FULL, so that its log has the large values that an update leaves alone.")
			}
		}
	}
	if len(s.encoded) == 0 {
		return append(dst, row...), nil
	}
	return appendObject(dst, gjson.Parse(row), s.encoded, "column")
}

// appendKey appends an object of only the key's columns, and reports whether the row had them all.
func (s *spelling) appendKey(dst []byte, row string) (_ []byte, complete bool, err error) {
	dst, missing := append(dst, '{'), len(s.key)
	for name, value := range gjson.Parse(row).ForEach {
		if missing == 0 {
			break
		}
		if m := find(s.key, name.Str); m != nil && value.Type != gjson.Null {
			if dst, err = m.append(dst, name, value, "column"); err != nil {
				return dst, false, err
			}
			missing--
		}
	}
	return append(dst, '}'), missing == 0, nil
}

func find(members []member, name string) *member {
	for i := range members {
		if m := &members[i]; len(m.name) == len(name) && strings.EqualFold(m.name, name) {
			return m
		}
	}
	return nil
}

// append adds a member to the object that dst ends in. m may be nil.
func (m *member) append(dst []byte, name, value gjson.Result, noun string) (_ []byte, err error) {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	dst = append(append(dst, name.Raw...), ':')
	if m == nil || m.respell == nil || value.Type == gjson.Null {
		return append(dst, value.Raw...), nil
	}
	if dst, err = m.respell(dst, value); err != nil {
		return dst, sqlerr.From(err).Within("%s %q", noun, m.name)
	}
	return dst, nil
}

func appendObject(dst []byte, object gjson.Result, encoded []member, noun string) (_ []byte, err error) {
	if !object.IsObject() {
		return append(dst, object.Raw...), nil
	}
	dst = append(dst, '{')
	for name, value := range object.ForEach {
		if dst, err = find(encoded, name.Str).append(dst, name, value, noun); err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}

// respelling returns what a value of type t needs under its schema, which may not exist; or nil.
func (s settled) respelling(t types.Type, schema gjson.Result) respell {
	switch t.Kind {
	case types.KindArray:
		return eachElement(s.respelling(t.Elem(), schema.Get("items")))
	case types.KindStruct:
		var encoded []member
		for _, field := range t.Fields() {
			if r := s.respelling(field.Type, fieldSchema(schema, field.Name)); r != nil {
				encoded = append(encoded, member{field.Name, r})
			}
		}
		if encoded == nil {
			return nil
		}
		return func(dst []byte, value gjson.Result) ([]byte, error) {
			return appendObject(dst, value, encoded, "field")
		}
	}
	return s.scalarRespelling(t, schema)
}

func eachElement(element respell) respell {
	if element == nil {
		return nil
	}
	return func(dst []byte, array gjson.Result) (_ []byte, err error) {
		if !array.IsArray() {
			return append(dst, array.Raw...), nil
		}
		dst = append(dst, '[')
		for _, value := range array.ForEach {
			if dst[len(dst)-1] != '[' {
				dst = append(dst, ',')
			}
			if value.Type == gjson.Null {
				dst = append(dst, value.Raw...)
			} else if dst, err = element(dst, value); err != nil {
				return dst, err
			}
		}
		return append(dst, ']'), nil
	}
}
