package columns

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func decimal(precision, scale int32) types.Type {
	return types.NumericOf(precision, scale)
}

// write converts a value, between NULLs, for a field of the given type, or else for a new table.
func write(t *testing.T, from types.Type, into iceberg.Type, text string) (arrow.Array, iceberg.Type, error) {
	fields := []types.Field{{Name: "v", Type: from}}
	schema, err := Schema(fields)
	if into != nil {
		schema = iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "V", Type: into})
	} else if err != nil {
		return nil, nil, err
	}
	w, err := NewWriter(fields, schema)
	if err != nil {
		return nil, nil, err
	}
	d, err := textform.Parse(from, text, time.UTC)
	must(t, err)
	record, err := w.Record(vector.FromRows([]types.Type{from}, [][]types.Datum{{d}, {types.Null}, {d}, {types.Null}}))
	if err != nil {
		return nil, nil, err
	}
	return record.Column(0), schema.Field(0).Type, nil
}

func TestRoundTrip(t *testing.T) {
	const id = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
	pair := types.StructOf([]types.Field{{Name: "a", Type: types.Integer}, {Name: "b", Type: types.ArrayOf(decimal(4, 1))}})
	for _, c := range []struct {
		from       types.Type
		into       iceberg.Type
		text, want string
	}{
		{types.Boolean, nil, "t", "t"},
		{types.SmallInt, nil, "-5", "-5"},
		{types.Integer, nil, "7", "7"},
		{types.BigInt, nil, "-9223372036854775808", "-9223372036854775808"},
		{types.Real, nil, "NaN", "NaN"},
		{types.Double, nil, "-0", "-0"},
		{types.Numeric, nil, "-12345678901234567890.5", "-12345678901234567890.500000000000000000"},
		{decimal(5, 2), nil, "-1.5", "-1.50"},
		{decimal(2, -3), nil, "12000", "12000"},
		{types.Text, nil, "größe", "größe"},
		{types.JSONB, nil, `{"a":1}`, `{"a": 1}`},
		{types.Bytea, nil, `\x00ff`, `\x00ff`},
		{types.Date, nil, "0044-03-15 BC", "0044-03-15 BC"},
		{types.Time, nil, "23:59:59.999999", "23:59:59.999999"},
		{types.Timestamp, nil, "1969-12-31 23:59:59.5", "1969-12-31 23:59:59.5"},
		{types.TimestampTZ, nil, "2024-01-01 01:00+01", "2024-01-01 00:00:00+00"},
		{types.ArrayOf(types.ArrayOf(types.SmallInt)), nil, "{{1,NULL},{3,4}}", "{{1,NULL},{3,4}}"},
		{types.ArrayOf(types.TimestampTZ), nil, "{2024-01-01}", `{"2024-01-01 00:00:00+00"}`},
		{pair, nil, `(,"{1.5,2}")`, `(,"{1.5,2.0}")`},
		{types.MapOf(types.Text, types.Integer), nil, "{a:1,b:NULL}", "{a:1,b:NULL}"},
		{types.Integer, iceberg.Int64Type{}, "7", "7"},
		{types.Integer, iceberg.Float64Type{}, "7", "7"},
		{types.Numeric, iceberg.Int64Type{}, "7.00", "7"},
		{types.Real, iceberg.Float64Type{}, "0.5", "0.5"},
		{types.BigInt, iceberg.DecimalTypeOf(9, 2), "7", "7.00"},
		{types.Text, iceberg.UUIDType{}, strings.ToUpper(id), id},
		{types.Bytea, iceberg.FixedTypeOf(2), "ab", `\x6162`},
		{types.Timestamp, iceberg.TimestampNsType{}, "1969-01-01 00:00:00.000001", "1969-01-01 00:00:00.000001"},
		{types.ArrayOf(types.Text), &iceberg.ListType{ElementID: 2, Element: iceberg.UUIDType{}}, "{" + id + ",NULL}", "{" + id + ",NULL}"},
		{types.StructOf([]types.Field{{Name: "y", Type: types.Integer}}), &iceberg.StructType{FieldList: []iceberg.NestedField{
			{ID: 2, Name: "x", Type: iceberg.StringType{}}, {ID: 3, Name: "y", Type: iceberg.Int64Type{}, Required: true},
		}}, "(1)", "(,1)"},
	} {
		t.Run(c.from.String()+" "+c.text, func(t *testing.T) {
			values, stored, err := write(t, c.from, c.into, c.text)
			must(t, err)
			as, err := SQLType(stored)
			must(t, err)
			for start := range int64(3) {
				v, err := Vector(array.NewSlice(values, start, 4), as)
				must(t, err)
				row := int(2 - start)
				if got := string(textform.Append(nil, as, v.Datum(row), time.UTC)); got != c.want || !v.IsNull(row+1) || v.Type() != as {
					t.Errorf("from row %d: got %s of type %s, want %s", start, got, v.Type(), c.want)
				}
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		from       types.Type
		into       iceberg.Type
		text, want string
	}{
		{types.Interval, nil, "1 day", "no type for interval"},
		{decimal(39, 0), nil, "1", "no type for numeric(39,0)"},
		{types.Numeric, nil, "0.0000000000000000001", "cannot hold"},
		{types.Numeric, nil, "NaN", "cannot hold"},
		{types.Date, nil, "infinity", "out of range"},
		{types.ArrayOf(types.Timestamp), nil, "{-infinity}", "out of range"},
		{types.Time, nil, "24:00", "out of range"},
		{types.Numeric, iceberg.Int64Type{}, "1.5", "long cannot hold 1.5"},
		{types.Numeric, iceberg.Int64Type{}, "9223372036854775808", "long cannot hold"},
		{types.BigInt, iceberg.Int32Type{}, "1", "int cannot hold bigint"},
		{types.BigInt, iceberg.Float64Type{}, "1", "double cannot hold bigint"},
		{decimal(5, 3), iceberg.DecimalTypeOf(9, 2), "1", "cannot hold numeric(5,3)"},
		{types.Timestamp, iceberg.TimestampTzType{}, "2024-01-01", "cannot hold timestamp without"},
		{types.Timestamp, iceberg.TimestampNsType{}, "2300-01-01", "out of range"},
		{types.Text, iceberg.UUIDType{}, "x", "type uuid"},
		{types.Bytea, iceberg.FixedTypeOf(2), "abc", "cannot hold 3 bytes"},
		{types.ArrayOf(types.Integer), &iceberg.ListType{ElementID: 2, Element: iceberg.Int32Type{}, ElementRequired: true}, "{NULL}", "not-null"},
	} {
		if _, _, err := write(t, c.from, c.into, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %q", c.from, c.text, err, c.want)
		}
	}
}
