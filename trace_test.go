package millrace_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/millrace-sql/millrace"
)

func TestProgramsOwnTracerProvider(t *testing.T) {
	for _, given := range []bool{false, true} {
		t.Run(fmt.Sprint("as an option: ", given), func(t *testing.T) {
			recorder := tracetest.NewSpanRecorder()
			provider := sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder))
			var options []millrace.Option
			if given {
				options = append(options, millrace.WithTracerProvider(provider))
			}
			db, err := millrace.Open("", options...)
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			ctx, caller := provider.Tracer("test").Start(t.Context(), "caller")
			if _, err := db.ExecContext(ctx, `
				CREATE OR REPLACE FUNCTION twice(n BIGINT) RETURNS BIGINT RETURN 2 * n;
				CREATE TABLE t (n BIGINT, s TEXT DEFAULT 'private');
				CREATE MATERIALIZED VIEW v AS SELECT twice(n) FROM t;
				INSERT INTO t VALUES (-7.5e1, E'private\n'), (2, $x$private$x$); FLUSH;
				SELECT sum(twice(n)) FROM generate_series(1, 500000) n WHERE TRUE; -- private
				SELECT 1, '`+strings.Repeat("private", 1000)+`'`); err != nil {
				t.Fatal(err)
			}
			if _, err := db.ExecContext(ctx, "SELECT twice($1::text::bigint)", "private"); err == nil {
				t.Fatal("a word became a number")
			}
			if _, err := db.ExecContext(ctx, `SELECT * FROM 'a.json' WITH (pasword = private, pin = "private")`); err == nil {
				t.Fatal("an unknown option was taken")
			}
			if err := db.Close(); err != nil {
				t.Fatal(err)
			}

			var said []string
			calls, ofJob := 0, false
			for _, s := range recorder.Ended() {
				if s.SpanContext().TraceID() != caller.SpanContext().TraceID() {
					ofJob = true
				} else if s.Name() == "call twice" {
					calls++
				}
				said = append(said, s.Name(), s.Status().Description)
				for _, attribute := range s.Attributes() {
					said = append(said, attribute.Value.AsString())
				}
			}
			if calls != 32 || ofJob != given || len(recorder.Started()) != len(recorder.Ended())+1 {
				t.Errorf("got %d calls; spans of the job: %v; %d started and %d ended", calls, ofJob, len(recorder.Started()), len(recorder.Ended()))
			}
			for _, want := range []string{
				"CREATE FUNCTION", "CREATE MATERIALIZED VIEW", "FLUSH", "INSERT INTO t VALUES (-?, ?), (?, ?)",
				"SELECT sum(twice(n)) FROM generate_series(?, ?) n WHERE ?", "SELECT ?,", "22P02", "SELECT * FROM ? WITH (pasword = ?, pin = ?)",
			} {
				if !slices.Contains(said, want) {
					t.Errorf("no span has %q", want)
				}
			}
			if all := strings.Join(said, " "); strings.Contains(all, "private") {
				t.Error(all)
			}
		})
	}
}
