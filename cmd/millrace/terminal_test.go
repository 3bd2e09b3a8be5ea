//go:build unix

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/millrace-sql/millrace/udf/lang/langtest"
)

const prompt = "millrace=> "

// user is at a shell on a terminal that answers no query.
type user struct {
	*process
	typeKeys func(string)
}

func openShell(t *testing.T, environment ...string) user {
	p := newProcess(t)
	p.Dir = t.TempDir()
	p.Env = append(append(p.Env, "NO_COLOR=", "MILLRACE_PAGER="), environment...)
	u := user{p, startOnTerminal(p, 100)}
	u.expect(prompt)
	return u
}

// enter types keys and Enter, and reads past the given texts and the next prompt.
func (u user) enter(keys string, texts ...string) {
	u.t.Helper()
	u.typeKeys(keys + "\r")
	u.expect(append(texts, prompt)...)
}

func pasted(text string) string {
	return "\x1b[200~" + strings.ReplaceAll(text, "\n", "\r") + "\x1b[201~"
}

func TestTerminalTakesAPastedPythonBody(t *testing.T) {
	langtest.RequireUsed(t, "LANGUAGE python")
	const definition = "CREATE OR REPLACE FUNCTION sign_of(n INT) RETURNS TEXT LANGUAGE python AS $$\n" +
		"def sign_of(n):\n\tif n < 0:  # it's; \\q\n\n\t\treturn 'mi' + 'nus'\n\treturn 'pl' + 'us'\n$$;"
	u := openShell(t)
	u.enter(pasted(definition), "CREATE FUNCTION\r\n")
	u.enter("SELECT sign_of(-1), sign_of(1);", "minus", "plus")

	// The body is recalled whole, and a line in the middle of it changed.
	u.enter("\x10\x10\x1b[A\x05 + '!'", "CREATE FUNCTION\r\n")
	u.enter("SELECT sign_of(1);", "plus!")

	// Not every terminal marks what is pasted.
	u.enter(strings.NewReplacer("\n", "\r", "'mi'", "'bo'").Replace(definition), "CREATE FUNCTION\r\n")
	u.enter("SELECT sign_of(-1);", "bonus")
}

func TestTerminalCompletesAndSearches(t *testing.T) {
	u := openShell(t)
	u.enter("CREATE TABLE orders AS SELECT 6 * 7 AS quantity, 0 AS quota;")
	u.typeKeys("sel\t  from ord\t;\x01\x1bf\x06qu\t")
	u.expect("quantity", "quota")
	u.enter("a\t", " 42\r\n")
	u.enter("SELECT 'other';", "(1 row)")
	u.typeKeys("\x12FROM ORD")
	u.expect("(reverse-i-search)")
	u.enter("", " 42\r\n")
}

func TestTerminalUpdatesALiveTableInPlace(t *testing.T) {
	u := openShell(t)
	events, err := os.Create(filepath.Join(u.Dir, "events.ndjson"))
	u.must(err)
	defer events.Close()
	u.enter("CREATE SOURCE e (k TEXT, n INT, ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (connector = 'file', path = 'events.ndjson', follow = true);", "CREATE SOURCE\r\n")
	u.typeKeys("SELECT k, sum(n) FROM TUMBLE(e, ts, INTERVAL '1 hour') GROUP BY k, window_start EMIT CHANGES;\r")
	u.expect("(0 rows, 0 rows/s")
	fmt.Fprintln(events, `{"k":"a","n":100,"ts":"2024-01-01 00:00:01"}`)
	u.expect(" a | 100", "(1 row, ", "rows/s, watermark 2024-01-01 00:00:01)", "\x1b[3A")
	fmt.Fprintln(events, `{"k":"a","n":23,"ts":"2024-01-01 00:00:02"}`)
	u.expect(" a | 123\x1b[K\r\n(1 row, ")
	u.typeKeys("\x03")
	u.expect("---+-----\r\n a | 123\r\n(1 row, ", "canceling statement", prompt)

	u.enter("SELECT count(*) + 500 FROM sys.queries;", " 500\r\n")
	u.enter("SELECT n FROM generate_series(1, 50) n EMIT CHANGES;", "  1\r\n", " 50\r\n(50 rows)")
	u.enter(`\pset in_place off`, "is off")
	u.enter("SELECT n FROM generate_series(7, 7) n EMIT CHANGES;", " +  | 7")
}

func TestTerminalPagesLongResults(t *testing.T) {
	u := openShell(t, "MILLRACE_PAGER=head -n 4 | sed s/^/paged/")
	u.enter("SELECT 6 * 7 AS n;", "\n 42\r\n")
	u.enter("SELECT n FROM generate_series(1, 30) n;", "paged  2")
	// A pager that is quit stops the query.
	u.enter(`\x auto`, "automatically")
	u.enter("SELECT 1 AS a, 2 AS b;", " 1 | 2")
	u.enter("SELECT repeat('x', 50) AS a, repeat('y', 50) AS b;", "RECORD 1")
	u.enter(`\pset format csv`, "is csv")
	u.enter("SELECT n FROM generate_series(1, 1000000000000) n;", "paged3\r\n")
	u.enter(`\pset pager off`, "is off")
	u.enter("SELECT n FROM generate_series(1, 30) n;", "\n30\r\n")
	u.enter("SELECT chr(27) || '[2J';", `\x1B[2J`)
}

func TestTerminalEditsInAnEditor(t *testing.T) {
	u := openShell(t, `MILLRACE_EDITOR=sh -c 'sed s/20/41/ "$0" > edited && cat edited > "$0"'`)
	u.enter("CREATE FUNCTION f() RETURNS INT RETURN 20 + 1;", "CREATE FUNCTION\r\n")
	u.enter(`\ef f`, "CREATE FUNCTION\r\n")
	u.enter("SELECT f() * 20;", " 840\r\n")
	u.enter(`\e`, " 1722\r\n")
	u.enter(`\diff f`, "\x1b[31m-CREATE", "\x1b[32m+CREATE")
	u.typeKeys("SELECT f() + 1 \\watch 0.01\r")
	u.expect("(every 0.01s)", " 43\r\n", " 43\r\n")
	u.typeKeys("\x03")
	u.expect(prompt)
}

func TestTerminalColors(t *testing.T) {
	for environment, want := range map[string]string{
		"TERM=xterm": "\x1b[36mSELECT\x1b[m \x1b[32m'a'\x1b[m;",
		"NO_COLOR=1": "SELECT 'a';",
		"TERM=dumb":  "SELECT 'a';\r\n ?column?",
	} {
		u := openShell(t, environment)
		u.enter("SELECT 'a';", want, "(1 row)")
	}
}

func TestTerminalCancelsWhatWasTypedAhead(t *testing.T) {
	u := openShell(t)
	u.enter("CREATE TABLE t AS SELECT 6 * 7;")
	u.typeKeys("SELECT * FROM t EMIT CHANGES;\rDELETE FROM t;\r")
	u.expect("(1 row, ")
	u.typeKeys("\x03")
	u.expect("canceling statement", prompt)
	u.enter("TABLE t;", " 42\r\n")
	u.enter("help", "show this help")
	u.typeKeys("exit\r")
	u.expectStatus(0)
}

func TestTerminalShowsASinksControlCharactersAsEscapes(t *testing.T) {
	u := openShell(t)
	u.typeKeys("CREATE SINK s AS SELECT chr(27) || n AS v FROM generate_series(7, 7) n WITH (connector = 'stdout', format = 'csv');\r")
	u.expect(`\x1B7`)
}

// startWithProgress starts p with only its standard error on a terminal, which it expects from. The caller ends by calling drain.
func startWithProgress(p *process, stdout io.Writer) (drain func()) {
	screen, terminal, err := pty.Open()
	p.must(err)
	p.t.Cleanup(func() { screen.Close() })
	p.Stdout, p.Stderr, p.out = stdout, terminal, screen
	p.must(p.Start())
	p.must(terminal.Close())
	return func() {
		go io.Copy(io.Discard, screen) //nolint:errcheck // it ends when the terminal is closed
	}
}

func TestProgressGoesToStandardError(t *testing.T) {
	var stdout bytes.Buffer
	p := newProcess(t, "-c", "SELECT count(*) FROM '-'")
	stdin, err := p.StdinPipe()
	p.must(err)
	drain := startWithProgress(p, &stdout)
	p.expect("Running for ")
	_, err = io.WriteString(stdin, "a\nb\n")
	p.must(cmp.Or(err, stdin.Close()))
	drain()
	if p.expectStatus(0); !strings.HasPrefix(stdout.String(), " count") {
		t.Errorf("stdout %q", stdout.String())
	}
}

func TestConnectedLiveQueryShowsProgress(t *testing.T) {
	s := startServer(t, "serve")
	defer s.stop()
	p := newProcess(t, "--connect", s.postgres, "--csv", "-c", "CREATE TABLE t AS VALUES (1), (2); SELECT * FROM t EMIT CHANGES")
	file, err := os.Create(filepath.Join(t.TempDir(), "changes.csv"))
	p.must(err)
	defer file.Close()
	drain := startWithProgress(p, file)
	p.expect("2 rows received, ", " rows/s")
	p.must(p.Process.Signal(os.Interrupt))
	drain()
	p.expectStatus(1)
}
