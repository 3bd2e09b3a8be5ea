package exec

import (
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Views are made, and read, while money moves. No moment may show any of it missing or doubled.
func TestEveryQuerySeesOneMoment(t *testing.T) {
	s := openSession(t, Config{Workers: 2, BatchRows: 3, ChunkBytes: 100})
	run(t, s, "CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER)")
	run(t, s, "INSERT INTO accounts SELECT g, 100 FROM generate_series(1, 20) AS g")
	var writers sync.WaitGroup
	done := make(chan struct{})
	for w := range uint64(3) {
		writers.Go(func() {
			random, session := rand.New(rand.NewPCG(w, 5)), s.engine.NewSession(nil)
			for {
				select {
				case <-done:
					return
				default:
				}
				from, to := 1+random.IntN(10), 11+random.IntN(10)
				sql := fmt.Sprintf("UPDATE accounts SET balance = balance + CASE id WHEN %d THEN -7 ELSE 7 END WHERE id IN (%[1]d, %d)", from, to)
				if _, err := try(t.Context(), session, sql); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for i := range 8 {
		run(t, s, fmt.Sprintf("CREATE MATERIALIZED VIEW low%d AS SELECT id %% 3 AS k, sum(balance) AS money FROM accounts WHERE id <= 10 GROUP BY 1", i))
		run(t, s, fmt.Sprintf("CREATE MATERIALIZED VIEW whole%d AS SELECT sum(money) AS money FROM (SELECT money FROM low%[1]d UNION ALL SELECT balance FROM accounts WHERE id > 10) AS t", i))
		live := mustStart(t, s, fmt.Sprintf("SELECT sum(money) FROM (SELECT money FROM low%d UNION ALL SELECT balance FROM accounts WHERE id > 10) AS t EMIT CHANGES", i))
		for range 10 {
			equalRows(t, run(t, s, fmt.Sprintf("SELECT * FROM whole%d", i)), "2000")
			equalRows(t, run(t, s, fmt.Sprintf("SELECT sum(money) FROM (SELECT money FROM low%d UNION ALL SELECT balance FROM accounts WHERE id > 10) AS t", i)), "2000")
		}
		expectRows(t, live, "+|2000")
		if live.Ready() {
			t.Fatal("the total has changed")
		}
		run(t, s, fmt.Sprintf("DROP MATERIALIZED VIEW low%d CASCADE", i))
		_, err := live.Next()
		expectError(t, err, sqlerr.UndefinedTable, "has been dropped")
	}
	close(done)
	writers.Wait()
	expectNothingHeld(t, s)
}

func TestTablesAndViewsOutliveTheEngine(t *testing.T) {
	data, files := t.TempDir(), t.TempDir()
	appendFile(t, files, "n.csv", "n\n1\n")
	first := openSession(t, Config{DataDir: data})
	for _, sql := range []string{
		"CREATE TABLE log (n INTEGER)",
		"CREATE TABLE gone AS SELECT 1 AS n",
		"DROP TABLE gone",
		"INSERT INTO log VALUES (1), (2)",
		"CREATE FUNCTION scaled(n INTEGER) RETURNS INTEGER RETURN n * 10",
		"CREATE MATERIALIZED VIEW old AS SELECT scaled(n) FROM log",
		"CREATE MATERIALIZED VIEW total AS SELECT sum(scaled) FROM old",
		"CREATE OR REPLACE FUNCTION scaled(n INTEGER) RETURNS INTEGER RETURN n * 100",
		"CREATE SOURCE numbers (n INTEGER) WITH (connector = 'file', path = '" + files + "/n.csv')",
		"CREATE MATERIALIZED VIEW orphan AS SELECT * FROM numbers",
		"FLUSH",
		"BEGIN",
		"INSERT INTO log VALUES (1000)",
	} {
		run(t, first, sql)
	}
	first.engine.Close()
	if err := os.RemoveAll(files); err != nil {
		t.Fatal(err)
	}

	second := openSession(t, Config{DataDir: data})
	run(t, second, "INSERT INTO log VALUES (3)")
	equalRows(t, run(t, second, "SELECT n, scaled(n) FROM log"), "1|100", "2|200", "3|300")
	equalRows(t, run(t, second, "SELECT * FROM total"), "60")
	equalRows(t, run(t, second, "SELECT query_name, revision FROM sys.function_pins"), "old|1")
	equalRows(t, run(t, second, "SELECT * FROM orphan"), "1")
}

func TestFlushTakesInWhatFilesHold(t *testing.T) {
	s := openSession(t, Config{})
	dir := followedNumbers(t, s)
	run(t, s, "CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM numbers")
	for n := 2; n < 12; n++ {
		appendFile(t, dir, fmt.Sprint(n%3, ".json"), "{\"n\": 1}\n")
		run(t, s, "FLUSH")
		equalRows(t, run(t, s, "SELECT * FROM counted"), fmt.Sprint(n))
	}
}

// A view keeps its recent changes in memory, over older ones in the store. Wide rows make it use both.
func TestLargeViewTakesBackStoredRows(t *testing.T) {
	s := openSession(t, Config{})
	run(t, s, "CREATE TABLE t AS SELECT g AS n FROM generate_series(1, 3000) AS g")
	run(t, s, "CREATE MATERIALIZED VIEW wide AS SELECT n / 2 AS half, repeat('x', 4000) AS pad FROM t")
	for _, write := range []string{"DELETE FROM t WHERE n % 7 = 0", "UPDATE t SET n = n + 5", "INSERT INTO t SELECT n FROM t WHERE n < 50"} {
		run(t, s, write)
		equalRows(t, run(t, s, "SELECT half FROM wide"), run(t, s, "SELECT n / 2 FROM t ORDER BY 1")...)
	}
}
