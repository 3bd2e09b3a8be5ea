package epoch

import (
	"io"
	"slices"
	"sync/atomic"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/state"
	"github.com/millrace-sql/millrace/storage/table"
)

// maxFeedBytes is how far a flow's readers are given changes ahead of taking them. A checkpoint waits behind those.
const maxFeedBytes = 256 << 10

// Cut asks for a checkpoint.
type Cut struct {
	State state.Writer
	// Progress is set before the barrier that has State is sent.
	Progress Progress
	// InFill is set then too, if the barrier is within the flow's first epoch.
	InFill atomic.Bool
}

// Checkpoint has a live flow send a barrier for cut, as soon as it is between two epochs or in its first. Only one may be on its way.
func (f *Flow) Checkpoint(cut *Cut) {
	f.coordinator.mu.Lock()
	defer f.coordinator.mu.Unlock()
	f.cut = cut
	f.nudge()
}

// Reached returns how far a flow whose graph has stopped had been given its inputs.
func (f *Flow) Reached() Progress {
	<-f.paced
	f.coordinator.mu.Lock()
	defer f.coordinator.mu.Unlock()
	return f.progress()
}

func (f *Flow) progress() Progress {
	p := Progress{Epoch: f.epoch, Inputs: map[uint64]Position{}}
	for _, in := range f.inputs {
		p.Inputs[in.id] = in.at
	}
	return p
}

// pace gives the flow its inputs' changes, and ends its epochs, until the graph stops.
func (f *Flow) pace() (err error) {
	defer sqlerr.Recover(&err)
	if err := f.begin(); err != nil {
		return err
	}
	if err := f.advanceTo(f.Replay); err != nil {
		return err
	}
	f.Graph.Gate(f.OnlyReplay)
	if err := f.await(func() bool { return !f.OnlyReplay && !f.Graph.IsFilling(false) }); err != nil {
		return err
	}
	for err == nil {
		var target uint64
		if err = f.await(func() bool {
			f.stops = slices.DeleteFunc(f.stops, func(stop uint64) bool { return stop <= f.epoch })
			if target = f.latest; len(f.stops) > 0 {
				target = f.stops[0]
			}
			return target > f.epoch
		}); err == nil {
			err = f.advanceTo(target)
		}
	}
	return err
}

// begin takes the flow through its first epoch, which has the rows that were stored.
func (f *Flow) begin() error {
	for {
		f.coordinator.mu.Lock()
		waits := slices.ContainsFunc(f.inputs, func(in *input) bool { return !in.ready })
		f.coordinator.mu.Unlock()
		if !waits {
			break
		} else if err := f.sleep(); err != nil {
			return err
		}
	}
	f.beginTransit()
	if f.From == nil && f.Started != nil {
		if err := f.Started(f.progress()); err != nil {
			return err
		}
	}
	if err := f.await(func() bool { return !f.Graph.IsFilling(true) }); err != nil {
		return err
	}
	for _, in := range f.inputs {
		in.passWatermark()
	}
	f.isFilled = true
	return f.sendBarrier(f.epoch)
}

// await calls done, under the coordinator's lock, until it returns true. Checkpoints are taken here.
func (f *Flow) await(done func() bool) error {
	for {
		f.coordinator.mu.Lock()
		var cut *Cut
		if f.isFilled || !f.WholeFill {
			cut, f.cut = f.cut, nil
		}
		isDone := done()
		f.coordinator.mu.Unlock()
		if cut != nil {
			cut.Progress = f.progress()
			cut.InFill.Store(!f.isFilled)
			f.Graph.SendCheckpoint(cut.State)
		}
		if isDone {
			return f.Graph.Context().Err()
		} else if err := f.sleep(); err != nil {
			return err
		}
	}
}

func (f *Flow) sleep() error {
	select {
	case <-f.wake:
	case <-f.Graph.Filling():
	case <-f.Graph.Context().Done():
	}
	return f.Graph.Context().Err()
}

// advanceTo ends target, after each earlier epoch in which an input changed.
func (f *Flow) advanceTo(target uint64) error {
	// finals says, of an input that will have no more entries, how many it has.
	finals := map[*input]uint64{}
	for f.epoch < target {
		// Every input's entries are known up to this epoch.
		var known uint64
		if err := f.await(func() bool {
			known = target
			for _, in := range f.inputs {
				if v := in.view; v != nil && !in.ended && !v.resting {
					known = min(known, v.through)
				} else if v != nil && v.finished {
					finals[in] = in.log.Next()
				}
			}
			return known > f.epoch
		}); err != nil {
			return err
		}
		next, err := f.nextChange(known)
		if err != nil {
			return err
		}
		for _, in := range f.inputs {
			if err := in.feedThrough(next); err != nil {
				return err
			}
			if entries, isFinal := finals[in]; isFinal && in.at.Next == entries {
				in.end()
			}
		}
		if err := f.sendBarrier(next); err != nil {
			return err
		}
	}
	return nil
}

// nextChange returns the next epoch in which an input changed, or else known. A view
// that was paused has entries of epochs that the flow has passed, and those go in the next.
func (f *Flow) nextChange(known uint64) (uint64, error) {
	for _, in := range f.inputs {
		if entry, found, err := in.log.Entry(in.at.Next); err != nil {
			return 0, err
		} else if found && !in.ended {
			known = min(known, max(entry.Epoch, f.epoch+1))
		}
	}
	return known, nil
}

func (f *Flow) sendBarrier(epoch uint64) error {
	f.epoch = epoch
	f.ship(epoch)
	f.Graph.SendBarrier(epoch)
	for _, r := range f.Readers {
		r.Feed.EndEpoch(epoch)
	}
	for _, r := range f.Readers {
		if err := r.Feed.Drain(f.Graph.Context(), maxFeedBytes); err != nil {
			return err
		}
	}
	return nil
}

// feedThrough gives the input's readers its entries up to an epoch.
func (in *input) feedThrough(epoch uint64) error {
	for !in.ended {
		entry, found, err := in.log.Entry(in.at.Next)
		if !found || entry.Epoch > epoch {
			return err
		}
		if in.flow.IsJob {
			_, published := in.log.Backlog(in.at.Next)
			in.flow.Arrived(published)
		}
		if err := in.log.Read(entry, in.feed); err != nil {
			return err
		}
		in.at = Position{Next: in.at.Next + 1, Watermark: entry.Watermark}
		in.passWatermark()
		in.hold.Pass(entry)
		in.flow.Graph.MarkMoved()
	}
	return nil
}

func (in *input) feed(rows *table.Rows) error {
	for _, r := range in.readers {
		if err := r.Feed.Drain(in.flow.Graph.Context(), maxFeedBytes); err != nil {
			return err
		}
		r.Feed.Change(rows)
	}
	return nil
}

func (in *input) passWatermark() {
	for _, r := range in.readers {
		if in.at.Watermark != dataflow.StartOfTime {
			r.Feed.Advance(in.at.Watermark)
		}
	}
}

func (in *input) end() {
	in.ended = true
	for _, r := range in.readers {
		r.Feed.End(io.EOF)
	}
}
