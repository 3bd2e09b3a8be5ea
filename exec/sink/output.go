// Package sink makes a connector's sink the output of a job.
//
// Batches are encoded on several goroutines, and sent in the order in which they came.
// A run begins with recovery and also ends with it, so that a job that has failed or
// been dropped leaves all that it committed published, and nothing else behind.
package sink

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/debezium"
)

// Opener returns what opens the destination for each run of a job, which fills in the request's State and Amend.
// Events, unless it is nil, makes the rows that the destination is given.
func Opener(destination connector.Sink, events *debezium.Output, request connector.SinkRequest, workers int) job.OpenOutput {
	return func(ctx context.Context, saved []byte, amend func([]byte) error) (job.Output, error) {
		o := &output{lanes: lanes{ctx: ctx, workers: workers}, destination: destination, request: request}
		o.request.State = saved
		o.request.Amend = func(state []byte) error {
			err := amend(state)
			if err == nil {
				o.request.State = state
			}
			return err
		}
		err := destination.Recover(ctx, o.request)
		if err == nil {
			o.writer, err = destination.Open(ctx, o.request)
		}
		if err != nil {
			return nil, err
		}
		o.newEncoder = encoders(o.writer.NewEncoder, events)
		return o, nil
	}
}

// encoders returns newEncoder, behind events unless that is nil.
func encoders(newEncoder func() connector.Encoder, events *debezium.Output) func() connector.Encoder {
	if events == nil {
		return newEncoder
	}
	return func() connector.Encoder { return eventEncoder{newEncoder(), events} }
}

type eventEncoder struct {
	connector.Encoder
	events *debezium.Output
}

func (e eventEncoder) Encode(b vector.Batch) error { return e.Encoder.Encode(e.events.Events(b)) }

type output struct {
	lanes
	destination connector.Sink
	// request has the State of the last checkpoint that is known to have committed.
	request connector.SinkRequest
	// inDoubt says that a later one may have.
	inDoubt bool
	writer  connector.Writer
	holding atomic.Bool
}

func (o *output) EndEpoch(uint64) error { return o.sendUntil(0) }

func (o *output) Prepare(flush bool) (job.Pending, error) {
	if err := o.sendUntil(0); err != nil {
		return nil, err
	}
	prepared, err := o.writer.Prepare(o.ctx, flush)
	o.holding.Store(o.writer.Holding())
	return &pending{output: o, prepared: prepared}, err
}

func (o *output) IsFull() bool {
	filling, ok := o.writer.(connector.Filling)
	return ok && filling.IsFull()
}

func (o *output) Interval(ofJob time.Duration) time.Duration {
	if periodic, ok := o.destination.(connector.Periodic); ok {
		return periodic.Interval(ofJob)
	}
	return ofJob
}

func (o *output) HoldsBack() bool { return o.holding.Load() }

func (o *output) IsImmediate() bool {
	_, is := o.destination.(connector.Immediate)
	_, isReplaceable := o.destination.(connector.Replaceable)
	return is && !isReplaceable
}

func (o *output) Close() error {
	o.Wait()
	err := o.writer.Close()
	if o.inDoubt {
		return err
	}
	return errors.Join(err, o.destination.Recover(context.WithoutCancel(o.ctx), o.request))
}

type pending struct {
	output   *output
	prepared connector.Prepared
	state    []byte
}

func (p *pending) Stage() (_ []byte, err error) {
	p.state, err = p.prepared.Sync(p.output.ctx)
	p.output.inDoubt = err == nil
	return p.state, err
}

func (p *pending) Publish() error {
	p.output.request.State, p.output.inDoubt = p.state, false
	return p.prepared.Publish(p.output.ctx)
}
