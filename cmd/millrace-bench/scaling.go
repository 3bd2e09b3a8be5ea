package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/bids"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/engine"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/report"
)

// scalingRepeats is the fewest timed runs, since the targets leave less room than one run's noise.
const scalingRepeats = 3

func runScaling(ctx context.Context, o options, c contest, jobs []job.Job) (r report.Report, err error) {
	if r.Engines, err = millraceAlone(ctx, o); err != nil {
		return r, err
	}
	// A tenth of -rows would take little longer than the start of the process.
	small := bids.Spec{Seed: o.seed, Rows: max(o.rows/5, 1), Partitions: o.workers}
	large := bids.Spec{Seed: o.seed, Rows: 10 * small.Rows, Partitions: o.workers}
	repeats, workers := max(o.repeats, scalingRepeats), english.Plural(o.workers, "worker", "")
	r.Method = fmt.Sprintf("%s JSON bids, and a tenth of them. On Linux the process is confined to as many CPUs as it has workers. "+
		"Times are those of the whole process, and the median of %s after one untimed run. The answer of one worker must equal that of all.",
		humanize.Comma(large.Rows), english.Plural(repeats, "run", ""))
	r.Table = [][]string{{"Job", "One worker", workers, "Speed-up", "A tenth of the input", "Ten times the input takes"}}
	for _, j := range jobs {
		var results [3]engine.Result
		for i, run := range []struct {
			input   bids.Spec
			workers int
		}{{large, 1}, {large, o.workers}, {small, o.workers}} {
			t := engine.Task{Job: j, Workers: run.workers, Repeats: repeats}
			if t.Input, err = run.input.Ensure(ctx, o.cache); err != nil {
				return r, fmt.Errorf("generating the input: %w", err)
			}
			if results[i], err = engine.Confined(ctx, engine.Millrace(o.millrace), t); err != nil {
				return r, fmt.Errorf("%s: %w", j.Name, err)
			}
		}
		if err := results[1].Answer.Compare(results[0].Answer); err != nil {
			return r, fmt.Errorf("%s: %w: %w", j.Name, report.ErrMismatch, err)
		}
		one, all, tenth := results[0].Wall.Seconds(), results[1].Wall.Seconds(), results[2].Wall.Seconds()
		fmt.Fprintf(c.progress, "%s: %.3f s\n", j.Name, all)
		r.Jobs, r.Table = append(r.Jobs, report.Job{Job: j}), append(r.Table, []string{
			j.Name, fmt.Sprintf("%.3f s", one), fmt.Sprintf("%.3f s", all), fmt.Sprintf("%.2fx", one/all), fmt.Sprintf("%.3f s", tenth), fmt.Sprintf("%.1fx", all/tenth),
		})
	}
	return r, nil
}
