package cli

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func runMain(stdin string, args ...string) (stdout, stderr string, status int) {
	var out, errs bytes.Buffer
	status = Main(args, strings.NewReader(stdin), &out, &errs)
	return out.String(), errs.String(), status
}

func list(args ...string) []string { return args }

func TestCommandLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"one.sql":  "SELECT 1;\n\\q\nSELECT 'not reached';",
		"bad.sql":  "SELECT 1;\n\n  SELECT nope;\nSELECT 2",
		"loop.sql": `\i loop.sql`,
		"defs.sql": `CREATE FUNCTION add_one(n INT) RETURNS INT RETURN n + 1;
			CREATE FUNCTION "addXone"(n INT) RETURNS INT RETURN n;
			CREATE VIEW "a;""b" AS SELECT 1 AS answer;`,
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, c := range map[string]struct {
		args           []string
		stdin          string
		stdout, stderr string // a part of stderr; stdout whole, or its start if it ends in "..."
		status         int
	}{
		"in order":    {args: list("-c", "SELECT 0", "-f", "one.sql", "-f", "-", "-c", "SELECT 3; SELECT 4"), stdin: "SELECT 2", stdout: "0\n1\n2\n3\n4\n"},
		"pipe":        {stdin: "SELECT 'a;b';\nSELECT\n2", stdout: "a;b\n2\n"},
		"run":         {args: list("run", "one.sql", "--workers", "2", "one.sql"), stdout: "1\n1\n"},
		"failed -c":   {args: list("-c", "SELECT 1/0", "-c", "SELECT 2"), stderr: "ERROR:  division by zero (SQLSTATE 22012)", status: 1},
		"failed file": {args: list("-f", "bad.sql"), stdout: "1\n", stderr: "bad.sql:3:10: ERROR:", status: 3},
		"failed run":  {args: list("run", "bad.sql", "one.sql"), stdout: "1\n", stderr: "bad.sql:3:10: ERROR:", status: 3},
		"going on":    {args: list("-v", "ON_ERROR_STOP=0", "-f", "bad.sql", "-c", "SELECT 3"), stdout: "1\n2\n3\n", stderr: "nope", status: 3},
		"granted": {args: list("--udf-allow-read", ".", "--udf-allow-http", "a.test", "--udf-allow-http", "b.test", "--secrets-dir", ".", "-c",
			"CREATE FUNCTION f() RETURNS INT RETURN 1 WITH (allow_read = '.', allow_http = 'b.test:80, a.test'); SELECT f()"), stdout: "1\n"},
		"bad host":        {args: list("--udf-allow-http", "http://a.test", "-c", "SELECT 1"), stderr: "is not a host", status: 1},
		"missing file":    {args: list("-f", "none.sql"), stderr: "none.sql: no such file", status: 1},
		"unclosed quote":  {stdin: "SELECT 'a", stderr: "<stdin>:1:8: ERROR:", status: 3},
		"variables":       {args: list("-v", "n=2", "-v", "s=it's", "-c", "SELECT :n::text, :'s'"), stdout: "2|it's\n"},
		"unset":           {stdin: "\\set a 1\n\\echo :a\n\\unset a\n\\echo -n :a", stdout: "1\n:a"},
		"include":         {stdin: "\\i one.sql\nSELECT 2;", stdout: "1\n2\n"},
		"failed include":  {stdin: "\\i bad.sql\nSELECT 3;", stdout: "1\n", stderr: "bad.sql:3:10", status: 3},
		"endless include": {args: list("-f", "loop.sql"), stderr: "more than 64 deep", status: 3},
		"unknown command": {stdin: "\n\\nope", stderr: `<stdin>:2:1: ERROR:  invalid command \nope`, status: 3},
		"bad setting":     {args: list("-c", `\pset format html`), stderr: "unknown output format", status: 1},
		"timing":          {stdin: "\\timing on\nSELECT 1;", stdout: "1\nTime: ..."},
		"shell help":      {args: list("-c", `\?`), stdout: `  \d [NAME]...`},
		"notice":          {args: list("-c", "DROP VIEW IF EXISTS v"), stderr: "NOTICE:  "},
		"functions":       {args: list("-f", "defs.sql", "-c", `\df ADD_*`), stdout: "add_one|n integer|integer|sql|1||\n"},
		"definition":      {args: list("-f", "defs.sql", "-c", `\sf add_one`), stdout: "CREATE ..."},
		"odd name":        {args: list("-f", "defs.sql", "-c", `\d "a;""b"`), stdout: "answer|integer..."},
		"views":           {args: list("-f", "defs.sql", "-c", `\dv`), stdout: `a;"b...`},
		"relations":       {args: list("-f", "defs.sql", "-c", `\d`), stdout: `a;"b...`},
		"spliced name":    {args: list("-c", `\d 'x; SELECT 1'`), stderr: "does not exist", status: 1},
		"json": {
			args:   list("--json", "-c", `SELECT 1 AS a, NULL AS "b""", E'x\n' AS c, 1.50 AS d, '[1]'::jsonb AS e, true AS f`),
			stdout: `{"a":1,"b\"":null,"c":"x\n","d":1.50,"e":[1],"f":true}` + "\n",
		},
		"json has no tags": {args: list("--quiet=false", "--json", "-c", "CREATE VIEW v AS SELECT 1"), stderr: "CREATE VIEW"},
		"no header first":  {args: list("--tuples-only=false", "--csv", "-c", "SELECT 1/(g-1) FROM generate_series(1, 2) g"), stderr: "22012", status: 1},
		"version":          {args: list("--version"), stdout: "millrace ..."},
		"help":             {args: list("--help"), stdout: "Millrace is ..."},
		"unknown flag":     {args: list("--nope"), stderr: "unknown flag: --nope", status: 1},
		"stray argument":   {args: list("one.sql"), stderr: "unknown command", status: 1},
		"run nothing":      {args: list("run"), stderr: "at least one file", status: 1},
		"no workers":       {args: list("--workers", "0"), stderr: "at least 1", status: 1},
		"memory":           {args: list("--memory", "1MB", "-c", "SELECT count(DISTINCT n % 40000) FROM generate_series(1, 99999) AS n"), stdout: "40000\n"},
		"no unit":          {args: list("--memory", "256"), stderr: "at least 1MB", status: 1},
		"no size":          {args: list("--memory", "lots"), stderr: "expected a size", status: 1},
		"bad log format":   {args: list("--log-format", "xml"), stderr: "text or json", status: 1},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, stderr, status := runMain(c.stdin, append(list("-qAt"), c.args...)...)
			if start, isStart := strings.CutSuffix(c.stdout, "..."); isStart && strings.HasPrefix(stdout, start) {
				stdout = c.stdout
			}
			if stdout != c.stdout || !strings.Contains(stderr, c.stderr) || (c.stderr == "") != (stderr == "") || status != c.status {
				t.Errorf("got %q, %q, status %d\nwant %q, %q, status %d", stdout, stderr, status, c.stdout, c.stderr, c.status)
			}
		})
	}
}

func TestDataDirectoryKeepsDefinitions(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	runMain("", "--data", dir, "-c", "CREATE FUNCTION answer() RETURNS INT RETURN 42")
	if stdout, stderr, _ := runMain("", "--data", dir, "-Atc", "SELECT answer()"); stdout != "42\n" {
		t.Errorf("got %q, %q", stdout, stderr)
	}
}

func TestStatementsRunAsTheyArrive(t *testing.T) {
	stdin, feed := io.Pipe()
	results, stdout := io.Pipe()
	status := make(chan int)
	go func() { status <- Main(list("-At"), stdin, stdout, stdout) }()
	lines := bufio.NewScanner(results)
	for _, n := range list("1", "2") {
		if _, err := io.WriteString(feed, "SELECT "+n+";"); err != nil || !lines.Scan() || lines.Text() != n {
			t.Fatalf("got %q, %v", lines.Text(), err)
		}
	}
	feed.Close()
	if got := <-status; got != ExitSuccess {
		t.Errorf("status %d", got)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestFailedWriteIsAnError(t *testing.T) {
	for _, script := range list("SELECT 1", `\echo hello`, "CREATE VIEW v AS SELECT 1") {
		var stderr bytes.Buffer
		status := Main(list("-v", "ON_ERROR_STOP=0", "-c", script), nil, fullDisk{}, &stderr)
		if status != ExitFailure || !strings.Contains(stderr.String(), "no space left") {
			t.Errorf("%s: status %d, %q", script, status, stderr.String())
		}
	}
}
