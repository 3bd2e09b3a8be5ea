package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/engine"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
)

func TestWhatIsWrittenIsRead(t *testing.T) {
	var want digest
	for id := range int64(20) {
		want.add(new(itemOf(id)))
	}
	for _, name := range []string{job.SingleInserts, job.BulkLoad, job.LargeResult} {
		last := t.TempDir()
		if err := run(t.Context(), []string{"-job", name, "-rows", "20", t.TempDir(), last}, io.Discard); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(filepath.Join(last, engine.AnswerFile)); string(got) != fmt.Sprintln(want) {
			t.Errorf("%s: got %s, %v; want %v", name, got, err, want)
		}
	}
}

// BenchmarkDriver is for profiles of the suite's jobs.
func BenchmarkDriver(b *testing.B) {
	for _, j := range job.Clients() {
		b.Run(j.Name, func(b *testing.B) {
			db, err := open("", b.TempDir(), 0)
			if err != nil {
				b.Fatal(err)
			}
			defer db.Close()
			w, err := db.workload(b.Context(), j.Name, 10_000_000/j.Divisor)
			for output := b.TempDir(); err == nil && b.Loop(); {
				_, err = w.runOnce(b.Context(), output)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
