package exec

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/storage/disk/disktest"
)

// machine is an engine on a disk in memory, which can be stopped in any way and opened again.
type machine struct {
	t      *testing.T
	random *rand.Rand
	config Config
	disk   *disktest.FS
	*Session
}

func newMachine(t *testing.T, random *rand.Rand, config Config) *machine {
	config.DataDir = t.TempDir() // only temporary files are really there
	m := &machine{t: t, random: random, config: config, disk: disktest.New(32 << 20)}
	m.open()
	return m
}

func (m *machine) open() {
	m.config.FS, m.config.Workers = m.disk, 1+m.random.IntN(4)
	m.Session = openSession(m.t, m.config)
}

func (m *machine) run(format string, args ...any) []string {
	m.t.Helper()
	return run(m.t, m.Session, fmt.Sprintf(format, args...))
}

// reopen closes the engine, and opens what is left of the disk: after that, or after a kill or a power cut before it.
func (m *machine) reopen(how string) {
	switch how {
	case "kill":
		m.disk = m.disk.AfterKill()
	case "power cut":
		m.disk = m.disk.AfterPowerCut(m.random)
	}
	if err := m.engine.Close(); err != nil {
		m.t.Fatal(err)
	}
	m.open()
}

func (m *machine) reopenAnyhow() { m.reopen([]string{"close", "kill", "power cut"}[m.random.IntN(3)]) }

// cascade has views in the order of their creation.
var cascade = []struct {
	name, query string
	// timed says that the result depends on when each change came, so it cannot be computed afresh.
	// steady says that another's does on when this one changed.
	timed, steady bool
}{
	{name: "sums", query: "SELECT g, sum(n) AS n, count(*) AS rows FROM facts GROUP BY g", steady: true},
	{name: "labelled", query: "SELECT f.id, d.label, f.n FROM facts f LEFT JOIN dims d ON d.g = f.g"},
	{name: "recent", query: "SELECT g, n FROM events WHERE n > 2"},
	{name: "ranked", query: "SELECT n, g FROM recent ORDER BY n DESC, g"},
	{name: "diamond", query: "SELECT s.g, s.n - sum(f.n) AS gap, s.rows FROM sums s JOIN facts f USING (g) GROUP BY s.g, s.n, s.rows"},
	{name: "by_label", query: "SELECT label, max(n) AS top, count(DISTINCT n) AS kinds FROM labelled GROUP BY label"},
	{name: "top", query: "SELECT label, top FROM by_label ORDER BY top DESC, label LIMIT 2"},
	{name: "mixed", query: "SELECT g, count(*) AS n FROM (SELECT g FROM ranked UNION ALL SELECT g FROM sums UNION ALL VALUES (0), (9)) AS u GROUP BY g"},
	{name: "fixed", query: "SELECT d.label, s.n FROM dims d JOIN (SELECT mod(i, 5) AS g, count(*) AS n FROM generate_series(1, 99) i GROUP BY 1) s USING (g)"},
	{name: "looked_up", query: "SELECT e.n, d.label FROM events e LEFT JOIN dims FOR SYSTEM_TIME AS OF PROCTIME() d ON d.g = e.g", timed: true},
	{name: "sum_then", query: "SELECT e.n, s.n AS total FROM events e JOIN sums FOR SYSTEM_TIME AS OF PROCTIME() s ON s.g = e.g", timed: true},
}

func cascadeWrite(random *rand.Rand) string {
	id, g, n := random.IntN(30), random.IntN(5), random.IntN(10)
	switch random.IntN(7) {
	case 0:
		return fmt.Sprintf("INSERT INTO dims VALUES (%d, 'l%d') ON CONFLICT (g) DO UPDATE SET label = excluded.label", g, n%4)
	case 1:
		return fmt.Sprintf("DELETE FROM facts WHERE id %% 7 = %d", n)
	case 2:
		return fmt.Sprintf("UPDATE facts SET n = n + 1, g = (g + %d) %% 5 WHERE g = %d", n, g)
	case 3, 4:
		return fmt.Sprintf("INSERT INTO events SELECT (i + %d) %% 5, (i * %d) %% 10 FROM generate_series(0, %d) i", g, id, n)
	}
	return fmt.Sprintf("INSERT INTO facts SELECT i, i %% 5, %d FROM generate_series(%d, %d) i ON CONFLICT DO NOTHING", n, id, id+g)
}

// TestCascadesSurviveAnything holds views to their queries, and to an engine that is left undisturbed.
func TestCascadesSurviveAnything(t *testing.T) {
	forEachSeed(t, 8, func(t *testing.T, seed int, random *rand.Rand) {
		config := Config{BatchRows: []int{3, 0}[seed%2], ChunkBytes: []int{64, 0}[seed%2], CheckpointInterval: []time.Duration{5 * time.Millisecond, time.Hour}[seed/2%2]}
		config.Memory = []int64{0, 0, 16 << 10}[seed%3]
		m, undisturbed := newMachine(t, random, config), openSession(t, Config{Workers: 1})
		both := func(sql string) {
			run(t, m.Session, sql)
			run(t, undisturbed, sql)
		}
		both("CREATE TABLE facts (id INTEGER PRIMARY KEY, g INTEGER, n INTEGER)")
		both("CREATE TABLE dims (g INTEGER PRIMARY KEY, label TEXT)")
		both("CREATE TABLE events (g INTEGER, n INTEGER) APPEND ONLY")
		created, paused := 0, map[string]bool{}
		check := func() {
			for name := range paused {
				m.run("ALTER MATERIALIZED VIEW %s RESUME", name)
			}
			clear(paused)
			for _, view := range cascade[:created] {
				got := sorted(m.run("SELECT * FROM %s", view.name))
				if sameRows(t, view.name, got, sorted(run(t, undisturbed, "SELECT * FROM "+view.name))); !view.timed {
					sameRows(t, view.name, got, sorted(m.run("%s", view.query)))
				}
			}
		}
		for range 120 {
			view := cascade[random.IntN(max(created, 1))]
			switch action := random.IntN(20); {
			case action < 4 && created < len(cascade):
				both("CREATE MATERIALIZED VIEW " + cascade[created].name + " AS " + cascade[created].query)
				created++
			case action < 13 || created == 0:
				both(cascadeWrite(random))
			case action == 13 && !view.steady:
				m.run("ALTER MATERIALIZED VIEW %s PAUSE", view.name)
				paused[view.name] = true
			case action == 14 && !view.steady && !view.timed:
				m.run("ALTER MATERIALIZED VIEW %s %s", view.name, []string{"REBUILD", "UPGRADE FUNCTIONS"}[random.IntN(2)])
			case action == 15:
				m.run("FLUSH")
			case action == 16:
				check()
			case action > 16:
				m.reopenAnyhow()
				equalRows(t, sorted(m.run("SELECT name FROM sys.queries WHERE state <> 'running'")), slices.Sorted(maps.Keys(paused))...)
			}
		}
		check()
	})
}

// TestRejectedRowsAreCountedOnce has checkpoints pass while workers and lanes are ahead of them.
func TestRejectedRowsAreCountedOnce(t *testing.T) {
	m := newMachine(t, rand.New(rand.NewPCG(3, 4)), Config{BatchRows: 8, CheckpointInterval: time.Millisecond})
	for _, async := range []bool{false, true} {
		m.run("CREATE FUNCTION f_%t(n BIGINT) RETURNS BIGINT RETURN 1 / (n %% 2) WITH (on_error = 'null', async = %[1]t)", async)
		m.run("CREATE MATERIALIZED VIEW v_%t AS SELECT count(f_%[1]t(n)) FROM generate_series(1, 4000) n", async)
		for range 3 {
			m.awaitCheckpoint(fmt.Sprint("v_", async), func() {})
			m.reopen("kill")
		}
	}
	m.run("FLUSH")
	equalRows(t, m.run("SELECT count(*), count(DISTINCT data) FROM sys.rejected_rows GROUP BY query_name"), "2000|2000", "2000|2000")
}

// awaitCheckpoint calls meanwhile until a job has taken one more checkpoint, or no longer runs.
func (m *machine) awaitCheckpoint(name string, meanwhile func()) {
	const query = "SELECT coalesce(max(checkpoint), 0) FROM sys.queries LEFT JOIN sys.checkpoints ON query_id = id WHERE name = '%s' AND state = 'running' GROUP BY id"
	for before := m.run(query, name); len(before) > 0 && slices.Equal(m.run(query, name), before); {
		meanwhile()
	}
}

// TestFirstFillResumesInTheMiddle stops views again and again while they fill, and changes what they read meanwhile.
func TestFirstFillResumesInTheMiddle(t *testing.T) {
	forEachSeed(t, 3, func(t *testing.T, seed int, random *rand.Rand) {
		const rows = 3000
		m, dir := newMachine(t, random, Config{BatchRows: 8, ChunkBytes: 128, CheckpointInterval: time.Millisecond}), t.TempDir()
		var file strings.Builder
		for id := range rows {
			fmt.Fprintf(&file, "%d,%d\n", id, id%7)
		}
		appendFile(t, dir, "a.csv", "id,n\n"+file.String())
		m.run("CREATE SOURCE file (id INTEGER, n INTEGER) WITH (connector = 'file', path = '%s/a.csv')", dir)
		m.run("CREATE SOURCE bids WITH (connector = 'nexmark', table = 'bid', events = %d)", rows)
		m.run("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER)")
		m.run("INSERT INTO t SELECT * FROM file")
		m.run("CREATE MATERIALIZED VIEW repeats AS SELECT id / 100 AS id, n FROM t")
		m.run("FLUSH")
		queries := [][]string{
			{"SELECT n, count(*), sum(id) FROM t GROUP BY n", "SELECT id FROM t WHERE id > 1000"},
			{"SELECT n, count(*), sum(id) FROM repeats GROUP BY n", "SELECT id FROM file ORDER BY n, id"},
			{"SELECT id FROM file LIMIT 2500", "SELECT auction, sum(price) FROM bids GROUP BY 1", "SELECT i FROM generate_series(1, 3000) i"},
		}[seed]
		for i, query := range queries {
			m.run("CREATE MATERIALIZED VIEW v%d AS %s", i, query)
			for round := range 4 {
				// Each round gets a little further than the last.
				m.awaitCheckpoint(fmt.Sprint("v", i), func() { m.run("UPDATE t SET n = n + 1 WHERE id %% 50 = %d", random.IntN(50)) })
				m.run("DELETE FROM t WHERE id %% 40 = %d", round)
				m.run("INSERT INTO t SELECT i, 1 FROM generate_series(%d, 4000, 80) i ON CONFLICT DO NOTHING", round)
				m.reopen([]string{"kill", "power cut"}[round%2])
			}
			sameRows(t, query, sorted(m.run("SELECT * FROM v%d", i)), sorted(m.run("%s", query)))
		}
	})
}
