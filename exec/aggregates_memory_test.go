package exec

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// The first takes its rows as they come, and the second never gives one result twice.
const ownAggregates = `CREATE AGGREGATE total(v INTEGER) RETURNS BIGINT LANGUAGE javascript STRICT AS $$
	function create_state() { return {sum: 0}; }
	function accumulate(s, v) { return {sum: s.sum + v}; }
	function finish(s) { return s.sum; }
$$;
CREATE AGGREGATE noisy(v INTEGER) RETURNS DOUBLE PRECISION LANGUAGE javascript STRICT AS $$
	function create_state() { return {}; }
	function accumulate(s, v) { return s; }
	function finish(s) { return Math.random(); }
$$`

func runEach(t *testing.T, s *Session, script string) {
	for statement := range strings.SplitSeq(script, ";\nCREATE") {
		run(t, s, "CREATE "+strings.TrimPrefix(statement, "CREATE"))
	}
}

func TestPlainAggregatesAreTheSameAtAnyBudget(t *testing.T) {
	const from = ` FROM (SELECT n, n * 7919 % 1009 AS k, nullif(n * 31 % 97, 0) AS v FROM generate_series(1, 4000) AS n) AS t `
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	var sessions []*Session
	for _, config := range []Config{{}, {Workers: 1, BatchRows: 50, Memory: 1 << 10}, {Workers: 3, BatchRows: 200, Memory: 64 << 10}} {
		sessions = append(sessions, openSession(t, config))
		runEach(t, sessions[len(sessions)-1], ownAggregates)
	}
	for _, query := range []string{
		"SELECT nullif(k, 5), count(*), sum(v), avg(v / 3::float8), max(v::text), stddev(v), approx_count_distinct(v)" + from + "GROUP BY 1",
		"SELECT k::text, v % 2, array_agg(n), string_agg(v::text, ',' ORDER BY n DESC), median(v), sum(DISTINCT v / 2.0)" + from + "GROUP BY 1, 2",
		"SELECT count(DISTINCT k), sum(DISTINCT k) FILTER (WHERE v > 50), count(*)" + from,
		"SELECT k % 7, count(DISTINCT v), count(DISTINCT k::text), count(DISTINCT k::text) FILTER (WHERE v < 9), min(n)" + from + "GROUP BY 1",
		"SELECT k % 50, v % 3, count(DISTINCT v), sum(n)" + from + "GROUP BY CUBE (1, 2)",
		"SELECT k, total(v), count(DISTINCT v), array_agg(n)" + from + "GROUP BY ROLLUP (k)",
		"SELECT DISTINCT k % 300 / 10.0, v % 5" + from,
		"SELECT k" + from + "EXCEPT ALL SELECT v" + from,
	} {
		want := sorted(run(t, sessions[0], query))
		for _, s := range sessions[1:] {
			equalRows(t, sorted(run(t, s, query)), want...)
		}
	}
	if names, err := os.ReadDir(temp); err != nil || len(names) > 0 {
		t.Errorf("TMPDIR has %v (%v)", names, err)
	}

	t.Setenv("TMPDIR", temp+"/missing")
	_, err := try(t.Context(), sessions[1], "SELECT DISTINCT n"+from)
	expectError(t, err, sqlerr.IOError, "temporary file", "missing")
}

func TestViewsOfAggregatesSurviveEvictionsAndRestarts(t *testing.T) {
	const tables = ownAggregates + `;
CREATE TABLE items (id INTEGER PRIMARY KEY, k INTEGER, v INTEGER);
CREATE TABLE log (n INTEGER, k INTEGER, v INTEGER, ts TIMESTAMPTZ, WATERMARK FOR ts AS ts) APPEND ONLY`
	const closed = " HAVING window_end <= (SELECT max(ts) FROM log)"
	views := []struct{ query, live, plain string }{
		{query: "SELECT k, count(*) AS n, min(v), count(DISTINCT v), total(v), array_agg(v ORDER BY id) FROM items GROUP BY ROLLUP (k)"},
		{query: "SELECT count(*) FROM (SELECT DISTINCT k, noisy(v) FROM items GROUP BY k) AS t"},
		{query: "SELECT count(*) FROM (SELECT DISTINCT id, v + random() FROM items) AS t"},
		{query: "SELECT k FROM items EXCEPT ALL SELECT v FROM items"},
		{query: "SELECT k, total(v), count(DISTINCT v), array_agg(n) FROM log GROUP BY k"},
		{query: "SELECT k, r FROM (SELECT *, row_number() OVER (PARTITION BY k) AS r FROM log) AS t WHERE r <= 2"},
		{"SELECT window_end, k % 5 AS g, count(DISTINCT v), array_agg(n), total(v) FROM TUMBLE(log, ts, INTERVAL '150 s') GROUP BY 1, 2", " EMIT ON WINDOW CLOSE", closed},
		{"SELECT window_end, k, sum(v) FROM HOP(log, ts, INTERVAL '50 s', INTERVAL '200 s') GROUP BY 1, 2", " EMIT ON WINDOW CLOSE", closed},
		{query: "SELECT window_end, count(DISTINCT k), median(v) FROM TUMBLE(log, ts, INTERVAL '150 s') GROUP BY 1"},
	}
	forEachSeed(t, 3, func(t *testing.T, _ int, random *rand.Rand) {
		data, reference, logged := t.TempDir(), openSession(t, Config{}), 0
		runEach(t, reference, tables)
		for round := range 5 {
			s := openSession(t, Config{DataDir: data, Workers: 1 + random.IntN(4), BatchRows: 5 + random.IntN(40), Memory: 1 << (10 + 2*random.IntN(8))})
			if round == 0 {
				runEach(t, s, tables)
				for i, view := range views {
					run(t, s, fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s%s", i, view.query, view.live))
				}
			}
			for range 2 {
				salt := 1 + random.IntN(1000)
				for _, write := range []string{
					fmt.Sprintf(`INSERT INTO items SELECT n * %d %% 211, n * %[1]d %% 41, n %% 9 FROM generate_series(1, 60) AS n ON CONFLICT DO NOTHING`, salt),
					fmt.Sprintf("UPDATE items SET v = v + 1, k = k / 2 WHERE (id + %d) %% 5 = 0", salt),
					fmt.Sprintf("DELETE FROM items WHERE (k + %d) %% 6 = 0", salt),
					fmt.Sprintf("INSERT INTO log SELECT n, n * %d %% 37, n %% 11, to_timestamp(n) FROM generate_series(%d, %[2]d + 59) AS n", salt, logged),
				} {
					run(t, s, write)
					run(t, reference, write)
				}
				logged += 60
				for i, view := range views {
					got, want := run(t, s, fmt.Sprint("SELECT * FROM v", i)), run(t, reference, view.query+view.plain)
					equalRows(t, sorted(got), sorted(want)...)
				}
				run(t, s, "FLUSH")
			}
			if err := s.engine.Close(); err != nil {
				t.Fatal(err)
			}
		}
	})
}
