package millrace

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/goform"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// rows hands out a result's batches a row at a time.
type rows struct {
	ctx     context.Context
	result  *exec.Result
	zone    *time.Location
	batch   vector.Batch
	next    int
	scratch []byte
}

var (
	_ driver.RowsColumnTypeDatabaseTypeName = (*rows)(nil)
	_ driver.RowsColumnTypeLength           = (*rows)(nil)
	_ driver.RowsColumnTypeScanType         = (*rows)(nil)
	_ driver.RowsColumnTypePrecisionScale   = (*rows)(nil)
)

func (r *rows) Columns() []string {
	names := make([]string, len(r.result.Columns))
	for i, column := range r.result.Columns {
		names[i] = column.Name
	}
	return names
}

// ColumnTypeDatabaseTypeName gives the names that PostgreSQL's drivers do, such as INT8, and _INT8 for an array.
func (r *rows) ColumnTypeDatabaseTypeName(i int) string {
	t := r.result.Columns[i].Type
	name := strings.ToUpper(t.ShortName())
	if t.Kind == types.KindArray {
		return "_" + name
	}
	return name
}

func (r *rows) ColumnTypeLength(i int) (length int64, ok bool) {
	t := r.result.Columns[i].Type
	if t.Kind != types.KindText && t.Kind != types.KindBytea {
		return 0, false
	}
	if t.Constrained {
		return int64(t.Precision), true
	}
	return math.MaxInt64, true
}

func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	if value, native := r.native(r.result.Columns[i].Type, types.Datum{}); native {
		return reflect.TypeOf(value)
	}
	return reflect.TypeFor[string]()
}

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	if t := r.result.Columns[i].Type; t.Kind == types.KindNumeric && t.Constrained {
		return int64(t.Precision), int64(t.Scale), true
	}
	return 0, 0, false
}

func (r *rows) Next(dest []driver.Value) error {
	if r.next == r.batch.Len {
		batch, err := r.result.Next()
		if err != nil {
			return failure(r.ctx, err)
		}
		r.batch, r.next = batch, 0
	}
	for i, column := range r.batch.Columns {
		d := column.Datum(r.next)
		value, native := r.native(column.Type(), d)
		if !native {
			r.scratch = textform.Append(r.scratch[:0], column.Type(), d, r.zone)
			value = string(r.scratch)
		}
		dest[i] = value
	}
	r.next++
	return nil
}

// native returns d as a Go value, or false if it goes as text.
func (r *rows) native(t types.Type, d types.Datum) (driver.Value, bool) {
	switch {
	case d.Null:
		return nil, true
	case t.IsInteger():
		return d.Int(), true
	case t.Kind == types.KindText:
		return strings.Clone(d.Bytes), true
	case t.IsFloat():
		return d.Float(), true
	case t.Kind == types.KindBoolean:
		return d.Bool(), true
	case t.Kind == types.KindBytea:
		return []byte(d.Bytes), true
	case t.Kind == types.KindDate && datetime.IsFiniteDate(int32(d.Int())):
		return time.Unix(0, 0).UTC().AddDate(0, 0, int(d.Int())), true
	case t.Kind == types.KindTimestamp && datetime.IsFinite(d.Int()):
		return datetime.ToTime(d.Int()), true
	case t.Kind == types.KindTimestampTZ && datetime.IsFinite(d.Int()):
		return datetime.ToTime(d.Int()).In(r.zone), true
	}
	return nil, false
}

func (r *rows) Close() error {
	r.result.Close()
	return nil
}

// Into returns a destination for Scan that reads an array, a map, a struct or an interval, which
// come as text, into the slice, map, struct or time.Duration that dest points to.
func Into(dest any) sql.Scanner { return into{dest} }

type into struct{ dest any }

func (i into) Scan(value any) error {
	text, isText := value.(string)
	if !isText && value != nil {
		return sqlerr.New(sqlerr.DatatypeMismatch, "Into is for values that come as text, and this one is a %T", value).WithHint("Scan it directly.")
	}
	return goform.Scan(i.dest, types.Datum{Bytes: text, Null: value == nil})
}
