package exec

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
)

// database is a table whose changes are appended to a file as Debezium's events.
type database struct {
	dir    string
	values map[int]int
}

func (d *database) change(t *testing.T, random *rand.Rand, n int) {
	var events strings.Builder
	for range n {
		id, value := random.IntN(300), random.IntN(40)
		if random.IntN(4) == 0 {
			delete(d.values, id)
			fmt.Fprintf(&events, `{"op":"d","before":{"id":%d}}`+"\n", id)
		} else {
			d.values[id] = value
			fmt.Fprintf(&events, `{"op":"u","after":{"id":%d,"v":%d}}`+"\n", id, value)
		}
	}
	appendFile(t, d.dir, "changes.json", events.String())
}

func keyedRows(values map[int]int) (rows []string) {
	for id, value := range values {
		rows = append(rows, fmt.Sprint(id, "|", value))
	}
	return sorted(rows)
}

// replayEvents applies what a sink has published, and fails on an event that does not follow from those before it.
func replayEvents(t *testing.T, dir string) []string {
	type row struct{ ID, V int }
	values := map[int]int{}
	for _, line := range publishedRows(t, dir) {
		var event struct{ Before, After *row }
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatal(err)
		}
		if before := event.Before; before != nil {
			if value, ok := values[before.ID]; !ok || value != before.V {
				t.Fatalf("%s replaces a row that is not there", line)
			}
			delete(values, before.ID)
		}
		if after := event.After; after != nil {
			if _, ok := values[after.ID]; ok {
				t.Fatalf("%s inserts a key that is there", line)
			}
			values[after.ID] = after.V
		}
	}
	return keyedRows(values)
}

func TestKeyedSourcesAndSinksMirrorATableAcrossRestarts(t *testing.T) {
	forEachSeed(t, 4, func(t *testing.T, _ int, random *rand.Rand) {
		r, db, out := newRestarter(t, random), &database{t.TempDir(), map[int]int{}}, t.TempDir()
		run(t, r.Session, fmt.Sprintf(`CREATE SOURCE s (id INT PRIMARY KEY, v INT, noise AS random())
			WITH (connector = 'file', path = '%s', format = 'debezium-json', follow = true)`, db.dir))
		run(t, r.Session, "CREATE MATERIALIZED VIEW kept AS SELECT * FROM s")
		// The key of the second is not known to be unique, so it is checked.
		sinks := map[string]string{"known": "id", "checked": "id + 0"}
		for name, id := range sinks {
			run(t, r.Session, fmt.Sprintf(`CREATE SINK %s AS SELECT %s AS id, v FROM s
				WITH (connector = 'file', path = '%s', format = 'debezium-json', key = 'id')`, name, id, filepath.Join(out, name)))
		}
		for step := range 8 {
			db.change(t, random, 400)
			run(t, r.Session, "FLUSH")
			want := keyedRows(db.values)
			for _, query := range []string{"SELECT id, v FROM s", "SELECT id, v FROM kept"} {
				sameRows(t, query, sorted(run(t, r.Session, query)), want)
			}
			for name := range sinks {
				sameRows(t, name, replayEvents(t, filepath.Join(out, name)), want)
			}
			if db.change(t, random, 100); step%2 == 1 {
				r.restart()
			}
		}
	})
}

func TestUpsertsGiveOneAnswerInEveryShape(t *testing.T) {
	db := &database{t.TempDir(), map[int]int{}}
	db.change(t, rand.New(rand.NewPCG(1, 9)), 1500)
	for _, config := range shapes {
		s := openSession(t, config)
		run(t, s, fmt.Sprintf("CREATE SOURCE s (id INT PRIMARY KEY, v INT) WITH (connector = 'file', path = '%s', format = 'debezium-json')", db.dir))
		sameRows(t, "plain", sorted(run(t, s, "SELECT * FROM s")), keyedRows(db.values))
		sameRows(t, "live", fold(t, run(t, s, "SELECT * FROM s EMIT CHANGES")), keyedRows(db.values))
	}
}

func TestLineNumbersGoOnAfterARestart(t *testing.T) {
	r, dir := newRestarter(t, rand.New(rand.NewPCG(1, 9))), t.TempDir()
	appendFile(t, dir, "n.csv", "n\n2\n")
	run(t, r.Session, fmt.Sprintf("CREATE SOURCE s (n INT) INCLUDE line WITH (connector = 'file', path = '%s', follow = true)", dir))
	run(t, r.Session, "CREATE MATERIALIZED VIEW v AS SELECT * FROM s")
	run(t, r.Session, "FLUSH")
	r.restart()
	appendFile(t, dir, "n.csv", "\n4\n")
	run(t, r.Session, "FLUSH")
	equalRows(t, sorted(run(t, r.Session, "SELECT * FROM v")), "2|2", "4|4")
}
