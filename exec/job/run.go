package job

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/state"
	"github.com/millrace-sql/millrace/storage/table"
)

const (
	// DefaultInterval is between the checkpoints of a job that sets none.
	DefaultInterval = time.Second
	// lazyInterval is for a view in memory, whose checkpoints only let logs be trimmed, and bound what a failure reads again.
	lazyInterval = 10 * time.Second
)

// run is a job from a checkpoint until it stops. It is the dataflow.Sink before its output.
type run struct {
	job    *Job
	view   *epoch.View
	ctx    context.Context
	record *catalog.Relation
	from   checkpoint
	paused bool
	began  time.Time

	flow     *epoch.Flow
	pipeline Pipeline
	state    *state.Job
	output   Output

	requests chan request
	// wanted is signalled by an operator that waits for a checkpoint.
	wanted chan struct{}
	// stopped is closed, after err is set, when the dataflow has stopped, and over when the run takes no more requests.
	stopped, over chan struct{}
	err           error
	// reason is that of the checkpoint on its way, whose output comes through prepared. That of the end is final.
	reason   Reason
	prepared chan share
	final    share
	// uncut is when the oldest input arrived that a sink has been given since its last cut, or zero.
	uncut time.Time
	// checkpoints counts those that have been asked for.
	checkpoints  uint64
	hasPublished bool
	// isRetry says that the run before it has failed.
	isRetry bool
	// askedForRoom says that the output has been full since its last cut.
	askedForRoom bool
	// endedOnPart says that the run ended while a checkpoint had operators give their results over a part
	// of the stored rows. It may have failed on a row that the whole does not give.
	endedOnPart bool

	// completed is the last epoch to have reached the output. The supervisor's lock guards it.
	completed uint64
}

// request asks for a checkpoint.
type request struct {
	reason  Reason
	outcome chan error
}

func (j *Job) newRun(ctx context.Context, k *keeper) *run {
	j.supervisor.mu.Lock()
	defer j.supervisor.mu.Unlock()
	r := &run{
		job: j, view: j.view, ctx: ctx, record: j.record, from: j.last, paused: j.paused, began: time.Now(), completed: j.last.epoch(),
		flow:     &epoch.Flow{Live: true, IsJob: true, View: j.view, From: j.last.Progress, Replay: k.replay, WholeFill: k.wholeFill},
		requests: make(chan request), stopped: make(chan struct{}), over: make(chan struct{}), prepared: make(chan share, 1),
		wanted: make(chan struct{}, 1),
	}
	r.flow.WantCheckpoint = func() {
		select {
		case r.wanted <- struct{}{}:
		default:
		}
	}
	return r
}

// execute returns nil if the job has stopped at a checkpoint, or has come to rest.
func (r *run) execute() (err error) {
	defer func() { err = r.job.runner.Mask(err) }()
	defer sqlerr.Recover(&err)
	defer func() {
		if r.pipeline != nil {
			r.pipeline.Close()
		}
		close(r.over)
	}()
	if err := r.restoreRows(); err != nil {
		return err
	}
	switch {
	case r.paused, r.from.Finished && r.from.Output == nil:
		r.job.rest(r.from)
		return nil
	case r.from.Finished:
		if err := r.recoverOutput(); err != nil {
			return err
		}
		return r.job.forgetOutput()
	}
	if err := r.flowUntilStopped(); err != nil || r.final.Pending == nil {
		return err
	}
	last := r.job.checkpoint()
	r.job.rest(last)
	defer r.job.tell("a job has reached the end of its input")
	return errors.Join(r.job.forgetOutput(), state.Sweep(r.job.supervisor.Store, last.Storage), r.job.runner.Pin(r.record))
}

// openOutput plans the run, and opens its output.
func (r *run) openOutput(ctx context.Context) (err error) {
	if r.pipeline, err = r.job.runner.Plan(ctx, r.record); err != nil {
		return err
	}
	open, orders := r.pipeline.Output()
	if r.view == nil {
		r.output, err = open(ctx, r.from.Output, r.job.amendOutput)
		return err
	}
	writer := table.NewViewWriter(r.view.Log(), r.record, r.from.Storage, r.from.View, orders, r.job.supervisor.RecentBytes)
	r.output = &viewOutput{
		view: r.view, writer: writer, hasClocks: len(r.record.Rows.Clocks) > 0, completed: r.from.epoch(),
		content: epoch.Content{ID: r.from.Storage, Recent: writer.Recent, Watermark: r.from.Watermark},
	}
	return nil
}

// recoverOutput publishes what a sink's last checkpoint holds, if that has not happened.
func (r *run) recoverOutput() error {
	if err := r.openOutput(r.ctx); err != nil {
		return err
	}
	return r.output.Close()
}

func (r *run) flowUntilStopped() (err error) {
	j, s := r.job, r.job.supervisor
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	if r.state, err = state.OpenJob(s.Store, r.from.Storage); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, r.state.Close()) }()
	if err := r.openOutput(ctx); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, r.output.Close()) }()

	if r.startsWithCheckpoint() {
		r.flow.Started = func(at epoch.Progress) error { return r.commitStart(ctx, at) }
	}
	s.mu.Lock()
	isRestart := !j.isNew
	s.mu.Unlock()
	wait, err := r.pipeline.Start(r.flow, r.state, isRestart, r)
	// The flow stays until the last commit has returned, to learn if what it has read is taken back.
	defer s.Epochs.Leave(r.flow)
	s.mu.Update(func() {
		j.reads = nil
		for _, reader := range r.flow.Readers {
			if read := s.jobs[reader.Relation.Rows.ID]; read != nil {
				j.reads = append(j.reads, read)
			}
		}
		if err == nil && !r.flow.OnlyReplay {
			j.run, j.fault, j.isNew = r, nil, false
			j.isShown.Store(true)
		}
	})
	if err != nil {
		return err
	}
	go func() {
		defer close(r.stopped)
		r.err = wait()
	}()
	awaitFollower := r.startFollowing(ctx)
	defer func() {
		cancel()
		<-r.stopped
		awaitFollower()
		s.mu.Update(func() { j.run = nil })
	}()
	return r.takeCheckpoints()
}

// startsWithCheckpoint reports whether the job is checkpointed from its start. A view in memory is so only once
// it is flushed, stopped or read by a job that is, unless it sets an interval, or a failure would cost it
// what cannot be computed again: the earlier results of functions, or the rows of files that have been rotated away.
func (r *run) startsWithCheckpoint() bool {
	settings := r.record.Job
	return r.job.supervisor.Durable || r.view == nil || settings.CheckpointInterval > 0 || len(settings.Pins) > 0 || r.pipeline.Follows()
}

func (r *run) interval() time.Duration {
	s := r.job.supervisor
	usual := DefaultInterval
	if !s.Durable && r.view != nil {
		usual = lazyInterval
	}
	chosen := r.record.Job.CheckpointInterval
	if periodic, ok := r.output.(Periodic); ok {
		chosen = periodic.Interval(chosen)
	}
	return cmp.Or(chosen, s.Interval, usual)
}

// takeCheckpoints returns after the run's last.
func (r *run) takeCheckpoints() error {
	timer := time.NewTicker(r.interval())
	defer timer.Stop()
	for {
		asked := request{reason: AtInterval, outcome: make(chan error, 1)}
		select {
		case <-timer.C:
			if !r.startsWithCheckpoint() && r.job.checkpoint().Number == 0 {
				continue
			}
		case <-r.wanted:
			asked.reason = AtLimit
		case asked = <-r.requests:
		case <-r.stopped:
			return r.finish()
		}
		// On a full disk, a checkpoint would only cost the view its readers.
		if err := r.job.supervisor.Store.Admit(0); err != nil {
			r.countFailure(err)
			asked.outcome <- err
			continue
		}
		err := r.checkpoint(asked.reason)
		if errors.Is(err, errRunEnded) {
			return r.finish()
		} else if err != nil || asked.reason == AtStop {
			return err
		}
		// However long one takes, the flow has the interval to itself.
		timer.Reset(r.interval())
		asked.outcome <- nil
	}
}

// ask returns when a checkpoint has been taken and published, if one is needed. A stop ends with errRunEnded.
func (r *run) ask(ctx context.Context, reason Reason) error {
	asked := request{reason, make(chan error, 1)}
	for requests := r.requests; ; {
		select {
		case requests <- asked:
			requests = nil
		case err := <-asked.outcome:
			return err
		case <-r.over:
			return errRunEnded
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// takeInAll returns when all the input that exists now has reached the output.
func (r *run) takeInAll(ctx context.Context) error {
	if err := r.flow.Graph.CatchUp(ctx); err != nil {
		return err
	}
	if err := r.reach(ctx, r.flow.EndEpoch()); err != nil || !r.flow.Graph.HasEnded() {
		return err
	}
	return r.reach(ctx, afterAll)
}

// reach returns when an epoch has reached the output.
func (r *run) reach(ctx context.Context, epoch uint64) (err error) {
	waited := r.job.supervisor.mu.Await(ctx, func() bool {
		if r.job.run != r {
			err = errRunEnded
		}
		return err != nil || r.completed >= epoch
	})
	return cmp.Or(waited, err)
}

func (r *run) wasInterrupted() bool {
	select {
	case <-r.flow.Interrupted():
		return true
	default:
		return false
	}
}

// Push implements dataflow.Sink.
func (r *run) Push(b vector.Batch) error {
	r.flow.Graph.MarkMoved()
	if r.flow.OnlyReplay && r.output.IsImmediate() {
		return nil // the run that failed has written these
	}
	err := r.output.Push(b)
	if filling, ok := r.output.(Filling); ok && filling.IsFull() && !r.askedForRoom {
		r.askedForRoom = true
		r.flow.WantCheckpoint()
	}
	return err
}

// Advance implements dataflow.Sink.
func (r *run) Advance(watermark int64) error { return r.output.Advance(watermark) }

// Barrier implements dataflow.Sink.
func (r *run) Barrier(b dataflow.Barrier) (err error) {
	if err := r.output.EndEpoch(b.Epoch); err != nil {
		return err
	}
	r.delivered(b.Epoch, b.Final)
	r.job.supervisor.mu.Update(func() { r.completed = max(r.completed, b.Epoch) })
	switch {
	case b.Final:
		r.final, err = r.prepare(true)
	case b.State != nil:
		reason := r.reason
		r.askedForRoom = false
		pending, err := r.prepare(reason.flushes())
		if err != nil {
			return err
		}
		if r.prepared <- pending; reason == AtStop {
			return dataflow.ErrEnough
		}
	}
	return err
}
