package engine

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// Millrace returns the engine that the given command runs.
func Millrace(command string) Engine { return millrace{command} }

type millrace struct{ command string }

// answerFlags make the command print rows as CSV, and nothing else.
var answerFlags = []string{"--csv", "-t", "-q"}

func (millrace) Name() string { return "Millrace" }

func (m millrace) Version(context.Context) (string, error) {
	path, err := exec.LookPath(m.command)
	if err != nil {
		return "", err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s built with %s", info.Main.Version, info.GoVersion), nil
}

func (m millrace) Run(ctx context.Context, t Task) (Result, error) {
	if t.Script != "" {
		return measure(t.Repeats, wholeProcess(ctx, m.command, append(slices.Clone(answerFlags), "--workers", strconv.Itoa(t.Workers), "-c", t.Script)...))
	}
	script := t.Job.File("millrace.sql")
	if script == "" {
		return Result{}, ErrNotDefined
	}
	args := []string{"--workers", strconv.Itoa(t.Workers), "-v", "input=" + t.Input, "-v", "functions=" + t.Job.File("functions.py"), "-f", script}
	if t.Job.Startup {
		sql, err := os.ReadFile(script)
		if err != nil {
			return Result{}, err
		}
		args = []string{"-c", string(sql)}
	}
	if preparation := t.Job.File("prepare.sql"); preparation != "" {
		return measure(t.Repeats, m.prepared(ctx, preparation, args...))
	}
	return measure(t.Repeats, wholeProcess(ctx, m.command, slices.Concat(answerFlags, args)...))
}

// prepared returns a runner whose runs share a data directory, in which a script has run first, untimed.
func (m millrace) prepared(ctx context.Context, script string, args ...string) runner {
	return func(scratch string, outputs []string) ([]Usage, error) {
		data := []string{"--data", filepath.Join(scratch, "data")}
		if _, err := execute(exec.CommandContext(ctx, m.command, slices.Concat(answerFlags, data, []string{"-f", script})...)); err != nil {
			return nil, err
		}
		return wholeProcess(ctx, m.command, slices.Concat(answerFlags, data, args)...)(scratch, outputs)
	}
}
