package exec

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/exec/shuffle"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/cluster"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
	"github.com/millrace-sql/millrace/udf"
)

// trimInterval is how often a shard lets the brokers remove what it has read of the shuffle.
const trimInterval = 30 * time.Second

// shardMark is what a shard's checkpoint has besides its state. It is stored as JSON, under the shard's prefix of kv.SpaceJobs.
type shardMark struct {
	Pins []catalog.Pin `json:"pins"`
	// Since has, for each partition, the offset from which those revisions have handled its rows. It is empty until an upgrade.
	Since map[string]int64 `json:"since,omitempty"`
	// Origins has where the shard began in the sources that are not divided.
	Origins map[string][]byte `json:"origins,omitempty"`
	// Fills is by a view's feeds. Watermark is nil unless that has one for them.
	Fills     map[string]feedFill `json:"fills,omitempty"`
	Watermark *int64              `json:"watermark,omitempty"`
}

// shardRun is a shard under one claim and one record.
type shardRun struct {
	*shard
	ctx        context.Context
	record     *catalog.Relation
	superseded <-chan struct{}
	claim      *cluster.Claim

	statement *statement
	view      *physical.View
	sink      shuffle.Sink
	flow      *flow
	state     *state.Job

	// marking guards the mark's origins. isMarked says that the checkpoint has it as it is.
	marking  sync.Mutex
	mark     shardMark
	isMarked bool

	// flushes takes requests for a checkpoint. ended is closed, after err is set, when the dataflow has stopped.
	flushes     chan chan error
	ended       chan struct{}
	err         error
	checkpoints uint64
	trimmed     time.Time
}

// plan loads the job's plan with its pins, which the run holds for itself, since its instances are its own.
func (r *shardRun) plan() (err error) {
	of, e := r.job.statement, r.job.member.engine
	s := &statement{
		session: of.session, name: of.name, started: of.started, job: r.handle, secrets: of.secrets, id: of.id, ctx: r.ctx, shard: r,
		pins: e.functions.NewPins(udf.Holder{QueryID: of.id, Name: of.name, IsJob: true}),
	}
	r.statement = s
	if _, err := datetime.LoadZone(r.record.Job.Zone); err != nil {
		return err
	}
	if err := s.pins.Restore(r.record.Job.Pins); err != nil {
		return err
	}
	if s.node, err = parseDefinition(r.record); err != nil {
		return err
	}
	if r.view, err = s.loadPlan(r.record); err != nil {
		return err
	}
	if create, isSink := s.node.(*ast.CreateSink); isSink {
		sink, err := s.openDirect(create, r.record, false)
		if err != nil {
			return err
		}
		r.sink = *sink
	}
	return nil
}

func (r *shardRun) release() { r.statement.pins.Release() }

func (r *shardRun) loadMark() error {
	return r.job.member.engine.store.Scan(r.copy.Prefix(kv.SpaceJobs), func(_, value []byte) error {
		r.isMarked = true
		return json.Unmarshal(value, &r.mark)
	})
}

// origin is job.Job.Origin for a shard.
func (r *shardRun) origin(source string, proposed []byte) ([]byte, error) {
	if input, ok := r.record.Job.Spread.Inputs[source]; ok {
		return input.Origin, nil
	}
	r.marking.Lock()
	defer r.marking.Unlock()
	if r.mark.Origins[source] == nil && proposed != nil {
		if r.isMarked = false; r.mark.Origins == nil {
			r.mark.Origins = map[string][]byte{}
		}
		r.mark.Origins[source] = proposed
	}
	return r.mark.Origins[source], nil
}

// markPins commits the revisions that the run is to use and where it starts, if they are not those of the last checkpoint.
func (r *shardRun) markPins() (err error) {
	if slices.EqualFunc(r.mark.Pins, r.record.Job.Pins, catalog.Pin.Equal) {
		return nil
	}
	if r.mark.Pins != nil {
		if r.mark.Since, err = r.flow.positions(); err != nil {
			return err
		}
	}
	r.mark.Pins = r.record.Job.Pins
	return r.commitMark(nil)
}

// commitMark commits the mark and some records, while no rows flow.
func (r *shardRun) commitMark(records []*kgo.Record) error {
	commit, batch := r.claim.NewCommit(r.ctx), r.job.member.engine.store.NewBatch()
	commit.Records, r.isMarked = records, false
	if err := batch.Observe(r.writeMark, commit.Write); err != nil {
		return err
	}
	return r.commit(commit, func() error {
		if err := commit.Commit(); err != nil {
			return err
		}
		return batch.Apply()
	})
}

func (r *shardRun) writeMark(batch kv.Batch) {
	r.marking.Lock()
	defer r.marking.Unlock()
	if !r.isMarked {
		mark, _ := json.Marshal(r.mark) // it has only numbers and text
		batch.Set(r.copy.Prefix(kv.SpaceJobs), mark)
		r.isMarked = true
	}
}

func (r *shardRun) flowUntilStopped(cancel func()) (err error) {
	if r.state, err = state.OpenJob(r.job.member.engine.store, r.copy.ID); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, r.state.Close()) }()
	if err := r.newFlow(); err != nil {
		return err
	}
	endRejections, err := r.flow.rejections.keep(r.copy.ID)
	if err == nil {
		defer endRejections()
		err = r.markPins()
	}
	if err != nil {
		return errors.Join(err, r.flow.graph.Close())
	}
	wait, err := r.flow.startShard()
	if err != nil {
		return err
	}
	r.flushes, r.ended, r.trimmed = make(chan chan error), make(chan struct{}), time.Now()
	go func() {
		defer close(r.ended)
		r.err = r.flow.waitReporting(wait)
	}()
	defer func() {
		cancel()
		<-r.ended
	}()
	r.update(func(now *shardStatus) {
		now.record, now.run, now.fault, now.mark = r.record, r, nil, shardMark{Pins: r.mark.Pins, Since: r.mark.Since}
	})
	return r.takeCheckpoints()
}

func (r *shardRun) takeCheckpoints() error {
	interval := cmp.Or(r.record.Job.CheckpointInterval, r.job.member.engine.config.CheckpointInterval, job.DefaultInterval)
	for {
		var flushed chan error
		reason := job.AtInterval
		select {
		case <-time.After(interval):
		case <-r.flow.shard.outbox.Full:
			r.flow.graph.MarkMoved()
			reason = job.AtLimit
		case flushed = <-r.flushes:
			reason = job.AtFlush
		case <-r.superseded:
			return r.checkpoint(job.AtStop)
		case <-r.stopping.Done():
			return r.checkpoint(job.AtStop)
		case <-r.ended:
			return r.ending()
		}
		err := r.checkpoint(reason)
		if flushed != nil {
			flushed <- err
		}
		if err != nil {
			return err
		}
	}
}

// ending returns why a dataflow has stopped, which none does of itself.
func (r *shardRun) ending() error {
	return cmp.Or[error](r.err, r.ctx.Err(), sqlerr.New(sqlerr.InternalError, "the dataflow of a shard has ended"))
}

// checkpoint takes one, if anything has changed.
func (r *shardRun) checkpoint(reason job.Reason) error {
	if !r.flow.graph.TakeMoved() {
		return nil
	}
	began, commit := time.Now(), r.claim.NewCommit(r.ctx)
	changes := r.state.NewReplicatedCheckpoint(commit)
	r.checkpoints++
	r.flow.graph.SendCheckpoint(changes)
	var cut *shuffle.Cut
	select {
	case cut = <-r.flow.shard.outbox.Cuts:
	case <-r.ended:
		return r.ending()
	}
	defer close(cut.Done)
	r.flow.shard.inbox.Cut(cut)
	commit.Records, cut.Records = cut.Records, nil
	if cut.Changes != nil {
		if err := r.writeView(cut.Changes, changes); err != nil {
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
	r.trim()
	return nil
}

func (r *shardRun) writeView(changes *shuffle.Changes, to *state.Checkpoint) error {
	if watermark := changes.Watermark; watermark != nil && (r.mark.Watermark == nil || *watermark > *r.mark.Watermark) {
		r.marking.Lock()
		r.mark.Watermark, r.isMarked = watermark, false
		r.marking.Unlock()
	}
	watermark := r.mark.Watermark
	to.AfterCommit(func() { r.followers.publish(changes, watermark) })
	return changes.Write(to.Write)
}

// commit calls write, which commits a checkpoint and then puts it in the copy.
func (r *shardRun) commit(commit *cluster.Commit, write func() error) error {
	r.committing.Lock()
	err := write()
	if err != nil {
		r.update(func(now *shardStatus) { now.record = nil }) // the copy may have a part of it
	}
	r.committing.Unlock()
	if err == nil {
		commit.Applied()
	}
	return err
}

func (r *shardRun) trim() {
	if inbox := r.flow.shard.inbox; inbox.IsUsed() && time.Since(r.trimmed) > trimInterval {
		r.trimmed = time.Now()
		if err := r.job.TrimShuffle(r.ctx, r.number, inbox.Start()); err != nil && r.ctx.Err() == nil {
			logging.WithError(r.log, err).Warn("could not trim the shuffle topic")
		}
	}
}

// flush returns when the shard has taken in all that its sources and its inbox have now, and has committed.
func (r *shardRun) flush(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	if inbox := r.flow.shard.inbox; inbox.IsUsed() {
		end, err := r.job.ShuffleEnd(ctx, r.number)
		if err == nil {
			err = inbox.Await(ctx, end)
		}
		if err != nil {
			return err
		}
	}
	if err := r.flow.graph.CatchUp(ctx); err != nil || r.flow.graph.Context().Err() != nil {
		return cmp.Or(err, r.flow.graph.Context().Err())
	}
	flushed := make(chan error, 1)
	select {
	case r.flushes <- flushed:
		return <-flushed
	case <-ctx.Done():
		return ctx.Err()
	}
}
