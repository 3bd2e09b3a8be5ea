// Package source turns the leaves of a plan into sources of a dataflow.
package source

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/storage/state"
)

// Source is a dataflow.Source that makes its own workers.
type Source interface {
	dataflow.Source
	dataflow.Waiter
	NewWorker(evaluation *eval.Context) (Worker, error)
	// SavePositions writes all of how far the source has been read, once it has been closed, for CheckReplay.
	SavePositions(w state.Writer)
	// Options returns how the source is to run.
	Options() dataflow.SourceOptions
}

// Worker belongs to one goroutine.
type Worker interface {
	Read(ctx context.Context, piece dataflow.Piece, out dataflow.Sink) error
}

// Settings are a query's choices for reading a leaf.
type Settings struct {
	Live bool
	// TakesTurns lets a source read whichever partition holds back the watermark, where it would keep to their order.
	TakesTurns bool
	// Job says that others read the result at any time, so rows that the query itself makes up must come first.
	Job bool
	// JobName and Origin are for connector.Job. Origin is nil for a query that is no job.
	JobName string
	Origin  func(source string, proposed []byte) ([]byte, error)
	// CatchesUp says that a backlog must come first too, so that no one sees less of it than before a restart.
	CatchesUp bool
	Workers   int
	// BatchRows is the size of a batch of generated rows, and ChunkBytes that of a chunk of input.
	BatchRows, ChunkBytes int
	// ScanRows is the most rows of a chunk that go in one batch.
	ScanRows int
	// SlowStart has the first batches double in size from one row, so that a LIMIT
	// or a user who is watching does not wait for a full batch of slow calls.
	SlowStart bool
	// Eval is for what the source evaluates before its workers do.
	Eval  *eval.Context
	Scope state.Scope
	// Reject is called, in the order of the input, with each row that is set aside.
	Reject func(Rejection)
	// Meter, unless it is nil, counts the rows that cannot be read.
	Meter *meter.Operator
	// Warn tells a job's operator of something that is no error.
	Warn func(message string)
	// Siblings is nil unless other shards of a cluster read other partitions.
	Siblings Siblings
	// Gauge is nil for a query that is no job.
	Gauge *Gauge
	// Arrived, which comes with a Gauge, is told when rows from outside that have been sent on were read.
	Arrived func(read time.Time)
}

// Reason is why a row was set aside.
type Reason string

// The reasons.
const (
	Malformed Reason = "malformed"
	Late      Reason = "late"
	Function  Reason = "function"
)

// Rejection is a row that was set aside.
type Rejection struct {
	Reason                Reason
	Origin, Message, Data string
	// Blame is set for a call.
	Blame sqlerr.Blame
}

// Open starts reading a leaf. The caller closes the source.
func Open(ctx context.Context, leaf plan.Node, settings Settings) (Source, error) {
	switch n := leaf.(type) {
	case *plan.Scan:
		return openScan(ctx, n, settings)
	case *plan.Values:
		open := func() (tablefunc.Cursor, error) { return valuesCursor(n, settings.Eval), nil }
		return (&generated{settings: settings, open: open}).restore()
	case *plan.FunctionScan:
		if settings.Live && slices.ContainsFunc(n.Args, expr.AnyReadsClock) {
			return openGrowingSeries(n, settings)
		}
		open := func() (tablefunc.Cursor, error) { return functionCursor(n, settings.Eval) }
		return (&generated{settings: settings, parallel: true, preload: n.Preload, open: open}).restore()
	}
	return nil, fmt.Errorf("no source for %s", leaf)
}
