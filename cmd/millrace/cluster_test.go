//go:build services

package main

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/storage/objectstore/objectstoretest"
)

func TestCluster(t *testing.T) {
	shared, bucket := startBroker(t), objectstoretest.New(t)
	for name, test := range map[string]func(*rig){
		"gives the answer of one process whatever befalls its servers": testChaos,
		"runs every operator":                          testOperators,
		"shows no state that its input never had":      testMovingRows,
		"commits more than fits in memory":             testFanOut,
		"tells FLUSH of a shard that cannot commit":    testStalledRound,
		"orders definitions that race":                 testRaces,
		"keeps a revision through a rolling restart":   testRollingRestart,
		"counts the live queries of living servers":    testHolds,
		"closes windows when partitions are quiet":     testQuietPartitions,
		"follows a view in a live query":               testLiveView,
		"fails, pauses and drops a job on all servers": testControl,
		"refuses what it cannot run, and strangers":    testRefusals,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, shared, bucket))
		})
	}
}

// shop makes up orders and their payments, in three partitions each. Some are late, and some are unreadable.
type shop struct {
	*rig
	orders, payments string
	random           *rand.Rand
	count            int
}

func (r *rig) newShop() *shop {
	return &shop{rig: r, orders: r.newTopic(), payments: r.newTopic(), random: rand.New(rand.NewPCG(11, 11))}
}

func (s *shop) sources() string {
	return fmt.Sprintf(`
		CREATE SOURCE orders (id BIGINT, region TEXT, amount NUMERIC, note TEXT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '2 seconds')
		WITH (%s, on_error = 'skip');
		CREATE SOURCE payments (id BIGINT, method TEXT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '2 seconds') WITH (%s);
		CREATE FUNCTION tier(amount DOUBLE PRECISION) RETURNS TEXT LANGUAGE javascript AS $$ return amount > 500 ? 'high' : 'low' $$;`,
		s.kafka(s.orders), s.kafka(s.payments))
}

func (s *shop) sell(n int) {
	var orders, payments []message
	for range n {
		s.count++
		at := time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(s.count*10-s.random.IntN(1000)) * time.Millisecond)
		if s.random.IntN(100) == 0 {
			at = at.Add(-time.Minute)
		}
		order := fmt.Sprintf(`{"id":%d,"region":"r%d","amount":%d.%02d,"note":"%s","ts":"%s"}`, s.count, s.random.IntN(20),
			s.random.IntN(1000), s.random.IntN(100), strings.Repeat(fmt.Sprintf("%x", s.random.Uint64()), 20), at.Format(time.RFC3339Nano))
		if s.random.IntN(500) == 0 {
			order = order[:20]
		}
		orders = append(orders, message{partition: s.random.IntN(3), value: order})
		if s.random.IntN(5) > 0 {
			payment := fmt.Sprintf(`{"id":%d,"method":"m%d","ts":"%s"}`, s.count, s.random.IntN(3), at.Add(time.Second).Format(time.RFC3339Nano))
			payments = append(payments, message{partition: s.random.IntN(3), value: payment})
		}
	}
	s.produce(s.orders, orders...)
	s.produce(s.payments, payments...)
}

// keepSelling sells until stop is called.
func (s *shop) keepSelling() (stop func()) {
	return repeat(s.t, 50*time.Millisecond, func() { s.sell(100) })
}

func testChaos(r *rig) {
	const jobs = `
		CREATE VIEW paid AS SELECT o.ts, region, amount, note, method FROM orders o JOIN payments p
		ON o.id = p.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '10 seconds';
		CREATE SINK windows AS SELECT extract(EPOCH FROM window_start) AS start, region, tier(amount), count(*) AS n, sum(amount) AS total, max(md5(note)) AS note
		FROM TUMBLE(paid, ts, INTERVAL '5 seconds') GROUP BY window_start, region, tier(amount) EMIT ON WINDOW CLOSE
		WITH (%s, checkpoint_interval = '200ms', shards = 4);
		CREATE SINK copies AS SELECT id, tier(amount) FROM orders WITH (%s, checkpoint_interval = '200ms');
		CREATE MATERIALIZED VIEW totals AS SELECT method, count(*), sum(amount), max(note) FROM orders LEFT JOIN payments USING (id) GROUP BY method;
		CREATE MATERIALIZED VIEW notes AS SELECT id, note FROM orders;`
	// Its view has more rows than one transaction takes, and loses a server as it sends them.
	const reader = "CREATE MATERIALIZED VIEW noted AS SELECT id % 7, count(*), max(note) FROM notes GROUP BY 1"
	s, windows, copies := r.newShop(), r.newTopic(), r.newTopic()
	a, b, c := r.join("--memory", "128MB"), r.join("--memory", "128MB", "--data", r.t.TempDir()), r.join()
	a.run("%s", s.sources())
	b.run(jobs, r.kafka(windows), r.kafka(copies))
	s.sell(10_000)
	stop := s.keepSelling()
	c.awaitOwners("windows", 3, 4)

	b.run("FLUSH")
	go func() { _, _ = b.try(reader) }()
	a.comesToGive("SELECT count(*) FROM sys.relations WHERE name = 'noted'", "1")
	a.kill()
	b.awaitOwners("windows", 2, 4)
	d := r.join()
	b.awaitOwners("windows", 3, 4)

	// A frozen server wakes in the middle of its work, still believing that it has its shards.
	c.signal(syscall.SIGSTOP)
	b.comesToGive("SELECT count(*) FROM sys.nodes", "2")
	b.awaitOwners("windows", 2, 4)
	d.run("FLUSH")
	c.signal(syscall.SIGCONT)
	b.awaitOwners("windows", 3, 4)

	b.leave()
	d.kill()
	e := r.join()
	e.awaitOwners("windows", 2, 4)
	stop()
	e.run("FLUSH")
	if runs := r.bucket.Names(r.name + "/jobs/"); len(runs) == 0 {
		r.t.Error("no state was large enough for the bucket")
	}

	alone, wantWindows, wantCopies := r.serve(), r.newTopic(), r.newTopic()
	alone.run(s.sources()+jobs+"FLUSH", r.kafka(wantWindows), r.kafka(wantCopies))
	alone.run("%s; FLUSH", reader)
	sameRows(r.t, "the notes", c.run("SELECT * FROM noted"), alone.run("SELECT * FROM noted"))
	sameRows(r.t, "the windows", r.committed(windows), r.committed(wantWindows))
	sameRows(r.t, "the copies", r.committed(copies), r.committed(wantCopies))
	sameRows(r.t, "the totals", c.run("SELECT * FROM totals"), alone.run("SELECT * FROM totals"))
	// A system table does not wait for a shard that is still moving.
	const rejected = "SELECT query_name, reason, sum(count) FROM sys.rejected_counts GROUP BY 1, 2 ORDER BY 1, 2"
	c.comesToGive(rejected, alone.run(rejected)...)
	e.gives("SELECT count(DISTINCT node) FROM sys.operators WHERE query_name = 'windows' AND name = 'HashJoin'", "2")
}

func testOperators(r *rig) {
	script, err := os.ReadFile("testdata/cluster.sql")
	r.must(err)
	s, regions := r.newShop(), r.newTopic()
	for i := range 20 {
		r.produce(regions, message{i % 3, fmt.Sprintf("r%d", i), fmt.Sprintf(`{"region":"r%d","zone":%d}`, i, i%4)})
	}
	r.produce(regions, message{partition: 0, key: "r3"}, message{1, "r4", `{"region":"r4","zone":9}`})
	definitions := s.sources() + fmt.Sprintf("CREATE SOURCE regions (region TEXT PRIMARY KEY, zone INTEGER) WITH (%s, key_format = 'text');", r.kafka(regions)) + string(script)
	a, b, alone := r.join(), r.join(), r.serve()
	s.sell(3000)
	// The later views read earlier ones, which have rows by then.
	first, later, _ := strings.Cut(definitions, "-- These read views.")
	a.run("%s; FLUSH; ALTER MATERIALIZED VIEW leaders PAUSE; %s; ALTER MATERIALIZED VIEW leaders RESUME; FLUSH", first, later)
	alone.run("%s; FLUSH; %s; FLUSH", first, later)
	a.leave()
	s.sell(3000)
	b.run("DROP MATERIALIZED VIEW short_lived; FLUSH")
	alone.run("DROP MATERIALIZED VIEW short_lived; FLUSH")
	for _, view := range alone.run("SHOW MATERIALIZED VIEWS") {
		sameRows(r.t, view, b.run("SELECT * FROM %s", view), alone.run("SELECT * FROM %s", view))
	}
	b.gives("SELECT * FROM in_order", alone.run("SELECT * FROM in_order")...)
}

// atOnce runs a statement on each of two servers.
func atOnce(a, b *node, onA, onB string) (failures [2]error) {
	var both sync.WaitGroup
	both.Go(func() { _, failures[0] = a.try(onA) })
	both.Go(func() { _, failures[1] = b.try(onB) })
	both.Wait()
	return failures
}

func testRaces(r *rig) {
	const rounds = 8
	a, b, topic := r.join(), r.join(), r.newTopic()
	a.run("CREATE SOURCE s (n INTEGER) WITH (%s)", r.kafka(topic))
	for round := range rounds {
		const replace = "CREATE OR REPLACE FUNCTION f() RETURNS INTEGER RETURN %d"
		for _, err := range atOnce(a, b, fmt.Sprintf(replace, 2*round), fmt.Sprintf(replace, 2*round+1)) {
			r.must(err)
		}
	}
	const history = "SELECT revision, digest, definition, created_at FROM sys.function_revisions ORDER BY 1"
	a.gives("SELECT count(DISTINCT definition), max(revision) FROM sys.function_revisions", "16|16")
	late := r.join()
	for _, other := range []*node{b, late} {
		other.gives(history, a.run(history)...)
		other.gives("SELECT f()", a.run("SELECT f()")...)
	}

	for round := range rounds {
		a.run("CREATE FUNCTION g%d(n INTEGER) RETURNS INTEGER RETURN n", round)
		// The delay moves the drop through the time that the other statement takes.
		drop := fmt.Sprintf("SELECT count(*) FROM generate_series(1, %d); DROP FUNCTION g%d CASCADE", round*round*100_000, round)
		failures := atOnce(a, b, drop, fmt.Sprintf("CREATE SINK k%d AS SELECT g%[1]d(n) FROM s WITH (connector = 'blackhole', shards = 1)", round))
		if (failures[0] == nil) == (failures[1] == nil) {
			r.t.Fatalf("the drop gave %v, and the sink %v", failures[0], failures[1])
		}
		left := map[bool]string{true: "0|0", false: "1|1"}[failures[0] == nil]
		late.gives(fmt.Sprintf("SELECT (SELECT count(*) FROM sys.functions WHERE name = 'g%d'), (SELECT count(*) FROM sys.relations WHERE name = 'k%[1]d')", round), left)
	}
	late.run("FLUSH")
}

func testRollingRestart(r *rig) {
	const define = "CREATE OR REPLACE FUNCTION code() RETURNS INTEGER LANGUAGE javascript AS $$ return %d $$"
	s, out := r.newShop(), r.newTopic()
	nodes := []*node{r.join(), r.join(), r.join()}
	nodes[0].run(define, 1)
	nodes[1].run(`CREATE SOURCE payments (id BIGINT) INCLUDE partition AS p INCLUDE offset AS o WITH (%s);
		CREATE SINK k AS SELECT p, o, code() FROM payments WITH (%s, checkpoint_interval = '100ms')`, r.kafka(s.payments), r.kafka(out))
	stop := s.keepSelling()
	for i := range nodes {
		nodes[i].leave()
		nodes[(i+1)%len(nodes)].run(define, i+2)
		nodes[i] = r.join()
	}
	nodes[0].awaitOwners("k", 3, 3)
	nodes[0].run("FLUSH")
	if changed := slices.IndexFunc(r.committed(out), func(m string) bool { return !strings.HasSuffix(m, `"code":1}`) }); changed >= 0 {
		r.t.Fatalf("message %d is of another revision", changed)
	}

	nodes[1].run("ALTER SINK k UPGRADE FUNCTIONS")
	nodes[2].kill()
	nodes[0].awaitOwners("k", 2, 3)
	stop()
	s.sell(100)
	nodes[0].gives("FLUSH; SELECT DISTINCT functions FROM sys.shards", "{code@4}")
	since := map[string]int{}
	for _, positions := range nodes[0].run("SELECT upgraded_at FROM sys.shards") {
		r.must(json.Unmarshal([]byte(positions), &since))
	}
	var want []string
	for _, row := range nodes[0].run("SELECT p, o FROM payments") {
		var partition, offset int
		_, err := fmt.Sscanf(row, "%d|%d", &partition, &offset)
		r.must(err)
		code := map[bool]int{true: 1, false: 4}[offset < since[fmt.Sprint(s.payments, "/", partition)]]
		want = append(want, fmt.Sprintf(`|{"p":%d,"o":%d,"code":%d}`, partition, offset, code))
	}
	sameRows(r.t, "the sink", r.committed(out), want)
}

func testHolds(r *rig) {
	a, b := r.join(), r.join("--cluster-timeout", "6s")
	a.run("CREATE SOURCE s (n INTEGER) WITH (%s); CREATE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN n", r.kafka(r.newTopic()))
	watch := func() {
		go func() { _, _ = b.try("SELECT f(n) FROM s EMIT CHANGES") }()
		a.comesToGive("SELECT count(*) FROM sys.function_pins", "1")
		a.refuses("DROP FUNCTION f CASCADE", "2BP01", "a live query on server")
	}
	watch()
	b.run("TERMINATE %s", b.run("SELECT id FROM sys.queries WHERE kind = 'live query'")[0])
	a.run("DROP FUNCTION f; CREATE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN n")

	watch()
	r.join().refuses("DROP FUNCTION f", "2BP01", "a live query on server")
	b.kill()
	a.comesToGive("SELECT count(*) FROM sys.nodes", "2")
	a.run("DROP FUNCTION f")
}

func testQuietPartitions(r *rig) {
	a, topic := r.join(), r.newTopic()
	a.run(`CREATE SOURCE s (ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (%s, idle_timeout = '300ms');
		CREATE MATERIALIZED VIEW v WITH (checkpoint_interval = '50ms') AS
		SELECT window_start::TIME, count(*) FROM TUMBLE(s, ts, INTERVAL '1 hour') GROUP BY window_start EMIT ON WINDOW CLOSE`, r.kafka(topic))
	at := func(partition int, clock string) message {
		return message{partition: partition, value: `{"ts":"2024-05-01 ` + clock + `"}`}
	}
	r.produce(topic, at(1, "10:00:00"), at(1, "10:30:00"), at(1, "11:00:00"))
	a.comesToGive("SELECT * FROM v", "10:00:00|2")
	// The shard of a partition that was quiet has followed the others, so it knows that this window has closed.
	r.produce(topic, at(2, "10:45:00"), at(2, "11:59:59.9"))
	a.comesToGive("SELECT * FROM v ORDER BY 1", "10:00:00|2", "11:00:00|2")
	a.gives("SELECT reason, count(*) FROM sys.rejected_rows GROUP BY 1", "late|1")
}

func testControl(r *rig) {
	a, b, topic := r.join(), r.join(), r.newTopic()
	add := func(ns ...int) {
		for _, n := range ns {
			r.produce(topic, message{partition: n % 3, value: fmt.Sprintf(`{"n":%d}`, n)})
		}
	}
	a.run(`CREATE SOURCE s (n INTEGER) WITH (%s); CREATE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN 60 / n;
		CREATE MATERIALIZED VIEW v AS SELECT sum(f(n)) FROM s`, r.kafka(topic))
	add(1, 2, 3)
	b.gives("FLUSH; SELECT * FROM v", "110")
	a.run("ALTER MATERIALIZED VIEW v PAUSE")
	add(4, 0)
	b.gives("FLUSH; SELECT state, sum FROM sys.queries, v WHERE name = 'v'", "paused|110")
	b.run("ALTER MATERIALIZED VIEW v RESUME")
	a.refuses("FLUSH", "22012", "materialized view v has failed")
	b.refuses("SELECT * FROM v", "22012", "division by zero")
	b.refuses("DROP FUNCTION f CASCADE", "2BP01", "(v) holds revision 1")
	a.run("CREATE OR REPLACE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN 60 / nullif(n, 0); ALTER MATERIALIZED VIEW v UPGRADE FUNCTIONS")
	b.gives("FLUSH; SELECT * FROM v", "125")

	// With every server gone, the brokers and the bucket still have it all.
	a.kill()
	b.leave()
	c := r.join()
	c.gives("SELECT * FROM v", "125")
	c.run("DROP MATERIALIZED VIEW v; DROP FUNCTION f")
	if listing := r.kcat("", "-L"); strings.Count(listing, "millrace."+r.name) != 1 {
		r.t.Errorf("the job's topics are left:\n%s", listing)
	}
}

func testLiveView(r *rig) {
	s, a, b := r.newShop(), r.join(), r.join()
	a.run(`%sCREATE MATERIALIZED VIEW v WITH (checkpoint_interval = '20ms') AS SELECT region, count(*) AS n FROM orders GROUP BY region;
		CREATE MATERIALIZED VIEW timed AS SELECT ts FROM orders`, s.sources())
	b.refuses("SELECT count(*) FROM TUMBLE(timed, ts, INTERVAL '1 second') GROUP BY window_start EMIT ON WINDOW CLOSE", "0A000", "closes windows")
	s.sell(500)
	b.awaitOwners("v", 2, 3)
	b.run("FLUSH")
	conn, err := b.connect(r.t.Context(), "admin")
	r.must(err)
	changes := conn.ExecParams(r.t.Context(), "SELECT * FROM v EMIT CHANGES", nil, nil, nil, nil)
	defer time.AfterFunc(patience, b.kill).Stop()
	standing := map[string]bool{}
	// The query outlasts a new run of each shard.
	for _, step := range []string{"FLUSH", "ALTER MATERIALIZED VIEW v PAUSE; ALTER MATERIALIZED VIEW v RESUME; FLUSH", "FLUSH"} {
		s.sell(500)
		want := a.run("%s; SELECT * FROM v", step)
		for slices.Sort(want); !slices.Equal(slices.Sorted(maps.Keys(standing)), want); {
			if !changes.NextRow() {
				_, err := changes.Close()
				r.t.Fatalf("the query has ended at %v: %v", standing, err)
			}
			change := changes.Values()
			row, isAdded := fmt.Sprintf("%s|%s", change[1], change[2]), string(change[0]) == "+"
			if standing[row] == isAdded {
				r.t.Fatalf("%s%s comes after %v", change[0], row, standing)
			} else if standing[row] = true; !isAdded {
				delete(standing, row)
			}
		}
	}
	a.run("DROP MATERIALIZED VIEW v")
	if _, err := changes.Close(); err == nil || !strings.Contains(err.Error(), "dropped") {
		r.t.Errorf("the query ends with %v", err)
	}
}

func testRefusals(r *rig) {
	a, topic, file := r.join(), r.newTopic(), writeFile(r.t, "rows.csv", []byte("n\n1\n"))
	a.run("CREATE SOURCE s (n INTEGER) WITH (%s); CREATE MATERIALIZED VIEW v AS SELECT n FROM s", r.kafka(topic))
	for sql, reason := range map[string]string{
		"CREATE TABLE t (n INTEGER)": "its rows would be on one server",
		"CREATE SOURCE f (n INTEGER) WITH (connector = 'file', path = '" + file + "')":                         "the local path",
		"CREATE SOURCE i (n INTEGER) WITH (connector = 'stdin', format = 'csv')":                               "standard input",
		"CREATE VIEW w AS SELECT * FROM '" + file + "'":                                                        "the local path",
		"CREATE SINK k FROM s WITH (connector = 'file', path = '" + r.t.TempDir() + "', format = 'csv')":       "the local path",
		"CREATE SINK k FROM s WITH (connector = 'stdout')":                                                     "one Kafka transaction",
		"CREATE MATERIALIZED VIEW w AS SELECT s.n FROM s JOIN v FOR SYSTEM_TIME AS OF proctime() ON s.n = v.n": "a lookup in a materialized view",
		"CREATE SINK k AS SELECT * FROM s LIMIT 1 WITH (connector = 'blackhole')":                              "LIMIT",
		"CREATE MATERIALIZED VIEW w AS SELECT 1":                                                               "reads no Kafka source",
		"ALTER MATERIALIZED VIEW v REBUILD":                                                                    "REBUILD",
	} {
		a.refuses(sql, "0A000", reason)
	}
	a.gives("SELECT name FROM sys.relations", "s", "v")
	a.gives("SELECT * FROM '"+file+"'", "1")

	address := a.run("SELECT address FROM sys.nodes WHERE is_current")[0]
	stranger := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}} //nolint:gosec // it has no key
	if response, err := stranger.Post("https://"+address, "", nil); err == nil {
		response.Body.Close()
		r.t.Errorf("a client without the cluster's key got %s", response.Status)
	}
	if rows, err := a.tryAs("reader", "SELECT count(*) FROM v; SELECT count(address), count(DISTINCT node) FROM sys.nodes JOIN sys.shards USING (node)"); err != nil || rows[0] != "0|1" {
		r.t.Errorf("the reader got %v, %v", rows, err)
	}
	elsewhere := newProcess(r.t, "serve", "--cluster", r.name, "--brokers", r.address, "--artifacts", r.bucket.URL+"/elsewhere", "--listen", "127.0.0.1:0", "--http", "off")
	if out, _ := elsewhere.CombinedOutput(); !strings.Contains(string(out), "is not the key of cluster") {
		r.t.Errorf("a server with another bucket printed %s", out)
	}
	r.serve().refuses("SELECT * FROM sys.nodes", "42P01", "does not exist")
}
