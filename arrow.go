package millrace

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/arrowform"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Handle is a *sql.DB, a *sql.Conn or a *sql.Tx of this driver.
type Handle interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// QueryArrow is QueryContext for a result that is read as Arrow records.
// As sql.Rows does, the reader holds its connection until it is exhausted or released.
func QueryArrow(ctx context.Context, db Handle, query string, args ...any) (array.RecordReader, error) {
	// As the last argument, the reader reaches the connection, while database/sql still governs that and the rows.
	r := &recordReader{}
	r.references.Store(1)
	rows, err := db.QueryContext(ctx, query, append(slices.Clip(args), r)...)
	if err == nil {
		r.rows, err = rows, rows.Err() // rows that have failed are closed
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// lastArgument returns the last of args if it is a T.
func lastArgument[T any](args []driver.NamedValue) (last T, ok bool) {
	if len(args) > 0 {
		last, ok = args[len(args)-1].Value.(T)
	}
	return last, ok
}

// recordRows gives database/sql a row for each batch, whose one value is a record.
type recordRows struct {
	ctx     context.Context
	session *exec.Session
	result  *exec.Result
	schema  *arrow.Schema
}

func (recordRows) Columns() []string { return []string{"record"} }

func (r recordRows) Next(dest []driver.Value) (err error) {
	dest[0], err = r.read()
	return err
}

func (r recordRows) read() (arrow.Record, error) {
	batch, err := r.result.Next()
	if err != nil {
		return nil, failure(r.ctx, err)
	}
	return arrowform.Record(r.schema, batch)
}

func (r recordRows) Close() error {
	r.result.Close()
	return nil
}

// recordReader reads what recordRows gives. Its records belong to the garbage collector.
type recordReader struct {
	source     recordRows
	rows       *sql.Rows
	record     arrow.Record
	err        error
	references atomic.Int64
}

func (r *recordReader) Schema() *arrow.Schema { return r.source.schema }
func (r *recordReader) Record() arrow.Record  { return r.record }
func (r *recordReader) Err() error            { return r.err }
func (r *recordReader) Retain()               { r.references.Add(1) }

func (r *recordReader) Release() {
	if r.references.Add(-1) == 0 {
		_ = r.rows.Close() // that of recordRows cannot fail
	}
}

func (r *recordReader) Next() bool {
	if !r.rows.Next() {
		r.record, r.err = nil, r.rows.Err()
		return false
	}
	r.err = r.rows.Scan(&r.record)
	return r.err == nil
}

// heldReader is a recordReader for one who holds its connection, for which sql.Rows would wait forever.
type heldReader struct{ *recordReader }

func (r heldReader) Next() bool {
	var err error
	if r.record, err = r.source.read(); !isEnd(err) {
		r.err = err
	}
	return err == nil
}

// AppendArrow adds all the rows of records to a table, or none of them, and returns how many there were.
// Fields go to the columns of their names, and other columns take their defaults. Names are exact, as if quoted.
// The caller still releases records.
func AppendArrow(ctx context.Context, db Handle, table string, records array.RecordReader) (int64, error) {
	result, err := db.ExecContext(ctx, "", &appended{table: table, records: records})
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// appended is the argument by which AppendArrow reaches a connection.
type appended struct {
	table   string
	records array.RecordReader

	record arrow.Record
	// taken counts the rows of record that have been given, and earlier those of the records before it.
	taken   int
	earlier int64
}

// appendedBatchRows keeps the copy of a large record small.
const appendedBatchRows = 1 << 14

func (a *appended) run(ctx context.Context, session *exec.Session) (driver.Result, error) {
	columns, err := arrowform.Fields(a.records.Schema())
	if err == nil && len(columns) == 0 {
		err = sqlerr.New(sqlerr.InvalidParameterValue, "the Arrow schema has no fields")
	}
	if err != nil {
		session.Abort()
		return nil, err
	}
	if r, ok := a.records.(*recordReader); ok && r.source.session == session {
		a.records = heldReader{r}
	}
	result, err := session.Append(ctx, a.table, columns, a.next)
	if err != nil {
		return nil, err
	}
	return drain(result)
}

func (a *appended) next() (vector.Batch, error) {
	for a.record == nil || a.taken == int(a.record.NumRows()) {
		if err := a.advance(); err != nil {
			return vector.Batch{}, err
		}
	}
	start := a.taken
	a.taken = min(start+appendedBatchRows, int(a.record.NumRows()))
	batch, err := arrowform.Batch(a.record, start, a.taken)
	if failed, ok := errors.AsType[*vector.RowError](err); ok {
		err = sqlerr.From(failed.Err).Within("row %d", a.earlier+int64(failed.Row)+1)
	}
	return batch, err
}

func (a *appended) advance() error {
	if !a.records.Next() {
		// Some of Arrow's readers report their end as an error. One that wraps it has been cut short.
		if err := a.records.Err(); err != nil && !isEnd(err) {
			return readFailure(err)
		}
		return io.EOF
	}
	a.record, a.taken, a.earlier = a.records.Record(), 0, a.earlier+int64(a.taken)
	if !a.record.Schema().Equal(a.records.Schema()) {
		return sqlerr.New(sqlerr.DatatypeMismatch, "an Arrow record does not have the schema of its reader")
	}
	return nil
}

// readFailure wraps a reader's error, unless that would pass for the end of the rows.
func readFailure(err error) error {
	if errors.Is(err, io.EOF) {
		return sqlerr.New(sqlerr.IOError, "could not read the Arrow records: %s", err.Error())
	}
	return sqlerr.From(err).Within("could not read the Arrow records")
}
