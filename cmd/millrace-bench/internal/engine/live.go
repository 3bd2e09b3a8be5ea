package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/answer"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/events"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
)

// A Live engine runs the queries of a live suite. It runs each on the task's sample for
// its answer, and then once on the input, timed, as a job that takes checkpoints and discards the rows.
type Live struct {
	Engine
	peer     string // the engine's folder in the suite, which Millrace has none of
	streamer streamer
	warm     bool
}

type streamer interface {
	stream(ctx context.Context, r liveRequest) (Usage, error)
	// alone is stream in a new process, which it measures as a whole.
	alone(ctx context.Context, r liveRequest) (Usage, error)
	// stop frees whatever lasts from one query to the next.
	stop()
}

// liveRequest is a message of runners/live_flink.py.
type liveRequest struct {
	Script    string `json:"script"`
	Functions string `json:"functions"`
	Workers   int    `json:"workers"`
	Output    string `json:"output"` // a file for answer.ReadChanges, or empty to discard the rows
}

// AsLive returns e as a Live engine, which the caller closes, or nil if it has no live queries.
func AsLive(e Engine) *Live {
	if m, ok := e.(millrace); ok {
		return &Live{Engine: e, streamer: m}
	}
	if p, ok := e.(peer); ok && p.streams {
		return &Live{Engine: e, peer: p.stem(), streamer: &session{peer: p}}
	}
	return nil
}

// Close stops the engine's process, if it has one. The next Run starts another.
func (l *Live) Close() {
	l.streamer.stop()
	l.warm = false
}

// Run implements Engine.
func (l *Live) Run(ctx context.Context, t Task) (result Result, _ error) {
	if strings.EqualFold(t.Job.UnsupportedBy, l.Name()) {
		return result, ErrUnsupported
	}
	scratch, err := os.MkdirTemp("", "millrace-bench-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(scratch)
	output := filepath.Join(scratch, "changes.csv")
	if _, err := l.once(ctx, t, l.streamer.stream, t.Sample, output); err != nil {
		return result, err
	}
	if result.Answer, err = answer.ReadChanges(output); err != nil {
		return result, err
	}
	if !l.warm {
		if _, err := l.once(ctx, t, l.streamer.stream, t.Input, ""); err != nil {
			return result, err
		}
		l.warm = true
	}
	if result.Usage, err = l.once(ctx, t, l.streamer.stream, t.Input, ""); err != nil || result.PeakBytes > 0 {
		return result, err
	}
	process, err := l.once(ctx, t, l.streamer.alone, t.Input, "")
	result.PeakBytes = process.PeakBytes
	return result, err
}

func (l *Live) once(ctx context.Context, t Task, run func(context.Context, liveRequest) (Usage, error), input, output string) (Usage, error) {
	script, err := t.Job.Live(l.peer)
	if err != nil {
		return Usage{}, err
	}
	for _, table := range events.Tables {
		script = strings.ReplaceAll(script, ":'"+table+"'", quote(filepath.Join(input, table)))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout, ErrTimeout)
	defer cancel()
	usage, err := run(ctx, liveRequest{script, t.Job.LiveFunctions(l.peer), t.Workers, output})
	if err != nil {
		l.Close()
		return usage, cmp.Or(context.Cause(ctx), err)
	}
	return usage, nil
}

func (m millrace) stream(ctx context.Context, r liveRequest) (Usage, error) {
	cmd := exec.CommandContext(ctx, m.command, "--csv", "-q", "--workers", strconv.Itoa(r.Workers))
	if r.Output == "" {
		data, err := os.MkdirTemp("", "millrace-bench-")
		if err != nil {
			return Usage{}, err
		}
		defer os.RemoveAll(data)
		cmd.Args = append(cmd.Args, "--data", data, "-c", job.AsSink(r.Script, "connector = 'blackhole'"))
		return execute(cmd)
	}
	cmd.Args = append(cmd.Args, "-c", r.Script)
	f, err := os.Create(r.Output)
	if err != nil {
		return Usage{}, err
	}
	cmd.Stdout = f
	usage, err := execute(cmd)
	return usage, errors.Join(err, f.Close())
}

func (m millrace) alone(ctx context.Context, r liveRequest) (Usage, error) { return m.stream(ctx, r) }

func (millrace) stop() {}
