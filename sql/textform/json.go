package textform

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// JSONReader turns JSON arrays into arrays, and objects into structs and maps. It belongs to one goroutine.
//
// A key fills the field of that name, in any case unless another key has the
// exact one. Other keys are ignored, and fields without a key are NULL.
type JSONReader struct {
	// Scalar reads any JSON value other than null, as it is written, for a type
	// that is not nested. It also reads a JSON string for a type that is.
	Scalar func(t types.Type, token string) (types.Datum, error)
	// Unknown, if set, gives the error for a key that has no field.
	Unknown func(key string) error

	rest   string
	levels []*jsonLevel
}

// jsonLevel is the scratch space of one level of nesting.
type jsonLevel struct {
	parts, out []byte
	fields     []jsonField
}

// jsonField is where a field lies in its level's parts.
type jsonField struct {
	start, end int
	exact      bool
}

// Read converts well-formed JSON. The result is valid until the next call.
func (r *JSONReader) Read(t types.Type, json string) (types.Datum, error) {
	r.rest = json
	return r.value(t, 0)
}

// Unread returns how many bytes followed the value that Read has converted.
func (r *JSONReader) Unread() int { return len(r.rest) }

// peek passes white space and separators, and returns the byte after them.
func (r *JSONReader) peek() byte {
	for c := r.rest[0]; c <= ' ' || c == ',' || c == ':'; c = r.rest[0] {
		r.rest = r.rest[1:]
	}
	return r.rest[0]
}

// token passes the value that peek has found.
func (r *JSONReader) token() string {
	text, end := r.rest, 1
	switch text[0] {
	case '"':
		end = stringEnd(text, 0)
	case '[', '{':
		for depth := 1; depth > 0; end++ {
			switch text[end] {
			case '"':
				end = stringEnd(text, end) - 1
			case '[', '{':
				depth++
			case ']', '}':
				depth--
			}
		}
	default:
		for end < len(text) && text[end] > ' ' && text[end] != ',' && text[end] != ']' && text[end] != '}' {
			end++
		}
	}
	r.rest = text[end:]
	return text[:end]
}

// stringEnd returns the position after the string that opens at text[at].
func stringEnd(text string, at int) int {
	for {
		at += 1 + strings.IndexByte(text[at+1:], '"')
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

func (r *JSONReader) value(t types.Type, depth int) (_ types.Datum, err error) {
	first := r.peek()
	switch {
	case first == 'n':
		r.token()
		return types.Null, nil
	case !t.IsNested() || first == '"':
		return r.Scalar(t, r.token())
	case t.Kind == types.KindArray && first != '[':
		return types.Null, sqlerr.New(sqlerr.InvalidTextRepresentation, "expected a JSON array for type %s", t)
	case t.Kind != types.KindArray && first != '{':
		return types.Null, sqlerr.New(sqlerr.InvalidTextRepresentation, "expected a JSON object for type %s", t)
	}
	if depth == len(r.levels) {
		r.levels = append(r.levels, new(jsonLevel))
	}
	level := r.levels[depth]
	level.parts, level.out, r.rest = level.parts[:0], level.out[:0], r.rest[1:]
	switch t.Kind {
	case types.KindArray:
		for err == nil && r.peek() != ']' {
			level.out, err = r.appendValue(level.out, t.Elem(), depth)
		}
	case types.KindStruct:
		err = r.fields(t.Fields(), level, depth)
	default:
		err = r.entries(t, level, depth)
	}
	if err != nil {
		return types.Null, err
	}
	r.rest = r.rest[1:]
	return types.NewString(vector.View(level.out)), nil
}

func (r *JSONReader) appendValue(dst []byte, t types.Type, depth int) ([]byte, error) {
	d, err := r.value(t, depth+1)
	return codec.AppendValue(dst, t, d), err
}

func (r *JSONReader) fields(fields []types.Field, level *jsonLevel, depth int) (err error) {
	level.fields = slices.Grow(level.fields[:0], len(fields))[:len(fields)]
	clear(level.fields)
	for next := 0; r.peek() != '}'; {
		key := r.token()
		i, exact := findField(fields, key, next)
		if i < 0 && r.Unknown != nil {
			return r.Unknown(jsonb.Text(key))
		}
		if i < 0 || !exact && level.fields[i].exact {
			r.peek()
			r.token()
			continue
		}
		start := len(level.parts)
		if level.parts, err = r.appendValue(level.parts, fields[i].Type, depth); err != nil {
			return sqlerr.From(err).Within("field %q", fields[i].Name)
		}
		level.fields[i], next = jsonField{start, len(level.parts), exact}, i+1
	}
	for _, f := range level.fields {
		if level.out = append(level.out, level.parts[f.start:f.end]...); f.start == f.end {
			level.out = codec.AppendValue(level.out, types.Unknown, types.Null)
		}
	}
	return nil
}

// findField returns the field that a key in quotes names, or -1. Keys mostly come in the fields' order.
func findField(fields []types.Field, token string, likely int) (index int, exact bool) {
	key := token[1 : len(token)-1]
	if strings.IndexByte(key, '\\') >= 0 {
		key = jsonb.Text(token)
	}
	if likely < len(fields) && fields[likely].Name == key {
		return likely, true
	}
	index = -1
	for i := range fields {
		if name := fields[i].Name; name == key {
			return i, true
		} else if len(name) == len(key) && strings.EqualFold(name, key) {
			index = i
		}
	}
	return index, false
}

func (r *JSONReader) entries(t types.Type, level *jsonLevel, depth int) (err error) {
	for i := 0; r.peek() != '}'; i++ {
		if level.parts, err = r.appendValue(level.parts, t.Part(i), depth); err != nil {
			return err
		}
	}
	level.out, err = codec.AppendMap(level.out, t, vector.View(level.parts), true)
	return err
}
