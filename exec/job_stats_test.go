package exec

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

// eventually asks until a query gives the rows.
func eventually(t *testing.T, s *Session, query string, want ...string) {
	t.Helper()
	got := run(t, s, query)
	for deadline := time.Now().Add(time.Minute); !slices.Equal(got, want) && time.Now().Before(deadline); got = run(t, s, query) {
		time.Sleep(5 * time.Millisecond)
	}
	equalRows(t, got, want...)
}

const lagOfSources = "SELECT query_name, source, rows_read, lag, lag_unit, lag_seconds > 0 FROM sys.source_stats ORDER BY 1, 2"

func TestLagOfFilesAndTables(t *testing.T) {
	m, dir := quietMachine(t), t.TempDir()
	const line = "{\"n\": 1}\n" // 9 bytes
	appendFile(t, dir, "a.json", line)
	m.numbersIn(dir, true)
	m.run("CREATE TABLE t (n INTEGER)")
	m.run("CREATE MATERIALIZED VIEW v AS SELECT n FROM numbers UNION ALL SELECT n FROM t")
	m.run("FLUSH")
	eventually(t, m.Session, lagOfSources, "v|numbers|1|0|bytes|f", "v|t|0|0|epochs|f")

	m.run("ALTER MATERIALIZED VIEW v PAUSE")
	appendFile(t, dir, "a.json", line+line)
	appendFile(t, dir, "b.json", line)
	m.run("INSERT INTO t VALUES (1), (2), (3)")
	m.run("INSERT INTO t VALUES (4)")
	eventually(t, m.Session, lagOfSources, "v|numbers|1|27|bytes|t", "v|t|0|2|epochs|t")

	m.reopen("close")
	eventually(t, m.Session, lagOfSources, "v|numbers|0|27|bytes|t", "v|t|0|2|epochs|t")
	m.run("ALTER MATERIALIZED VIEW v RESUME")
	m.run("FLUSH")
	eventually(t, m.Session, lagOfSources, "v|numbers|3|0|bytes|f", "v|t|4|0|epochs|f")
	eventually(t, m.Session, "SELECT rows_read, rows_written, source_lag, lag_seconds, restarts FROM sys.job_stats", "7|7|0|0|0")
}

func TestLagOfAnIcebergTable(t *testing.T) {
	l, s := laketest.New(t), openSession(t, Config{})
	l.Append(icebergRow(1, "apple"))
	run(t, s, "CREATE SOURCE s WITH (connector = 'iceberg', follow = true, "+l.With()+")")
	run(t, s, "CREATE SINK out FROM s WITH (connector = 'blackhole')")
	run(t, s, "FLUSH")
	run(t, s, "ALTER SINK out PAUSE")
	l.Append(icebergRow(2, "pear"), icebergRow(3, "plum"))
	l.Append(icebergRow(4, "fig"))
	eventually(t, s, lagOfSources, "out|s|1|2|snapshots|t")
	run(t, s, "ALTER SINK out RESUME")
	run(t, s, "FLUSH")
	eventually(t, s, lagOfSources, "out|s|4|0|snapshots|f")
}

func TestAStuckJobShowsItsLag(t *testing.T) {
	printed, stdout := io.Pipe()
	s := openSession(t, Config{Stdout: stdout})
	run(t, s, "CREATE TABLE t (n INTEGER) APPEND ONLY")
	run(t, s, "CREATE SINK stuck FROM t WITH (connector = 'stdout', checkpoint_interval = '1ms')")
	run(t, s, "CREATE SINK fine FROM t WITH (connector = 'blackhole')")
	for range 3 {
		run(t, s, "INSERT INTO t VALUES (1)")
	}
	const query = "SELECT query_name, source_lag, lag_seconds > 0 FROM sys.job_stats ORDER BY 1"
	eventually(t, s, query, "fine|0|f", "stuck|3|t")
	eventually(t, s, "SELECT pending_checkpoint_seconds > 0 FROM sys.job_stats WHERE query_name = 'stuck'", "t")

	go func() { _, _ = io.Copy(io.Discard, printed) }()
	defer printed.Close()
	run(t, s, "FLUSH")
	equalRows(t, run(t, s, query), "fine|0|f", "stuck|0|f")
}

func TestASinkWhoseCommitHangsIsBehind(t *testing.T) {
	outside := &stalling{}
	s := openSession(t, Config{FS: outside, CheckpointInterval: time.Millisecond})
	run(t, s, "CREATE TABLE t (n INTEGER) APPEND ONLY")
	run(t, s, "CREATE SINK out FROM t WITH (connector = 'file', format = 'json', path = '"+t.TempDir()+"')")
	open := outside.shut()
	run(t, s, "INSERT INTO t VALUES (1)")
	eventually(t, s, "SELECT source_lag, lag_seconds > 0.1 FROM sys.job_stats", "0|t")
	open()
	run(t, s, "FLUSH")
	equalRows(t, run(t, s, "SELECT lag_seconds FROM sys.job_stats"), "0")
}

const stuckFunction = "CREATE FUNCTION stuck(n BIGINT) RETURNS BIGINT LANGUAGE plpgsql AS $$ BEGIN WHILE n > 0 LOOP END LOOP; RETURN n; END $$ WITH (timeout = '10 minutes')"

func TestGeneratedRowsThatWaitAreLag(t *testing.T) {
	s := openSession(t, Config{Workers: 1})
	run(t, s, stuckFunction)
	run(t, s, "CREATE SOURCE bid WITH (connector = 'nexmark', table = 'bid', events = 1000)")
	run(t, s, "CREATE MATERIALIZED VIEW bids AS SELECT stuck(price) FROM bid")
	run(t, s, "CREATE MATERIALIZED VIEW series AS SELECT stuck(n) FROM generate_series(1, 1000) n")
	eventually(t, s, "SELECT query_name, source_lag, lag_seconds > 0 FROM sys.job_stats ORDER BY 1", "bids|920|t", "series|NULL|t")
}

func TestAnEarlierPlanLeavesNoSourceBehind(t *testing.T) {
	s, dir := openSession(t, Config{}), t.TempDir()
	for _, name := range []string{"a", "b"} {
		run(t, s, "CREATE SOURCE "+name+" (n INTEGER) WITH (connector = 'file', format = 'json', follow = true, path = '"+dir+"')")
	}
	const define = "CREATE OR REPLACE FUNCTION f() RETURNS TABLE (n INTEGER) LANGUAGE sql AS "
	run(t, s, define+"'SELECT DISTINCT n FROM (SELECT n FROM a UNION ALL SELECT n FROM b) u'")
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT * FROM f()")
	run(t, s, define+"'SELECT DISTINCT n FROM a'")
	run(t, s, "ALTER MATERIALIZED VIEW v REBUILD")
	run(t, s, "FLUSH")
	eventually(t, s, lagOfSources, "v|a|0|0|bytes|f")
}

func TestJobsThatHaveNotRunSinceTheStartHaveOperators(t *testing.T) {
	m, dir := quietMachine(t), t.TempDir()
	appendFile(t, dir, "a.json", "{\"n\": 1}\n")
	m.numbersIn(dir, false)
	for _, sql := range []string{
		"CREATE TABLE t (n INTEGER) APPEND ONLY", "CREATE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN 1 / n",
		"CREATE MATERIALIZED VIEW finished AS SELECT f(n) FROM numbers",
		"CREATE SINK paused AS SELECT f(n) FROM t WITH (connector = 'blackhole')", "FLUSH", "ALTER SINK paused PAUSE",
		"CREATE MATERIALIZED VIEW failed AS SELECT f(n) FROM t", "INSERT INTO t VALUES (0)",
	} {
		m.run("%s", sql)
	}
	eventually(t, m.Session, "SELECT name FROM sys.queries WHERE name <> state")
	const operators = "SELECT query_name, operator_id, name, detail, inputs, functions FROM sys.operators ORDER BY 1, 2"
	before := m.run(operators)
	m.reopen("close")
	equalRows(t, m.run(operators), before...)
	equalRows(t, m.run(lagOfSources), "failed|t|0|1|epochs|t", "finished|numbers|0|0|bytes|f", "paused|t|0|1|epochs|t")
}

func TestDroppingASinkWaitsForASlowCall(t *testing.T) {
	s, dir := openSession(t, Config{Workers: 1}), t.TempDir()
	run(t, s, "CREATE TABLE t (n INT) APPEND ONLY")
	run(t, s, "CREATE FUNCTION slow(n INT) RETURNS INT LANGUAGE javascript AS 'for (const end = Date.now() + 1500; Date.now() < end;); return n' WITH (timeout = '1 minute')")
	run(t, s, "CREATE SINK k AS SELECT slow(n) AS n FROM t WITH (connector = 'file', format = 'json', path = '"+dir+"')")
	run(t, s, "INSERT INTO t VALUES (1)")
	run(t, s, "DROP SINK k")
	equalRows(t, publishedRows(t, dir), `{"n":1}`)
}

func TestASinkWithAStuckFunctionIsDropped(t *testing.T) {
	s, service := openWithService(t, Config{Workers: 1, CheckpointInterval: time.Hour}, "concurrency = 1")
	run(t, s, "CREATE TABLE t (n INT) APPEND ONLY")
	run(t, s, "CREATE SINK k AS SELECT echo(n) FROM t WITH (connector = 'blackhole')")
	run(t, s, "INSERT INTO t VALUES (1)")
	defer service.hold(1)[0].answer()
	run(t, s, "DROP SINK k")
	equalRows(t, run(t, s, "SELECT name FROM sys.operators UNION ALL SELECT name FROM sys.function_pins"))
}

// unpublishing is a disk on which the first rename of a sink's file fails.
type unpublishing struct {
	disk.OS
	failed atomic.Bool
}

func (u *unpublishing) RenameNew(from, to string) error {
	if u.failed.CompareAndSwap(false, true) {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: errors.New("input/output error")}
	}
	return u.OS.RenameNew(from, to)
}

func TestAFailedCheckpointIsCounted(t *testing.T) {
	s := openSession(t, Config{FS: &unpublishing{}, CheckpointInterval: time.Hour})
	run(t, s, "CREATE TABLE t (n INTEGER) APPEND ONLY")
	run(t, s, "CREATE SINK out FROM t WITH (connector = 'file', format = 'json', path = '"+t.TempDir()+"')")
	run(t, s, "INSERT INTO t VALUES (1)")
	_, _ = try(t.Context(), s, "FLUSH") // it may hear of the fault, or of the retry
	eventually(t, s, "SELECT state, error, checkpoint_failures, restarts FROM sys.job_stats", "running|NULL|1|1")
}

func TestHistoryAddsUpAndIsBounded(t *testing.T) {
	s := openSession(t, Config{})
	run(t, s, "CREATE TABLE t (n INTEGER) APPEND ONLY")
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT n FROM t WHERE n % 4 = 0")
	watched := s.engine.runningStatements()[0]
	takeSample := func() { watched.takeSample(s.engine.jobOf(watched)) }
	takeSample()
	run(t, s, "INSERT INTO t SELECT * FROM generate_series(1, 100)")
	run(t, s, "FLUSH")
	takeSample()
	equalRows(t, run(t, s, `SELECT round(sum(rows_in_per_second * took)), round(sum(rows_out_per_second * took))
		FROM (SELECT *, extract(epoch FROM sampled_at - lag(sampled_at) OVER (ORDER BY sampled_at))::FLOAT AS took FROM sys.query_history) h`), "100|25")
	for range keptSamples {
		takeSample()
	}
	equalRows(t, run(t, s, "SELECT query_name, count(*) FROM sys.query_history GROUP BY 1"), "v|450")
	run(t, s, "DROP MATERIALIZED VIEW v")
	equalRows(t, run(t, s, "TABLE sys.query_history"))
}

func TestStatsWithholdPathsAndErrorsFromTheReader(t *testing.T) {
	s, dir := openSession(t, Config{}), t.TempDir()
	appendFile(t, dir, "a.csv", "n\n1\n2\n")
	run(t, s, "CREATE FUNCTION f(n BIGINT) RETURNS BIGINT RETURN 1 / (n - 1) WITH (on_error = 'null')")
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT f(n) FROM '"+filepath.Join(dir, "a.csv")+"'")
	run(t, s, "FLUSH")
	reader := s.engine.NewSessionFor(Reader, nil)
	defer reader.Close()
	eventually(t, reader, lagOfSources, "v|NULL|2|0|bytes|f")
	equalRows(t, run(t, reader, "SELECT errors, last_error FROM sys.function_stats"), "1|NULL")
	equalRows(t, run(t, s, "SELECT errors, last_error FROM sys.function_stats"), "1|division by zero")
}

func TestAProbeThatHangsGivesItsLastFigure(t *testing.T) {
	var p probe[int]
	start, release := func(look func()) { go look() }, make(chan struct{})
	p.refresh(start, func() (int, error) { return 1, nil })
	p.await(t.Context())
	p.due = time.Time{}
	p.refresh(start, func() (int, error) {
		<-release
		return 2, nil
	})
	p.refresh(func(func()) { t.Error("a second look began beside the first") }, nil)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	during := *p.await(impatient)
	close(release)
	if after := *p.await(t.Context()); during != 1 || after != 2 {
		t.Errorf("got %d during the look and %d after it", during, after)
	}
}

func TestEverySystemTableJoinsAndFilters(t *testing.T) {
	promised := map[string]string{
		"sys.functions":           "name, kind, arguments, returns, language, revision, version, author, description, digest, artifact_url, execution",
		"sys.function_revisions":  "name, revision, digest, definition, created_at, created_by",
		"sys.function_pins":       "name, revision, query_id, query_name",
		"sys.function_stats":      "name, revision, rows, errors, seconds, memory_bytes",
		"sys.queries":             "id, name, kind, state, error, sql",
		"sys.rejected_rows":       "query_name, reason, origin, message, data",
		"sys.iceberg_maintenance": "table_name, task, trigger, state, started_at, finished_at, detail",
		"sys.operators":           "*", "sys.checkpoints": "*", "sys.audit_log": "*",
		"information_schema.tables": "*", "information_schema.columns": "*", "information_schema.routines": "*", "information_schema.functions": "*",
	}
	s := openSession(t, Config{})
	run(t, s, "CREATE TABLE t (n INTEGER PRIMARY KEY)")
	run(t, s, "CREATE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN 1 / n WITH (on_error = 'null')")
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT f(n) FROM t")
	run(t, s, "INSERT INTO t VALUES (0), (1)")
	run(t, s, "FLUSH")
	for table, columns := range promised {
		run(t, s, "SELECT "+columns+" FROM "+table)
	}
	for _, table := range SystemTables() {
		columns, rows, err := s.ReadSystemTable(table)
		if err != nil {
			t.Fatal(err)
		}
		var filters []string
		for _, c := range columns {
			filters = append(filters, `a."`+c.Name+`" IS NOT DISTINCT FROM a."`+c.Name+`"`)
		}
		key := `"` + columns[slices.IndexFunc(columns, func(c types.Field) bool { return c.Type == types.Text || c.Name == "memory_limit_bytes" })].Name + `"`
		got := run(t, s, "SELECT count(*) FROM "+table+" a JOIN "+table+" b ON a."+key+" IS NOT DISTINCT FROM b."+key+" WHERE "+strings.Join(filters, " AND "))
		if len(rows) > 0 && got[0] == "0" {
			t.Errorf("%s has %d rows, and none of them joins with itself", table, len(rows))
		}
	}
}
