package exec

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/source"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/rejected"
)

// jobColumns returns the columns that say which job an item is about, and then more.
func jobColumns[Item any](of func(Item) *statement, more ...column[Item]) []column[Item] {
	return append([]column[Item]{
		bigint("query_id", func(item Item) int64 { return of(item).id }),
		text("query_name", func(item Item) string { return of(item).name }),
	}, more...)
}

// metered returns a column of the operators' counts, which is NULL if they are turned off.
func metered[Item any](e *Engine, c column[Item]) column[Item] {
	return when(func(Item) bool { return !e.config.Unmetered }, c)
}

// lagColumns describes an intake as of a time. The column of what is unread has the given name.
func lagColumns[Item any](lag string, of func(Item) (intake, time.Time)) []column[Item] {
	in := func(item Item) intake {
		found, _ := of(item)
		return found
	}
	age := func(item Item, since time.Time) time.Duration {
		if _, at := of(item); !since.IsZero() {
			return at.Sub(since)
		}
		return 0
	}
	return []column[Item]{
		when(func(item Item) bool { return in(item).unit != "" }, bigint(lag, func(item Item) int64 { return in(item).unread })),
		label(lag+"_unit", func(item Item) string { return string(in(item).unit) }),
		seconds("lag_seconds", func(item Item) time.Duration { return max(0, age(item, in(item).behindSince)) }),
		moment("watermark", func(item Item) time.Time { return in(item).watermark }),
		when(func(item Item) bool { return !in(item).watermark.IsZero() },
			seconds("watermark_lag_seconds", func(item Item) time.Duration { return age(item, in(item).watermark) })),
	}
}

func (e *Engine) jobStatsTable() listed {
	type row struct {
		jobStatus
		rejected rejected.Counts
	}
	list := func() (all []row, err error) {
		counts := map[string]rejected.Counts{}
		err = e.eachRejectedLog(func(_ int64, name string, log *rejected.Log) error {
			if counts[name] == nil {
				counts[name] = rejected.Counts{}
			}
			counts[name].Add(log.Counts())
			return nil
		})
		for _, status := range e.jobStatuses() {
			all = append(all, row{status, counts[status.name]})
		}
		return all, err
	}
	isSink := func(r row) bool { return r.kind == string(catalog.KindSink) }
	hasCheckpoint := func(r row) bool { return r.LastCheckpoint.Number > 0 }
	return listing(list, slices.Concat(
		jobColumns(func(r row) *statement { return r.statement },
			text("kind", func(r row) string { return r.kind }),
			text("state", func(r row) string { return string(r.state) }),
			label("error", func(r row) string { return r.failure }),
			metered(e, bigint("rows_read", func(r row) int64 { return r.rows })),
			metered(e, bigint("rows_written", func(r row) int64 { return r.written })),
		),
		lagColumns("source_lag", func(r row) (intake, time.Time) { return r.intake, r.at }),
		[]column[row]{
			bigint("late_rows", func(r row) int64 { return r.rejected[string(source.Late)] }),
			bigint("rejected_rows", func(r row) (sum int64) {
				for _, count := range r.rejected {
					sum += count
				}
				return sum
			}),
			when(func(r row) bool { return r.Latency > 0 }, seconds("end_to_end_latency_seconds", func(r row) time.Duration { return r.Latency })),
			when(isSink, bigint("commits", func(r row) int64 { return r.Commits })),
			when(isSink, seconds("commit_seconds", func(r row) time.Duration { return r.CommitTime })),
			when(func(r row) bool { return isSink(r) && r.Commits > 0 }, seconds("last_commit_seconds", func(r row) time.Duration { return r.LastCommitTime })),
			bigint("checkpoints", func(r row) int64 { return r.Checkpoints }),
			bigint("checkpoint_failures", func(r row) int64 { return r.CheckpointFailures }),
			seconds("checkpoint_seconds", func(r row) time.Duration { return r.CheckpointTime }),
			bigint("checkpoint_bytes", func(r row) int64 { return r.CheckpointBytes }),
			seconds("pending_checkpoint_seconds", func(r row) time.Duration {
				if r.CheckpointBegan.IsZero() {
					return 0
				}
				return r.at.Sub(r.CheckpointBegan)
			}),
			moment("last_checkpoint_at", func(r row) time.Time { return r.LastCheckpoint.TakenAt }),
			when(hasCheckpoint, seconds("last_checkpoint_seconds", func(r row) time.Duration { return r.LastCheckpoint.Duration })),
			when(func(r row) bool { return r.LastCheckpoint.Bytes > 0 }, bigint("last_checkpoint_bytes", func(r row) int64 { return r.LastCheckpoint.Bytes })),
			bigint("restarts", func(r row) int64 { return r.Restarts }),
		},
	)...)
}

func (e *Engine) sourceStatsTable() listed {
	type row struct {
		sourceStatus
		of *jobStatus
	}
	list := func() (all []row) {
		for _, status := range e.jobStatuses() {
			for _, each := range status.sources {
				all = append(all, row{each, &status})
			}
		}
		return all
	}
	return listing(always(list), slices.Concat(
		jobColumns(func(r row) *statement { return r.of.statement },
			label("source", func(r row) string { return r.name }),
			metered(e, bigint("rows_read", func(r row) int64 { return r.rows })),
		),
		lagColumns("lag", func(r row) (intake, time.Time) { return r.intake, r.of.at }),
	)...)
}

func (e *Engine) historyTable() listed {
	type row struct {
		*sample
		of *statement
	}
	list := func() (all []row) {
		for _, s := range e.runningStatements() {
			if e.jobOf(s) == nil {
				continue
			}
			samples := s.job.watch.samples()
			for i := range samples {
				all = append(all, row{&samples[i], s})
			}
		}
		return all
	}
	return listing(always(list), slices.Concat(
		[]column[row]{moment("sampled_at", func(r row) time.Time { return r.at })},
		jobColumns(func(r row) *statement { return r.of },
			text("state", func(r row) string { return string(r.state) }),
			metered(e, double("rows_in_per_second", func(r row) float64 { return r.readRate })),
			metered(e, double("rows_out_per_second", func(r row) float64 { return r.outRate })),
		),
		lagColumns("source_lag", func(r row) (intake, time.Time) { return r.intake, r.at }),
	)...)
}
