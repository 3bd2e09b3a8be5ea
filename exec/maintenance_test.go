package exec

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

const maintenanceRuns = "SELECT task, trigger, state FROM sys.iceberg_maintenance ORDER BY started_at"

func appendCommits(l *laketest.Lake, n int) {
	for i := range n {
		l.Append(fmt.Sprintf(`{"id": %d}`, i))
	}
}

func createMonitor(t *testing.T, s *Session, l *laketest.Lake) {
	l.Current()
	run(t, s, "CREATE SOURCE commits WITH (connector = 'iceberg_monitor', poll_interval = '1 hour', "+l.With()+")")
}

func TestCommitsOfOnePollTriggerOneRun(t *testing.T) {
	l, s := laketest.New(t), openSession(t, Config{})
	createMonitor(t, s, l)
	run(t, s, "CREATE MAINTENANCE tidy ON commits (rewrite_data_files WHEN commit_count >= 2) WITH (min_input_files = 2)")
	run(t, s, "FLUSH")
	appendCommits(l, 4)
	for range 3 {
		run(t, s, "FLUSH")
		equalRows(t, run(t, s, maintenanceRuns), "rewrite_data_files|condition|succeeded")
	}
	if snapshots := len(l.Current().Metadata().Snapshots()); snapshots != 5 {
		t.Errorf("the table has %d snapshots, and not four appends and a compaction", snapshots)
	}
}

func TestMaintenanceCountersAndHistoryOutlastRestarts(t *testing.T) {
	l, config := laketest.New(t), Config{DataDir: t.TempDir()}
	s := openSession(t, config)
	createMonitor(t, s, l)
	run(t, s, "CREATE MAINTENANCE tidy ON commits (rewrite_manifests WHEN commit_count = 3)")
	for commits := 1; commits <= 7; commits++ {
		if err := s.engine.Close(); err != nil {
			t.Fatal(err)
		}
		appendCommits(l, 1)
		s = openSession(t, config)
		run(t, s, "FLUSH")
		equalRows(t, run(t, s, "SELECT count(*) FROM sys.iceberg_maintenance"), fmt.Sprint(commits/3))
	}

	backup := filepath.Join(t.TempDir(), "backup")
	run(t, s, "BACKUP TO '"+backup+"'")
	equalRows(t, run(t, openSession(t, Config{DataDir: backup}), "SELECT state FROM sys.queries WHERE name = 'tidy'"), "paused")
}

func TestDefaultMaintenanceTriggers(t *testing.T) {
	l, s := laketest.New(t), openSession(t, Config{})
	createMonitor(t, s, l)
	run(t, s, "CREATE MAINTENANCE tidy ON commits")
	appendCommits(l, 9)
	run(t, s, "FLUSH")
	equalRows(t, run(t, s, maintenanceRuns))
	appendCommits(l, 1)
	run(t, s, "FLUSH")
	equalRows(t, run(t, s, maintenanceRuns),
		"rewrite_data_files|condition|succeeded", "rewrite_manifests|condition|succeeded", "expire_snapshots|condition|succeeded")
}

func TestMaintenanceOfASinkCountsItsCommitsAndEndsAfterIt(t *testing.T) {
	l, s, dir := laketest.New(t), openSession(t, Config{}), t.TempDir()
	appendCommits(l, 2)
	appendFile(t, dir, "in.ndjson", `{"id": 7, "name": "x"}`+"\n")
	run(t, s, "CREATE SINK lake WITH (connector = 'iceberg', "+l.With()+") AS SELECT id, name FROM '"+dir+"/in.ndjson'")
	run(t, s, `CREATE MAINTENANCE tidy ON lake (rewrite_manifests WHEN commit_count = 1, expire_snapshots WHEN commit_count = 1,
		rewrite_data_files WHEN commit_count > 1) WITH (rate_limit = '20ms', poll_interval = '1 hour')`)
	if err := s.engine.WaitForJobs(t.Context()); err != nil {
		t.Fatal(err)
	}
	equalRows(t, run(t, s, maintenanceRuns), "rewrite_manifests|condition|succeeded", "expire_snapshots|condition|succeeded")

	run(t, s, "CREATE MAINTENANCE late ON lake")
	run(t, s, "FLUSH")
	equalRows(t, run(t, s, "SELECT state FROM sys.queries WHERE kind = 'maintenance'"), "finished", "finished")
}

func TestNoOneWaitsForTheMaintenanceOfAFailedSink(t *testing.T) {
	l, s := laketest.New(t), openSession(t, Config{})
	run(t, s, "CREATE TABLE t (id BIGINT) APPEND ONLY")
	run(t, s, "CREATE SINK lake AS SELECT 1 / id AS id FROM t WITH (connector = 'iceberg', "+l.With()+")")
	run(t, s, "CREATE MAINTENANCE tidy ON lake")
	run(t, s, "INSERT INTO t VALUES (0)")
	expectError(t, s.engine.WaitForJobs(t.Context()), sqlerr.DivisionByZero)
}

func TestFailedTaskIsRecordedAndTriedAgain(t *testing.T) {
	l, s := laketest.New(t), openSession(t, Config{})
	createMonitor(t, s, l)
	run(t, s, "CREATE MAINTENANCE tidy ON commits (rewrite_data_files WHEN commit_count >= 2) WITH (min_input_files = 2)")
	run(t, s, "FLUSH")
	appendCommits(l, 2)
	data := filepath.Join(l.Dir, "warehouse")
	files, err := filepath.Glob(data + "/*/events/data/*.parquet")
	if err != nil || len(files) != 2 {
		t.Fatal(files, err)
	}
	rename(t, files[0], data+"/away")
	run(t, s, "FLUSH")
	equalRows(t, run(t, s, "SELECT DISTINCT state, detail LIKE '%.parquet%' FROM sys.iceberg_maintenance"), "failed|t")
	if _, err := try(t.Context(), s, "VACUUM ICEBERG commits WITH (min_input_files = 2)"); err == nil {
		t.Error("VACUUM has compacted a file that is missing")
	}
	rename(t, data+"/away", files[0])
	run(t, s, "FLUSH")
	equalRows(t, run(t, s, "SELECT count(*) FROM sys.iceberg_maintenance WHERE state = 'succeeded'"), "1")

	reader := s.engine.NewSessionFor(Reader, nil)
	equalRows(t, run(t, reader, "SELECT DISTINCT table_name, detail IS NULL FROM sys.iceberg_maintenance"), "db.events|t")
	for _, sql := range []string{"VACUUM ICEBERG commits", "CREATE MAINTENANCE m ON commits", "EXPLAIN CREATE MAINTENANCE m ON commits", "SHOW CREATE MAINTENANCE tidy"} {
		_, err := try(t.Context(), reader, sql)
		expectError(t, err, sqlerr.InsufficientPrivilege)
	}
}

func rename(t *testing.T, from, to string) {
	if err := os.Rename(from, to); err != nil {
		t.Fatal(err)
	}
}

func TestCheckingMaintenanceReachesNoTable(t *testing.T) {
	checker, err := OpenChecker(Config{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer checker.Close()
	check := func(sql string) error {
		node, err := parse(sql)
		if err != nil {
			return err
		}
		return checker.Check(t.Context(), node)
	}
	for _, sql := range []string{
		"CREATE SOURCE commits WITH (connector = 'iceberg_monitor', uri = '" + t.TempDir() + "/none.db', table = 'db.none')",
		"CREATE MAINTENANCE tidy ON commits", "ALTER MAINTENANCE tidy SET (rate_limit = '1m')", "VACUUM ICEBERG commits", "DROP MAINTENANCE tidy",
	} {
		if err := check(sql); err != nil {
			t.Errorf("%s: %v", sql, err)
		}
	}
	expectError(t, check("VACUUM ICEBERG commits (compact)"), sqlerr.UndefinedObject)
}
