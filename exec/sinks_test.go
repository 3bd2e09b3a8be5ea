package exec

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/kv"
)

// publishedFiles returns what a reader of a sink's directory sees, in the order of the names.
func publishedFiles(t testing.TB, dir string) (names []string, contents map[string]string) {
	contents = map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() || e.Name()[0] == '.' {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		names, contents[name] = append(names, name), string(content)
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return names, contents
}

// publishedRows returns the lines of those files.
func publishedRows(t testing.TB, dir string) (rows []string) {
	names, contents := publishedFiles(t, dir)
	for _, name := range names {
		for line := range strings.Lines(contents[name]) {
			rows = append(rows, strings.TrimSuffix(line, "\n"))
		}
	}
	return rows
}

// pollFiles reads dir again and again until stop, which checks that each file was final when it was first seen.
func pollFiles(t *testing.T, dir string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	first := map[string]string{}
	var polling sync.WaitGroup
	polling.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
			_, contents := publishedFiles(t, dir)
			for name, content := range contents {
				if _, seen := first[name]; !seen {
					first[name] = content
				}
			}
		}
	})
	t.Cleanup(polling.Wait)
	return func() {
		cancel()
		polling.Wait()
		_, last := publishedFiles(t, dir)
		for name, content := range first {
			if last[name] != content {
				t.Errorf("%s was %q, and is %q", name, content, last[name])
			}
		}
	}
}

const barSeparated = "connector = 'file', format = 'csv', delimiter = '|', header = false"

func TestSinksWriteTheAnswerAcrossRestarts(t *testing.T) {
	const windows = "SELECT window_end, k, sum(n) FROM TUMBLE(e, ts, INTERVAL '10 seconds') GROUP BY window_end, k"
	sinks := []struct{ name, query, emit, options string }{
		{"plain", "SELECT n, k FROM e WHERE n % 3 > 0", "", "roll_size = '1kB'"},
		{"divided", "SELECT k, n FROM e", "", "partition_by = 'k', roll_interval = '20ms'"},
		{"windows", windows, "EMIT ON WINDOW CLOSE", "roll_interval = '1 hour'"},
		{"changes", "SELECT k, count(*), max(n) FROM e GROUP BY k", "EMIT CHANGES", "roll_size = '2kB'"},
	}
	forEachSeed(t, 4, func(t *testing.T, _ int, random *rand.Rand) {
		data, in, out := t.TempDir(), t.TempDir(), t.TempDir()
		stopPolling := pollFiles(t, out)
		var s *Session
		n := 0
		for round := range 5 {
			config := shapes[random.IntN(len(shapes))]
			if round%2 == 0 {
				config = Config{Workers: 1 + random.IntN(4), ChunkBytes: 3000}
			}
			config.DataDir = data
			s = openSession(t, config)
			run(t, s, fmt.Sprintf(`CREATE SOURCE IF NOT EXISTS e (n BIGINT, k INT, ts TIMESTAMP, WATERMARK FOR ts AS ts)
				WITH (connector = 'file', path = '%s/*.csv', header = false, epoch_unit = 's', follow = true)`, in))
			for _, k := range sinks {
				run(t, s, fmt.Sprintf("CREATE SINK IF NOT EXISTS %s AS %s %s WITH (%s, path = '%s/%[1]s', checkpoint_interval = '10ms', %[6]s)",
					k.name, k.query, k.emit, barSeparated, out, k.options))
			}
			for range 3 {
				var text strings.Builder
				for range random.IntN(300) {
					n++
					fmt.Fprintf(&text, "%d,%d,%d\n", n, random.IntN(4), n/5)
				}
				appendFile(t, in, "e.csv", text.String())
				time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
			}
			if round < 4 {
				if err := s.engine.Close(); err != nil {
					t.Fatal(err)
				}
			}
		}
		appendFile(t, in, "e.csv", "0,0,1000000\n") // closes every window but its own
		run(t, s, "FLUSH")
		stopPolling()
		for _, k := range sinks {
			got, want := publishedRows(t, filepath.Join(out, k.name)), run(t, s, k.query)
			switch k.name {
			case "changes":
				got, want = fold(t, got), sorted(want)
			case "windows":
				want = sorted(want)[:len(want)-1]
			case "divided":
				got, want = sorted(got), sorted(want)
			}
			sameRows(t, k.query, got, want)
		}
		if staged, _ := filepath.Glob(filepath.Join(out, "*", ".*")); len(staged) > 0 {
			t.Errorf("left behind: %q", staged)
		}
	})
}

func awaitPublished(t *testing.T, dir string, want ...string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); len(publishedRows(t, dir)) < len(want) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	equalRows(t, publishedRows(t, dir), want...)
}

// tableSink returns a session with a table t, and a sink k of it.
func tableSink(t *testing.T, config Config, dir, options string) *Session {
	s := openSession(t, config)
	run(t, s, "CREATE TABLE t (n INT) APPEND ONLY")
	run(t, s, fmt.Sprintf("CREATE SINK k AS SELECT 6 / n FROM t WITH (%s, path = '%s', checkpoint_interval = '10ms', %s)", barSeparated, dir, options))
	return s
}

func TestSinkRollsWithoutMoreInput(t *testing.T) {
	for _, data := range []string{"", t.TempDir()} {
		dir := t.TempDir()
		run(t, tableSink(t, Config{DataDir: data}, dir, "roll_interval = '100ms'"), "INSERT INTO t VALUES (1)")
		awaitPublished(t, dir, "6")
	}
}

func TestSinkWaitsForItsDirectory(t *testing.T) {
	for _, data := range []string{"", t.TempDir()} {
		dir := filepath.Join(t.TempDir(), "out")
		s := tableSink(t, Config{DataDir: data}, dir, "roll_interval = '1ms'")
		run(t, s, "INSERT INTO t VALUES (1)")
		run(t, s, "FLUSH")
		if err := os.Rename(dir, dir+".away"); err != nil {
			t.Fatal(err)
		}
		run(t, s, "INSERT INTO t VALUES (2)")
		for !strings.Contains(strings.Join(run(t, s, "SELECT error FROM sys.queries"), ""), "no such file") {
			time.Sleep(5 * time.Millisecond)
		}
		run(t, s, "INSERT INTO t VALUES (3)")
		if err := os.Rename(dir+".away", dir); err != nil {
			t.Fatal(err)
		}
		awaitPublished(t, dir, "6", "3", "2")
	}
}

func TestSinkThatStopsPublishesWhatItCommitted(t *testing.T) {
	for _, last := range []string{"DROP SINK k", "ALTER SINK k PAUSE", "INSERT INTO t VALUES (0)"} {
		dir := t.TempDir()
		s := tableSink(t, Config{DataDir: t.TempDir()}, dir, "roll_interval = '1 hour'")
		run(t, s, "INSERT INTO t VALUES (1)")
		// Rows reach the staged file at a checkpoint, and the second starts after the first has committed.
		for size, n := 0, 2; size < len("6\n3\n"); time.Sleep(5 * time.Millisecond) {
			if staged, _ := filepath.Glob(filepath.Join(dir, ".*")); len(staged) > 0 {
				content, _ := os.ReadFile(staged[0])
				if size = len(content); size > 0 && n == 2 {
					run(t, s, "INSERT INTO t VALUES (2)")
					n++
				}
			}
		}
		run(t, s, last)
		awaitPublished(t, dir, "6", "3")
	}
}

func TestStdoutSink(t *testing.T) {
	var out bytes.Buffer
	s := openSession(t, Config{Stdout: &out, Workers: 3, BatchRows: 100})
	run(t, s, "CREATE SINK k AS SELECT n FROM generate_series(1, 5000) n WITH (connector = 'stdout', format = 'csv')")
	if err := s.engine.WaitForJobs(t.Context()); err != nil {
		t.Fatal(err)
	}
	sameRows(t, "stdout", strings.Fields(out.String()), append([]string{"n"}, run(t, s, "SELECT generate_series(1, 5000)")...))
}

func TestSinkFailsWhenItsUncommittedFileIsRemoved(t *testing.T) {
	for _, data := range []string{"", t.TempDir()} {
		dir, aside := t.TempDir(), filepath.Join(t.TempDir(), "aside")
		s := tableSink(t, Config{DataDir: data}, dir, "roll_interval = '1 hour'")
		run(t, s, "INSERT INTO t VALUES (1)")
		var staged []string
		for ; len(staged) == 0; time.Sleep(5 * time.Millisecond) {
			staged, _ = filepath.Glob(filepath.Join(dir, ".*"))
		}
		const latest = "SELECT max(checkpoint) FROM sys.checkpoints"
		for seen := run(t, s, latest)[0]; run(t, s, latest)[0] == seen; {
			time.Sleep(5 * time.Millisecond)
		}
		if err := os.Rename(staged[0], aside); err != nil {
			t.Fatal(err)
		}
		run(t, s, "INSERT INTO t VALUES (2)")
		expectError(t, s.engine.WaitForJobs(t.Context()), sqlerr.DataCorrupted, "removed before it was published")
		if err := os.Rename(aside, staged[0]); err != nil {
			t.Fatal(err)
		}
		run(t, s, "ALTER SINK k RESUME")
		run(t, s, "FLUSH")
		equalRows(t, publishedRows(t, dir), "6", "3")
	}
}

func TestSinkStaysOutOfTheStore(t *testing.T) {
	data := t.TempDir()
	s := tableSink(t, Config{DataDir: data}, filepath.Join(data, "out"), "roll_interval = '1 hour'")
	for _, path := range []string{"store", "store/files/x", "artifacts", "out/../UNFINISHED", "BACKUP"} {
		for _, sql := range []string{"CREATE SINK other FROM t WITH (connector = 'file', path = '%s/%s')", "ALTER SINK k SET (path = '%s/%s')", "BACKUP TO '%s/%s'"} {
			_, err := try(t.Context(), s, fmt.Sprintf(sql, data, path))
			expectError(t, err, sqlerr.InvalidParameterValue, "part of the data directory")
		}
	}
}

func TestStdoutSinkRepeatsNoRowWhenItIsMended(t *testing.T) {
	var out bytes.Buffer
	s := openSession(t, Config{Stdout: &out, CheckpointInterval: time.Hour})
	for _, sql := range []string{
		"CREATE TABLE t (n INT) APPEND ONLY", "CREATE FUNCTION f(n INT) RETURNS INT RETURN 6 / n",
		"CREATE SINK k AS SELECT f(n) FROM t WITH (connector = 'stdout', format = 'csv', header = false)",
		"INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)", "INSERT INTO t VALUES (0)", "INSERT INTO t VALUES (7)",
	} {
		run(t, s, sql)
	}
	expectError(t, s.engine.WaitForJobs(t.Context()), sqlerr.DivisionByZero)
	run(t, s, "ALTER SINK k RESUME")
	expectError(t, s.engine.WaitForJobs(t.Context()), sqlerr.DivisionByZero)
	run(t, s, "CREATE OR REPLACE FUNCTION f(n INT) RETURNS INT RETURN n")
	run(t, s, "ALTER SINK k UPGRADE FUNCTIONS")
	run(t, s, "FLUSH")
	equalRows(t, strings.Fields(out.String()), "6", "3", "0", "7")
}

func TestJobsAfterTheFirstReleaseHasClearedTheViews(t *testing.T) {
	config, out := Config{DataDir: t.TempDir()}, t.TempDir()
	s := tableSink(t, config, out, "roll_interval = '1 hour'")
	reopen := func() {
		if err := s.engine.Close(); err != nil {
			t.Fatal(err)
		}
		s = openSession(t, config)
	}
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT n FROM t")
	run(t, s, "CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM v")
	run(t, s, "CREATE SINK of_view FROM v WITH (connector = 'blackhole')")
	run(t, s, "INSERT INTO t VALUES (1)")
	run(t, s, "FLUSH")
	batch := s.engine.store.NewBatch()
	batch.DeletePrefix([]byte{kv.SpaceViews})
	if err := batch.Commit(); err != nil {
		t.Fatal(err)
	}
	reopen()
	run(t, s, "INSERT INTO t VALUES (2)")
	equalRows(t, run(t, s, "SELECT n, sum FROM v, total ORDER BY n"), "1|3", "2|3")
	equalRows(t, run(t, s, "SELECT name FROM sys.queries WHERE state = 'paused'"), "of_view")
	run(t, s, "ALTER SINK of_view RESUME")
	reopen()
	run(t, s, "FLUSH")
	equalRows(t, run(t, s, "SELECT name FROM sys.queries WHERE state <> 'running'"))
	equalRows(t, publishedRows(t, out), "6", "3")
}
