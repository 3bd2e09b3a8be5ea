package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/bids"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/engine"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/report"
)

// pairsPerRepeat makes up for looking at a difference that is smaller than that between two runs.
const pairsPerRepeat = 7

func runOverhead(ctx context.Context, o options, c contest, jobs []job.Job) (r report.Report, err error) {
	version, err := engine.Millrace(o.millrace).Version(ctx)
	if err != nil {
		return r, err
	}
	t := engine.Task{Workers: o.workers, Repeats: pairsPerRepeat * o.repeats}
	if t.Input, err = (bids.Spec{Seed: o.seed, Rows: o.rows, Partitions: o.workers}).Ensure(ctx, o.cache); err != nil {
		return r, fmt.Errorf("generating the input: %w", err)
	}
	r.Engines = []report.Engine{{Name: "Metrics and log off", Version: version}, {Name: "Defaults", Version: version}}
	r.Method = fmt.Sprintf("A materialized view under `millrace run`, %s, timed as a whole process. Off is `--metrics=false --log-level error`. "+
		"After one untimed run come %s of adjacent runs, which take turns to go first. "+
		"What the defaults add is the median over the pairs, with the quartiles in parentheses.",
		english.Plural(o.workers, "worker", ""), english.Plural(t.Repeats, "pair", ""))
	for _, j := range jobs {
		t.Job, t.Rows = j, o.rows*max(j.Multiplier, 1)
		both, err := engine.CompareMetering(ctx, o.millrace, t)
		if err != nil {
			return r, fmt.Errorf("%s: %w", j.Name, err)
		}
		cost := fmt.Sprintf("The defaults add %s in CPU time, and %s in time.", both.CPU, both.Wall)
		fmt.Fprintf(c.progress, "%s: %s\n", j.Name, cost)
		j.Description += " " + cost
		rows := both.On.Answer.Len()
		r.Jobs = append(r.Jobs, report.Job{Job: j, Rows: t.Rows, Outcomes: []report.Outcome{{Usage: both.Off.Usage, AnswerRows: rows}, {Usage: both.On.Usage, AnswerRows: rows}}})
	}
	return r, context.Cause(ctx)
}
