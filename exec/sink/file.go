package sink

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector/stdout"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/debezium"
)

// File is the dataflow.Sink that writes a query's rows as one file. The caller calls Wait last.
type File struct {
	// mu lets FlushIfQuiet run beside the flow.
	mu sync.Mutex
	lanes
	stream *stdout.Stream
	// seen is what Rows was at the last FlushIfQuiet.
	seen int64
	// failure is the first, after which nothing more may be written.
	failure error
	// Rows counts those that it has taken.
	Rows int64
}

// NewFile begins a file of the given format. Events, unless it is nil, makes the rows that are written.
func NewFile(ctx context.Context, output format.Output, events *debezium.Output, to io.Writer, zone *time.Location, workers int) *File {
	stream := stdout.NewStream(output, to, zone)
	return &File{stream: stream, lanes: lanes{ctx: ctx, workers: workers, newEncoder: encoders(stream.NewEncoder, events)}}
}

// Push implements dataflow.Sink.
func (f *File) Push(b vector.Batch) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.Rows += int64(b.Len); f.failure == nil {
		f.failure = f.lanes.Push(b)
	}
	return f.failure
}

// Barrier passes on the rows so far, so that a reader of a live query gets them as they come.
func (f *File) Barrier(dataflow.Barrier) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.flush()
}

// FlushIfQuiet passes on the rows so far, unless so many have come since its last call that more will push them out.
// It is for a query that has no barriers, and may wait long for its input.
func (f *File) FlushIfQuiet() error {
	const many = 10_000
	f.mu.Lock()
	defer f.mu.Unlock()
	recent := f.Rows - f.seen
	if f.seen = f.Rows; recent >= many {
		return nil
	}
	return f.flush()
}

func (f *File) flush() error {
	if f.failure == nil {
		f.failure = f.sendUntil(0)
	}
	if f.failure == nil {
		f.failure = f.stream.Flush()
	}
	return f.failure
}

// Finish writes the rest of the file.
func (f *File) Finish() error {
	if err := f.sendUntil(0); err != nil {
		return err
	}
	return f.stream.Finish()
}
