package job

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"time"

	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
)

const (
	// keptCheckpoints is how many of its latest checkpoints a job can tell of.
	keptCheckpoints = 16
	// afterAll is later than any epoch or checkpoint.
	afterAll = math.MaxUint64
)

// WithCheckpoint returns the latest of history, and next.
func WithCheckpoint(history []Checkpoint, next Checkpoint) []Checkpoint {
	return append(history[max(0, len(history)+1-keptCheckpoints):], next)
}

func (j *Job) checkpoint() checkpoint {
	j.supervisor.mu.Lock()
	defer j.supervisor.mu.Unlock()
	return j.last
}

// checkpoint takes one, if anything has changed. It returns errRunEnded if the dataflow stops first.
func (r *run) checkpoint(reason Reason) (err error) {
	if moved := r.flow.Graph.TakeMoved(); !moved && !r.output.HoldsBack() && (reason == AtInterval || reason == AtFlush) {
		return nil
	}
	ctx, end := r.traceCheckpoint(reason)
	defer func() { end(err) }()
	began, commit := time.Now(), r.state.NewCheckpoint()
	defer r.job.timeCheckpoint(began)()
	cut := &epoch.Cut{State: commit}
	r.reason = reason
	r.checkpoints++
	r.flow.Checkpoint(cut)
	var pending share
	select {
	case pending = <-r.prepared:
	case <-r.stopped:
		if len(r.prepared) == 0 {
			r.endedOnPart = cut.InFill.Load() && !r.output.IsImmediate()
			return errRunEnded
		}
		pending = <-r.prepared
	}
	return r.commit(ctx, commit, r.checkpoints, Checkpoint{Reason: reason, TakenAt: began}, cut.Progress, pending)
}

// finish commits the end of a job whose dataflow has stopped, unless that has failed. Of its state, only how far it read is kept.
func (r *run) finish() (err error) {
	if r.err != nil || r.final.Pending == nil {
		return cmp.Or(r.err, r.ctx.Err(), errRunEnded)
	}
	ctx, end := r.traceCheckpoint(atEnd)
	defer func() { end(err) }()
	began, reached, commit := time.Now(), r.flow.Reached(), r.state.NewCheckpoint()
	defer r.job.timeCheckpoint(began)()
	commit.Write(func(batch kv.Batch) { state.Drop(batch, r.from.Storage) })
	r.pipeline.SavePositions(commit)
	return r.commit(ctx, commit, afterAll, Checkpoint{Reason: atEnd, TakenAt: began}, reached, r.final)
}

// commit commits and publishes the run's nth checkpoint.
func (r *run) commit(ctx context.Context, commit *state.Checkpoint, n uint64, about Checkpoint, progress epoch.Progress, pending share) (err error) {
	defer func() { r.countFailure(err) }()
	defer r.job.timeCommit(pending)()
	next := checkpoint{Checkpoint: about, Storage: r.from.Storage, Progress: &progress, Finished: about.Reason == atEnd}
	began := time.Now()
	if err = r.traceOutput(ctx, "stage", func() (err error) {
		next.Output, err = pending.Stage()
		return err
	}); err != nil {
		return err
	}
	staging := time.Since(began)
	if err := r.awaitInputs(ctx, progress); err != nil {
		return err
	}
	if next.Finished {
		progress.Inputs = nil
	}
	if cut, isView := pending.Pending.(viewCut); isView {
		next.View, next.Watermark = cut.mark, cut.watermark
		commit.Write(cut.keep)
	}
	var committed func()
	commit.Write(func(batch kv.Batch) { committed = r.pipeline.Save(n, batch) })
	if err := r.job.commit(commit, next); err != nil {
		return err
	}
	committed()
	began = time.Now()
	if err := r.traceOutput(ctx, "commit", pending.Publish); err != nil {
		return err
	}
	r.job.countCommit(staging + time.Since(began))
	r.job.countVisible(pending.arrived)
	if r.isRetry && !r.hasPublished {
		r.job.tell("a job has recovered")
	}
	r.hasPublished = true
	r.job.supervisor.mu.Update(func() { r.job.published++ })
	return nil
}

// commitStart stores where a new job starts in the logs that it reads, so that it starts there after a crash too.
func (r *run) commitStart(ctx context.Context, at epoch.Progress) error {
	if len(at.Inputs) == 0 {
		return nil
	}
	next := r.from
	next.Checkpoint, next.Progress = Checkpoint{Reason: atStart, TakenAt: time.Now()}, &at
	if err := r.awaitInputs(ctx, at); err != nil {
		return err
	}
	return r.job.commit(r.state.NewCheckpoint(), next)
}

// awaitInputs returns when the job may commit, and each view that it reads has committed all that it has been given.
func (r *run) awaitInputs(ctx context.Context, progress epoch.Progress) error {
	select {
	case <-r.job.admitted:
	case <-ctx.Done():
		return ctx.Err()
	}
	s := r.job.supervisor
	for id, at := range progress.Inputs {
		for read, behind := s.Job(id), true; read != nil && behind; {
			var theirs *run
			err := s.mu.Await(ctx, func() bool {
				behind, theirs = read.last.View.Entries < at.Next && !r.wasInterrupted(), read.run
				return !behind || theirs != nil
			})
			if err == nil && behind {
				if err = theirs.ask(ctx, forDependent); err == errRunEnded { //nolint:errorlint // it is never wrapped
					continue
				}
			}
			if err != nil {
				return err
			}
		}
	}
	if r.wasInterrupted() {
		return r.flow.Cause()
	}
	return nil
}

// commit makes next the job's checkpoint, along with what else the commit has.
func (j *Job) commit(commit *state.Checkpoint, next checkpoint) error {
	next.Number, next.Duration = j.checkpoint().Number+1, time.Since(next.TakenAt)
	commit.Write(func(batch kv.Batch) { put(batch, j.id, checkpointTag, next) })
	if err := commit.Commit(); err != nil {
		return err
	}
	next.Duration, next.Bytes = time.Since(next.TakenAt), commit.Bytes()
	j.countCheckpoint(next.Checkpoint)
	return j.adopt(next)
}

// adopt takes next, which is stored, as the job's checkpoint.
func (j *Job) adopt(next checkpoint) (err error) {
	release := func() {}
	if next.Progress != nil {
		if release, err = j.supervisor.Epochs.Keep(*next.Progress); err != nil {
			return err
		}
	}
	j.supervisor.mu.Update(func() {
		if next.Number > j.last.Number {
			j.history = WithCheckpoint(j.history, next.Checkpoint)
		}
		j.last, j.release, release = next, release, j.release
	})
	release()
	return nil
}

// forgetOutput notes that a finished sink has published everything, so that its destination is left alone from now on.
func (j *Job) forgetOutput() error { return j.amendOutput(nil) }

// amendOutput changes what the job's checkpoint has of its output. No checkpoint may be committing.
func (j *Job) amendOutput(saved []byte) error {
	last := j.checkpoint()
	if bytes.Equal(last.Output, saved) {
		return nil
	}
	last.Output = saved
	batch := j.supervisor.Store.NewBatch()
	put(batch, j.id, checkpointTag, last)
	if err := batch.Commit(); err != nil {
		return err
	}
	return j.adopt(last)
}
