package types

import (
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	maxNumericPrecision = 1000
	maxVarcharLength    = 10485760
	maxTimePrecision    = 6
	realMantissaBits    = 24
	doubleMantissaBits  = 53
)

var aliases = map[string]Type{
	"int": Integer, "decimal": Numeric, "dec": Numeric, "float": Double, "double": Double,
	"varchar": Text, "character varying": Text, "char varying": Text, "string": Text,
}

// Lookup returns the type with the given lower-case name and modifiers.
func Lookup(name string, modifiers ...int) (Type, error) {
	t, ok := byName(name)
	switch {
	case !ok:
		return Type{}, unknownType(name)
	case len(modifiers) == 0:
		return t, nil
	case t.Kind == KindNumeric && len(modifiers) <= 2:
		return constrainNumeric(modifiers[0], append(modifiers, 0)[1])
	case len(modifiers) > 1:
		return Type{}, sqlerr.New(sqlerr.InvalidParameterValue, "invalid type modifier for type %s", t)
	}
	return constrain(t, name, modifiers[0])
}

func byName(name string) (Type, bool) {
	for _, t := range All {
		if name == t.String() || name == t.ShortName() {
			return t, true
		}
	}
	t, ok := aliases[name]
	return t, ok
}

func unknownType(name string) error {
	switch name {
	case "char", "character", "bpchar":
		return sqlerr.Unsupported(sqlerr.Pos{}, "the blank-padded type "+name).WithHint("Use TEXT or VARCHAR(n).")
	case "json":
		return sqlerr.Unsupported(sqlerr.Pos{}, "type json").WithHint("Use JSONB.")
	case "timetz", "time with time zone":
		return sqlerr.Unsupported(sqlerr.Pos{}, "type "+name).WithHint("Use TIME or TIMESTAMPTZ.")
	}
	return sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", name)
}

func constrainNumeric(precision, scale int) (Type, error) {
	if precision < 1 || precision > maxNumericPrecision {
		return Type{}, sqlerr.New(sqlerr.InvalidParameterValue,
			"NUMERIC precision %d must be between 1 and %d", precision, maxNumericPrecision)
	}
	if scale < -maxNumericPrecision || scale > maxNumericPrecision {
		return Type{}, sqlerr.New(sqlerr.InvalidParameterValue,
			"NUMERIC scale %d must be between -%d and %[2]d", scale, maxNumericPrecision)
	}
	return NumericOf(int32(precision), int32(scale)), nil
}

func constrain(t Type, name string, n int) (Type, error) {
	outOfRange := func(low, high int) error {
		return sqlerr.New(sqlerr.InvalidParameterValue, "the modifier of type %s must be between %d and %d", name, low, high)
	}
	switch {
	case name == "float":
		if n < 1 || n > doubleMantissaBits {
			return Type{}, outOfRange(1, doubleMantissaBits)
		}
		if n <= realMantissaBits {
			return Real, nil
		}
		return Double, nil
	case t.Kind == KindText && name != "text":
		if n < 1 || n > maxVarcharLength {
			return Type{}, outOfRange(1, maxVarcharLength)
		}
	case t.Kind == KindTime || t.IsTimestamp():
		if n < 0 {
			return Type{}, outOfRange(0, maxTimePrecision)
		}
		n = min(n, maxTimePrecision)
	default:
		return Type{}, sqlerr.New(sqlerr.SyntaxError, "type modifier is not allowed for type %q", name)
	}
	return Type{Kind: t.Kind, Constrained: true, digits: digits{Precision: int32(n)}}, nil
}
