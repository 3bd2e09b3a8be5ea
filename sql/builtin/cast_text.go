package builtin

import (
	"strconv"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
)

// defineGenericCasts adds each type's casts to itself, to text and from text, unless a family has.
func defineGenericCasts(r *registry) {
	// The cast spells a boolean out, although its text form is one letter.
	r.cast(types.Boolean, types.Text, Assignment, pure1(strconv.FormatBool)).total()
	lacks := func(from, to types.Type) bool { return r.casts[castKey{from.Kind, to.Kind}].fn == nil }
	for _, t := range types.All {
		r.cast(t, t, Implicit, relabel).total()
		if lacks(t, types.Text) {
			r.cast(t, types.Text, Assignment, toTextForm(t))
		}
		if lacks(types.Text, t) {
			r.cast(types.Text, t, Explicit, fromTextForm(t))
		}
	}
}

// spelling is the cast to text of a type that needs no datum for it.
//
//go:noinline
func spelling[T value](appendTo func([]byte, T) []byte) body {
	return append1(func(dst []byte, v T) ([]byte, error) { return appendTo(dst, v), nil })
}

func toTextForm(t types.Type) body {
	switch t.Kind {
	case types.KindNumeric:
		return spelling(func(dst []byte, n numeric.Value) []byte { return n.Append(dst) })
	case types.KindDouble:
		return spelling(textform.AppendDouble)
	case types.KindDate:
		return spelling(datetime.AppendDate)
	case types.KindTimestamp:
		return spelling(datetime.AppendTimestamp)
	}
	b := stateful(func([]types.Type) body {
		var s scratch
		return strictDatums(func(env *Env, args []types.Datum) (types.Datum, error) {
			text, err := s.keep(textform.Append(s.dst(), t, args[0], env.Zone), nil)
			return types.NewString(text), err
		})
	})
	if t.Contains(func(part types.Type) bool { return part.Kind == types.KindTimestampTZ }) {
		return b.stable()
	}
	return b
}

func fromTextForm(t types.Type) body {
	switch t.Kind {
	case types.KindJSONB:
		return append1(jsonb.AppendParsed)
	case types.KindInteger:
		return fn1(func(text string) (int32, error) {
			n, err := textform.ParseInt(t, text, 32)
			return int32(n), err
		})
	case types.KindBigInt:
		return fn1(func(text string) (int64, error) { return textform.ParseInt(t, text, 64) })
	case types.KindDouble:
		return fn1(func(text string) (float64, error) { return textform.ParseFloat(t, text, 64) })
	case types.KindNumeric:
		return fn1(numeric.Parse)
	case types.KindDate:
		return env1(func(env *Env, text string) (int32, error) { return datetime.Lenient.ParseDate(text, env.Zone) })
	case types.KindTimestamp:
		return env1(func(env *Env, text string) (int64, error) { return datetime.Lenient.ParseTimestamp(text, env.Zone) })
	case types.KindTimestampTZ:
		return env1(func(env *Env, text string) (int64, error) { return datetime.Lenient.ParseTimestampTZ(text, env.Zone) })
	}
	b := strictDatums(func(env *Env, args []types.Datum) (types.Datum, error) {
		return textform.Parse(t, args[0].Bytes, env.Zone)
	})
	// Words such as "today" depend on the clock and the zone.
	if t.Contains(func(part types.Type) bool { return part.Category() == types.CategoryDatetime }) {
		return b.stable()
	}
	return b
}

// modifier applies the modifiers of t to a value of its base type.
func modifier(t types.Type, context CastContext) body {
	switch {
	case t.Kind == types.KindNumeric:
		return fn1(func(v numeric.Value) (numeric.Value, error) { return v.Constrain(t.Precision, t.Scale) })
	case t.Kind == types.KindText && context == Explicit:
		return pure1(func(s string) string { return textform.Prefix(s, int(t.Precision)) })
	}
	return strictDatums(func(_ *Env, args []types.Datum) (types.Datum, error) { return textform.Fit(t, args[0]) })
}
