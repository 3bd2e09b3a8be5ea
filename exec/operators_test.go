package exec

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
)

// operatorsOf returns the given columns of a job's operators, of those that meet the condition.
func operatorsOf(t *testing.T, s *Session, job, columns, cond string) []string {
	t.Helper()
	return run(t, s, fmt.Sprintf("SELECT %s FROM sys.operators WHERE query_name = '%s' AND %s ORDER BY operator_id", columns, job, cond))
}

// untilRows asks again and again, until the query gives the wanted rows.
func untilRows(t *testing.T, s *Session, query string, want ...string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if got := run(t, s, query); strings.Join(got, "\n") == strings.Join(want, "\n") || time.Now().After(deadline) {
			equalRows(t, got, want...)
			return
		}
	}
}

func TestOperatorCountsAreExactInEveryShape(t *testing.T) {
	for _, shape := range shapes {
		s, dir := openSession(t, shape), t.TempDir()
		for n := range 100 {
			appendFile(t, dir, "in.json", either(n%10 == 0, "{\n", fmt.Sprintf(`{"n": %d, "word": "abc"}`+"\n", n)))
		}
		run(t, s, fmt.Sprintf("CREATE SOURCE lines (n BIGINT, word TEXT) WITH (connector = 'file', path = '%s/in.json', format = 'json', on_error = 'skip')", dir))
		run(t, s, "CREATE FUNCTION half(n BIGINT) RETURNS BIGINT LANGUAGE plpgsql AS $$ BEGIN RETURN n / 2; END $$")
		run(t, s, "CREATE SINK k AS SELECT half(n) AS h, word FROM lines WHERE n < 50 WITH (connector = 'blackhole')")
		run(t, s, "FLUSH")
		const columns = "operator_id, name, inputs, messages_received, messages_sent, bytes_received, bytes_sent, deserialization_errors, functions"
		equalRows(t, operatorsOf(t, s, "k", columns, "true"),
			"0|Sink|{1}|45|45|495|495|0|{}",
			"1|Exchange|{2}|45|45|495|495|0|{}",
			"2|Project|{3}|45|45|495|495|0|{half@1}",
			"3|Filter|{4}|90|45|990|495|0|{}",
			"4|Scan|{}|100|90|990|990|10|{}")
		equalRows(t, operatorsOf(t, s, "k", "name", "function_seconds > 0"), "Project")
		if shape.BatchRows == 1 {
			equalRows(t, operatorsOf(t, s, "k", "batches_received, batches_sent", "name = 'Filter'"), "90|45")
		}
	}
}

func TestOperatorCountsOutlastTheRunsOfAJob(t *testing.T) {
	s := openSession(t, Config{Workers: 3})
	expectCounts := func(want string) {
		t.Helper()
		equalRows(t, operatorsOf(t, s, "v", "messages_received, messages_sent, functions", "functions <> '{}'"), want)
	}
	for _, sql := range []string{
		"CREATE TABLE t (n INT)", "CREATE FUNCTION f(n INT) RETURNS INT RETURN 10 / n", "CREATE SINK v AS SELECT f(n) FROM t WITH (connector = 'blackhole')",
		"INSERT INTO t VALUES (1), (2)", "FLUSH", "ALTER SINK v PAUSE",
	} {
		run(t, s, sql)
	}
	expectCounts("2|2|{f@1}")
	run(t, s, "ALTER SINK v RESUME")
	run(t, s, "INSERT INTO t VALUES (0)")
	untilRows(t, s, "SELECT state FROM sys.queries WHERE name = 'v'", "failed")
	expectCounts("3|2|{f@1}")
	run(t, s, "CREATE OR REPLACE FUNCTION f(n INT) RETURNS INT RETURN n")
	run(t, s, "ALTER SINK v UPGRADE FUNCTIONS")
	run(t, s, "FLUSH")
	expectCounts("4|3|{f@2}")
	run(t, s, "DROP SINK v")
	equalRows(t, operatorsOf(t, s, "v", "name", "true"))
}

func TestOperatorsShowStateAndWatermarks(t *testing.T) {
	s, dir := openSession(t, Config{Workers: 2, DataDir: t.TempDir()}), t.TempDir()
	appendFile(t, dir, "in.csv", "k,ts\n1,2024-01-01 00:00:10\n2,2024-01-01 00:00:20\n")
	run(t, s, fmt.Sprintf(`CREATE SOURCE clicks (k INT, ts TIMESTAMPTZ, WATERMARK FOR ts AS ts - INTERVAL '5 seconds')
		WITH (connector = 'file', path = '%s/in.csv', follow = true)`, dir))
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT k, window_start, count(*) FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY k, window_start")
	run(t, s, "FLUSH")
	equalRows(t, operatorsOf(t, s, "v", "name, tasks", "state_bytes > 0 AND stored_state_bytes > 0"), "Aggregate|2")
	equalRows(t, run(t, s, "SELECT DISTINCT watermark, watermark_lag_seconds > 86400 FROM sys.operators WHERE query_name = 'v'"), "2024-01-01 00:00:15+00|t")
	untilRows(t, s, "SELECT name FROM sys.operators WHERE is_bottleneck")
}

func TestOperatorTotalsSumOneOffQueries(t *testing.T) {
	for _, shape := range shapes {
		s := openSession(t, shape)
		for range 3 {
			run(t, s, "SELECT n FROM generate_series(1, 20) n ORDER BY -n")
			run(t, s, "SELECT 1")
		}
		equalRows(t, run(t, s, "SELECT name, messages_received, messages_sent FROM sys.operator_totals WHERE name IN ('Sort', 'Direct') AND messages_sent > 0"),
			"Direct|3|3", "Sort|60|60")
	}
}

// expectBottleneck waits until the job k has a bottleneck of the given kind, which EXPLAIN ANALYZE must mark too.
func expectBottleneck(t *testing.T, s *Session, kind string, parts ...string) {
	t.Helper()
	untilRows(t, s, "SELECT name FROM sys.operators WHERE query_name = 'k' AND is_bottleneck AND busy_seconds > 0.2", kind)
	lines := run(t, s, "EXPLAIN ANALYZE k")
	marked := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(line, "<- bottleneck") })
	if len(marked) != 1 || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(marked[0], part) }) {
		t.Errorf("want %q marked in:\n%s", parts, strings.Join(lines, "\n"))
	}
}

func TestStuckFunctionIsTheBottleneck(t *testing.T) {
	s := openSession(t, Config{Workers: 2})
	run(t, s, "CREATE TABLE t (n INT) APPEND ONLY")
	run(t, s, "CREATE FUNCTION quick(n INT) RETURNS INT RETURN n")
	run(t, s, stuckFunction)
	run(t, s, "CREATE MATERIALIZED VIEW k AS SELECT quick(n) FROM t WHERE stuck(n) > 0")
	defer run(t, s, "DROP MATERIALIZED VIEW k")
	run(t, s, "INSERT INTO t VALUES (1)")
	untilRows(t, s, "SELECT name FROM sys.operators WHERE function_seconds > 0.1 AND function_seconds > busy_seconds / 2", "Filter")
	expectBottleneck(t, s, "Filter", "Filter", "function stuck, revision 1")
}

func TestStuckAsyncCallIsTheBottleneck(t *testing.T) {
	s, service := openWithService(t, Config{Workers: 2}, "concurrency = 8")
	run(t, s, "CREATE TABLE t (n INT) APPEND ONLY")
	run(t, s, "CREATE SINK k AS SELECT echo(n) FROM t WITH (connector = 'blackhole')")
	run(t, s, "INSERT INTO t VALUES (1)")
	defer service.hold(1)[0].answer()
	expectBottleneck(t, s, "Async", "Async", "function echo, revision 1")
}

// stalling is a standard output whose writes wait, and a file system whose renames do, once it is shut.
type stalling struct {
	disk.OS
	isShut atomic.Bool
	opened sync.WaitGroup
}

func (s *stalling) shut() (open func()) {
	s.opened.Add(1)
	s.isShut.Store(true)
	return s.opened.Done
}

func (s *stalling) stall() {
	if s.isShut.Load() {
		s.opened.Wait()
	}
}

func (s *stalling) Write(p []byte) (int, error) {
	s.stall()
	return len(p), nil
}

func (s *stalling) RenameNew(from, to string) error {
	s.stall()
	return s.OS.RenameNew(from, to)
}

func TestStuckSinkIsTheBottleneck(t *testing.T) {
	for step, options := range map[string]string{"write": "connector = 'stdout'", "publish": "connector = 'file', format = 'json', path = 'DIR'"} {
		t.Run(step, func(t *testing.T) {
			outside := &stalling{}
			s := openSession(t, Config{Workers: 2, BatchRows: 1, ChunkBytes: 1, Stdout: outside, FS: outside, CheckpointInterval: 10 * time.Millisecond})
			run(t, s, "CREATE TABLE t (n INT) APPEND ONLY")
			run(t, s, "CREATE FUNCTION quick(n INT) RETURNS INT RETURN n")
			run(t, s, "CREATE SINK k AS SELECT quick(n) FROM t WITH ("+strings.ReplaceAll(options, "DIR", t.TempDir())+")")
			run(t, s, "FLUSH")
			defer outside.shut()()
			run(t, s, "INSERT INTO t SELECT generate_series(1, 200)")
			expectBottleneck(t, s, "Sink", "Sink k")
			if step == "write" {
				untilRows(t, s, "SELECT queue_fill FROM sys.operators WHERE name = 'Sink'", "1")
				untilRows(t, s, "SELECT blocked_seconds > 0.1 FROM sys.operators WHERE query_name = 'k' AND name = 'Scan'", "t")
			}
		})
	}
}

func TestSlowClientIsTheBottleneck(t *testing.T) {
	s := openSession(t, Config{Workers: 2, BatchRows: 10})
	unread := mustStart(t, s, "SELECT * FROM generate_series(1, 1000000)")
	defer unread.Close()
	untilRows(t, s, "SELECT name, messages_sent, blocked_seconds > 0.2 FROM sys.operators WHERE is_bottleneck", fmt.Sprintf("Output|%d|t", 10*resultBatches))
	id := run(t, s, "SELECT id FROM sys.queries")[0]
	if lines := run(t, s, "EXPLAIN ANALYZE QUERY "+id); !strings.HasSuffix(lines[0], "<- bottleneck") {
		t.Errorf("got %q", lines)
	}
}

func TestUnmeteredEngineCountsOnlyWhatIsAnalyzed(t *testing.T) {
	s := openSession(t, Config{Unmetered: true})
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM generate_series(1, 10)")
	equalRows(t, run(t, s, "SELECT name FROM sys.operators UNION ALL SELECT name FROM sys.operator_totals"))
	_, err := try(t.Context(), s, "EXPLAIN ANALYZE v")
	expectError(t, err, sqlerr.ObjectNotInRequiredState, "not metered")
	equalRows(t, run(t, s, "EXPLAIN (ANALYZE, TIMING OFF) TABLE v")[:1], "Output  (rows=1)")
}

func TestExplainAnalyzeRefusesWhatHasNoEnd(t *testing.T) {
	s := openSession(t, Config{})
	for _, sql := range []string{
		"CREATE TABLE t (n INT)", "CREATE MATERIALIZED VIEW near AS TABLE t", "CREATE MATERIALIZED VIEW far AS TABLE near",
		"CREATE SOURCE bid WITH (connector = 'nexmark', table = 'bid', rate = 1)", "CREATE MATERIALIZED VIEW ends AS SELECT * FROM generate_series(1, 3)",
	} {
		run(t, s, sql)
	}
	for _, input := range []string{"far", "bid", "generate_series(TIMESTAMPTZ '2024-01-01', now(), INTERVAL '1 year')"} {
		_, err := try(t.Context(), s, "EXPLAIN ANALYZE SELECT * FROM "+input+" EMIT CHANGES")
		expectError(t, err, sqlerr.FeatureNotSupported, "has none")
	}
	run(t, s, "EXPLAIN ANALYZE SELECT * FROM ends EMIT CHANGES")
}

func TestExplainAnalyzeShowsStateAndOneBottleneck(t *testing.T) {
	report := strings.Join(run(t, openSession(t, Config{}), "EXPLAIN ANALYSE SELECT n % 100, count(*) FROM generate_series(1, 1000) n GROUP BY 1"), "\n")
	if strings.Count(report, "<- bottleneck") != 1 || !strings.Contains(report, "peak state=") || !strings.Contains(report, "Total time: ") {
		t.Error(report)
	}
}
