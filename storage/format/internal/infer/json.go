package infer

import (
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// maxDepth is the nesting past which a value is JSONB. It is within what a type can have.
const maxDepth = 12

// JSON adds rows of JSON to an Object.
type JSON struct {
	// Converter knows how the options spell dates.
	Converter *grid.Converter

	tokens textform.JSONTokens
	err    error
}

// AddRow notes the members of a well-formed object.
func (j *JSON) AddRow(rows *Object, text string) error {
	j.tokens.Reset(text[strings.IndexByte(text, '{'):])
	j.object(rows, 0)
	return j.err
}

func (j *JSON) object(o *Object, depth int) {
	o.Begin()
	for j.tokens.PassBracket(); j.tokens.Peek() != '}'; {
		known := o.Len()
		name := unquote(j.tokens.Next())
		j.value(o.Member(name), depth)
		if o.Len() > known && !utf8.ValidString(name) {
			j.err = grid.EncodingError("the key ", name)
		}
		if depth > 0 && o.Len() > maxFields {
			o.becomeMap()
		}
	}
	j.tokens.PassBracket()
}

func unquote(token string) string {
	if strings.IndexByte(token, '\\') >= 0 {
		return jsonb.Text(token)
	}
	return token[1 : len(token)-1]
}

func (j *JSON) value(v *Value, depth int) {
	switch first := j.tokens.Peek(); {
	case first != '{' && first != '[':
		j.scalar(v, j.tokens.Next())
	case depth == maxDepth:
		j.tokens.Next()
		v.opaque = true
	case first == '{':
		j.object(v.object(), depth+1)
	default:
		elements := v.array()
		for j.tokens.PassBracket(); j.tokens.Peek() != ']'; {
			j.value(elements, depth+1)
		}
		j.tokens.PassBracket()
	}
}

func (j *JSON) scalar(v *Value, token string) {
	switch {
	case v.IsText(), token == "null":
	case token[0] == '"':
		v.Add(j.Converter.StringTraits(unquote(token)))
	case token == "true", token == "false":
		v.Add(grid.TrueOrFalse)
	default:
		v.Add(grid.NumberTraits(token))
	}
}
