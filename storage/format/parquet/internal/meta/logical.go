package meta

import "reflect"

// LogicalType says what stored values mean. One of its fields is set.
type LogicalType struct {
	String    *struct{} `thrift:"1"`
	Map       *struct{} `thrift:"2"`
	List      *struct{} `thrift:"3"`
	Enum      *struct{} `thrift:"4"`
	Decimal   *Decimal  `thrift:"5"`
	Date      *struct{} `thrift:"6"`
	Time      *Clock    `thrift:"7"`
	Timestamp *Clock    `thrift:"8"`
	Integer   *Integer  `thrift:"10"`
	Null      *struct{} `thrift:"11"`
	JSON      *struct{} `thrift:"12"`
	UUID      *struct{} `thrift:"14"`
	Float16   *struct{} `thrift:"15"`
}

// Set is the value of a field that only has to be there.
var Set = &struct{}{}

// Decimal is an integer that counts units of 10^-Scale.
type Decimal struct {
	Scale     int32 `thrift:"1"`
	Precision int32 `thrift:"2"`
}

// Clock is a time or a timestamp.
type Clock struct {
	IsUTC bool `thrift:"1"`
	Unit  Unit `thrift:"2"`
}

// Unit is what a Clock counts. One of its fields is set.
type Unit struct {
	Millis *struct{} `thrift:"1"`
	Micros *struct{} `thrift:"2"`
	Nanos  *struct{} `thrift:"3"`
}

// Integer is a whole number.
type Integer struct {
	Bits   int8 `thrift:"1"`
	Signed bool `thrift:"2"`
}

// Converted is the older form of a LogicalType.
type Converted int32

// The converted types that equivalents does not have.
const (
	convertedKeyValue Converted = 2
	convertedDecimal  Converted = 5
	ConvertedInterval Converted = 21
)

func equivalents() map[Converted]LogicalType {
	millis, micros := &Clock{Unit: Unit{Millis: Set}}, &Clock{Unit: Unit{Micros: Set}}
	return map[Converted]LogicalType{
		0: {String: Set}, 1: {Map: Set}, 3: {List: Set}, 4: {Enum: Set}, 6: {Date: Set},
		7: {Time: millis}, 8: {Time: micros}, 9: {Timestamp: millis}, 10: {Timestamp: micros},
		11: {Integer: &Integer{8, false}}, 12: {Integer: &Integer{16, false}}, 13: {Integer: &Integer{32, false}}, 14: {Integer: &Integer{64, false}},
		15: {Integer: &Integer{8, true}}, 16: {Integer: &Integer{16, true}}, 17: {Integer: &Integer{32, true}}, 18: {Integer: &Integer{64, true}},
		19: {JSON: Set},
	}
}

// Meaning returns the element's logical type, in whichever form it has one.
func (e *SchemaElement) Meaning() LogicalType {
	switch {
	case e.Logical != nil && *e.Logical != LogicalType{}:
		return *e.Logical
	case e.Converted == nil:
		return LogicalType{}
	case *e.Converted == convertedKeyValue:
		return LogicalType{Map: Set}
	case *e.Converted == convertedDecimal:
		decimal := &Decimal{Precision: e.Precision}
		if e.Scale != nil {
			decimal.Scale = *e.Scale
		}
		return LogicalType{Decimal: decimal}
	}
	return equivalents()[*e.Converted]
}

// SetMeaning gives the element a logical type, in both forms.
func (e *SchemaElement) SetMeaning(logical LogicalType) {
	e.Logical = &logical
	if d := logical.Decimal; d != nil {
		e.Converted, e.Scale, e.Precision = new(convertedDecimal), &d.Scale, d.Precision
	}
	older := logical
	if older.Timestamp != nil {
		older.Timestamp = &Clock{Unit: older.Timestamp.Unit}
	}
	for converted, equivalent := range equivalents() {
		if reflect.DeepEqual(equivalent, older) {
			e.Converted = &converted
		}
	}
}
