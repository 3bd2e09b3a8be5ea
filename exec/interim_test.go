package exec

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// pairedTables makes l and r with the same ids, in opposite orders. Each k has two rows of l, far apart, in one session.
func pairedTables(t *testing.T, s *Session, rows int) {
	run(t, s, "CREATE TABLE l (id INTEGER, k INTEGER, ts TIMESTAMP)")
	run(t, s, "CREATE TABLE r (id INTEGER, one INTEGER)")
	run(t, s, fmt.Sprintf(`INSERT INTO l SELECT id, id %% (%[1]d / 2), TIMESTAMP '2024-01-01' + (id - 1) / (%[1]d / 2) * INTERVAL '1 second'
		FROM generate_series(1, %[1]d) AS id`, rows))
	run(t, s, fmt.Sprintf("INSERT INTO r SELECT %[1]d + 1 - id, 1 FROM generate_series(1, %[1]d) AS id", rows))
}

// overWholeTables each give a 1 for every row of l, and divide by zero over a part of the tables.
var overWholeTables = map[string]string{
	"outer join": "SELECT 1 / coalesce(one, 0) AS n FROM l LEFT JOIN r USING (id)",
	"full join":  "SELECT 1 / coalesce(one + 0 * k, 0) AS n FROM l FULL JOIN r USING (id)",
	"as-of join": "SELECT 1 / coalesce(one, 0) AS n FROM l ASOF LEFT JOIN r ON l.id = r.id AND l.k + 1 >= r.one",
	"over":       "SELECT 1 / (count(*) OVER (PARTITION BY k) - 1) AS n FROM l",
	"sessions":   "SELECT 1 / (extract(epoch FROM window_end - window_start)::INTEGER - 10) AS n FROM SESSION(l, ts, INTERVAL '10 seconds', k)",
	"aggregate":  "SELECT 1 / (count(*) - 1) AS n FROM l GROUP BY k UNION ALL SELECT 1 FROM l WHERE id % 2 = 0",
}

func TestNoExpressionSeesAPartOfAnEpoch(t *testing.T) {
	const rows = 600
	for cause, config := range map[string]Config{
		"evictions":   {Workers: 2, BatchRows: 16, ChunkBytes: 512, Memory: 2 << 10},
		"checkpoints": {Workers: 2, BatchRows: 1, ChunkBytes: 1, CheckpointInterval: 50 * time.Microsecond},
	} {
		for name, query := range overWholeTables {
			t.Run(cause+"/"+name, func(t *testing.T) {
				t.Parallel()
				config := config
				if config.CheckpointInterval > 0 {
					config.DataDir = t.TempDir()
				}
				s := openSession(t, config)
				pairedTables(t, s, rows)
				run(t, s, "CREATE MATERIALIZED VIEW v AS "+query)
				equalRows(t, run(t, s, "SELECT sum(n) FROM v"), fmt.Sprint(rows))
				run(t, s, "ALTER MATERIALIZED VIEW v REBUILD")
				run(t, s, "CREATE SINK k AS "+query+" WITH (connector = 'blackhole')")
				run(t, s, "FLUSH")
			})
		}
	}
}

func TestAnErrorInTheWholeFillFailsTheJob(t *testing.T) {
	s := openSession(t, Config{DataDir: t.TempDir(), ChunkBytes: 1, CheckpointInterval: 50 * time.Microsecond})
	pairedTables(t, s, 600)
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT 1 / (count(*) / 601) FROM l")
	_, err := try(t.Context(), s, "SELECT * FROM v")
	expectError(t, err, sqlerr.DivisionByZero, "has failed")
}

func TestAFailedRebuildDoesNotSendToResume(t *testing.T) {
	s := openSession(t, Config{})
	pairedTables(t, s, 2)
	run(t, s, "CREATE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN n")
	run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT sum(f(one)) FROM r")
	run(t, s, "CREATE OR REPLACE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN 1 / (n - 1)")
	_, err := try(t.Context(), s, "ALTER MATERIALIZED VIEW v REBUILD")
	expectError(t, err, sqlerr.DivisionByZero, "cannot rebuild")
	if hint := sqlerr.From(err).Hint; !strings.HasPrefix(hint, "Nothing has changed.") {
		t.Errorf("the hint is %q", hint)
	}
}
