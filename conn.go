package millrace

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/arrowform"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// conn is one session.
type conn struct {
	session *exec.Session
	owned   *Connector // the engine, if it is this connection's alone
	recent  map[string]*stmt
}

var (
	_ driver.NamedValueChecker = (*conn)(nil)
	_ driver.ConnBeginTx       = (*conn)(nil)
	_ driver.Validator         = (*conn)(nil)
	_ driver.SessionResetter   = (*conn)(nil)
	_ driver.ExecerContext     = (*conn)(nil)
	_ driver.QueryerContext    = (*conn)(nil)
)

// A connection remembers this many texts of up to this many bytes, since programs run a few again and again.
const (
	recentTexts = 64
	recentBytes = 4 << 10
)

func (c *conn) Prepare(query string) (driver.Stmt, error) {
	s, err := prepare(c.session, query)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// recall is prepare, for a text that the program does not keep prepared itself.
func (c *conn) recall(query string) (*stmt, error) {
	if s := c.recent[query]; s != nil {
		return s, nil
	}
	s, err := prepare(c.session, query)
	if err == nil && len(query) <= recentBytes {
		if len(c.recent) == recentTexts {
			clear(c.recent)
		}
		c.recent[query] = s
	}
	return s, err
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if rows, ok := lastArgument[*appended](args); ok {
		result, err := rows.run(ctx, c.session)
		return result, failure(ctx, err)
	}
	s, err := c.recall(query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.recall(query)
	if err != nil {
		return nil, err
	}
	reader, ok := lastArgument[*recordReader](args)
	if !ok {
		return s.QueryContext(ctx, args)
	}
	result, err := s.query(ctx, args[:len(args)-1])
	if err != nil {
		return nil, err
	}
	reader.source = recordRows{ctx: ctx, session: c.session, result: result, schema: arrowform.Schema(result.Columns)}
	return reader.source, nil
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if level := sql.IsolationLevel(options.Isolation); level > sql.LevelReadCommitted {
		return nil, sqlerr.Unsupported(sqlerr.Pos{}, "isolation level "+level.String()).WithHint("Transactions are READ COMMITTED.")
	}
	begin := ast.Transaction{Action: ast.Begin}
	if options.ReadOnly {
		begin.Modes.Access = ast.ReadOnly
	}
	if _, err := c.control(ctx, begin); err != nil {
		return nil, err
	}
	// database/sql rolls back once ctx ends, but first waits for the statement in hand, which may be a live query.
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		c.session.Interrupt(ctx.Err())
		close(interrupted)
	})
	return tx{conn: c, unwatch: func() {
		if !stop() {
			<-interrupted
		}
	}}, nil
}

func (c *conn) control(ctx context.Context, node ast.Transaction) (tag string, _ error) {
	node.Text = string(node.Action)
	result, err := c.session.Execute(ctx, &node, nil)
	if err != nil {
		return "", err
	}
	return result.Tag, nil
}

type tx struct {
	conn *conn
	// unwatch returns once the transaction's context can no longer disturb the session.
	unwatch func()
}

func (t tx) Commit() error {
	t.unwatch()
	tag, err := t.conn.control(context.Background(), ast.Transaction{Action: ast.Commit})
	if tag == string(ast.Rollback) {
		return sqlerr.New(sqlerr.InFailedSQLTransaction, "the transaction was rolled back, because one of its statements had failed")
	}
	return err
}

func (t tx) Rollback() error {
	t.unwatch()
	_, err := t.conn.control(context.Background(), ast.Transaction{Action: ast.Rollback})
	return err
}

// ResetSession has nothing to do. Without it, database/sql closes a connection whose transaction's context has ended.
func (*conn) ResetSession(context.Context) error { return nil }

// IsValid keeps a connection whose transaction has failed out of the pool, where it would fail whoever got it next.
func (c *conn) IsValid() bool { return !c.session.InFailedTransaction() }

func (c *conn) Close() error {
	c.session.Close()
	if c.owned != nil {
		return c.owned.Close()
	}
	return nil
}
