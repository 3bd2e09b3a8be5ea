package exec

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// event is a row of the source that most property tests read.
type event struct{ second, key, value int }

// writeEvents writes files of events that are out of order, and returns the events of each.
func writeEvents(t *testing.T, random *rand.Rand, dir string, files, rows int) [][]event {
	all := make([][]event, files)
	for f := range all {
		var text strings.Builder
		for i := range rows {
			e := event{second: i/2 - random.IntN(1+random.IntN(30)), key: random.IntN(5), value: random.IntN(200) - 100}
			all[f] = append(all[f], e)
			fmt.Fprintf(&text, "{\"second\": %d, \"key\": \"k%d\", \"value\": %d}\n", e.second, e.key, e.value)
		}
		appendFile(t, dir, fmt.Sprintf("%d.json", f), text.String())
	}
	return all
}

// addEvents adds a file of events to dir.
func addEvents(t *testing.T, random *rand.Rand, dir string) []event {
	return writeEvents(t, random, dir, 1, 40)[0]
}

func eventSource(dir string, delay int, more string) string {
	return fmt.Sprintf(`CREATE SOURCE events (second INTEGER, key TEXT, value INTEGER, ts TIMESTAMPTZ AS to_timestamp(second),
		WATERMARK FOR ts AS ts - INTERVAL '%d seconds') WITH (connector = 'file', path = '%s/*.json' %s)`, delay, dir, more)
}

// followEvents defines the events of dir as a source that is followed, and in which no row is late.
func followEvents(t *testing.T, s *Session, dir string) {
	run(t, s, eventSource(dir, 1000, ", follow = true"))
}

// storeEventSource returns a data directory, not in use, in which followEvents has been run.
func storeEventSource(t *testing.T, dir string) (data string) {
	data = t.TempDir()
	s := openSession(t, Config{DataDir: data})
	followEvents(t, s, dir)
	if err := s.engine.Close(); err != nil {
		t.Fatal(err)
	}
	return data
}

// checkChanges holds a query to its reference as events arrive: run once, live, and across restarts.
func checkChanges(t *testing.T, random *rand.Rand, query string, answer func([]event) []string) {
	t.Log(query)
	dir, s := t.TempDir(), openSession(t, shapes[random.IntN(len(shapes))])
	data := storeEventSource(t, dir)
	followEvents(t, s, dir)
	var events []event
	var changes []string
	live := mustStart(t, s, query+" EMIT CHANGES")
	for range 4 {
		events = append(events, writeEvents(t, random, dir, 1, 20)[0]...)
		want := sorted(answer(events))
		equalRows(t, sorted(run(t, s, query)), want...)
		await(t, live, &changes, want)
		expectResumed(t, random, data, query, want)
	}
}
