package container

import (
	"context"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// conversion changes the type of a value that is not NULL. The result is valid until the next call.
type conversion func(types.Datum) (types.Datum, error)

// convert returns v as type to. A value that does not fit is reported, and becomes NULL.
func (d Declared) convert(v *vector.Vector, to types.Type, misfit func(row int, err error)) *vector.Vector {
	from := v.Type()
	if from == to || from.Base() == to {
		return v.As(to)
	}
	if cast, where, ok := builtin.Cast(from, to); ok && !to.IsNested() && !to.Constrained && (where == builtin.Implicit || from.IsInteger() && to.IsInteger()) {
		if converted, err := cast.NewKernel(cast.Args)(d.env(), []*vector.Vector{v.As(from.Base())}, v.Len()); err == nil {
			return converted.Flat()
		}
	}
	convert := d.conversion(from, to)
	return vector.Collect(to, v.Len(), func(row int) types.Datum {
		if v.IsNull(row) {
			return types.Null
		}
		value, err := convert(v.Datum(row))
		if err != nil {
			misfit(row, err)
			return types.Null
		}
		return value
	})
}

func (d Declared) env() *builtin.Env {
	return &builtin.Env{Context: context.Background(), Zone: d.Zone}
}

// conversion returns how a file's value becomes a declared one, or nil if it cannot. Unlike
// a cast, it pairs the fields of structs by name, and never drops a fraction or cuts text.
func (d Declared) conversion(from, to types.Type) conversion {
	switch {
	case from == to || from.Base() == to:
		return func(v types.Datum) (types.Datum, error) { return v, nil }
	case from.Kind == types.KindStruct && to.Kind == types.KindStruct:
		return d.structConversion(from, to)
	case from.IsNested() && from.Kind == to.Kind:
		return d.partsConversion(from, to)
	case from.Kind == types.KindBytea && to.Kind != types.KindBytea:
		return then(func(v types.Datum) (types.Datum, error) { return v, CheckText(v.Bytes) }, d.conversion(types.Text, to))
	case from.Kind == types.KindText && to.Kind == types.KindBytea:
		return d.conversion(to, to)
	case from.Kind == types.KindText && to.Kind != types.KindText, from.Category() == types.CategoryNumber && to.IsTimestamp():
		parse := d.NewParser()
		var text []byte
		return func(v types.Datum) (types.Datum, error) {
			text = textform.Append(text[:0], from, v, d.Zone)
			return parse(to, vector.View(text))
		}
	case from == types.JSONB && !to.IsNested():
		return then(func(v types.Datum) (types.Datum, error) {
			return types.Datum{Null: v.Bytes == "null", Bytes: jsonb.Text(v.Bytes)}, nil
		}, d.conversion(types.Text, to))
	case to == types.JSONB:
		var text []byte
		return func(v types.Datum) (types.Datum, error) {
			text = jsonb.AppendValue(text[:0], from, v, d.Zone)
			return types.NewString(vector.View(text)), nil
		}
	case to.Constrained:
		return then(d.conversion(from, to.Base()), func(v types.Datum) (types.Datum, error) { return textform.Fit(to, v) })
	}
	return d.cast(from, to)
}

func then(first, second conversion) conversion {
	if first == nil || second == nil {
		return nil
	}
	return func(v types.Datum) (types.Datum, error) {
		v, err := first(v)
		if err != nil || v.Null {
			return v, err
		}
		return second(v)
	}
}

func (d Declared) cast(from, to types.Type) conversion {
	cast, _, ok := builtin.Cast(from, to)
	if !ok {
		return nil
	}
	row, env, args := cast.NewRow(cast.Args), d.env(), make([]types.Datum, 1)
	return func(v types.Datum) (types.Datum, error) {
		if to.IsInteger() && hasFraction(from, v) {
			return v, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type %s: %q", to, textform.Append(nil, from, v, d.Zone)).
				WithHint("The number has a fraction. Declare the column as NUMERIC or DOUBLE PRECISION.")
		}
		args[0] = v
		return row(env, args)
	}
}

func hasFraction(t types.Type, v types.Datum) bool {
	if t.Kind == types.KindNumeric {
		return v.Numeric().IsFinite() && v.Numeric().MinScale() > 0
	}
	return t.IsFloat() && math.Abs(v.Float()-math.Trunc(v.Float())) > 0
}

// partsConversion is for two arrays or two maps.
func (d Declared) partsConversion(from, to types.Type) conversion {
	parts := make([]conversion, len(to.Fields()))
	for i := range parts {
		if parts[i] = d.conversion(from.Part(i), to.Part(i)); parts[i] == nil {
			return nil
		}
	}
	return func(v types.Datum) (types.Datum, error) {
		return textform.Convert(to, v.Bytes, func(i int, part types.Datum) (types.Datum, error) { return parts[i%len(parts)](part) })
	}
}

// structConversion leaves NULL the fields that the file lacks, unless it lacks them all.
func (d Declared) structConversion(from, to types.Type) conversion {
	matches := matchNames(to.Fields(), from.Fields())
	if !d.OptionalParts && !slices.ContainsFunc(matches, func(field int) bool { return field >= 0 }) {
		return nil
	}
	parts := make([]conversion, len(matches))
	for i, field := range matches {
		if field < 0 {
			continue
		}
		if parts[i] = d.conversion(from.Part(field), to.Part(i)); parts[i] == nil {
			return nil
		}
	}
	stored := make([]types.Datum, len(from.Fields()))
	var out []byte
	return func(v types.Datum) (_ types.Datum, err error) {
		for i := range stored {
			stored[i], v.Bytes = codec.Next(v.Bytes)
		}
		out = out[:0]
		for i, field := range matches {
			part := types.Null
			if field >= 0 && !stored[field].Null {
				if part, err = parts[i](stored[field]); err != nil {
					return part, err
				}
			}
			out = codec.AppendValue(out, to.Part(i), part)
		}
		return types.NewString(vector.View(out)), nil
	}
}

// CheckText returns an error if TEXT cannot hold the given bytes.
func CheckText(text string) error {
	const shown = 60
	if !utf8.ValidString(text) {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8" in %q`, textform.Prefix(text, shown))
	}
	if strings.IndexByte(text, 0) >= 0 {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, "text cannot hold the NUL character in %q", textform.Prefix(text, shown))
	}
	return nil
}
