package avro

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// logical says how the bytes of a type are to be taken, where its SQL type does not.
type logical uint8

const (
	plain logical = iota
	decimal
	bigDecimal
	binaryUUID
	duration
	textForm // a string with the text of a value that Avro has no type for
	pairs    // an array of keys and values, for a map whose keys are not strings
)

// Properties that keep what Avro cannot say of a column. Other readers ignore them.
const (
	sqlNameProperty = "millrace.name"
	sqlTypeProperty = "millrace.type"
)

const (
	maxPrecision = 1000
	// maxTypeParts bounds what a schema expands to, as each use of a name repeats its definition.
	maxTypeParts = 100_000
	// soleColumn is the name under which a value that is no record is read.
	soleColumn = "value"
)

var plainTypes = [...]types.Type{
	kindNull: types.Text, kindBoolean: types.Boolean, kindInt: types.Integer, kindLong: types.BigInt, kindFloat: types.Real,
	kindDouble: types.Double, kindBytes: types.Bytea, kindString: types.Text, kindEnum: types.Text, kindFixed: types.Bytea, kindUnion: {},
}

// timeType is a logical type that counts units of time.
type timeType struct {
	name string
	kind kind
	sql  types.Type
	unit time.Duration
}

// timeTypes has first, for each SQL type, the one that is written.
var timeTypes = [...]timeType{
	{"date", kindInt, types.Date, 0},
	{"time-micros", kindLong, types.Time, time.Microsecond},
	{"time-millis", kindInt, types.Time, time.Millisecond},
	{"timestamp-micros", kindLong, types.TimestampTZ, time.Microsecond},
	{"timestamp-millis", kindLong, types.TimestampTZ, time.Millisecond},
	{"timestamp-nanos", kindLong, types.TimestampTZ, time.Nanosecond},
	{"local-timestamp-micros", kindLong, types.Timestamp, time.Microsecond},
	{"local-timestamp-millis", kindLong, types.Timestamp, time.Millisecond},
	{"local-timestamp-nanos", kindLong, types.Timestamp, time.Nanosecond},
}

// textTypes are written as strings, since Avro's decimal needs a scale, its duration has no sign, and it has no JSON.
var textTypes = [...]types.Type{types.Numeric, types.Interval, types.JSONB}

// annotate applies a logical type. As the specification says, one that is unknown or misused is ignored.
func (n *node) annotate(o object) {
	n.sql = plainTypes[n.kind]
	name, own := o.text("logicalType"), o.text(sqlTypeProperty)
	precision, scale := o.count("precision"), max(o.count("scale"), 0)
	switch {
	case name == "decimal" && n.sql == types.Bytea && precision >= max(scale, 1) && scale <= numeric.MaxScale:
		n.logical, n.sql, n.scale = decimal, types.Numeric, int32(scale)
		if precision <= maxPrecision {
			n.sql = types.NumericOf(int32(precision), n.scale)
		}
	case name == "big-decimal" && n.kind == kindBytes:
		n.logical, n.sql = bigDecimal, types.Numeric
	case name == "uuid" && n.size == 16:
		n.logical, n.sql = binaryUUID, types.Text
	case name == "duration" && n.size == 12:
		n.logical, n.sql = duration, types.Interval
	case name == "map" && n.kind == kindArray && n.item != nil && n.item.isPair:
		n.logical = pairs
	case own == types.SmallInt.String() && n.kind == kindInt:
		n.sql = types.SmallInt
	}
	for _, t := range timeTypes {
		if t.name == name && t.kind == n.kind {
			n.sql, n.unit = t.sql, int64(t.unit)
		}
	}
	for _, t := range textTypes {
		if own == t.String() && n.kind == kindString {
			n.logical, n.sql = textForm, t
		}
	}
}

// isComposite reports whether n's values are made of others.
func (n *node) isComposite() bool { return n.sql == types.Unknown }

// present returns the branches of a union that are not null, or else n.
func (n *node) present() []*node {
	if n.kind != kindUnion {
		return []*node{n}
	}
	return slices.DeleteFunc(slices.Clone(n.branches), func(branch *node) bool { return branch.kind == kindNull })
}

func newSchema(root *node) (*Schema, error) {
	s := &Schema{root: root, records: []*node{root}}
	switch present := root.present(); {
	case root.kind == kindRecord:
	case len(present) > 0 && !slices.ContainsFunc(present, func(n *node) bool { return n.kind != kindRecord }):
		s.records, s.isUnion = root.branches, true
	default:
		s.records[0] = &node{kind: kindRecord, fields: []field{{name: soleColumn, node: root}}}
	}
	t := typer{open: slices.Clone(s.records)}
	if s.columns = t.fields(s.fields()); t.parts > maxTypeParts {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the Avro schema has more than %d fields in all", maxTypeParts)
	}
	return s, nil
}

// fields returns the fields of all of the schema's records, with one for each name.
func (s *Schema) fields() (all []field) {
	index := map[string]int{}
	for _, record := range s.records {
		for _, f := range record.fields {
			if i, ok := index[f.name]; ok {
				all[i].node = &node{kind: kindUnion, branches: append(all[i].node.present(), f.node.present()...)}
			} else {
				index[f.name], all = len(all), append(all, f)
			}
		}
	}
	return all
}

// Fields returns the columns that hold the schema's values.
func (s *Schema) Fields() []types.Field { return s.columns }

// typer finds the SQL types of nodes.
type typer struct {
	open  []*node // the types that enclose the one at hand
	parts int
}

func (t *typer) fields(fields []field) []types.Field {
	columns := make([]types.Field, len(fields))
	for i, f := range fields {
		columns[i] = types.Field{Name: f.name, Type: t.of(f.node)}
	}
	return columns
}

// of gives JSONB for what no other type can hold: a record within itself, a union of unlike types, or very deep nesting.
func (t *typer) of(n *node) types.Type {
	const deepest = 100
	if t.parts++; !n.isComposite() {
		return n.sql
	} else if t.parts > maxTypeParts || len(t.open) > deepest || slices.Contains(t.open, n) {
		return types.JSONB
	}
	t.open = append(t.open, n)
	composed := t.compose(n)
	t.open = t.open[:len(t.open)-1]
	if composed.CheckSize() != nil {
		return types.JSONB
	}
	return composed
}

func (t *typer) compose(n *node) types.Type {
	switch {
	case n.kind == kindUnion:
		return t.common(n.present())
	case n.logical == pairs:
		return types.MapOf(t.of(n.item.fields[0].node), t.of(n.item.fields[1].node))
	case n.kind == kindArray:
		return types.ArrayOf(t.of(n.item))
	case n.kind == kindMap:
		return types.MapOf(types.Text, t.of(n.item))
	case len(n.fields) == 0:
		return types.JSONB
	}
	return types.StructOf(t.fields(n.fields))
}

func (t *typer) common(branches []*node) types.Type {
	common := types.Text
	for i, branch := range branches {
		switch next := t.of(branch); {
		case i == 0 || next == common:
			common = next
		case next.IsInteger() && common.IsInteger():
			common = types.BigInt
		case next.IsFloat() && common.IsFloat():
			common = types.Double
		default:
			return types.JSONB
		}
	}
	return common
}
