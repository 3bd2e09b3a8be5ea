package dataflow

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// Piece is one unit of a source's work, in a form that only the source knows.
type Piece any

// Source is input that is cut into pieces in order, worked on in parallel, and finished in order again.
type Source interface {
	// Next returns the next piece, or io.EOF. One goroutine calls it at a time.
	Next(ctx context.Context) (Piece, error)
	// Finish is called for each piece in turn, once its rows have been sent on.
	Finish(piece Piece) (Progress, error)
	// Hurry asks, from any goroutine, for the next Progress that is CaughtUp to come soon.
	Hurry()
	// Stop is called after the last Finish, with whether the source had ended. Checkpoints may follow.
	Stop(ended bool)
	// Checkpoint saves the position after the last finished piece.
	Checkpoint(w state.Writer)
	// Close is called once, after everything else.
	Close() error
}

// Waiter is a Source whose Next may wait for input to arrive, which is not the source's work.
type Waiter interface {
	// MayWait reports whether the next call of Next may. It is called as that is.
	MayWait() bool
}

// Progress is where a source stands after a piece.
type Progress struct {
	Watermark int64
	// CaughtUp says that the source has nothing more now.
	CaughtUp bool
	// MoreToCome says that Graph.CatchUp is to wait for the rest all the same.
	MoreToCome bool
	// Moved says that the source's position has changed.
	Moved bool
	// Epoch, unless it is zero, is the one that a paced source ends here.
	Epoch uint64
}

// SourceOptions says how a source runs.
type SourceOptions struct {
	Workers int
	// Live makes the source end an epoch whenever it has caught up, and now and then under load.
	Live bool
	// Paced leaves it to the source's own Progress to place barriers.
	Paced bool
	// Preload holds back barriers until the source has first caught up, or has ended.
	Preload bool
	// Fills has the graph count as filling until then.
	Fills bool
	// Aligned keeps the source from running far ahead, in event time, of another that is.
	Aligned bool
	// Reading, unless it is nil, is the source's probe for the time of Next.
	Reading *meter.Probe
}

// Worker pushes the rows of a piece into its chain of operators, which therefore
// sees neither watermarks nor barriers, and must keep nothing from batch to batch.
type Worker func(ctx context.Context, piece Piece) error

const (
	// piecesPerWorker is how far workers may run ahead of the piece that is being sent on.
	piecesPerWorker = 4
	pieceMessages   = 32
	// maxEpoch is the longest that a live query under load goes without a barrier.
	maxEpoch = 100 * time.Millisecond
)

// ticket holds a piece's place in the order.
type ticket struct {
	piece  Piece
	asked  time.Time
	output chan delivery // closed when the worker is done
	err    error
	after  []func()
}

type delivery struct {
	to    *link
	batch vector.Batch
	span  *span.Span
}

// sequencer makes one stream of what a source's workers produce.
type sequencer struct {
	SourceOptions
	graph  *Graph
	source Source
	out    *outlet

	reading sync.Mutex
	drained bool
	order   chan *ticket

	pending        []Barrier // guarded by the graph's lock, as the next three are
	catchUps       []catchUp
	filling, ended bool

	wake chan struct{}
	alignment

	lastBarrier time.Time
	// settled says that nothing has happened since the last epoch ended, and asked that the next is on its way.
	settled, asked bool
}

// AddSource adds a stage that reads source, and which owns it from now on. build
// makes one worker, whose operators end in out.
func (g *Graph) AddSource(source Source, options SourceOptions, build func(out Sink) (Worker, error)) *Stage {
	s := &sequencer{
		graph: g, source: source, SourceOptions: options, alignment: newAlignment(), filling: options.Fills,
		order: make(chan *ticket, options.Workers*piecesPerWorker), wake: make(chan struct{}, 1),
	}
	stage := &Stage{senders: 1, close: source.Close}
	stage.prepare = func() ([]func() error, error) {
		ctx, stop := context.WithCancel(g.ctx)
		s.out, s.lastBarrier = newOutlet(g.ctx, stage, 0, nil), time.Now()
		goroutines := []func() error{func() error {
			err := guarded(s.run)
			stop()
			source.Stop(false)
			// A failure goes first, so that it is not taken for the end of the input.
			err = s.out.fail(err)
			s.leave()
			return err
		}}
		for range options.Workers {
			clock := g.Meters.NewWorker(options.Reading.Operator())
			out, probe := &pieceOutlet{ctx: ctx, router: newRouter(stage, 0, clock)}, clock.Probe(options.Reading.Operator())
			work, err := build(out)
			if err != nil {
				stop()
				return nil, err
			}
			goroutines = append(goroutines, func() error {
				defer clock.Stop()
				for out.ticket = s.take(ctx, clock); out.ticket != nil; out.ticket = s.take(ctx, clock) {
					probe.Enter()
					err := guarded(func() error { return work(ctx, out.ticket.piece) })
					probe.Leave(nil)
					out.ticket.err = err
					close(out.ticket.output)
					if err != nil {
						return err
					}
				}
				return nil
			})
		}
		return goroutines, nil
	}
	g.stages = append(g.stages, stage)
	g.sequencers = append(g.sequencers, s)
	return stage
}

// take returns the next piece for a worker, or nil if there is none.
func (s *sequencer) take(ctx context.Context, clock *meter.Clock) *ticket {
	// While there is no room for a piece, the worker that holds the lock waits for that, and so do the others.
	if len(s.order) == cap(s.order) {
		clock.SetBlocked(true)
		s.reading.Lock()
		clock.SetBlocked(false)
	} else {
		s.reading.Lock()
	}
	defer s.reading.Unlock()
	if s.drained || ctx.Err() != nil {
		return nil
	}
	t := &ticket{asked: time.Now(), output: make(chan delivery, pieceMessages)}
	err := guarded(func() (err error) {
		t.piece, err = s.next(ctx)
		return err
	})
	if s.drained = err != nil; s.drained {
		t.err = err
		close(t.output)
	}
	if !Put(clock, s.order, t, ctx.Done()) || s.drained {
		return nil
	}
	return t
}

func (s *sequencer) next(ctx context.Context) (Piece, error) {
	if waiter, ok := s.source.(Waiter); !ok || !waiter.MayWait() {
		defer s.Reading.Leave(s.Reading.Enter())
	}
	return s.source.Next(ctx)
}

func (s *sequencer) run() error {
	for {
		var err error
		order := s.order
		if s.isAhead() {
			order = nil
		}
		select {
		case t := <-order:
			if err = s.forward(t); errors.Is(err, errEnded) {
				s.source.Stop(true)
				return s.end()
			}
		case <-s.wake:
			err = s.sendDue()
		case <-s.graph.ctx.Done():
			err = s.graph.ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

var errEnded = errors.New("the source has ended")

func (s *sequencer) forward(t *ticket) error {
	// A checkpoint that was sent before a paced source was given this piece must not have its rows.
	if err := s.sendDue(); err != nil {
		return err
	}
	for d := range t.output {
		if err := s.out.send(d.to, message{batch: d.batch, span: d.span}); err != nil {
			return err
		}
		s.settled = false
	}
	for _, then := range t.after {
		then()
	}
	// Only a bare EOF is the end. A wrapped one is a file that was cut short.
	if t.piece == nil && t.err == io.EOF { //nolint:errorlint // see above
		return errEnded
	} else if t.err != nil {
		return t.err
	}
	progress, err := s.source.Finish(t.piece)
	if err != nil {
		return err
	}
	s.settled = s.settled && progress.Watermark <= s.out.watermark
	if progress.Moved {
		s.graph.MarkMoved()
	}
	s.Reading.Operator().Advance(progress.Watermark)
	if err := s.out.Advance(progress.Watermark); err != nil {
		return err
	}
	s.reached(progress)
	if progress.Epoch != 0 {
		return s.sendBarriers(s.takePending(progress.Epoch))
	}
	if progress.CaughtUp {
		s.Preload = false
		if !progress.MoreToCome {
			s.caughtUp(t.asked)
		}
	}
	if s.Live && !s.Paced && !s.Preload && !s.settled && !s.asked && (progress.CaughtUp || time.Since(s.lastBarrier) > maxEpoch) {
		s.asked = true
		s.graph.EndEpoch()
	}
	return s.sendDue()
}

// InOrder has then called once the piece that a worker is on has taken its place in the stream. out is the worker's Sink.
func InOrder(out Sink, then func()) {
	t := out.(*pieceOutlet).ticket
	t.after = append(t.after, then)
}

// pieceOutlet is the Sink at the end of a worker's chain.
type pieceOutlet struct {
	router
	ctx    context.Context
	ticket *ticket
}

func (o *pieceOutlet) Push(b vector.Batch) error {
	return o.route(b, func(to *link, part vector.Batch) error {
		if !Put(o.clock, o.ticket.output, delivery{to, part, o.span()}, o.ctx.Done()) {
			return o.ctx.Err()
		}
		return nil
	})
}

// Advance and Barrier are never called: the sequencer sends both.
func (*pieceOutlet) Advance(int64) error   { return nil }
func (*pieceOutlet) Barrier(Barrier) error { return nil }
