// Command millrace-bench runs the same jobs over the same files on Millrace,
// DuckDB and Flink, checks that their answers agree, and prints how they
// compare as Markdown. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/engine"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/report"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "millrace-bench:", err)
		os.Exit(1)
	}
}

type options struct {
	millrace, peers, postgres, definitions, nexmark, loops, state, shapes, cache string
	overhead, scaling, cluster, wide, chart, suites, jobs, engines, withS3       string
	timeout                                                                      time.Duration
	rows, events                                                                 int64
	seed                                                                         uint64
	workers, repeats                                                             int
}

func parseOptions(args []string) (options, error) {
	var o options
	userCache, err := os.UserCacheDir()
	if err != nil {
		return o, err
	}
	flags := flag.NewFlagSet("millrace-bench", flag.ExitOnError)
	flags.StringVar(&o.millrace, "millrace", "bin/millrace", "the millrace `command`")
	flags.StringVar(&o.peers, "peers", filepath.Join(userCache, "millrace-peers"), "the `directory` that install-peers.sh filled")
	flags.StringVar(&o.postgres, "postgres", engine.PostgresDir(), "the `directory` with PostgreSQL's initdb and postgres, for the clients suite")
	flags.StringVar(&o.definitions, "definitions", "testdata/bench", "the `directory` with a folder for each job")
	flags.StringVar(&o.nexmark, "nexmark", "testdata/nexmark", "the `directory` of the Nexmark queries")
	flags.StringVar(&o.suites, "suites", "", "comma-separated `names` among jobs, formats, wide, loops, state, overhead, clients, iceberg, nexmark, latency, scaling and cluster (default all)")
	flags.StringVar(&o.state, "state", "testdata/state", "the `directory` with a folder for each job of the state suite")
	flags.StringVar(&o.overhead, "overhead", "testdata/overhead", "the `directory` with a folder for each job of the overhead suite")
	flags.StringVar(&o.scaling, "scaling", "testdata/scaling", "the `directory` with a folder for each job of the scaling suite")
	flags.StringVar(&o.cluster, "cluster", "testdata/cluster", "the `directory` with a folder for each job of the cluster suite")
	flags.StringVar(&o.withS3, "with-s3", ".ci/with-s3", "the `command` that runs another beside an object store, for the cluster suite")
	flags.StringVar(&o.wide, "wide", "testdata/wide", "the `directory` with the inputs and queries of the wide suite")
	flags.StringVar(&o.chart, "chart", "", "a `file` to draw the ratios of the suites jobs and nexmark in, as SVG")
	flags.StringVar(&o.shapes, "shapes", "testdata/shapes", "the `directory` with a folder for each shape of rows in the formats suite")
	flags.StringVar(&o.loops, "loops", "testdata/loops", "the `directory` with the loops in each compiled language")
	flags.StringVar(&o.cache, "cache", filepath.Join(userCache, "millrace-bench"), "the `directory` that keeps generated inputs")
	flags.StringVar(&o.jobs, "jobs", "", "comma-separated `names` of the jobs and Nexmark queries to run, such as tumble,q5 (default all)")
	flags.StringVar(&o.engines, "engines", "", "comma-separated `names` among millrace, duckdb and flink; ratios are to the first (default all)")
	flags.Int64Var(&o.rows, "rows", 10_000_000, "rows of input for every suite but nexmark")
	flags.Int64Var(&o.events, "events", 2_000_000, "events of input for Nexmark")
	flags.DurationVar(&o.timeout, "timeout", 2*time.Minute, "the limit of one run of a Nexmark query")
	flags.Uint64Var(&o.seed, "seed", 1, "seed of the input")
	flags.IntVar(&o.workers, "workers", runtime.GOMAXPROCS(0), "threads for each engine, and files of input")
	flags.IntVar(&o.repeats, "repeats", 3, "timed runs of a job, of which the median is reported")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if o.rows < 1 || o.events < 1 || o.workers < 1 || o.repeats < 1 {
		return o, errors.New("-rows, -events, -workers and -repeats must be at least 1")
	}
	o.cache, err = filepath.Abs(o.cache)
	return o, err
}

// chartTitles has the suites that the chart shows.
var chartTitles = map[string]string{"jobs": "Jobs over JSON", "nexmark": "Nexmark with checkpoints"}

func run(ctx context.Context, args []string, stdout, progress io.Writer) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	suites, err := chooseSuites(o)
	if err != nil {
		return err
	}
	engines := append([]engine.Engine{engine.Millrace(o.millrace)}, engine.Peers(o.peers)...)
	if engines, err = choose("engine", o.engines, engines, engine.Engine.Name); err != nil {
		return err
	}
	machine, err := report.Machine(ctx)
	if err != nil {
		return err
	}
	c, err := newContest(ctx, engines, progress)
	if err != nil {
		return err
	}
	var failures []error
	var panels []report.Panel
	for _, s := range suites {
		fmt.Fprintf(progress, "running the suite %s, with its input in %s\n", s.name, o.cache)
		r, err := s.run(ctx, o, c, s.jobs)
		if err != nil {
			return err
		}
		if r.Machine = machine; len(r.Jobs) > 0 {
			_, err = fmt.Fprintln(stdout, r.Markdown())
		}
		failures = append(failures, err, r.Err())
		if title := chartTitles[s.name]; title != "" {
			panels = append(panels, r.Panels(title)...)
		}
	}
	if o.chart != "" {
		failures = append(failures, os.WriteFile(o.chart, report.Chart(panels), 0o644))
	}
	return errors.Join(failures...)
}

// chooseSuites returns the suites that have jobs to run, with only those jobs.
func chooseSuites(o options) ([]suite, error) {
	jobs, err := job.Load(o.definitions)
	if err != nil {
		return nil, err
	}
	queries, err := job.LoadLive(o.nexmark)
	if err != nil {
		return nil, err
	}
	stateful, err := job.Load(o.state)
	if err != nil {
		return nil, err
	}
	metered, err := job.Load(o.overhead)
	if err != nil {
		return nil, err
	}
	transfers, err := job.LoadTransfers(o.shapes)
	if err != nil {
		return nil, err
	}
	scaled, err := job.Load(o.scaling)
	if err != nil {
		return nil, err
	}
	clustered, err := job.Load(o.cluster)
	if err != nil {
		return nil, err
	}
	cases, err := job.LoadCases(o.wide)
	if err != nil {
		return nil, err
	}
	suites := []suite{
		{"jobs", jobs, runJobs}, {"formats", transfers, runFormats}, {"wide", cases, runWide}, {"loops", loopJobs(), runLoops}, {"state", stateful, runState},
		{"overhead", metered, runOverhead}, {"clients", job.Clients(), runClients}, {"iceberg", job.Lakes(), runIceberg}, {"nexmark", queries, runNexmark},
		{"latency", latencyJobs, runLatency}, {"scaling", scaled, runScaling}, {"cluster", clustered, runCluster},
	}
	suites, err = choose("suite", o.suites, suites, func(s suite) string { return s.name })
	if err != nil {
		return nil, err
	}
	var all []job.Job
	for _, s := range suites {
		all = append(all, s.jobs...)
	}
	chosen, err := choose("job", o.jobs, all, func(j job.Job) string { return j.Name })
	for i, s := range suites {
		suites[i].jobs = slices.DeleteFunc(slices.Clone(chosen), func(j job.Job) bool {
			return !slices.ContainsFunc(s.jobs, func(own job.Job) bool { return own.Name == j.Name })
		})
	}
	return slices.DeleteFunc(suites, func(s suite) bool { return len(s.jobs) == 0 }), err
}

// choose returns the items that a comma-separated list names, in its order,
// or all of them if it is empty.
func choose[T any](kind, list string, items []T, name func(T) string) ([]T, error) {
	if list == "" {
		return items, nil
	}
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = strings.ToLower(name(item))
	}
	var chosen []T
	for wanted := range strings.SplitSeq(list, ",") {
		i := slices.Index(names, strings.ToLower(wanted))
		if i < 0 {
			return nil, fmt.Errorf("unknown %s %q: choose from %s", kind, wanted, strings.Join(names, ", "))
		}
		chosen = append(chosen, items[i])
	}
	return chosen, nil
}
