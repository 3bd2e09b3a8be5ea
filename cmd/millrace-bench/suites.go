package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/bids"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/engine"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/events"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/loop"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/report"
)

const (
	// flinkWarmUpRows is how many rows the JVM needs to reach its full speed.
	flinkWarmUpRows = 10_000_000

	nexmarkRate = 10_000
	// In the sample, no two events have one time, so no answer depends on how an engine breaks ties.
	sampleEvents, sampleRate = 50_000, 1000
)

// A suite is jobs that share an input and a method, and so a report.
type suite struct {
	name string
	jobs []job.Job
	run  func(ctx context.Context, o options, c contest, jobs []job.Job) (report.Report, error)
}

func runJobs(ctx context.Context, o options, c contest, jobs []job.Job) (report.Report, error) {
	method := fmt.Sprintf("%s JSON bids from seed %d in %s, %s, one engine at a time. "+
		"Times are the median of %s after one untimed run. "+
		"Millrace is timed as a whole process; the peers' start-up is left out, except in a start-up job.",
		humanize.Comma(o.rows), o.seed, english.Plural(o.workers, "file", ""),
		english.Plural(o.workers, "worker", ""), english.Plural(o.repeats, "run", ""))
	if o.rows < flinkWarmUpRows {
		method += fmt.Sprintf("\n\nFlink needs about %s rows to warm up, so an input this small understates it.", humanize.Comma(flinkWarmUpRows))
	}
	r := report.Report{Engines: c.versions, Method: method}
	for _, j := range jobs {
		// Flink reads a local file with one task, so each worker needs a file.
		spec := bids.Spec{Seed: o.seed, Rows: max(o.rows/max(j.Divisor, 1), 1), Partitions: o.workers}
		input, err := spec.Ensure(ctx, o.cache)
		if err != nil {
			return r, fmt.Errorf("generating the input: %w", err)
		}
		outcomes := c.run(ctx, engine.Task{Job: j, Input: input, Workers: o.workers, Repeats: o.repeats})
		r.Jobs = append(r.Jobs, report.Job{Job: j, Rows: spec.Rows, Outcomes: outcomes})
	}
	return r, context.Cause(ctx)
}

func runFormats(ctx context.Context, o options, all contest, jobs []job.Job) (r report.Report, err error) {
	c, err := newContest(ctx, engine.Transfers(o.millrace, o.peers), all.progress)
	if err != nil || c.versions[1].Err != nil {
		return r, err // DuckDB writes the inputs
	}
	r.Engines, r.Method = c.versions, fmt.Sprintf("One file that DuckDB wrote, %s. A reader infers the columns and uses them all. "+
		"A writer copies from Parquet, and DuckDB then reads its file, untimed. Millrace writes and checks Avro, which DuckDB lacks. "+
		"Times are the median of %s after one untimed run. Millrace is timed as a whole process; DuckDB's start-up is left out.",
		english.Plural(o.workers, "worker", ""), english.Plural(o.repeats, "run", ""))
	for _, j := range jobs {
		t := engine.Task{Job: j, Input: o.cache, Rows: max(o.rows/j.Divisor, 1), Workers: o.workers, Repeats: o.repeats}
		r.Jobs = append(r.Jobs, report.Job{Job: j, Rows: t.Rows, Outcomes: c.run(ctx, t)})
	}
	return r, context.Cause(ctx)
}

func runWide(ctx context.Context, o options, all contest, jobs []job.Job) (r report.Report, err error) {
	c, err := newContest(ctx, engine.Cases(o.millrace, o.peers), all.progress)
	if err != nil || c.versions[1].Err != nil {
		return r, err // DuckDB writes the inputs
	}
	r.Engines, r.Method = c.versions, fmt.Sprintf("Plain queries over files that DuckDB wrote, of up to %s rows, which is what every rate is of; %s. "+
		"Times are the median of %s after one untimed run. Millrace is timed as a whole process; DuckDB's start-up is left out.",
		humanize.Comma(o.rows), english.Plural(o.workers, "worker", ""), english.Plural(o.repeats, "run", ""))
	for _, j := range jobs {
		t := engine.Task{Job: j, Input: o.cache, Rows: o.rows, Workers: o.workers, Repeats: o.repeats}
		r.Jobs = append(r.Jobs, report.Job{Job: j, Rows: t.Rows, Outcomes: c.run(ctx, t)})
	}
	return r, context.Cause(ctx)
}

func loopJobs() (jobs []job.Job) {
	for _, l := range loop.All {
		jobs = append(jobs, job.Job{Name: l.Name, Description: l.Description})
	}
	return jobs
}

func runLoops(ctx context.Context, o options, all contest, jobs []job.Job) (r report.Report, err error) {
	engines, err := engine.Loops(o.millrace, o.loops)
	if err != nil {
		return r, err
	}
	c, err := newContest(ctx, engines, all.progress)
	if err != nil {
		return r, err
	}
	r.Engines, r.Method = c.versions, fmt.Sprintf("The sum of a function over %s numbers, on one thread. Times are the median of %s after one untimed run. "+
		"Native Go is timed in the harness. A language is timed as a whole millrace process that finds the function in its data directory.",
		humanize.Comma(o.rows), english.Plural(o.repeats, "run", ""))
	for _, j := range jobs {
		l := loop.All[slices.IndexFunc(loop.All, func(l loop.Loop) bool { return l.Name == j.Name })]
		r.Jobs = append(r.Jobs, report.Job{Job: j, Rows: o.rows, Outcomes: c.run(ctx, engine.Task{Job: j, Loop: l, Rows: o.rows, Repeats: o.repeats})})
	}
	return r, context.Cause(ctx)
}

func runState(ctx context.Context, o options, all contest, jobs []job.Job) (r report.Report, err error) {
	c, err := newContest(ctx, engine.Durabilities(o.millrace), all.progress)
	if err != nil {
		return r, err
	}
	r.Engines, r.Method = c.versions, fmt.Sprintf("A materialized view over generated rows, %s, timed as a whole process until FLUSH has returned. "+
		"Times are the median of %s after one untimed run. With checkpoints, each run has a new data directory, and the default interval.",
		english.Plural(o.workers, "worker", ""), english.Plural(o.repeats, "run", ""))
	for _, j := range jobs {
		t := engine.Task{Job: j, Rows: o.rows * max(j.Multiplier, 1), Workers: o.workers, Repeats: o.repeats}
		r.Jobs = append(r.Jobs, report.Job{Job: j, Rows: t.Rows, Outcomes: c.run(ctx, t)})
	}
	return r, context.Cause(ctx)
}

func runClients(ctx context.Context, o options, all contest, jobs []job.Job) (r report.Report, err error) {
	c, err := newContest(ctx, engine.Clients(o.millrace, o.postgres), all.progress)
	if err != nil {
		return r, err
	}
	r.Engines, r.Method = c.versions, fmt.Sprintf("One Go program on one connection of database/sql, with pgx over loopback TCP for a server, "+
		"and a table of four columns with a primary key. Each job has a new data directory, and every commit is synced to its disk. "+
		"Times are the median of %s after one untimed run, and CPU time is that of the whole machine. An answer is a digest of the rows read or stored.",
		english.Plural(o.repeats, "run", ""))
	for _, j := range jobs {
		t := engine.Task{Job: j, Rows: max(o.rows/j.Divisor, 1), Workers: o.workers, Repeats: o.repeats}
		j.Description += fmt.Sprintf("; %s rows a run.", humanize.Comma(t.Rows))
		r.Jobs = append(r.Jobs, report.Job{Job: j, Rows: t.Rows, Outcomes: c.run(ctx, t)})
	}
	return r, context.Cause(ctx)
}

func runIceberg(ctx context.Context, o options, all contest, jobs []job.Job) (r report.Report, err error) {
	c, err := newContest(ctx, engine.Lakes(o.millrace, o.peers), all.progress)
	if err != nil || c.versions[1].Err != nil {
		return r, err // PyIceberg checks what is written
	}
	r.Engines, r.Method = c.versions, fmt.Sprintf("A local table of four columns in a SQLite catalog, %s. Millrace syncs its files, and PyIceberg does not. "+
		"Millrace writes the table that is compacted or scanned, and PyIceberg reads every table that was written, both untimed. "+
		"Times are the median of %s after one untimed run, but the commits run once. Millrace is timed as a whole process; PyIceberg's start-up is left out.",
		english.Plural(o.workers, "worker", ""), english.Plural(o.repeats, "run", ""))
	for _, j := range jobs {
		t := engine.Task{Job: j, Rows: max(o.rows/j.Divisor/job.LakeFiles, 1) * job.LakeFiles, Workers: o.workers, Repeats: o.repeats}
		r.Jobs = append(r.Jobs, report.Job{Job: j, Rows: t.Rows, Outcomes: c.run(ctx, t)})
	}
	return r, context.Cause(ctx)
}

func runNexmark(ctx context.Context, o options, all contest, jobs []job.Job) (r report.Report, err error) {
	c := contest{progress: all.progress}
	for i, e := range all.engines {
		if live := engine.AsLive(e); live != nil {
			defer live.Close()
			c.engines, c.versions = append(c.engines, live), append(c.versions, all.versions[i])
		}
	}
	if len(c.engines) == 0 {
		return r, nil
	}
	input := events.Spec{Seed: o.seed, Events: o.events, Rate: nexmarkRate, Partitions: o.workers}
	sample := events.Spec{Seed: o.seed, Events: min(o.events, sampleEvents), Rate: sampleRate, Partitions: o.workers}
	task := engine.Task{Workers: o.workers, Timeout: o.timeout}
	if task.Input, err = input.Ensure(ctx, o.millrace, o.cache); err == nil {
		task.Sample, err = sample.Ensure(ctx, o.millrace, o.cache)
	}
	if err != nil {
		return r, fmt.Errorf("generating the events: %w", err)
	}
	r.Engines, r.Method = c.versions, fmt.Sprintf("%s Nexmark events from seed %d, as JSON in %s for each table, %s, one engine at a time. "+
		"Rows are the events of all three tables. Each query runs live, once, with a checkpoint to local files each second, and its output is discarded; "+
		"answers are compared on %s events. Millrace is timed as a whole process; Flink's start-up and planning are left out. "+
		"Peak memory is resident, of a process that ran only that query.",
		humanize.Comma(o.events), o.seed, english.Plural(o.workers, "file", ""), english.Plural(o.workers, "worker", ""), humanize.Comma(sample.Events))
	for _, task.Job = range jobs {
		r.Jobs = append(r.Jobs, report.Job{Job: task.Job, Rows: o.events, Outcomes: c.run(ctx, task)})
	}
	return r, context.Cause(ctx)
}
