//go:build conformance

package conformance

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/millrace-sql/millrace"
	"github.com/millrace-sql/millrace/exec/sqllogic"
)

const maxReports = 50 // for each suite

// tally counts the verdicts of one suite, and prints them when its test ends.
type tally struct {
	t      *testing.T
	counts map[sqllogic.Verdict]int
}

func newTally(t *testing.T) tally {
	counts := map[sqllogic.Verdict]int{}
	t.Cleanup(func() {
		fmt.Printf("%s: %d passed, %d refused, %d known differences, %d wrong, %d unexpected errors\n",
			strings.TrimPrefix(t.Name(), "Test"), counts[sqllogic.Passed], counts[sqllogic.Refused],
			counts[differs], counts[sqllogic.Wrong], counts[sqllogic.Failed])
	})
	return tally{t, counts}
}

func (s tally) add(verdict sqllogic.Verdict, report any) {
	s.counts[verdict]++
	if (verdict == sqllogic.Wrong || verdict == sqllogic.Failed) && s.counts[verdict] <= maxReports {
		s.t.Errorf("\n%v\n", report)
	}
}

func suitesDir() string {
	root := os.Getenv("MILLRACE_SUITES")
	if root = cmp.Or(root, "../shared/suites"); !filepath.IsAbs(root) {
		root = filepath.Join("../../..", root)
	}
	return root
}

func suiteFiles(t *testing.T, pattern string) []string {
	root := suitesDir()
	names, err := doublestar.Glob(os.DirFS(root), pattern)
	if len(names) == 0 {
		t.Fatalf("nothing matches %s in %s (%v); set MILLRACE_SUITES", pattern, root, err)
	}
	for i, name := range names {
		names[i] = filepath.Join(root, name)
	}
	return names
}

func runScripts(t *testing.T, paths []string, options sqllogic.Options, judge func(sqllogic.Outcome)) {
	for _, path := range paths {
		outcomes, err := sqllogic.Run(t.Context(), path, options)
		if err != nil {
			t.Error(err)
		}
		for _, o := range outcomes {
			judge(o)
		}
	}
}

func TestSQLite(t *testing.T) {
	tally, records := newTally(t), 0
	runScripts(t, suiteFiles(t, "sqllogictest/**/*.test"), sqllogic.Options{ValueALine: true}, func(o sqllogic.Outcome) {
		tally.add(verdictOf(o), o)
		records++
	})
	if refused := tally.counts[sqllogic.Refused]; refused > records/1000 {
		t.Errorf("%d of %d records were refused, which is more than 0.1%%", refused, records)
	}
}

var risingWave = sqllogic.Options{ByValue: true, AnyError: true}

// The tally counts queries. Every record that does not pass must be listed with its reason, and none may be of Nexmark or TPC-H.
func TestRisingWaveStreaming(t *testing.T) {
	paths := slices.DeleteFunc(suiteFiles(t, "risingwave/streaming/**/*.slt"), func(path string) bool {
		return strings.Contains(path, "approx_percentile") || strings.Contains(path, "watermark_ttl")
	})
	tally, queries := newTally(t), 0
	runScripts(t, paths, risingWave, func(o sqllogic.Outcome) {
		if isOwnSetup(o) {
			return
		}
		verdict := listedVerdictOf(o)
		if o.IsQuery() {
			queries++
		}
		if o.IsQuery() || verdict == sqllogic.Failed || verdict == sqllogic.Wrong {
			tally.add(verdict, o)
		}
	})
	if passed := tally.counts[sqllogic.Passed]; 10*passed < 9*queries {
		t.Errorf("%d of %d queries passed, which is less than 90%%", passed, queries)
	}
}

// Every record that does not pass must be listed with its reason.
func TestRisingWaveFunctions(t *testing.T) {
	tally := newTally(t)
	runScripts(t, suiteFiles(t, "risingwave/udf/**/*.slt"), risingWave, func(o sqllogic.Outcome) {
		if !isOwnSetup(o) {
			tally.add(listedVerdictOf(o), o)
		}
	})
}

// The cases lie beside the suites, and have no exceptions.
func TestFunctionCases(t *testing.T) {
	tally := newTally(t)
	paths := []string{filepath.Join(suitesDir(), "../cases/functions.slt"), filepath.Join(suitesDir(), "../cases/lifecycle.slt")}
	runScripts(t, paths, sqllogic.Options{}, func(o sqllogic.Outcome) { tally.add(listedVerdictOf(o), o) })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCSVSpectrum(t *testing.T) {
	tally := newTally(t)
	for _, path := range suiteFiles(t, "csv-spectrum/csvs/*.csv") {
		var want []map[string]string
		expected := filepath.Join(filepath.Dir(path), "../json", strings.TrimSuffix(filepath.Base(path), "csv")+"json")
		if err := json.Unmarshal(must(os.ReadFile(expected)), &want); err != nil {
			t.Fatal(err)
		}
		header, _, _ := strings.Cut(string(must(os.ReadFile(path))), "\n")
		names, quoted := strings.Split(strings.TrimSpace(header), ","), strings.ReplaceAll(path, "'", "''")
		for _, query := range []string{
			fmt.Sprintf(`CREATE SOURCE s ("%s" TEXT) WITH (connector = 'file', path = '%s'); SELECT * FROM s`, strings.Join(names, `" TEXT, "`), quoted),
			"SELECT * FROM '" + quoted + "'",
		} {
			got, err := readRecords(query)
			switch {
			case err != nil:
				tally.add(sqllogic.Failed, err)
			case !slices.EqualFunc(got, want, maps.Equal):
				tally.add(sqllogic.Wrong, fmt.Sprintf("%s: got %q, want %q", query, got, want))
			default:
				tally.add(sqllogic.Passed, nil)
			}
		}
	}
}

// readRecords returns the rows of a query as text, by the names of their columns.
func readRecords(query string) (records []map[string]string, _ error) {
	db := must(millrace.Open(""))
	defer db.Close()
	rows, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names := must(rows.Columns())
	values := make([]any, len(names))
	for i := range values {
		values[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(values...); err != nil {
			return nil, err
		}
		record := map[string]string{}
		for i, name := range names {
			record[name] = values[i].(*sql.NullString).String
		}
		records = append(records, record)
	}
	return records, rows.Err()
}

func TestJSONTestSuite(t *testing.T) {
	tally := newTally(t)
	db := must(millrace.Open(""))
	defer db.Close()
	for _, path := range suiteFiles(t, "jsontestsuite/[yn]_*.json") {
		text, valid := string(must(os.ReadFile(path))), strings.HasPrefix(filepath.Base(path), "y_")
		err := db.QueryRow("SELECT $1::text::jsonb", text).Scan(new(string))
		e, _ := errors.AsType[*millrace.Error](err)
		rejected := e != nil && strings.HasPrefix(e.SQLState(), "22")
		switch {
		case valid && err == nil, !valid && rejected:
			tally.add(sqllogic.Passed, nil)
		case rejected && strings.Contains(text, `\u0000`):
			// Valid JSON that JSONB cannot hold, in PostgreSQL too.
			tally.add(sqllogic.Refused, nil)
		default:
			tally.add(sqllogic.Wrong, fmt.Sprintf("%s: got %v", path, err))
		}
	}
}
