package pgserver

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/exec"
)

type testServer struct {
	*Server
	t       testing.TB
	address string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t testing.TB, config Config) *testServer {
	engine := must(exec.Open(exec.Config{}))
	config.Lookup = func(name string) (exec.User, string, bool) {
		user, ok := map[string]exec.User{"admin": exec.Admin, "reader": exec.Reader}[name]
		return user, name + "-token", ok
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server, served := New(engine, config), make(chan error)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		server.Close()
		if err := errors.Join(<-served, engine.Close()); err != nil {
			t.Error(err)
		}
	})
	return &testServer{server, t, listener.Addr().String()}
}

func (s *testServer) dial(credentials, options string) (*pgx.Conn, error) {
	conn, err := pgx.Connect(s.t.Context(), "postgres://"+credentials+"@"+s.address+"/any?"+options)
	if err == nil {
		s.t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	}
	return conn, err
}

// connect returns a connection of admin that has run the statements.
func (s *testServer) connect(statements ...string) *pgx.Conn {
	conn := must(s.dial("admin:admin-token", "sslmode=disable"))
	for _, statement := range statements {
		must(conn.Exec(s.t.Context(), statement))
	}
	return conn
}

func code(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return fmt.Sprint(err)
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

// run returns the SQLSTATE of a statement, or <nil>.
func run(t *testing.T, conn *pgx.Conn, sql string, args ...any) string {
	_, err := conn.Exec(t.Context(), sql, args...)
	return code(err)
}

func text(t *testing.T, conn *pgx.Conn, sql string, args ...any) (value string) {
	t.Helper()
	if err := conn.QueryRow(t.Context(), sql, args...).Scan(&value); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return value
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition never held")
		}
	}
}

// exchange sends messages, and sums up the answers as far as ReadyForQuery, CopyInResponse or the connection's end.
func exchange(conn *pgx.Conn, messages ...pgproto3.FrontendMessage) string {
	frontend := conn.PgConn().Frontend()
	for _, message := range messages {
		frontend.Send(message)
	}
	_ = frontend.Flush()
	var answers []string
	for {
		message, err := frontend.Receive()
		answer := strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
		switch message := message.(type) {
		case *pgproto3.ReadyForQuery:
			return strings.Join(append(answers, string(message.TxStatus)), ", ")
		case *pgproto3.CopyInResponse:
			return strings.Join(append(answers, answer), ", ")
		case *pgproto3.DataRow:
			answer = fmt.Sprintf("%s", message.Values)
		case *pgproto3.CopyData:
			answer = fmt.Sprintf("%q", message.Data)
		case *pgproto3.CommandComplete:
			answer = string(message.CommandTag)
		case *pgproto3.ErrorResponse:
			answer = message.Code
		}
		if err != nil {
			return strings.Join(append(answers, "closed"), ", ")
		}
		answers = append(answers, answer)
	}
}
