package shuffle

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Inbox hands the records of a shard's partition to the receivers of its edges.
type Inbox struct {
	receivers map[int64]*Receiver
	// sources has the sources whose shards tell each other of their watermarks.
	sources map[int64]*Siblings
	// began is the end that the partition had before anything of this run.
	began int64

	mu sync.Mutex
	// next is the offset after all that has been handed out.
	next int64
	// moved is closed when a receiver has got further.
	moved chan struct{}
}

// NewInbox returns one without receivers, for a partition that has the given end now.
func NewInbox(end int64) *Inbox {
	return &Inbox{began: end, next: end, receivers: map[int64]*Receiver{}, sources: map[int64]*Siblings{}, moved: make(chan struct{})}
}

// IsUsed reports whether anything is ever sent to the shard.
func (in *Inbox) IsUsed() bool { return len(in.receivers)+len(in.sources) > 0 }

// Start returns the offset from which the last checkpoint that has committed needs the partition.
func (in *Inbox) Start() int64 {
	return in.least(func(r *Receiver) int64 { return r.committed.from })
}

// Cut adds what the shard has to tell the other shards of its sources.
func (in *Inbox) Cut(into *Cut) {
	for _, siblings := range in.sources {
		siblings.Cut(into)
	}
}

func (in *Inbox) least(of func(*Receiver) int64) int64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	least := in.next
	for _, r := range in.receivers {
		least = min(least, of(r))
	}
	return least
}

// Await returns when every parcel that ends before an offset has been sent on.
func (in *Inbox) Await(ctx context.Context, offset int64) error {
	for {
		in.mu.Lock()
		moved := in.moved
		in.mu.Unlock()
		if in.least(func(r *Receiver) int64 { return r.finished.seen }) >= offset {
			return nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (in *Inbox) update(change func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change()
	close(in.moved)
	in.moved = make(chan struct{})
}

// Run hands out what next returns, which is the partition from Start on, until that fails.
func (in *Inbox) Run(ctx context.Context, next func(context.Context) ([]*kgo.Record, error)) error {
	for {
		records, err := next(ctx)
		if err != nil {
			return err
		}
		for _, record := range records {
			if err := in.take(ctx, record); err != nil {
				return err
			}
		}
		if len(records) == 0 {
			continue
		}
		seen := records[len(records)-1].Offset + 1
		in.update(func() { in.next = max(in.next, seen) })
		// An edge that gets nothing must move on too, or the partition could never be trimmed.
		for _, r := range in.receivers {
			if err := r.deliver(ctx, &parcel{}, seen); err != nil {
				return err
			}
		}
	}
}

func (in *Inbox) take(ctx context.Context, record *kgo.Record) error {
	if record.Attrs.IsControl() {
		return nil
	}
	h, err := decodeHeader(record.Key)
	if err != nil {
		return err
	}
	if siblings := in.sources[h.edge]; siblings != nil && record.Offset < in.began {
		return nil
	} else if siblings != nil {
		return siblings.hear(h)
	}
	r := in.receivers[h.edge]
	if r == nil || h.sender < 0 || int(h.sender) >= len(r.gathering) {
		return damaged(nil)
	}
	return r.gather(ctx, h, record)
}
