package sink

import (
	"context"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
)

// smallBatch is the number of rows below which encoding costs less than handing it over.
const smallBatch = 64

// lanes encodes batches on several goroutines, and sends them in order.
type lanes struct {
	ctx        context.Context
	newEncoder func() connector.Encoder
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

// Push takes the next batch of the stream.
func (o *lanes) Push(b vector.Batch) error {
	if len(o.idle) == 0 {
		o.idle = append(o.idle, &lane{o.newEncoder(), make(chan error, 1)})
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
func (o *lanes) sendUntil(left int) error {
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

// Advance ignores a watermark.
func (*lanes) Advance(int64) error { return nil }

// Wait returns when no batch is being encoded any more. Nothing is sent after it.
func (o *lanes) Wait() {
	for _, l := range o.busy {
		<-l.encoded
	}
	o.busy = nil
}
