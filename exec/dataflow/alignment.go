package dataflow

import "slices"

// leadPieces is by how many pieces a source may be ahead of another in event time.
const leadPieces = 8

// alignment keeps sources level in event time. What one delivers ahead of the
// others can only wait in an operator's state, which would then grow without bound.
type alignment struct {
	// recent holds the watermarks after the last pieces, the oldest first. Only the sequencer uses it.
	recent [leadPieces]int64

	// The graph's lock guards the rest. level is the watermark, or EndOfTime while the source has nothing to catch up on.
	level  int64
	paused bool
}

func newAlignment() alignment {
	a := alignment{level: StartOfTime}
	for i := range a.recent {
		a.recent[i] = StartOfTime
	}
	return a
}

// reached notes where the source stands after a piece.
func (s *sequencer) reached(progress Progress) {
	if !s.Aligned {
		return
	}
	copy(s.recent[:], s.recent[1:])
	s.recent[leadPieces-1] = progress.Watermark
	s.graph.mu.Lock()
	defer s.graph.mu.Unlock()
	if s.level = progress.Watermark; progress.CaughtUp {
		s.level = EndOfTime
	}
	s.graph.resumePaused()
}

// isAhead reports whether the source is to wait. It is nudged when that may have changed.
func (s *sequencer) isAhead() bool {
	if s.Paced || s.Preload {
		return false
	}
	s.graph.mu.Lock()
	defer s.graph.mu.Unlock()
	s.paused = s.graph.gated || s.Aligned && slices.ContainsFunc(s.graph.sequencers, func(other *sequencer) bool {
		return other.Aligned && other.level < s.recent[0]
	})
	return s.paused
}

func (g *Graph) resumePaused() {
	for _, s := range g.sequencers {
		if s.paused {
			s.nudge()
		}
	}
}
