package exec

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// expectResumed opens data at any worker count and budget, and holds the view of a query that it keeps there to want.
func expectResumed(t *testing.T, random *rand.Rand, data, query string, want []string) {
	t.Helper()
	s := openSession(t, Config{DataDir: data, Workers: 1 + random.IntN(5), BatchRows: 1 + random.IntN(20), Memory: 1 << (10 + random.IntN(12))})
	defer s.engine.Close()
	described := mustStart(t, s, query)
	names := make([]string, len(described.Columns))
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	described.Close()
	run(t, s, fmt.Sprintf("CREATE MATERIALIZED VIEW IF NOT EXISTS kept (%s) AS %s", strings.Join(names, ", "), query))
	run(t, s, "FLUSH")
	sameRows(t, query, sorted(run(t, s, "SELECT * FROM kept")), want)
}

func TestStateRestoresAtAnyWorkerCount(t *testing.T) {
	for q, query := range updatingQueries {
		t.Run(fmt.Sprint(q), func(t *testing.T) {
			t.Parallel()
			random, dir := rand.New(rand.NewPCG(uint64(q), 3)), t.TempDir()
			reference, data := openSession(t, Config{}), storeEventSource(t, dir)
			followEvents(t, reference, dir)
			for range 4 {
				writeEvents(t, random, dir, 1, 25)
				expectResumed(t, random, data, query, sorted(run(t, reference, query)))
			}
		})
	}
}
