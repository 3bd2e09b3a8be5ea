package exec

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

func TestDescribe(t *testing.T) {
	s := openSession(t, Config{})
	run(t, s, "CREATE TABLE t (k BIGINT PRIMARY KEY, name VARCHAR(5), ts TIMESTAMP, tags TEXT[], doc JSONB)")
	run(t, s, "CREATE FUNCTION half(x DOUBLE PRECISION) RETURNS DOUBLE PRECISION RETURN x / 2")
	for sql, want := range map[string]string{
		"SELECT $1":                       "[text] [text]",
		"SELECT $2::INT":                  "[text integer] [integer]",
		"SELECT $1, $1 + 1":               "[integer] [integer integer]",
		"SELECT half($1), $2 || 'x'":      "[double precision text] [double precision text]",
		"SELECT $1 UNION SELECT k FROM t": "[bigint] [bigint]",
		"SELECT k FROM t WHERE k = $1 AND $2 LIMIT $3 OFFSET $4":                         "[bigint boolean bigint bigint] [bigint]",
		"SELECT k FROM t WHERE k = ANY($1) OR k IN ($2, $3) OR $4 = ANY(tags)":           "[bigint[] bigint bigint text] [bigint]",
		"SELECT k FROM t WHERE $1 IS NULL OR ts BETWEEN $1 AND $2":                       "[timestamp without time zone timestamp without time zone] [bigint]",
		"SELECT coalesce($1, k), CASE WHEN $2 THEN $3 ELSE 1.5 END FROM t":               "[bigint boolean numeric] [bigint numeric]",
		"SELECT k FROM t WHERE EXISTS (SELECT 1 FROM t u WHERE u.k = t.k + $1)":          "[bigint] [bigint]",
		"SELECT count(*) FROM TUMBLE(t, ts, $1) GROUP BY window_end":                     "[interval] [bigint]",
		"SELECT sum(k) OVER (ORDER BY k ROWS $1 PRECEDING), lag(k, $2) OVER () FROM t":   "[bigint integer] [numeric bigint]",
		"SELECT * FROM generate_series(1, $1)":                                           "[integer] [integer]",
		"SELECT k FROM t WHERE doc @> $1 EMIT CHANGES":                                   "[jsonb] [text bigint]",
		"INSERT INTO t VALUES ($1, $2, $3, $4)":                                          "[bigint text timestamp without time zone text[]] []",
		"INSERT INTO t (k) SELECT $1 ON CONFLICT (k) DO UPDATE SET doc = $2 RETURNING k": "[bigint jsonb] [bigint]",
		"UPDATE t SET name = $2 WHERE k = $1":                                            "[bigint text] []",
		"DELETE FROM t WHERE k > $1 RETURNING doc":                                       "[bigint] [jsonb]",
		"EXPLAIN SELECT 1 FROM t WHERE k = $1":                                           "[bigint] [text]",
		"SHOW TIME ZONE":                                                                 "[] [text]",
		"DROP TABLE t":                                                                   "[] []",
	} {
		d, err := s.Describe(t.Context(), mustParse(t, sql), nil)
		if err != nil {
			t.Errorf("%s: %v", sql, err)
		} else if got := fmt.Sprint(d.Params, types.OfFields(d.Columns)); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
	d, err := s.Describe(t.Context(), mustParse(t, "SELECT $1 + $2"), []types.Type{types.SmallInt})
	if err != nil || fmt.Sprint(d.Params) != "[smallint smallint]" {
		t.Errorf("%v, %v", d, err)
	}
	equalRows(t, run(t, s, "SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM sys.function_pins)"), "0|0")
}

// message runs statements as a server does those that come together, and returns the rows of the last.
func message(t *testing.T, s *Session, script string) (rows []string, err error) {
	for sql := range strings.SplitSeq(script, ";") {
		s.BeginImplicit()
		if rows, err = try(t.Context(), s, sql); err != nil {
			break
		}
	}
	if err := s.EndImplicit(t.Context()); err != nil {
		t.Fatal(err)
	}
	return rows, err
}

func TestImplicitTransactions(t *testing.T) {
	s := openSession(t, Config{})
	run(t, s, "CREATE TABLE t (n INT)")
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT * FROM t")
	for _, c := range []struct {
		script, kept string
		fails        bool
		status       TransactionStatus
	}{
		{"INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)", "1 2", false, Idle},
		{"INSERT INTO t VALUES (1); SELECT 1 / 0", "", true, Idle},
		{"INSERT INTO t VALUES (1); COMMIT; INSERT INTO t VALUES (2); SELECT 1 / 0", "1", true, Idle},
		{"INSERT INTO t VALUES (1); ROLLBACK; INSERT INTO t VALUES (2)", "2", false, Idle},
		{"INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2)", "", false, InTransaction},
		{"BEGIN; INSERT INTO t VALUES (1); SELECT 1 / 0", "", true, Failed},
		{"INSERT INTO t VALUES (1); SAVEPOINT s", "", true, Idle},
		{"INSERT INTO t VALUES (1); SELECT 1 / count(*) FROM v; INSERT INTO t VALUES (2)", "1 2", false, Idle},
		{"CREATE TABLE u (n INT); INSERT INTO u VALUES (1); INSERT INTO t SELECT * FROM u; DROP TABLE u", "1", false, Idle},
	} {
		if _, err := message(t, s, c.script); (err != nil) != c.fails || s.TransactionStatus() != c.status {
			t.Errorf("%s: status %c, %v", c.script, s.TransactionStatus(), err)
		}
		run(t, s, "ROLLBACK")
		if kept := strings.Join(sorted(run(t, s, "DELETE FROM t RETURNING n")), " "); kept != c.kept {
			t.Errorf("%s: kept %q", c.script, kept)
		}
	}
	if rows, err := message(t, s, "SET LOCAL TIME ZONE 'Asia/Tokyo'; SHOW TIME ZONE"); err != nil || rows[0] != "Asia/Tokyo" || s.Zone() != time.UTC {
		t.Errorf("%v, %v, then %v", rows, err, s.Zone())
	}
}

func TestSavepointsAroundLoadedRows(t *testing.T) {
	s := openSession(t, Config{Memory: 1 << 20})
	load := func(first int) {
		var data copyBuffer
		for n := range 5000 {
			fmt.Fprintln(&data, first+n)
		}
		if _, err := s.Copy(t.Context(), mustParse(t, "COPY t FROM STDIN").(*ast.Copy), nil, &data); err != nil {
			t.Fatal(err)
		}
	}
	run(t, s, "CREATE TABLE t (n INT PRIMARY KEY)")
	run(t, s, "BEGIN")
	load(0)
	run(t, s, "SAVEPOINT s")
	load(5000)
	run(t, s, "ROLLBACK TO s")
	load(7000)
	run(t, s, "COMMIT")
	equalRows(t, run(t, s, "SELECT count(*), max(n) FROM t"), "10000|11999")
}

func TestInitialSettingsAndPreparedStatements(t *testing.T) {
	s := openSession(t, Config{})
	var forgotten []string
	s.OnDeallocate(func(name string) bool {
		forgotten = append(forgotten, name)
		return name == "known"
	})
	if err := s.Set("timezone", "Europe/Paris"); err != nil {
		t.Fatal(err)
	}
	version := s.SettingsVersion()
	run(t, s, "SET TIME ZONE 'UTC'")
	if s.SettingsVersion() == version {
		t.Error("the version has not changed")
	}
	run(t, s, "DEALLOCATE known")
	_, err := try(t.Context(), s, "DEALLOCATE other")
	expectError(t, err, sqlerr.InvalidSQLStatementName)
	run(t, s, "DISCARD ALL")
	equalRows(t, forgotten, "known", "other", "")
	equalRows(t, run(t, s, "SHOW timezone"), "Europe/Paris")
}

func TestProgress(t *testing.T) {
	s := openSession(t, Config{})
	run(t, s, "CREATE TABLE t (ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '1 second') APPEND ONLY")
	run(t, s, "INSERT INTO t SELECT TIMESTAMP '2024-01-01' + n * INTERVAL '1 second' FROM generate_series(1, 61) n")
	if got := s.Progress(); got != (Progress{Rows: 61}) {
		t.Errorf("the INSERT has %v", got)
	}
	live := mustStart(t, s, "SELECT count(*) FROM TUMBLE(t, ts, INTERVAL '1 minute') GROUP BY window_end EMIT ON WINDOW CLOSE")
	defer live.Close()
	expectRows(t, live, "59")
	if got := live.Progress(); got != (Progress{61, time.Date(2024, 1, 1, 0, 1, 0, 0, time.UTC)}) {
		t.Errorf("the query has %v", got)
	}
}
