package engine

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

// A Comparison is a job with metrics and logging off, and with both at their defaults.
type Comparison struct {
	Off, On Result
	// Wall and CPU are what the defaults add.
	Wall, CPU Overhead
}

// An Overhead has the quartiles, over pairs of runs, of what the one took more than the other, as a share of that.
type Overhead struct{ Low, Median, High float64 }

func (o Overhead) String() string {
	return fmt.Sprintf("%+.1f%% (%+.1f%% to %+.1f%%)", 100*o.Median, 100*o.Low, 100*o.High)
}

// CompareMetering runs a job under "millrace run" in t.Repeats pairs. The two runs of a pair are adjacent,
// and take turns to go first, so that a machine whose speed drifts favours neither.
func CompareMetering(ctx context.Context, command string, t Task) (Comparison, error) {
	args := slices.Concat(answerFlags, []string{
		"--workers", strconv.Itoa(t.Workers), "-v", "input=" + t.Input, "-v", fmt.Sprint("rows=", t.Rows), "run", t.Job.File("millrace.sql"),
	})
	// The default level is spelled out, since -q would leave out what a service logs.
	settings := [2][]string{{"--metrics=false", "--log-level", "error"}, {"--log-level", "info"}}
	var sides [2][]Usage
	all, err := measure(2*t.Repeats, func(scratch string, outputs []string) (usages []Usage, _ error) {
		for i, output := range outputs {
			side := i / 2 % 2 // after the warm-up: off, on; on, off; off, on...
			usage, err := wholeProcess(ctx, command, slices.Concat(args, settings[side])...)(scratch, []string{output})
			if err != nil {
				return nil, err
			}
			if usages = append(usages, usage...); i > 0 {
				sides[side] = append(sides[side], usage...)
			}
		}
		return usages, nil
	})
	if err != nil {
		return Comparison{}, err
	}
	off, on := sides[0], sides[1]
	return Comparison{
		Off: Result{summarize(off), all.Answer}, On: Result{summarize(on), all.Answer},
		Wall: overheadOf(off, on, func(u Usage) float64 { return u.Wall.Seconds() }),
		CPU:  overheadOf(off, on, func(u Usage) float64 { return u.CPU.Seconds() }),
	}, nil
}

func overheadOf(off, on []Usage, figure func(Usage) float64) Overhead {
	shares := make([]float64, len(off))
	for i := range shares {
		shares[i] = figure(on[i])/figure(off[i]) - 1
	}
	slices.Sort(shares)
	last := len(shares) - 1
	return Overhead{shares[last/4], (shares[last/2] + shares[(last+1)/2]) / 2, shares[last-last/4]}
}
