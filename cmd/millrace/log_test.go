//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-sql/millrace/exec/logging"
)

type logLine map[string]any

// parseLog fails unless each line is JSON.
func parseLog(t *testing.T, text string) (lines []logLine) {
	t.Helper()
	for line := range strings.Lines(text) {
		lines = append(lines, nil)
		if err := json.Unmarshal([]byte(line), &lines[len(lines)-1]); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
	}
	return lines
}

// expectLog looks for lines in order, each by the values of some of its keys.
func expectLog(t *testing.T, text string, wanted ...logLine) {
	t.Helper()
	lines := parseLog(t, text)
	for _, want := range wanted {
		i := slices.IndexFunc(lines, func(line logLine) bool {
			for key, value := range want {
				if fmt.Sprint(line[key]) != fmt.Sprint(value) {
					return false
				}
			}
			return true
		})
		if i < 0 {
			t.Fatalf("no %v in its place in:\n%s", want, text)
		}
		lines = lines[i+1:]
	}
}

func TestRunTellsOfStartRecoveryAndShutdown(t *testing.T) {
	p := newPipeline(t, true)
	runUntil := func(staged string) string {
		command, stderr := p.start("--data", "data", "--log-format", "json", "run", "job.sql")
		p.awaitStaged(staged)
		command.must(command.Process.Signal(syscall.SIGTERM))
		command.expectStatus(0)
		return stderr.String()
	}
	p.append("in.csv", "0\n60\n")
	first := runUntil("00:00:00,1\n")
	expectLog(t, first, logLine{"msg": "starting"}, logLine{"msg": "the engine has started", "jobs": 0}, logLine{"msg": "a job has been created", "query": "k"},
		logLine{"msg": "shutting down", "reason": "terminated signal received"},
		logLine{"msg": "a job has stopped for the shutdown", "query": "k", "checkpoint_reason": "stop"}, logLine{"msg": "the engine has stopped"})

	lines := parseLog(t, first)
	p.append("in.csv", "120\n")
	expectLog(t, runUntil("00:01:00,1\n"), logLine{"msg": "a job resumes from its checkpoint", "query": "k", "checkpoint": lines[len(lines)-2]["checkpoint"]},
		logLine{"msg": "the engine has started", "jobs": 1})

	if stderr := p.finish(0, "--data", "data", "-c", "ALTER SINK k PAUSE"); stderr != "" {
		t.Errorf("-c has logged %s", stderr)
	}
}

func TestAFunctionsPrintsAndFailureInTheLog(t *testing.T) {
	p := pipeline{t, t.TempDir()}
	p.append("job.sql", `
		CREATE FUNCTION f(n INTEGER, card TEXT) RETURNS INTEGER LANGUAGE plpgsql AS $$
		BEGIN RAISE LOG 'row %', n; RETURN 1 / (5000 - n); END $$;
		CREATE SINK k AS SELECT f(n, 'argument-' || n) FROM generate_series(1, 5000) n WITH (connector = 'blackhole');`)
	stderr := p.finish(3, "--workers", "1", "--log-format", "json", "run", "job.sql")
	expectLog(t, stderr, logLine{"msg": "LOG: row 1", "query": "k", "function": "f", "revision": 1},
		logLine{"msg": "a job has failed", "level": "ERROR", "query": "k", "function": "f", "revision": 1, "sqlstate": "22012", "operator": "Project"},
		logLine{"msg": logging.Summary, "query": "k", "function": "f", "last": "LOG: row 5000"})
	written, counted := 0, 0.0
	for _, line := range parseLog(t, stderr) {
		if strings.HasPrefix(line["msg"].(string), "LOG: row ") {
			written++
		} else if line["msg"] == logging.Summary {
			counted += line["count"].(float64)
		}
	}
	if written+int(counted) != 5000 || written > 1000 || strings.Contains(stderr, "argument-") {
		t.Errorf("%d lines were written and %v counted in:\n%s", written, counted, stderr)
	}
}

func TestRowsSetAsideInTheLog(t *testing.T) {
	p := pipeline{t, t.TempDir()}
	p.append("job.sql", `
		CREATE FUNCTION f(n INTEGER) RETURNS INTEGER LANGUAGE plpgsql AS $$ BEGIN RETURN 1 / (n - 2); END $$ WITH (on_error = 'null');
		CREATE SINK k AS SELECT f(n) FROM generate_series(1, 3) n WITH (connector = 'blackhole');`)
	expectLog(t, p.finish(0, "--log-format", "json", "run", "job.sql"),
		logLine{"level": "WARN", "query": "k", "function": "f", "revision": 1, "reason": "function", "count": 1})
}

func TestAScriptsErrorInTheLogQuotesNoConstant(t *testing.T) {
	p := pipeline{t, t.TempDir()}
	p.append("job.sql", `CREATE SOURCE s (n INTEGER) WITH (connector = 'kafka', pasword 'hunter2');
		CREATE SOURCE s (n INTEGER) WITH (connector = 'file', path = 'a.json', follow = hunter2);
		SELECT * FROM missing;`)
	stderr := p.finish(3, "--log-format", "json", "-v", "ON_ERROR_STOP=0", "run", "job.sql")
	expectLog(t, stderr, logLine{"error": "syntax error", "line": 1, "column": 64},
		logLine{"error": `invalid value "***" for option "follow": expected one of true, false`, "line": 2},
		logLine{"error": `relation "missing" does not exist`})
	if strings.Contains(stderr, "hunter2") {
		t.Error(stderr)
	}
}

func TestAScriptsFloodOfNoticesIsSummarized(t *testing.T) {
	p := pipeline{t, t.TempDir()}
	p.append("job.sql", `
		CREATE FUNCTION f(n INTEGER) RETURNS INTEGER LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'row %', n; RETURN n; END $$;
		SELECT sum(f(n)) FROM generate_series(1, 5000) n;`)
	// With more workers, any of them may fill the log first.
	expectLog(t, p.finish(0, "--workers", "1", "--log-format", "json", "run", "job.sql"), logLine{"msg": "NOTICE: row 1", "function": "f"}, logLine{"msg": logging.Summary, "function": "f"})
}
