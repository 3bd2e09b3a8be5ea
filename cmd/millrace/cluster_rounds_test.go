//go:build services

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

const residents = 300

// town has residents who keep moving between its regions, so that each update changes the key of a join and of a grouping.
type town struct {
	*rig
	people, regions string
	random          *rand.Rand
}

func (r *rig) newTown() *town {
	t := &town{rig: r, people: r.newTopic(), regions: r.newTopic(), random: rand.New(rand.NewPCG(5, 5))}
	for i := range 12 {
		r.produce(t.regions, message{i % 3, fmt.Sprint(i), fmt.Sprintf(`{"region":%d,"zone":%d}`, i, i%5)})
	}
	t.move(residents)
	return t
}

func (t *town) move(n int) {
	var moves []message
	for _, id := range t.random.Perm(residents)[:n] {
		moves = append(moves, message{id % 3, fmt.Sprint(id), fmt.Sprintf(`{"id":%d,"region":%d,"wealth":%d}`, id, t.random.IntN(12), t.random.IntN(1000))})
	}
	t.produce(t.people, moves...)
}

// latest returns the last message of each key, and fails at a tombstone.
func (r *rig) latest(topic string) (messages []string) {
	seen := map[string]bool{}
	for _, m := range slices.Backward(r.committed(topic)) {
		key, value, _ := strings.Cut(m, "|")
		if !strings.HasPrefix(value, "{") {
			r.t.Fatalf("key %s has been deleted", key)
		} else if !seen[key] {
			seen[key], messages = true, append(messages, m)
		}
	}
	return messages
}

// Each view divides by zero on any state that the source never had.
func testMovingRows(r *rig) {
	const first = `
		CREATE SOURCE people (id INTEGER PRIMARY KEY, region INTEGER, wealth INTEGER) WITH (%s, key_format = 'text');
		CREATE SOURCE regions (region INTEGER PRIMARY KEY, zone INTEGER) WITH (%s, key_format = 'text');
		CREATE MATERIALIZED VIEW placed WITH (checkpoint_interval = '20ms') AS SELECT id, zone, wealth FROM people JOIN regions USING (region);
		CREATE MATERIALIZED VIEW single WITH (checkpoint_interval = '20ms') AS
		SELECT id, 1 / (2 - count(*)) FROM people JOIN regions USING (region) GROUP BY id;
		CREATE MATERIALIZED VIEW balanced WITH (checkpoint_interval = '30ms') AS
		WITH totals AS (SELECT region, sum(wealth) AS total FROM people GROUP BY region)
		SELECT 1 / ((SELECT sum(total) FROM totals) = (SELECT sum(total) FROM (
			SELECT sum(total) AS total FROM (SELECT sum(total) AS total FROM totals GROUP BY total %% 7) AS a GROUP BY total %% 3) AS b))::INTEGER;
		CREATE MATERIALIZED VIEW mean WITH (shards = 5) AS SELECT 1000 / count(*) FROM people;
		CREATE SINK joined AS SELECT id, zone, wealth FROM people JOIN regions USING (region) WITH (%s, key = 'id', checkpoint_interval = '20ms');
		FLUSH`
	const later = `
		CREATE SINK copied AS SELECT * FROM placed WITH (%s, key = 'id', shards = 2, checkpoint_interval = '50ms');
		CREATE MATERIALIZED VIEW twice WITH (shards = 4, checkpoint_interval = '50ms') AS
		SELECT 1 / ((SELECT sum(wealth) FROM placed) = (SELECT sum(total) FROM (SELECT sum(wealth) AS total FROM placed GROUP BY zone) AS a))::INTEGER,
			300 / (SELECT count(*) FROM placed) AS share`
	t, joined, copied := r.newTown(), r.newTopic(), r.newTopic()
	a, b, c := r.join(), r.join(), r.join()
	a.run(first, r.kafka(t.people), r.kafka(t.regions), r.kafka(joined))
	stop := repeat(r.t, 5*time.Millisecond, func() { t.move(20) })
	a.run("FLUSH")
	b.run(later, r.kafka(copied))
	a.awaitOwners("placed", 3, 3)

	conn, err := a.connect(r.t.Context(), "admin")
	r.must(err)
	watchdog := time.AfterFunc(patience, a.kill)
	live := conn.ExecParams(r.t.Context(), "SELECT count(*), sum(wealth) FROM placed EMIT CHANGES", nil, nil, nil, nil)
	for isFull, changes := false, 0; changes < 40; changes++ {
		if !live.NextRow() {
			_, err := live.Close()
			r.t.Fatalf("the live query has ended: %v", err)
		}
		count := string(live.Values()[1])
		if isAll := count == fmt.Sprint(residents); isFull && !isAll {
			r.t.Fatalf("the live query counts %s", count)
		} else if string(live.Values()[0]) == "+" {
			isFull = isAll
		}
		b.gives("SELECT count(*), count(DISTINCT id) FROM placed", "300|300")
	}
	watchdog.Stop()
	r.must(conn.Conn().Close())
	stopPausing := repeat(r.t, 10*time.Millisecond, func() { a.run("ALTER MATERIALIZED VIEW placed PAUSE; ALTER MATERIALIZED VIEW placed RESUME") })
	for range 40 {
		b.gives("SELECT count(*), count(DISTINCT id) FROM placed", "300|300")
	}
	stopPausing()

	c.kill()
	// The dead server's shards miss the last round.
	b.run("ALTER MATERIALIZED VIEW placed PAUSE; ALTER MATERIALIZED VIEW single PAUSE")
	b.run("CREATE MATERIALIZED VIEW counted AS SELECT count(*), sum(wealth) FROM placed; FLUSH")
	b.gives("SELECT count(*) FROM single", "300")
	a.gives("SELECT * FROM counted", a.run("SELECT count(*), sum(wealth) FROM placed")...)
	b.run("ALTER MATERIALIZED VIEW placed RESUME; ALTER MATERIALIZED VIEW single RESUME")
	stop()
	a.gives("FLUSH; SELECT * FROM balanced, twice, mean, (SELECT count(*) FROM single) AS s", "1|1|1|3|300")
	a.gives("SELECT * FROM counted", a.run("SELECT count(*), sum(wealth) FROM people")...)
	want := a.run(`SELECT format('{"id":%%s}|{"id":%%s,"zone":%%s,"wealth":%%s}', id, id, zone, wealth) FROM people JOIN regions USING (region)`)
	sameRows(r.t, "the join", r.latest(joined), want)
	sameRows(r.t, "the copy", r.latest(copied), want)
}

// One round gives many times what a shard keeps in memory: to a sink, an exchange, a view and its reader.
func testFanOut(r *rig) {
	const jobs = `
		CREATE SOURCE s (n INTEGER) WITH (%s);
		CREATE VIEW pairs AS SELECT n, m, md5((n * m)::TEXT) AS digest FROM s, generate_series(1, 300) AS m;
		CREATE SINK k AS SELECT * FROM pairs WITH (%s);
		CREATE MATERIALIZED VIEW v AS SELECT n, m, max(digest) AS digest FROM pairs GROUP BY 1, 2;
		CREATE MATERIALIZED VIEW w AS SELECT n %% 3, count(*), min(digest), sum(m) FROM v GROUP BY 1; FLUSH`
	topic, out, wantOut := r.newTopic(), r.newTopic(), r.newTopic()
	a, alone := r.join("--memory", "128MB"), r.serve()
	a.run(jobs, r.kafka(topic), r.kafka(out))
	var rows []message
	for n := range 500 {
		rows = append(rows, message{value: fmt.Sprintf(`{"n":%d}`, n)})
	}
	r.produce(topic, rows...)
	a.run("FLUSH")
	alone.run(jobs, r.kafka(topic), r.kafka(wantOut))
	a.leave()
	b := r.join()
	for _, query := range []string{"SELECT * FROM w", "SELECT count(*), sum(m), max(digest) FROM v"} {
		sameRows(r.t, query, b.run("%s", query), alone.run("%s", query))
	}
	sameRows(r.t, "the sink", r.committed(out), r.committed(wantOut))
}

// The shards that are well wait for the round of one that is not.
func testStalledRound(r *rig) {
	a, topic, out := r.join(), r.newTopic(), r.newTopic()
	a.run("CREATE SOURCE s (n INTEGER) WITH (%s); CREATE SINK k AS SELECT n, count(*) FROM s GROUP BY n WITH (%s, key = 'n'); FLUSH", r.kafka(topic), r.kafka(out))
	_, err := kadm.NewClient(r.producer).DeleteTopic(r.t.Context(), out)
	r.must(err)
	r.produce(topic, message{value: `{"n":1}`})
	a.refuses("FLUSH", "58P01", "is being retried")
	a.run("DROP SINK k")
}
