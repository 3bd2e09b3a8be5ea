package job

import (
	"cmp"
	"context"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
	"github.com/millrace-sql/millrace/storage/table"
)

// Rebuild is what it takes to compute a job's result again.
type Rebuild struct {
	// Shadow has been added for Record, under an ID of its own, and never started. The caller drops it afterwards.
	Shadow *Job
	Record *catalog.Relation
	// Dependents returns the jobs that read the view, directly or not. It fails if one cannot start afresh.
	Dependents func() ([]*Job, error)
	// Commit stores Record along with what write adds. afresh has the jobs that start again from nothing, unless the view differs for them.
	Commit func(write func(kv.Batch), afresh []*Job, differs bool) error
}

// Rebuild runs a shadow of the job from the start, beside it, and then makes the shadow's checkpoint the job's, in one commit.
// The readers of its view get the difference. Those that cannot take one start afresh if they are jobs, and are ended if not.
func (j *Job) Rebuild(ctx context.Context, r Rebuild) error {
	if err := j.lock(ctx); err != nil {
		return err
	}
	defer j.unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(j.ctx, func() { cancel(context.Cause(j.ctx)) })()
	if err := j.rebuild(ctx, r); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	j.tell("a job has been rebuilt")
	return nil
}

// givesDifference reports whether the readers of the job's view can follow a
// change to any of its rows. They have been told otherwise if it only grows, closes rows, or has finished.
func (j *Job) givesDifference() bool {
	rows := j.Record().Rows
	return rows != nil && !rows.AppendOnly && len(rows.Clocks) == 0 && !j.checkpoint().Finished
}

func (j *Job) rebuild(ctx context.Context, r Rebuild) error {
	shadow := r.Shadow
	// A refusal need not wait for the computation.
	if !j.givesDifference() {
		if _, err := r.Dependents(); err != nil {
			return err
		}
	}
	j.supervisor.mu.Update(func() { shadow.paused, shadow.shadowed = false, j })
	close(shadow.admitted)
	if err := shadow.beginShadow(ctx); err != nil {
		return err
	}

	var afresh []*Job
	differs := j.givesDifference()
	if !differs {
		dependents, err := r.Dependents()
		if err != nil {
			return err
		}
		var unlock func()
		if afresh, unlock, err = lockAll(ctx, dependents); err != nil {
			return err
		}
		defer unlock()
	}
	for _, stopped := range append(afresh[:len(afresh):len(afresh)], j) {
		stopped.halt(ctx, forStatement)
		defer stopped.start()
		if stopped.view != nil {
			stopped.view.Wake()
		}
		if err := stopped.checkReplay(ctx); err != nil {
			return sqlerr.From(err).Within("the input of %s is no longer all there", stopped.Record())
		}
	}
	if differs != j.givesDifference() {
		return sqlerr.New(sqlerr.SerializationFailure, "%s finished meanwhile", j.Record()).WithHint("Run the statement again.")
	}
	if err := shadow.endShadow(ctx); err != nil {
		return err
	}
	return j.swap(r, afresh, differs)
}

func (j *Job) takeInAll(ctx context.Context) error {
	return j.withRun(ctx, func(r *run) error { return r.takeInAll(ctx) })
}

// beginShadow returns when a shadow has caught up.
func (j *Job) beginShadow(ctx context.Context) error {
	if err := j.lock(ctx); err != nil {
		return err
	}
	defer j.unlock()
	if err := j.startNew(ctx); err != nil {
		return err
	}
	return j.takeInAll(ctx)
}

// endShadow stops a shadow at a checkpoint that has all the input which exists now.
func (j *Job) endShadow(ctx context.Context) error {
	if err := j.lock(ctx); err != nil {
		return err
	}
	defer j.unlock()
	if err := j.takeInAll(ctx); err != nil {
		return err
	}
	j.halt(ctx, forStatement)
	if last := j.checkpoint(); last.Reason == AtStop || last.Finished {
		return ctx.Err()
	}
	_, err := j.State()
	return cmp.Or[error](err, errStopped)
}

// checkReplay fails unless all the input that a stopped job has taken in can be read again.
func (j *Job) checkReplay(ctx context.Context) error {
	if j.checkpoint().Progress == nil {
		return nil
	}
	isPlanned, err := j.inspect(ctx, Pipeline.CheckReplay)
	if !isPlanned && sqlerr.From(err).Code == sqlerr.DataCorrupted {
		return nil // its positions mean nothing without its plan, and a rebuild is all that can mend it
	}
	return err
}

// swap gives the job its shadow's checkpoint, and leaves the shadow with what the job had stored.
func (j *Job) swap(r Rebuild, afresh []*Job, differs bool) (err error) {
	old, next := j.checkpoint(), r.Shadow.checkpoint()
	next.Checkpoint = Checkpoint{Number: old.Number + 1, Reason: atRebuild, TakenAt: time.Now()}
	next.View.Entries = old.View.Entries
	var difference *table.Entry
	if differs && j.view.Log().IsHeld() {
		if err := table.RestoreView(j.view.Log(), j.Record(), old.Storage, old.View); err != nil {
			return err
		}
		if difference, err = j.view.Log().LogDifference(old.Storage, next.Storage, j.view.Through()+1, next.Watermark); err != nil {
			return err
		}
		next.View.Entries++
	}
	checkpoints := map[*Job]checkpoint{j: next}
	for _, dependent := range afresh {
		last := dependent.checkpoint()
		blank := noCheckpoint(last.Storage)
		blank.Checkpoint = Checkpoint{Number: last.Number + 1, Reason: atRebuild, TakenAt: next.TakenAt}
		checkpoints[dependent] = blank
	}
	err = r.Commit(func(batch kv.Batch) {
		for changed, at := range checkpoints {
			put(batch, changed.id, checkpointTag, at)
			if put(batch, changed.id, statusTag, status{Paused: changed.status().Paused}); changed != j {
				state.Drop(batch, at.Storage)
			}
		}
	}, afresh, differs)
	if err != nil {
		return err
	}

	if difference != nil {
		j.view.Log().Publish(difference)
	}
	j.supervisor.mu.Update(func() { j.record, r.Shadow.last.Storage = r.Record, old.Storage })
	ended := sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s has been rebuilt, and this query cannot take back the rows that it had from it", r.Record).
		WithHint("Run the query again.")
	for changed, at := range checkpoints {
		j.supervisor.mu.Update(func() { changed.stored.Failure = nil })
		if err = cmp.Or(err, changed.adopt(at)); !differs {
			changed.rewind(ended)
		}
	}
	return err
}
