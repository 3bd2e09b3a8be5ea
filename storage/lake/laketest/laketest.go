// Package laketest makes Iceberg tables for tests, and stands in for their other writers.
package laketest

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/storage/lake"
)

// Lake is a SQLite catalog and a warehouse in Dir, and a connection to their table db.events, which does not exist at first.
type Lake struct {
	*lake.Table
	Dir string
	// REST is the catalog, if that is not SQLite.
	REST *REST
	t    testing.TB
}

// Schema has the columns id, a long, and name, a string.
var Schema = iceberg.NewSchema(0,
	iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64},
	iceberg.NestedField{ID: 2, Name: "name", Type: iceberg.PrimitiveTypes.String})

// New returns a lake that lasts as long as the test.
func New(t testing.TB) *Lake {
	return (&Lake{Dir: t.TempDir(), t: t}).connect()
}

// NewOverREST is New with a REST catalog.
func NewOverREST(t testing.TB) *Lake {
	dir := t.TempDir()
	return (&Lake{Dir: dir, REST: NewREST(t, "file://"+filepath.ToSlash(dir)), t: t}).connect()
}

func (l *Lake) connect() *Lake {
	ref, err := lake.NewRef(l.Options())
	l.check(err)
	l.Table, err = ref.Connect(l.t.Context(), lake.Writing)
	l.check(err)
	l.t.Cleanup(l.Close)
	return l
}

func (l *Lake) check(err error) {
	if l.t.Helper(); err != nil {
		l.t.Fatal(err)
	}
}

func (l *Lake) address() []string {
	if l.REST != nil {
		return []string{"catalog", "rest", "uri", l.REST.URL, "table", "db.events"}
	}
	return []string{"catalog", "sql", "uri", "sqlite:///" + filepath.Join(l.Dir, "catalog.db"), "warehouse", filepath.Join(l.Dir, "warehouse"), "table", "db.events"}
}

// Options returns those that name the table, and then more names and values.
func (l *Lake) Options(more ...string) *options.Set {
	var list []options.Option
	for pair := range slices.Chunk(append(l.address(), more...), 2) {
		list = append(list, options.Option{Name: pair[0], Value: pair[1]})
	}
	return options.NewSet(list)
}

// With returns the options that name the table, as a WITH clause lists them.
func (l *Lake) With() string {
	var list []string
	for pair := range slices.Chunk(l.address(), 2) {
		list = append(list, fmt.Sprintf("%s = '%s'", pair[0], pair[1]))
	}
	return strings.Join(list, ", ")
}

// Current loads the table. If it is missing, it is created with Schema.
func (l *Lake) Current() *table.Table {
	current, err := l.Load(l.t.Context())
	if err != nil {
		current, err = l.Create(l.t.Context(), Schema, *iceberg.UnpartitionedSpec, nil)
	}
	l.check(err)
	return current
}

// Change commits what change stages.
func (l *Lake) Change(change func(ctx context.Context, tx *table.Transaction) error) *table.Table {
	l.t.Helper()
	l.Current()
	committed, err := l.Commit(l.t.Context(), func(_ *table.Table, tx *table.Transaction) error { return change(l.t.Context(), tx) })
	l.check(err)
	return committed
}

// Append commits rows, which are JSON objects.
func (l *Lake) Append(rows ...string) *table.Table {
	l.t.Helper()
	schema, err := table.SchemaToArrowSchema(l.Current().Schema(), nil, false, false)
	l.check(err)
	records, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{"[" + strings.Join(rows, ",") + "]"})
	l.check(err)
	return l.Change(func(ctx context.Context, tx *table.Transaction) error {
		return tx.AppendTable(ctx, records, int64(len(rows)), nil)
	})
}

// Delete commits the removal of the rows that match.
func (l *Lake) Delete(filter iceberg.BooleanExpression) *table.Table {
	lake.PrepareFilters()
	return l.Change(func(ctx context.Context, tx *table.Transaction) error { return tx.Delete(ctx, filter, nil) })
}

// Rows returns what the library's scan finds, sorted, with bars between the values of a row.
func (l *Lake) Rows(how ...table.ScanOption) (rows []string) {
	l.t.Helper()
	_, records, err := l.Current().Scan(how...).ToArrowRecords(l.t.Context())
	l.check(err)
	for record, err := range records {
		l.check(err)
		for i := range int(record.NumRows()) {
			var values []string
			for _, column := range record.Columns() {
				values = append(values, column.ValueStr(i))
			}
			rows = append(rows, strings.Join(values, "|"))
		}
	}
	slices.Sort(rows)
	return rows
}
