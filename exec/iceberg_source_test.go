package exec

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

func icebergRow(id int, name string) string { return fmt.Sprintf(`{"id": %d, "name": %q}`, id, name) }

func TestIcebergFiltersReachQueriesAndJobs(t *testing.T) {
	l, s := laketest.New(t), openSession(t, Config{})
	tasks, err := l.Append(icebergRow(1, "apple")).Scan().PlanFiles(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	l.Append(icebergRow(2, "pear"), icebergRow(3, "plum"))
	if lost, _ := lake.LocalPath(tasks[0].File.FilePath()); os.Remove(lost) != nil {
		t.Fatal("could not remove", lost)
	}
	run(t, s, "CREATE SOURCE s WITH (connector = 'iceberg', "+l.With()+")")
	for i, filter := range []string{"id > 1", "1 < id AND length(name) = 4", "NOT (id < 2 OR name IS NULL)", "id IN (2, 3)", "name LIKE 'p%'", "id = 2 OR name = 'plum'"} {
		query := "SELECT id FROM s WHERE " + filter
		equalRows(t, run(t, s, query), "2", "3")
		run(t, s, fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", i, query))
		run(t, s, "FLUSH")
		equalRows(t, sorted(run(t, s, fmt.Sprint("SELECT * FROM v", i))), "2", "3")
	}
	for _, filter := range []string{"id > 1 OR length(name) = 5", "NOT (id > 1 AND length(name) = 4)", "name NOT LIKE 'p%'", "id NOT IN (2, 3)", "id <> 2"} {
		_, err := try(t.Context(), s, "SELECT id FROM s WHERE "+filter)
		expectError(t, err, sqlerr.UndefinedFile, ".parquet")
	}
	if plan := strings.Join(run(t, s, "EXPLAIN SELECT name FROM s WHERE id > 1"), "\n"); !strings.Contains(plan, "files with") {
		t.Error(plan)
	}
}

func TestAnIcebergJobOutlastsARestartElsewhere(t *testing.T) {
	l, r := laketest.New(t), newRestarter(t, rand.New(rand.NewPCG(1, 1)))
	l.Append(icebergRow(1, "a"), icebergRow(2, "b"))
	t.Chdir(l.Dir)
	const table = "connector = 'iceberg', uri = 'sqlite:///catalog.db', table = 'db.events', follow = true, poll_interval = '1 hour'"
	for _, sql := range []string{
		"CREATE SOURCE log WITH (" + table + ")", "CREATE MATERIALIZED VIEW logged AS SELECT * FROM log",
		"CREATE SOURCE state (id BIGINT PRIMARY KEY, name TEXT) WITH (" + table + ")", "CREATE MATERIALIZED VIEW kept AS SELECT * FROM state", "FLUSH",
	} {
		run(t, r.Session, sql)
	}
	t.Chdir(t.TempDir())
	r.restart()
	l.Append(icebergRow(3, "c"))
	run(t, r.Session, "ALTER SOURCE log SET (poll_interval = '2 hours')")
	run(t, r.Session, "FLUSH")
	equalRows(t, sorted(run(t, r.Session, "SELECT * FROM logged")), "1|a", "2|b", "3|c")
	_, err := try(t.Context(), r.Session, "ALTER SOURCE log SET (snapshot_id = 1)")
	expectError(t, err, sqlerr.DependentObjectsStillExist, "snapshot_id")

	l.Delete(iceberg.EqualTo(iceberg.Reference("id"), int64(1)))
	_, err = try(t.Context(), r.Session, "FLUSH")
	expectError(t, err, sqlerr.FeatureNotSupported, "not an append")
	run(t, r.Session, "ALTER MATERIALIZED VIEW logged REBUILD")
	run(t, r.Session, "FLUSH")
	for _, view := range []string{"logged", "kept"} {
		equalRows(t, sorted(run(t, r.Session, "SELECT * FROM "+view)), "2|b", "3|c")
	}
}

func TestTheRowsOfAnIcebergCommitArriveTogether(t *testing.T) {
	l, s := laketest.New(t), openSession(t, Config{})
	l.Append(icebergRow(25, "a"))
	l.Append(icebergRow(1, "a"), icebergRow(12, "a"))
	run(t, s, `CREATE SOURCE s (id BIGINT, ts AS to_timestamp(id), WATERMARK FOR ts AS ts) WITH (connector = 'iceberg', follow = true, `+l.With()+")")
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT min(id), count(*) FROM TUMBLE(s, ts, INTERVAL '10 seconds') GROUP BY window_start, window_end")
	run(t, s, "FLUSH")
	equalRows(t, sorted(run(t, s, "SELECT * FROM v")), "12|1", "1|1", "25|1")
	// Only the last of these is behind the watermark that the commit meets.
	l.Append(icebergRow(45, "a"), icebergRow(26, "a"), icebergRow(33, "a"), icebergRow(2, "a"))
	run(t, s, "FLUSH")
	equalRows(t, sorted(run(t, s, "SELECT * FROM v")), "12|1", "1|1", "25|2", "33|1", "45|1")
}
