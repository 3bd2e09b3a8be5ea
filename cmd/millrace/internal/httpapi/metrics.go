package httpapi

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/millrace-sql/millrace/exec/job"
)

// The metrics that are columns of the system tables. docs/metrics.md lists them all.
var (
	functionMetrics = []metric{
		{"rows", "function_rows_total", "Rows that a function has been called on."},
		{"errors", "function_errors_total", "Calls of a function that have failed, timeouts included."},
		{"timeouts", "function_timeouts_total", "Calls of a function that have exceeded its time limit."},
		{"memory_bytes", "function_memory_bytes", "Memory of a function's instances."},
		{"instances", "function_instances", "Instances of a function."},
	}
	functionDuration = metric{"seconds", "function_duration_seconds", "Time of a call of a function, which takes a batch of rows."}

	jobMetrics = []metric{
		{"rows_read", "job_rows_read_total", "Rows that a job has read."},
		{"rows_written", "job_rows_written_total", "Changes that have reached a job's output."},
		{"lag_seconds", "job_lag_seconds", "How long a job has had input that has not reached its output."},
		{"watermark_lag_seconds", "job_watermark_lag_seconds", "How far the lowest watermark of a job's sources is behind the clock."},
		{"end_to_end_latency_seconds", "job_end_to_end_latency_seconds", "Time from the arrival of a job's latest input until it showed in the output."},
		{"late_rows", "job_late_rows_total", "Rows that a job has dropped as late."},
		{"rejected_rows", "job_rejected_rows_total", "Rows that a job has set aside: late, malformed, or failed in a function."},
		{"restarts", "job_restarts_total", "Runs of a job that followed a fault."},
		{"checkpoint_failures", "checkpoint_failures_total", "Checkpoints that have failed."},
		{"checkpoint_bytes", "checkpoint_bytes_total", "Bytes that checkpoints have stored."},
		{"pending_checkpoint_seconds", "checkpoint_pending_seconds", "How long the checkpoint that is under way has taken so far."},
		{"last_checkpoint_at", "checkpoint_last_timestamp_seconds", "When the last checkpoint was taken."},
		{"last_checkpoint_seconds", "checkpoint_last_duration_seconds", "Time of the last checkpoint."},
		{"last_checkpoint_bytes", "checkpoint_last_size_bytes", "Bytes that the last checkpoint stored."},
		{"last_commit_seconds", "sink_last_commit_duration_seconds", "Time of a sink's last commit."},
	}
	checkpointDuration = metric{"checkpoint_seconds", "checkpoint_duration_seconds", "Time from the request for a checkpoint until it had committed."}
	commitDuration     = metric{"commit_seconds", "sink_commit_duration_seconds", "Time that a sink took to stage and publish a checkpoint's rows."}

	sourceMetrics = []metric{
		{"rows_read", "source_rows_total", "Rows that a job has read from a source."},
		{"lag_seconds", "source_lag_seconds", "How long a source has had input that a job has not read."},
		{"watermark_lag_seconds", "source_watermark_lag_seconds", "How far a source's watermark is behind the clock."},
	}

	storageMetrics = []metric{
		{"disk_bytes", "pebble_disk_bytes", "Size of Pebble's files."},
		{"wal_bytes", "pebble_wal_bytes", "Live data in Pebble's log."},
		{"memtable_bytes", "pebble_memtable_bytes", "Memory of Pebble's memtables."},
		{"files", "pebble_files", "Pebble's sorted files."},
		{"read_amplification", "pebble_read_amplification", "Levels and sublevels that a read may have to look in."},
		{"flushes", "pebble_flushes_total", "Memtables that have been written out."},
		{"compactions", "pebble_compactions_total", "Compactions."},
		{"compaction_debt_bytes", "pebble_compaction_debt_bytes", "Estimate of what compactions have yet to rewrite."},
		{"incoming_bytes", "pebble_incoming_bytes_total", "Bytes that Pebble has logged or ingested."},
		{"written_bytes", "pebble_written_bytes_total", "Bytes that Pebble has logged, ingested, flushed or compacted."},
		{"cache_bytes", "pebble_cache_bytes", "Memory of Pebble's block cache."},
		{"cache_hits", "pebble_cache_hits_total", "Reads that found their block in the cache."},
		{"cache_misses", "pebble_cache_misses_total", "Reads that did not find their block in the cache."},
		{"free_bytes", "disk_free_bytes", "Free space on the disk of the data directory."},
		{"memory_limit_bytes", "memory_limit_bytes", "Memory that the engine is to stay within."},
	}
)

// metrics runs no statement, so a scrape counts nothing, and waits for no job.
func (s *server) metrics(c *call) error {
	all := &scrape{session: c.session, series: map[seriesKey]*series{}}
	all.addFunctions()
	jobs := all.addJobs()
	all.addSources()
	all.addOperators(jobs)
	for _, row := range all.read("sys.storage_stats") {
		all.addColumns(storageMetrics, row, nil)
	}
	for _, row := range all.read("sys.queries") {
		all.add(metric{name: "queries", help: "Statements and jobs."}, labels{"kind": row.text("kind"), "state": row.text("state")}, 1)
	}
	all.add(metric{name: "http_connections", help: "Open HTTP connections."}, nil, float64(s.connections.Load()))
	if all.err != nil {
		return all.err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(all, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	c.extendDeadline()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(c.w, c.r)
	return nil
}

func (s *scrape) addFunctions() {
	of := func(row figures) labels {
		return labels{"function": row.text("name"), "revision": row.text("revision")}
	}
	for _, row := range s.read("sys.function_stats") {
		s.addColumns(functionMetrics, row, of(row))
		s.histogramOf(functionDuration, of(row)).value += row.number(functionDuration.column)
	}
	for _, row := range s.read("sys.function_durations") {
		s.addBucket(functionDuration, of(row), row.number("le_seconds"), row.number("calls"))
	}
}

// addJobs returns the name of each job by its query_id.
func (s *scrape) addJobs() map[string]string {
	names := map[string]string{}
	for _, row := range s.read("sys.job_stats") {
		name := row.text("query_name")
		names[row.text("query_id")] = name
		s.addColumns(jobMetrics, row, labels{"query": name})
		s.addSummary(checkpointDuration, labels{"query": name}, row.number(checkpointDuration.column), row.number("checkpoints"))
		if row["commits"] != nil {
			s.addSummary(commitDuration, labels{"query": name}, row.number(commitDuration.column), row.number("commits"))
		}
		for _, state := range []job.State{job.Running, job.Paused, job.Failed, job.Finished} {
			s.add(metric{name: "job_state", help: "1 for the state that a job is in, and 0 for the others."},
				labels{"query": name, "kind": row.text("kind"), "state": string(state)}, oneIf(row.text("state") == string(state)))
		}
	}
	return names
}

func (s *scrape) addSources() {
	for _, row := range s.read("sys.source_stats") {
		of := labels{"query": row.text("query_name"), "source": row.text("source")}
		s.addColumns(sourceMetrics, row, of)
		if unit := row.text("lag_unit"); unit != "" {
			s.add(metric{name: "source_lag_" + unit, help: "Input that a job has yet to read, in " + unit + "."}, of, row.number("lag"))
		}
	}
}
