// Package remote is the shell's session on a server. Statements travel as text over the
// PostgreSQL protocol, and values are read back into their types, so that they print as they do in an embedded engine.
package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/tokens"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// patience is how long a server may take to answer a cancel request or a goodbye.
const patience = 5 * time.Second

// Session implements shell.Session.
type Session struct {
	// NeedsNestedTypes, unless it is nil, reports whether arrays, structs and maps are wanted
	// as such. The protocol does not describe them fully, so that costs a round trip. Otherwise they are text.
	NeedsNestedTypes func() bool
	// Reconnects lets a statement open a new connection in place of one that was lost. That is for a
	// person who reads the warning: a script would go on outside of its transaction.
	Reconnects bool

	config *pgconn.Config
	conn   *pgconn.PgConn
	notify func(exec.Notice)
	zone   *time.Location
	// reading is the result that has the connection, or nil.
	reading *rows
	// sending is the data of the latest COPY FROM STDIN, or nil.
	sending *io.PipeReader
	// received counts the rows of the latest statement.
	received atomic.Int64
}

// Open connects to the server at a postgres:// URL, or at HOST:PORT.
func Open(ctx context.Context, address string, notify func(exec.Notice)) (*Session, error) {
	config, err := configure(address)
	if err != nil {
		return nil, err
	}
	s := &Session{config: config, notify: notify, zone: time.UTC}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		if notice := (exec.Notice{Severity: n.Severity, Message: n.Message}); s.reading != nil {
			s.reading.events <- event{notice: &notice}
		} else {
			notify(notice)
		}
	}
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: patience}
	}
	staysOpen := config.OnPgError
	config.OnPgError = func(conn *pgconn.PgConn, failure *pgconn.PgError) bool {
		// Otherwise a COPY that has failed would wait for its next data.
		if s.sending != nil {
			s.sending.Close()
		}
		return staysOpen(conn, failure)
	}
	return s, s.connect(ctx)
}

func (s *Session) connect(ctx context.Context) error {
	conn, err := pgconn.ConnectConfig(ctx, s.config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return translate(refusal, nil)
	} else if err != nil {
		return sqlerr.New(sqlerr.UnableToConnect, "%w", err)
	}
	s.conn = conn
	return nil
}

// prepare comes before each statement.
func (s *Session) prepare(ctx context.Context) error {
	s.received.Store(0)
	if s.Reconnects && s.conn.IsClosed() {
		if err := s.connect(ctx); err != nil {
			return err
		}
		s.notify(exec.Notice{Severity: "WARNING", Message: "this is a new connection, without the settings or the transaction of the one that was lost"})
	}
	if zone, err := datetime.LoadZone(s.conn.ParameterStatus("TimeZone")); err == nil {
		s.zone = zone
	}
	return nil
}

func configure(address string) (*pgconn.Config, error) {
	if !strings.Contains(address, "://") {
		address = "postgres://" + address
	}
	target, err := url.Parse(address)
	if err != nil || target.Scheme != "postgres" && target.Scheme != "postgresql" {
		// The text is left out, since it may hold a password.
		return nil, sqlerr.New(sqlerr.UnableToConnect, "--connect takes a URL such as postgres://admin@127.0.0.1:5433")
	}
	query := target.Query()
	if target.Port() == "" && !query.Has("host") && !query.Has("port") {
		target.Host = net.JoinHostPort(cmp.Or(target.Hostname(), "127.0.0.1"), "5433")
	}
	// With SCRAM alone, whatever answers at the address never learns the token.
	for name, value := range map[string]string{
		"user": cmp.Or(target.User.Username(), exec.Admin.Name), "require_auth": "scram-sha-256", "connect_timeout": "30", "application_name": "millrace",
	} {
		query.Set(name, cmp.Or(query.Get(name), value))
	}
	target.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	config, err := pgconn.ParseConfig(target.String())
	if err != nil {
		return nil, sqlerr.New(sqlerr.UnableToConnect, "the URL of --connect is not valid: %v", cmp.Or(errors.Unwrap(err), err))
	}
	config.Password = cmp.Or(config.Password, tokens.FromEnvironment(config.User))
	return config, nil
}

// translate returns a server's error as its engine made it, placed in the statement, if there is one.
func translate(err error, statement ast.Statement) error {
	reported, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case !ok:
		return sqlerr.New(sqlerr.ConnectionFailure, "the connection to the server was lost: %w", err)
	}
	failure := &sqlerr.Error{Code: sqlerr.Code(reported.Code), Message: reported.Message, Detail: reported.Detail, Hint: reported.Hint}
	if statement != nil {
		text := []rune(statement.Info().Text)
		failure.Pos = statement.Position()
		failure.Pos.Offset += len(string(text[:min(max(int(reported.Position)-1, 0), len(text))]))
	}
	return failure
}

// Parse parses statements here, so that errors are placed in the user's file.
func (s *Session) Parse(source *sqlerr.Source) ([]ast.Statement, error) {
	statements, err := parser.Parse(source)
	if err != nil && s.conn.TxStatus() == byte(exec.InTransaction) {
		// A syntax error of its own aborts the server's transaction too.
		_ = s.conn.Exec(context.Background(), ")").Close()
	}
	return statements, err
}

// Copy runs a COPY to its end, and returns its command tag.
func (s *Session) Copy(ctx context.Context, statement *ast.Copy, client exec.CopyClient) (string, error) {
	if err := s.prepare(ctx); err != nil {
		return "", err
	}
	switch {
	case statement.ReadsClient():
		data, err := client.CopyIn(nil)
		if err != nil {
			return "", err
		}
		var feed *io.PipeWriter
		s.sending, feed = io.Pipe()
		defer s.sending.Close()
		go func() {
			_, err := io.Copy(feed, data)
			feed.CloseWithError(err)
		}()
		tag, err := s.conn.CopyFrom(ctx, s.sending, statement.Text)
		return tag.String(), translate(err, statement)
	case statement.WritesClient():
		data, err := client.CopyOut(nil)
		if err != nil {
			return "", err
		}
		tag, err := s.conn.CopyTo(ctx, data, statement.Text)
		return tag.String(), translate(err, statement)
	}
	result, err := s.Execute(ctx, statement)
	if err != nil {
		return "", err
	}
	return result.Tag, nil
}

// Received returns how many rows of the latest statement have arrived. Any goroutine may call it.
func (s *Session) Received() int64 { return s.received.Load() }

// SharesFiles is false: a path in a statement is the server's.
func (*Session) SharesFiles() bool { return false }

// Zone returns the time zone that the session had when its latest statement began.
func (s *Session) Zone() *time.Location { return s.zone }

// FinishSinks returns at once, since the server's sinks outlive the session.
func (*Session) FinishSinks(context.Context) error { return nil }

// Close ends the session.
func (s *Session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_ = s.conn.Close(ctx) // the socket is closed either way
}
