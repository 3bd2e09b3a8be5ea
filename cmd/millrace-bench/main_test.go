package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for millrace, answering 1 to everything.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (os.Args[1] == "--csv" || os.Args[1] == "--json") {
		os.Stdout.WriteString("1\n")
		return
	}
	m.Run()
}

// liveRunner stands in for a peer whose every live query has no rows.
const liveRunner = `while read -r request; do
	output=${request##*'"output":"'}
	[ "$output" = '"}' ] || echo op >"${output%'"}'}"
	echo '{"wall_seconds": 2, "cpu_seconds": 3}'
done`

// batchRunner stands in for a peer whose every job has no rows.
const batchRunner = `[ $2 = version ] && exit
request=$(cat)
timings=${request##*'"timings":"'}
echo '[{"wall_seconds": 2}, {"wall_seconds": 2}]' >"${timings%'"}'}"`

func TestRun(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	for _, c := range []struct {
		name, python, jobs, engines, timeout, wantReport, wantErr string
	}{
		{name: "agreement", python: "echo 1", jobs: "startup", engines: "millrace,duckdb", wantReport: "1 row, equal"},
		{name: "mismatch", python: "echo 2", jobs: "startup", engines: "millrace,duckdb", wantReport: "answers differ", wantErr: `1 extra, first ["2"]`},
		{name: "unsteady answer", python: "echo $$", jobs: "startup", engines: "millrace,duckdb", wantReport: "failed", wantErr: "differs from the warm-up"},
		{name: "missing peers", python: "echo no module >&2; exit 1", jobs: "filter,q0", wantReport: "not installed: no module"},
		{name: "live", python: liveRunner, jobs: "q0,q6", wantReport: "| q0 | Flink | 0.00 | 2.000 s | 3.000 s |"},
		{name: "live, unsupported", python: liveRunner, jobs: "q6", wantReport: "cannot run it"},
		{name: "live, failing", python: `[ $2 = version ] || { echo no heap >&2; exit 1; }`, jobs: "q0", wantErr: "no heap"},
		{name: "live, slow", python: `[ $2 = version ] || exec sleep 60`, jobs: "q0", timeout: "1s", wantReport: "timed out"},
		{name: "loop", jobs: "collatz", wantReport: "| collatz | rust |", wantErr: "compared with Native Go"},
		{name: "extended job", python: "echo 1", jobs: "startup_sql", engines: "millrace,duckdb", wantReport: "1 row, equal"},
		{name: "state", jobs: "many_groups", wantReport: "| many_groups | Limited memory |"},
		{name: "overhead", jobs: "metered_scan", wantReport: "7 pairs of adjacent runs"},
		{name: "reader", python: batchRunner, jobs: "read_wide_csv", wantReport: "answers differ", wantErr: "1 missing"},
		{name: "writer", python: batchRunner, jobs: "write_narrow_csv_gz", wantReport: "| write_narrow_csv_gz | DuckDB | 0.00 | 2.000 s |"},
		{name: "format that DuckDB lacks", python: batchRunner, jobs: "write_nested_avro", wantReport: "1 row, not compared"},
		{name: "iceberg", python: batchRunner, jobs: "iceberg_partitions", wantReport: "answers differ", wantErr: "1 missing"},
		{name: "scaling", jobs: "scaled_filter", wantReport: "| scaled_filter | "},
		{name: "wide", python: batchRunner, jobs: "ten_rows", wantReport: "answers differ", wantErr: "1 missing"},
		{name: "unknown job", jobs: "nothing", wantErr: `unknown job "nothing"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			peers := t.TempDir()
			if err := os.Mkdir(filepath.Join(peers, "bin"), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(peers, "bin", "python"), []byte("#!/bin/sh\n"+c.python), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(os.Mkdir(filepath.Join(peers, "envs"), 0o700), os.Symlink(peers, filepath.Join(peers, "envs", "pyiceberg"))); err != nil {
				t.Fatal(err)
			}
			var report strings.Builder
			err := run(t.Context(), []string{
				"-millrace", os.Args[0], "-peers", peers, "-cache", t.TempDir(),
				"-definitions", "../../testdata/bench", "-jobs", c.jobs, "-rows", "10", "-repeats", "1",
				"-engines", cmp.Or(c.engines, "millrace,duckdb,flink"), "-loops", "../../testdata/loops", "-state", "../../testdata/state", "-shapes", "../../testdata/shapes",
				"-scaling", "../../testdata/scaling", "-cluster", "../../testdata/cluster", "-wide", "../../testdata/wide",
				"-overhead", "../../testdata/overhead", "-nexmark", "../../testdata/nexmark", "-events", "10", "-timeout", cmp.Or(c.timeout, "1m"),
			}, &report, io.Discard)
			if (err != nil) != (c.wantErr != "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
				t.Errorf("got error %v, want %q", err, c.wantErr)
			}
			if !strings.Contains(report.String(), c.wantReport) {
				t.Errorf("no %q in:\n%s", c.wantReport, &report)
			}
		})
	}
}
