package grid

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// nested reads a JSON array or object, whose syntax the scanner has checked.
func (c *Converter) nested(t types.Type, text string) (types.Datum, error) {
	if c.json.Scalar == nil {
		c.json.Scalar = c.checkedScalar
	}
	return c.json.Read(t, text)
}

// isJSONOf reports whether text is JSON of the kind that a nested type is read from.
func isJSONOf(t types.Type, text string) bool {
	opener := "{"
	if t.Kind == types.KindArray {
		opener = "["
	}
	return strings.HasPrefix(text, opener) && json.Valid([]byte(text))
}

// embedded reads the JSON in a cell or a string. It has a converter of its own, since c may be in the midst of a value.
func (c *Converter) embedded(t types.Type, text string) (types.Datum, error) {
	if c.inner == nil {
		c.inner = &Converter{Zone: c.Zone, EpochUnit: c.EpochUnit, Spelling: c.Spelling}
		c.inner.dialect = Dialect{Unescape: unescapeJSON, IsJSON: true}
	}
	return c.inner.nested(t, text)
}

func unescapeJSON(dst, escaped []byte) ([]byte, error) {
	return append(dst, jsonb.Text(`"`+string(escaped)+`"`)...), nil
}

// scalar reads a value within an array or an object by the rules for a column of its type.
func (c *Converter) scalar(t types.Type, token string) (_ types.Datum, err error) {
	if t.Kind == types.KindDouble {
		if f, ok := usualDouble(token, '.'); ok {
			return types.NewFloat(f), nil
		}
	}
	if token[0] != '"' || t.Kind == types.KindJSONB {
		return c.parse(t, token, Bare)
	}
	text := token[1 : len(token)-1]
	if strings.IndexByte(text, '\\') >= 0 {
		if c.unescaped, err = c.dialect.Unescape(c.unescaped[:0], []byte(text)); err != nil {
			return types.Null, err
		}
		if text = vector.View(c.unescaped); bytes.IndexByte(c.unescaped, 0) >= 0 {
			return types.Null, nulError(text)
		}
	}
	if t == types.Text {
		return types.NewString(text), nil
	}
	return c.parse(t, text, Quoted)
}
