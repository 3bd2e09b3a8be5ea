package encode

import (
	"time"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// jsonPart writes an array, a struct or a part of one as jsonb.AppendInOrder does, with all that depends only on its type worked out beforehand.
type jsonPart struct {
	typ types.Type
	// key is what precedes the value of a field or a column.
	key []byte
	// parts has the element of an array, or the fields of a struct.
	parts []jsonPart
}

func newJSONPart(t types.Type, key string) jsonPart {
	p := jsonPart{typ: t, key: append(make([]byte, 0, vector.ShortBytes), key...)}
	switch t.Kind {
	case types.KindArray:
		p.parts = []jsonPart{newJSONPart(t.Elem(), "")}
	case types.KindStruct:
		comma := ""
		for _, f := range t.Fields() {
			p.parts, comma = append(p.parts, newJSONPart(f.Type, string(jsonb.AppendString([]byte(comma), f.Name))+": ")), ", "
		}
	}
	return p
}

// appendRow appends the key, and row i of a column.
func (p *jsonPart) appendRow(dst []byte, c *Column, i int) []byte {
	switch dst = vector.AppendShort(dst, p.key); {
	case p.parts == nil || c.IsNull(i):
		return c.appendJSON(dst, i)
	case c.parts == nil:
		return p.appendWhole(dst, c.strings.At(i), c.zone)
	case c.spans == nil:
		dst = append(dst, '{')
		for f := range p.parts {
			dst = p.parts[f].appendRow(dst, &c.parts[f], i)
		}
		return append(dst, '}')
	}
	dst = append(dst, '[')
	for span := c.spans[i]; span.From < span.To; {
		dst = p.parts[0].appendRow(dst, &c.parts[0], int(span.From))
		if span.From++; span.From < span.To {
			dst = append(dst, ',', ' ')
		}
	}
	return append(dst, ']')
}

// appendWhole appends an array or a struct, given its bytes.
func (p *jsonPart) appendWhole(dst []byte, value string, zone *time.Location) []byte {
	if p.typ.Kind == types.KindArray {
		for dst = append(dst, '['); value != ""; {
			if dst, value = p.parts[0].appendNext(dst, value, zone); value != "" {
				dst = append(dst, ',', ' ')
			}
		}
		return append(dst, ']')
	}
	dst = append(dst, '{')
	for i := 0; value != ""; i++ {
		dst, value = p.parts[i].appendNext(vector.AppendShort(dst, p.parts[i].key), value, zone)
	}
	return append(dst, '}')
}

// appendNext appends the first part of a nested value's bytes, and returns the rest of those.
func (p *jsonPart) appendNext(dst []byte, value string, zone *time.Location) (_ []byte, rest string) {
	if !codec.NextIsNull(value) {
		switch p.typ.Kind {
		case types.KindInteger, types.KindBigInt:
			n, rest := codec.NextInteger(value)
			return textform.AppendInt(dst, n), rest
		case types.KindText:
			text, rest := codec.NextString(value)
			return jsonb.AppendString(dst, text), rest
		case types.KindArray, types.KindStruct:
			inner, rest := codec.NextString(value)
			return p.appendWhole(dst, inner, zone), rest
		}
	}
	part, rest := codec.Next(value)
	return jsonb.AppendInOrder(dst, p.typ, part, zone), rest
}
