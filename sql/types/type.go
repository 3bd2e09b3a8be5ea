// Package types defines the SQL types, and Datum, a single value of any of them.
//
// Arrays, structs and maps are nested types. A value of one is self-contained
// bytes, which package codec builds (AppendValue, AppendParts) and reads (Parts, Next).
//
// A signature is polymorphic if it has type variables, such as AnyElement or
// AnyArray. The binder converts the arguments that share a variable to their
// common type, as PostgreSQL does for anycompatible, and calls the overload's
// For method with the parameter types that result. A scalar built-in has that
// method already. An aggregate or a table function has one such as this:
//
//	// With Args {AnyElement} and Result AnyArray, f(integer) is an integer[].
//	func (f *Func) For(params []types.Type) *Func {
//		instance := *f
//		instance.Args, instance.Result = params, types.Derive(f.Result, f.Args, params)
//		return &instance
//	}
package types

import (
	"fmt"
	"slices"
)

// Kind is a type without its modifiers.
type Kind uint8

// The kinds. Their numbers are never stored; their names are.
const (
	// KindUnknown is the type of a quoted literal, a NULL or a parameter until
	// its context gives it one. It has the layout of TEXT.
	KindUnknown Kind = iota
	KindBoolean
	KindSmallInt
	KindInteger
	KindBigInt
	KindNumeric
	KindReal
	KindDouble
	KindText
	KindBytea
	KindDate
	KindTime
	KindTimestamp
	KindTimestampTZ
	KindInterval
	KindJSONB
	KindArray
	KindStruct
	KindMap
	// KindVariable stands for other types in a polymorphic signature.
	KindVariable
)

// Type is a kind with its modifiers. Types are comparable.
type Type struct {
	Kind Kind
	// Constrained says that the type has modifiers: NUMERIC(Precision, Scale),
	// VARCHAR(Precision), or a time type with Precision fractional digits.
	// A nested type has modifiers if one of its parts has.
	Constrained bool
	digits
	nested *composition
}

// digits is a struct of its own because the compiler keeps one of more than four fields in memory, and a Type is passed for every value.
type digits struct{ Precision, Scale int32 }

// NumericOf returns NUMERIC(precision, scale), without checking them.
func NumericOf(precision, scale int32) Type {
	return Type{Kind: KindNumeric, Constrained: true, digits: digits{precision, scale}}
}

// The types without modifiers.
var (
	Unknown     = Type{Kind: KindUnknown}
	Boolean     = Type{Kind: KindBoolean}
	SmallInt    = Type{Kind: KindSmallInt}
	Integer     = Type{Kind: KindInteger}
	BigInt      = Type{Kind: KindBigInt}
	Numeric     = Type{Kind: KindNumeric}
	Real        = Type{Kind: KindReal}
	Double      = Type{Kind: KindDouble}
	Text        = Type{Kind: KindText}
	Bytea       = Type{Kind: KindBytea}
	Date        = Type{Kind: KindDate}
	Time        = Type{Kind: KindTime}
	Timestamp   = Type{Kind: KindTimestamp}
	TimestampTZ = Type{Kind: KindTimestampTZ}
	Interval    = Type{Kind: KindInterval}
	JSONB       = Type{Kind: KindJSONB}
)

// All lists every type that a column can have, other than the nested ones.
var All = []Type{
	Boolean, SmallInt, Integer, BigInt, Numeric, Real, Double, Text, Bytea,
	Date, Time, Timestamp, TimestampTZ, Interval, JSONB,
}

// Category groups the types that overload resolution treats as kin.
type Category uint8

// The categories, as in PostgreSQL's pg_type.typcategory.
const (
	CategoryUnknown Category = iota
	CategoryBoolean
	CategoryNumber
	CategoryString
	CategoryDatetime
	CategoryTimespan
	CategoryOther
	CategoryArray
	CategoryStruct
	CategoryMap
	CategoryPseudo
)

// Layout is how values of a type are held in memory.
type Layout uint8

// The layouts, each with the Go type of one value.
const (
	LayoutBool     Layout = iota // bool
	LayoutInt16                  // int16
	LayoutInt32                  // int32
	LayoutInt64                  // int64
	LayoutFloat32                // float32
	LayoutFloat64                // float64
	LayoutBytes                  // string
	LayoutNumeric                // numeric.Value
	LayoutInterval               // datetime.Interval
)

var kinds = [...]struct {
	name, shortName string
	layout          Layout
	category        Category
	preferred       bool
}{
	KindUnknown:     {"unknown", "unknown", LayoutBytes, CategoryUnknown, false},
	KindBoolean:     {"boolean", "bool", LayoutBool, CategoryBoolean, true},
	KindSmallInt:    {"smallint", "int2", LayoutInt16, CategoryNumber, false},
	KindInteger:     {"integer", "int4", LayoutInt32, CategoryNumber, false},
	KindBigInt:      {"bigint", "int8", LayoutInt64, CategoryNumber, false},
	KindNumeric:     {"numeric", "numeric", LayoutNumeric, CategoryNumber, false},
	KindReal:        {"real", "float4", LayoutFloat32, CategoryNumber, false},
	KindDouble:      {"double precision", "float8", LayoutFloat64, CategoryNumber, true},
	KindText:        {"text", "text", LayoutBytes, CategoryString, true},
	KindBytea:       {"bytea", "bytea", LayoutBytes, CategoryOther, false},
	KindDate:        {"date", "date", LayoutInt32, CategoryDatetime, false},
	KindTime:        {"time without time zone", "time", LayoutInt64, CategoryDatetime, false},
	KindTimestamp:   {"timestamp without time zone", "timestamp", LayoutInt64, CategoryDatetime, false},
	KindTimestampTZ: {"timestamp with time zone", "timestamptz", LayoutInt64, CategoryDatetime, true},
	KindInterval:    {"interval", "interval", LayoutInterval, CategoryTimespan, true},
	KindJSONB:       {"jsonb", "jsonb", LayoutBytes, CategoryOther, false},
	KindArray:       {"array", "array", LayoutBytes, CategoryArray, false},
	KindStruct:      {"struct", "struct", LayoutBytes, CategoryStruct, false},
	KindMap:         {"map", "map", LayoutBytes, CategoryMap, false},
	KindVariable:    {"any", "any", LayoutBytes, CategoryPseudo, false},
}

// Base returns t without its modifiers.
func (t Type) Base() Type {
	switch {
	case !t.Constrained:
		return t
	case t.nested != nil:
		return Type{Kind: t.Kind, nested: t.nested.base}
	}
	return Type{Kind: t.Kind}
}

// Layout returns how values of t are held in memory.
func (t Type) Layout() Layout { return kinds[t.Kind].layout }

// Category returns the group of related types that t belongs to.
func (t Type) Category() Category { return kinds[t.Kind].category }

// Preferred reports whether ambiguity within t's category is settled in favour of t.
func (t Type) Preferred() bool { return kinds[t.Kind].preferred }

// IsInteger reports whether t is SMALLINT, INTEGER or BIGINT.
func (t Type) IsInteger() bool { return t.Kind >= KindSmallInt && t.Kind <= KindBigInt }

// IsFloat reports whether t is REAL or DOUBLE PRECISION.
func (t Type) IsFloat() bool { return t.Kind == KindReal || t.Kind == KindDouble }

// IsTimestamp reports whether t is a timestamp, with or without time zone.
func (t Type) IsTimestamp() bool { return t.Kind == KindTimestamp || t.Kind == KindTimestampTZ }

// ShortName returns PostgreSQL's one-word name for t's kind, such as int8. An array has that of its elements.
func (t Type) ShortName() string {
	t, _ = t.Innermost()
	return kinds[t.Kind].shortName
}

// String returns the name that PostgreSQL shows for t.
func (t Type) String() string {
	switch {
	case t.nested != nil:
		return t.nested.name
	case t.Kind == KindVariable:
		return variableNames[t.Precision]
	case !t.Constrained:
		return kinds[t.Kind].name
	}
	switch t.Kind {
	case KindNumeric:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case KindText:
		return fmt.Sprintf("character varying(%d)", t.Precision)
	case KindTime:
		return fmt.Sprintf("time(%d) without time zone", t.Precision)
	case KindTimestamp:
		return fmt.Sprintf("timestamp(%d) without time zone", t.Precision)
	case KindTimestampTZ:
		return fmt.Sprintf("timestamp(%d) with time zone", t.Precision)
	}
	return fmt.Sprintf("%s(%d)", kinds[t.Kind].name, t.Precision)
}

// EqualMeansIdentical reports whether t has no values that differ and yet are equal, as 1.0 and 1.00 do.
func (t Type) EqualMeansIdentical() bool {
	if t.nested != nil {
		return !slices.ContainsFunc(t.nested.parts, func(f Field) bool { return !f.Type.EqualMeansIdentical() })
	}
	return !t.IsFloat() && t.Kind != KindNumeric && t.Kind != KindInterval && t.Kind != KindJSONB
}
