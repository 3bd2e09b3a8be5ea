package epoch

import (
	"slices"
	"sync"
	"time"
)

// transit follows a job's input from its arrival until the barrier behind it reaches the output.
type transit struct {
	mu sync.Mutex
	// open is when the oldest input since the last barrier arrived, or zero.
	open time.Time
	// sent has the barriers with input before them that are on their way. The dataflow's queues bound it.
	sent []shipment
	// through has, for each of the flow's inputs, the first entry that has not reached the output.
	through []uint64
}

type shipment struct {
	epoch   uint64
	arrived time.Time
	through []uint64
}

// Earlier returns the earlier of two times, of which a zero one stands for none.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Arrived notes that input which has been waiting since the given time has entered a job's dataflow.
func (f *Flow) Arrived(since time.Time) {
	f.transit.mu.Lock()
	defer f.transit.mu.Unlock()
	f.transit.open = Earlier(f.transit.open, since)
}

func (f *Flow) positions() []uint64 {
	next := make([]uint64, len(f.inputs))
	for i, in := range f.inputs {
		next[i] = in.at.Next
	}
	return next
}

// beginTransit is called when the inputs are ready. Their stored rows arrive now.
func (f *Flow) beginTransit() {
	if f.IsJob && f.From == nil && len(f.inputs) > 0 {
		f.Arrived(time.Now())
	}
	f.transit.mu.Lock()
	defer f.transit.mu.Unlock()
	f.transit.through = f.positions()
}

// ship is called before the barrier of an epoch is sent.
func (f *Flow) ship(epoch uint64) {
	t := &f.transit
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.open.IsZero() {
		t.sent, t.open = append(t.sent, shipment{epoch, t.open, f.positions()}), time.Time{}
	}
}

// Delivered notes that an epoch, or else the end of the input, has reached a job's output.
// It returns when the oldest input that this completes had arrived, or zero if there was none.
func (f *Flow) Delivered(epoch uint64, isFinal bool) (arrived time.Time) {
	t := &f.transit
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sent = slices.DeleteFunc(t.sent, func(s shipment) bool {
		if s.epoch > epoch && !isFinal {
			return false
		}
		arrived, t.through = Earlier(arrived, s.arrived), s.through
		return true
	})
	if isFinal {
		arrived, t.open = Earlier(arrived, t.open), time.Time{}
	}
	return arrived
}

// Undelivered returns when the oldest input that is still in a job's dataflow arrived, or zero,
// and how far the logs that it reads have reached its output, by relation ID. The flow must have joined.
func (f *Flow) Undelivered() (arrived time.Time, through map[uint64]Position) {
	t := &f.transit
	t.mu.Lock()
	defer t.mu.Unlock()
	if arrived = t.open; len(t.sent) > 0 {
		arrived = Earlier(arrived, t.sent[0].arrived)
	}
	through = map[uint64]Position{}
	for i, next := range t.through {
		through[f.inputs[i].id] = Position{Next: next}
	}
	return arrived, through
}

// Backlog is the entries of a log after some position.
type Backlog struct {
	Entries int64
	// Since is when the first of them was published.
	Since time.Time
}

// Backlogs returns what lies after each of positions, by relation ID.
func (c *Coordinator) Backlogs(positions map[uint64]Position) map[uint64]Backlog {
	backlogs := map[uint64]Backlog{}
	for id, at := range positions {
		c.mu.Lock()
		log := c.logs[id]
		c.mu.Unlock()
		if log != nil {
			entries, since := log.Backlog(at.Next)
			backlogs[id] = Backlog{entries, since}
		}
	}
	return backlogs
}
