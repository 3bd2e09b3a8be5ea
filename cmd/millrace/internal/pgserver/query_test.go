package pgserver

import (
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

type messages = []pgproto3.FrontendMessage

func simple(sql string) messages { return messages{&pgproto3.Query{String: sql}} }

// pipeline runs each statement as the unnamed one, and then syncs.
func pipeline(statements ...string) (list messages) {
	for _, sql := range statements {
		list = append(list, &pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Execute{})
	}
	return append(list, &pgproto3.Sync{})
}

type step struct {
	send messages
	want string
}

func play(t *testing.T, conn *pgx.Conn, steps []step) {
	t.Helper()
	for i, step := range steps {
		if got := exchange(conn, step.send...); got != step.want {
			t.Fatalf("step %d:\ngot  %s\nwant %s", i, got, step.want)
		}
	}
}

func TestSimpleQueries(t *testing.T) {
	play(t, serve(t, Config{}).connect(createTable), []step{
		{simple(" ; -- nothing"), "EmptyQueryResponse, I"},
		{simple("INSERT INTO t VALUES (1); SELECT a, NULL FROM t"), "INSERT 0 1, RowDescription, [1 ], SELECT 1, I"},
		{simple("INSERT INTO t VALUES (2); SELECT 1/0; SELECT 3"), "INSERT 0 1, 22012, I"},
		{simple("INSERT INTO t VALUES (2); SELEC"), "42601, I"},
		{simple("SELECT count(*) FROM t"), "RowDescription, [1], SELECT 1, I"},
		{simple("INSERT INTO t VALUES (2) RETURNING a"), "RowDescription, [2], INSERT 0 1, I"},
		{simple("SELECT '\xff'"), "22021, I"},
		{simple("SELECT $1"), "42P02, I"},
		{simple("BEGIN; DELETE FROM t"), "BEGIN, DELETE 2, T"},
		{simple("SELECT nothing"), "42703, E"},
		{simple("SELECT 1"), "25P02, E"},
		{simple("COMMIT"), "ROLLBACK, I"},
		{simple("COMMIT"), "NoticeResponse, COMMIT, I"},
		{messages{&pgproto3.FunctionCall{}}, "0A000, I"},
		{messages{&pgproto3.PasswordMessage{}}, "08P01, closed"},
	})
}

func TestFlushAndLiveQueriesSeeTheWritesOfTheirMessage(t *testing.T) {
	play(t, serve(t, Config{}).connect(createTable, "CREATE MATERIALIZED VIEW v AS SELECT a FROM t"), []step{
		{simple("INSERT INTO t VALUES (1); FLUSH; SELECT * FROM v"), "INSERT 0 1, FLUSH, RowDescription, [1], SELECT 1, I"},
		{simple("INSERT INTO t VALUES (2); SELECT a FROM t WHERE a = 2 EMIT CHANGES LIMIT 1"), "INSERT 0 1, RowDescription, [+ 2], SELECT 1, I"},
		{simple("BEGIN; DELETE FROM t; FLUSH; ROLLBACK; SELECT count(*) FROM t"), "BEGIN, DELETE 2, FLUSH, ROLLBACK, RowDescription, [2], SELECT 1, I"},
	})
}

func TestExtendedQueries(t *testing.T) {
	const ran = "ParseComplete, BindComplete, "
	sync := &pgproto3.Sync{}
	bind := func(values ...[]byte) *pgproto3.Bind {
		return &pgproto3.Bind{PreparedStatement: "s", Parameters: values}
	}
	play(t, serve(t, Config{}).connect(createTable), []step{
		{pipeline(""), ran + "EmptyQueryResponse, I"},
		{pipeline("SELECT 1; SELECT 2"), "42601, I"},
		{pipeline("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (1)", "SELECT 1"), ran + "INSERT 0 1, " + ran + "23505, I"},
		{pipeline("INSERT INTO t VALUES (1)", "SELECT a FROM t"), ran + "INSERT 0 1, " + ran + "[1], SELECT 1, I"},
		{pipeline("SHOW TimeZone"), ran + "[UTC], SHOW, I"},
		{messages{&pgproto3.Parse{Name: "s", Query: "SELECT *, $1 + a FROM t"}, &pgproto3.Describe{ObjectType: 'S', Name: "s"}, sync}, "ParseComplete, ParameterDescription, RowDescription, I"},
		{messages{&pgproto3.Parse{Name: "s"}, sync}, "42P05, I"},
		{messages{&pgproto3.Parse{Query: "SELECT $1", ParameterOIDs: []uint32{600}}, sync}, "0A000, I"},
		{messages{bind([]byte("41")), &pgproto3.Execute{}, &pgproto3.Execute{}, sync}, "BindComplete, [1 42], SELECT 1, SELECT 0, I"},
		{messages{bind(), &pgproto3.Execute{}, sync}, "08P01, I"},
		{messages{bind([]byte("x")), sync}, "22P02, I"},
		{messages{&pgproto3.Execute{}, sync}, "34000, I"},
		{simple("DROP TABLE t; CREATE TABLE t (b TEXT, a BIGINT)"), "DROP TABLE, CREATE TABLE, I"},
		{messages{bind(nil), &pgproto3.Execute{}, sync}, "BindComplete, 0A000, I"},
		{simple("DEALLOCATE s; BEGIN"), "DEALLOCATE, BEGIN, T"},
		{messages{bind(nil), sync}, "26000, E"},
		{pipeline("ROLLBACK"), ran + "ROLLBACK, I"},
	})
}

func TestPortalsGiveTheirRowsInParts(t *testing.T) {
	fetch := func(name string, rows uint32) messages {
		return messages{&pgproto3.Execute{Portal: name, MaxRows: rows}, &pgproto3.Sync{}}
	}
	open := func(name, sql string) messages {
		return append(messages{&pgproto3.Parse{Query: sql}, &pgproto3.Bind{DestinationPortal: name}}, fetch(name, 1)...)
	}
	const opened = "ParseComplete, BindComplete, "
	play(t, serve(t, Config{}).connect(createTwice, createTable, "INSERT INTO t VALUES (4)", "BEGIN"), []step{
		{open("p", "SELECT generate_series(1, 4)"), opened + "[1], PortalSuspended, T"},
		{open("live", "SELECT twice(a) FROM t EMIT CHANGES"), opened + "[+ 8], PortalSuspended, T"},
		{fetch("p", 2), "[2], [3], PortalSuspended, T"},
		{fetch("p", 2), "[4], SELECT 1, T"},
		{simple("COMMIT; DROP FUNCTION twice"), "COMMIT, DROP FUNCTION, I"},
		{fetch("live", 1), "34000, I"},
		{open("p", "SELECT generate_series(1, 4)"), opened + "[1], PortalSuspended, I"},
		{fetch("p", 1), "34000, I"},
	})
}

// A driver prepares whatever it is given, so the description of each kind of statement must fit its result.
func TestEveryKindOfResultCanBePrepared(t *testing.T) {
	conn := serve(t, Config{}).connect()
	for _, sql := range []string{
		createTable, createTwice, "CREATE TABLE u AS SELECT 1 AS a", "CREATE VIEW v AS SELECT 1", "INSERT INTO t VALUES (1) RETURNING *", "UPDATE t SET a = 2 RETURNING a + 1",
		"SELECT NULL, 'a', ARRAY[]::int[]", "VALUES (1, NULL)", "EXPLAIN SELECT 1", "SELECT * FROM t EMIT CHANGES LIMIT 1",
		"SHOW TABLES", "SHOW FUNCTIONS", "SHOW QUERIES", "SHOW ALL", "SHOW CREATE FUNCTION twice", "DESCRIBE t", "FLUSH", "DELETE FROM t RETURNING a", "DISCARD ALL",
	} {
		expect(t, sql+": "+code(conn.PgConn().ExecParams(t.Context(), sql, nil, nil, nil, []int16{pgx.BinaryFormatCode}).Read().Err), sql+": <nil>")
	}
}

func TestErrorsAndNotices(t *testing.T) {
	s := serve(t, Config{})
	config := s.connect(createTable).Config()
	var notices []string
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { notices = append(notices, n.Severity+" "+n.Message) }
	conn := must(pgx.ConnectConfig(t.Context(), config))
	defer conn.Close(t.Context())
	must(conn.Exec(t.Context(), "DO $$ BEGIN RAISE WARNING 'look'; END $$"))
	expect(t, fmt.Sprint(notices), "[WARNING look]")

	_, err := conn.Exec(t.Context(), "SELECT 'é';\nSELECT lenght('a')") //nolint:misspell // on purpose
	e, _ := errors.AsType[*pgconn.PgError](err)
	expect(t, fmt.Sprintln(e.Code, e.Position, e.Hint != ""), "42883 20 true\n")
}
