package exec

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// quotients are ways to define f(x) as 12 / x, which fails on line 2 of its body when x is zero.
var quotients = []string{
	"LANGUAGE javascript AS $$\nif (x === 0) throw new Error;\nreturn x === null ? null : Math.trunc(12 / x) $$",
	"LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN\nRETURN 12 / x; END $$",
	"LANGUAGE javascript STRICT AS $$\nif (x === 0) throw new Error;\nreturn Math.trunc(12 / x) $$ WITH (async = true, concurrency = 3)",
	"LANGUAGE plpgsql STABLE AS $$ BEGIN\nRETURN 12 / x; END $$ WITH (async = true, concurrency = 3, ordered = false)",
}

// openWithQuotient also has f as a table function, each, and as an aggregate, total.
func openWithQuotient(t *testing.T, seed int) *Session {
	s := openSession(t, shapes[seed%len(shapes)])
	run(t, s, "CREATE FUNCTION f(x INTEGER) RETURNS INTEGER "+quotients[seed%len(quotients)])
	run(t, s, fmt.Sprintf("CREATE FUNCTION each(x INTEGER) RETURNS SETOF INTEGER LANGUAGE javascript STRICT AS $$\n"+
		"if (x === 0) throw new Error;\nyield Math.trunc(12 / x) $$ WITH (async = %t)", seed%len(quotients) >= 2))
	run(t, s, "CREATE AGGREGATE total(x INTEGER) RETURNS BIGINT LANGUAGE javascript STRICT AS $$ const create_state = () => null;\n"+
		"function accumulate(s, x) { if (x === 0) throw new Error; return s + Math.trunc(12 / x) } $$")
	run(t, s, "CREATE TABLE t (id INTEGER PRIMARY KEY, k INTEGER, v INTEGER, ts TIMESTAMP)")
	return s
}

// change makes a random write to t.
func change(t *testing.T, s *Session, random *rand.Rand, step int) {
	switch n := random.IntN(5); {
	case step > 0 && n == 0:
		run(t, s, fmt.Sprint("DELETE FROM t WHERE id % 4 = ", random.IntN(4)))
	case step > 0 && n == 1:
		run(t, s, fmt.Sprint("UPDATE t SET v = (v + 1) % 4 WHERE k = ", random.IntN(3)))
	default:
		run(t, s, fmt.Sprintf(`INSERT INTO t SELECT %d + n, n %% 3, nullif(n * %d %% 5, 4), TIMESTAMP '2026-01-01' + n * %d %% 40 * INTERVAL '1 second'
			FROM generate_series(1, 10) n`, 10*step, 1+random.IntN(4), random.IntN(100)))
	}
}

// guardedQueries never let a zero reach a function. Each @ becomes an expression that does not either.
var guardedQueries = []string{
	"SELECT id, @, @ FROM t",
	"SELECT id FROM t WHERE @ > 4",
	"SELECT id, f(v) FROM t WHERE v <> 0 AND f(v) > 4 OR v > 0 AND f(v) = 4",
	"SELECT * FROM (SELECT id, f(v) AS r FROM t WHERE v <> 0) s WHERE r > 4",
	"SELECT id FROM (SELECT * FROM t WHERE id IN (SELECT id FROM t WHERE v <> 0)) s WHERE f(v) > 4",
	"SELECT v FROM (SELECT v FROM t GROUP BY v HAVING sum(v) > 0) s WHERE f(v) > 4",
	"SELECT id FROM (SELECT id, v, min(v) OVER (PARTITION BY v) AS m FROM t) s WHERE m > 0 AND f(v) > 4",
	"SELECT @ AS r, sum(@), sum(f(v)) FILTER (WHERE v <> 0), total(v) FILTER (WHERE v <> 0) FROM t GROUP BY 1",
	"SELECT id, sum(f(v)) FILTER (WHERE v <> 0) OVER (ORDER BY id), total(v) FILTER (WHERE v <> 0) OVER (PARTITION BY k) FROM t",
	"SELECT k, window_start, total(v) FROM SESSION((SELECT * FROM t WHERE v <> 0), ts, INTERVAL '6 seconds', k) GROUP BY 1, 2",
	"SELECT window_end, total(nullif(v, 0)) FROM CUMULATE(t, ts, INTERVAL '10 seconds', INTERVAL '30 seconds') GROUP BY 1",
	"SELECT window_end, total(v), max(f(v)) FROM TUMBLE(t, ts, INTERVAL '10 seconds') WHERE v <> 0 GROUP BY 1",
	"SELECT a.id, b.id FROM t a JOIN t b ON a.k = b.k AND a.v <> b.v AND f(a.v - b.v) > 4",
	"SELECT a.id, b.id FROM t a JOIN t b ON a.v <> 0 AND f(a.v) = b.id",
	"SELECT a.id, b.id FROM t a JOIN t b ON a.v = b.id WHERE f(a.v) > 4",
	"SELECT a.id, b.n FROM t a JOIN fixed FOR SYSTEM_TIME AS OF proctime() b ON a.k = b.n AND a.v <> b.n AND f(a.v - b.n) > 4",
	"SELECT a.id, b.id FROM t a LEFT JOIN t b ON a.k = b.k AND a.v <> b.v AND f(a.v - b.v) > 4",
	"SELECT a.id, b.id FROM t a FULL JOIN t b ON a.k = b.k AND b.v <> 0 AND f(b.v) > a.id",
	"SELECT id FROM t a WHERE EXISTS (SELECT FROM t b WHERE a.k = b.k AND a.v <> b.v AND f(a.v - b.v) > 6)",
	"SELECT id FROM t a WHERE NOT EXISTS (SELECT FROM t b WHERE a.k = b.k AND a.v <> b.v AND f(a.v - b.v) > 6)",
	"SELECT id, CASE WHEN v <> 0 THEN (SELECT f(a.v) + count(*) FROM t b WHERE b.k = a.k) END FROM t a",
	"SELECT id, CASE WHEN v <> 0 THEN (SELECT max(f(a.v + 0 * b.k)) FROM t b WHERE b.k = a.k) END FROM t a",
	"SELECT id, r FROM (SELECT * FROM t WHERE v <> 0) s, each(v) r",
	"SELECT id, r FROM t LEFT JOIN LATERAL each(nullif(v, 0)) r ON true",
	"SELECT id, each(v) FROM t WHERE v <> 0",
	"SELECT id, f(v) FROM (SELECT * FROM t WHERE v <> 0 ORDER BY id LIMIT 5) s",
	"SELECT f(v) FROM (SELECT v FROM t EXCEPT SELECT 0) s WHERE f(v) > 0",
}

func guarded(random *rand.Rand, depth int) string {
	forms := []string{
		"CASE WHEN v <> 0 THEN f(v) END",
		"CASE v WHEN 0 THEN @ ELSE f(v) END",
		"CASE WHEN 1 = 0 THEN f(0) WHEN id < 0 THEN f(0) ELSE @ END",
		"coalesce(CASE WHEN v = 0 THEN 7 END, f(v), @)",
		"coalesce(id, f(0))",
		"CASE WHEN v = 0 OR f(v) > 4 THEN @ ELSE 1 END",
		"CASE WHEN v <> 0 AND f(v) BETWEEN 5 AND 7 THEN f(f(v)) ELSE @ END",
		"f(nullif(@, 0))",
	}
	if depth == 0 {
		return forms[0]
	}
	return fill(forms[random.IntN(len(forms))], random, depth-1)
}

func fill(text string, random *rand.Rand, depth int) string {
	return regexp.MustCompile("@").ReplaceAllStringFunc(text, func(string) string { return guarded(random, depth) })
}

func TestFunctionsNeverSeeExcludedRows(t *testing.T) {
	harmless := strings.NewReplacer("f(", "safe(", "each(", "safe_each(", "total(", "safe_total(", "nullif(", "nullif(")
	forEachSeed(t, len(quotients), func(t *testing.T, seed int, random *rand.Rand) {
		s := openWithQuotient(t, seed)
		run(t, s, "CREATE FUNCTION safe(x INTEGER) RETURNS INTEGER RETURN 12 / nullif(x, 0)")
		run(t, s, "CREATE FUNCTION safe_each(x INTEGER) RETURNS SETOF INTEGER LANGUAGE javascript AS $$ if (x) yield Math.trunc(12 / x) $$")
		run(t, s, `CREATE AGGREGATE safe_total(x INTEGER) RETURNS BIGINT LANGUAGE javascript
			AS $$ const create_state = () => null, accumulate = (s, x) => x ? s + Math.trunc(12 / x) : s $$`)
		run(t, s, "CREATE TABLE fixed AS SELECT n FROM generate_series(0, 2) n")
		queries := make([]string, len(guardedQueries))
		for i, query := range guardedQueries {
			queries[i] = fill(query, random, 3)
			run(t, s, fmt.Sprintf("CREATE MATERIALIZED VIEW v%d (a) AS SELECT ROW(q.*)::TEXT FROM (%s) q", i, queries[i]))
		}
		for step := range 5 {
			change(t, s, random, step)
			for i, query := range queries {
				query = "SELECT ROW(q.*)::TEXT FROM (" + query + ") q"
				want := sorted(run(t, s, harmless.Replace(query)))
				sameRows(t, query, sorted(run(t, s, query)), want)
				sameRows(t, "view of "+query, sorted(run(t, s, fmt.Sprint("SELECT * FROM v", i))), want)
			}
		}
	})
}

func TestErrorsSayWhichCallFailed(t *testing.T) {
	statements := []string{
		"SELECT ^f(v) FROM t",
		"SELECT 1 FROM t WHERE ^f(v) > 0",
		"SELECT 1 FROM t GROUP BY ^f(v)",
		"SELECT sum(^f(v)) FROM t",
		"SELECT id FROM t ORDER BY ^f(v)",
		"SELECT 1 FROM t a JOIN t b ON ^f(a.v) = b.id",
		"SELECT 1 FROM t a LEFT JOIN t b ON a.k = b.k AND ^f(a.v - b.v) > 0",
		"SELECT * FROM ^f(0)",
		"SELECT * FROM generate_series(1, ^f(0))",
		"SELECT ^f(v) FROM t EMIT CHANGES",
		"INSERT INTO t (id) VALUES (^f(0))",
		"UPDATE t SET k = ^f(v)",
		"DELETE FROM t RETURNING ^f(v)",
		"SELECT * FROM ^each(0)",
		"SELECT id, ^each(v) FROM t",
		"SELECT r FROM t, ^each(v) r EMIT CHANGES",
		"SELECT total(k), ^total(v) FROM t",
		"SELECT k, ^total(v ORDER BY id) FROM t GROUP BY k EMIT CHANGES",
		"SELECT total(k) OVER (), ^total(v) OVER (ORDER BY id) FROM t",
		"SELECT ^total(v) FROM SESSION(t, ts, INTERVAL '1 second') GROUP BY window_start",
	}
	for seed := range quotients {
		s := openWithQuotient(t, seed)
		run(t, s, "INSERT INTO t VALUES (1, 1, 0, '2026-01-01')")
		for _, statement := range statements {
			before, after, _ := strings.Cut(statement, "^")
			name, _, _ := strings.Cut(after, "(")
			_, err := try(t.Context(), s, before+after)
			if err == nil {
				t.Fatalf("%s did not fail", statement)
			}
			got := sqlerr.From(err)
			if !strings.HasPrefix(got.Message, "function "+name+" (revision 1), line 2: ") ||
				!strings.HasPrefix(got.Detail, "Arguments of "+name+": x = 0") || got.Pos.Offset != len(before) {
				t.Errorf("%s\ngave %q with %q at %d", statement, got.Message, got.Detail, got.Pos.Offset)
			}
		}
	}
}

func TestVolatileFunctionIsCalledOnceForEachRow(t *testing.T) {
	const rows = 10
	calls := map[string]int{
		"SELECT f(1) FROM t":         rows,
		"SELECT f(id), f(id) FROM t": 2 * rows,
		"SELECT r, r + r FROM (SELECT f(id) AS r FROM t) s WHERE r > 0":         rows,
		"SELECT f(id) AS r FROM t ORDER BY r":                                   rows,
		"SELECT f(id) FROM t ORDER BY id LIMIT 3":                               3,
		"SELECT 1 FROM t WHERE f(1) > 0":                                        rows,
		"SELECT f(id) BETWEEN 2 AND 6 FROM t":                                   rows,
		"SELECT f(id) IN (k, v, 3) FROM t":                                      rows,
		"SELECT CASE f(id) WHEN 1 THEN 1 WHEN 2 THEN 2 END FROM t":              rows,
		"SELECT nullif(f(id), 3) FROM t":                                        rows,
		"SELECT (f(id), 1) < (k, v) FROM t":                                     rows,
		"SELECT f(id) = ANY (ARRAY[k, v]) FROM t":                               rows,
		"SELECT f(id) IN (SELECT v FROM t) FROM t":                              rows,
		"SELECT 1 FROM t WHERE f(id) NOT IN (SELECT k FROM t)":                  rows,
		"SELECT 1 FROM t WHERE f(id) > ALL (SELECT k FROM t)":                   rows,
		"SELECT f(id), count(*) FROM t GROUP BY ROLLUP (1)":                     rows,
		"SELECT avg(f(id)) FILTER (WHERE id > 0) FROM t":                        rows,
		"SELECT sum(12 / id) FILTER (WHERE f(id) > 2) FROM t":                   rows,
		"SELECT sum(12 / id) FILTER (WHERE f(id) > 2) OVER () FROM t":           rows,
		"SELECT sum(f(id)) OVER (ORDER BY id ROWS 3 PRECEDING) FROM t":          rows,
		"SELECT 1 FROM t a JOIN t b ON f(a.id) = b.id":                          rows,
		"SELECT 1 FROM t a LEFT JOIN t b ON a.id = b.id AND f(a.id + b.id) > 1": rows,
		"WITH w AS (SELECT f(id) AS r FROM t) SELECT * FROM w a, w b":           rows,
		"UPDATE t SET k = f(id) RETURNING k, k":                                 rows,
	}
	for _, seed := range []int{0, 2} {
		s := openWithQuotient(t, seed)
		run(t, s, fmt.Sprint("INSERT INTO t SELECT n, n % 3, n FROM generate_series(1, ", rows, ") n"))
		made := 0
		for query, want := range calls {
			run(t, s, query)
			total, _ := strconv.Atoi(run(t, s, "SELECT rows FROM sys.function_stats WHERE name = 'f'")[0])
			if total-made != want {
				t.Errorf("%s\nmade %d calls, want %d", query, total-made, want)
			}
			made = total
		}
	}
}

// Every function here answers at random, so the changes cancel out only if each retraction carries what was emitted.
func TestRetractionsCarryWhatWasEmitted(t *testing.T) {
	queries := []string{
		"SELECT k, die(v) FROM t",
		"SELECT k FROM t WHERE die(v) > 2",
		"SELECT die(k), count(*) FROM t GROUP BY 1",
		"SELECT k, die(count(*)::INTEGER) FROM t GROUP BY k",
		"SELECT k, r FROM t, dice(v) r",
		"SELECT a.k, b.v FROM t a JOIN t b ON die(a.id) = b.k",
		"SELECT a.k, b.v FROM t a JOIN t b ON a.k = b.k AND die(a.v + b.v) > 2",
		"SELECT a.k, b.v FROM t a LEFT JOIN t b ON a.k = b.k AND die(a.v + b.v) > 4",
		"SELECT a.id, b.id FROM t a FULL JOIN t b ON a.k = b.k AND a.v < b.v AND random() < 0.2",
		"SELECT id FROM t a WHERE EXISTS (SELECT FROM t b WHERE a.k = b.k AND die(a.v + b.v) > 4)",
		"SELECT k FROM t a WHERE NOT EXISTS (SELECT FROM t b WHERE a.k = b.k AND die(a.v + b.v) > 4)",
	}
	forEachSeed(t, 4, func(t *testing.T, seed int, random *rand.Rand) {
		s, async := openWithQuotient(t, seed), fmt.Sprintf(" WITH (async = %t, concurrency = 3, ordered = false)", seed%2 == 1)
		run(t, s, "CREATE FUNCTION die(x INTEGER) RETURNS INTEGER RETURN floor(random() * 6)"+async)
		run(t, s, "CREATE FUNCTION dice(x INTEGER) RETURNS SETOF FLOAT LANGUAGE javascript AS $$ while (Math.random() < 0.6) yield Math.random() $$"+async)
		for i, query := range queries {
			run(t, s, fmt.Sprintf("CREATE MATERIALIZED VIEW v%d (a) AS SELECT ROW(q.*)::TEXT FROM (%s) q", i, query))
		}
		for step := range 12 {
			change(t, s, random, step)
		}
		run(t, s, "DELETE FROM t")
		for i, query := range queries {
			sameRows(t, query, run(t, s, fmt.Sprint("SELECT * FROM v", i)), nil)
		}
	})
}

// A state of this size is not saved for each batch, so some of its rows wait beside it, in checkpoints too.
func TestLargeAggregateStateTakesEveryRowInOrder(t *testing.T) {
	for _, shape := range shapes {
		s := openSession(t, shape)
		run(t, s, `CREATE AGGREGATE listed(n INTEGER, note TEXT) RETURNS TEXT LANGUAGE javascript AS $$
			const create_state = () => [], finish = s => s.join();
			function accumulate(s, n, note) { s.push(note ?? n) }
			function retract(s, n, note) { s.splice(s.indexOf(note ?? n), 1) } $$`)
		run(t, s, "CREATE TABLE t (n INTEGER PRIMARY KEY, note TEXT)")
		run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT n % 2 AS odd, listed(n, note) FROM t GROUP BY 1")
		const want = "SELECT n % 2, string_agg(coalesce(note, n::TEXT), ',' ORDER BY n) FROM t GROUP BY 1 ORDER BY 1"
		for _, write := range []string{
			"INSERT INTO t SELECT n, CASE WHEN n % 3 = 0 THEN 'n' || n END FROM generate_series(1, 1500) n",
			"DELETE FROM t WHERE n % 7 = 0",
		} {
			run(t, s, write)
			equalRows(t, run(t, s, "SELECT * FROM v ORDER BY 1"), run(t, s, want)...)
		}
		equalRows(t, run(t, s, "SELECT n % 2, listed(n, note) FROM t GROUP BY 1 ORDER BY 1"), run(t, s, want)...)
	}
}
