package pgserver

import (
	"crypto/tls"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

func TestOnlyTheRightTokenConnects(t *testing.T) {
	s := serve(t, Config{})
	for credentials, want := range map[string]string{
		"admin:admin-token": "<nil>", "reader:reader-token": "<nil>",
		"admin:reader-token": "28P01", "admin:": "28P01", "nobody:nobody-token": "28P01", "nobody:": "28P01",
	} {
		_, err := s.dial(credentials, "sslmode=prefer")
		expect(t, credentials+" "+code(err), credentials+" "+want)
	}
	reader := must(s.dial("reader:reader-token", "max_protocol_version=3.2"))
	expect(t, len(reader.PgConn().SecretKey()), 32)
	expect(t, run(t, reader, "CREATE TABLE t (a INT)"), "42501")
}

func TestTLS(t *testing.T) {
	web := httptest.NewTLSServer(nil)
	web.Close()
	s := serve(t, Config{TLS: &tls.Config{Certificates: web.TLS.Certificates}})
	for _, binding := range []string{"require", "disable"} {
		conn := must(s.dial("admin:admin-token", "sslmode=require&channel_binding="+binding))
		expect(t, text(t, conn, "SELECT 'hidden'"), "hidden")
	}
	remote := &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}
	expect(t, s.config.needsTLS(remote), true)
	expect(t, s.config.needsTLS(&net.TCPAddr{IP: net.IPv6loopback}), false)
	expect(t, (&Config{TLS: s.config.TLS, AllowPlaintext: true}).needsTLS(remote), false)
}

func TestStartupParameters(t *testing.T) {
	s := serve(t, Config{})
	conn := must(s.dial("admin:admin-token", "application_name=report&options=-c%20TimeZone%3DAsia/Tokyo"))
	expect(t, conn.PgConn().ParameterStatus("application_name"), "report")
	expect(t, conn.PgConn().ParameterStatus("TimeZone"), "Asia/Tokyo")
	must(conn.Exec(t.Context(), "SET TIME ZONE 'UTC'"))
	expect(t, conn.PgConn().ParameterStatus("TimeZone"), "UTC")
	_, err := s.dial("admin:admin-token", "TimeZone=Nowhere")
	expect(t, code(err), "22023")
}

func TestLimits(t *testing.T) {
	s := serve(t, Config{MaxConnections: 1, MaxMessageBytes: 1000})
	conn := s.connect()
	_, err := s.dial("admin:admin-token", "sslmode=disable")
	expect(t, code(err), "53300")
	expect(t, exchange(conn, &pgproto3.Query{String: strings.Repeat(" ", 8<<20)}), "54000, closed")

	conn = s.connect("BEGIN")
	messages := []pgproto3.FrontendMessage{&pgproto3.Parse{Query: "SELECT 1"}}
	for i := range maxPortals + 1 {
		messages = append(messages, &pgproto3.Bind{DestinationPortal: string(rune('a' + i))})
	}
	expect(t, strings.ReplaceAll(exchange(conn, append(messages, &pgproto3.Sync{})...), "BindComplete, ", ""), "ParseComplete, 54000, E")

	expect(t, exchange(serve(t, Config{IdleTimeout: 50 * time.Millisecond}).connect()), "57P05, closed")
}

const (
	createTwice = "CREATE FUNCTION twice(x BIGINT) RETURNS BIGINT LANGUAGE sql AS $$ SELECT 2 * x $$"
	createTable = "CREATE TABLE t (a BIGINT PRIMARY KEY)"
)

// live starts a live query that pins a function, and waits for its first row.
func live(t *testing.T, conn *pgx.Conn) pgx.Rows {
	rows := must(conn.Query(t.Context(), "SELECT twice(a) FROM t EMIT CHANGES"))
	if !rows.Next() {
		t.Fatal(rows.Err())
	}
	return rows
}

func TestLiveQueryStreamsUntilCancelled(t *testing.T) {
	s := serve(t, Config{})
	other, conn := s.connect(createTwice, createTable, "INSERT INTO t VALUES (1)"), s.connect()
	rows := live(t, conn)
	s.cancel(conn.PgConn().PID(), []byte("wrong"))
	expect(t, run(t, other, "INSERT INTO t VALUES ($1)", 21), "<nil>")
	rows.Next()
	expect(t, must(rows.Values())[1], any(int64(42)))
	expect(t, run(t, other, "DROP FUNCTION twice"), "2BP01")
	expect(t, conn.PgConn().CancelRequest(t.Context()), nil)
	expect(t, rows.Next(), false)
	expect(t, code(rows.Err()), "57014")
	expect(t, run(t, conn, "DROP FUNCTION twice"), "<nil>")
}

func TestVanishedClientReleasesItsPins(t *testing.T) {
	s := serve(t, Config{})
	other, conn := s.connect(createTwice, createTable, "INSERT INTO t VALUES (1)"), s.connect()
	live(t, conn)
	expect(t, conn.PgConn().Conn().Close(), nil)
	eventually(t, func() bool { return s.Connections() == 1 })
	expect(t, run(t, other, "DROP FUNCTION twice"), "<nil>")
}

func TestSlowClientIsCutOff(t *testing.T) {
	s := serve(t, Config{WriteTimeout: time.Second})
	other, conn := s.connect(createTwice), s.connect()
	must(conn.Query(t.Context(), "SELECT twice(i), repeat('x', 100) FROM generate_series(1, 10000000000) i")).Next()
	expect(t, text(t, other, "SELECT 'served'"), "served")
	eventually(t, func() bool { return s.Connections() == 1 })
	expect(t, run(t, other, "DROP FUNCTION twice"), "<nil>")
}

func TestCloseTellsClients(t *testing.T) {
	s := serve(t, Config{})
	idle := s.connect(createTwice, createTable, "INSERT INTO t VALUES (1)")
	rows := live(t, s.connect())
	s.Close()
	expect(t, rows.Next(), false)
	expect(t, code(rows.Err()), "57P01")
	expect(t, exchange(idle), "57P01, closed")
}
