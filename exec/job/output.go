package job

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/sql/vector"
)

// OpenOutput returns the output of one run of a job, which lasts until ctx ends. saved is what Stage
// returned for the last checkpoint that committed, or nil if none has. It first recovers: it publishes
// what that checkpoint holds, if that has not happened, and discards whatever was written after it.
// amend commits other bytes in place of the last checkpoint's. The output may call it as it opens, publishes or closes.
type OpenOutput func(ctx context.Context, saved []byte, amend func(saved []byte) error) (Output, error)

// Output is where a job's changes go. The job's last task calls it, and stops at its first error.
type Output interface {
	// Push takes changes. The output may keep the batch.
	Push(b vector.Batch) error
	// Advance raises the watermark.
	Advance(watermark int64) error
	// EndEpoch is called at every barrier, whether or not that takes a checkpoint.
	EndEpoch(epoch uint64) error
	// Prepare cuts off what has been pushed so far, for a checkpoint. The flow waits for it, so it
	// leaves slow work to the Pending. With flush, which FLUSH, a stop and the end of the input
	// set, nothing may be held back for a later checkpoint.
	Prepare(flush bool) (Pending, error)
	// HoldsBack reports, to any goroutine, that a checkpoint is wanted even if no more input comes.
	HoldsBack() bool
	// IsImmediate reports that rows have left for good by the end of their epoch, whether or not a checkpoint follows.
	IsImmediate() bool
	// Close is called last, once no Pending is in use.
	Close() error
}

// Filling is an Output that gathers rows until a checkpoint.
type Filling interface {
	// IsFull reports, after a Push, that one is wanted soon.
	IsFull() bool
}

// Pending is an output's share of one checkpoint. Its methods run beside the flow, one checkpoint after another.
type Pending interface {
	// Stage makes the output durable without showing it, and returns what the checkpoint is to store.
	Stage() (saved []byte, err error)
	// Publish shows the output, once the checkpoint has committed.
	Publish() error
}

// Periodic is an Output that has a say in the interval between checkpoints.
type Periodic interface {
	// Interval is given the job's setting, and returns the one that holds. Zero stands for the default.
	Interval(ofJob time.Duration) time.Duration
}
