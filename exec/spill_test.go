package exec

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// budgets evict after every batch, now and then, and hardly ever.
var budgets = []int64{2 << 10, 200 << 10, 2 << 20}

// scrambled is a subquery of n rows (id, k, v, s), whose k has about the given number of values, and NULL.
func scrambled(n, keys int) string {
	return fmt.Sprintf(`(SELECT id, nullif(id * 7919 %% 10007 %% %d, 3) AS k, id * 31 %% 97 AS v, repeat('x', id %% 5) || id %% 11 AS s
		FROM generate_series(1, %d) AS id)`, keys, n)
}

// sameWithinBudgets holds the answer of each query at every budget to the one that it has in memory.
func sameWithinBudgets(t *testing.T, batchRows int, answer func(t *testing.T, s *Session, query string) []string, queries ...string) {
	for i, query := range queries {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			want := answer(t, openSession(t, Config{Workers: 1}), query)
			for j, memory := range budgets {
				s := openSession(t, Config{Memory: memory, Workers: 1 + (i+j)%3, BatchRows: batchRows})
				sameRows(t, fmt.Sprint(query, " in ", memory), answer(t, s, query), want)
			}
		})
	}
}

func inOrder(t *testing.T, s *Session, query string) []string { return run(t, s, query) }

func inAnyOrder(t *testing.T, s *Session, query string) []string { return sorted(run(t, s, query)) }

func TestSortsOnDiskAreStable(t *testing.T) {
	rows := "SELECT * FROM " + scrambled(3000, 40) + " AS t "
	// Batches of 7 make enough runs for a merge of merges.
	sameWithinBudgets(t, 7, inOrder, rows+"ORDER BY k", rows+"ORDER BY s DESC, k NULLS FIRST", rows+"ORDER BY v LIMIT 900 OFFSET 70",
		rows+"ORDER BY k LIMIT 0", "SELECT v FROM ("+rows+"ORDER BY k DESC, id LIMIT 2000) AS first_rows ORDER BY v")
}

func TestPlainOperatorsGiveOneAnswerAtAnyBudget(t *testing.T) {
	big, other, small, skewed := scrambled(1500, 700), scrambled(1200, 900), scrambled(20, 20), scrambled(150, 2)
	queries := []string{
		"SELECT * FROM " + skewed + " a JOIN " + skewed + " b ON a.k = b.k AND a.v < b.v - 80",
		"SELECT a.id, b.id FROM " + big + " a LEFT JOIN " + small + " b ON a.v > b.v + 90",
		"SELECT * FROM " + big + " a WHERE k NOT IN (SELECT k FROM " + other + " b WHERE b.v = a.v)",
		"SELECT * FROM " + big + " a ASOF LEFT JOIN " + other + " b ON a.k = b.k AND a.v >= b.v",
		"SELECT DISTINCT ON (k) * FROM " + big + " a ORDER BY k, v, id",
		"SELECT * FROM (SELECT *, dense_rank() OVER (PARTITION BY v ORDER BY s) AS n FROM " + big + " a) b WHERE n <= 3",
		"SELECT * FROM SESSION((SELECT v, to_timestamp(id) AS ts FROM " + big + " a WHERE k % 3 > 0), ts, INTERVAL '100 s', v)",
		"SELECT *, row_number() OVER (), lag(id, 40) OVER () FROM " + big + " a",
		"SELECT k, sum(v) OVER (PARTITION BY k ORDER BY s ROWS 1 PRECEDING) FROM " + big + " a",
	}
	for _, kind := range joinKinds {
		queries = append(queries, "SELECT * FROM "+big+" a "+kind+" JOIN "+other+" b ON a.k = b.k",
			"SELECT * FROM "+small+" a "+kind+" JOIN "+big+" b ON a.k IS NOT DISTINCT FROM b.k AND a.v <> b.v")
	}
	sameWithinBudgets(t, 4, inAnyOrder, queries...)
}

func TestWindowFunctionsStreamFromDisk(t *testing.T) {
	a := newAnalytics(1)
	var queries []string
	for range 60 {
		queries = append(queries, "WITH t (k, o, v, ts) AS (SELECT * FROM (VALUES "+a.rows(120, 0, 70)+") AS v, generate_series(1, 1)) "+a.over(false, false))
	}
	sameWithinBudgets(t, 3, inAnyOrder, queries...)
}

func TestAKeyThatCannotFitNamesItsOperator(t *testing.T) {
	const wide = "(SELECT id, id / 1000 AS k, repeat('x', 100000) || id AS s FROM generate_series(1, 250) AS id)"
	for operator, query := range map[string]string{
		"Inner join on":           "SELECT count(*) FROM " + wide + " a JOIN " + wide + " b ON a.k = b.k AND a.s < b.s",
		"Over per k":              "SELECT s, count(*) OVER (PARTITION BY k) FROM " + wide + " a",
		"Top 998 with ties per k": "SELECT * FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY id / 500) AS n FROM " + wide + " a) b WHERE n < 999 EMIT CHANGES",
	} {
		t.Run(strings.Fields(operator)[0], func(t *testing.T) {
			s := openSession(t, Config{Memory: 1 << 20, BatchRows: 16})
			_, err := try(t.Context(), s, query)
			expectError(t, err, sqlerr.OutOfMemory, operator)
		})
	}
}

func TestLiveOperatorsGiveOneAnswerAtAnyBudget(t *testing.T) {
	big, small := scrambled(900, 400), scrambled(60, 400)
	changing := "(SELECT k, (count(*) % 3)::int AS v FROM " + big + " a GROUP BY k)"
	queries := []string{
		"SELECT * FROM " + changing + " a LEFT JOIN " + small + " FOR SYSTEM_TIME AS OF proctime() AS b ON a.k = b.k",
		"SELECT * FROM " + changing + " a ORDER BY v, k LIMIT 40 OFFSET 3",
		"SELECT k, rank() OVER (PARTITION BY k % 50 ORDER BY v) FROM " + changing + " a",
	}
	for _, kind := range joinKinds {
		queries = append(queries, "SELECT * FROM "+small+" a "+kind+" JOIN "+changing+" b ON a.k = b.k",
			"SELECT * FROM "+changing+" a "+kind+" JOIN "+big+" b ON a.k = b.k AND b.v * 0 + random() < a.v")
	}
	sameWithinBudgets(t, 16, func(t *testing.T, s *Session, query string) []string {
		return fold(t, run(t, s, query+" EMIT CHANGES"))
	}, queries...)
}
