package columns

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Writer turns batches into the records of a table. Any goroutine may use it.
type Writer struct {
	schema *arrow.Schema
	// fields has an entry for each column of a batch, as schema has.
	fields []boundField
}

// boundField is the field that takes the values of a column, or of a part of one.
type boundField struct {
	iceberg.NestedField
	// index is its place among its siblings.
	index int
	store storer
}

// NewWriter matches columns with the fields of a table by name. It fails unless each has a field that can
// hold its values, and the table can do without the other fields. The NUMERIC columns at the indexes in rounded need not fit exactly.
func NewWriter(columns []types.Field, into *iceberg.Schema, rounded ...int) (*Writer, error) {
	fields, err := bindFields(columns, into.Fields(), rounded...)
	if err != nil {
		return nil, err
	}
	written := make([]iceberg.NestedField, len(fields))
	for i, field := range fields {
		written[i] = field.NestedField
	}
	schema, err := table.SchemaToArrowSchema(iceberg.NewSchema(0, written...), nil, true, false)
	return &Writer{schema, fields}, err
}

// Schema returns that of the records. They have the columns of the batches, with the table's names and types.
func (w *Writer) Schema() *arrow.Schema { return w.schema }

// Field returns the table's field for a column.
func (w *Writer) Field(column int) iceberg.NestedField { return w.fields[column].NestedField }

// Only returns the writer of batches that have just one of the columns.
func (w *Writer) Only(column int) *Writer {
	return &Writer{arrow.NewSchema([]arrow.Field{w.schema.Field(column)}, nil), w.fields[column : column+1]}
}

// FindField returns the index of the field with a name, or else of the only one that has it in another case, or -1.
func FindField(fields []iceberg.NestedField, name string) int {
	if i := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.Name == name }); i >= 0 {
		return i
	}
	alike := func(f iceberg.NestedField) bool { return strings.EqualFold(f.Name, name) }
	if i := slices.IndexFunc(fields, alike); i >= 0 && !slices.ContainsFunc(fields[i+1:], alike) {
		return i
	}
	return -1
}

func bindFields(columns []types.Field, fields []iceberg.NestedField, rounded ...int) ([]boundField, error) {
	bound, taken := make([]boundField, len(columns)), make([]bool, len(fields))
	for i, column := range columns {
		index := FindField(fields, column.Name)
		if index < 0 {
			names := make([]string, len(fields))
			for f, field := range fields {
				names[f] = field.Name
			}
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist in the table", column.Name).
				WithHint("Columns are matched by name, and the table has: %s.", strings.Join(names, ", "))
		}
		if taken[index] {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", fields[index].Name)
		}
		storerOf := newStorer
		if slices.Contains(rounded, i) {
			storerOf = newRoundingStorer
		}
		store, err := storerOf(column.Type, fields[index])
		if err != nil {
			return nil, sqlerr.From(err).Within("column %q", column.Name)
		}
		bound[i], taken[index] = boundField{fields[index], index, store}, true
	}
	for i, field := range fields {
		if !taken[i] && field.Required && field.WriteDefault == nil {
			return nil, sqlerr.New(sqlerr.NotNullViolation, "the table requires column %q, which the query does not have", field.Name)
		}
	}
	return bound, nil
}

// Record returns the rows of b, whatever their weights.
func (w *Writer) Record(b vector.Batch) (arrow.RecordBatch, error) {
	arrays := make([]arrow.Array, len(w.fields))
	for i, field := range w.fields {
		var err error
		if arrays[i], err = field.array(b.Columns[i], w.schema.Field(i).Type); err != nil {
			return nil, sqlerr.From(err).Within("column %q", field.Name)
		}
	}
	return array.NewRecordBatch(w.schema, arrays, int64(b.Len)), nil
}

func (f *boundField) array(column *vector.Vector, as arrow.DataType) (arrow.Array, error) {
	if isStoredAsIs(column, f.Type) {
		if data := column.Array().Data(); data.NullN() == 0 || !f.Required {
			buffers := make([]*memory.Buffer, len(data.Buffers()))
			for i, buffer := range data.Buffers() {
				if buffer != nil {
					buffers[i] = memory.NewBufferBytes(buffer.Bytes())
				}
			}
			return array.MakeFromData(array.NewData(as, data.Len(), buffers, nil, data.NullN(), data.Offset())), nil
		}
	}
	builder := array.NewBuilder(memory.DefaultAllocator, as)
	builder.Reserve(column.Len())
	for row := range column.Len() {
		if err := f.store(builder, column.Datum(row)); err != nil {
			return nil, err
		}
	}
	return builder.NewArray(), nil
}

// isStoredAsIs reports whether a column that fits a type has its layout too, and no value to refuse.
func isStoredAsIs(column *vector.Vector, as iceberg.Type) bool {
	switch kind := column.Type().Kind; as.(type) {
	case iceberg.BooleanType, iceberg.StringType, iceberg.BinaryType:
		return true
	case iceberg.Float32Type:
		return kind == types.KindReal
	case iceberg.Int32Type:
		return kind == types.KindInteger
	case iceberg.Int64Type:
		return kind == types.KindBigInt
	case iceberg.Float64Type:
		return kind == types.KindDouble
	case iceberg.DateType:
		return column.Len() > 0 && all(vector.Values[int32](column), datetime.CheckDate)
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return column.Len() > 0 && all(vector.Values[int64](column), datetime.CheckTimestamp)
	}
	return false
}

// all reports whether the values are in the range that check accepts.
func all[T ~int32 | ~int64, R any](values []T, check func(int64) (R, error)) bool {
	_, low := check(int64(slices.Min(values)))
	_, high := check(int64(slices.Max(values)))
	return low == nil && high == nil
}
