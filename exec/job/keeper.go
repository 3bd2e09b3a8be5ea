package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/table"
)

const (
	// The wait before a retry doubles from firstRetry up to longestRetry.
	firstRetry, longestRetry = 100 * time.Millisecond, 2 * time.Second
	// retryFor is how long a fault may keep coming back before it is a lasting one. A full disk is waited out.
	retryFor = 30 * time.Second
)

// keeper is the goroutine that runs a job, again and again, until that stops at a checkpoint, rests or fails.
type keeper struct {
	cancel context.CancelFunc
	done   chan struct{}
	// retry cuts a wait short.
	retry chan struct{}
	// replay is the last epoch that had ended when readers began to wait for the next run.
	replay uint64
	// wholeFill says that runs are to take no checkpoint amid the stored rows.
	wholeFill bool
}

// start has the job go on as its state says. The caller has its control, and it has no keeper.
func (j *Job) start() {
	s := j.supervisor
	pinning := j.runner.Pin(j.Record())
	s.mu.Update(func() {
		j.isHalted, j.fault = false, nil
		if err := j.trouble(); err != nil || j.ctx.Err() != nil || s.Inert {
			if err != nil && j.view != nil {
				j.view.Fail(err)
			}
			return
		}
		ctx, cancel := context.WithCancel(j.ctx)
		k := &keeper{cancel: cancel, done: make(chan struct{}), retry: make(chan struct{}, 1)}
		j.keeper = k
		j.wake()
		go func() {
			defer close(k.done)
			defer cancel()
			j.keep(ctx, k, pinning)
			s.mu.Update(func() { j.keeper, j.waits, j.blockedBy = nil, false, nil })
		}()
	})
}

// wake has readers wait for the job's next run, and for those of the jobs that its fault held up.
func (j *Job) wake() {
	if j.waits {
		j.keeper.retry <- struct{}{}
	}
	j.waits, j.blockedBy, j.keeper.replay = false, nil, j.supervisor.Epochs.Now()
	if j.view != nil {
		j.view.Wake()
	}
	for _, other := range j.supervisor.jobs {
		if other.blockedBy == j {
			other.fault = nil
			other.wake()
		}
	}
}

// retryNow cuts short the wait of a job that has had a passing fault.
func (j *Job) retryNow() {
	j.supervisor.mu.Update(func() {
		if j.waits && j.blockedBy == nil {
			j.wake()
		}
	})
}

// abort stops the job where it is, and returns when its keeper has.
func (j *Job) abort() {
	var k *keeper
	j.supervisor.mu.Update(func() { k, j.isHalted = j.keeper, true })
	if k != nil {
		k.cancel()
		<-k.done
	}
}

var errStopped = sqlerr.New(sqlerr.QueryCanceled, "it was stopped before it could take a checkpoint")

func (j *Job) keep(ctx context.Context, k *keeper, pinning error) {
	s := j.supervisor
	var since time.Time // of the first fault in a row
	for delay := firstRetry; ; {
		j.count((*counters).beginRun)
		r := j.newRun(ctx, k)
		r.isRetry = !since.IsZero()
		err := pinning
		if err == nil {
			if err = r.execute(); err == nil {
				return
			}
		}
		if ctx.Err() != nil {
			if err = context.Cause(j.ctx); err == nil {
				err = j.failed(errStopped)
			}
			j.rewind(err)
			return
		}
		if r.hasPublished || since.IsZero() || time.Since(r.began) > retryFor {
			since, delay = time.Now(), firstRetry
		}
		if j.refuse(err) {
			return
		}
		j.show(ctx)
		j.count(func(c *counters) { c.hasFaulted = true })
		var wait <-chan time.Time
		switch {
		case r.wasInterrupted():
			j.rewind(err)
			s.mu.Update(j.block)
			j.tell("a job goes back to its checkpoint, as a view that it reads has")
		case IsPassing(err) && (time.Since(since) < retryFor || isAwaited(err)):
			j.warn("a job will be retried", err, "delay", delay)
			err = sqlerr.From(err).Within("%s has failed, and is being retried", r.record)
			j.rewindAnd(err, func() { j.waitWith(err) })
			wait, delay = time.After(delay), min(2*delay, longestRetry)
		case r.endedOnPart && !IsPassing(err):
			k.wholeFill = true
			j.rewindAnd(err, j.runAgain)
		default:
			j.fail(j.failed(err), r.completed)
			return
		}
		select {
		case <-wait:
			j.retryNow()
			<-k.retry
		case <-k.retry:
		case <-ctx.Done():
			s.mu.Update(func() { j.waits, j.blockedBy = false, nil })
			return
		}
		pinning = j.runner.Pin(r.record)
	}
}

// refuse reports whether err has kept a new job from starting at all, which is for its creator to hear.
func (j *Job) refuse(err error) (refused bool) {
	j.supervisor.mu.Update(func() {
		if refused = j.isNew; refused {
			j.refusal = err
		}
	})
	return refused
}

// isAwaited reports whether a passing fault is retried for as long as it lasts: a full disk, or brokers that are away.
func isAwaited(err error) bool {
	code := sqlerr.From(err).Code
	return code == sqlerr.DiskFull || code == sqlerr.UnableToConnect
}

// IsPassing reports whether a fault may go by itself: that of a connection, of a file, or of a full disk.
func IsPassing(err error) bool {
	code := sqlerr.From(err).Code
	return code == sqlerr.DiskFull || strings.HasPrefix(string(code), "08") || strings.HasPrefix(string(code), "58")
}

// block has a job that was interrupted wait for the one at fault, unless that has already gone on.
func (j *Job) block() {
	i := slices.IndexFunc(j.reads, func(read *Job) bool { return read.trouble() != nil })
	if i < 0 {
		j.runAgain()
		return
	}
	j.blockedBy = j.reads[i]
	j.waitWith(j.blockedBy.trouble())
}

// runAgain has the keeper start the next run at once.
func (j *Job) runAgain() {
	j.waits = true
	j.wake()
}

func (j *Job) waitWith(fault error) {
	if j.fault, j.waits = fault, true; j.view != nil {
		j.view.Fail(fault)
	}
}

// rewind takes the job's view back to its checkpoint, for those who read it.
func (j *Job) rewind(cause error) { j.rewindAnd(cause, func() {}) }

// rewindAnd is rewind, at once with a change to the job's state.
func (j *Job) rewindAnd(cause error, change func()) {
	j.supervisor.mu.Update(func() {
		if j.view != nil {
			j.view.Rewind(j.last.View.Entries, j.last.epoch(), cause)
		}
		change()
	})
}

// fail leaves the job failed.
func (j *Job) fail(err *sqlerr.Error, completed uint64) {
	if err.Hint == "" {
		err = err.WithHint("%s", j.mendingHint())
	}
	failed := j.status()
	failed.Failure = &failure{Failure: catalog.FailureOf(err), Completed: completed}
	if j.shadowed == nil {
		logging.WithError(j.log(), err).Error("a job has failed", "checkpoint", j.checkpoint().Number, "hint", err.Hint)
	}
	// If this is lost, the job runs into its fault again.
	if err := j.store(failed); err != nil {
		j.warn("could not store the failure of a job", err)
	}
	j.rewindAnd(err, func() {
		if j.stored, j.fault = failed, nil; j.view != nil {
			j.view.Fail(err)
		}
	})
}

func (j *Job) mendingHint() string {
	r, progress := j.Record(), j.checkpoint().Progress
	if j.shadowed != nil {
		return fmt.Sprintf("Nothing has changed. Once the cause is mended, run %s again.", Statement(r, ast.RebuildJob))
	}
	hint := MendingHint(r)
	if j.view != nil && progress != nil && len(progress.Inputs) > 0 {
		hint += fmt.Sprintf(" If it takes correcting a table, use %s.", Statement(r, ast.RebuildJob))
	}
	return hint
}

// MendingHint says how a job that has failed goes on.
func MendingHint(r *catalog.Relation) string {
	hint := fmt.Sprintf("Once the cause is mended, %s restarts the job from its last checkpoint.", Statement(r, ast.ResumeJob))
	if len(r.Job.Pins) > 0 {
		hint += fmt.Sprintf(" If that takes replacing a function, use %s.", Statement(r, ast.UpgradeJob))
	}
	return hint
}

// Statement returns the text of the ALTER that does something to the job of a relation.
func Statement(r *catalog.Relation, action ast.JobAction) string {
	return fmt.Sprintf("ALTER %s %s %s", strings.ToUpper(string(r.Kind)), lexer.QuoteName(r.Name), action)
}

func (j *Job) store(status status) error {
	batch := j.supervisor.Store.NewBatch()
	put(batch, j.id, statusTag, status)
	return batch.Commit()
}

// restoreRows takes back what was written to the job's view after its checkpoint.
func (r *run) restoreRows() error {
	if r.view == nil {
		return nil
	}
	return table.RestoreView(r.view.Log(), r.record, r.from.Storage, r.from.View)
}

// rest lets readers have the job's view as a checkpoint left it.
func (j *Job) rest(at checkpoint) {
	if j.view != nil {
		j.view.Rest(epoch.Content{ID: at.Storage, Watermark: at.Watermark}, at.Finished)
	}
}

var errRunEnded = errors.New("the run has ended")
