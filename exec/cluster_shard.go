package exec

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/exec/shuffle"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/cluster"
)

const (
	// The wait before a retry doubles from the first up to the longest.
	firstShardRetry, longestShardRetry = 250 * time.Millisecond, 4 * time.Second
)

// shard is one part of a cluster's job, from when it is assigned to this server until it is given up. It is a series of runs,
// each of which claims the shard anew. That, and not the assignment, is what keeps two servers from both committing it.
type shard struct {
	job    *clusterJob
	number int
	copy   *cluster.Copy
	// handle is that of its runs' statements.
	handle *jobHandle
	log    *slog.Logger

	// stopping ends when the shard is to stop at a checkpoint, and ctx when it is to do so at once.
	ctx, stopping  context.Context
	abort, askStop func()
	stopped        chan struct{}

	// committing is held while the copy changes by a checkpoint.
	committing sync.Mutex
	followers  followers
	// begun is the latest peerRequest.Begun.
	begun *wantedRound
	mu    wait.Mutex
	now   shardStatus
}

// shardStatus is how a shard stands.
type shardStatus struct {
	// record is what it runs from. It is nil unless the copy is whole.
	record *catalog.Relation
	// round is that of the copy's checkpoint.
	round int64
	// before is nil unless some shard of a view may still be at the round before that.
	before *roundSnapshot
	// run is nil unless rows flow.
	run *shardRun
	// fault is why the last run ended, until the next has begun.
	fault    error
	mark     shardMark
	shuffled shuffle.Traffic
}

func (j *clusterJob) startShard(number int) *shard {
	e := j.member.engine
	id := e.lastRelationID.Add(1)
	s := &shard{
		job: j, number: number, copy: j.NewCopy(number, e.store, id), handle: &jobHandle{id: id},
		log: j.statement.connectorLog().With("shard", number), stopped: make(chan struct{}), begun: newWantedRound(),
	}
	ctx, abort := context.WithCancel(j.statement.ctx)
	s.ctx, s.abort = ctx, abort
	s.stopping, s.askStop = context.WithCancel(ctx)
	go s.keep()
	return s
}

func (s *shard) stop(atOnce bool) {
	defer s.abort()
	if s.askStop(); atOnce {
		s.abort()
	}
	// Without a last checkpoint, its next owner only reads a little again.
	defer time.AfterFunc(cluster.HandOver, s.abort).Stop()
	<-s.stopped
}

func (s *shard) status() shardStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now
}

func (s *shard) update(change func(*shardStatus)) { s.mu.Update(func() { change(&s.now) }) }

func (s *shard) tell(event string) {
	s.log.Log(s.ctx, s.job.member.engine.config.EventLevel(), event)
}

func (s *shard) keep() {
	defer close(s.stopped)
	defer s.followers.cutOff()
	s.tell("a shard has been assigned")
	for delay, isFirst := firstShardRetry, true; s.stopping.Err() == nil && (isFirst || s.awaitAssignment()); isFirst = false {
		began := time.Now()
		record, superseded := s.job.current()
		err := jobRunner{s.job.statement}.Mask(s.runOnce(record, superseded))
		s.update(func(now *shardStatus) { now.record, now.run = nil, nil })
		if err == nil || s.stopping.Err() != nil {
			continue
		}
		if !job.IsPassing(err) && record.Job.Spread.Failure == nil {
			if err = s.fail(record, err); err == nil {
				continue
			}
		}
		if time.Since(began) > time.Minute {
			delay = firstShardRetry
		}
		logging.WithError(s.log, err).Warn("a shard will be retried", "delay", delay)
		s.update(func(now *shardStatus) {
			now.fault = sqlerr.From(err).Within("%s has failed, and is being retried", record)
		})
		s.job.count(func(c *job.Counts) { c.Restarts++ })
		_ = wait.Sleep(s.stopping, delay)
		delay = min(2*delay, longestShardRetry)
	}
	if err := s.copy.Drop(); err != nil {
		logging.WithError(s.log, err).Warn("could not remove the copy of a shard")
	}
	s.tell("a shard has been given up")
}

// awaitAssignment reports false if the shard is to stop before the brokers say that it is this server's.
// One that has lost it may be slow to hear so, and would otherwise fence the new owner again and again.
func (s *shard) awaitAssignment() bool {
	for delay := ownerPoll; ; delay = min(2*delay, firstShardRetry) {
		if owners, _ := s.job.Owners(s.stopping); owners[s.number] == s.job.member.Self {
			return true
		} else if wait.Sleep(s.stopping, delay) != nil {
			return false
		}
	}
}

func (s *shard) fail(record *catalog.Relation, cause error) error {
	err := sqlerr.From(cause).Within("%s has failed", record)
	err.Hint = cmp.Or(err.Hint, job.MendingHint(record))
	logging.WithError(s.log, err).Error("a job has failed", "hint", err.Hint)
	return s.job.member.fail(record, err)
}

// runOnce returns nil if the shard has stopped at a checkpoint, or record has been superseded.
func (s *shard) runOnce(record *catalog.Relation, superseded <-chan struct{}) (err error) {
	defer sqlerr.Recover(&err)
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	r, spread := &shardRun{shard: s, ctx: ctx, record: record, superseded: superseded}, record.Job.Spread
	rests := spread.Paused && !s.isBehind() || spread.Failure != nil
	// Until rows flow, there is nothing for a checkpoint to save.
	startedInTime := context.AfterFunc(s.stopping, cancel)
	defer startedInTime()
	if !rests {
		defer r.release()
		if err := r.plan(); err != nil {
			return err
		}
	}
	if r.claim, err = s.copy.Claim(ctx, r.sink.To); err != nil {
		return err
	}
	defer r.claim.Close()
	// The last owner may have been further in the commands, and a shard never goes back to an earlier revision.
	if _, err := s.job.member.log.CatchUp(ctx); err != nil || isClosed(superseded) {
		return err
	}
	if err := r.loadMark(); err != nil {
		return err
	}
	s.update(func(now *shardStatus) { now.round = r.mark.Position.Round })
	if s.followers.resume(s.copy.Restores, r.mark.part()); spread.Failure != nil {
		s.followers.cutOff()
	}
	if err := r.fillFeeds(); err != nil {
		return err
	}
	if rests {
		s.rest(ctx, r)
		return nil
	} else if spread.Paused && !s.isBehind() {
		return nil // another server has finished the round
	}
	if !startedInTime() {
		return nil
	}
	go func() {
		select {
		case <-superseded:
			if wait.Sleep(ctx, job.BarrierWait) == nil {
				cancel()
			}
		case <-ctx.Done():
		}
	}()
	if err := r.flowUntilStopped(cancel); ctx.Err() == nil || !isClosed(superseded) || !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// isBehind reports whether the shard is known to lack a round that another has committed.
func (s *shard) isBehind() bool {
	_, is := s.begun.isAfter(s.status().round)
	return is
}

// rest is the run of a job that is paused or has failed.
func (s *shard) rest(ctx context.Context, r *shardRun) {
	s.update(func(now *shardStatus) { now.record, now.fault, now.mark = r.record, nil, r.mark })
	for r.record.Job.Spread.Failure != nil || !s.isBehind() {
		select {
		case <-s.begun.raised:
		case <-r.superseded:
			return
		case <-ctx.Done():
			return
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
