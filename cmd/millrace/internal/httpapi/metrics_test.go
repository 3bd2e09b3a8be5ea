package httpapi

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec"
)

// scrape returns the lines of /metrics that start with a match of pattern after the common prefix, which it cuts.
func (f fixture) scrape(token, pattern string) (lines []string) {
	f.Helper()
	for _, match := range regexp.MustCompile(`(?m)^millrace_((?:`+pattern+`).*)`).FindAllStringSubmatch(f.expect(token, "GET /metrics", "", 200), -1) {
		lines = append(lines, match[1])
	}
	return lines
}

func (f fixture) expectSeries(pattern string, want ...string) {
	f.Helper()
	for _, token := range []string{adminToken, readerToken} {
		if got := f.scrape(token, pattern); !slices.Equal(got, want) {
			f.Errorf("%s with %s: got\n%s\nwant\n%s", pattern, token, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

// startKnownWorkload has two jobs read ten lines, of which one is malformed and one late. The function fails on one more.
func (f fixture) startKnownWorkload() {
	lines := "1,2024-01-01 00:00:01\n2,2024-01-01 00:00:02\nthree,2024-01-01 00:00:03\n0,2024-01-01 00:00:04\n5,2024-01-01 00:01:05\n" +
		"6,2024-01-01 00:01:06\n7,2024-01-01 00:00:07\n8,2024-01-01 00:01:08\n9,2024-01-01 00:02:09\n10,2024-01-01 00:02:10\n"
	path := filepath.Join(f.TempDir(), "events.csv")
	if err := os.WriteFile(path, []byte("n,ts\n"+lines), 0o600); err != nil {
		f.Fatal(err)
	}
	f.sql(fmt.Sprintf(`CREATE SOURCE events (n INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts)
			WITH (connector = 'file', path = '%s', follow = true, on_error = 'skip');
		CREATE FUNCTION inverse(n INTEGER) RETURNS INTEGER RETURN 100 / n WITH (on_error = 'null');
		CREATE MATERIALIZED VIEW minutes AS SELECT window_start, count(*) FROM TUMBLE(events, ts, INTERVAL '1 minute')
			GROUP BY window_start EMIT ON WINDOW CLOSE;
		CREATE SINK inverses AS SELECT inverse(n) FROM events WHERE n < 9 WITH (connector = 'file', path = '%s', format = 'json');
		FLUSH`, path, f.TempDir()), 200)
}

func TestMetricsAndTablesHaveExactCounts(t *testing.T) {
	f := startWith(t, exec.Config{DataDir: t.TempDir(), CheckpointInterval: time.Hour})
	f.startKnownWorkload()
	for range 2 {
		f.expectSeries(`(function|job|source)_.*_total|source_lag_bytes|checkpoint_(failures|duration_seconds_count)|sink_commit.*_count|job_state.* 1$`,
			`checkpoint_duration_seconds_count{query="inverses"} 1`, `checkpoint_duration_seconds_count{query="minutes"} 1`,
			`checkpoint_failures_total{query="inverses"} 0`, `checkpoint_failures_total{query="minutes"} 0`,
			`function_errors_total{function="inverse",revision="1"} 1`,
			`function_rows_total{function="inverse",revision="1"} 7`,
			`function_timeouts_total{function="inverse",revision="1"} 0`,
			`job_late_rows_total{query="inverses"} 0`, `job_late_rows_total{query="minutes"} 1`,
			`job_rejected_rows_total{query="inverses"} 2`, `job_rejected_rows_total{query="minutes"} 1`,
			`job_restarts_total{query="inverses"} 0`, `job_restarts_total{query="minutes"} 0`,
			`job_rows_read_total{query="inverses"} 9`, `job_rows_read_total{query="minutes"} 10`,
			`job_rows_written_total{query="inverses"} 7`, `job_rows_written_total{query="minutes"} 2`,
			`job_state{kind="materialized view",query="minutes",state="running"} 1`, `job_state{kind="sink",query="inverses",state="running"} 1`,
			`sink_commit_duration_seconds_count{query="inverses"} 1`,
			`source_lag_bytes{query="inverses",source="events"} 0`, `source_lag_bytes{query="minutes",source="events"} 0`,
			`source_rows_total{query="inverses",source="events"} 9`, `source_rows_total{query="minutes",source="events"} 10`)
	}
	f.sql(`SELECT concat_ws(' ', query_name, rows_read, rows_written, late_rows, rejected_rows, checkpoints, commits, watermark,
		end_to_end_latency_seconds > 0, last_checkpoint_bytes = (SELECT bytes FROM sys.checkpoints c WHERE c.query_id = j.query_id)) FROM sys.job_stats j`, 200,
		`"minutes 10 2 1 1 1 2024-01-01 00:02:10+00 t t"`, `"inverses 9 7 0 2 1 1 `)
	f.sql(`SELECT concat_ws(' ', name, revision, rows, errors, timeouts) FROM sys.function_stats`, 200, `"inverse 1 7 1 0"`)

	f.expectSeries(`operator_(messages_sent|deserialization_errors)_total\{operator="(Scan|Sink)".*"inverses"`,
		`operator_deserialization_errors_total{operator="Scan",operator_id="4",query="inverses"} 1`,
		`operator_deserialization_errors_total{operator="Sink",operator_id="0",query="inverses"} 0`,
		`operator_messages_sent_total{operator="Scan",operator_id="4",query="inverses"} 9`,
		`operator_messages_sent_total{operator="Sink",operator_id="0",query="inverses"} 7`)
	for _, column := range []string{"messages_received", "messages_sent", "bytes_received", "bytes_sent", "batches_received", "batches_sent"} {
		lines := f.scrape(readerToken, "operator_"+column+`_total.*query="\w`)
		f.sql(fmt.Sprintf("SELECT count(*) = %d AS same FROM sys.operators", len(lines)), 200, "true")
		inTable := f.sql(fmt.Sprintf(`SELECT format('operator_%s_total{operator=%%s,operator_id=%%s,query=%%s} %%s', name, operator_id, query_name, %[1]s)
			FROM sys.operators`, column), 200)
		for _, line := range lines {
			if !strings.Contains(inTable, `"`+strings.ReplaceAll(line, `"`, "")+`"`) {
				t.Errorf("sys.operators lacks %s:\n%s", line, inTable)
			}
		}
	}

	f.sql("DROP SINK inverses; DROP MATERIALIZED VIEW minutes; DROP FUNCTION inverse", 200)
	f.expectSeries(`.*(inverse|minutes|events)`)
}

func TestOneOffQueriesAddNoSeries(t *testing.T) {
	f := start(t)
	const sent = `operator_messages_sent_total\{operator="FunctionScan"`
	f.sql("SELECT sum(n) FROM generate_series(1, 100) AS s (n)", 200)
	before := f.scrape(adminToken, "operator_")
	f.expectSeries("operator_", before...)
	f.expectSeries(sent, `operator_messages_sent_total{operator="FunctionScan",operator_id="",query=""} 100`)
	f.sql("SELECT max(m) FROM generate_series(1, 20) AS other (m)", 200)
	f.expectSeries(sent, `operator_messages_sent_total{operator="FunctionScan",operator_id="",query=""} 120`)
	if after := f.scrape(adminToken, "operator_"); len(after) != len(before) {
		t.Errorf("%d series became %d", len(before), len(after))
	}
}

func TestOverloadsShareTheirSeriesAndAnyNameIsALabel(t *testing.T) {
	f := start(t)
	const name, label = "\"a\"\"} 1\n\\é\"", `"a\"} 1\n\\é"`
	f.sql(fmt.Sprintf(`CREATE FUNCTION %s(n INTEGER) RETURNS INTEGER RETURN n; CREATE FUNCTION %[1]s(s TEXT) RETURNS TEXT RETURN s;
		SELECT %[1]s(1); SELECT %[1]s('x'::TEXT); CREATE MATERIALIZED VIEW %[1]s AS VALUES (1), (2), (3); FLUSH`, name), 200)
	f.expectSeries(`function_(rows|duration_seconds_count|duration.*Inf)|job_rows_read`,
		`function_duration_seconds_bucket{function=`+label+`,revision="1",le="+Inf"} 2`,
		`function_duration_seconds_count{function=`+label+`,revision="1"} 2`,
		`function_rows_total{function=`+label+`,revision="1"} 2`,
		`job_rows_read_total{query=`+label+`} 3`)
}

func TestAScrapeDoesNotWaitForAStuckJob(t *testing.T) {
	printed, stdout := io.Pipe()
	f := startWith(t, exec.Config{Stdout: stdout})
	defer printed.Close()
	f.sql("CREATE TABLE t (n INTEGER) APPEND ONLY; CREATE SINK stuck FROM t WITH (connector = 'stdout')", 200)
	f.sql("INSERT INTO t VALUES (1)", 200)
	if _, err := printed.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	f.sql("INSERT INTO t VALUES (2)", 200)
	f.expectSeries("source_lag_epochs", `source_lag_epochs{query="stuck",source="t"} 2`)
}

func TestTheManualListsEveryMetric(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range slices.Concat(functionMetrics, jobMetrics, sourceMetrics, operatorMetrics, storageMetrics,
		[]metric{functionDuration, checkpointDuration, commitDuration}) {
		if !strings.Contains(string(page), "`millrace_"+m.name+"`") {
			t.Errorf("docs/metrics.md lacks millrace_%s", m.name)
		}
	}
}
