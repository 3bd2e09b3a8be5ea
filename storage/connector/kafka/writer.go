package kafka

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/message"
)

const (
	// partBytes of messages fill a transaction, so that it ends well within its timeout.
	partBytes = 16 << 20
	// fullBytes of compressed messages call for a checkpoint, and a part of up to inlineBytes goes into the checkpoint itself.
	fullBytes, inlineBytes = 16 << 20, 64 << 10
	// recordOverhead covers what a record batch of one message has besides its key and value.
	recordOverhead = 128

	tooLargeHint = "Raise the topic's max.message.bytes, and resume the sink."
)

// writer implements connector.Writer. It only gathers messages; its checkpoints write them.
type writer struct {
	sink     *sink
	ctx      context.Context
	request  connector.SinkRequest
	producer *producer
	// ledger is that of the last checkpoint, to whose methods it belongs.
	ledger ledger
	// published is closed once the last checkpoint has been written to Kafka. It is nil before the first.
	published chan struct{}

	parts []part
	// open is the part that is being filled, and inOpen the size of its messages. staged is the size of all parts.
	open           []byte
	inOpen, staged int
}

func (w *writer) NewEncoder() connector.Encoder { return &encoder{writer: w} }

// IsFull implements connector.Filling.
func (w *writer) IsFull() bool { return w.staged >= fullBytes }

func (*writer) Holding() bool { return false }

func (w *writer) Close() error {
	w.producer.Close()
	return nil
}

func (w *writer) stage(ctx context.Context, block []byte, messageBytes int) error {
	// This is the backpressure: no checkpoint can take these messages before the last one is done.
	if w.IsFull() && w.published != nil {
		select {
		case <-w.published:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w.open, w.inOpen, w.staged = kbin.AppendVarintBytes(w.open, block), w.inOpen+messageBytes, w.staged+len(block)
	if w.inOpen >= partBytes {
		return w.closePart()
	}
	return nil
}

func (w *writer) closePart() (err error) {
	var closed part
	if len(w.open) > inlineBytes {
		closed, err = outboxOf(w.request).add(w.open)
	} else {
		closed.Data = slices.Clone(w.open)
	}
	w.parts, w.open, w.inOpen = append(w.parts, closed), w.open[:0], 0
	return err
}

func (w *writer) Prepare(_ context.Context, flush bool) (_ connector.Prepared, err error) {
	if len(w.open) > 0 {
		err = w.closePart()
	}
	prepared := &checkpoint{writer: w, parts: w.parts, flush: flush, published: make(chan struct{})}
	w.parts, w.staged, w.published = nil, 0, prepared.published
	return prepared, err
}

// checkpoint implements connector.Prepared.
type checkpoint struct {
	writer    *writer
	parts     []part
	flush     bool
	published chan struct{}
}

func (c *checkpoint) Sync(context.Context) ([]byte, error) {
	l := &c.writer.ledger
	l.Parts, l.Token, l.StagedAt, c.parts = c.parts, rand.Text(), time.Now(), nil
	return l.encode(), outboxOf(c.writer.request).sync(l.Parts)
}

func (c *checkpoint) Publish(ctx context.Context) error {
	defer close(c.published)
	w := c.writer
	if len(w.ledger.Parts) == 0 {
		return nil
	}
	return w.producer.publish(ctx, &w.ledger, w.request, c.flush)
}

// encoder implements connector.Encoder.
type encoder struct {
	writer       *writer
	keys, values message.Encoder
	// key and value are one message's, messages the batch's, and block those compressed.
	key, value, messages, block []byte
}

func (e *encoder) prepare() (err error) {
	w := e.writer
	if w.sink.keys != nil {
		if e.keys, err = w.sink.keys.NewMessageEncoder(w.ctx, w.request.Zone); err != nil {
			return err
		}
		e.key = []byte{}
	}
	e.value = []byte{} // nil would be a tombstone
	e.values, err = w.sink.values.NewMessageEncoder(w.ctx, w.request.Zone)
	return err
}

// each visits the message of each row. The slices are valid only meanwhile.
func (e *encoder) each(b vector.Batch, visit func(key, value []byte)) (err error) {
	if e.values == nil {
		if err := e.prepare(); err != nil {
			return err
		}
	}
	s, limit := e.writer.sink, int(e.writer.producer.maxMessageBytes.Load())
	e.values.Reset(vector.Batch{Columns: b.Columns[:s.valueColumns], Len: b.Len})
	if e.keys != nil {
		e.keys.Reset(vector.Batch{Columns: b.Pick(s.keyColumns).Columns, Len: b.Len})
	}
	for row := range b.Len {
		if e.keys != nil {
			if e.key, err = e.keys.AppendMessage(e.key[:0], row); err != nil {
				return err
			}
		}
		var value []byte
		if b.Weights.At(row) > 0 {
			if e.value, err = e.values.AppendMessage(e.value[:0], row); err != nil {
				return err
			}
			value = e.value
		}
		// A message that the topic would refuse must not get into a checkpoint, from which nothing could remove it.
		if size := len(e.key) + len(value); size+recordOverhead > limit {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a message of %d bytes is too large for %s, which takes %d", size, s.cluster, limit-recordOverhead).
				WithHint(tooLargeHint)
		}
		visit(e.key, value)
	}
	return nil
}

func (e *encoder) Encode(b vector.Batch) error {
	e.messages = e.messages[:0]
	if err := e.each(b, func(key, value []byte) {
		e.messages = kbin.AppendVarintBytes(kbin.AppendVarintBytes(e.messages, key), value)
	}); err != nil {
		return err
	}
	bound := s2.MaxEncodedLen(len(e.messages))
	if bound < 0 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a batch of %d bytes of messages is too large", len(e.messages))
	}
	e.block = s2.Encode(slices.Grow(e.block[:0], bound), e.messages)
	return nil
}

func (e *encoder) Send(ctx context.Context) error {
	if len(e.messages) == 0 {
		return nil
	}
	return e.writer.stage(ctx, e.block, len(e.messages))
}
