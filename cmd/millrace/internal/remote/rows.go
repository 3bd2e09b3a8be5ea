package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/shell"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/pgoid"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// batchRows is how far the connection is read ahead of the shell.
const batchRows = 1024

// event is a row or a notice.
type event struct {
	row    []types.Datum
	notice *exec.Notice
}

// rows reads a result in a goroutine, so that the shell can tell when it has caught up with the server.
type rows struct {
	session *Session
	types   []types.Type
	cancel  context.CancelFunc
	events  chan event
	err     error // set before events is closed
}

// Execute starts a statement.
func (s *Session) Execute(ctx context.Context, statement ast.Statement) (*shell.Result, error) {
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	exact, err := s.nestedTypes(ctx, statement)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	results := s.conn.Exec(ctx, statement.Info().Text)
	var tag pgconn.CommandTag
	if results.NextResult() {
		reader := results.ResultReader()
		if described := reader.FieldDescriptions(); described != nil {
			columns := columnsOf(described, exact)
			r := &rows{session: s, types: types.OfFields(columns), cancel: cancel, events: make(chan event, batchRows)}
			s.reading = r
			go func() {
				defer close(r.events)
				failure := r.read(reader, s.zone)
				r.err = cmp.Or(failure, translate(results.Close(), statement), io.EOF)
			}()
			return &shell.Result{Columns: columns, Rows: r}, nil
		}
		tag, _ = reader.Close() // results has the error too
	}
	defer cancel()
	if err := results.Close(); err != nil {
		return nil, translate(err, statement)
	}
	return &shell.Result{Tag: tag.String()}, nil
}

// nestedTypes asks for the types of a query's columns, if they are needed.
func (s *Session) nestedTypes(ctx context.Context, statement ast.Statement) (exact []types.Type, _ error) {
	query, ok := statement.(*ast.QueryStatement)
	if !ok || s.NeedsNestedTypes == nil || !s.NeedsNestedTypes() {
		return nil, nil
	}
	const prefix = "DESCRIBE "
	results, err := s.conn.Exec(ctx, prefix+query.Text).ReadAll()
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		reported.Position -= int32(len(prefix))
	}
	if err != nil {
		return nil, translate(err, statement)
	}
	for _, row := range results[0].Rows {
		t, _, err := types.Cut(string(row[1]))
		if err != nil {
			t = types.Text
		}
		exact = append(exact, t)
	}
	return exact, nil
}

// columnsOf returns a result's columns, the last of which have the exact types.
func columnsOf(described []pgconn.FieldDescription, exact []types.Type) []types.Field {
	columns := make([]types.Field, len(described))
	for i, field := range described {
		t, _ := pgoid.Type(field.DataTypeOID)
		if t.IsNested() || t == types.Unknown {
			t = types.Text
		}
		if e := i - len(described) + len(exact); e >= 0 && exact[e].IsNested() {
			t = exact[e]
		}
		columns[i] = types.Field{Name: field.Name, Type: t}
	}
	return columns
}

func (r *rows) read(reader *pgconn.ResultReader, zone *time.Location) (err error) {
	for reader.NextRow() {
		row := make([]types.Datum, len(r.types))
		for i, value := range reader.Values() {
			if value == nil {
				row[i] = types.Null
			} else if row[i], err = textform.Parse(r.types[i], string(value), zone); err != nil {
				r.cancel()
				return err
			}
		}
		r.events <- event{row: row}
	}
	return nil
}

func (r *rows) Next() (vector.Batch, error) {
	var batch [][]types.Datum
	for e := range r.events {
		if e.notice != nil {
			r.session.notify(*e.notice)
		} else {
			batch = append(batch, e.row)
		}
		if len(batch) == batchRows || len(batch) > 0 && !r.Ready() {
			break
		}
	}
	if len(batch) == 0 {
		return vector.Batch{}, r.err
	}
	r.session.received.Add(int64(len(batch)))
	return vector.FromRows(r.types, batch), nil
}

func (r *rows) Ready() bool { return len(r.events) > 0 }

func (r *rows) Close() {
	r.cancel()
	for e := range r.events {
		if e.notice != nil {
			r.session.notify(*e.notice)
		}
	}
	r.session.reading = nil
}
