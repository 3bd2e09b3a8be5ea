package shuffle

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Lane gathers what one stage of a shard gives between two checkpoints.
type Lane interface {
	// Push returns about how much more memory the lane takes.
	Push(b vector.Batch) (bytes int, _ error)
	Advance(watermark int64)
	// Cut hands over all that it has.
	Cut(into *Cut)
}

// Cut is what a shard's stages have given before one checkpoint.
type Cut struct {
	Records  []*kgo.Record
	Shuffled Traffic
	// Changes is nil unless the shard has rows of a view.
	Changes *Changes
	// Done is closed by whoever commits it.
	Done chan struct{}
}

// Outbox is the dataflow.Operator in which all of a shard's stages end, with a lane for each.
// Nothing leaves before its checkpoint, so no transaction is open for longer than it takes to write.
type Outbox struct {
	ctx   context.Context
	lanes []Lane
	// Full is signalled when a checkpoint is wanted before its time, and Cuts gets the outcome of each.
	Full chan struct{}
	Cuts chan *Cut

	bytes, fullBytes int
	// committed is closed once the last cut has left memory.
	committed chan struct{}
}

// NewOutbox returns an outbox that asks for a checkpoint at fullBytes, until ctx ends. It holds all that comes before the barrier.
func NewOutbox(ctx context.Context, lanes []Lane, fullBytes int) *Outbox {
	o := &Outbox{ctx: ctx, lanes: lanes, fullBytes: fullBytes, Full: make(chan struct{}, 1), Cuts: make(chan *Cut, 1), committed: make(chan struct{})}
	close(o.committed)
	return o
}

// Push implements dataflow.Operator.
func (o *Outbox) Push(input int, b vector.Batch) error {
	bytes, err := o.lanes[input].Push(b)
	wasFull := o.bytes >= o.fullBytes
	if o.bytes += bytes; err != nil || wasFull || o.bytes < o.fullBytes {
		return err
	}
	// This is the backpressure: no checkpoint can take these rows before the last one is done.
	select {
	case <-o.committed:
	case <-o.ctx.Done():
		return o.ctx.Err()
	}
	select {
	case o.Full <- struct{}{}:
	default:
	}
	return nil
}

// Advance implements dataflow.Operator.
func (o *Outbox) Advance(input int, watermark int64) error {
	o.lanes[input].Advance(watermark)
	return nil
}

// Barrier implements dataflow.Operator.
func (o *Outbox) Barrier(b dataflow.Barrier) error {
	if b.State == nil {
		return nil
	}
	cut := &Cut{Done: make(chan struct{})}
	for _, lane := range o.lanes {
		lane.Cut(cut)
	}
	o.bytes, o.committed = 0, cut.Done
	o.Cuts <- cut
	return nil
}
