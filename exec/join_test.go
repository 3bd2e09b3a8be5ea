package exec

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
)

// joinRow is a row of one side of a join under test. A key of zero is NULL.
type joinRow struct{ key, n int }

func (r joinRow) String() string {
	if r.key == 0 {
		return fmt.Sprint("NULL|", r.n)
	}
	return fmt.Sprint(r.key, "|", r.n)
}

// joinInput is a subquery over events with the columns k and n, and its reference.
type joinInput struct {
	sql  string
	rows func([]event) []joinRow
}

func plainInput(parity int) joinInput {
	return joinInput{
		fmt.Sprintf("SELECT nullif(substr(key, 2)::int, 0) AS k, value / 9 AS n FROM events WHERE value & 1 = %d", parity),
		func(events []event) (rows []joinRow) {
			for _, e := range events {
				if e.value&1 == parity {
					rows = append(rows, joinRow{e.key, e.value / 9})
				}
			}
			return rows
		},
	}
}

// changingInput has rows that come, change and go.
func changingInput(groups int) joinInput {
	return joinInput{
		fmt.Sprintf(`SELECT nullif(count(*) %% 4, 0)::int AS k, (sum(value) / 20)::int AS n FROM events
			GROUP BY abs(value) %% %d HAVING sum(value) %% 3 <> 0`, groups),
		func(events []event) (rows []joinRow) {
			counts, sums := make([]int, groups), make([]int, groups)
			for _, e := range events {
				g := max(e.value, -e.value) % groups
				counts[g], sums[g] = counts[g]+1, sums[g]+e.value
			}
			for g, sum := range sums {
				if sum%3 != 0 {
					rows = append(rows, joinRow{counts[g] % 4, sum / 20})
				}
			}
			return rows
		},
	}
}

var joinConditions = []struct {
	sql string
	met func(l, r joinRow) bool
}{
	{"l.k = r.k", func(l, r joinRow) bool { return l.key == r.key && l.key != 0 }},
	{"l.k IS NOT DISTINCT FROM r.k", func(l, r joinRow) bool { return l.key == r.key }},
	{"l.k = r.k AND l.n > r.n", func(l, r joinRow) bool { return l.key == r.key && l.key != 0 && l.n > r.n }},
	{"l.n BETWEEN r.n - 2 AND r.n::bigint + 1", func(l, r joinRow) bool { return r.n-2 <= l.n && l.n <= r.n+1 }},
	{"abs(l.n - r.n) < 2", func(l, r joinRow) bool { return max(l.n-r.n, r.n-l.n) < 2 }},
	{"3 < r.n - (l.n + 1)", func(l, r joinRow) bool { return r.n-l.n > 4 }},
	{"l.k = r.k AND l.n > 2 * r.n", func(l, r joinRow) bool { return l.key == r.key && l.key != 0 && l.n > 2*r.n }},
	{"l.n + 1 = r.n AND l.k <> r.k", func(l, r joinRow) bool { return l.n+1 == r.n && l.key != r.key && l.key*r.key != 0 }},
	{"l.n * 1.5 <= r.n - 4", func(l, r joinRow) bool { return 3*l.n <= 2*(r.n-4) }},
	{"l.n * 1000000007::bigint = r.n * 1000000007::bigint", func(l, r joinRow) bool { return l.n == r.n }},
	{"r.n > 5 AND l.n < 0", func(l, r joinRow) bool { return r.n > 5 && l.n < 0 }},
}

var joinKinds = []string{"INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"}

// nestedLoops is the plain reference for joins. padding stands for the columns of a missing row.
func nestedLoops[Row any](kind string, left, right []Row, padding string, met func(l, r Row) bool) (rows []string) {
	matched := make([]bool, len(right))
	for _, l := range left {
		found := false
		for i, r := range right {
			if met(l, r) {
				if found, matched[i] = true, true; kind != "LEFT SEMI" && kind != "LEFT ANTI" {
					rows = append(rows, fmt.Sprintf("%v|%v", l, r))
				}
			}
		}
		switch {
		case found && kind == "LEFT SEMI", !found && kind == "LEFT ANTI":
			rows = append(rows, fmt.Sprint(l))
		case !found && (kind == "LEFT" || kind == "FULL"):
			rows = append(rows, fmt.Sprintf("%v|%s", l, padding))
		}
	}
	for i, r := range right {
		if !matched[i] && (kind == "RIGHT" || kind == "FULL") {
			rows = append(rows, fmt.Sprintf("%s|%v", padding, r))
		}
	}
	return sorted(rows)
}

// forEachJoin runs test on every kind with every condition, over inputs that the seed picks.
func forEachJoin(t *testing.T, every int, test func(t *testing.T, random *rand.Rand, query string, answer func([]event) []string)) {
	for seed := 0; seed < 3*len(joinKinds)*len(joinConditions); seed += every {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 4))
			kind, cond := joinKinds[seed%len(joinKinds)], joinConditions[seed/len(joinKinds)%len(joinConditions)]
			left := []joinInput{plainInput(0), changingInput(5), changingInput(90)}[random.IntN(3)]
			right := []joinInput{plainInput(1), changingInput(2), changingInput(70)}[random.IntN(3)]
			query := fmt.Sprintf("SELECT * FROM (%s) AS l %s JOIN (%s) AS r ON %s", left.sql, kind, right.sql, cond.sql)
			t.Log(query)
			test(t, random, query, func(events []event) []string {
				return nestedLoops(kind, left.rows(events), right.rows(events), "NULL|NULL", cond.met)
			})
		})
	}
}

func TestJoinsEqualNestedLoops(t *testing.T) {
	forEachJoin(t, 1, func(t *testing.T, random *rand.Rand, query string, answer func([]event) []string) {
		dir, s := t.TempDir(), openSession(t, shapes[random.IntN(len(shapes))])
		followEvents(t, s, dir)
		var events []event
		var changes []string
		live := mustStart(t, s, query+" EMIT CHANGES")
		for range 3 {
			events = append(events, addEvents(t, random, dir)...)
			equalRows(t, sorted(run(t, s, query)), answer(events)...)
			await(t, live, &changes, answer(events))
		}
	})
}

func TestJoinStateRestoresAtAnyWorkerCount(t *testing.T) {
	forEachJoin(t, 5, func(t *testing.T, random *rand.Rand, query string, answer func([]event) []string) {
		dir := t.TempDir()
		data := storeEventSource(t, dir)
		var events []event
		for range 3 {
			events = append(events, addEvents(t, random, dir)...)
			expectResumed(t, random, data, query, answer(events))
		}
	})
}
