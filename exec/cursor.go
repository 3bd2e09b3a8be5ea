package exec

import (
	"context"
	"fmt"
	"io"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

const (
	maxCursors    = 1000
	maxFetchBytes = 256 << 20
)

// cursor is a query that runs between statements, as far ahead of FETCH as any result does of its reader.
type cursor struct {
	result *Result
	cancel context.CancelFunc
	batch  vector.Batch
	taken  int // of the batch's rows
}

func (c *cursor) close() {
	c.result.Close()
	c.cancel()
}

// Close ends the transaction's cursors, and releases its writes.
func (t *transaction) Close() {
	t.closeCursors()
	t.Tx.Close()
}

func (t *transaction) closeCursors() {
	if t == nil {
		return
	}
	for _, c := range t.cursors {
		c.close()
	}
	t.cursors = nil
}

func (t *transaction) cursor(name string) (*cursor, error) {
	if t == nil || t.cursors[name] == nil {
		return nil, sqlerr.New(sqlerr.InvalidCursorName, "cursor %q does not exist", name)
	}
	return t.cursors[name], nil
}

// CursorColumns returns the columns of a cursor that DECLARE has opened.
func (s *Session) CursorColumns(name string) ([]types.Field, error) {
	c, err := s.tx.Load().cursor(name)
	if err != nil {
		return nil, err
	}
	return c.result.Columns, nil
}

func (s *statement) declare(node *ast.Declare) error {
	switch {
	case s.tx == nil:
		return s.requireBlock("DECLARE CURSOR")
	case s.tx.cursors[node.Name] != nil:
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", node.Name)
	case len(s.tx.cursors) == maxCursors:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a transaction cannot have more than %d cursors", maxCursors).
			WithHint("CLOSE those that are no longer needed.")
	}
	// The query outlives this statement. It is cancelled with whichever statement is waiting for it.
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	defer context.AfterFunc(s.ctx, cancel)()
	result, err := s.session.Execute(ctx, node.Query, s.params)
	if err != nil {
		cancel()
		return err
	}
	if result.stream != nil && result.stream.statement.timeout != nil {
		result.stream.statement.timeout.Stop() // each FETCH has its own
	}
	if s.tx.cursors == nil {
		s.tx.cursors = map[string]*cursor{}
	}
	s.tx.cursors[node.Name] = &cursor{result: result, cancel: cancel}
	return nil
}

// fetch waits for all the rows that it is asked for, since a client takes fewer for the end.
func (s *statement) fetch(node *ast.Fetch) (*Result, error) {
	c, err := s.tx.cursor(node.Name)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(s.ctx, c.cancel)()
	var rows []vector.Batch
	var count, size int64
	for count < node.Count {
		if c.taken == c.batch.Len {
			c.taken = 0
			if c.batch, err = c.result.Next(); err == io.EOF { //nolint:errorlint // an error that wraps EOF is no clean end
				break
			} else if err != nil {
				return nil, err
			}
		}
		n := min(int64(c.batch.Len-c.taken), node.Count-count)
		if c.taken, count = c.taken+int(n), count+n; node.Move {
			continue
		}
		taken := c.batch.Slice(c.taken-int(n), c.taken)
		if rows, size = append(rows, taken), size+int64(taken.Size()); size > maxFetchBytes {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the rows of one FETCH take more than the limit of %d MB", maxFetchBytes>>20).
				WithHint("Fetch fewer at a time.")
		}
	}
	if node.Move {
		return &Result{Tag: fmt.Sprint("MOVE ", count)}, nil
	}
	return &Result{Tag: fmt.Sprint("FETCH ", count), Columns: c.result.Columns, rows: rows}, nil
}

func (s *statement) closeCursor(name string) (*Result, error) {
	if name == "" {
		s.tx.closeCursors()
		return command("CLOSE CURSOR ALL", nil)
	}
	c, err := s.tx.cursor(name)
	if err == nil {
		c.close()
		delete(s.tx.cursors, name)
	}
	return command("CLOSE CURSOR", err)
}
