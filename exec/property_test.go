package exec

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

type windowing struct{ size, slide, offset, delay int }

// recompute is the plain reference for windows: one row and one window at a time.
func (w windowing) recompute(files [][]event, dropLate, distinct bool) (rows []string, late int) {
	groups := map[[2]int][]int{}
	for _, events := range files {
		watermark := math.MinInt
		for _, e := range events {
			missed := false
			for start := e.second; start > e.second-w.size; start-- {
				switch end := start + w.size; {
				case (start-w.offset)%w.slide != 0 || e.value%5 == 0:
				case dropLate && end <= watermark:
					missed = true
				default:
					groups[[2]int{end, e.key}] = append(groups[[2]int{end, e.key}], e.value)
				}
			}
			if missed {
				late++
			}
			watermark = max(watermark, e.second-w.delay)
		}
	}
	for _, group := range slices.SortedFunc(maps.Keys(groups), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		values, sum := slices.Sorted(slices.Values(groups[group])), 0
		for _, v := range values {
			sum += v
		}
		least := values[0]
		if distinct {
			values = slices.Compact(values)
		}
		rows = append(rows, fmt.Sprintf("%d|k%d|%d|%d|%d", group[0], group[1], len(values), sum, least))
	}
	return rows, late
}

func TestWindowsEqualRecomputation(t *testing.T) {
	for seed := range uint64(12) {
		random, dir := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
		files := writeEvents(t, random, dir, 1+random.IntN(3), 100)
		w := windowing{size: 1 + random.IntN(12), slide: 1 + random.IntN(8), offset: random.IntN(9) - 4, delay: random.IntN(6)}
		if seed%3 == 0 {
			w.slide = w.size
		}
		distinct, count := seed%4 == 1, "count(*)"
		if distinct {
			count = "count(DISTINCT value)"
		}
		query := fmt.Sprintf(`SELECT extract(epoch FROM window_end)::int, key, %s, sum(value), min(value)
			FROM HOP(events, ts, INTERVAL '%d s', INTERVAL '%d s', INTERVAL '%d s') WHERE value %% 5 <> 0 GROUP BY window_end, key`,
			count, w.slide, w.size, w.offset)
		all, _ := w.recompute(files, false, distinct)
		onTime, late := w.recompute(files, true, distinct)
		for _, config := range shapes {
			t.Run(fmt.Sprintf("%d %+v %d", seed, w, config.Workers), func(t *testing.T) {
				s := openSession(t, config)
				run(t, s, eventSource(dir, w.delay, ""))
				equalRows(t, run(t, s, query+" ORDER BY 1, 2"), all...)
				equalRows(t, run(t, s, query+" EMIT ON WINDOW CLOSE"), onTime...)
				equalRows(t, run(t, s, "SELECT count(*) FROM sys.rejected_rows"), fmt.Sprint(late))
				equalRows(t, fold(t, run(t, s, query+" EMIT CHANGES")), sorted(onTime)...)
			})
		}
	}
}

// updatingQueries are compared with recomputation both live and across restarts.
var updatingQueries = slices.Concat(stackedAggregates, aggregateQueries, updatingSubqueries)

// stackedAggregates have aggregates over rows that other aggregates take back.
var stackedAggregates = []string{
	"SELECT count(*), sum(value), avg(value::float8), max(key) FROM events",
	`SELECT n % 3, count(*), min(total), max(total::text), sum(total * 0.1), sum(total / 7::float8), count(DISTINCT total % 4)
		FROM (SELECT second % 11, count(*) AS n, sum(value) AS total FROM events GROUP BY 1) AS t GROUP BY 1`,
	"SELECT DISTINCT n FROM (SELECT key, count(*) AS n FROM events GROUP BY key HAVING sum(value) > 0) AS t",
	`SELECT count(*), sum(n) FROM (SELECT key, count(*) AS n, random() AS noise FROM events GROUP BY key) AS t WHERE noise < 2`,
	`SELECT count(*) FROM (SELECT DISTINCT key, sum(value) + random() FROM events GROUP BY key) AS t`,
	`WITH t AS (SELECT second % 7 AS s, count(*) AS n FROM events GROUP BY 1)
		SELECT DISTINCT a.s, a.n FROM t a LEFT JOIN t b ON a.s % 3 = b.s % 3 AND random() < 0.5 + 0 * (a.n + b.n)`,
	`SELECT window_end, key, sum(value) FROM HOP(events, ts, INTERVAL '5 s', INTERVAL '15 s') GROUP BY 1, 2`,
}

// Each file appears once the changes of the one before have added up to the plain answer.
func TestChangesAddUpToTheAnswer(t *testing.T) {
	for q, query := range updatingQueries {
		for _, config := range shapes {
			t.Run(fmt.Sprint(q, config.Workers), func(t *testing.T) {
				t.Parallel()
				random, dir, s := rand.New(rand.NewPCG(uint64(q), 2)), t.TempDir(), openSession(t, config)
				followEvents(t, s, dir)
				live := mustStart(t, s, query+" EMIT CHANGES")
				var changes []string
				for range 5 {
					writeEvents(t, random, dir, 1, 25)
					await(t, live, &changes, sorted(run(t, s, query)))
				}
			})
		}
	}
}

func TestSortEqualsRecomputation(t *testing.T) {
	const rows = 20_000
	type row struct{ a, b, n int }
	var want []row
	for n := 1; n <= rows; n++ {
		want = append(want, row{n * 7919 % 101, n * 31 % 977, n})
	}
	slices.SortStableFunc(want, func(x, y row) int {
		if x.a != y.a {
			return y.a - x.a
		}
		return strings.Compare(fmt.Sprint("a long prefix ", x.b), fmt.Sprint("a long prefix ", y.b))
	})
	s := openSession(t, Config{Workers: 3, BatchRows: 500})
	for _, limit := range []int{1, 300, rows} {
		got := run(t, s, fmt.Sprintf("SELECT n FROM generate_series(1, %d) AS n ORDER BY n * 7919 %% 101 DESC, 'a long prefix ' || n * 31 %% 977 LIMIT %d", rows, limit))
		if !slices.EqualFunc(got, want[:limit], func(got string, want row) bool { return got == fmt.Sprint(want.n) }) {
			t.Errorf("LIMIT %d gave another order", limit)
		}
	}
}
