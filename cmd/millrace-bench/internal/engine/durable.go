package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Durabilities returns the given command as three engines: keeping nothing,
// taking checkpoints, and doing that within the job's limit on memory.
func Durabilities(command string) []Engine {
	m := millrace{command}
	return []Engine{durable{m, "No checkpoints", false, false}, durable{m, "Checkpoints", true, false}, durable{m, "Limited memory", true, true}}
}

type durable struct {
	millrace
	name           string
	keeps, limited bool
}

func (d durable) Name() string { return d.name }

func (d durable) Run(ctx context.Context, t Task) (Result, error) {
	args := slices.Concat(answerFlags, []string{"--workers", strconv.Itoa(t.Workers), "-v", fmt.Sprint("rows=", t.Rows), "-f", t.Job.File("millrace.sql")})
	// A job either has a limit to keep to, or shows what checkpoints cost.
	if d.limited != (t.Job.Memory != "") {
		return Result{}, ErrNotDefined
	}
	if d.limited {
		t.Repeats = 1 // it takes minutes, and its figure is the memory
		args = append(args, "--memory", t.Job.Memory)
	}
	return measure(t.Repeats, func(scratch string, outputs []string) (usages []Usage, _ error) {
		data := filepath.Join(scratch, "data")
		if d.keeps {
			args = append(args, "--data", data)
		}
		for _, output := range outputs {
			usage, err := wholeProcess(ctx, d.command, args...)(scratch, []string{output})
			if err := errors.Join(err, os.RemoveAll(data)); err != nil {
				return nil, err
			}
			usages = append(usages, usage...)
		}
		return usages, nil
	})
}
