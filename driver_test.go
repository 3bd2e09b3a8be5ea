package millrace_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace"
)

func openDB(t testing.TB, dir string, options ...millrace.Option) *sql.DB {
	t.Helper()
	db, err := millrace.Open(dir, options...)
	noError(t, err)
	t.Cleanup(func() { noError(t, db.Close()) })
	return db
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustExec(t testing.TB, db *sql.DB, statements string) {
	t.Helper()
	_, err := db.Exec(statements)
	noError(t, err)
}

func wantState(t *testing.T, err error, state string) {
	t.Helper()
	if e, ok := errors.AsType[*millrace.Error](err); !ok || e.SQLState() != state {
		t.Errorf("got %v, want SQLSTATE %s", err, state)
	}
}

func wantValue(t *testing.T, row *sql.Row, want any) {
	t.Helper()
	var got any
	if err := row.Scan(&got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v; want %#v", got, err, want)
	}
}

func TestValuesAndTheirTypes(t *testing.T) {
	db := openDB(t, "")
	day := time.Date(1969, 12, 30, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		expression, typeName string
		want                 any
	}{
		{"true", "BOOL", true},
		{"1::smallint", "INT2", int64(1)},
		{"9223372036854775807", "INT8", int64(math.MaxInt64)},
		{"0.5::real", "FLOAT4", 0.5},
		{"1.50", "NUMERIC", "1.50"},
		{"'é'", "TEXT", "é"},
		{`'\x00ff'::bytea`, "BYTEA", []byte{0, 255}},
		{"DATE '1969-12-30'", "DATE", day},
		{"TIMESTAMP '1969-12-30 00:00:00.000001'", "TIMESTAMP", day.Add(time.Microsecond)},
		{"TIMESTAMPTZ '1969-12-30 02:00+02'", "TIMESTAMPTZ", day},
		{"TIME '01:02'", "TIME", "01:02:00"},
		{"INTERVAL '1 day'", "INTERVAL", "1 day"},
		{`'{"a":1}'::jsonb`, "JSONB", `{"a": 1}`},
	} {
		t.Run(c.typeName, func(t *testing.T) {
			wantValue(t, db.QueryRow("SELECT "+c.expression), c.want)
			wantValue(t, db.QueryRow("SELECT NULL::"+c.typeName), nil)
			rows, err := db.Query("SELECT " + c.expression)
			noError(t, err)
			defer rows.Close()
			columns, err := rows.ColumnTypes()
			noError(t, errors.Join(err, rows.Err()))
			if got := columns[0]; got.DatabaseTypeName() != c.typeName || got.ScanType() != reflect.TypeOf(c.want) {
				t.Errorf("column type %s, scanned as %s", got.DatabaseTypeName(), got.ScanType())
			}
		})
	}
	wantValue(t, db.QueryRow("SELECT TIMESTAMP 'infinity'"), "infinity")
}

func TestParameters(t *testing.T) {
	db := openDB(t, "")
	db.SetMaxOpenConns(1)
	mustExec(t, db, `CREATE FUNCTION plus_one(n INTEGER) RETURNS INTEGER RETURN n + 1;
		CREATE FUNCTION clock(ts TIMESTAMP) RETURNS TIMESTAMP RETURN ts;
		CREATE FUNCTION instant(ts TIMESTAMPTZ) RETURNS TIMESTAMPTZ RETURN ts;
		SET TIME ZONE 'Asia/Tokyo'`)
	noon := time.Date(2024, 1, 1, 14, 0, 0, 0, time.FixedZone("", 2*60*60))
	for _, c := range []struct {
		query     string
		arg, want any
	}{
		{"SELECT plus_one($1)", 41, int64(42)},
		{"SELECT plus_one(?)", "41", int64(42)},
		{"SELECT plus_one($1)", nil, nil},
		{"SELECT $1 + $1", int64(1) << 40, int64(1) << 41},
		{"SELECT $1 / 2", float32(1), 0.5},
		{"SELECT NOT $1", true, false},
		{"SELECT $1", "'; --", "'; --"},
		{"SELECT $1", []byte{0}, []byte{0}},
		{"SELECT $1", []byte(nil), nil},
		{"SELECT $1", sql.NullInt64{Int64: 1, Valid: true}, int64(1)},
		{"SELECT $1", 90 * time.Minute, "01:30:00"},
		{"SELECT $1::jsonb", json.RawMessage(`[1,2]`), "[1, 2]"},
		{"SELECT TIMESTAMP '2024-01-01 12:00' = $1", noon, true},
		{"SELECT TIMESTAMPTZ '2024-01-01 12:00Z' = $1", noon, true},
		{"SELECT clock($1)", noon, noon.UTC()},
		{"SELECT instant($1)::text", noon, "2024-01-01 21:00:00+09"},
	} {
		t.Run(c.query, func(t *testing.T) { wantValue(t, db.QueryRow(c.query, c.arg), c.want) })
	}
	wantState(t, db.QueryRow("SELECT $1", "\xff").Err(), "22021")
	wantState(t, db.QueryRow("SELECT $1", sql.Named("n", 1)).Err(), "0A000")
}

func TestPreparedStatementCallsTheCurrentRevision(t *testing.T) {
	db := openDB(t, "")
	mustExec(t, db, "CREATE FUNCTION f(n INT) RETURNS INT RETURN n + 1")
	prepared, err := db.Prepare("SELECT f(?) * ?")
	noError(t, err)
	defer prepared.Close()
	wantValue(t, prepared.QueryRow(1, 10), int64(20))
	mustExec(t, db, "CREATE OR REPLACE FUNCTION f(n INT) RETURNS INT RETURN n + 2")
	wantValue(t, prepared.QueryRow(1, 10), int64(30))
}

func TestEachDatabaseHasItsOwnEngine(t *testing.T) {
	dir := t.TempDir()
	db := openDB(t, dir, millrace.WithWorkers(1), millrace.WithLogger(slog.New(slog.DiscardHandler)))
	db.SetMaxIdleConns(0) // so that each statement has a new connection
	mustExec(t, db, "CREATE VIEW v AS SELECT 1")
	wantValue(t, db.QueryRow("SELECT * FROM v"), int64(1))
	noError(t, db.Close())
	wantValue(t, openDB(t, dir).QueryRow("SELECT * FROM v"), int64(1))

	mustExec(t, openDB(t, ""), "CREATE VIEW v AS SELECT 1")
	wantState(t, openDB(t, "").QueryRow("SELECT * FROM v").Err(), "42P01")
}

func TestConnectionFromTheDriverOwnsItsEngine(t *testing.T) {
	dir := t.TempDir()
	for range 2 { // the second Open needs the directory that the first has let go
		conn, err := millrace.Driver{}.Open(dir)
		noError(t, err)
		noError(t, conn.Close())
	}
}

func TestAPlainQueryTellsOfItsFailedCallsOnce(t *testing.T) {
	var notices []millrace.Notice
	db := openDB(t, "", millrace.WithNoticeHandler(func(n millrace.Notice) { notices = append(notices, n) }))
	// The second row outlasts the delay after which a live query would tell of the first.
	mustExec(t, db, `CREATE FUNCTION f(n BIGINT) RETURNS INTEGER LANGUAGE javascript
		AS $$ while (n == 2); throw new Error("no") $$ WITH (on_error = 'null', timeout = '700ms')`)
	wantValue(t, db.QueryRow("SELECT count(f(1)) + count(f(n + 1)) FROM generate_series(1, 1) n"), int64(0))
	if len(notices) != 1 || !strings.HasPrefix(notices[0].Message, "2 failed call(s)") {
		t.Errorf("got the notices %v", notices)
	}
}

func TestErrorsAndNotices(t *testing.T) {
	var notices []millrace.Notice
	db := openDB(t, "", millrace.WithNoticeHandler(func(n millrace.Notice) { notices = append(notices, n) }))
	mustExec(t, db, "DROP VIEW IF EXISTS absent")
	if len(notices) != 1 || !strings.Contains(notices[0].Message, "absent") {
		t.Errorf("notices %v", notices)
	}
	_, err := db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable})
	wantState(t, err, "0A000")
	_, err = db.Exec("SELECT 1; SELECT 1 / (g - 9000) FROM generate_series(1, 9000) AS g")
	wantState(t, err, "22012")
}

// follow starts a live query that calls a function over a growing file. It returns
// the rows, and a function that adds a line to the file and returns the row that it gives.
func follow(ctx context.Context, t *testing.T, db *sql.DB) (*sql.Rows, func(line string) string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log.txt"))
	noError(t, err)
	t.Cleanup(func() { file.Close() })
	mustExec(t, db, `CREATE FUNCTION tag(s TEXT) RETURNS TEXT RETURN 'old ' || s;
		CREATE SOURCE lines (line TEXT) WITH (connector = 'file', format = 'text', follow = true, path = '`+file.Name()+`')`)
	rows, err := db.QueryContext(ctx, "SELECT tag(line) FROM lines EMIT CHANGES")
	noError(t, err)
	t.Cleanup(func() { rows.Close() })
	return rows, func(line string) (tagged string) {
		if _, err := file.WriteString(line + "\n"); err != nil || !rows.Next() {
			t.Fatal(err, rows.Err())
		}
		noError(t, rows.Scan(new(string), &tagged))
		return tagged
	}
}

func TestLiveQueryKeepsItsRevision(t *testing.T) {
	db := openDB(t, "")
	rows, next := follow(t.Context(), t, db)
	first := next("a")
	mustExec(t, db, "CREATE OR REPLACE FUNCTION tag(s TEXT) RETURNS TEXT RETURN 'new ' || s")
	wantValue(t, db.QueryRow("SELECT tag('b')"), "new b")
	if second := next("c"); first != "old a" || second != "old c" {
		t.Errorf("the live query gave %q and %q", first, second)
	}
	_, err := db.Exec("DROP FUNCTION tag")
	wantState(t, err, "2BP01")
	noError(t, errors.Join(rows.Err(), rows.Close()))
	mustExec(t, db, "DROP FUNCTION tag")
}

func TestCancelEndsALiveQuery(t *testing.T) {
	db := openDB(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	rows, next := follow(ctx, t, db)
	next("a")
	go cancel()
	if rows.Next() || !errors.Is(rows.Err(), context.Canceled) {
		t.Errorf("got %v", rows.Err())
	}
	mustExec(t, db, "DROP FUNCTION tag")
}

func TestCloseEndsALiveQuery(t *testing.T) {
	db := openDB(t, "")
	rows, next := follow(t.Context(), t, db)
	next("a")
	noError(t, db.Close())
	if rows.Next() || rows.Err() == nil {
		t.Error("the query ended as if its input had")
	}
}

func TestTransactions(t *testing.T) {
	db := openDB(t, "")
	mustExec(t, db, "CREATE TABLE t (n INTEGER PRIMARY KEY, s TEXT)")
	for _, second := range []string{"INSERT INTO t VALUES (1)", "NOT SQL", "UPDATE t SET n = n"} {
		tx, err := db.Begin()
		noError(t, err)
		result, err := tx.Exec("INSERT INTO t VALUES (?, ?), (2, NULL)", 1, "it's")
		noError(t, err)
		if n, _ := result.RowsAffected(); n != 2 {
			t.Errorf("%d rows affected", n)
		}
		_, failure := tx.Exec(second)
		if err := tx.Commit(); (err == nil) != (failure == nil) {
			t.Errorf("after %s gave %v, the commit gave %v", second, failure, err)
		}
	}
	wantValue(t, db.QueryRow("SELECT s FROM t WHERE n = $1", 1), "it's")
}

func TestReadOnlyTransaction(t *testing.T) {
	db := openDB(t, "")
	mustExec(t, db, "CREATE TABLE t (n INTEGER)")
	tx, err := db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
	noError(t, err)
	wantValue(t, tx.QueryRow("SELECT count(*) FROM t"), int64(0))
	_, err = tx.Exec("INSERT INTO t VALUES (1)")
	wantState(t, err, "25006")
	noError(t, tx.Rollback())
}

func TestFailedTransactionLeavesThePool(t *testing.T) {
	db := openDB(t, "")
	db.SetMaxOpenConns(1)
	mustExec(t, db, `CREATE TABLE t (a INT)`)
	_, err := db.Exec(`BEGIN; INSERT INTO t VALUES (1); SELECT 1/0; COMMIT`)
	wantState(t, err, "22012")
	wantValue(t, db.QueryRow(`SELECT count(*) FROM t`), int64(0))
}

func TestMarksCountAcrossStatements(t *testing.T) {
	db := openDB(t, "")
	mustExec(t, db, `CREATE TABLE t (a INT)`)
	wantValue(t, db.QueryRow(`INSERT INTO t VALUES (?); INSERT INTO t VALUES (?); SELECT sum(a) + ? FROM t`, 1, 20, 300), int64(321))
}

func TestTransactionsContextStopsItsLiveQuery(t *testing.T) {
	db := openDB(t, "")
	mustExec(t, db, "CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
	conn, err := db.Conn(t.Context())
	noError(t, err)
	defer conn.Close()
	ctx, cancel := context.WithCancel(t.Context())
	tx, err := conn.BeginTx(ctx, nil)
	noError(t, err)
	time.AfterFunc(20*time.Millisecond, cancel)
	if _, err := tx.Exec("SELECT * FROM t EMIT CHANGES"); err == nil {
		t.Error("the live query has ended well")
	}
	if tx.Commit() == nil {
		t.Error("the transaction has committed")
	}
	noError(t, conn.PingContext(t.Context()))
}

func TestCancellationIsAnErrorWhateverItsCause(t *testing.T) {
	db := openDB(t, "")
	mustExec(t, db, "CREATE TABLE t (n INT)")
	for _, cause := range []error{io.EOF, errors.New("another goroutine has failed")} {
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(20*time.Millisecond, func() { cancel(cause) })
		if _, err := db.ExecContext(ctx, "SELECT * FROM t EMIT CHANGES"); !errors.Is(err, context.Canceled) {
			t.Errorf("%v gives %v", cause, err)
		}
	}
}
