package table

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/millrace-sql/millrace/storage/connector"
)

// Feed is a queue of one relation's changes for one live reader. Adding never
// blocks, so the writer calls Drain to bound it.
type Feed struct {
	mu      sync.Mutex
	events  []connector.Event
	backlog int
	end     error
	// changed, which a waiter makes, is closed when any of the above changes.
	changed chan struct{}
}

// eventBytes is what an event counts for beyond its rows. It also bounds how many epochs a reader can lag.
const eventBytes = 4 << 10

func weight(event connector.Event) int {
	if rows, ok := event.Chunk.(*Rows); ok {
		return eventBytes + rows.bytes
	}
	return eventBytes
}

// Change adds rows.
func (f *Feed) Change(rows *Rows) { f.add(connector.Event{Kind: connector.PartitionData, Chunk: rows}) }

// EndEpoch says that the changes so far complete an epoch.
func (f *Feed) EndEpoch(epoch uint64) {
	f.add(connector.Event{Kind: connector.EpochEnded, Epoch: epoch})
}

// Advance passes on the watermark of a view's job.
func (f *Feed) Advance(watermark int64) {
	f.add(connector.Event{Kind: connector.WatermarkReached, Watermark: watermark})
}

func (f *Feed) add(event connector.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.end == nil {
		f.events, f.backlog = append(f.events, event), f.backlog+weight(event)
		f.notify()
	}
}

// End closes the feed. With io.EOF, the reader first gets what is queued; with any other error, it does not.
func (f *Feed) End(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.end == nil {
		f.end = err
	}
	if err != io.EOF { //nolint:errorlint // an error that wraps EOF is no clean end
		f.events, f.backlog = nil, 0
	}
	f.notify()
}

// Drain returns when at most limit bytes are queued.
func (f *Feed) Drain(ctx context.Context, limit int) error {
	return f.await(ctx, func() bool { return f.backlog <= limit })
}

func (f *Feed) next(ctx context.Context) (event connector.Event, err error) {
	waited := f.await(ctx, func() bool {
		if len(f.events) == 0 {
			err = f.end
			return err != nil
		}
		event, f.events[0] = f.events[0], connector.Event{}
		f.events, f.backlog = f.events[1:], f.backlog-weight(event)
		f.notify()
		return true
	})
	return event, cmp.Or(waited, err)
}

// await calls done, under the lock, until it returns true.
func (f *Feed) await(ctx context.Context, done func() bool) error {
	for {
		f.mu.Lock()
		if done() {
			f.mu.Unlock()
			return nil
		}
		if f.changed == nil {
			f.changed = make(chan struct{})
		}
		changed := f.changed
		f.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *Feed) notify() {
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}
