package exec

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Every function here gives a new answer each time, so a view stays right only if what was emitted is stored.
func TestUserKindsSurviveRestart(t *testing.T) {
	dir := t.TempDir()
	session := func(workers int, use func(s *Session)) {
		s := openSession(t, Config{DataDir: dir, Workers: workers})
		use(s)
		if err := s.engine.Close(); err != nil {
			t.Fatal(err)
		}
	}
	const sum = `const create_state = () => ({sum: 0}), accumulate = (s, n) => { s.sum += n }, finish = s => s.sum + Math.random() / 4;`
	session(1, func(s *Session) {
		for _, sql := range []string{
			`CREATE FUNCTION dice(n INTEGER) RETURNS SETOF FLOAT LANGUAGE javascript AS $$ yield n + Math.random() / 4 $$`,
			`CREATE AGGREGATE refolded(n INTEGER) RETURNS FLOAT LANGUAGE javascript AS $$ ` + sum + ` $$`,
			`CREATE AGGREGATE undone(n INTEGER) RETURNS FLOAT LANGUAGE javascript AS $$ ` + sum + ` const retract = (s, n) => { s.sum -= n } $$`,
			`CREATE TABLE t (n INTEGER)`,
			`CREATE MATERIALIZED VIEW rolls AS SELECT roll FROM t, dice(n) roll`,
			`CREATE MATERIALIZED VIEW sums AS SELECT n % 2 AS odd, refolded(n), undone(n) FROM t GROUP BY 1`,
			`CREATE MATERIALIZED VIEW total AS SELECT refolded(n) FROM t`,
			`FLUSH`, `INSERT INTO t VALUES (1), (2), (3), (4)`, `FLUSH`,
		} {
			run(t, s, sql)
		}
	})
	session(3, func(s *Session) {
		run(t, s, `DELETE FROM t WHERE n < 3`)
		run(t, s, `INSERT INTO t VALUES (5)`)
		run(t, s, `FLUSH`)
		equalRows(t, run(t, s, `SELECT roll::INTEGER FROM rolls ORDER BY 1`), "3", "4", "5")
		equalRows(t, run(t, s, `SELECT refolded::INTEGER FROM sums ORDER BY odd`), "4", "8")
		equalRows(t, run(t, s, `SELECT undone::INTEGER FROM sums ORDER BY odd`), "4", "8")
		equalRows(t, run(t, s, `SELECT refolded::INTEGER FROM total`), "12")
	})
}

func TestUserKindsAreNamedInErrorsAndPlans(t *testing.T) {
	s := openSession(t, Config{})
	run(t, s, `CREATE FUNCTION f(n INTEGER) RETURNS SETOF INTEGER LANGUAGE javascript AS $$ yield n; if (n === 700) throw 1 $$`)
	run(t, s, `CREATE AGGREGATE a(n INTEGER) RETURNS INTEGER LANGUAGE javascript
		AS $$ function create_state() {} function accumulate(_, n) { if (n === 700) throw 1 } $$`)
	for _, name := range []string{"f", "a"} {
		_, err := try(t.Context(), s, `SELECT `+name+`(n) FROM generate_series(1, 900) n`)
		expectError(t, err, sqlerr.ExternalRoutineException, "function "+name+" (revision 1)")
		if got, want := sqlerr.From(err).Detail, "Arguments of "+name+": n = 700"; got != want {
			t.Errorf("the detail is %q, want %q", got, want)
		}
	}
	for _, call := range []string{"f(n)", "a(n)", "a(n) OVER ()"} {
		lines := run(t, s, `EXPLAIN SELECT `+call+` FROM generate_series(1, 2) n GROUP BY n`)
		equalRows(t, lines[len(lines)-1:], "Function "+call[:1]+"(integer): revision 1, javascript, interpreted; only scalar functions are compiled")
	}
}

func TestUserKindsEqualBuiltins(t *testing.T) {
	const sum = `(n INTEGER) RETURNS BIGINT LANGUAGE javascript STRICT AS $$
		const create_state = () => ({sum: 0, rows: 0}), finish = s => s.rows > 0 ? s.sum : null;
		function accumulate(s, n) { s.sum += n; s.rows++ }
	`
	definitions := []string{
		`CREATE AGGREGATE refolded` + sum + `$$`,
		`CREATE AGGREGATE undone` + sum + `function retract(s, n) { s.sum -= n; s.rows-- } $$`,
		`CREATE FUNCTION series(a INTEGER, b INTEGER) RETURNS SETOF INTEGER LANGUAGE javascript STRICT AS $$ while (a <= b) yield a++ $$`,
	}
	builtins := strings.NewReplacer("refolded", "sum", "undone", "sum", "series", "generate_series")
	queries := []string{
		"SELECT k, refolded(v), undone(v), undone(DISTINCT v) AS a, undone(v) FILTER (WHERE v > 2) AS b FROM t GROUP BY ROLLUP (k)",
		"SELECT window_start, undone(v), refolded(v) FROM HOP(t, ts, INTERVAL '5 seconds', INTERVAL '15 seconds') GROUP BY 1",
		"SELECT window_start, refolded(v ORDER BY k) FROM HOP(t, ts, INTERVAL '5 seconds', INTERVAL '15 seconds') GROUP BY 1",
		"SELECT k, undone(v) OVER (PARTITION BY k ORDER BY ts), refolded(v) OVER (ORDER BY v RANGE 1 PRECEDING) FROM t",
		"SELECT undone(n), refolded(n) FROM (SELECT count(*)::INTEGER AS n FROM t GROUP BY v) AS counts",
		"SELECT k, (SELECT undone(u.v) FROM t u WHERE u.k = t.v) FROM t",
		"SELECT k, n, i FROM t LEFT JOIN LATERAL series(2, v) WITH ORDINALITY AS s(n, i) ON true",
		"SELECT series(1, v) AS a, series(k, 3) FROM t",
	}
	forEachSeed(t, 4, func(t *testing.T, seed int, random *rand.Rand) {
		table := "CREATE TABLE t (k INTEGER, v INTEGER, ts TIMESTAMP)" + []string{"", " APPEND ONLY"}[seed%2]
		steps := append([]string{table}, definitions...)
		for i, query := range queries {
			steps = append(steps, fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", i, query))
		}
		ready := len(steps)
		for step := range 10 {
			if seed%2 == 0 && step%3 == 2 {
				steps = append(steps, fmt.Sprint("DELETE FROM t WHERE v = ", random.IntN(6)))
				continue
			}
			steps = append(steps, fmt.Sprintf(`INSERT INTO t SELECT n %% 3, nullif(n * %d %% 7, 6), TIMESTAMP '2026-01-01' + n * %d %% 40 * INTERVAL '1 second'
				FROM generate_series(1, 12) n`, random.IntN(100), random.IntN(100)))
		}
		s := openSession(t, shapes[seed%len(shapes)])
		for step, sql := range steps {
			if run(t, s, sql); step < ready {
				continue
			}
			for i, query := range queries {
				want := sorted(run(t, s, builtins.Replace(query)))
				sameRows(t, query, sorted(run(t, s, fmt.Sprint("SELECT * FROM v", i))), want)
				sameRows(t, query, sorted(run(t, s, query)), want)
			}
		}
	})
}
