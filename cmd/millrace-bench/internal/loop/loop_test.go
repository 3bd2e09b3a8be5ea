package loop

import (
	"os"
	"testing"

	"github.com/millrace-sql/millrace"
)

const rows = 100_000

// BenchmarkLoops runs each loop as native Go, and in the languages that Millrace compiles itself.
func BenchmarkLoops(b *testing.B) {
	for _, l := range All {
		want := l.Sum(rows)
		b.Run(l.Name+"/native", func(b *testing.B) {
			for b.Loop() {
				l.Sum(rows)
			}
		})
		for _, language := range []string{"sql", "plpgsql", "javascript"} {
			b.Run(l.Name+"/"+language, func(b *testing.B) {
				script, err := os.ReadFile("../../../../testdata/loops/" + language + ".sql")
				check(b, err)
				db, err := millrace.Open("", millrace.WithWorkers(1))
				check(b, err)
				defer db.Close()
				_, err = db.Exec(string(script))
				check(b, err)
				for b.Loop() {
					var got int64
					if check(b, db.QueryRow(l.Query(rows)).Scan(&got)); got != want {
						b.Fatalf("got %d, want %d", got, want)
					}
				}
			})
		}
	}
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
