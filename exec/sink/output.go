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

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
)

// smallBatch is the number of rows below which encoding costs less than handing it over.
const smallBatch = 64

// Opener returns what opens the destination for each run of a job, which fills in the request's State and Amend.
func Opener(destination connector.Sink, request connector.SinkRequest, workers int) job.OpenOutput {
	return func(ctx context.Context, saved []byte, amend func([]byte) error) (job.Output, error) {
		o := &output{ctx: ctx, destination: destination, request: request, workers: workers}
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
		return o, nil
	}
}

type output struct {
	ctx         context.Context
	destination connector.Sink
	// request has the State of the last checkpoint that is known to have committed.
	request connector.SinkRequest
	// inDoubt says that a later one may have.
	inDoubt bool
	writer  connector.Writer
	holding atomic.Bool

	workers    int
	busy, idle []*lane // busy is in the order of the stream
}

// lane is an encoder, and the outcome of its batch.
type lane struct {
	connector.Encoder
	encoded chan error
}

func (l *lane) encode(b vector.Batch) {
	var err error
	defer func() { l.encoded <- err }()
	defer sqlerr.Recover(&err)
	err = l.Encode(b)
}

func (o *output) Push(b vector.Batch) error {
	if len(o.idle) == 0 {
		o.idle = append(o.idle, &lane{o.writer.NewEncoder(), make(chan error, 1)})
	}
	l := o.idle[len(o.idle)-1]
	o.idle, o.busy = o.idle[:len(o.idle)-1], append(o.busy, l)
	if b.Len < smallBatch || o.workers == 1 {
		l.encode(b)
		return o.sendUntil(0)
	}
	go l.encode(b)
	return o.sendUntil(o.workers)
}

// sendUntil sends the oldest batches, until no more than the given number are left.
func (o *output) sendUntil(left int) error {
	for len(o.busy) > left {
		l := o.busy[0]
		o.busy, o.idle = o.busy[1:], append(o.idle, l)
		if err := <-l.encoded; err != nil {
			return err
		}
		if err := l.Send(o.ctx); err != nil {
			return err
		}
	}
	return nil
}

func (*output) Advance(int64) error { return nil }

func (o *output) EndEpoch(uint64) error { return o.sendUntil(0) }

func (o *output) Prepare(flush bool) (job.Pending, error) {
	if err := o.sendUntil(0); err != nil {
		return nil, err
	}
	prepared, err := o.writer.Prepare(o.ctx, flush)
	o.holding.Store(o.writer.Holding())
	return &pending{output: o, prepared: prepared}, err
}

func (o *output) HoldsBack() bool { return o.holding.Load() }

func (o *output) IsImmediate() bool {
	_, is := o.destination.(connector.Immediate)
	return is
}

func (o *output) Close() error {
	for _, l := range o.busy {
		<-l.encoded
	}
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
