package connector

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/disk"
)

// Sink is a validated sink definition. It holds no resources.
//
// Output is committed in two phases. A Writer stages rows where no reader of the
// destination sees them. At a checkpoint it hands over a Prepared, whose State is
// committed together with the job's positions, and which is published afterwards.
// A run can stop anywhere, so Recover must be able to finish from the State alone.
type Sink interface {
	// Describe is what EXPLAIN says of the sink. It holds no secret.
	Describe() string
	// Recover publishes what request.State names, unless the destination has it
	// already, and discards whatever else request.Owner has staged. It is called
	// while the sink has no Writer, any number of times for one State.
	Recover(ctx context.Context, request SinkRequest) error
	// Open starts writing, after a Recover with the same request. The caller closes the Writer.
	Open(ctx context.Context, request SinkRequest) (Writer, error)
}

// Updatable is a Sink that takes batches with weights. Any other is only given rows to add.
type Updatable interface{ Updatable() }

// Upserter is a Sink that takes a result that changes, if its Definition has a Key. It is then given at
// most one row for each key and epoch: weight +1 is the key's new row, and -1 its last, which is deleted.
// The rows of a result that only grows all reach it, without weights, whatever their keys.
type Upserter interface{ Upserts() }

// Replaceable is a Sink whose job may start again from its first position, as what it has written then no longer counts.
type Replaceable interface{ Replaceable() }

// Immediate is a Sink whose rows leave as they are sent, so that going back to a checkpoint does not take them back.
type Immediate interface{ Immediate() }

// Periodic is a Sink for which a checkpoint is costly, so that it says how often its job takes one.
type Periodic interface {
	// Interval is given the job's own setting, or zero.
	Interval(ofJob time.Duration) time.Duration
}

// Probeable is a Sink that may be opened and closed beside a Writer of the same job, to see whether it can be written to.
type Probeable interface{ Probeable() }

// Feeder is a Sink that can tell whether a file source with the given path would read what it writes.
type Feeder interface{ Feeds(path string) bool }

// Rounder is a Sink that rounds inexact columns to the type that its destination has for them.
type Rounder interface {
	// Rounded returns their indexes.
	Rounded() []int
}

// SinkRequest is what a sink needs to know of the job that writes to it.
type SinkRequest struct {
	// Owner marks what the job stages, and is made of letters and digits. It stays the
	// same across restarts. It differs for a later sink of the same name, and for a
	// copy of the data directory, whose State may therefore be another owner's.
	Owner string
	// Lineage is like Owner, but copies of the data directory share it.
	Lineage string
	// State is that of the last Prepared that was committed, or nil. The sink's options may have changed since.
	State []byte
	// Amend commits another state in place of the last, in Recover or Publish. It is for a sink that
	// cannot see at its destination what it has published.
	Amend func(state []byte) error
	// Durable says that State outlives the process.
	Durable bool
	// Zone is the time zone in which a TIMESTAMPTZ is written.
	Zone *time.Location
	Log  *slog.Logger
	// Outbox is a directory of the sink's own, which need not exist yet. It lasts as long as State, and is copied with it.
	Outbox string
	// Files and Stdout are those of the process.
	Files  disk.FS
	Stdout io.Writer
}

// Writer is one run of a sink. Its methods, and its encoders' Send, are called by one goroutine at a time.
// After a failure, only Close is called.
type Writer interface {
	// NewEncoder returns an encoder, of which a writer may have several.
	NewEncoder() Encoder
	// Prepare takes in all that has been sent. The flow waits for it, so it leaves
	// what is slow to the Prepared. Rows may stay staged over several checkpoints, to be
	// published in larger pieces; with flush, none may.
	Prepare(ctx context.Context, flush bool) (Prepared, error)
	// Holding reports whether rows stay staged from the last Prepare, so that another is wanted even without input.
	Holding() bool
	// Close leaves what is staged as it is: only Recover knows what has been committed.
	Close() error
}

// Filling is a Writer that bounds what it stages.
type Filling interface {
	// IsFull reports that a checkpoint is wanted before its time.
	IsFull() bool
}

// Encoder takes one batch at a time to its writer's destination.
type Encoder interface {
	// Encode does the work that needs no order. It runs beside other encoders, and beside the writer.
	Encode(b vector.Batch) error
	// Send stages the batch that was encoded last. Batches are sent in the order of the stream.
	Send(ctx context.Context) error
}

// Prepared is a writer's part of one checkpoint. Its methods run beside the writer.
// Each Prepared has been published before the next is synced.
type Prepared interface {
	// Sync makes the staged rows durable, and returns the state to commit. That is
	// stored, so its encoding must last. A destination that cannot keep staged rows
	// over a restart, as a Kafka transaction cannot, has them in the state.
	Sync(ctx context.Context) (state []byte, err error)
	// Publish shows the rows to readers, once the state has been committed.
	Publish(ctx context.Context) error
}

// Unstaged supplies the methods of a Sink and of its Writer that have nothing to do when rows leave as they are sent.
type Unstaged struct{}

// Immediate implements that interface.
func (Unstaged) Immediate() {}

// Recover implements Sink.
func (Unstaged) Recover(context.Context, SinkRequest) error { return nil }

// Prepare implements Writer.
func (u Unstaged) Prepare(context.Context, bool) (Prepared, error) { return u, nil }

// Holding implements Writer.
func (Unstaged) Holding() bool { return false }

// Close implements Writer.
func (Unstaged) Close() error { return nil }

// Sync implements Prepared.
func (Unstaged) Sync(context.Context) ([]byte, error) { return nil, nil }

// Publish implements Prepared.
func (Unstaged) Publish(context.Context) error { return nil }
