package shuffle

import (
	"bytes"
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// backlog has the records of some edges that have come before their time. The inbox's lock guards it.
type backlog struct {
	// taken is the last round that has been let through.
	taken     int64
	stretches []stretch
}

// stretch is those of a backlog's records from one offset to another. None is of a later round than its own.
type stretch struct {
	round, first, last, bytes int64
	// parcels is nil if they did not fit in memory, and are to be read again.
	parcels []*parcel
}

// hold adds a record, unless an earlier run has taken it in.
func (in *Inbox) hold(b *backlog, h header, record *kgo.Record) {
	if h.round <= b.taken {
		return
	}
	if n := len(b.stretches); n == 0 || b.stretches[n-1].round < h.round {
		b.stretches = append(b.stretches, stretch{round: h.round, first: record.Offset, parcels: []*parcel{}})
	}
	s, size := &b.stretches[len(b.stretches)-1], int64(len(record.Key)+len(record.Value))
	s.last, s.bytes = record.Offset, s.bytes+size
	if s.parcels == nil {
		return
	}
	// The value would keep all that was fetched with it.
	if s.parcels, in.held = append(s.parcels, &parcel{h, bytes.Clone(record.Value)}), in.held+size; in.held > 2*in.RoundBytes {
		s.parcels, in.held = nil, in.held-s.bytes
	}
}

// release delivers what a backlog has of the rounds up to the given one.
func (in *Inbox) release(ctx context.Context, b *backlog, round int64) error {
	var due []stretch
	in.mu.Update(func() {
		for b.taken = max(b.taken, round); len(b.stretches) > 0 && b.stretches[0].round <= round; b.stretches = b.stretches[1:] {
			if due = append(due, b.stretches[0]); b.stretches[0].parcels != nil {
				in.held, b.stretches[0].parcels = in.held-b.stretches[0].bytes, nil
			}
		}
	})
	for _, s := range due {
		if s.parcels == nil {
			return in.reread(ctx, b, s.first, due[len(due)-1].last)
		}
		for _, p := range s.parcels {
			if err := in.receivers[p.edge].deliver(ctx, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *Inbox) reread(ctx context.Context, b *backlog, first, last int64) error {
	return in.read(ctx, first, last+1, func(h header, record *kgo.Record) error {
		if r := in.receivers[h.edge]; r != nil && r.backlog == b && h.flags&isSeal == 0 {
			return r.deliver(ctx, &parcel{h, record.Value})
		}
		return nil
	}, func(int64) {})
}
