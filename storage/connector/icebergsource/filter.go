package icebergsource

import (
	"cmp"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/lake/columns"
)

var comparisons = map[connector.Operator]iceberg.Operation{
	connector.Equal: iceberg.OpEQ, connector.NotEqual: iceberg.OpNEQ, connector.StartsWith: iceberg.OpStartsWith,
	connector.Less: iceberg.OpLT, connector.LessOrEqual: iceberg.OpLTEQ, connector.Greater: iceberg.OpGT, connector.GreaterOrEqual: iceberg.OpGTEQ,
}

// rowFilter returns an expression over a schema that holds at least for the rows that meet a condition.
func (v *version) rowFilter(c connector.Condition, schema *iceberg.Schema) iceberg.BooleanExpression {
	if c.Op == "" {
		return iceberg.AlwaysTrue{}
	}
	if len(c.Terms) == 0 {
		return v.predicate(c, schema)
	}
	joined := v.rowFilter(c.Terms[0], schema)
	for _, term := range c.Terms[1:] {
		if c.Op == connector.And {
			joined = iceberg.NewAnd(joined, v.rowFilter(term, schema))
		} else {
			joined = iceberg.NewOr(joined, v.rowFilter(term, schema))
		}
	}
	return joined
}

func (v *version) predicate(c connector.Condition, schema *iceberg.Schema) iceberg.BooleanExpression {
	declared := v.declared[c.Column]
	field, exists := schema.FindFieldByID(declared.id)
	// A name with a dot may also be the path of a nested field.
	if named, _ := schema.FindFieldByName(field.Name); !exists || named.ID != field.ID {
		return iceberg.AlwaysTrue{}
	}
	if stored, err := columns.SQLType(field.Type); err != nil || !keepsValues(stored, declared.Type) || v.wasPromoted(field) {
		return iceberg.AlwaysTrue{}
	}
	term, literals := iceberg.Reference(field.Name), make([]iceberg.Literal, len(c.Values))
	for i, value := range c.Values {
		if literals[i] = literalOf(field.Type, value); literals[i] == nil {
			return iceberg.AlwaysTrue{}
		}
	}
	switch c.Op {
	case connector.IsNull:
		return iceberg.IsNull(term)
	case connector.IsNotNull:
		return iceberg.NotNull(term)
	case connector.In:
		return iceberg.SetPredicate(iceberg.OpIn, term, literals)
	}
	compared := iceberg.LiteralPredicate(comparisons[c.Op], term, literals[0])
	if declared.Type.IsFloat() && (c.Op == connector.Greater || c.Op == connector.GreaterOrEqual || c.Op == connector.NotEqual) {
		// NaN is the greatest float in SQL, and a file's bounds leave it out.
		return iceberg.NewOr(compared, iceberg.IsNaN(term))
	}
	if declared.Type.IsInteger() && (c.Op == connector.Less || c.Op == connector.LessOrEqual) && v.isTruncated(field) {
		// The least integers wrap around when they are truncated, so their partition is among the greatest.
		if field.Type.Equals(iceberg.PrimitiveTypes.Int32) {
			return iceberg.NewOr(compared, iceberg.GreaterThanEqual(term, int32(math.MaxInt32/2)))
		}
		return iceberg.NewOr(compared, iceberg.GreaterThanEqual(term, int64(math.MaxInt64/2)))
	}
	return compared
}

func (v *version) isTruncated(field iceberg.NestedField) bool {
	for _, spec := range v.loaded.Metadata().PartitionSpecs() {
		for _, partition := range spec.FieldsBySourceID(field.ID) {
			if _, ok := partition.Transform.(iceberg.TruncateTransform); ok {
				return true
			}
		}
	}
	return false
}

// wasPromoted reports whether a field has had another type. The library cannot read the bounds that were written then.
func (v *version) wasPromoted(field iceberg.NestedField) bool {
	return slices.ContainsFunc(v.loaded.Metadata().Schemas(), func(schema *iceberg.Schema) bool {
		other, exists := schema.FindTypeByID(field.ID)
		return exists && !other.Equals(field.Type)
	})
}

// keepsValues reports whether the values of a flat field stay what they are when read as the declared type.
func keepsValues(stored, declared types.Type) bool {
	return !stored.IsNested() && (stored == declared || stored.Base() == declared || stored.IsInteger() && declared.IsInteger())
}

// literalOf returns nil for a value that is not certain to compare with bounds and partitions as it does with rows.
func literalOf(t iceberg.Type, d types.Datum) iceberg.Literal {
	// Near the ends of their range, which include the infinities, transforms overflow.
	is32, is64 := d.Int() > math.MinInt32/2 && d.Int() < math.MaxInt32/2, d.Int() > math.MinInt64/2 && d.Int() < math.MaxInt64/2
	switch t := t.(type) {
	case iceberg.BooleanType:
		return iceberg.BoolLiteral(d.Bool())
	case iceberg.Int32Type:
		return literalIf(is32, iceberg.Int32Literal(d.Int()))
	case iceberg.Int64Type:
		return literalIf(is64, iceberg.Int64Literal(d.Int()))
	case iceberg.Float32Type:
		return literalIf(!math.IsNaN(d.Float()), iceberg.Float32Literal(d.Float()))
	case iceberg.Float64Type:
		return literalIf(!math.IsNaN(d.Float()), iceberg.Float64Literal(d.Float()))
	case iceberg.DateType:
		return literalIf(is32, iceberg.DateLiteral(d.Int()))
	case iceberg.TimeType:
		return iceberg.TimeLiteral(d.Int())
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return literalIf(is64, iceberg.TimestampLiteral(d.Int()))
	case iceberg.StringType:
		return iceberg.StringLiteral(d.Bytes)
	case iceberg.BinaryType:
		return iceberg.BinaryLiteral(d.Bytes)
	case iceberg.DecimalType:
		if n, err := d.Numeric().Constrain(int32(t.Precision()), int32(t.Scale())); err == nil && n.IsFinite() && n.Cmp(d.Numeric()) == 0 {
			coefficient, scale := n.Big()
			return iceberg.DecimalLiteral{Val: decimal128.FromBigInt(coefficient), Scale: int(scale)}
		}
	}
	return nil
}

func literalIf(ok bool, literal iceberg.Literal) iceberg.Literal {
	if !ok {
		return nil
	}
	return literal
}

// mayMatch reports whether a run of the file's rows can have one that meets a condition.
func (f *openFile) mayMatch(c connector.Condition, bounds container.Bounds) bool {
	switch c.Op {
	case connector.And:
		return !slices.ContainsFunc(c.Terms, func(term connector.Condition) bool { return !f.mayMatch(term, bounds) })
	case connector.Or:
		return slices.ContainsFunc(c.Terms, func(term connector.Condition) bool { return f.mayMatch(term, bounds) })
	case connector.Equal, connector.In, connector.Less, connector.LessOrEqual, connector.Greater, connector.GreaterOrEqual:
	default:
		return true
	}
	declared := f.declared[c.Column]
	at := f.indexOf(declared)
	if at < 0 || !keepsValues(f.stored[at].Type, declared.Type) {
		return true
	}
	low, high, known := bounds(at)
	return !known || slices.ContainsFunc(c.Values, func(value types.Datum) bool {
		// Text differs only in the one part, and a number only in the other.
		toLow := cmp.Or(cmp.Compare(value.Bytes, low.Bytes), cmp.Compare(value.Int(), low.Int()))
		toHigh := cmp.Or(cmp.Compare(value.Bytes, high.Bytes), cmp.Compare(value.Int(), high.Int()))
		switch c.Op {
		case connector.Less, connector.LessOrEqual:
			return toLow > 0 || toLow == 0 && c.Op == connector.LessOrEqual
		case connector.Greater, connector.GreaterOrEqual:
			return toHigh < 0 || toHigh == 0 && c.Op == connector.GreaterOrEqual
		}
		return toLow >= 0 && toHigh <= 0
	})
}
