package exec

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// outcome returns all that a client learns from a statement.
func outcome(t *testing.T, s *Session, sql string, params ...Param) string {
	result, err := s.Execute(t.Context(), mustParse(t, sql), params)
	if err != nil {
		return string(sqlerr.From(err).Code)
	}
	defer result.Close()
	told := fmt.Sprint(result.Tag, result.Columns)
	for {
		b, err := result.Next()
		if errors.Is(err, io.EOF) {
			return told
		} else if err != nil {
			return string(sqlerr.From(err).Code)
		}
		told += fmt.Sprint(formatRows(b))
	}
}

func TestDirectPlansAgreeWithDataflows(t *testing.T) {
	direct := []string{
		"SELECT $1, $2 + 1",
		"SELECT * FROM t WHERE k = $1",
		"SELECT v, n / $2 FROM t WHERE $1 = k AND n > 0 ORDER BY v LIMIT 1",
		"SELECT 1 FROM t WHERE $2 <> 0 AND k = 4 / $2",
		"SELECT * FROM pairs WHERE b = $1::TEXT AND a = $2",
		"INSERT INTO t (k, n) VALUES ($1, $2) RETURNING *",
		"INSERT INTO t (k, n) VALUES ($1, 1) ON CONFLICT (k) DO UPDATE SET n = t.n + $2 RETURNING twice",
		"INSERT INTO pairs VALUES ($1, $2::TEXT)",
		"UPDATE t SET n = $2, v = NULL WHERE k = $1",
		"UPDATE t SET k = $2 WHERE k = $1 RETURNING k",
		"DELETE FROM t WHERE k = $1 AND n <> $2 RETURNING *",
		"DELETE FROM pairs WHERE a = $1 AND b = '1'",
	}
	others := []string{
		"SELECT k FROM t WHERE k = 1 LIMIT $1", "SELECT k FROM t WHERE k = $1 OFFSET 1", "SELECT k FROM t WHERE k = n ORDER BY k",
		"SELECT count(*) FROM t WHERE k = $1", "SELECT k FROM t WHERE k = $1 OR k = $2 ORDER BY k", "SELECT (SELECT max(k) FROM t) + $1",
		"SELECT b FROM pairs WHERE a = $1 ORDER BY b", "SELECT k FROM t WHERE k > $1 AND k <= $2 ORDER BY k", "SELECT $1 + 1, $1 || 'x'",
		"SELECT k FROM t WHERE k IN ($1, $2) AND k = ANY(ARRAY[$2::BIGINT]) ORDER BY k", "SELECT generate_series(1, k) FROM t WHERE k = $1",
		"BEGIN", "COMMIT", "ROLLBACK", "ALTER TABLE pairs ADD COLUMN c INT DEFAULT 7",
	}
	forEachSeed(t, 3, func(t *testing.T, seed int, random *rand.Rand) {
		fast, slow := openSession(t, Config{}), openSession(t, Config{})
		slow.plans.mu.Lock()
		for _, s := range []*Session{fast, slow} {
			run(t, s, "CREATE TABLE t (k INT PRIMARY KEY, v VARCHAR(5) DEFAULT 'none', n BIGINT NOT NULL, twice BIGINT AS n * 2)")
			run(t, s, "CREATE TABLE pairs (a SMALLINT, b TEXT, PRIMARY KEY (b, a))")
		}
		param := func() Param {
			n := []int64{0, 1, 2, 3, 4, 1, 2, -1, 1<<32 + 1}[random.IntN(9)]
			p := Param{Type: types.BigInt, Value: types.NewInt(n)}
			if seed == 1 || seed == 2 && random.IntN(2) == 0 {
				p = Param{Type: types.Unknown, Value: types.NewString(strconv.FormatInt(n, 10))}
			}
			if random.IntN(12) == 0 {
				p.Value = types.Null
			}
			return p
		}
		for range 1500 {
			sql, params := others[random.IntN(len(others))], []Param{param(), param()}
			if random.IntN(3) > 0 {
				sql = direct[random.IntN(len(direct))]
			}
			if got, want := outcome(t, fast, sql, params...), outcome(t, slow, sql, params...); got != want {
				t.Fatalf("%s with %v\ngot  %s\nwant %s", sql, params, got, want)
			}
		}
		planned := 0
		for _, cached := range fast.plans.byText {
			if cached != nil && cached.plan != nil {
				planned++
			}
		}
		if seed == 0 && planned < len(direct) {
			t.Errorf("only %d statements have direct plans", planned)
		}
	})
}

func TestReusedPlansFollowChanges(t *testing.T) {
	s := openSession(t, Config{})
	thrice := func(sql, want string) {
		t.Helper()
		for range 3 {
			equalRows(t, run(t, s, sql), want)
		}
	}
	for _, kind := range []string{"INT", "BOOLEAN"} {
		run(t, s, "CREATE TABLE t (k INT PRIMARY KEY, v "+kind+")")
		run(t, s, "INSERT INTO t VALUES (1, '1')")
		thrice("SELECT v FROM t WHERE k = 1", either(kind == "INT", "1", "t"))
		run(t, s, "DROP TABLE t")
	}
	thrice("SELECT TIMESTAMPTZ '2024-01-01'", "2024-01-01 00:00:00+00")
	run(t, s, "SET TIME ZONE 'Asia/Tokyo'")
	thrice("SELECT TIMESTAMPTZ '2024-01-01'", "2023-12-31 15:00:00+00")

	seen := map[string]bool{}
	for range 4 {
		seen[run(t, s, "SELECT random()")[0]], seen[run(t, s, "SELECT now()")[0]] = true, true
	}
	if len(seen) != 8 {
		t.Errorf("a value has been reused: %v", seen)
	}
	run(t, s, "CREATE TABLE log (k INT PRIMARY KEY, at TIMESTAMP)")
	run(t, s, "INSERT INTO log VALUES (1, NULL)")
	for _, sql := range []string{
		"SELECT TIMESTAMPTZ 'now'", "SELECT 'now'::TIME", "SELECT '{now}'::TIMESTAMP[]", "SELECT 'now'::TEXT::TIMESTAMP",
		"UPDATE log SET at = 'now' WHERE k = 1 RETURNING at",
	} {
		clear(seen)
		for range 4 {
			seen[run(t, s, sql)[0]] = true
		}
		if len(seen) != 4 {
			t.Errorf("%s has kept its clock: %v", sql, seen)
		}
	}
	counts := map[int]bool{}
	for i := range 200 {
		if n := len(run(t, s, "SELECT 1 LIMIT ascii(md5(now()::TEXT)) % 2")); i > 1 {
			counts[n] = true
		}
	}
	if len(counts) != 2 {
		t.Error("LIMIT has kept its clock")
	}
	for n := range 2 * maxCachedPlans {
		run(t, s, fmt.Sprint("SELECT ", n))
	}
	if len(s.plans.byText) > maxCachedPlans {
		t.Errorf("%d plans are kept", len(s.plans.byText))
	}
}

func TestNarrowKeysAreSoughtByBigints(t *testing.T) {
	s := openSession(t, Config{})
	run(t, s, "CREATE TABLE t (k SMALLINT PRIMARY KEY)")
	run(t, s, "INSERT INTO t VALUES (-5), (1), (2), (300)")
	if plan := strings.Join(run(t, s, "EXPLAIN SELECT * FROM t WHERE k > 1::BIGINT"), "\n"); !strings.Contains(plan, "by key") {
		t.Error(plan)
	}
	equalRows(t, run(t, s, "SELECT k FROM t WHERE k > 1::BIGINT AND k < 4294967298 ORDER BY k"), "2", "300")
	equalRows(t, run(t, s, "SELECT k FROM t WHERE k > -70000 AND k < 65538 ORDER BY k"), "-5", "1", "2", "300")
}
