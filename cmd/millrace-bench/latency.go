package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/bids"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/engine"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/load"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/report"
)

const (
	latencyQuery = `CREATE SOURCE bids (auction BIGINT, bidder BIGINT, price BIGINT, channel TEXT, ts TIMESTAMP)
WITH (connector = 'stdin', format = 'json');

SELECT auction, bidder, 0.908 * price AS euros, upper(channel), ts FROM bids WHERE price > 0`
	// latencyBids is how many different bids are sent.
	latencyBids = 10_000
	// pacedShare is how many times the rows of the flood are sent at half its rate, which is to outlast several checkpoints.
	pacedShare = 2
)

var (
	latencyJobs = []job.Job{
		{Name: "live_query", Description: "A live SELECT that converts each bid."},
		{Name: "live_sink", Description: "The same as a job with a stdout sink, and a checkpoint each second."},
	}
	latencyScripts = map[string]string{
		"live_query": latencyQuery + " EMIT CHANGES",
		"live_sink":  job.AsSink(latencyQuery, "connector = 'stdout', format = 'csv', header = false"),
	}
)

func runLatency(ctx context.Context, o options, _ contest, jobs []job.Job) (r report.Report, err error) {
	if r.Engines, err = millraceAlone(ctx, o); err != nil {
		return r, err
	}
	var text bytes.Buffer
	if err := (bids.Spec{Seed: o.seed, Rows: latencyBids, Partitions: 1}).WritePartition(&text, 0); err != nil {
		return r, err
	}
	r.Method = fmt.Sprintf("JSON bids go to standard input and come back as CSV, with %s on the cores that the sender and the reader use too. "+
		"Full load is the rate of %s bids sent without a pause. Then %s are sent on a fixed schedule at half that rate, "+
		"and each is timed from when it was due until its output is read.",
		english.Plural(o.workers, "worker", ""), humanize.Comma(o.rows), humanize.Comma(pacedShare*o.rows))
	r.Table = [][]string{{"Job", "Full load, million rows/s", "p50 at half", "p99", "p99.9", "Longest"}}
	for _, j := range jobs {
		err := engine.Piped(ctx, o.millrace, engine.Task{Script: latencyScripts[j.Name], Workers: o.workers}, text.Bytes(), func(s *load.Stream) error {
			full, err := s.Flood(int(o.rows))
			if err != nil {
				return err
			}
			latencies, err := s.Pace(pacedShare*int(o.rows), full/2)
			row := []string{j.Name, fmt.Sprintf("%.2f", full/1e6)}
			for _, share := range []float64{0.5, 0.99, 0.999, 1} {
				row = append(row, fmt.Sprintf("%.2f ms", float64(latencies.Quantile(share))/float64(time.Millisecond)))
			}
			r.Table, r.Jobs = append(r.Table, row), append(r.Jobs, report.Job{Job: j})
			return err
		})
		if err != nil {
			return r, fmt.Errorf("%s: %w", j.Name, err)
		}
	}
	return r, nil
}

// millraceAlone returns the engines of a suite that has no peer.
func millraceAlone(ctx context.Context, o options) ([]report.Engine, error) {
	m := engine.Millrace(o.millrace)
	version, err := m.Version(ctx)
	return []report.Engine{{Name: m.Name(), Version: version}}, err
}
