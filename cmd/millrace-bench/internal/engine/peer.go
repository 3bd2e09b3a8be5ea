package engine

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

//go:embed runners/*.py
var runners embed.FS

// Peers returns the engines that install-peers.sh puts in dir.
func Peers(dir string) []Engine {
	python := filepath.Join(dir, "bin", "python")
	return []Engine{peer{name: "DuckDB", python: python}, peer{name: "Flink", python: python, streams: true}}
}

type peer struct {
	name, python string
	streams      bool // it has a runner of live queries
}

// request and timing are the messages of runners/protocol.py.
type request struct {
	Script    string   `json:"script"`
	Functions string   `json:"functions"`
	Workers   int      `json:"workers"`
	Outputs   []string `json:"outputs"`
	Timings   string   `json:"timings"`
}

type timing struct {
	Wall float64 `json:"wall_seconds"`
	CPU  float64 `json:"cpu_seconds"`
}

func (p peer) Name() string { return p.name }

// stem is how the names of files spell the peer.
func (p peer) stem() string { return strings.ToLower(p.name) }

func (p peer) Version(ctx context.Context) (string, error) {
	var version strings.Builder
	if _, err := p.call(ctx, "run", "version", nil, &version); err != nil {
		// The last line of a Python traceback is the one that names the cause.
		text := strings.TrimSpace(err.Error())
		return "", fmt.Errorf("%w: %s", ErrNotInstalled, text[strings.LastIndexByte(text, '\n')+1:])
	}
	return strings.TrimSpace(version.String()), nil
}

func (p peer) Run(ctx context.Context, t Task) (Result, error) {
	if program := t.Job.File(p.stem() + "_main.py"); program != "" {
		return measure(t.Repeats, wholeProcess(ctx, p.python, program))
	}
	if script := t.Job.File(p.stem() + ".sql"); t.Script == "" {
		if script == "" {
			return Result{}, ErrNotDefined
		}
		sql, err := os.ReadFile(script)
		if err != nil {
			return Result{}, err
		}
		t.Script = strings.ReplaceAll(string(sql), ":'input'", quote(t.Input))
	}
	r := request{Script: t.Script, Functions: t.Job.File("functions.py"), Workers: t.Workers}
	return measure(t.Repeats, func(scratch string, outputs []string) ([]Usage, error) {
		r.Outputs, r.Timings = outputs, filepath.Join(scratch, "timings.json")
		if t.Job.Startup {
			return p.startAnew(ctx, r)
		}
		return p.submit(ctx, r)
	})
}

// startAnew times a whole runner process for each run of a job.
func (p peer) startAnew(ctx context.Context, r request) (usages []Usage, _ error) {
	for _, output := range r.Outputs {
		r.Outputs = []string{output}
		process, err := p.send(ctx, r)
		if err != nil {
			return nil, err
		}
		usages = append(usages, process)
	}
	return usages, nil
}

func (p peer) send(ctx context.Context, r request) (Usage, error) {
	message, err := json.Marshal(r)
	if err != nil {
		return Usage{}, err
	}
	return p.call(ctx, "run", "run", bytes.NewReader(message), nil)
}

// submit has one runner process do all the runs of a job.
func (p peer) submit(ctx context.Context, r request) ([]Usage, error) {
	process, err := p.send(ctx, r)
	if err != nil {
		return nil, err
	}
	reply, err := os.ReadFile(r.Timings)
	if err != nil {
		return nil, err
	}
	var timings []timing
	if err := json.Unmarshal(reply, &timings); err != nil {
		return nil, fmt.Errorf("reading the timings: %w", err)
	}
	usages := make([]Usage, len(timings))
	for i, t := range timings {
		usages[i] = Usage{seconds(t.Wall), seconds(t.CPU), process.PeakBytes}
	}
	return usages, nil
}

// call starts the peer's runner of a kind, with a temporary directory of its own so
// that nothing is left behind.
func (p peer) call(ctx context.Context, kind, verb string, stdin io.Reader, stdout io.Writer) (Usage, error) {
	dir, err := os.MkdirTemp("", "millrace-bench-")
	if err != nil {
		return Usage{}, err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, runners); err != nil {
		return Usage{}, err
	}
	cmd := exec.CommandContext(ctx, p.python, filepath.Join(dir, "runners", kind+"_"+p.stem()+".py"), verb)
	cmd.Env = append(os.Environ(), "TMPDIR="+dir)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	return execute(cmd)
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
