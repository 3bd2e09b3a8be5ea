// Package columns translates between SQL's types and Iceberg's, and turns vectors into the Arrow
// arrays that the Iceberg library writes.
//
// Flat columns whose layouts agree share their memory. On the way into a table, a value is kept
// exactly or refused, unless its column is inexact already. On the way out, only the nanoseconds of a timestamp are dropped.
package columns

import (
	"github.com/apache/iceberg-go"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	maxPrecision = 38
	// freeScale is the scale that a new table gives a NUMERIC without one.
	freeScale = 18
)

// Fields returns the SQL columns of an Iceberg schema or struct.
func Fields(fields []iceberg.NestedField) ([]types.Field, error) {
	out := make([]types.Field, len(fields))
	for i, field := range fields {
		t, err := SQLType(field.Type)
		if err != nil {
			return nil, sqlerr.From(err).Within("column %q", field.Name)
		}
		out[i] = types.Field{Name: field.Name, Type: t}
	}
	return out, nil
}

// SQLType returns the type in which values of an Iceberg type are read.
func SQLType(t iceberg.Type) (types.Type, error) {
	switch t := t.(type) {
	case iceberg.BooleanType:
		return types.Boolean, nil
	case iceberg.Int32Type:
		return types.Integer, nil
	case iceberg.Int64Type:
		return types.BigInt, nil
	case iceberg.Float32Type:
		return types.Real, nil
	case iceberg.Float64Type:
		return types.Double, nil
	case iceberg.DecimalType:
		return types.NumericOf(int32(t.Precision()), int32(t.Scale())), nil
	case iceberg.DateType:
		return types.Date, nil
	case iceberg.TimeType:
		return types.Time, nil
	case iceberg.TimestampType, iceberg.TimestampNsType:
		return types.Timestamp, nil
	case iceberg.TimestampTzType, iceberg.TimestampTzNsType:
		return types.TimestampTZ, nil
	case iceberg.StringType, iceberg.UUIDType, iceberg.UnknownType:
		return types.Text, nil
	case iceberg.BinaryType, iceberg.FixedType:
		return types.Bytea, nil
	case *iceberg.ListType:
		return nestedType(t, func(parts []types.Field) types.Type { return types.ArrayOf(parts[0].Type) })
	case *iceberg.MapType:
		return nestedType(t, func(parts []types.Field) types.Type { return types.MapOf(parts[0].Type, parts[1].Type) })
	case *iceberg.StructType:
		return nestedType(t, types.StructOf)
	}
	return types.Unknown, sqlerr.Unsupported(sqlerr.Pos{}, "the Iceberg type "+t.String())
}

func nestedType(t iceberg.NestedType, compose func([]types.Field) types.Type) (types.Type, error) {
	parts, err := Fields(t.Fields())
	if err != nil {
		return types.Unknown, err
	}
	composed := compose(parts)
	return composed, composed.CheckSize()
}

// Schema returns the schema of a new table with the given columns, which are all optional.
// They have the IDs from 1 in order, and their parts the later ones.
func Schema(columns []types.Field) (*iceberg.Schema, error) {
	var ids fieldIDs
	fields, err := ids.fields(columns)
	if err != nil {
		return nil, err
	}
	return iceberg.NewSchema(0, fields...), nil
}

// fieldIDs counts the fields of a schema that is being made.
type fieldIDs int

func (ids *fieldIDs) next() int {
	*ids++
	return int(*ids)
}

func (ids *fieldIDs) fields(columns []types.Field) (_ []iceberg.NestedField, err error) {
	fields, seen := make([]iceberg.NestedField, len(columns)), map[string]bool{}
	for i, column := range columns {
		if seen[column.Name] {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", column.Name)
		}
		fields[i], seen[column.Name] = iceberg.NestedField{ID: ids.next(), Name: column.Name}, true
	}
	for i, column := range columns {
		if fields[i].Type, err = ids.icebergType(column.Type); err != nil {
			return nil, sqlerr.From(err).Within("column %q", column.Name)
		}
	}
	return fields, nil
}

func (ids *fieldIDs) icebergType(t types.Type) (_ iceberg.Type, err error) {
	switch t.Kind {
	case types.KindBoolean:
		return iceberg.BooleanType{}, nil
	case types.KindSmallInt, types.KindInteger:
		return iceberg.Int32Type{}, nil
	case types.KindBigInt:
		return iceberg.Int64Type{}, nil
	case types.KindReal:
		return iceberg.Float32Type{}, nil
	case types.KindDouble:
		return iceberg.Float64Type{}, nil
	case types.KindNumeric:
		if !t.Constrained {
			return iceberg.DecimalTypeOf(maxPrecision, freeScale), nil
		}
		if precision := max(t.Precision-min(t.Scale, 0), t.Scale); precision <= maxPrecision {
			return iceberg.DecimalTypeOf(int(precision), int(max(t.Scale, 0))), nil
		}
	case types.KindDate:
		return iceberg.DateType{}, nil
	case types.KindTime:
		return iceberg.TimeType{}, nil
	case types.KindTimestamp:
		return iceberg.TimestampType{}, nil
	case types.KindTimestampTZ:
		return iceberg.TimestampTzType{}, nil
	case types.KindText, types.KindJSONB, types.KindUnknown:
		return iceberg.StringType{}, nil
	case types.KindBytea:
		return iceberg.BinaryType{}, nil
	case types.KindArray:
		list := &iceberg.ListType{ElementID: ids.next()}
		list.Element, err = ids.icebergType(t.Elem())
		return list, err
	case types.KindMap:
		m := &iceberg.MapType{KeyID: ids.next(), ValueID: ids.next()}
		if m.KeyType, err = ids.icebergType(t.Key()); err == nil {
			m.ValueType, err = ids.icebergType(t.Elem())
		}
		return m, err
	case types.KindStruct:
		if len(t.Fields()) > 0 {
			fields, err := ids.fields(t.Fields())
			return &iceberg.StructType{FieldList: fields}, err
		}
	}
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "Iceberg has no type for %s", t).WithHint("Cast the column to another type, such as TEXT.")
}
