package exec

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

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

// shardMark is what a shard's checkpoint has besides its state. It is stored as JSON, under the shard's prefix of kv.SpaceJobs.
type shardMark struct {
	Position shuffle.Position `json:"position"`
	Pins     []catalog.Pin    `json:"pins"`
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

	// marking guards the mark's origins.
	marking sync.Mutex
	mark    shardMark

	wanted *wantedRound
	// ended is closed, after err is set, when the dataflow has stopped.
	ended       chan struct{}
	err         error
	checkpoints uint64
	trimmed     time.Time
	trimmedTo   int64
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
	return r.job.member.engine.store.Scan(r.copy.Prefix(kv.SpaceJobs), func(_, value []byte) error { return json.Unmarshal(value, &r.mark) })
}

// origin is job.Job.Origin for a shard.
func (r *shardRun) origin(source string, proposed []byte) ([]byte, error) {
	if input, ok := r.record.Job.Spread.Inputs[source]; ok {
		return input.Origin, nil
	}
	r.marking.Lock()
	defer r.marking.Unlock()
	if r.mark.Origins[source] == nil && proposed != nil {
		if r.mark.Origins == nil {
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
	return r.commitMark(cluster.NewRecords(r.spill()))
}

// commitMark commits the mark and some records, while no rows flow.
func (r *shardRun) commitMark(records *cluster.Records) error {
	commit, batch := r.claim.NewCommit(r.ctx, r.spill()), r.job.member.engine.store.NewBatch()
	defer commit.Close()
	commit.Records = records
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
	mark, _ := json.Marshal(r.mark) // it has only numbers and text
	batch.Set(r.copy.Prefix(kv.SpaceJobs), mark)
}

func (r *shardRun) flowUntilStopped(cancel func()) (err error) {
	if r.state, err = state.OpenJob(r.job.member.engine.store, r.copy.ID); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, r.state.Close()) }()
	r.wanted = newWantedRound()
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
	r.flow.graph.Gate(r.record.Job.Spread.Paused)
	wait, err := r.flow.startShard()
	if err != nil {
		return err
	}
	r.ended, r.trimmed = make(chan struct{}), time.Now()
	go func() {
		defer close(r.ended)
		r.err = r.flow.waitReporting(wait)
	}()
	defer func() {
		cancel()
		<-r.ended
		r.flow.shard.outbox.Close()
		r.forgetRows()
	}()
	r.update(func(now *shardStatus) {
		now.record, now.run, now.fault, now.mark = r.record, r, nil, shardMark{Pins: r.mark.Pins, Since: r.mark.Since}
	})
	return r.takeCheckpoints()
}

// ending returns why a dataflow has stopped, which none does of itself.
func (r *shardRun) ending() error {
	return cmp.Or[error](r.err, r.ctx.Err(), sqlerr.New(sqlerr.InternalError, "the dataflow of a shard has ended"))
}

// commit calls write, which commits a checkpoint and then puts it in the copy.
func (r *shardRun) commit(commit *cluster.Commit, write func() error) error {
	r.committing.Lock()
	err := write()
	r.update(func(now *shardStatus) {
		if now.round = r.mark.Position.Round; err != nil {
			now.record = nil // the copy may have a part of it
		}
	})
	r.committing.Unlock()
	if err == nil {
		commit.Applied()
	}
	return err
}
