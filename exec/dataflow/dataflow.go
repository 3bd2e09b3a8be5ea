// Package dataflow runs a graph of operators over streams of changes.
//
// A stream carries three things, in order: batches of weighted rows; watermarks,
// which say how far event time is complete; and barriers, which end an epoch. At
// a barrier every operator has seen exactly the input before it, so that is when
// results are current and state can be saved. A query that is not live has one
// epoch.
//
// The graph is cut into stages. Each task of a stage is one goroutine that drives
// a chain of operators, so operators hold no locks. Between stages are bounded
// queues, which are the backpressure. A failure travels like data, so whatever
// came before it still arrives.
package dataflow

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// The watermark of a stream that has not begun, and of one that has ended.
const (
	StartOfTime int64 = math.MinInt64
	EndOfTime   int64 = math.MaxInt64
)

// Barrier ends an epoch.
type Barrier struct {
	Epoch uint64
	// Final says that the stream ends here. The watermark has reached EndOfTime.
	Final bool
	// State, unless it is nil, takes the state that has changed since the last barrier that had one.
	// A job sends such a barrier between two epochs, or within its first, and gives it no Epoch.
	State state.Writer
}

// Sink receives one stream. After a method has failed, none is called again.
type Sink interface {
	// Push delivers a batch that is not empty. The sink may keep it.
	Push(b vector.Batch) error
	// Advance raises the watermark.
	Advance(watermark int64) error
	Barrier(b Barrier) error
}

// Operator is the start of a stage: a Sink for several streams, whose barriers come once, aligned.
type Operator interface {
	Push(input int, b vector.Batch) error
	Advance(input int, watermark int64) error
	Barrier(b Barrier) error
}

// Background is a Sink whose output can become ready while no input comes. It must be the start of a stage with one input.
type Background interface {
	// Ready signals that Resume has something to do.
	Ready() <-chan struct{}
	Resume() error
	// IsWorking reports whether it has anything that has not been sent on.
	IsWorking() bool
	// Drain returns once all that the sink has received has been sent on.
	Drain() error
	// Stop is called last, and returns when the sink's goroutines have ended.
	Stop()
}

// OneInput is a Sink as an Operator.
type OneInput struct{ Sink }

// Push implements Operator.
func (o OneInput) Push(_ int, b vector.Batch) error { return o.Sink.Push(b) }

// Advance implements Operator.
func (o OneInput) Advance(_ int, watermark int64) error { return o.Sink.Advance(watermark) }

// ErrEnough is what a Sink returns when it has ended its own output, and wants no more input.
var ErrEnough = errors.New("no more input is needed")

// Graph is one running query. Add its stages, inputs first, and then Start it once.
type Graph struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	stages []*Stage
	// EndEpoch is how the graph asks for a barrier. It has SendBarrier called, by default at once and with the next number.
	EndEpoch func()
	// EndsTogether has a source that has ended pass on barriers until all have, so that every operator is part of every checkpoint.
	EndsTogether bool
	// Meters, unless it is nil, counts what the stages do.
	Meters *meter.Run
	ticks  bool
	moved  atomic.Bool

	mu         sync.Mutex
	sequencers []*sequencer // those that still send barriers
	// gated holds back the sources that are neither paced nor preloaded.
	gated, hasEnded bool
	// filling is signalled when a source has first caught up, or has ended.
	filling chan struct{}
}

// Stage is a set of tasks that run the same operators.
type Stage struct {
	// senders is how many streams leave the stage. A source's workers make one.
	senders  int
	outputs  []*route
	exchange *meter.Operator
	// prepare builds the stage's operators, and returns the goroutines that drive them.
	prepare func() ([]func() error, error)
	close   func() error
}

// Edge says how the output of a stage reaches the tasks of another.
type Edge struct {
	From *Stage
	// Keys are the columns whose key group chooses the task.
	Keys []int
	// Meter is the exchange. All the edges from one stage have the same.
	Meter *meter.Operator
}

// NewGraph returns an empty graph, which stops when ctx ends.
func NewGraph(ctx context.Context) *Graph {
	g := &Graph{filling: make(chan struct{}, 1)}
	g.ctx, g.cancel = context.WithCancelCause(ctx)
	var mu sync.Mutex
	var epoch uint64
	g.EndEpoch = func() {
		mu.Lock()
		defer mu.Unlock()
		epoch++
		g.SendBarrier(epoch)
	}
	return g
}

// Context ends when the graph stops.
func (g *Graph) Context() context.Context { return g.ctx }

type abortion struct{ error }

// Abort stops the graph, which then ends with err.
func (g *Graph) Abort(err error) { g.cancel(abortion{err}) }

// explain returns what the graph was aborted with, if it was, in place of an error that may have come of that.
func (g *Graph) explain(err error) error {
	if aborted, ok := errors.AsType[abortion](context.Cause(g.ctx)); ok && err != nil {
		return aborted.error
	}
	return err
}

// Start builds every operator, and starts the graph. Its last stage must have one
// task. wait returns, with that task's error, when every goroutine has ended.
// If Start fails, it closes the graph.
func (g *Graph) Start() (wait func() error, err error) {
	var goroutines []func() error
	for _, stage := range g.stages {
		more, err := stage.prepare()
		if err != nil {
			return nil, errors.Join(g.explain(err), g.Close())
		}
		goroutines = append(goroutines, more...)
	}
	var running sync.WaitGroup
	var result error
	if g.ticks {
		running.Go(g.tick)
	}
	for i, run := range goroutines {
		running.Go(func() {
			// Only the last task's error counts. The others have sent theirs on to it.
			if err := run(); i == len(goroutines)-1 {
				result = g.explain(err)
				g.cancel(nil)
			}
		})
	}
	return func() error {
		running.Wait()
		if closing := g.Close(); result == nil {
			return closing
		}
		return result
	}, nil
}

// Close frees the sources. Call it only for a graph that was never started: otherwise wait does.
func (g *Graph) Close() (err error) {
	g.cancel(nil)
	for _, stage := range g.stages {
		if stage.close != nil {
			err = errors.Join(err, stage.close())
		}
	}
	return err
}

// guarded turns a panic in run into its error.
func guarded(run func() error) (err error) {
	defer sqlerr.Recover(&err)
	return run()
}
