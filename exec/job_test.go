package exec

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
)

func quietMachine(t *testing.T) *machine {
	return newMachine(t, rand.New(rand.NewPCG(1, 2)), Config{CheckpointInterval: time.Hour})
}

func (m *machine) fails(code sqlerr.Code, sql string, parts ...string) {
	m.t.Helper()
	_, err := try(m.t.Context(), m.Session, sql)
	expectError(m.t, err, code, parts...)
}

func (m *machine) expectStates(want ...string) {
	m.t.Helper()
	equalRows(m.t, m.run("SELECT name, state FROM sys.queries ORDER BY name"), want...)
}

// storedBytes returns the size of the values in a space of the store.
func (m *machine) storedBytes(space kv.Space) (bytes int) {
	m.t.Helper()
	if err := m.engine.store.Scan([]byte{space}, func(_, value []byte) error {
		bytes += len(value)
		return nil
	}); err != nil {
		m.t.Fatal(err)
	}
	return bytes
}

func (m *machine) numbersIn(dir string, follow bool) {
	m.run("CREATE SOURCE numbers (n INTEGER) WITH (connector = 'file', path = '%s', format = 'json', follow = %t)", dir, follow)
}

func move(t *testing.T, from, to string) {
	t.Helper()
	if err := os.Rename(from, to); err != nil {
		t.Fatal(err)
	}
}

func TestFinishedJobLeavesItsInputAlone(t *testing.T) {
	m, dir := quietMachine(t), t.TempDir()
	appendFile(t, dir, "a.json", "{\"n\": 1}\n")
	appendFile(t, dir, "b.json", "{\"n\": 2}\n")
	m.numbersIn(dir, false)
	m.run("CREATE TABLE t (n INTEGER)")
	m.run("CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM numbers")
	m.run("CREATE MATERIALIZED VIEW partly AS SELECT sum(n) AS n FROM numbers UNION ALL SELECT n FROM t")
	m.run("FLUSH")
	move(t, filepath.Join(dir, "a.json"), filepath.Join(dir, "_a.json"))
	appendFile(t, dir, "b.json", "{\"n\": 10}\n")
	m.reopen("power cut")

	m.expectStates("partly|running", "total|finished")
	m.run("INSERT INTO t VALUES (7)")
	equalRows(t, m.run("SELECT * FROM partly"), "3", "7")
	m.fails(sqlerr.ObjectNotInRequiredState, "ALTER MATERIALIZED VIEW total REBUILD", "a.json", "no longer all there")
	equalRows(t, m.run("SELECT * FROM total"), "3")

	move(t, filepath.Join(dir, "_a.json"), filepath.Join(dir, "a.json"))
	m.run("ALTER MATERIALIZED VIEW total REBUILD")
	m.reopen("power cut")
	equalRows(t, m.run("SELECT * FROM total"), "13")
}

func TestFollowedFilesResumeAcrossRotation(t *testing.T) {
	m, dir := quietMachine(t), t.TempDir()
	path := filepath.Join(dir, "n.json")
	appendFile(t, dir, "n.json", "{\"n\": 1}\n")
	m.numbersIn(path, true)
	m.run("CREATE MATERIALIZED VIEW v AS SELECT n FROM numbers")
	m.run("FLUSH")
	appendFile(t, dir, "n.json", "{\"n\": 2}\n")
	move(t, path, path+".1")
	appendFile(t, dir, "n.json", "{\"n\": 3}\n")
	m.reopen("kill")
	equalRows(t, sorted(m.run("SELECT * FROM v")), "1", "2", "3")
	m.fails(sqlerr.ObjectNotInRequiredState, "ALTER MATERIALIZED VIEW v REBUILD", "n.json")
	equalRows(t, sorted(m.run("SELECT * FROM v")), "1", "2", "3")
}

func TestFollowedFileThatWasReplacedIsReported(t *testing.T) {
	m, dir := quietMachine(t), t.TempDir()
	appendFile(t, dir, "n.json", "{\"n\": 1}\n")
	m.numbersIn(dir, true)
	m.run("CREATE MATERIALIZED VIEW v AS SELECT n FROM numbers")
	m.run("FLUSH")
	m.run("ALTER MATERIALIZED VIEW v PAUSE")
	if err := os.WriteFile(filepath.Join(dir, "n.json"), []byte("{\"n\": 2}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	m.config.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	m.reopen("close")
	m.run("ALTER MATERIALIZED VIEW v RESUME")
	if equalRows(t, m.run("SELECT * FROM v"), "1", "2"); !strings.Contains(log.String(), "n.json was truncated or replaced") {
		t.Errorf("the log has %q", log.String())
	}
}

func TestFaultsOfAFile(t *testing.T) {
	m, dir := quietMachine(t), t.TempDir()
	m.config.ChunkBytes = 1
	m.reopen("close")
	path := filepath.Join(dir, "n.json")
	appendFile(t, dir, "n.json", "{\"n\": 1}\n")
	m.numbersIn(dir, true)
	m.run("CREATE MATERIALIZED VIEW v AS SELECT n FROM numbers")
	m.run("CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM v")
	m.run("FLUSH")

	// A lasting fault is stored.
	appendFile(t, dir, "n.json", "{\"n\": 2}\n{\"n\": x}\n")
	m.fails(sqlerr.InvalidTextRepresentation, "FLUSH", "line 3 of")
	m.reopen("power cut")
	m.fails(sqlerr.InvalidTextRepresentation, "SELECT * FROM total", "materialized view v has failed", "line 3 of")

	// Without follow, the file must stay as it was read.
	// No statement turns it off, but only with it could the checkpoint be placed within the file.
	if err := m.engine.catalog.Update(func(tx *catalog.Tx) error {
		source := *tx.Relation("numbers")
		source.Definition = strings.Replace(source.Definition, "follow = true", "follow = false", 1)
		tx.PutRelation(&source)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	appendFile(t, dir, "_other.json", "{\"n\": 8}\n{\"n\": 9}\n")
	move(t, filepath.Join(dir, "_other.json"), path)
	m.run("ALTER MATERIALIZED VIEW v RESUME")
	m.fails(sqlerr.ObjectNotInRequiredState, "SELECT * FROM v", "no longer holds the rows")

	// One that is missing may come back.
	move(t, path, filepath.Join(dir, "_gone.json"))
	appendFile(t, dir, "o.json", "{\"n\": 100}\n")
	m.run("ALTER MATERIALIZED VIEW v RESUME")
	m.fails(sqlerr.UndefinedFile, "SELECT * FROM total", "is being retried", "n.json")
	m.expectStates("total|running", "v|running")
	appendFile(t, dir, "_mended.json", "{\"n\": 1}\n{\"n\": 2}\n{\"n\": 3}\n")
	move(t, filepath.Join(dir, "_mended.json"), path)
	if err := m.engine.WaitForJobs(t.Context()); err != nil {
		t.Fatal(err)
	}
	equalRows(t, m.run("SELECT * FROM total"), "106")
}

func TestChangelogIsKeptOnlyForWhoNeedsIt(t *testing.T) {
	m := &machine{t: t, Session: openSession(t, Config{DataDir: t.TempDir()})}
	write := func() {
		for range 8 {
			m.run("INSERT INTO t SELECT repeat('x', 1000) FROM generate_series(1, 1000)")
		}
	}
	m.run("CREATE TABLE t (s TEXT)")
	if write(); m.storedBytes(kv.SpaceLogs) > 0 {
		t.Error("a table without readers has a changelog")
	}
	m.run("CREATE MATERIALIZED VIEW v AS SELECT count(s) FROM t")
	m.run("ALTER MATERIALIZED VIEW v PAUSE")
	write()
	m.run("ALTER MATERIALIZED VIEW v RESUME")
	equalRows(t, m.run("SELECT * FROM v"), "16000")
	m.run("FLUSH")
	if left := m.storedBytes(kv.SpaceLogs); left > 2<<20 {
		t.Errorf("%d bytes of changelog are left after a checkpoint", left)
	}
	m.run("ALTER MATERIALIZED VIEW v REBUILD")
	m.run("DROP MATERIALIZED VIEW v")
	for _, space := range []kv.Space{kv.SpaceLogs, kv.SpaceJobs, kv.SpaceViews, kv.SpaceUndo, kv.SpaceState} {
		if left := m.storedBytes(space); left > 0 {
			t.Errorf("%d bytes are left in space %c", left, space)
		}
	}
}

func TestOnlyAChangeIsCheckpointed(t *testing.T) {
	m := quietMachine(t)
	m.run("CREATE TABLE t (n INTEGER)")
	m.run("CREATE MATERIALIZED VIEW v AS SELECT n FROM t")
	for _, sql := range []string{"INSERT INTO t VALUES (1)", "FLUSH", "SELECT * FROM v", "FLUSH"} {
		m.run("%s", sql)
	}
	equalRows(t, m.run("SELECT checkpoint, reason FROM sys.checkpoints"), "1|start", "2|flush")
}

func TestPausedByOptionOrByTerminate(t *testing.T) {
	m := quietMachine(t)
	m.run("CREATE TABLE t (n INTEGER)")
	m.run("CREATE MATERIALIZED VIEW a AS SELECT n FROM t")
	m.run("CREATE MATERIALIZED VIEW b AS SELECT n FROM a")
	m.run("INSERT INTO t VALUES (1)")
	m.run("TERMINATE %s", m.run("SELECT id FROM sys.queries WHERE name = 'b'")[0])
	m.config.Paused = true
	m.reopen("close")
	m.expectStates("a|paused", "b|paused")
	m.run("INSERT INTO t VALUES (2)")

	var notices []string
	listener := m.engine.NewSession(func(n Notice) { notices = append(notices, n.Message) })
	if equalRows(t, run(t, listener, "SELECT * FROM a"), "1"); !strings.Contains(fmt.Sprint(notices), "materialized view a is paused") {
		t.Errorf("got the notices %q", notices)
	}
	m.config.Paused = false
	m.reopen("close")
	m.expectStates("a|running", "b|paused")
	equalRows(t, m.run("SELECT (SELECT count(*) FROM a), count(*) FROM b"), "2|1")
}

func TestLiveReaderStaysAttached(t *testing.T) {
	m := quietMachine(t)
	m.run("CREATE TABLE t (n INTEGER)")
	m.run("INSERT INTO t VALUES (0), (1)")
	m.run("CREATE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN n * 10")
	m.run("CREATE MATERIALIZED VIEW v AS SELECT f(n) FROM t")
	live := mustStart(t, m.Session, "SELECT * FROM v EMIT CHANGES")
	defer live.Close()
	expectRows(t, live, "+|0", "+|10")
	m.run("ALTER MATERIALIZED VIEW v PAUSE")
	m.run("INSERT INTO t VALUES (2)")
	m.run("ALTER MATERIALIZED VIEW v RESUME")
	expectRows(t, live, "+|20")
	m.run("CREATE OR REPLACE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN n * n * 5")
	m.run("ALTER MATERIALIZED VIEW v REBUILD")
	m.run("INSERT INTO t VALUES (3)")
	expectRows(t, live, "-|10", "+|5", "+|45")
}

func TestWindowsOverAViewCloseAfterACrash(t *testing.T) {
	m := quietMachine(t)
	m.run("CREATE TABLE t (ts TIMESTAMP, WATERMARK FOR ts AS ts) APPEND ONLY")
	m.run("CREATE MATERIALIZED VIEW a AS SELECT ts FROM t")
	m.run("CREATE MATERIALIZED VIEW b AS SELECT count(*) FROM TUMBLE(a, ts, INTERVAL '10 s') GROUP BY window_end EMIT ON WINDOW CLOSE")
	for i, second := range []int{1, 2, 11, 3, 12, 13, 21} {
		if m.run("INSERT INTO t VALUES ('2024-01-01 00:00:%02d')", second); i%3 == 2 {
			m.run("FLUSH")
		}
		m.reopen("power cut")
	}
	equalRows(t, m.run("SELECT * FROM b"), "2", "3")
	equalRows(t, m.run("SELECT query_name, reason FROM sys.rejected_rows"), "b|late")
}

func TestBadLineCostsAViewInMemoryNoRows(t *testing.T) {
	m, dir := &machine{t: t, Session: openSession(t, Config{CheckpointInterval: 10 * time.Millisecond})}, t.TempDir()
	appendFile(t, dir, "a.json", "{\"n\": 1}\n")
	m.numbersIn(dir, true)
	m.run("CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM numbers")
	for m.run("SELECT * FROM v")[0] != "1" {
		time.Sleep(5 * time.Millisecond)
	}
	// The second checkpoint from now starts after the row, and only a change brings one about.
	const latest = "SELECT max(checkpoint) FROM sys.checkpoints"
	for range 2 {
		for seen := m.run(latest)[0]; m.run(latest)[0] == seen; time.Sleep(5 * time.Millisecond) {
			appendFile(t, dir, "b.json", "{\"n\": 0}\n")
		}
	}
	move(t, filepath.Join(dir, "a.json"), filepath.Join(t.TempDir(), "a.json"))
	appendFile(t, dir, "b.json", "bad\n{\"n\": 2}\n")
	expectError(t, m.engine.WaitForJobs(t.Context()), sqlerr.InvalidTextRepresentation)
	m.run("ALTER SOURCE numbers SET (on_error = 'skip')")
	m.run("FLUSH")
	equalRows(t, m.run("SELECT * FROM v"), "3")
}

func TestFailureNamesTheStatementsThatMendIt(t *testing.T) {
	m := quietMachine(t)
	m.run("CREATE TABLE t (n INTEGER)")
	m.run("CREATE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN 1 / n")
	m.run(`CREATE MATERIALIZED VIEW "V" AS SELECT f(n) FROM t`)
	m.run("FLUSH")
	m.run("INSERT INTO t VALUES (0)")
	hint := sqlerr.From(m.engine.WaitForJobs(t.Context())).Hint
	for _, action := range []string{"RESUME", "UPGRADE FUNCTIONS", "REBUILD"} {
		if !strings.Contains(hint, `ALTER MATERIALIZED VIEW "V" `+action) {
			t.Errorf("the hint %q lacks %s", hint, action)
		}
	}
}
