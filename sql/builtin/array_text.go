package builtin

import (
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/internal/packed"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func defineArrayTexts(r *registry) {
	const splitDoc = "Splits text at a delimiter, or into characters if that is NULL. Parts that equal a third argument become NULL."
	text := types.Text
	split := onNestedFirst(func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		w.out = appendSplit(w.out, args[0].Bytes, optionalText(args, 1), optionalText(args, 2))
		return w.result()
	})
	r.def("string_to_array", takes(text, text), types.ArrayOf(text), split.unlessNulls(
		append2(func(dst []byte, s, delimiter string) ([]byte, error) {
			return appendSplit(dst, s, &delimiter, nil), nil
		})), splitDoc)
	r.def("string_to_array", takes(text, text, text), types.ArrayOf(text), split, splitDoc)

	join := onNestedFirst(func(w *nestedWork, args []types.Datum) (_ types.Datum, err error) {
		if args[1].Null {
			return types.Null, nil
		}
		w.out, err = w.appendJoined(w.env, w.out, args[0].Bytes, args[1].Bytes, optionalText(args, 2))
		return types.NewString(vector.View(w.out)), err
	}).stable()
	plainJoin := stateful(func(args []types.Type) body {
		w := &nestedWork{types: args}
		return appendEnv2(func(env *Env, dst []byte, array, delimiter string) ([]byte, error) {
			w.spare = w.spare[:0]
			return w.appendJoined(env, dst, array, delimiter, nil)
		})
	})
	for _, name := range []string{"array_to_string", "array_join"} {
		const doc = "The elements as text, with a delimiter between them. NULLs are left out, unless a text is given for them."
		r.def(name, takes(types.AnyArray, text), text, join.unlessNulls(plainJoin), doc)
		r.def(name, takes(types.AnyArray, text, text), text, join, doc)
	}
}

// optionalText returns argument i, or nil if that is NULL or left out.
func optionalText(args []types.Datum, i int) *string {
	if i >= len(args) || args[i].Null {
		return nil
	}
	return &args[i].Bytes
}

func appendSplit(dst []byte, text string, delimiter, null *string) []byte {
	for more := text != ""; more; {
		part := text
		switch {
		case delimiter == nil:
			_, size := utf8.DecodeRuneInString(text)
			part, text, more = text[:size], text[size:], size < len(text)
		case *delimiter == "":
			more = false
		default:
			part, text, more = strings.Cut(text, *delimiter)
		}
		if null != nil && *null == part {
			dst = codec.AppendValue(dst, types.Text, types.Null)
		} else {
			dst = codec.AppendString(dst, part)
		}
	}
	return dst
}

func (w *nestedWork) appendJoined(env *Env, dst []byte, array, delimiter string, null *string) ([]byte, error) {
	t, rest := w.flatten(w.types[0], array)
	for before := ""; rest != ""; {
		element := rest
		switch rest = rest[packed.Size(rest):]; {
		case packed.IsNull(element) && null == nil:
			continue
		case packed.IsNull(element):
			dst = append(append(dst, before...), *null...)
		case t.Kind == types.KindText:
			text, _ := packed.NextString(element)
			dst = append(append(dst, before...), text...)
		default:
			d, _ := packed.Next(element)
			dst = textform.Append(append(dst, before...), t, d, env.Zone)
		}
		if before = delimiter; len(dst) > vector.MaxHeapBytes {
			return nil, vector.ErrTooLarge
		}
	}
	return dst, nil
}
