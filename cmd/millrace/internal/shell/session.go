package shell

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Session is where the shell's statements run: in this process, or on a server, which is sent each one's Info().Text.
// The shell runs one statement at a time, and cancels it through its context.
type Session interface {
	// Parse parses statements. An error aborts an open transaction.
	Parse(source *sqlerr.Source) ([]ast.Statement, error)
	// Execute starts any statement but a COPY.
	Execute(ctx context.Context, statement ast.Statement) (*Result, error)
	// Copy runs a COPY to its end, and returns its command tag.
	Copy(ctx context.Context, statement *ast.Copy, client exec.CopyClient) (tag string, err error)
	// SharesFiles reports whether a path in a statement means what it does to the shell.
	SharesFiles() bool
	// Zone returns the time zone in which values are printed.
	Zone() *time.Location
	// FinishSinks returns when the sinks that the session has named have written all the input that there is.
	FinishSinks(ctx context.Context) error
	Close()
}

// Result is the outcome of a statement.
type Result struct {
	// Columns is nil for a statement that has no rows, and then Rows may be too.
	Columns []types.Field
	// Tag names a statement that has no rows, as in "INSERT 0 1".
	Tag  string
	Rows Rows
}

// Rows are the rows of a result, as they come.
type Rows interface {
	// Next returns the next batch, or io.EOF after the last.
	Next() (vector.Batch, error)
	// Ready reports whether Next is known not to block.
	Ready() bool
	// Close stops the query.
	Close()
}

// embedded is a session of an engine in this process.
type embedded struct{ *exec.Session }

func (e embedded) Execute(ctx context.Context, statement ast.Statement) (*Result, error) {
	result, err := e.Session.Execute(ctx, statement, nil)
	if err != nil {
		return nil, err
	}
	return &Result{Columns: result.Columns, Tag: result.Tag, Rows: result}, nil
}

func (e embedded) Copy(ctx context.Context, statement *ast.Copy, client exec.CopyClient) (string, error) {
	result, err := e.Session.Copy(ctx, statement, nil, client)
	if err != nil {
		return "", err
	}
	return result.Tag, nil
}

func (embedded) SharesFiles() bool { return true }
