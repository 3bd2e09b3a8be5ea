package nexmark

import (
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/connector"
)

const (
	maxChunkRows = 4096
	// burstEvents is how many events an endless source without a rate has at a time.
	burstEvents = 1 << 20
	// A paced reader looks at the clock neither more nor less often than this.
	minWait, maxWait = 10 * time.Millisecond, 100 * time.Millisecond
)

// span is a chunk: the rows of a table from first up to end.
type span struct{ first, end int64 }

// reader has one partition, named after the table.
type reader struct {
	*source
	generator *generator
	wanted    []declared
	chunkRows int64

	// next is the first row that is not in a chunk yet. Those before available exist now.
	next, available, end int64
	// The event numbered firstEvent is due at openedAt.
	firstEvent int64
	openedAt   time.Time

	opened, caughtUp, ended bool
}

func newReader(s *source, request connector.Request, next int64) *reader {
	r := &reader{
		source: s, generator: newGenerator(s.seed, s.rate), chunkRows: maxChunkRows,
		next: next, available: next, end: math.MaxInt64, openedAt: time.Now(),
	}
	for _, i := range request.Columns {
		r.wanted = append(r.wanted, s.columns[i])
	}
	if request.ChunkBytes > 0 {
		r.chunkRows = int64(min(max(request.ChunkBytes/s.table.rowBytes, 1), maxChunkRows))
	}
	if next > 0 {
		r.firstEvent = s.table.event(next - 1)
	}
	if s.events != endless {
		if r.end = s.table.rowsBefore(s.events); !request.Live || !s.realTime {
			r.available = r.end
		}
	}
	return r
}

func (r *reader) Next(ctx context.Context) (connector.Event, error) {
	event := connector.Event{Partition: r.table.name}
	if r.caughtUp {
		if err := r.await(ctx); err != nil {
			return event, err
		}
	}
	switch r.caughtUp = false; {
	case !r.opened:
		r.opened, event.Kind, event.LinesBefore = true, connector.PartitionOpened, r.next
	case r.next < r.available:
		chunk := span{r.next, min(r.next+r.chunkRows, r.available)}
		r.next, event.Kind, event.Chunk, event.Position = chunk.end, connector.PartitionData, chunk, strconv.AppendInt(nil, chunk.end, 10)
		event.AsOf = r.givenAsOf()
	case r.next < r.end:
		r.caughtUp, event = true, connector.Event{Kind: connector.CaughtUp, AsOf: r.givenAsOf()}
	case !r.ended:
		r.ended, event.Kind = true, connector.PartitionEnded
	default:
		return event, io.EOF
	}
	return event, nil
}

// await gives more rows the time to fall due, and makes available those that have.
func (r *reader) await(ctx context.Context) error {
	if !r.realTime {
		r.available = r.table.rowsBefore(r.table.event(r.next) + burstEvents)
		return ctx.Err()
	}
	if err := wait.Sleep(ctx, min(max(time.Until(r.nextDue()), minWait), maxWait)); err != nil {
		return err
	}
	r.available = r.rowsDue()
	return nil
}

// nextDue returns when the next row of a source with a rate comes to exist.
func (r *reader) nextDue() time.Time {
	return r.openedAt.Add(time.Duration(scale(r.table.event(r.next)-r.firstEvent, int64(time.Second), r.rate)))
}

// rowsDue returns how many rows exist now. Any goroutine may call it.
func (r *reader) rowsDue() int64 {
	if !r.realTime {
		return r.end
	}
	lastDue := r.firstEvent + scale(int64(time.Since(r.openedAt)), r.rate, int64(time.Second))
	return min(r.table.rowsBefore(lastDue+1), r.end)
}

func (*reader) Close() error { return nil }

func (r *reader) NewDecoder() connector.Decoder { return &decoder{reader: r} }

type decoder struct {
	*reader
	numbers []int64 // of the events in the chunk
}

func (d *decoder) Decode(chunk connector.Chunk) (connector.Decoded, error) {
	rows := chunk.(span)
	d.numbers = d.numbers[:0]
	for row := rows.first; row < rows.end; row++ {
		d.numbers = append(d.numbers, d.table.event(row))
	}
	batch := vector.Batch{Len: len(d.numbers), Columns: make([]*vector.Vector, len(d.wanted))}
	for i, c := range d.wanted {
		var err error
		if batch.Columns[i], err = builtin.Convert(c.generate(d.generator, d.numbers), c.as); err != nil {
			return connector.Decoded{}, err
		}
	}
	locate := func(row int) (int, string) { return row + 1, fmt.Sprint("event ", d.numbers[row]) }
	return connector.Decoded{Batch: batch, Lines: batch.Len, Locate: locate}, nil
}
