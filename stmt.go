package millrace

import (
	"context"
	"database/sql/driver"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// stmt is parsed text. It pins nothing between runs, so each calls the current revision of a function.
type stmt struct {
	session *exec.Session
	text    string
	// statements have the parameters that names lists, if they have names.
	statements []ast.Statement
	names      []string
	// named is the text's other reading, in which @name is a parameter and not an absolute value.
	named *stmt
}

var (
	_ driver.StmtExecContext  = (*stmt)(nil)
	_ driver.StmtQueryContext = (*stmt)(nil)
)

func prepare(session *exec.Session, text string) (s *stmt, err error) {
	s = &stmt{session: session, text: text}
	if s.statements, err = parser.Parse(&sqlerr.Source{Text: text}); err != nil {
		if markers := findMarkers(text); markers != nil {
			s.statements, s.names, err = parseNamed(text, markers)
		}
	}
	if err != nil {
		session.Refuse(text, err)
		return nil, err
	}
	return s, nil
}

// NumInput leaves the count to bind, since it can depend on whether the arguments have names.
func (*stmt) NumInput() int { return -1 }

// bind returns the statements as they read with args, and the values of their parameters.
func (s *stmt) bind(args []driver.NamedValue) (_ []ast.Statement, _ []exec.Param, err error) {
	hasNames := slices.ContainsFunc(args, func(arg driver.NamedValue) bool { return arg.Name != "" })
	if hasNames && s.names == nil {
		if s, err = s.withNames(); err != nil {
			return nil, nil, err
		}
	}
	if hasNames || s.names != nil {
		if args, err = inOrder(s.names, args); err != nil {
			return nil, nil, err
		}
	} else if n := countParams(s.statements); n != len(args) {
		return nil, nil, sqlerr.New(sqlerr.SyntaxError, "wrong number of parameters: expected %d arguments, got %d", n, len(args))
	}
	params, err := toParams(args)
	return s.statements, params, err
}

func (s *stmt) withNames() (*stmt, error) {
	if s.named != nil {
		return s.named, nil
	}
	markers := findMarkers(s.text)
	if markers == nil {
		return nil, sqlerr.Unsupported(sqlerr.Pos{}, "a named argument for a text without named parameters").WithHint("Write :name, @name or $name.")
	}
	statements, names, err := parseNamed(s.text, markers)
	if err == nil {
		s.named = &stmt{statements: statements, names: names}
	}
	return s.named, err
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	statements, params, err := s.bind(args)
	if err != nil {
		return nil, err
	}
	return s.runAll(ctx, statements, params)
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	result, err := s.query(ctx, args)
	if err != nil {
		return nil, err
	}
	return &rows{ctx: ctx, result: result, zone: s.session.Zone()}, nil
}

// query runs every statement, and returns the result of the last.
func (s *stmt) query(ctx context.Context, args []driver.NamedValue) (*exec.Result, error) {
	statements, params, err := s.bind(args)
	if err != nil {
		return nil, err
	}
	last := len(statements) - 1
	if last < 0 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "the query is empty")
	}
	if _, err := s.runAll(ctx, statements[:last], params); err != nil {
		return nil, err
	}
	return s.start(ctx, statements[last], params)
}

func (s *stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), numbered(args))
}

func (s *stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), numbered(args))
}

func (*stmt) Close() error { return nil }

func (s *stmt) start(ctx context.Context, statement ast.Statement, params []exec.Param) (*exec.Result, error) {
	result, err := s.session.Execute(ctx, statement, params[:statement.Info().Params])
	return result, failure(ctx, err)
}

// failure returns err as database/sql's users expect it. The engine reports the cause of a context's end, and they look for its Err.
func failure(ctx context.Context, err error) error {
	if err != nil && !isEnd(err) && ctx.Err() != nil {
		return sqlerr.From(ctx.Err())
	}
	return err
}

func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // an error that wraps EOF is no clean end

// runAll runs statements to their ends, and counts the rows of the last.
func (s *stmt) runAll(ctx context.Context, statements []ast.Statement, params []exec.Param) (count driver.RowsAffected, err error) {
	for _, statement := range statements {
		result, err := s.start(ctx, statement, params)
		if err != nil {
			return 0, err
		}
		if count, err = drain(result); err != nil {
			return 0, failure(ctx, err)
		}
	}
	return count, nil
}

func drain(result *exec.Result) (count driver.RowsAffected, _ error) {
	defer result.Close()
	for {
		batch, err := result.Next()
		if isEnd(err) {
			return max(count, driver.RowsAffected(result.Affected)), nil
		} else if err != nil {
			return 0, err
		}
		count += driver.RowsAffected(batch.Len)
	}
}
