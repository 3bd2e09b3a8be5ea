package engine

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"strconv"
)

// Millrace returns the engine that the given command runs.
func Millrace(command string) Engine { return millrace{command} }

type millrace struct{ command string }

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
	script := t.Job.File("millrace.sql")
	if script == "" {
		return Result{}, ErrNotDefined
	}
	args := []string{"--csv", "-t", "-q"}
	if t.Job.Startup {
		sql, err := os.ReadFile(script)
		if err != nil {
			return Result{}, err
		}
		args = append(args, "-c", string(sql))
	} else {
		args = append(args, "--workers", strconv.Itoa(t.Workers), "-v", "input="+t.Input, "-v", "functions="+t.Job.File("functions.py"), "-f", script)
	}
	return measure(t.Repeats, wholeProcess(ctx, m.command, args...))
}
