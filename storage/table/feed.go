package table

import (
	"cmp"
	"context"
	"io"

	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/connector"
)

// Feed is a queue of one relation's changes for one live reader. Adding never
// blocks, so the writer calls Drain to bound it.
type Feed struct {
	mu      wait.Mutex
	events  []connector.Event
	backlog int
	end     error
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
		f.mu.Notify()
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
	f.mu.Notify()
}

// Drain returns when at most limit bytes are queued.
func (f *Feed) Drain(ctx context.Context, limit int) error {
	return f.mu.Await(ctx, func() bool { return f.backlog <= limit })
}

func (f *Feed) next(ctx context.Context) (event connector.Event, err error) {
	waited := f.mu.Await(ctx, func() bool {
		if len(f.events) == 0 {
			err = f.end
			return err != nil
		}
		event, f.events[0] = f.events[0], connector.Event{}
		f.events, f.backlog = f.events[1:], f.backlog-weight(event)
		f.mu.Notify()
		return true
	})
	return event, cmp.Or(waited, err)
}
