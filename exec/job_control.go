package exec

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// inOrderOfCreation returns those of relations that have a job, each after those that it reads.
func inOrderOfCreation(relations []*catalog.Relation) []*catalog.Relation {
	jobs := slices.DeleteFunc(slices.Clone(relations), func(r *catalog.Relation) bool { return r.Job == nil })
	slices.SortFunc(jobs, func(a, b *catalog.Relation) int { return cmp.Compare(a.JobID(), b.JobID()) })
	return jobs
}

// jobsOf returns the job of each record.
func (e *Engine) jobsOf(records ...*catalog.Relation) ([]*job.Job, error) {
	jobs := make([]*job.Job, len(records))
	for i, record := range records {
		if jobs[i] = e.jobs.Job(record.JobID()); jobs[i] == nil {
			return nil, epoch.Dropped(record)
		}
	}
	return jobs, nil
}

func (e *Engine) pauseJob(ctx context.Context, record *catalog.Relation) error {
	if e.cluster != nil {
		return e.cluster.setPaused(ctx, record, true)
	}
	jobs, err := e.jobsOf(record)
	if err != nil {
		return err
	}
	return jobs[0].Pause(ctx)
}

func (e *Engine) resumeJob(ctx context.Context, record *catalog.Relation) error {
	if e.cluster != nil {
		return e.cluster.setPaused(ctx, record, false)
	}
	jobs, err := e.jobsOf(record)
	if err != nil {
		return err
	}
	return jobs[0].Resume(ctx)
}

// changeJobs stops the jobs of records at a checkpoint, commits edit, and starts each from the record that is then in the catalog.
func (e *Engine) changeJobs(ctx context.Context, records []*catalog.Relation, edit func(*catalog.Tx) error) error {
	if e.cluster != nil {
		return e.cluster.change(ctx, records, edit, clearFailure)
	}
	jobs, err := e.jobsOf(records...)
	if err != nil {
		return err
	}
	return e.jobs.Change(ctx, jobs, func() (*catalog.Snapshot, error) {
		err := e.catalog.Update(edit)
		return e.catalog.Snapshot(), err
	})
}

// RetryFailedJobs has each job that has failed go on from its checkpoint, unless it is paused too.
func (e *Engine) RetryFailedJobs(ctx context.Context) error {
	var failed []*catalog.Relation
	for _, j := range e.jobs.Jobs() {
		if state, _ := j.State(); state == job.Failed && !e.config.Paused {
			failed = append(failed, j.Record())
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return e.changeJobs(ctx, failed, func(*catalog.Tx) error { return nil })
}

func (e *Engine) flush(ctx context.Context) error {
	if e.cluster != nil {
		return e.cluster.flush(ctx)
	}
	return e.jobs.Flush(ctx, e.jobs.Jobs())
}

// flushJobs is FLUSH for the jobs of records, and those that they read.
func (e *Engine) flushJobs(ctx context.Context, records []*catalog.Relation) error {
	return e.jobs.Flush(ctx, e.jobsBehind(records...))
}

// jobsBehind returns the jobs of records, and of all that they use.
func (e *Engine) jobsBehind(records ...*catalog.Relation) (jobs []*job.Job) {
	snapshot, all := e.catalog.Snapshot(), slices.Clone(records)
	for i := 0; i < len(all); i++ {
		for _, name := range all[i].Uses.Relations {
			if used := snapshot.Relation(name); used != nil && !slices.Contains(all, used) {
				all = append(all, used)
			}
		}
	}
	for _, record := range inOrderOfCreation(all) {
		if j := e.jobs.Job(record.JobID()); j != nil && !slices.Contains(jobs, j) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// noticePaused tells of each of jobs that is paused.
func (s *statement) noticePaused(jobs ...*job.Job) {
	for _, j := range jobs {
		if state, _ := j.State(); state == job.Paused {
			s.noticeIsPaused(j.Record())
		}
	}
}

func (s *statement) noticeIsPaused(record *catalog.Relation) {
	s.notice("%s is paused, and has only what it had taken in by then", record)
}

// queryStatus is what sys.queries says of a statement.
type queryStatus struct {
	*statement
	kind, failure, sql string
	state              job.State
}

// status is Running for a statement that is no job, since that is listed only while it runs.
func (s *statement) status() queryStatus {
	status := queryStatus{statement: s, kind: s.kind(), sql: s.node.Info().Text, state: job.Running}
	if j := s.session.engine.jobOf(s); j != nil {
		var err error
		if status.state, err = j.State(); err != nil {
			status.failure = sqlerr.From(err).Message
		}
		status.kind, status.sql = string(j.Record().Kind), j.Record().Definition
	}
	return status
}

func (e *Engine) checkpointsTable() listed {
	type taken struct {
		job.Checkpoint
		by *statement
	}
	list := func() (all []taken) {
		for _, s := range e.runningStatements() {
			if j := e.jobOf(s); j != nil {
				for _, checkpoint := range j.Checkpoints() {
					all = append(all, taken{checkpoint, s})
				}
			}
		}
		return all
	}
	return listing(always(list),
		bigint("query_id", func(t taken) int64 { return t.by.id }),
		text("query_name", func(t taken) string { return t.by.name }),
		bigint("checkpoint", func(t taken) int64 { return t.Number }),
		text("reason", func(t taken) string { return string(t.Reason) }),
		moment("taken_at", func(t taken) time.Time { return t.TakenAt }),
		double("seconds", func(t taken) float64 { return t.Duration.Seconds() }),
		when(func(t taken) bool { return t.Bytes > 0 }, bigint("bytes", func(t taken) int64 { return t.Bytes })),
	)
}
