package shuffle

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// position is how far an edge has been read. Every parcel that ends before seen has been delivered, and no other starts before from.
// It is stored as varints, followed by the watermark of each sender.
type position struct{ from, seen int64 }

// parcel is a dataflow.Piece. One without records only tells of a position.
type parcel struct {
	header
	records []*kgo.Record
	after   position
	isHurry bool
}

// Receiver is the dataflow.Source of one edge in one shard.
type Receiver struct {
	inbox   *Inbox
	scope   state.Scope
	columns []types.Type
	parcels chan *parcel
	hurry   chan struct{}

	// gathering has the records so far of each sender's next parcel. It and delivered are the inbox's.
	gathering [][]*kgo.Record
	delivered position

	// watermarks are by sender. They belong to Finish, and the inbox's lock guards the two positions.
	watermarks          []int64
	finished, committed position
}

// Receive adds the edge with the given ID, as its checkpoint has it.
func (in *Inbox) Receive(id int, columns []types.Type, senders int, scope state.Scope) (*Receiver, error) {
	const queued = 4
	r := &Receiver{
		inbox: in, scope: scope, columns: columns, parcels: make(chan *parcel, queued), hurry: make(chan struct{}, 1),
		gathering: make([][]*kgo.Record, senders), watermarks: slices.Repeat([]int64{dataflow.StartOfTime}, senders),
	}
	err := scope.Restore(func(_, value []byte) error {
		numbers := readNumbers(value)
		if len(numbers) != 2+senders {
			return damaged(nil)
		}
		r.committed, r.watermarks = position{numbers[0], numbers[1]}, numbers[2:]
		return nil
	})
	r.delivered, r.finished, in.receivers[int64(id)] = r.committed, r.committed, r
	r.parcels <- &parcel{after: r.committed} // which restores the watermark before any row comes
	return r, err
}

// Offset returns the one after all that the last checkpoint has taken in.
func (r *Receiver) Offset() int64 { return r.committed.seen }

func (r *Receiver) gather(ctx context.Context, h header, record *kgo.Record) error {
	records := append(r.gathering[h.sender], record) //nolint:gocritic // it goes back there, or on
	if h.flags&moreToCome != 0 {
		r.gathering[h.sender] = records
		return nil
	}
	r.gathering[h.sender] = nil
	return r.deliver(ctx, &parcel{header: h, records: records}, record.Offset+1)
}

// deliver passes on a parcel that ends before seen, unless an earlier run has.
func (r *Receiver) deliver(ctx context.Context, p *parcel, seen int64) error {
	if seen <= r.delivered.seen {
		return nil
	}
	p.after = position{seen, seen}
	for _, records := range r.gathering {
		if len(records) > 0 {
			p.after.from = min(p.after.from, records[0].Offset)
		}
	}
	r.delivered = p.after
	select {
	case r.parcels <- p:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Next implements dataflow.Source.
func (r *Receiver) Next(ctx context.Context) (dataflow.Piece, error) {
	select {
	case p := <-r.parcels:
		return p, nil
	case <-r.hurry:
		return &parcel{isHurry: true}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Read pushes the rows of a piece.
func (r *Receiver) Read(piece dataflow.Piece, push func(vector.Batch) error) error {
	for _, record := range piece.(*parcel).records {
		for data := record.Value; len(data) > 0; {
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
	}
	return nil
}

// Finish implements dataflow.Source.
func (r *Receiver) Finish(piece dataflow.Piece) (dataflow.Progress, error) {
	p := piece.(*parcel)
	if p.records != nil {
		r.watermarks[p.sender] = max(r.watermarks[p.sender], p.watermark)
	}
	if !p.isHurry {
		r.inbox.update(func() { r.finished = p.after })
	}
	return dataflow.Progress{Watermark: slices.Min(r.watermarks), CaughtUp: p.isHurry, Moved: p.records != nil}, nil
}

// Hurry implements dataflow.Source. It is answered at once: whoever needs the input that exists now has Inbox.Await.
func (r *Receiver) Hurry() {
	select {
	case r.hurry <- struct{}{}:
	default:
	}
}

// Checkpoint implements dataflow.Source.
func (r *Receiver) Checkpoint(w state.Writer) {
	at := r.finished
	r.scope.Put(w, nil, appendNumbers(appendNumbers(nil, at.from, at.seen), r.watermarks...))
	w.AfterCommit(func() { r.inbox.update(func() { r.committed = at }) })
}

// Stop implements dataflow.Source.
func (*Receiver) Stop(bool) {}

// Close implements dataflow.Source.
func (*Receiver) Close() error { return nil }
