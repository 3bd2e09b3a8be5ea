package exec

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	windowed = "{TUMBLE(w, ts, INTERVAL '4 s')|TUMBLE(w, ts, INTERVAL 'N s', INTERVAL '1 s')|HOP(w, ts, INTERVAL '2 s', INTERVAL '6 s')|" +
		"HOP(w, ts, INTERVAL 'N s', INTERVAL 'N s')|CUMULATE(w, ts, INTERVAL '2 s', INTERVAL '6 s')|SESSION(w, ts, INTERVAL 'N s', k)|SESSION(w, ts, INTERVAL '2 s')}"
	windowPair = "WITH one AS (R), other AS (R), a AS (SELECT * FROM %[1]s(one, ts, %[2]s)), b AS (SELECT * FROM %[1]s(other, ts, %[2]s)) "
	windowJoin = "SELECT {a|b}.k, {a.v + b.v|a.v} AS v, {window_end|window_start} AS ts FROM a {|LEFT|RIGHT|FULL} JOIN b USING ({k, |}window_start, window_end) {WHERE a.v IS NULL OR b.v > 1|WHERE a.v < b.v}"
	perWindow  = "{count(*)|sum(v)|min(v)|count(DISTINCT v)|sum(twice(v))|cardinality(array_agg(ROW(k, v)))|(array_agg(v ORDER BY v))[1]|max(v) FILTER (WHERE v < N)}::int"
	nearby     = "{b.ts BETWEEN a.ts - INTERVAL 'N s' AND a.ts + INTERVAL 'N s'|b.ts > a.ts AND b.ts < a.ts + INTERVAL 'N s'|a.ts = b.ts|a.ts = b.ts + INTERVAL 'N s'|a.ts - b.ts BETWEEN INTERVAL '-N s' AND INTERVAL 'N s'|" +
		"b.ts - a.ts < INTERVAL 'N s' AND INTERVAL '1 s' <= b.ts - a.ts|b.ts >= a.ts - INTERVAL '6 s' AND b.ts <= a.ts - INTERVAL '1 s'}"
)

// timeForms are as queryForms, with the columns (k INTEGER, v INTEGER, ts TIMESTAMP). The watermark can close each on ts.
var timeForms = []string{
	"SELECT k, {v|twice(v)|v + (random() < 0)::int|(ARRAY[v, k])[1]} AS v, ts FROM (R) a WHERE {v > 1|k <> N|twice(v) < 9}",
	"SELECT k, u AS v, ts FROM (R) a, unnest(ARRAY[v, k]) AS u",
	"(R) UNION {ALL|ALL|} (R)",
	"(R) {INTERSECT|EXCEPT} {|ALL} (R)",
	"WITH w AS (R) SELECT k, " + perWindow + " AS v, window_end AS ts FROM " + windowed + " {|WHERE v <> N} GROUP BY {k|k|ROLLUP (k)}, {|window_start,} window_end {|HAVING count(*) > 1}",
	"WITH w AS (R) SELECT count(*)::int AS k, " + perWindow + " AS v, window_end AS ts FROM " + windowed + " GROUP BY window_start, window_end",
	"WITH w AS (R) SELECT k, sum(v)::int AS v, window_start AS ts FROM {TUMBLE(w, ts,|HOP(w, ts, INTERVAL '2 s',} INTERVAL '4 s') GROUP BY k, window_start",
	"WITH w AS (R) SELECT {|DISTINCT} k, v, window_end AS ts FROM " + windowed,
	"WITH w AS (R) SELECT DISTINCT ON (window_end, k) k, v, window_end AS ts FROM " + windowed + " ORDER BY window_end, k, v DESC",
	"WITH w AS (R) SELECT k, v, window_end AS ts FROM (SELECT *, {row_number|rank}() OVER (PARTITION BY {|k,} {|window_start,} window_end ORDER BY v DESC, k) AS place FROM " + windowed + ") a WHERE place <= {1|2}",
	"WITH w AS (R) SELECT k, (v + sum(v) OVER (PARTITION BY {|k,} window_end))::int AS v, window_end AS ts FROM " + windowed,
	"WITH w AS (R), sums AS (SELECT k, sum(v)::int AS v, window_end AS ts FROM " + windowed + " GROUP BY k, window_end) " +
		"SELECT a.* FROM sums a {JOIN (SELECT max(v) AS v, ts FROM sums GROUP BY ts) b ON a.ts = b.ts AND a.v >= b.v|WHERE v = (SELECT max(v) FROM sums b WHERE b.ts = a.ts)|" +
		"WHERE NOT EXISTS (SELECT FROM sums b WHERE b.ts = a.ts AND b.v > a.v)|WHERE (v, ts) IN (SELECT min(v), ts FROM sums GROUP BY ts)}",
	"SELECT k, v, ts FROM (SELECT *, row_number() OVER (PARTITION BY k, v ORDER BY ts) AS place FROM (R) a) b WHERE place = 1",
	"SELECT k, ({sum(v)|count(*)|max(v)} OVER (PARTITION BY k ORDER BY ts {|RANGE INTERVAL 'N s' PRECEDING|RANGE BETWEEN CURRENT ROW AND INTERVAL 'N s' FOLLOWING}))::int AS v, ts FROM (R) a",
	"SELECT k, ({lag(v)|sum(v)} OVER ({|PARTITION BY k} ORDER BY ts, v, k ROWS 2 PRECEDING))::int AS v, ts FROM (R) a",
	"SELECT a.k, {a.v + b.v|b.v} AS v, a.ts FROM (R) a {|LEFT} JOIN (R) b ON a.k = b.k AND " + nearby + " {|AND a.v <> b.v}",
	"WITH w AS (SELECT k, v + (random() < 0)::int AS v, ts FROM (R) a) {SELECT a.k, b.v, a.ts FROM w a JOIN w b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 'N s'|" +
		"SELECT * FROM w UNION ALL SELECT k, max(v), window_end FROM TUMBLE(w, ts, INTERVAL 'N s') GROUP BY k, window_end}",
	"SELECT a.k, b.v, b.ts FROM (R) a {|RIGHT} JOIN (R) b ON a.k = b.k AND " + nearby,
	"SELECT * FROM (R) a WHERE {|NOT} EXISTS (SELECT FROM (R) b WHERE a.k = b.k AND " + nearby + ")",
	"SELECT k, (SELECT count(*) FROM (R) b WHERE a.k = b.k AND a.ts = b.ts)::int AS v, ts FROM (R) a",
	fmt.Sprintf(windowPair, "TUMBLE", "INTERVAL '3 s'") + windowJoin,
	fmt.Sprintf(windowPair, "HOP", "INTERVAL '2 s', INTERVAL '4 s'") + windowJoin,
	"SELECT a.k, a.v + b.v AS v, a.ts FROM (R) a ASOF {|LEFT} JOIN (SELECT k, max(v) AS v, ts FROM (R) c GROUP BY k, ts) b ON a.k = b.k AND a.ts {>=|>} b.ts {|WHERE a.v > 1}",
	"SELECT a.k, a.v + b.v AS v, a.ts FROM (R) a {|LEFT} JOIN rates FOR SYSTEM_TIME AS OF a.ts AS b ON a.k = b.k {|AND b.v > 1} {|WHERE a.v > 1}",
	"SELECT a.k, a.v + b.v AS v, a.ts FROM (R) a {|LEFT} JOIN names FOR SYSTEM_TIME AS OF proctime() AS b ON a.k = b.k {|WHERE a.v > 1|WHERE b.v > 0}",
	"SELECT a.k, a.v + b.v AS v, a.ts FROM {(R) a JOIN names b|(R) a LEFT JOIN names b|names b RIGHT JOIN (R) a|(SELECT k, max(v) AS v FROM names GROUP BY k) b JOIN (R) a} ON a.k {=|<} b.k",
	"SELECT * FROM (R) a WHERE {k IN (SELECT k FROM names)|k NOT IN (SELECT v FROM names)|NOT EXISTS (SELECT FROM names b WHERE b.k = a.k AND b.v < a.v - 2)|v > (SELECT 2 * max(v) FROM names)}",
}

const (
	timeColumns = "(k INTEGER, v INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '3 s')"
	timeRounds  = 4
)

var timeStreams = []string{"clicks", "views", "rates"}

var timeDefinitions = []string{
	"CREATE FUNCTION twice(x INTEGER) RETURNS INTEGER LANGUAGE sql AS $$ SELECT 2 * x $$",
	"CREATE VIEW names AS SELECT * FROM (VALUES (1, 1), (2, 0)) AS t (k, v)",
}

// insertion returns the statement that adds rows, which are CSV, to a table.
func insertion(table string, rows ...string) string {
	return "INSERT INTO " + table + " VALUES ('" + strings.NewReplacer(",", "', '", "\n", "'), ('").Replace(strings.Join(rows, "\n")) + "')"
}

type timeWorld struct {
	*generator
	// rounds holds the rows of each stream, as CSV.
	rounds map[string][timeRounds][]string
}

// newTimeWorld makes streams whose rows are up to disorder seconds behind. At 3, some meet the watermark exactly.
func newTimeWorld(seed, disorder int) *timeWorld {
	w := &timeWorld{generator: newGenerator(seed), rounds: map[string][timeRounds][]string{}}
	w.forms, w.columns, w.relations = timeForms, "k, v, ts", timeStreams[:2]
	for _, stream := range timeStreams {
		var rounds [timeRounds][]string
		for i, second := 0, 10; i < 6*timeRounds; i++ {
			second += w.IntN(3)
			at := second - w.IntN(disorder+1)
			if stream == "rates" {
				at = 2 * i // a key has one version at a time
			}
			rounds[i/6] = append(rounds[i/6], fmt.Sprintf("%d,%d,2024-01-01 00:%02d:%02d", 1+w.IntN(3), 1+w.IntN(5), at/60, at%60))
		}
		w.rounds[stream] = rounds
	}
	return w
}

func (w *timeWorld) open(t *testing.T, config Config) *Session {
	s := openSession(t, config)
	for _, definition := range timeDefinitions {
		run(t, s, definition)
	}
	return s
}

func (w *timeWorld) openFiles(t *testing.T, config Config) *Session {
	s, dir := w.open(t, config), t.TempDir()
	for stream, rounds := range w.rounds {
		for i, rows := range rounds {
			appendFile(t, dir, fmt.Sprint(stream, i%2, ".csv"), strings.Join(rows, "\n")+"\n")
		}
		run(t, s, fmt.Sprintf("CREATE SOURCE %s %s WITH (connector = 'file', path = '%s/%[1]s*.csv', header = false)", stream, timeColumns, dir))
	}
	return s
}

// liveAnswers gives the answer of a query under each EMIT.
func liveAnswers(t *testing.T, s *Session, query string) (changes, closed []string) {
	t.Helper()
	changes, err := try(t.Context(), s, query+" EMIT CHANGES")
	if err != nil {
		t.Fatalf("%s EMIT CHANGES\n%v", query, err)
	}
	closed, err = try(t.Context(), s, query+" EMIT ON WINDOW CLOSE")
	if err != nil {
		t.Fatalf("%s EMIT ON WINDOW CLOSE\n%v", query, err)
	}
	return fold(t, changes), sorted(closed)
}

func sameAnswer(t *testing.T, query string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		lacks := func(in, of []string) []string {
			return slices.DeleteFunc(slices.Clone(of), func(row string) bool { return slices.Contains(in, row) })
		}
		t.Fatalf("%s\ngives %d rows for %d, with %v and without %v", query, len(got), len(want), lacks(want, got), lacks(got, want))
	}
}

func forTimeSeeds(t *testing.T, disorder int, test func(t *testing.T, w *timeWorld, config Config)) {
	for seed := range 5 * *generatedSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(t, newTimeWorld(seed, disorder), shapes[seed%len(shapes)])
		})
	}
}

func TestLiveQueriesEqualPlainOnesWithoutLateRows(t *testing.T) {
	forTimeSeeds(t, 3, func(t *testing.T, w *timeWorld, config Config) {
		s, query := w.openFiles(t, config), w.query(1+w.IntN(3))
		want := sorted(run(t, s, query))
		changes, closed := liveAnswers(t, s, query)
		sameAnswer(t, query+" EMIT CHANGES", changes, want)
		sameAnswer(t, query+" EMIT ON WINDOW CLOSE", closed, want)
		sameAnswer(t, query, run(t, s, "SELECT data FROM sys.rejected_rows"), nil)
	})
}

func TestLateRowsAreTheSameAtAnyWorkerCount(t *testing.T) {
	forTimeSeeds(t, 9, func(t *testing.T, w *timeWorld, _ Config) {
		query := w.query(1 + w.IntN(3))
		wantChanges, wantClosed := liveAnswers(t, w.openFiles(t, shapes[0]), query)
		changes, closed := liveAnswers(t, w.openFiles(t, shapes[1]), query)
		sameAnswer(t, query+" EMIT CHANGES", changes, wantChanges)
		sameAnswer(t, query+" EMIT ON WINDOW CLOSE", closed, wantClosed)
	})
}

func TestViewsOverEventTimeEqualRecomputation(t *testing.T) {
	forTimeSeeds(t, 3, func(t *testing.T, w *timeWorld, config Config) {
		s := w.open(t, config)
		for _, stream := range timeStreams {
			run(t, s, "CREATE TABLE "+stream+" "+timeColumns+" APPEND ONLY")
		}
		insert := func(stream string, rows ...string) { run(t, s, insertion(stream, rows...)) }
		first, second := w.query(1+w.IntN(2)), ""
		w.relations = []string{"base", "views"}
		for !strings.Contains(second, "base") {
			second = w.query(1)
		}
		create := func(name, base, query, emit string) {
			run(t, s, fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s %s", name, strings.ReplaceAll(query, "base", base), emit))
		}
		t.Log("base:", first)
		run(t, s, "CREATE VIEW base AS "+first)
		check := func(view, query string) {
			const early = " WHERE ts < '2024-01-01 00:30'"
			sameAnswer(t, view+": "+query, sorted(run(t, s, "SELECT * FROM "+view+early)), sorted(run(t, s, "SELECT * FROM ("+query+") AS q"+early)))
		}
		created := w.IntN(timeRounds)
		for round := range timeRounds {
			if round == created {
				create("current", "", first, "")
				create("closed", "", first, "EMIT ON WINDOW CLOSE")
				create("on_current", "current", second, "")
				create("on_closed", "closed", second, "EMIT ON WINDOW CLOSE")
			}
			for _, stream := range timeStreams {
				insert(stream, w.rounds[stream][round]...)
			}
			if round >= created {
				check("current", first)
				check("on_current", second)
			}
		}
		for _, stream := range timeStreams {
			insert(stream, "9,9,2024-01-01 01:00")
		}
		check("closed", first)
		check("on_closed", second)
		sameAnswer(t, second, run(t, s, "SELECT data FROM sys.rejected_rows"), nil)
	})
}
