package exec

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// A definition keeps its columns, its settled options and its directory, whatever the files and the process do later.
func TestInferredDefinitionsSurviveRestarts(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	appendFile(t, dir, "b.csv", "Day,n\n13/04/2024,1\n")
	r := newRestarter(t, rand.New(rand.NewPCG(1, 2)))
	for _, sql := range []string{
		"CREATE SOURCE s WITH (connector = 'file', path = '*.csv')",
		"CREATE VIEW v AS SELECT day, n FROM '*.csv'",
		"CREATE MATERIALIZED VIEW m AS SELECT day, n FROM '*.csv' WITH (follow = true)",
		"CREATE MATERIALIZED VIEW through AS SELECT a.n FROM v a JOIN 'b.csv' b USING (day)",
		"FLUSH",
	} {
		run(t, r.Session, sql)
	}
	appendFile(t, dir, "a.csv", "n,note,day\n2,new,03/04/2024\n")
	t.Chdir(os.TempDir())
	r.restart()
	run(t, r.Session, "FLUSH")
	equalRows(t, run(t, r.Session, "DESCRIBE s"), "Day|date", "n|bigint")
	for _, relation := range []string{"s", "v", "m"} {
		equalRows(t, run(t, r.Session, "SELECT day, n FROM "+relation+" ORDER BY n"), "2024-04-13|1", "2024-04-03|2")
	}
	equalRows(t, run(t, r.Session, "SELECT * FROM through"), "1")
}

func TestAFractionAfterTheSampleIsNeverTruncated(t *testing.T) {
	dir, s := t.TempDir(), openSession(t, Config{})
	t.Chdir(dir)
	appendFile(t, dir, "big.csv", "note,n\n"+strings.Repeat("some padding,1\n", 199_998)+",2.5\n")
	appendFile(t, dir, "big.ndjson", strings.Repeat(`{"note": "", "n": 1}`+"\n", 199_999)+`{"n": 2.5}`)
	for name, sum := range map[string]string{"big.csv": "200000.5", "big.ndjson": "200001.5"} {
		query := "SELECT sum(n) FROM '" + name + "'"
		_, err := try(t.Context(), s, query)
		expectError(t, err, sqlerr.InvalidTextRepresentation, name, "line 200000", `types = '"n" DOUBLE PRECISION'`)
		equalRows(t, run(t, s, query+` WITH (types = '"n" DOUBLE PRECISION')`), sum)
		equalRows(t, run(t, s, query+" WITH (sample_size = 'all')"), sum)
	}
}
