//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// asCommand makes the test binary behave as the command itself.
const asCommand = "MILLRACE_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

// process is a running command whose output the test reads. One that hangs is killed, which fails the read.
type process struct {
	*exec.Cmd
	t      *testing.T
	out    io.ReadCloser
	unread []byte
}

func newProcess(t *testing.T, args ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1", "TERM=xterm", "MILLRACE_HISTORY="+filepath.Join(t.TempDir(), "history"))
	return &process{Cmd: cmd, t: t}
}

func (p *process) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("%v, after output %q", err, p.unread)
	}
}

func (p *process) startPiped() (stderr *bytes.Buffer) {
	var err error
	stderr = new(bytes.Buffer)
	p.Stderr = stderr
	p.out, err = p.StdoutPipe()
	p.must(err)
	p.must(p.Start())
	return stderr
}

// expect reads past each of texts in turn.
func (p *process) expect(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		for !bytes.Contains(p.unread, []byte(text)) {
			block := make([]byte, 4096)
			n, err := p.out.Read(block)
			if p.unread = append(p.unread, block[:n]...); err != nil {
				p.must(fmt.Errorf("waiting for %q: %w", text, err))
			}
		}
		_, p.unread, _ = bytes.Cut(p.unread, []byte(text))
	}
}

func (p *process) expectStatus(want int) {
	p.t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != want {
		p.t.Errorf("got %v, want status %d", err, want)
	}
}

// liveScript returns a query that prints the window that starts at 00:00:00, and then waits with the next one open.
func liveScript(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "events.ndjson")
	if err := os.WriteFile(path, []byte(`{"ts":"2024-01-01 00:00:01"}`+"\n"+`{"ts":"2024-01-01 00:01:01"}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return `CREATE SOURCE e (ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (connector = 'file', path = '` + path + `', follow = true);
		SELECT window_start, count(*) FROM TUMBLE(e, ts, INTERVAL '1 minute') GROUP BY window_start EMIT ON WINDOW CLOSE;`
}

func TestSignals(t *testing.T) {
	for _, c := range []struct {
		mode   string
		signal syscall.Signal
		status int
	}{{"run", syscall.SIGINT, 0}, {"run", syscall.SIGTERM, 0}, {"-f", syscall.SIGINT, 3}, {"-f", syscall.SIGTERM, 3}} {
		t.Run(c.mode+" "+c.signal.String(), func(t *testing.T) {
			p := newProcess(t, "-q", "--csv", c.mode, "-")
			p.Stdin = strings.NewReader(liveScript(t) + "SELECT 'not reached';")
			stderr := p.startPiped()
			p.expect("00:00:00,1\n")
			p.must(p.Process.Signal(c.signal))
			rest, err := io.ReadAll(p.out)
			p.must(err)
			p.expectStatus(c.status)
			if len(rest)+len(p.unread) > 0 || strings.Contains(stderr.String(), "ERROR:") != (c.status != 0) {
				t.Errorf("after the signal: stdout %q, stderr %q", append(p.unread, rest...), stderr)
			}
		})
	}
}

func TestSignalWhileWaitingForInput(t *testing.T) {
	p := newProcess(t, "-At")
	stdin, err := p.StdinPipe()
	p.must(err)
	p.startPiped()
	fmt.Fprint(stdin, "SELECT 6 * 7; SELECT 'unfinished'")
	p.expect("42\n")
	p.must(p.Process.Signal(syscall.SIGINT))
	p.expectStatus(3)
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	p := newProcess(t, "-Atc", "SELECT * FROM generate_series(1, 1000000000000)")
	stderr := p.startPiped()
	p.expect("1\n2\n")
	p.must(p.out.Close())
	p.expectStatus(141)
	if stderr.Len() > 0 {
		t.Errorf("stderr %q", stderr)
	}
}

func TestProfile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu.pprof")
	p := newProcess(t, "-c", "SELECT 1")
	p.Env = append(p.Env, "MILLRACE_CPUPROFILE="+path)
	p.must(p.Run())
	if profile, err := os.ReadFile(path); len(profile) == 0 {
		t.Errorf("no profile: %v", err)
	}
}

func startOnTerminal(p *process, columns uint16) (typeKeys func(string)) {
	terminal, err := pty.StartWithSize(p.Cmd, &pty.Winsize{Rows: 24, Cols: columns})
	p.must(err)
	p.t.Cleanup(func() { terminal.Close() })
	p.out = terminal
	return func(keys string) {
		_, err := terminal.WriteString(keys)
		p.must(err)
	}
}

func TestTerminal(t *testing.T) {
	for _, columns := range []uint16{0, 200} {
		t.Run(fmt.Sprint(columns, " columns"), func(t *testing.T) {
			p := newProcess(t)
			typeKeys := startOnTerminal(p, columns)
			p.expect("Nothing is kept", "millrace=> ")

			typeKeys("SELECT length($$a\r\tb;\r$$) * 111\r;\r")
			p.expect("millrace$> ", "millrace-> ", " 666", "(1 row)", "millrace=> ")

			typeKeys("SELECT nope;\r")
			p.expect("ERROR:", "LINE 1: ", "millrace=> ")

			typeKeys("SELECT (\r")
			p.expect("millrace(> ")
			typeKeys("1 + 12345")
			p.expect("12345")
			typeKeys("\x03")
			p.expect("millrace=> ")

			typeKeys(strings.NewReplacer("\n", "\r", "\t", "").Replace(liveScript(t)) + "\r")
			p.expect("2024-01-01 00:00:00 |")
			typeKeys("\x03")
			p.expect("canceling statement", "millrace=> ")

			typeKeys("SELECT 'é' || 6 * 7;\r")
			p.expect("é42", "millrace=> ")
			typeKeys("\x04")
			p.expect(`\q`)
			p.expectStatus(0)
		})
	}
}

func TestHistoryOutlivesTheShell(t *testing.T) {
	history := "MILLRACE_HISTORY=" + filepath.Join(t.TempDir(), "history")
	const up = "\x1b[A"
	for _, keys := range []string{"SELECT 6 -- a comment\r* 7;\r", up + "\r"} {
		p := newProcess(t)
		p.Env = append(p.Env, history)
		typeKeys := startOnTerminal(p, 80)
		p.expect("millrace=> ")
		typeKeys(keys)
		p.expect(" 42", "millrace=> ")
		typeKeys("\\q\r")
		p.expectStatus(0)
	}
}
