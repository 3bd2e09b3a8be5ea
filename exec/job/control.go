package job

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
	"github.com/millrace-sql/millrace/storage/table"
)

// patience is how long a stop waits for a job to take in the writes that have
// returned, and then for a barrier to get through it. After that, it goes back to its last checkpoint.
type patience struct{ writes, barrier time.Duration }

// BarrierWait is how long a change to a job waits for a barrier to get through it.
const BarrierWait = time.Minute

var (
	forStatement = patience{5 * time.Second, BarrierWait}
	forClose     = patience{time.Second, 5 * time.Second}
)

// startWait is how long a CREATE waits for the job's first checkpoint, which in turn waits for the views that it reads.
const startWait = time.Second

func (j *Job) lock(ctx context.Context) error {
	select {
	case j.control <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if j.ctx.Err() != nil {
		j.unlock()
		return context.Cause(j.ctx)
	}
	return nil
}

func (j *Job) unlock() { <-j.control }

// Create starts a new job, and once its sources and its output are open, has store put its record in the catalog.
// It commits nothing before. After an error, the caller drops it.
func (j *Job) Create(ctx context.Context, store func() error) error {
	if err := j.lock(ctx); err != nil {
		return err
	}
	defer j.unlock()
	s := j.supervisor
	if err := j.startNew(ctx); err != nil {
		return err
	}
	if err := store(); err != nil {
		return err
	}
	s.mu.Update(func() { j.isListed = true })
	j.tell("a job has been created")
	close(j.admitted)
	if err := j.saveOrigins(); err != nil {
		j.warn("could not store where a job began", err)
	}
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	_ = s.mu.Await(ctx, func() bool {
		return j.run == nil || j.last.Number > 0 || j.run.flow.Started == nil || len(j.run.flow.Readers) == 0
	})
	return nil
}

// startNew returns when the job's first run has started, or with why it could not.
func (j *Job) startNew(ctx context.Context) (failure error) {
	s := j.supervisor
	s.mu.Update(func() { j.isNew = true })
	j.start()
	waited := s.mu.Await(ctx, func() bool { return !j.isNew || j.keeper == nil || j.waits })
	s.mu.Update(func() { failure, j.isNew = j.refusal, false })
	return cmp.Or(waited, failure)
}

// halt stops the job at a checkpoint, if it can. Its readers then wait until it is started. The caller has its control.
func (j *Job) halt(ctx context.Context, wait patience) {
	j.supervisor.mu.Update(func() { j.isHalted = true })
	var r *run
	writes, cancel := context.WithTimeout(ctx, wait.writes)
	defer cancel()
	_ = j.supervisor.mu.Await(writes, func() bool {
		r = j.run
		return r != nil || j.keeper == nil || j.waits
	})
	if r != nil {
		// Whatever keeps the job from these, the checkpoint that it is left at is sound.
		if len(r.flow.Readers) == 0 {
			// No write concerns it, and it may be making up rows without end.
			writes, cancel = context.WithTimeout(writes, forClose.writes)
			defer cancel()
		}
		_ = r.reach(writes, r.flow.EndEpoch())
		barrier, cancel := context.WithTimeout(context.WithoutCancel(ctx), wait.barrier)
		defer cancel()
		if err := r.ask(barrier, AtStop); err == errRunEnded { //nolint:errorlint // it is never wrapped
			_ = j.supervisor.mu.Await(barrier, func() bool { return j.keeper == nil || j.waits || j.run != nil })
		} else if disk.IsFull(err) {
			j.supervisor.mu.Update(func() { j.fault = err })
		}
	}
	j.abort()
}

func (j *Job) close() {
	if j.lock(j.ctx) != nil {
		return
	}
	defer j.unlock()
	state, _ := j.State()
	before := j.checkpoint()
	if j.halt(j.ctx, forClose); state == Running {
		j.tellShutdown(before)
	}
	// The jobs that read it are not to wait for it.
	j.supervisor.mu.Update(func() { j.paused = true })
	j.start()
}

// Pause stops the job at a checkpoint, where it stays, across restarts too, until Resume.
func (j *Job) Pause(ctx context.Context) error {
	if err := j.lock(ctx); err != nil {
		return err
	}
	defer j.unlock()
	j.halt(ctx, forStatement)
	defer j.start()
	paused := j.status()
	paused.Paused = true
	return j.setStatus(paused, true, "a job has been paused")
}

// Resume has a job that is paused, has failed or is being retried go on from its checkpoint.
func (j *Job) Resume(ctx context.Context) error {
	if err := j.lock(ctx); err != nil {
		return err
	}
	defer j.unlock()
	j.supervisor.mu.Lock()
	goesOn := !j.paused && j.stored.Failure == nil
	j.supervisor.mu.Unlock()
	if goesOn {
		j.retryNow()
		return nil
	}
	if j.abort(); j.view == nil {
		j.salvage(ctx) // or a sink that cannot take rows back would repeat them
	}
	defer j.start()
	return j.setStatus(status{}, false, "a job has been resumed")
}

func (j *Job) status() status {
	j.supervisor.mu.Lock()
	defer j.supervisor.mu.Unlock()
	return j.stored
}

// setStatus is for a job that has been stopped, and is about to be started.
func (j *Job) setStatus(next status, paused bool, event string) error {
	if next != j.status() {
		if err := j.store(next); err != nil {
			return err
		}
	}
	j.supervisor.mu.Update(func() { j.stored, j.paused = next, paused })
	j.tell(event)
	return nil
}

// lockAll takes the control of jobs, and returns them with each before those that it reads.
func lockAll(ctx context.Context, jobs []*Job) (_ []*Job, unlock func(), _ error) {
	jobs = slices.Compact(inOrder(jobs))
	var locked []*Job
	unlock = func() {
		for _, j := range locked {
			j.unlock()
		}
	}
	for _, j := range jobs {
		if err := j.lock(ctx); err != nil {
			unlock()
			return nil, nil, err
		}
		locked = append(locked, j)
	}
	slices.Reverse(jobs)
	return jobs, unlock, nil
}

// Change stops jobs at a checkpoint, has change commit their new records, and starts them from that
// checkpoint. One that had failed runs again, and one that is paused stays so. If change fails, they go on as they were.
func (s *Supervisor) Change(ctx context.Context, jobs []*Job, change func() (*catalog.Snapshot, error)) error {
	jobs, unlock, err := lockAll(ctx, jobs)
	if err != nil {
		return err
	}
	defer unlock()
	for _, j := range jobs {
		j.halt(ctx, forStatement)
		j.salvage(ctx)
		defer j.start()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	changed, err := change()
	if err != nil {
		return err
	}
	for _, j := range jobs {
		s.mu.Update(func() {
			if record := changed.Relation(j.record.Name); record != nil && record.Job != nil && record.JobID() == j.id {
				j.record = record
			}
		})
		err = cmp.Or(err, j.setStatus(status{Paused: j.status().Paused}, j.paused, "a job restarts from its checkpoint"))
	}
	return err
}

// salvage takes a job that has failed through the epochs that it had completed since its checkpoint, as it
// is, so that a change applies from the one that it failed in. If that fails, it applies from the checkpoint.
func (j *Job) salvage(ctx context.Context) {
	failure, last := j.status().Failure, j.checkpoint()
	if failure == nil || failure.Completed <= last.epoch() || last.Progress == nil || len(last.Progress.Inputs) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, forStatement.barrier)
	defer cancel()
	r := j.newRun(ctx, &keeper{replay: failure.Completed, wholeFill: true})
	r.flow.OnlyReplay, r.paused = true, false
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if j.supervisor.mu.Await(ctx, func() bool { return r.completed >= failure.Completed }) == nil {
			_ = r.ask(ctx, AtStop) // the run itself tells how that went
		}
	}()
	if err := cmp.Or(j.runner.Pin(r.record), r.execute()); err != nil {
		j.warn("a job goes on from its last checkpoint", err)
		j.rewind(err)
	}
	cancel()
	<-stopped
}

// Drop removes a job whose record is not in the catalog, along with what batch has. end is to end its context, and to return after End.
func (j *Job) Drop(batch kv.Batch, end func()) error {
	s := j.supervisor
	if j.view == nil && j.lock(j.ctx) == nil {
		j.publishLast()
		j.unlock()
	}
	end()
	j.tell("a job has been dropped")
	s.mu.Update(func() { delete(s.jobs, j.id) })
	j.release()
	batch.DeletePrefix(keyPrefix(j.id))
	storage := j.checkpoint().Storage
	if j.dropStorage(batch, storage); j.view != nil {
		return cmp.Or(s.Epochs.Drop(j.Record(), batch), state.Sweep(s.Store, storage))
	}
	return cmp.Or(batch.Apply(), state.Sweep(s.Store, storage))
}

// publishLast has a sink that is being dropped publish what it can.
func (j *Job) publishLast() {
	j.supervisor.mu.Lock()
	isListed, hasRun := j.isListed, j.run != nil
	j.supervisor.mu.Unlock()
	if isListed && hasRun {
		j.halt(j.ctx, forClose)
	} else if j.abort(); j.checkpoint().Output != nil && !j.status().Paused {
		// One that was paused on purpose has published everything, or else is a backup's, which must write nothing.
		_ = j.newRun(j.ctx, &keeper{}).recoverOutput()
	}
}

func (j *Job) dropStorage(batch kv.Batch, storage uint64) {
	if state.Drop(batch, storage); j.view != nil {
		table.DropViewRows(batch, storage)
	}
}
