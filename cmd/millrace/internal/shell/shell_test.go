package shell

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/lineedit"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

const definitions = `
	CREATE TABLE orders (id INT, customer TEXT, "Unit Price" INT);
	CREATE TABLE other (cost INT);
	CREATE VIEW "Odd One" AS SELECT 1 AS one;
	CREATE FUNCTION fee(n INT) RETURNS INT RETURN 1;
	CREATE OR REPLACE FUNCTION fee(n INT) RETURNS INT RETURN 2;
	CREATE FUNCTION fee(n TEXT) RETURNS INT RETURN 3;`

// newTestShell returns a shell with the definitions, and a function that runs a script and returns all that it prints.
func newTestShell(t *testing.T) (*Shell, func(script string) string) {
	t.Chdir(t.TempDir())
	engine, err := exec.Open(exec.Config{})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	settings := DefaultSettings()
	settings.Quiet, settings.Style.Format, settings.Style.TuplesOnly = true, output.Unaligned, true
	s := New(engine, settings, &out, &out)
	t.Cleanup(func() {
		s.Close()
		engine.Close()
	})
	run := func(script string) string {
		out.Reset()
		_ = s.RunScript(t.Context(), "", strings.NewReader(script)) // its error is printed
		return out.String()
	}
	if printed := run(definitions); printed != "" {
		t.Fatal(printed)
	}
	return s, run
}

func TestCommands(t *testing.T) {
	_, run := newTestShell(t)
	// What is wanted is all of the output, or a part of it if it starts with "~".
	for script, want := range map[string]string{
		`\dt or*`:                         "orders\n",
		`\dt o'`:                          "~unterminated",
		`\dt public.or*;`:                 "orders\n",
		`\dt sys.*`:                       "",
		`\dv ;`:                           "Odd One\n",
		`\d sys.rel*`:                     "sys.relations|system table\n",
		`\d+ sys.rel*`:                    "sys.relations|system table|\n",
		`\d "Odd One";`:                   "one|integer\n",
		`\timing off;`:                    "",
		`\echo a;`:                        "a;\n",
		"SELECT 1 AS a \\gx\n\\g":         "a|1\n1\n",
		`\dv`:                             "Odd One\n",
		`\dt+ other`:                      "other|CREATE TABLE other (cost INT)\n",
		`\sf fee (int4)`:                  "CREATE OR REPLACE FUNCTION fee(n INT) RETURNS INT RETURN 2\n",
		`\sf fee(int, int)`:               "~does not exist",
		`\sf fee(nope)`:                   "~does not exist",
		`\d ot?er`:                        "other|table\n",
		`\d+ other`:                       "cost|integer\nCREATE TABLE other (cost INT)\n",
		`\df+ fee`:                        "~RETURN 2\nfee|n text|",
		`\diff fee 1 2`:                   "~-CREATE FUNCTION fee(n INT) RETURNS INT RETURN 1\n+CREATE OR REPLACE FUNCTION fee(n INT) RETURNS INT RETURN 2\n",
		`\diff fee`:                       "~--- fee revision 1\n+++ fee revision 2\n",
		`\diff fee 2`:                     "~the same definition",
		`\diff fee 9 1`:                   "~has no revision 9",
		`\diff fee x`:                     "~must be a number",
		`\diff nope`:                      "~does not exist",
		"SELECT 1 \\g\n\\g\nSELECT 2;":    "1\n1\n2\n",
		"SELECT 1 \\r\nSELECT 2;\n\\p":    "2\nSELECT 2;\n",
		"SELECT 1 \\watch 0 c=3":          "1\n1\n1\n",
		"SELECT 1 / 0 \\watch 0":          "~division by zero",
		"SELECT 1 \\watch -1":             "~invalid argument",
		"\\o nowhere/a":                   "~could not write output",
		`\h create or replace function f`: "~RETURNS type",
		`\h alter`:                        "~ALTER SINK",
		`\h date_trunc`:                   "~date_trunc(text, timestamp",
		`\h selct`:                        `~Perhaps you meant "SELECT"`,
		`\timeing`:                        `~Perhaps you meant \timing`,
	} {
		got := run(script)
		if part, isPart := strings.CutPrefix(want, "~"); got != want && (!isPart || !strings.Contains(got, part)) {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestErrorsOfCommandsArePlacedInTheScript(t *testing.T) {
	_, run := newTestShell(t)
	for script, want := range map[string]string{
		"\n\\copy nope FROM a.csv":    "a.sql:2:1: ERROR:",
		"\nSELECT\n  nope\n\\g":       "a.sql:3:3: ERROR:",
		"\nSELECT nope \\watch 0 c=1": "a.sql:2:8: ERROR:",
	} {
		if err := os.WriteFile("a.sql", []byte(script), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := run(`\i a.sql`); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s", script, got)
		}
	}
}

func expectFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s has %q, %v; want %q", path, got, err, want)
	}
}

func TestResultsGoToFiles(t *testing.T) {
	_, run := newTestShell(t)
	if got := run("\\o a\nSELECT 1;\n\\echo seen\nSELECT 2 \\g b\nSELECT 3;\n\\o |sed 's/4/four  /' > c\nSELECT 4;\n\\o\nSELECT 5;"); got != "seen\n5\n" {
		t.Errorf("printed %q", got)
	}
	expectFile(t, "a", "1\n3\n")
	expectFile(t, "b", "2\n")
	expectFile(t, "c", "four  \n")
}

func TestRelativeInclude(t *testing.T) {
	_, run := newTestShell(t)
	if err := os.CopyFS("lib", fstest.MapFS{"a.sql": {Data: []byte(`\ir b.sql`)}, "b.sql": {Data: []byte("SELECT 1;")}}); err != nil {
		t.Fatal(err)
	}
	if got := run(`\i lib/a.sql`); got != "1\n" {
		t.Errorf("printed %q", got)
	}
}

// distant is a session that is never to be sent a path.
type distant struct{ Session }

func (distant) SharesFiles() bool { return false }

func (d distant) Copy(ctx context.Context, statement *ast.Copy, client exec.CopyClient) (string, error) {
	if statement.Path != nil {
		return "", os.ErrPermission
	}
	return d.Session.Copy(ctx, statement, client)
}

func TestCopyOfAFileThatTheSessionCannotReach(t *testing.T) {
	s, run := newTestShell(t)
	near := s.session
	run("INSERT INTO orders VALUES (1, 'a,b', NULL)")
	for _, target := range []string{"a.csv", "a.csv HEADER", "a.csv WITH (DELIMITER ';')", "a.txt", "a.tsv", "a.ndjson.gz", "a.parquet", "'a b' (FORMAT csv)"} {
		s.session = distant{near}
		script := "CREATE TABLE copied AS SELECT * FROM orders LIMIT 0;\n\\copy copied FROM " + target + "\n"
		got := run("\\copy orders TO " + target + "\n" + script)
		s.session = near
		if got += run("\\copy copied FROM " + target + "\nSELECT * FROM copied; DROP TABLE copied;"); got != "1|a,b|\n1|a,b|\n" {
			t.Errorf("%s: %s", target, got)
		}
	}
	s.session = distant{near}
	run(`\copy (SELECT 1 / 0) TO a.txt`)
	expectFile(t, "a.txt", "1\ta,b\t\\N\n")
}

func TestCompletion(t *testing.T) {
	s, run := newTestShell(t)
	run("\\o data.csv\n\\o")
	// The cursor is at the caret, or else at the end.
	for text, want := range map[string]string{
		"sel":                                 "select",
		"SELECT 1; CREATE MAT":                "MATERIALIZED",
		"SELECT * FR":                         "FROM",
		"SELECT * FROM o":                     `"Odd One",orders,other`,
		`SELECT * FROM "Od`:                   `"Odd One"`,
		"SELECT * FROM orders wh":             "when,where",
		"SELECT cu^ FROM orders; TABLE other": "customer",
		"SELECT * FROM orders WHERE un":       `"Unit Price"`,
		"SELECT x.^ FROM orders, other AS x":  "cost",
		"SELECT * FROM sys.rel":               "relations",
		"SELECT defi^ FROM sys.relations":     "definition",
		"SELECT * FROM sys.function_de":       "function_dependents",
		"SELECT substri":                      "substring",
		"SELECT fe":                           "fee",
		"SELECT date_tr":                      "date_trunc",
		"SELECT * FROM generate_se":           "generate_series",
		"SELECT * FROM 'da":                   "data.csv'",
		"SELECT $$ a":                         "\t",
		"SELECT\n  ":                          "\t",
		`\ti`:                                 `\timing`,
		`\dv `:                                `"Odd One"`,
		`\sf f`:                               "fee",
		`\copy orders FROM da`:                "data.csv",
		"\\echo a\nins":                       "insert",
	} {
		before, after, _ := strings.Cut(text, "^")
		if _, got := s.newLanguage(t.Context(), "").Complete(before+after, len(before)); strings.Join(got, ",") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestSortKeys(t *testing.T) {
	columns := []types.Field{{Name: "k"}, {Name: "sum"}, {Name: "sum"}}
	for sql, want := range map[string][]int{
		"SELECT k, sum(a), sum(b) FROM t ORDER BY SUM( b ), 2, k": {2, 1, 0},
		"SELECT x AS k, a, b FROM t ORDER BY x, a + 1, b":         {0},
		"SELECT *, a + 1 FROM t ORDER BY a + 1, t.k":              {2, 0},
	} {
		statements, err := parser.Parse(&sqlerr.Source{Text: sql})
		if err != nil {
			t.Fatal(err)
		}
		keys := sortKeys(statements[0].(*ast.QueryStatement).Query, columns)
		if !slices.EqualFunc(keys, want, func(key output.SortKey, column int) bool { return key.Column == column }) {
			t.Errorf("%s: got %v, want %v", sql, keys, want)
		}
	}
}

func TestHistoryMasksVariablesThatAreSecrets(t *testing.T) {
	got := withoutSecrets("\\set db_password 'a b'\n\\set n 1\nCOPY t TO 'x' (token = 'c');")
	if want := "\\set db_password *****\n\\set n 1\nCOPY t TO 'x' (token = '*');"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestAsReplacement(t *testing.T) {
	got := asReplacement("create /* function */ function if not exists f() RETURNS INT RETURN 1 -- one")
	if want := "CREATE OR REPLACE function f() RETURNS INT RETURN 1;"; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzUnfinishedText(f *testing.F) {
	f.Add("SELECT e'\\' $a$ /* \\d \"x.", uint8(9))
	f.Fuzz(func(t *testing.T, text string, at uint8) {
		language := sqlLanguage{hasColor: true, completer: completer{ask: func(string) [][]string { return nil }}}
		cursor := min(int(at), len(text))
		if start, _ := language.Complete(text, cursor); start < 0 || start > cursor {
			t.Errorf("completion starts at %d", start)
		}
		if slices.ContainsFunc(language.Colors(text), func(s lineedit.Span) bool { return s.End > len(text) }) {
			t.Error("a color goes beyond the text")
		}
	})
}
