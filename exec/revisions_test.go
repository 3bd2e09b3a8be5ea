package exec

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// whileRunning calls each step over and over, in a session of its own, until work has returned.
func whileRunning(t *testing.T, s *Session, work func(), steps ...func(s *Session, turn int) error) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	for _, step := range steps {
		running.Go(func() {
			own := s.engine.NewSession(nil)
			for turn := 0; ctx.Err() == nil; turn++ {
				if err := step(own, turn); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	work()
}

func repeating(t *testing.T, sql string) func(*Session, int) error {
	return func(s *Session, _ int) error {
		_, err := try(t.Context(), s, sql)
		return err
	}
}

func TestAnUpgradeUnderLoadGivesEachRowOneRevision(t *testing.T) {
	const upgrades = 8
	for _, dir := range []string{"", t.TempDir()} {
		s := openSession(t, Config{DataDir: dir, Workers: 3, BatchRows: 16})
		run(t, s, "CREATE TABLE t (id INT PRIMARY KEY)")
		run(t, s, "CREATE FUNCTION stamp(id INT) RETURNS INT IMMUTABLE RETURN 1")
		run(t, s, "CREATE FUNCTION nested(id INT) RETURNS INT RETURN stamp(id)")
		run(t, s, "CREATE MATERIALIZED VIEW stamped AS SELECT id, stamp(id), nested(id) FROM t")
		run(t, s, "CREATE MATERIALIZED VIEW counts AS SELECT stamp, count(*) FROM stamped GROUP BY stamp")
		whileRunning(t, s, func() {
			for revision := 2; revision <= upgrades; revision++ {
				run(t, s, fmt.Sprintf("CREATE OR REPLACE FUNCTION stamp(id INT) RETURNS INT IMMUTABLE RETURN %d", revision))
				run(t, s, "ALTER MATERIALIZED VIEW stamped UPGRADE FUNCTIONS")
				run(t, s, fmt.Sprintf("INSERT INTO t VALUES (-%d)", revision))
			}
		}, func(s *Session, turn int) error {
			_, err := try(t.Context(), s, fmt.Sprintf("INSERT INTO t SELECT %d + g FROM generate_series(0, 49) g", 50*turn))
			if err == nil {
				_, err = try(t.Context(), s, fmt.Sprintf("DELETE FROM t WHERE id = %d", 7*turn))
			}
			return err
		}, repeating(t, "VACUUM FUNCTIONS KEEP 1"))

		equalRows(t, run(t, s, "SELECT id FROM t FULL JOIN stamped USING (id) GROUP BY id HAVING count(*) <> 1 OR count(stamp) <> count(t.id)"))
		equalRows(t, run(t, s, "SELECT * FROM stamped WHERE stamp <> nested OR id < 0 AND stamp <> -id"))
		equalRows(t, run(t, s, "SELECT id FROM stamped WHERE id >= 0 QUALIFY stamp < lag(stamp) OVER (ORDER BY id)"))
		equalRows(t, sorted(run(t, s, "SELECT * FROM counts")), sorted(run(t, s, "SELECT stamp, count(*) FROM stamped GROUP BY stamp"))...)
		run(t, s, "DELETE FROM t")
		equalRows(t, run(t, s, "SELECT * FROM counts"))
	}
}

func TestVacuumRacesNothing(t *testing.T) {
	dir, backups := t.TempDir(), t.TempDir()
	s := openSession(t, Config{DataDir: dir})
	// Few bodies take turns, so that a CREATE often needs the very artifact that a vacuum finds unused.
	replace := func(turn int) string {
		return fmt.Sprintf("CREATE OR REPLACE FUNCTION f() RETURNS INT RETURN %d", turn%3)
	}
	run(t, s, replace(0))
	whileRunning(t, s, func() {
		for turn := range 5 {
			run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT f()")
			backup := filepath.Join(backups, fmt.Sprint(turn))
			run(t, s, fmt.Sprintf("BACKUP TO '%s'", backup))
			run(t, s, "ALTER MATERIALIZED VIEW v UPGRADE FUNCTIONS")
			run(t, s, "DROP MATERIALIZED VIEW v")
			expectArtifacts(t, openSession(t, Config{DataDir: backup}).engine)
		}
	}, func(s *Session, turn int) error {
		_, err := try(t.Context(), s, replace(turn))
		return err
	}, func(s *Session, _ int) error {
		if _, err := try(t.Context(), s, "ALTER FUNCTION f ROLLBACK"); err != nil && sqlerr.From(err).Code != sqlerr.ObjectNotInRequiredState {
			return err
		}
		return nil
	}, repeating(t, "SELECT f()"), repeating(t, "VACUUM FUNCTIONS KEEP 1"))
	expectArtifacts(t, s.engine)

	artifacts := filepath.Join(dir, "artifacts")
	appendFile(t, artifacts, ".partial-crashed", "half")
	appendFile(t, artifacts, "README", "not ours")
	run(t, s, "VACUUM FUNCTIONS KEEP 1")
	entries, err := os.ReadDir(artifacts)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	equalRows(t, names, sorted(append(run(t, s, "SELECT digest FROM sys.functions"), "README"))...)
}

func expectArtifacts(t *testing.T, e *Engine) {
	t.Helper()
	err := e.catalog.Revisions(func(f *catalog.Function) {
		if _, err := e.artifacts.Get(f.Digest); err != nil {
			t.Errorf("revision %d: %v", f.Revision, err)
		}
	})
	if err != nil {
		t.Error(err)
	}
}

func TestFunctionsAreVacuumedUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openSession(t, Config{})
		for revision := range 12 {
			run(t, s, fmt.Sprintf("CREATE OR REPLACE FUNCTION f() RETURNS INT RETURN %d", revision))
		}
		time.Sleep(2 * time.Minute)
		equalRows(t, run(t, s, "SELECT min(revision), count(*) FROM sys.function_revisions"), "3|10")
	})
}

func TestPinsOutliveTheEngine(t *testing.T) {
	s := openSession(t, Config{DataDir: t.TempDir()})
	dir := followedNumbers(t, s)
	run(t, s, "CREATE FUNCTION f(n INT) RETURNS INT RETURN n * 10")
	run(t, s, "CREATE FUNCTION g(n INT) RETURNS INT RETURN f(n)")
	run(t, s, "ALTER SOURCE numbers ADD COLUMN m AS g(n)")
	run(t, s, "CREATE VIEW through AS SELECT m FROM numbers")
	run(t, s, `CREATE MATERIALIZED VIEW "Sums" AS SELECT sum(m) FROM through`)
	run(t, s, "CREATE OR REPLACE FUNCTION f(n INT) RETURNS INT RETURN n * 100")
	run(t, s, "VACUUM FUNCTIONS KEEP 1")

	s = reopenWith(t, s, func(*catalog.Tx) {})
	const move = `ALTER MATERIALIZED VIEW "Sums" UPGRADE FUNCTIONS`
	if notices := s.engine.StartNotices(); len(notices) != 1 || !strings.HasSuffix(notices[0].Message, "keeps revision 1 until "+move) {
		t.Errorf("the notices are %v", notices)
	}
	appendFile(t, dir, "n.json", "{\"n\": 2}\n")
	run(t, s, "FLUSH")
	run(t, s, move)
	run(t, s, "ALTER SOURCE numbers SET (on_error = 'skip')")

	s = reopenWith(t, s, func(*catalog.Tx) {})
	appendFile(t, dir, "n.json", "broken\n{\"n\": 3}\n")
	run(t, s, "FLUSH")
	equalRows(t, run(t, s, `SELECT * FROM "Sums"`), "330")
	equalRows(t, run(t, s, "SELECT name, revision FROM sys.function_pins"), "f|2", "g|1")
	if notices := s.engine.StartNotices(); len(notices) > 0 {
		t.Errorf("the notices are %v", notices)
	}
}

func TestListingFunctionsLoadsNone(t *testing.T) {
	dir := t.TempDir()
	s := openSession(t, Config{DataDir: dir})
	run(t, s, "CREATE FUNCTION f() RETURNS INT LANGUAGE javascript AS 'return 1'")
	s = reopenWith(t, s, func(*catalog.Tx) {})
	// Whatever tried to load the function would fail.
	if err := os.RemoveAll(filepath.Join(dir, "artifacts")); err != nil {
		t.Fatal(err)
	}
	for _, sql := range []string{
		"SHOW FUNCTIONS", "SHOW CREATE FUNCTION f", "TABLE sys.functions", "TABLE sys.function_revisions",
		"TABLE information_schema.routines", "TABLE information_schema.functions",
	} {
		if rows := run(t, s, sql); len(rows) != 1 {
			t.Errorf("%s gave %q", sql, rows)
		}
	}
	equalRows(t, run(t, s, "TABLE sys.function_stats"))
	_, err := try(t.Context(), s, "SELECT f()")
	expectError(t, err, sqlerr.IOError, "could not read artifact")
}

func TestWritesRaceAddedColumns(t *testing.T) {
	s := openSession(t, Config{})
	run(t, s, "CREATE TABLE t AS SELECT 0 AS n")
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT * FROM t")
	var want []string
	whileRunning(t, s, func() {
		for i := range 20 {
			run(t, s, fmt.Sprintf("ALTER TABLE t ADD c%d INT DEFAULT -1", i))
			run(t, s, fmt.Sprintf("UPDATE t SET c%d = %[1]d", i))
			want = append(want, fmt.Sprint(i))
		}
	}, repeating(t, "UPDATE t SET n = n + 1"))
	equalRows(t, run(t, s, "SELECT * FROM t"), run(t, s, "SELECT * FROM v")[0]+"|"+strings.Join(want, "|"))
}

// Whatever lies under a call, a view is right before an upgrade, and after one gives back all that it had.
func TestEveryShapeSurvivesAnUpgrade(t *testing.T) {
	queries := []string{
		"SELECT f(n) FROM (SELECT n FROM t ORDER BY id LIMIT 5) AS x",
		"SELECT f(n) FROM (SELECT DISTINCT ON (k) n FROM t ORDER BY k, id) AS x",
		"SELECT f(n) FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY id) <= 2",
		"SELECT f((sum(n) OVER (PARTITION BY k ORDER BY id))::INT) FROM t",
		"SELECT max(f(n)) OVER (PARTITION BY f(k)) FROM t",
		"SELECT f(count(*)::INT) FROM t GROUP BY ROLLUP (k, n) HAVING f(max(n)) > 0",
		"SELECT f(n) FROM (SELECT n FROM t UNION ALL SELECT k FROM u) AS x",
		"SELECT f(n) FROM (SELECT n FROM t EXCEPT ALL SELECT k FROM u) AS x",
		"WITH c AS (SELECT k, f(n) AS n FROM t) SELECT f(a.n + b.n) FROM c a JOIN c b USING (k)",
		"SELECT f(t.n) FROM t FULL JOIN u ON t.k = u.k AND f(t.n) > u.id",
		"SELECT n FROM t WHERE f(k) IN (SELECT f(k) FROM u)",
		"SELECT f(n) FROM t WHERE NOT EXISTS (SELECT FROM u WHERE u.k = t.k AND f(u.id) > 3)",
		"SELECT f(g) FROM t, generate_series(1, n) g WHERE f(k) > 0",
		"SELECT f(x.id) FROM t, LATERAL (SELECT id FROM u WHERE u.k <= t.k ORDER BY id LIMIT 2) AS x",
		"SELECT f(u.k) FROM t ASOF JOIN u ON t.id >= u.id",
		"SELECT f(n) FROM TUMBLE((SELECT n, timestamp '2024-01-01' + id * INTERVAL '1 s' AS ts FROM t), ts, INTERVAL '5 s')",
	}
	forEachSeed(t, 2, func(t *testing.T, _ int, random *rand.Rand) {
		s := openSession(t, Config{Workers: 2, BatchRows: 5})
		run(t, s, "CREATE TABLE t (id INT PRIMARY KEY, k INT, n INT)")
		run(t, s, "CREATE TABLE u (id INT PRIMARY KEY, k INT)")
		run(t, s, "CREATE FUNCTION f(n INT) RETURNS INT IMMUTABLE RETURN n + 1")
		for i, query := range queries {
			run(t, s, fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", i, query))
		}
		change := func() {
			for range 15 {
				run(t, s, fmt.Sprintf("INSERT INTO t VALUES (%d, %d, %d) ON CONFLICT (id) DO UPDATE SET n = excluded.n", random.IntN(20), random.IntN(3), random.IntN(3)))
				run(t, s, fmt.Sprintf("INSERT INTO u VALUES (%d, %d) ON CONFLICT (id) DO UPDATE SET k = excluded.k", random.IntN(6), random.IntN(4)))
				run(t, s, fmt.Sprintf("DELETE FROM t WHERE id = %d", random.IntN(40)))
			}
		}
		compare := func() {
			for i, query := range queries {
				sameRows(t, query, sorted(run(t, s, fmt.Sprint("TABLE v", i))), sorted(run(t, s, query)))
			}
		}
		change()
		compare()
		run(t, s, "CREATE OR REPLACE FUNCTION f(n INT) RETURNS INT IMMUTABLE RETURN 3 * n")
		for i := range queries {
			run(t, s, fmt.Sprintf("ALTER MATERIALIZED VIEW v%d UPGRADE FUNCTIONS", i))
		}
		change()
		run(t, s, "DELETE FROM t")
		run(t, s, "DELETE FROM u")
		change()
		compare()
	})
}
