//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// pipeline is a directory with a script that counts the rows of in.csv by the minute, into the directory out.
type pipeline struct {
	*testing.T
	dir string
}

func newPipeline(t *testing.T, follow bool) pipeline {
	p := pipeline{t, t.TempDir()}
	p.append("job.sql", fmt.Sprintf(`
		CREATE SOURCE IF NOT EXISTS e (ts TIMESTAMP, WATERMARK FOR ts AS ts)
		WITH (connector = 'file', path = 'in.csv', header = false, epoch_unit = 's', follow = %v);
		CREATE SINK IF NOT EXISTS k AS SELECT window_start::time AS minute, count(*) FROM TUMBLE(e, ts, INTERVAL '1 minute') GROUP BY window_start
		EMIT ON WINDOW CLOSE WITH (connector = 'file', path = 'out', format = 'csv', header = false, roll_interval = '1 hour', checkpoint_interval = '20ms');`, follow))
	return p
}

func (p pipeline) append(name, text string) {
	file, err := os.OpenFile(filepath.Join(p.dir, name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		defer file.Close()
		_, err = file.WriteString(text)
	}
	if err != nil {
		p.Fatal(err)
	}
}

func (p pipeline) start(args ...string) (_ *process, stderr *bytes.Buffer) {
	command := newProcess(p.T, append([]string{"-q"}, args...)...)
	command.Dir = p.dir
	return command, command.startPiped()
}

// finish runs the command to its end, and returns its standard error.
func (p pipeline) finish(status int, args ...string) string {
	p.Helper()
	command, stderr := p.start(args...)
	command.expectStatus(status)
	return stderr.String()
}

// read returns the content of the files in out that match pattern.
func (p pipeline) read(pattern string) (text string) {
	paths, _ := filepath.Glob(filepath.Join(p.dir, "out", pattern))
	for _, path := range paths {
		content, _ := os.ReadFile(path) // a staged file may have been published meanwhile
		text += string(content)
	}
	return text
}

func (p pipeline) awaitStaged(text string) {
	p.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(p.read(".*"), text); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("%q is not in %q", text, p.read("*"))
		}
	}
}

func (p pipeline) expectPublished(want string) {
	p.Helper()
	if got, staged := p.read("part-*"), p.read(".*"); got != want || staged != "" {
		p.Fatalf("got %q and staged %q, want %q", got, staged, want)
	}
}

func TestRunResumesAfterSignals(t *testing.T) {
	p, want := newPipeline(t, true), ""
	p.append("in.csv", "0\n")
	for minute, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGINT} {
		// The second row closes a window, and opens one that the signal must leave open.
		p.append("in.csv", fmt.Sprintf("%d\n%d\n", minute*60+1, minute*60+60))
		row := fmt.Sprintf("00:0%d:00,2\n", minute)
		command, _ := p.start("--data", "data", "--workers", fmt.Sprint(1+minute), "run", "job.sql")
		p.awaitStaged(row)
		command.must(command.Process.Signal(signal))
		if want += row; signal == syscall.SIGKILL {
			command.expectStatus(-1)
		} else {
			command.expectStatus(0)
			p.expectPublished(want)
		}
	}
}

func TestFiniteInputIsWrittenWholeAndOnce(t *testing.T) {
	for _, mode := range []string{"run", "-f"} {
		p, want := newPipeline(t, false), "00:00:00,200000\n00:01:00,1\n"
		p.append("in.csv", strings.Repeat("1\n", 200000)+"61\n")
		for range 2 {
			p.finish(0, "--data", "data", mode, "job.sql")
			p.expectPublished(want)
		}
		p.finish(0, mode, "job.sql")
		p.expectPublished(want + want)

		// A sink that has finished has no more use for its directory.
		if err := os.RemoveAll(filepath.Join(p.dir, "out")); err != nil {
			t.Fatal(err)
		}
		p.finish(0, "--data", "data", mode, "job.sql")
		p.expectPublished("")
	}
}

func TestScriptTakesInWhatAFollowedFileHas(t *testing.T) {
	p := newPipeline(t, true)
	p.append("in.csv", "1\n61\n")
	p.finish(0, "--data", "data", "-f", "job.sql")
	p.expectPublished("00:00:00,1\n")
	p.append("in.csv", "62\n121\n")
	p.finish(0, "--data", "data", "-f", "job.sql")
	p.expectPublished("00:00:00,1\n00:01:00,2\n")
}

func TestFailedSinkFailsTheCommand(t *testing.T) {
	for _, mode := range []string{"run", "-f"} {
		p := newPipeline(t, false)
		p.append("in.csv", "1\nnever\n")
		if stderr := p.finish(3, "--data", "data", mode, "job.sql"); !strings.Contains(stderr, "ERROR:") || !strings.Contains(stderr, "never") {
			t.Errorf("stderr %q", stderr)
		}
		// It is no reason for a command that has nothing to do with it to fail.
		p.finish(0, "--data", "data", "-c", "SHOW SINKS")

		if err := os.Truncate(filepath.Join(p.dir, "in.csv"), int64(len("1\n"))); err != nil {
			t.Fatal(err)
		}
		p.finish(0, "--data", "data", "run", "job.sql")
		p.expectPublished("00:00:00,1\n")
	}
}

func TestStdoutSinkIntoAClosedPipe(t *testing.T) {
	data := t.TempDir()
	for _, mode := range []string{"run", "-f"} {
		p := newProcess(t, "-q", "--data", data, mode, "-")
		p.Stdin = strings.NewReader(`CREATE SINK IF NOT EXISTS other AS SELECT 1 FROM generate_series(1, 1000000000000) n WHERE n < 0 WITH (connector = 'blackhole');
			CREATE SINK IF NOT EXISTS k AS SELECT n FROM generate_series(1, 1000000000000) n WITH (connector = 'stdout');`)
		stderr := p.startPiped()
		p.expect("000}\n" + `{"n":`)
		p.must(p.out.Close())
		if p.expectStatus(141); strings.Contains(stderr.String(), "ERROR:") {
			t.Errorf("stderr %q", stderr)
		}
	}
}

func TestRotatedRowsKeepTheirFileAndLine(t *testing.T) {
	p := pipeline{t, t.TempDir()}
	p.append("app.log", "a\n")
	p.finish(0, "--data", "data", "-c", `
		CREATE SOURCE s (w TEXT) INCLUDE file AS f INCLUDE line AS l WITH (connector = 'file', path = 'app.log', follow = true);
		CREATE SINK k AS SELECT w, right(f, 8), l FROM s WITH (connector = 'file', path = 'out', format = 'csv', header = false)`)
	p.append("app.log", "\nb\n")
	if err := os.Rename(filepath.Join(p.dir, "app.log"), filepath.Join(p.dir, "app.log.1")); err != nil {
		t.Fatal(err)
	}
	p.append("app.log", "c\n")
	p.finish(0, "--data", "data", "-c", "FLUSH")
	p.expectPublished("a,/app.log,1\nb,/app.log,3\nc,/app.log,1\n")
}
