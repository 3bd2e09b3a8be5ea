package exec

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/exec/shuffle"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/cluster"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
)

const (
	// trimInterval is how often a shard lets the brokers remove what it has read of the shuffle.
	trimInterval = 30 * time.Second
	// firstInputWait is the longest that the first round waits for the sources to catch up.
	firstInputWait = time.Second
)

// wantedRound is the last of a shard's checkpoints that are not to wait for the interval. It is safe for concurrent use.
type wantedRound struct {
	raised chan struct{}

	mu     sync.Mutex
	round  int64
	reason job.Reason
}

func newWantedRound() *wantedRound { return &wantedRound{raised: make(chan struct{}, 1)} }

func (w *wantedRound) raise(round int64, reason job.Reason) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if round > w.round {
		if w.round, w.reason = round, reason; len(w.raised) == 0 {
			w.raised <- struct{}{}
		}
	}
}

func (w *wantedRound) isAfter(round int64) (job.Reason, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.reason, w.round > round
}

// takeCheckpoints returns nil if the run is to stop. What it has done since its last checkpoint is then done again.
func (r *shardRun) takeCheckpoints() error {
	patience, giveUp := context.WithCancel(r.stopping)
	defer giveUp()
	defer context.AfterFunc(r.flow.graph.Context(), giveUp)()
	go func() {
		defer giveUp()
		select {
		case <-r.superseded:
			// The shards stop at one round, unless that waits for one that has failed or is gone.
			for waits := r.job.Record().Job.Spread.Failure == nil; waits; {
				waits = wait.Sleep(patience, cluster.HandOver) == nil && r.flow.shard.inbox.IsBusy()
			}
		case <-patience.Done():
		}
	}()
	// A shard that is paused runs only to finish a round.
	isPaused := r.record.Job.Spread.Paused
	if r.mark.Position.Round == 0 && r.flow.shard.inbox.Shards > 0 && !isPaused {
		r.awaitFirstInput(patience)
	}
	for {
		reason := job.AtStop
		if !isPaused {
			reason = r.awaitReason()
		}
		hasTurn := r.flow.shard.inbox.AwaitTurn(patience)
		if r.flow.graph.Context().Err() != nil {
			<-r.ended
			return r.ending()
		} else if !hasTurn {
			return nil
		}
		isLast := isClosed(r.superseded)
		if isLast {
			reason = job.AtStop
		}
		if err := r.checkpoint(reason, isLast); err != nil || reason == job.AtStop {
			return err
		}
	}
}

// awaitFirstInput keeps a job's first result from being that of no rows, merely because another shard was quicker.
func (r *shardRun) awaitFirstInput(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, firstInputWait)
	defer cancel()
	defer context.AfterFunc(r.flow.shard.unfilled, cancel)()
	_ = r.flow.graph.CatchUp(ctx) // by then it has read some
}

// awaitReason returns when the next checkpoint is due.
func (r *shardRun) awaitReason() job.Reason {
	inbox := r.flow.shard.inbox
	ticks := time.Tick(cmp.Or(r.record.Job.CheckpointInterval, r.job.member.engine.config.CheckpointInterval, job.DefaultInterval))
	for r.stopping.Err() == nil && !isClosed(r.superseded) && !isClosed(r.ended) {
		if reason, isWanted := r.wanted.isAfter(inbox.Round()); isWanted {
			return reason
		}
		select {
		case <-ticks:
			if r.flow.graph.TakeMoved() || inbox.IsWaiting() {
				return job.AtInterval
			}
			r.trim()
		case <-r.wanted.raised:
		case <-r.superseded:
		case <-r.stopping.Done():
		case <-r.ended:
		}
	}
	return job.AtStop
}

// checkpoint commits the shard's part of the next round. isLast says that the generation ends with it.
func (r *shardRun) checkpoint(reason job.Reason, isLast bool) error {
	began, commit, inbox := time.Now(), r.claim.NewCommit(r.ctx, r.spill()), r.flow.shard.inbox
	defer commit.Close()
	changes := r.state.NewReplicatedCheckpoint(commit)
	r.checkpoints++
	r.flow.graph.TakeMoved()
	r.flow.graph.SendCheckpoint(changes)
	r.mark.Position = inbox.Advance()
	var cut *shuffle.Cut
	select {
	case cut = <-r.flow.shard.outbox.Cuts:
	case <-r.ended:
		return r.ending()
	}
	defer cut.Close()
	inbox.Seal(cut, isLast)
	commit.Records = cut.Records
	if cut.Changes.IsOfView() {
		r.keepRows()
		if err := r.writeView(&cut.Changes, changes); err != nil {
			return err
		}
	}
	var saved func()
	changes.Write(func(batch kv.Batch) { saved = r.flow.rejections.save(r.checkpoints, batch) })
	changes.AfterCommit(saved)
	changes.Write(r.writeMark)
	if err := r.commit(commit, changes.Commit); err != nil {
		r.job.count(func(c *job.Counts) { c.CheckpointFailures++ })
		return err
	}
	r.job.countCheckpoint(job.Checkpoint{Reason: reason, TakenAt: began, Duration: time.Since(began), Bytes: changes.Bytes()})
	r.update(func(now *shardStatus) { now.shuffled.Add(cut.Shuffled) })
	inbox.Committed()
	r.trim()
	return nil
}

func (r *shardRun) writeView(changes *shuffle.Changes, to *state.Checkpoint) error {
	if watermark := changes.Watermark; watermark != nil && (r.mark.Watermark == nil || *watermark > *r.mark.Watermark) {
		r.mark.Watermark = watermark
	}
	to.AfterCommit(func() { r.followers.publish(changes, r.mark.part()) })
	return changes.Write(to.Write)
}

func (r *shardRun) trim() {
	if r.mark.Position.Offset > r.trimmedTo && time.Since(r.trimmed) > trimInterval {
		r.trimmed, r.trimmedTo = time.Now(), r.mark.Position.Offset
		if err := r.job.TrimShuffle(r.ctx, r.number, r.mark.Position.Offset); err != nil && r.ctx.Err() == nil {
			logging.WithError(r.log, err).Warn("could not trim the shuffle topic")
		}
	}
}

// flush returns when all that the shard's sources and views have now has been committed to the job's output.
func (r *shardRun) flush(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	if err := r.flow.graph.CatchUp(ctx); err != nil || r.flow.graph.Context().Err() != nil {
		return cmp.Or(err, r.flow.graph.Context().Err())
	}
	return r.flow.shard.inbox.Flush(ctx, func(round int64) { r.wanted.raise(round, job.AtFlush) })
}
