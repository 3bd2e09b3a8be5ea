// Package connector is the contract between the engine and the sources and sinks of outside data.
//
// A source is a set of partitions, each an ordered run of rows. A Reader cuts
// them into chunks cheaply and in order; workers then decode the chunks in parallel.
// A sink is the reverse: workers encode batches in parallel, and they are sent in order.
package connector

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Source is a validated source definition. It holds no resources.
type Source interface {
	// Open starts reading. The caller closes the Reader.
	Open(ctx context.Context, request Request) (Reader, error)
	// Describe is what EXPLAIN says of the source. It holds no secret.
	Describe() string
}

// Request says what one query wants of a source.
type Request struct {
	// Columns are the indexes of the declared columns to decode, in the order of
	// the batches' columns. It may be empty.
	Columns []int
	// Metadata is what Decoded.Metadata is to hold, of the kinds that an Annotated source lists. It never has File or Line.
	Metadata []Metadata
	// Live asks for data that arrives later too, if the source is set to follow it.
	// Otherwise the reader ends after the data that exists when it is opened.
	Live bool
	// ChunkBytes is how much input a chunk should cover; 0 leaves it to the source.
	// A chunk always holds whole rows, and at least one.
	ChunkBytes int
	// Zone is the time zone of a TIMESTAMPTZ that names none.
	Zone *time.Location
	// Positions resumes partitions, by name, from the Position of an earlier chunk.
	Positions map[string][]byte
	// Lines counts the lines before those positions, which spares a source that would have to.
	Lines map[string]int64
	// Unfinished names the partitions that an earlier run had opened, and had not read to their end.
	Unfinished []string
	// Reached, unless it is nil, returns about how far the chunks of an open partition have come in event time.
	// A source may then leave the order of its partitions for the one that is furthest behind.
	Reached func(partition string) int64
	// Job is nil unless a job reads.
	Job *Job
	// Warn, unless it is nil, tells the user of input that has gone unread.
	Warn func(message string)
}

// Job is what a source may know of the job that reads it.
type Job struct {
	Name string
	// Origin returns where the job began in the source, through restarts and rebuilds. The first time, that is the proposed place.
	Origin func(proposed []byte) ([]byte, error)
}

// Reader delivers a source's events in one order.
type Reader interface {
	// Next returns the next event, or io.EOF after the last one. It is called by
	// one goroutine at a time, so it leaves what it can to the decoders. It blocks
	// only after a CaughtUp event, and returns another at least once a second while it waits.
	//
	// Every partition that exists at Open is announced before the first chunk.
	Next(ctx context.Context) (Event, error)
	// NewDecoder returns a decoder for one worker.
	NewDecoder() Decoder
	// Close is called once, after all decoding has stopped. It also frees what
	// chunks that were never decoded hold.
	Close() error
}

// Hurrier is a Reader that can be told, from any goroutine, to look at its input at once and report CaughtUp.
type Hurrier interface{ Hurry() }

// Abandoner is a Reader that can be told, from any goroutine, that no more of its events are wanted.
type Abandoner interface{ Abandon() }

// Committer is a Reader that is told, from any goroutine, of the positions that a job's checkpoint
// has made durable, by partition. It must not block, except briefly after Close: a job that stops commits last.
type Committer interface {
	Committed(positions map[string][]byte)
}

// Replayer is a Source whose data can go away.
type Replayer interface {
	// CheckReplay fails unless a new reader would get all the rows before the given positions.
	CheckReplay(ctx context.Context, positions map[string][]byte) error
}

// Backlog is a Source of data that has been kept, so that a reader of it catches up.
type Backlog interface{ Backlog() }

// Growing is a Source that must be told which of its columns were added later, since older input lacks those.
type Growing interface {
	// SetOptional says that they are the last n. It is called before Open.
	SetOptional(n int)
}

// Paced is a Source inside the engine. A live reader of it says where each epoch ends.

// Paced is a Source inside the engine. A live reader of it reports CaughtUp once, after
// the rows that were stored, and then says where each epoch ends.
type Paced interface{ Paced() }

// Seeker is a Source whose rows are in the order of some of its columns.
type Seeker interface {
	// KeyColumns returns the indexes of those columns.
	KeyColumns() []int
	// Seek returns a source that may leave out the rows whose first key columns are
	// not equal, or whose next one is not between low and high, where those are not NULL.
	Seek(equal []types.Datum, low, high types.Datum) Source
}

// EventKind says what an Event reports.
type EventKind uint8

// The kinds of event.
const (
	PartitionOpened   EventKind = iota // the partition exists, and may have rows
	PartitionData                      // Chunk holds the partition's next rows
	PartitionEnded                     // the partition will have no more rows
	CaughtUp                           // no partition has anything more now
	EpochEnded                         // a Paced source has given all of Epoch
	WatermarkReached                   // the job behind a Paced source has reached Watermark
	PartitionCaughtUp                  // the partition has nothing more now, though others may
)

// Event is one step of reading a source.
type Event struct {
	Kind EventKind
	// Partition is unique among the open partitions, and is shown to users as the origin of a row.
	Partition string
	// File is the path of Chunk's file, where that is not Partition.
	File  string
	Chunk Chunk
	// Position is where the partition resumes after Chunk. It is stored, so its encoding must last.
	Position []byte
	// LinesBefore, in a PartitionOpened event, counts the lines before the first chunk.
	LinesBefore int64
	// IsNew, there too, says that the partition is expected to have other rows than in an earlier run.
	IsNew bool
	// MoreToCome, in a CaughtUp event, says that rows are on their way up to an end, for which a FLUSH waits.
	MoreToCome bool
	// AsOf, unless it is zero, says that the input which existed at that time has now been given. So that a FLUSH can end,
	// a reader that is behind may report CaughtUp with what it found at an earlier look, and must then say when that was.
	AsOf time.Time
	// Backfill says that Chunk holds rows that were stored before the query began, which are never late.
	Backfill bool
	// Unordered says that Chunk is of a run of rows that have no order, and that a chunk without this ends.
	// They all arrive under the watermark from before the run.
	Unordered bool
	Epoch     uint64
	Watermark int64
}

// Chunk is a run of whole rows, in a form that only its reader's decoders know.
type Chunk any

// Decoder turns chunks into columns. It belongs to one goroutine.
type Decoder interface {
	// Decode is called at most once for a chunk. A row that cannot be read is no
	// error: it is left out and listed.
	Decode(chunk Chunk) (Decoded, error)
}

// Decoded is the content of one chunk. Batch is the caller's to keep; the rest
// is valid until the decoder's next call.
type Decoded struct {
	// Batch may have weights if the source is Keyed: -1 deletes the row with that key, and only the key's columns count.
	Batch vector.Batch
	// Metadata has a vector for each of Request.Metadata, as long as Batch, and is the caller's to keep too.
	Metadata []*vector.Vector
	// Watermarks, if the source is a view that passes them on, holds the one that each row reached its job under.
	Watermarks []int64
	// Lines counts the lines of input that the chunk covers.
	Lines int
	// Unreadable lists the rows that were left out, in order.
	Unreadable []Unreadable
	// Locate returns the line within the chunk (from 1) and the raw text of a
	// row of Batch. It is for error reports.
	Locate func(row int) (line int, data string)
	// LineOf, if it is set, is Locate without the cost of the text.
	LineOf func(row int) int
	// Unit is what messages call a line, where the input has none: "row" or "offset".
	Unit string
	// Absolute says that lines are numbered within the partition, not the chunk.
	Absolute bool
}

// Line returns the line of a row of Batch.
func (d *Decoded) Line(row int) int {
	if d.LineOf != nil {
		return d.LineOf(row)
	}
	line, _ := d.Locate(row)
	return line
}

// Unreadable is a row of input that could not be decoded.
type Unreadable struct {
	// RowsBefore counts the rows of the batch that precede it.
	RowsBefore int
	Line       int // within the chunk, from 1
	Data       string
	Err        *sqlerr.Error
}
