package shuffle

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// parcel is a record as a dataflow.Piece. A nil one only tells of the watermark.
type parcel struct {
	header
	batches []byte
}

// Receiver is the dataflow.Source of one edge in one shard. Its state is the watermark of each sender, as varints.
type Receiver struct {
	inbox   *Inbox
	scope   state.Scope
	columns []types.Type
	parcels chan *parcel
	// backlog is nil if its records are delivered as they come.
	backlog *backlog
	// feed is nil unless it reads a view. Its senders are then the feed's from the one numbered first.
	feed  *feed
	first int

	// watermarks is by sender. Its values belong to the dataflow.
	watermarks []int64
}

func (in *Inbox) addReceiver(id int, columns []types.Type, senders int, scope state.Scope) (*Receiver, error) {
	const queued = 16
	r := &Receiver{
		inbox: in, scope: scope, columns: columns, parcels: make(chan *parcel, queued),
		watermarks: slices.Repeat([]int64{dataflow.StartOfTime}, senders),
	}
	in.receivers[int64(id)] = r
	in.unfinished++
	r.parcels <- nil // which restores the watermark before any row comes
	return r, scope.Restore(func(_, value []byte) error {
		if r.watermarks = readNumbers(value); len(r.watermarks) != senders {
			return damaged(nil)
		}
		return nil
	})
}

func (r *Receiver) deliver(ctx context.Context, p *parcel) error {
	r.inbox.mu.Update(func() { r.inbox.unfinished++ })
	if !dataflow.Put(nil, r.parcels, p, ctx.Done()) {
		return ctx.Err()
	}
	return nil
}

// Options returns how it runs. A full outbox does not hold back what is paced.
func (*Receiver) Options() dataflow.SourceOptions {
	return dataflow.SourceOptions{Workers: 1, Paced: true}
}

// Next implements dataflow.Source.
func (r *Receiver) Next(ctx context.Context) (dataflow.Piece, error) {
	select {
	case p := <-r.parcels:
		return p, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Read pushes the rows of a piece.
func (r *Receiver) Read(piece dataflow.Piece, push func(vector.Batch) error) error {
	p := piece.(*parcel)
	if p == nil {
		return nil
	}
	for data := p.batches; len(data) > 0; {
		b, rest, err := vector.ReadBuffers(r.columns, data)
		if err != nil {
			return damaged(err)
		}
		if data = rest; b.Len > 0 {
			if err := push(b); err != nil {
				return err
			}
		}
	}
	return nil
}

// Finish implements dataflow.Source.
func (r *Receiver) Finish(piece dataflow.Piece) (dataflow.Progress, error) {
	p := piece.(*parcel)
	if p != nil {
		r.watermarks[p.sender] = max(r.watermarks[p.sender], p.watermark)
	}
	r.inbox.mu.Update(func() { r.inbox.unfinished-- })
	return dataflow.Progress{Watermark: slices.Min(r.watermarks), Moved: p != nil}, nil
}

// Checkpoint implements dataflow.Source.
func (r *Receiver) Checkpoint(w state.Writer) {
	r.scope.Put(w, nil, appendNumbers(nil, r.watermarks...))
}

// Hurry implements dataflow.Source.
func (*Receiver) Hurry() {}

// Stop implements dataflow.Source.
func (*Receiver) Stop(bool) {}

// Close implements dataflow.Source.
func (*Receiver) Close() error { return nil }
