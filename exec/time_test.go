package exec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

// allOnTime returns the events that are not behind the watermark of their files.
func allOnTime(files [][]event, delay int) (kept []event) {
	for _, events := range files {
		for _, row := range onTime(events, delay, func(second int) int { return second + 1 }) {
			kept = append(kept, event(row))
		}
	}
	return kept
}

// sessionsOf is the plain reference for sessions: the bounds, the count and the sum of each.
func sessionsOf(rows []joinRow, gap int, withSum bool) (out []string) {
	rows = slices.SortedFunc(slices.Values(rows), func(a, b joinRow) int { return slices.Compare([]int{a.key, a.n}, []int{b.key, b.n}) })
	for len(rows) > 0 {
		n, sum := 1, rows[0].n
		for ; n < len(rows) && rows[n].key == rows[0].key && rows[n].n-rows[n-1].n < gap; n++ {
			sum += rows[n].n
		}
		row := fmt.Sprintf("%v|%d|%d", rows[0], rows[n-1].n+gap, n)
		if withSum {
			row += fmt.Sprint("|", sum)
		}
		out, rows = append(out, row), rows[n:]
	}
	return out
}

func sessionQuery(input string, gap int, withSum bool) string {
	query := "SELECT k, extract(epoch FROM window_start)::int, extract(epoch FROM window_end)::int, count(*)"
	if withSum {
		query += ", sum(n)"
	}
	return query + fmt.Sprintf(" FROM SESSION((%s), ts, INTERVAL '%d seconds', k) GROUP BY k, window_start, window_end", input, gap)
}

func TestSessionsMergeAndSplit(t *testing.T) {
	forEachSeed(t, 18, func(t *testing.T, seed int, random *rand.Rand) {
		input, gap, withSum := []joinInput{plainInput(0), changingInput(25), changingInput(90)}[seed%3], 1+seed/6, seed%2 == 0
		query := sessionQuery("SELECT k, n, to_timestamp(n) AS ts FROM ("+input.sql+") AS i", gap, withSum)
		checkChanges(t, random, query, func(events []event) []string { return sessionsOf(input.rows(events), gap, withSum) })
	})
}

func TestSessionsCloseOnTheWatermark(t *testing.T) {
	forEachSeed(t, 16, func(t *testing.T, seed int, random *rand.Rand) {
		gap, delay, withSum := 1+random.IntN(6), random.IntN(12), seed%2 == 0
		dir, s := t.TempDir(), openSession(t, shapes[seed%len(shapes)])
		run(t, s, eventSource(dir, delay, ""))
		var rows []joinRow
		for _, e := range allOnTime(writeEvents(t, random, dir, 1+seed/8, 300), delay) {
			rows = append(rows, joinRow{e.key, e.second})
		}
		query := sessionQuery("SELECT nullif(substr(key, 2)::int, 0) AS k, second AS n, ts FROM events", gap, withSum)
		want := sorted(sessionsOf(rows, gap, withSum))
		equalRows(t, sorted(run(t, s, query+" EMIT ON WINDOW CLOSE")), want...)
		equalRows(t, fold(t, run(t, s, query+" EMIT CHANGES")), want...)
	})
}

// Each row is read at some time, comes later and goes later still. One that is slow to be read may never show, so rows are added until one does.
func TestRowsComeAndGoWithTheClock(t *testing.T) {
	for i, cond := range []string{
		"ts BETWEEN now() - INTERVAL '600 ms' AND now()",
		"now() - ts < INTERVAL '600 ms' AND ts + INTERVAL '1 ms' <= current_timestamp",
		"NOT (ts > now() OR extract(epoch FROM ts) * 10 < extract(epoch FROM now()) * 10 - 6) OR id = 0",
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			dir, s := t.TempDir(), openSession(t, shapes[i])
			run(t, s, fmt.Sprintf(`CREATE SOURCE s (id INTEGER, ts TIMESTAMPTZ) WITH (connector = 'file', path = '%s/*.json', follow = true)`, dir))
			live := mustStart(t, s, "SELECT id FROM s WHERE "+cond+" EMIT CHANGES")
			shown, stopped := make(chan struct{}), make(chan struct{})
			go func() {
				defer close(stopped)
				for {
					appendFile(t, dir, "0.json", fmt.Sprintf("{\"id\": 1, \"ts\": %q}\n", time.Now().Add(time.Second/4).Format(time.RFC3339Nano)))
					select {
					case <-shown:
						return
					case <-time.After(time.Second):
					}
				}
			}()
			b, err := live.Next()
			close(shown)
			if <-stopped; err != nil {
				t.Fatal(err)
			}
			changes := formatRows(b)
			equalRows(t, changes[:1], "+|1")
			await(t, live, &changes, nil)
		})
	}
}
