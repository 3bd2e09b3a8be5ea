package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/bids"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/engine"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/report"
)

func runCluster(ctx context.Context, o options, c contest, jobs []job.Job) (r report.Report, err error) {
	if r.Engines, err = millraceAlone(ctx, o); err != nil {
		return r, err
	}
	spec := bids.Spec{Seed: o.seed, Rows: o.rows, Partitions: 2}
	r.Method = fmt.Sprintf("%s JSON bids in %d partitions of kfake, with SeaweedFS as the bucket. Each server has one worker and, where there is taskset, one CPU; "+
		"kfake and SeaweedFS run on the same machine. A job is a materialized view, timed once from RESUME until FLUSH returns. "+
		"CPU is that of the servers, in µs for each bid. All three answers must be equal.", humanize.Comma(spec.Rows), spec.Partitions)
	input, err := spec.Ensure(ctx, o.cache)
	if err != nil {
		return r, fmt.Errorf("generating the input: %w", err)
	}
	store, stop, err := engine.StartStore(ctx, o.withS3)
	if err != nil {
		return r, err
	}
	defer stop()
	var runs [3][]engine.ClusterResult // by the number of servers, of which none is a process on its own
	for servers := range runs {
		if runs[servers], err = (engine.Cluster{Command: o.millrace, Store: store, Servers: servers}).Run(ctx, jobs, input); err != nil {
			return r, err
		}
		fmt.Fprintf(c.progress, "%d servers: done\n", servers)
	}
	r.Table = [][]string{{
		"Job", "On its own", "One server", "Two servers", "Cost of the cluster", "Two over one", "CPU on its own", "Of one", "Of two", "Bytes shuffled for each bid", "For each row shuffled",
	}}
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }
	perBid := func(d time.Duration) string { return fmt.Sprintf("%.2f", float64(d.Microseconds())/float64(spec.Rows)) }
	for i, j := range jobs {
		alone, one, two := runs[0][i], runs[1][i], runs[2][i]
		for _, run := range []engine.ClusterResult{one, two} {
			if err := run.Answer.Compare(alone.Answer); err != nil {
				return r, fmt.Errorf("%s: %w: %w", j.Name, report.ErrMismatch, err)
			}
		}
		r.Jobs, r.Table = append(r.Jobs, report.Job{Job: j}), append(r.Table, []string{
			j.Name, seconds(alone.Wall), seconds(one.Wall), seconds(two.Wall),
			fmt.Sprintf("%.2fx", one.Wall.Seconds()/alone.Wall.Seconds()), fmt.Sprintf("%.2fx", one.Wall.Seconds()/two.Wall.Seconds()),
			perBid(alone.CPU), perBid(one.CPU), perBid(two.CPU),
			fmt.Sprintf("%.1f", two.ShuffledBytes/float64(spec.Rows)), fmt.Sprintf("%.1f", two.ShuffledBytes/max(1, two.ShuffledRows)),
		})
	}
	return r, nil
}
