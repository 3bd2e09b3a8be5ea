package exec

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
)

var addPlans = flag.Bool("plans.add", false, "store the plans of the views in testdata/plans that have none")

const plansDir = "../testdata/plans/"

func mustRead(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func runFile(t *testing.T, s *Session, path string) {
	t.Helper()
	statements, err := s.Parse(&sqlerr.Source{Text: string(mustRead(t, path))})
	if err != nil {
		t.Fatal(err)
	}
	for _, statement := range statements {
		run(t, s, statement.Info().Text)
	}
}

// reopenWith closes a session's engine after a change to its catalog, and opens its directory again.
func reopenWith(t *testing.T, s *Session, edit func(*catalog.Tx)) *Session {
	t.Helper()
	if err := s.engine.catalog.Update(func(tx *catalog.Tx) error { edit(tx); return nil }); err != nil {
		t.Fatal(err)
	}
	if err := s.engine.Close(); err != nil {
		t.Fatal(err)
	}
	return openSession(t, Config{DataDir: s.engine.config.DataDir})
}

// The records in views.ndjson stand for those in users' directories, so they are never rewritten.
// Each must load, and give the rows that its text gives when it is planned today.
func TestStoredPlansStillRun(t *testing.T) {
	s := openSession(t, Config{DataDir: t.TempDir()})
	runFile(t, s, plansDir+"setup.sql")
	runFile(t, s, plansDir+"views.sql")
	file := mustRead(t, plansDir+"views.ndjson")
	var records []*catalog.Relation
	for line := range bytes.Lines(file) {
		records = append(records, &catalog.Relation{})
		if err := json.Unmarshal(line, records[len(records)-1]); err != nil {
			t.Fatal(err)
		}
	}
	for _, r := range s.engine.catalog.Snapshot().Relations() {
		if r.Job == nil || slices.ContainsFunc(records, func(stored *catalog.Relation) bool { return stored.Name == r.Name }) {
			continue
		}
		line, err := json.Marshal(r)
		if file = append(append(file, line...), '\n'); err == nil && *addPlans {
			err = os.WriteFile(plansDir+"views.ndjson", file, 0o600)
		}
		t.Errorf("%s had no stored plan (%v)", r, err)
	}

	s = reopenWith(t, s, func(tx *catalog.Tx) {
		for _, r := range records {
			// Without its text, a job has nothing but the plan to go by.
			copied := *r
			copied.Name, copied.Rows.ID = "stored_"+r.Name, s.engine.lastRelationID.Add(1)
			copied.Definition = fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS SELECT no_such_column", copied.Name)
			tx.PutRelation(&copied)
		}
	})
	run(t, s, "UPDATE items SET price = price + 1 WHERE id = 2")
	run(t, s, "FLUSH")
	for _, r := range records {
		want := sorted(run(t, s, "SELECT * FROM "+r.Name))
		if sameRows(t, r.Definition, sorted(run(t, s, "SELECT * FROM stored_"+r.Name)), want); len(want) == 0 {
			t.Errorf("%s has no rows to compare", r)
		}
	}
}

func TestAPlanThatCannotBeReadFailsItsJobUntilARebuild(t *testing.T) {
	for _, damage := range [][2]string{{`"version":1`, `"version":2`}, {`"is":"scan"`, `"is":"warp"`}, {`"relation"`, `"origin"`}, {`"root":`, `"root":99`}} {
		s := openSession(t, Config{DataDir: t.TempDir()})
		run(t, s, "CREATE TABLE t AS SELECT 7 AS n")
		run(t, s, "CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM t")
		s = reopenWith(t, s, func(tx *catalog.Tx) {
			record, job := *tx.Relation("v"), *tx.Relation("v").Job
			job.Plan, record.Job = bytes.Replace(job.Plan, []byte(damage[0]), []byte(damage[1]), 1), &job
			tx.PutRelation(&record)
		})
		_, err := try(t.Context(), s, "SELECT * FROM v")
		expectError(t, err, sqlerr.DataCorrupted, "the stored plan cannot be used", "REBUILD")
		run(t, s, "ALTER MATERIALIZED VIEW v REBUILD")
		equalRows(t, run(t, s, "SELECT * FROM v"), "7")
	}
}
