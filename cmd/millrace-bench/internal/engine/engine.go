// Package engine runs benchmark jobs on Millrace and its peers, and measures them.
//
// Every engine runs a job once untimed and then several times timed, and
// writes each answer as CSV. Millrace is timed from outside, as a whole
// process. A peer is driven by a Python runner, which times the job alone.
// Live queries, whose answers are large, have a method of their own; see Live.
//
// Peak memory is the kernel's figure for the largest process. A child starts
// with its parent's peak, so the harness must stay smaller than any engine.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/answer"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/loop"
)

var (
	// ErrNotInstalled reports a peer that is not on this machine.
	ErrNotInstalled = errors.New("not installed")
	// ErrNotDefined reports a job that has no definition for the engine.
	ErrNotDefined = errors.New("not defined")
	// ErrUnsupported reports a query that the engine cannot run.
	ErrUnsupported = errors.New("cannot run it")
	// ErrTimeout reports a run that was stopped at the task's Timeout.
	ErrTimeout = errors.New("timed out")
)

// An Engine is a system under measurement.
type Engine interface {
	Name() string
	// Version fails if the engine cannot be run.
	Version(ctx context.Context) (string, error)
	Run(ctx context.Context, t Task) (Result, error)
}

// A Task is a job with the conditions to run it under.
type Task struct {
	Job     job.Job
	Input   string // absolute path of the directory of input files
	Workers int
	Repeats int // timed runs
	// Script, unless it is empty, is run in place of the job's own.
	Script string
	// Sample is a small Input, and Timeout the limit of one run. They are for a Live engine.
	Sample  string
	Timeout time.Duration
	// Rows is the size of an input that the engine generates. The engines of Loops sum Loop over it.
	Loop loop.Loop
	Rows int64
}

// Usage is what running a job cost.
type Usage struct {
	Wall, CPU time.Duration
	PeakBytes int64
}

// A Result has the median times of the timed runs, their highest peak of
// memory, and the answer that all runs gave.
type Result struct {
	Usage
	Answer answer.Answer
}

// A runner runs a job once for each of the empty directories in outputs, and
// leaves the answers there. It may keep other files in scratch.
type runner func(scratch string, outputs []string) ([]Usage, error)

// measure gives run one output for the warm-up and one for each repeat.
func measure(repeats int, run runner) (Result, error) {
	scratch, err := os.MkdirTemp("", "millrace-bench-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(scratch)
	outputs := make([]string, 1+repeats)
	for i := range outputs {
		outputs[i] = filepath.Join(scratch, fmt.Sprint("run-", i))
		if err := os.Mkdir(outputs[i], 0o755); err != nil {
			return Result{}, err
		}
	}
	usages, err := run(scratch, outputs)
	if err != nil {
		return Result{}, err
	}
	agreed, err := commonAnswer(outputs)
	return Result{summarize(usages[min(1, repeats):]), agreed}, err
}

func commonAnswer(outputs []string) (answer.Answer, error) {
	var first answer.Answer
	for i, output := range outputs {
		a, err := answer.ReadDir(output)
		if err != nil {
			return first, err
		}
		if i == 0 {
			first = a
		} else if err := a.Compare(first); err != nil {
			return first, fmt.Errorf("run %d differs from the warm-up: %w", i, err)
		}
	}
	return first, nil
}

func summarize(usages []Usage) Usage {
	var walls, cpus []time.Duration
	var peak int64
	for _, u := range usages {
		walls, cpus, peak = append(walls, u.Wall), append(cpus, u.CPU), max(peak, u.PeakBytes)
	}
	return Usage{median(walls), median(cpus), peak}
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}
