package exec

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// restarter is an engine that is stopped, and started again with other settings.
type restarter struct {
	*Session
	t      *testing.T
	random *rand.Rand
	dir    string
}

func newRestarter(t *testing.T, random *rand.Rand) *restarter {
	r := &restarter{t: t, random: random, dir: t.TempDir()}
	r.restart()
	return r
}

func (r *restarter) restart() {
	if r.Session != nil {
		if err := r.engine.Close(); err != nil {
			r.t.Fatal(err)
		}
	}
	r.Session = openSession(r.t, Config{
		DataDir: r.dir, Workers: 1 + r.random.IntN(4), BatchRows: []int{0, 5, 50}[r.random.IntN(3)],
		Memory: []int64{0, 0, budgets[0], budgets[1]}[r.random.IntN(4)],
	})
}

// sameAcrossRestarts keeps a view of each query in an engine that is left alone, and in one that restarts after
// each step. They must agree after each. It returns the first.
func sameAcrossRestarts(t *testing.T, random *rand.Rand, definitions, queries []string, steps [][]string) *Session {
	calm, disturbed := openSession(t, Config{Workers: 2}), newRestarter(t, random)
	for i, query := range queries {
		definitions = append(slices.Clip(definitions), fmt.Sprintf("CREATE MATERIALIZED VIEW kept%d AS %s", i, query))
	}
	for step, statements := range append([][]string{definitions}, steps...) {
		for _, sql := range statements {
			run(t, calm, sql)
			run(t, disturbed.Session, sql)
		}
		for i := range queries {
			read := fmt.Sprint("SELECT * FROM kept", i)
			want := sorted(run(t, calm, read))
			sameRows(t, fmt.Sprint(queries[i], " after step ", step), sorted(run(t, disturbed.Session, read)), want)
		}
		disturbed.restart()
	}
	return calm
}

func TestRestartsChangeNoViewOfChangingTables(t *testing.T) {
	forEachSeed(t, *generatedSeeds/3, func(t *testing.T, seed int, random *rand.Rand) {
		g, queries, steps := newGenerator(seed), []string(nil), make([][]string, 6)
		for _, form := range g.forms {
			queries = append(queries, g.expand(form, 1+seed%2))
		}
		// One side has ended, so the join keeps nothing of the other.
		for _, kind := range joinKinds {
			queries = append(queries, g.expand("SELECT * FROM heap a "+kind+" JOIN generate_series(1, 3) n ON a.k = n {|AND a.v > n}", 1),
				g.expand("SELECT * FROM generate_series(1, 5) n "+kind+" JOIN keyed b ON b.k = n {|AND b.v > n}", 1))
		}
		// A retraction must meet the verdict that its row had.
		queries = append(queries, "SELECT count(a.k) FROM (SELECT DISTINCT k FROM heap) a WHERE NOT EXISTS (SELECT FROM keyed b WHERE a.k = b.k AND b.v + random() < -99)")
		for i := range 8 * len(steps) {
			steps[i/8] = append(steps[i/8], g.write())
		}
		sameAcrossRestarts(t, random, generatedTables, queries, steps)
	})
}

func TestRestartsChangeNoViewOverEventTime(t *testing.T) {
	forEachSeed(t, *generatedSeeds/2, func(t *testing.T, seed int, random *rand.Rand) {
		// Half of the worlds have late rows.
		w, emit := newTimeWorld(seed, 3+seed/2%2*6), []string{" EMIT ON WINDOW CLOSE", ""}[seed%2]
		definitions, steps := slices.Clone(timeDefinitions), make([][]string, timeRounds+1)
		for _, stream := range timeStreams {
			definitions = append(definitions, "CREATE TABLE "+stream+" "+timeColumns+" APPEND ONLY")
			for round, rows := range w.rounds[stream] {
				steps[round] = append(steps[round], insertion(stream, rows...))
			}
			steps[timeRounds] = append(steps[timeRounds], insertion(stream, "9,9,2024-01-01 01:00"))
		}
		var queries []string
		for _, form := range w.forms {
			queries = append(queries, w.expand(form, 1+seed/4%2)+emit)
		}
		sameAcrossRestarts(t, random, definitions, queries, steps)
	})
}

func TestRestartsChangeNoNexmarkQuery(t *testing.T) {
	const rounds = 3
	events, steps := nexmarkEvents(t), make([][]string, rounds)
	var definitions, queries []string
	eachNexmarkQuery(t, func(_ *testing.T, q nexmarkQuery) {
		for _, definition := range q.definitions {
			if !slices.Contains(definitions, definition) {
				definitions = append(definitions, definition)
			}
		}
		queries = append(queries, q.plain+" EMIT "+q.emit)
	})
	// Each source becomes a table, which gets a part of the events at each step.
	for i, table := range nexmarkTables {
		columns, options, _ := strings.Cut(strings.TrimPrefix(definitions[i], "CREATE SOURCE "+table), " WITH ")
		path := "'" + filepath.Join(events, table) + "'"
		definitions[i] = "CREATE TABLE " + table + columns + " APPEND ONLY"
		definitions = append(definitions, "CREATE SOURCE all_"+table+columns+" WITH "+strings.Replace(options, ":'"+table+"'", path, 1))
		for round := range steps {
			steps[round] = append(steps[round], fmt.Sprintf(`INSERT INTO %s SELECT * FROM all_%[1]s
				WHERE floor(extract(epoch FROM date_time - (SELECT min(date_time) FROM all_person)) / 10) = %d ORDER BY date_time`, table, round))
		}
	}
	s := sameAcrossRestarts(t, rand.New(rand.NewPCG(1, 2)), definitions, queries, steps)
	for i := range queries {
		if run(t, s, fmt.Sprint("SELECT FROM kept", i, " LIMIT 1")) == nil {
			t.Errorf("q%d gives no rows", i)
		}
	}
}

// The rows that a filter on the time holds are each shown once and taken back once, wherever they wait.
func TestClockReachesRowsAcrossRestarts(t *testing.T) {
	forEachSeed(t, 3, func(t *testing.T, _ int, random *rand.Rand) {
		r := newRestarter(t, random)
		run(t, r.Session, "CREATE TABLE due (id INTEGER, ts TIMESTAMPTZ)")
		run(t, r.Session, "CREATE MATERIALIZED VIEW begun AS SELECT count(*), sum(id) FROM due WHERE ts <= now()")
		run(t, r.Session, "CREATE MATERIALIZED VIEW pending AS SELECT count(*) FROM due WHERE ts > now() AND id > extract(epoch FROM now()) / 1e15")
		run(t, r.Session, "INSERT INTO due SELECT id, now() + id * CASE WHEN id > 200 THEN INTERVAL '1 day' ELSE INTERVAL '10 ms' END FROM generate_series(1, 300) AS id")
		const counts = "SELECT begun.*, pending.* FROM begun, pending"
		for run(t, r.Session, "SELECT count(*) FROM due WHERE ts <= now()")[0] != "200" {
			r.restart()
			time.Sleep(200 * time.Millisecond)
		}
		run(t, r.Session, "DELETE FROM due WHERE id IN (100, 300)")
		equalRows(t, run(t, r.Session, counts), "199|20000|99")
	})
}

func TestVerdictsOutliveRestarts(t *testing.T) {
	forEachSeed(t, 3, func(t *testing.T, _ int, random *rand.Rand) {
		r := newRestarter(t, random)
		for _, sql := range []string{
			"CREATE TABLE t (id INTEGER, k INTEGER)",
			"CREATE MATERIALIZED VIEW v AS SELECT count(*), sum(a.id * b.id) FROM t a FULL JOIN t b ON a.k = b.k AND random() < 0.5",
			"INSERT INTO t SELECT id, id % 20 FROM generate_series(1, 100) AS id",
			"DELETE FROM t WHERE id % 3 = 0",
			"UPDATE t SET k = id % 7 WHERE id > 50",
			"DELETE FROM t",
		} {
			run(t, r.Session, sql)
			run(t, r.Session, "FLUSH")
			r.restart()
		}
		equalRows(t, run(t, r.Session, "SELECT * FROM v"), "0|NULL")
	})
}

// Each step takes back more rows from the top than are kept near it.
func TestTopNIsRefilledFromDisk(t *testing.T) {
	forEachSeed(t, 4, func(t *testing.T, seed int, random *rand.Rand) {
		steps := [][]string{{"INSERT INTO t SELECT id % 500, id % 13 FROM generate_series(1, 1500) AS id"}}
		for i := range 6 {
			steps = append(steps, []string{
				fmt.Sprintf("DELETE FROM t WHERE v = %d OR v = %d AND id %% 2 = 0", 2*i, 2*i+1),
				fmt.Sprintf("UPDATE t SET v = v + 1 WHERE id %% 7 = %d OR v = %d", i, 2*i+1),
			})
		}
		steps = append(steps, []string{"DELETE FROM t WHERE id > 2"}, []string{"DELETE FROM t"}, []string{"INSERT INTO t VALUES (1, 1)"})
		sameAcrossRestarts(t, random, []string{"CREATE TABLE t (id INTEGER, v INTEGER)"}, []string{
			fmt.Sprintf("SELECT * FROM t ORDER BY v LIMIT %d OFFSET %d", 1+20*seed, seed),
			"SELECT * FROM (SELECT *, row_number() OVER (ORDER BY v, id DESC) AS n FROM t) AS numbered WHERE n <= 5",
			"SELECT v FROM t ORDER BY v LIMIT 3",
		}, steps)
	})
}
