package millrace_test

import (
	"database/sql"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace"
	"github.com/millrace-sql/millrace/udf/lang/langtest"
)

// misbehaviour is something that the function in each script of testdata/misbehaving does on request.
type misbehaviour struct {
	how, code, message string
	// cannot lists the languages that have no way to try it.
	cannot string
}

var misbehaviours = []misbehaviour{
	{how: "loop", code: "57014", message: "time limit"},
	{how: "sleep", code: "57014", message: "time limit", cannot: "sql plpgsql"},
	{how: "regex", code: "57014", message: "time limit", cannot: "sql plpgsql rust"},
	{how: "recursion", code: "54001"},
	{how: "memory", code: "53200"},
	{how: "exit", code: "38000", cannot: "sql plpgsql"},
	{how: "file", code: "38000", message: "allow_read", cannot: "sql plpgsql"},
	{how: "network", code: "38000", message: "allow_http", cannot: "sql plpgsql"},
}

// openWith returns an engine in which functions can be written in a language, or skips the test.
func openWith(t *testing.T, language string) *sql.DB {
	t.Helper()
	langtest.Require(t, language)
	db, err := millrace.Open("")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func TestMisbehavingBodiesHurtOnlyTheirCall(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a function reached the network") }))
	t.Cleanup(server.Close)
	targets := map[string]string{"network": server.URL, "file": filepath.Join(t.TempDir(), "private")}
	if err := os.WriteFile(targets["file"], []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, language := range []string{"sql", "plpgsql", "javascript", "python", "ruby", "go", "rust", "c"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			db := openWith(t, language)
			script, err := os.ReadFile(filepath.Join("testdata", "misbehaving", language+".sql"))
			if err != nil {
				t.Fatal(err)
			}
			for _, onError := range []string{"fail", "null"} {
				for _, m := range misbehaviours {
					if !slices.Contains(strings.Fields(m.cannot), language) {
						t.Run(m.how+" "+onError, func(t *testing.T) { m.try(t, db, string(script), onError, targets[m.how]) })
					}
				}
			}
		})
	}
}

func (m misbehaviour) try(t *testing.T, db *sql.DB, script, onError, target string) {
	// Only a test of the time limit has one that a slow machine could reach.
	limits := "memory = '128MB', timeout = '5 minutes'"
	if m.code == "57014" {
		limits = "timeout = '1s'"
	}
	if _, err := db.ExecContext(t.Context(), script+" WITH ("+limits+", on_error = '"+onError+"')"); err != nil {
		t.Fatal(err)
	}
	var got string
	err := db.QueryRowContext(t.Context(), `SELECT string_agg(coalesce(misbehave(how, $2)::TEXT, 'NULL'), ' ' ORDER BY n)
		FROM (VALUES (1, 'fine'), (2, $1), (3, 'fine')) t(n, how)`, m.how, target).Scan(&got)
	if onError == "null" {
		if err != nil || got != "1 NULL 1" {
			t.Errorf("got %q and %v, want 1 NULL 1", got, err)
		}
		return
	}
	failure, ok := errors.AsType[*millrace.Error](err)
	if !ok || string(failure.Code) != m.code || !strings.Contains(failure.Message+failure.Hint, m.message) ||
		!strings.Contains(failure.Message, "function misbehave (revision") || !strings.Contains(failure.Detail, "how = '"+m.how+"'") {
		t.Errorf("got %q and %v, want SQLSTATE %s with %q, the function and its arguments", got, err, m.code, m.message)
	}
}
