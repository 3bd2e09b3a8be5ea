package cli

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	engines "github.com/millrace-sql/millrace/exec"
)

// inDirectoryWith moves to a new directory that has the given files.
func inDirectoryWith(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// contents returns all that is under the current directory.
func contents(t *testing.T) map[string]string {
	all := map[string]string{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		var text []byte
		if err == nil && !entry.IsDir() {
			text, err = os.ReadFile(path)
		}
		all[path] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

const checkedPipeline = `CREATE SOURCE s (n INT) WITH (connector = 'file', path = 'in.csv');
CREATE FUNCTION twice(n INT) RETURNS INT LANGUAGE javascript AS $$ return 2 * n $$;
CREATE TABLE t AS SELECT twice(n) AS n FROM s;
CREATE MATERIALIZED VIEW v AS SELECT sum(twice(n)) AS total FROM t;
CREATE SINK k AS SELECT twice(n) AS n FROM s WITH (connector = 'file', path = 'out', format = 'csv');
`

const checkedChanges = `CREATE OR REPLACE FUNCTION twice(n INT) RETURNS INT LANGUAGE javascript AS $$ return n + n $$;
ALTER SINK k UPGRADE FUNCTIONS;
ALTER SINK k SET (path = 'elsewhere');
ALTER SINK k PAUSE;
ALTER SINK k RESUME;
ALTER MATERIALIZED VIEW v REBUILD;
ALTER SOURCE s ADD COLUMN m INT;
BEGIN;
SET LOCAL timezone = UTC;
INSERT INTO t SELECT 1 / (n - n) FROM s;
DELETE FROM t;
COMMIT;
COPY t FROM STDIN;
1
\.
COPY t TO 'export.csv';
\copy t to export2.csv
\echo not printed
DO $$ BEGIN RAISE EXCEPTION 'not run'; END $$;
SELECT * FROM v EMIT CHANGES;
EXPLAIN SELECT twice(1);
BACKUP TO 'backup';
FLUSH;
DROP SINK k;
DROP MATERIALIZED VIEW v;
`

func TestCheckRunsNothing(t *testing.T) {
	inDirectoryWith(t, map[string]string{"in.csv": "n\n1\n2\n", "pipeline.sql": checkedPipeline, "changes.sql": checkedChanges})
	checkLeavesAll := func(args ...string) {
		t.Helper()
		before := contents(t)
		if stdout, stderr, status := runMain("", args...); stdout != "" || strings.Contains(stderr, "ERROR") || strings.Contains(stderr, "WARNING") || status != ExitSuccess {
			t.Errorf("%v: %q, %s, status %d", args, stdout, stderr, status)
		}
		if after := contents(t); !maps.Equal(before, after) {
			t.Errorf("%v changed files; there are now %v", args, slices.Sorted(maps.Keys(after)))
		}
	}
	checkLeavesAll("--data", "data", "check", "pipeline.sql", "changes.sql")

	if _, stderr, status := runMain("", "--data", "data", "-f", "pipeline.sql"); status != ExitSuccess {
		t.Fatal(stderr)
	}
	checkLeavesAll("--data", "data", "check", "changes.sql")

	running, err := engines.Open(engines.Config{DataDir: "data"})
	if err != nil {
		t.Fatal(err)
	}
	defer running.Close()
	if _, stderr, status := runMain("DROP FUNCTION twice;", "--data", "data", "check", "-"); !strings.Contains(stderr, "2BP01") || status != ExitScriptFailed {
		t.Errorf("beside a running engine: %s, status %d", stderr, status)
	}
}

func TestCheckReportsEveryError(t *testing.T) {
	inDirectoryWith(t, map[string]string{
		"a.sql": `\set ON_ERROR_STOP on
CREATE TABLE :name (n INT);
BEGIN;
SELEC 1;
SELECT m FROM t;
INSERT INTO t VALUES (true);
CREATE FUNCTION f() RETURNS INT LANGUAGE javascript AS $$ return ( $$;
CREATE MATERIALIZED VIEW v AS SELECT nope() FROM t;
CREATE SINK k FROM t WITH (connector = 'file', path = 'out', format = 'nope');
CREATE TABLE u AS SELECT m FROM t;
COPY t TO STDOUT (FORMAT nope);
DO $$ BEGIN nope := 1; END $$;
ALTER SINK nope PAUSE;
\nope
\i b.sql
SELECT n FROM t;`,
		"b.sql": "DROP VIEW t;",
	})
	_, stderr, status := runMain("", "check", "-v", "name=t", "a.sql")
	got := strings.Join(regexp.MustCompile(`(?m)^\w\.sql:\d+`).FindAllString(stderr, -1), " ")
	if want := "a.sql:4 a.sql:5 a.sql:6 a.sql:7 a.sql:8 a.sql:9 a.sql:10 a.sql:11 a.sql:12 a.sql:13 a.sql:14 b.sql:1"; got != want || status != ExitScriptFailed {
		t.Errorf("errors at %s, status %d:\n%s", got, status, stderr)
	}
}

func TestUsersTests(t *testing.T) {
	const asks = "include ../pipeline.sql\n\nquery\nSELECT greet(name) FROM people\n----\n"
	inDirectoryWith(t, map[string]string{
		"pipeline.sql":     "CREATE VIEW people AS SELECT :'who' AS name;\nCREATE FUNCTION greet(who TEXT) RETURNS TEXT\n\nLANGUAGE javascript AS $$ return `hi ${who}!` $$;",
		"tests/right.slt":  asks + "hi Ada!\n",
		"tests/wrong.slt":  asks + "bye\n",
		"other/slow.slt":   "statement ok\nCREATE TABLE t (n INT); SELECT * FROM t EMIT CHANGES\n",
		"other/broken.slt": "statment ok\n", //nolint:misspell // on purpose
	})
	for _, c := range []struct {
		args   string
		parts  []string
		status int
	}{
		{"tests", list("ok    tests/right.slt: 3 passed", "tests/wrong.slt:3: wrong", "bye\n---- got\nhi Ada!", "FAIL  tests/wrong.slt: 1 of 3 failed"), 3},
		{"--update tests/wrong.slt", list("2 passed, 1 updated"), 0},
		{"tests", list("ok    tests/wrong.slt: 3 passed"), 0},
		{"--timeout 10ms other", list(`other/broken.slt:1: unknown record "statment"`, "FAIL  other/slow.slt"), 3}, //nolint:misspell // on purpose
		{"missing.slt", list("no such file"), 1},
		{"--data d tests", list("does not take --data"), 1},
	} {
		stdout, stderr, status := runMain("", strings.Fields("test -v who=Ada "+c.args)...)
		if status != c.status || slices.ContainsFunc(c.parts, func(part string) bool { return !strings.Contains(stdout+stderr, part) }) {
			t.Errorf("test %s: status %d\n%s%s", c.args, status, stdout, stderr)
		}
	}
}

func TestHelpAndMisuse(t *testing.T) {
	for args, want := range map[string]string{
		"--help":         "Examples:",
		"help":           "millrace check FILE...",
		"test --help":    "--update",
		"help runtime":   "--force",
		"chekc a.sql":    `perhaps you meant "check"`,
		"--wrokers 2":    "perhaps you meant --workers",
		"--update":       `"millrace" does not take --update`,
		"completion csh": "one of bash, zsh and fish",
	} {
		if stdout, stderr, _ := runMain("", strings.Fields(args)...); !strings.Contains(stdout+stderr, want) {
			t.Errorf("%s: no %q in %s%s", args, want, stdout, stderr)
		}
	}
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"ch":                 "check",
		"--data dir ru":      "run runtime",
		"--data ":            "",
		"run ":               "",
		"--log-f":            "--log-format",
		"--log-format ":      "text json",
		"--log-level = d":    "debug",
		"test --up":          "--update",
		"run --up":           "",
		"runtime install py": "python",
		"runtime list --fo":  "--force",
	} {
		stdout, _, _ := runMain("", strings.Split(completeCommand+" "+line, " ")...)
		if got := strings.Join(regexp.MustCompile(`(?m)^\S+`).FindAllString(stdout, -1), " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestBashPassesWordsToTheProgram(t *testing.T) {
	script, _, _ := runMain("", "completion", "bash")
	out, err := exec.CommandContext(t.Context(), "bash", "-c", script+`
		millrace() { printf '%s\tmeaning\n' "$@"; }
		COMP_WORDS=(millrace test --up later) COMP_CWORD=2
		_millrace millrace --up
		echo "${COMPREPLY[*]}"`).CombinedOutput()
	if want := completeCommand + " test --up\n"; err != nil || string(out) != want {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestManualsTestPasses(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/testing.md")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, block := range regexp.MustCompile("(?ms)^```(sql|slt)\n(.*?)^```").FindAllStringSubmatch(string(page), -1) {
		files["campaigns."+block[1]] = block[2]
	}
	inDirectoryWith(t, files)
	if stdout, stderr, _ := runMain("", "test", "campaigns.slt"); stdout != "ok    campaigns.slt: 7 passed\n" {
		t.Error(stdout, stderr)
	}
}
