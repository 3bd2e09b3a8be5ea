package dataflow

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/storage/state"
)

// tickInterval is how often a graph that watches the clock ends an epoch.
const tickInterval = 200 * time.Millisecond

// SendBarrier has every source end an epoch: one that is paced, where its
// Progress says so later, and any other after the piece that it is on. Epochs must rise.
func (g *Graph) SendBarrier(epoch uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.send(Barrier{Epoch: epoch})
}

// SendCheckpoint has every source save its position, after the epochs that have been sent and the piece that it is on.
func (g *Graph) SendCheckpoint(w state.Writer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.send(Barrier{State: w})
}

func (g *Graph) send(barrier Barrier) {
	for _, s := range g.sequencers {
		s.pending = append(s.pending, barrier)
		s.nudge()
	}
}

// MarkMoved notes that a checkpoint would differ from the last. Sources do so by themselves.
func (g *Graph) MarkMoved() { g.moved.Store(true) }

// TakeMoved reports whether anything has moved since the last call.
func (g *Graph) TakeMoved() bool { return g.moved.Swap(false) }

// Gate holds back, or lets go, the sources that are neither paced nor preloaded. They still pass on barriers.
func (g *Graph) Gate(closed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.gated = closed
	for _, s := range g.sequencers {
		s.nudge()
	}
}

// IsFilling reports whether a source that Fills, and is paced or not, has yet to catch up. Filling signals a change.
func (g *Graph) IsFilling(paced bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(g.sequencers, func(s *sequencer) bool { return s.filling && s.Paced == paced })
}

// Filling is for one goroutine.
func (g *Graph) Filling() <-chan struct{} { return g.filling }

// HasEnded reports whether the sources of a graph that EndsTogether have all ended.
func (g *Graph) HasEnded() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.hasEnded
}

// WatchClock makes the graph end epochs even without input. Call it no later than while its operators are built.
func (g *Graph) WatchClock() { g.ticks = true }

func (g *Graph) tick() {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			g.EndEpoch()
		case <-g.ctx.Done():
			return
		}
	}
}

// catchUp waits for a source to have sent on all that existed at a time.
type catchUp struct {
	asOf time.Time
	done chan struct{}
}

// CatchUp returns when every source that is not paced has sent on all the input
// that exists now, or when the graph has stopped.
func (g *Graph) CatchUp(ctx context.Context) error {
	var waits []catchUp
	g.mu.Lock()
	for _, s := range g.sequencers {
		if s.Paced || s.ended {
			continue
		}
		// The source hears first, so that whatever it is asked for after asOf is answered in that knowledge.
		s.source.Hurry()
		wait := catchUp{asOf: time.Now(), done: make(chan struct{})}
		s.catchUps, waits = append(s.catchUps, wait), append(waits, wait)
	}
	g.mu.Unlock()
	for _, wait := range waits {
		select {
		case <-wait.done:
		case <-g.ctx.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *sequencer) nudge() { signal(s.wake) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// caughtUp notes that the source had nothing more when it looked, which was after asOf.
func (s *sequencer) caughtUp(asOf time.Time) {
	s.graph.mu.Lock()
	defer s.graph.mu.Unlock()
	if s.filling {
		s.filling = false
		signal(s.graph.filling)
	}
	for len(s.catchUps) > 0 && !s.catchUps[0].asOf.After(asOf) {
		close(s.catchUps[0].done)
		s.catchUps = s.catchUps[1:]
	}
	if len(s.catchUps) > 0 {
		s.source.Hurry()
	}
}

// takePending returns the barriers that come before the end of any epoch after through.
func (s *sequencer) takePending(through uint64) (pending []Barrier) {
	s.graph.mu.Lock()
	defer s.graph.mu.Unlock()
	n := 0
	for n < len(s.pending) && s.pending[n].Epoch <= through {
		n++
	}
	pending, s.pending = s.pending[:n:n], s.pending[n:]
	return pending
}

const allEpochs = math.MaxUint64

// sendDue sends the barriers that have no place of their own in the source's input.
func (s *sequencer) sendDue() error {
	switch {
	case s.Preload:
		return nil
	case s.Paced:
		return s.sendBarriers(s.takePending(0))
	}
	return s.sendBarriers(s.takePending(allEpochs))
}

func (s *sequencer) sendBarriers(barriers []Barrier) error {
	for _, barrier := range barriers {
		if barrier.State != nil {
			s.source.Checkpoint(barrier.State)
		}
		if err := s.out.Barrier(barrier); err != nil {
			return err
		} else if barrier.Final {
			return ErrEnough
		}
		if barrier.Epoch != 0 {
			s.settled, s.asked, s.lastBarrier = true, false, time.Now()
		}
	}
	return nil
}

// end sends the final barrier. The last rows of a live source need an epoch to end, but
// any that is pending will do: a new one for each of many sources would reach all the others.
func (s *sequencer) end() error {
	s.Reading.Operator().Advance(EndOfTime)
	if err := s.out.Advance(EndOfTime); err != nil {
		return err
	}
	if s.graph.EndsTogether {
		return s.linger()
	}
	barriers := s.takePending(allEpochs)
	if s.Live && len(barriers) == 0 {
		s.graph.EndEpoch()
	}
	s.leave()
	if barriers = append(barriers, s.takePending(allEpochs)...); len(barriers) == 0 {
		barriers = []Barrier{{}}
	}
	barriers[len(barriers)-1].Final = true
	return s.sendBarriers(barriers)
}

// linger passes on barriers until the final one.
func (s *sequencer) linger() error {
	s.graph.MarkMoved()
	s.graph.mu.Lock()
	s.markEnded()
	needsEpoch := len(s.pending) == 0
	s.graph.mu.Unlock()
	if needsEpoch {
		s.graph.EndEpoch()
	}
	for {
		if err := s.sendBarriers(s.takePending(allEpochs)); err != nil {
			return err
		}
		select {
		case <-s.wake:
		case <-s.graph.ctx.Done():
			return s.graph.ctx.Err()
		}
	}
}

func (s *sequencer) leave() {
	s.graph.mu.Lock()
	defer s.graph.mu.Unlock()
	s.graph.sequencers = slices.DeleteFunc(s.graph.sequencers, func(other *sequencer) bool { return other == s })
	s.markEnded()
}

// markEnded releases all that waits for the source. The caller holds the graph's lock.
func (s *sequencer) markEnded() {
	g := s.graph
	s.ended, s.filling, s.level = true, false, EndOfTime
	if g.EndsTogether && !g.hasEnded && !slices.ContainsFunc(g.sequencers, func(other *sequencer) bool { return !other.ended }) {
		g.hasEnded = true
		g.send(Barrier{Final: true})
	}
	for _, wait := range s.catchUps {
		close(wait.done)
	}
	s.catchUps = nil
	signal(g.filling)
	g.resumePaused()
}
