package state

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
)

const (
	// These are how many runs gather before they are merged: where units are looked up, where they will be only after an eviction or a restart, and elsewhere.
	coldRuns, warmRuns, scannedRuns = 8, 24, 64
	// quickMergeRecords is the most that is merged without a goroutine.
	quickMergeRecords = 1 << 13
	// A buffer is sealed on another goroutine if it has minAsideBytes, and no more than its operator's memory divided by asideShare.
	minAsideBytes, asideShare = 256 << 10, 4
)

// bounds are the records of a run that still count.
type bounds struct {
	// The key groups are those from From up to To.
	From Group `json:"from"`
	To   Group `json:"to"`
	// Floor is the place of the first reminder that has not been given.
	Floor uint64 `json:"floor,omitempty"`
}

// extent is a run as one task sees it.
type extent struct {
	run *run
	bounds
	// timed says that the records are reminders, and cold that they may be of units that are not in memory.
	timed, cold bool
}

func groupAt(place uint64) Group { return Group(place >> (64 - groupBits)) }

// firstPlace wraps to 0 for the group after the last.
func (g Group) firstPlace() uint64 { return uint64(g) << (64 - groupBits) }

func (b bounds) owns(place uint64) bool { return b.From <= groupAt(place) && groupAt(place) < b.To }

func (e *extent) has(r *record) bool {
	if e.timed {
		return e.owns(binary.BigEndian.Uint64(r.unit))
	}
	return e.owns(r.place)
}

// within returns what extents have of the groups from one up to another, held once more.
func within(extents []extent, from, to Group) (parts []extent) {
	for _, e := range extents {
		if e.From, e.To = max(e.From, from), min(e.To, to); e.From < e.To {
			e.run.holders.Add(1)
			parts = append(parts, e)
		}
	}
	return parts
}

func hold(extents []extent) []extent { return within(extents, 0, Groups) }

func release(extents []extent) {
	for _, e := range extents {
		e.run.release()
	}
}

// tree is a log-structured merge tree: a buffer of changes over runs. It belongs to one goroutine.
type tree struct {
	id     listID
	job    *Job
	budget *Budget
	bounds bounds
	// scanOnly says that no unit is looked up, so that runs need no filters, and may be many.
	scanOnly bool
	buffer
	sorter  sorter
	extents []extent // oldest first
	// sealing, unless it is nil, is newer than all the extents.
	sealing *sealing
	merging *merging
	// changed says that extents are not those of the last checkpoint.
	changed bool
}

// merging is the making of one run from the extents from first up to end.
type merging struct {
	first, end int
	cancel     context.CancelFunc
	done       chan struct{}
	run        *run
	err        error
}

// sealing is the making of a run from a buffer, while the tree's goroutine goes on.
type sealing struct {
	run *run
	// room is the memory that it takes.
	room int
	done chan struct{}
	// These are known once it is done.
	sorter sorter
	err    error
}

// wait returns the run, or nil if that is empty or has failed.
func (s *sealing) wait() (*run, error) {
	if <-s.done; s.err != nil || s.run.Records == 0 {
		return nil, s.err
	}
	return s.run, nil
}

func (t *tree) size() int {
	size := t.room + t.sorter.size()
	if s := t.sealing; s != nil {
		select {
		case <-s.done:
			size += s.sorter.size()
		default:
			size += s.room
		}
	}
	return size
}

// free gives up the memory of the buffer, which is empty.
func (t *tree) free() { t.buffer, t.sorter = buffer{usual: t.usual}, sorter{} }

func (t *tree) isCold() bool { return len(t.extents) > 0 && t.extents[0].cold }

// seal turns the buffer into a run, and merges runs if it is time to.
func (t *tree) seal() error {
	if err := t.awaitSealing(); err != nil {
		return err
	}
	if t.records > 0 {
		w := t.beginSeal()
		t.drain(w, &t.sorter, len(t.extents) == 0)
		sealed, err := w.finish()
		if err != nil {
			return err
		}
		t.replace(len(t.extents), len(t.extents), sealed)
	}
	return t.compact()
}

func (t *tree) beginSeal() *runWriter {
	t.usual = t.buffered / int(t.bounds.To-t.bounds.From) * 9 / 8
	return t.newRunWriter(int64(t.records))
}

// sealAside is seal for a run that nothing is about to read. If there is memory for
// a second buffer, it leaves a large one to a goroutine. Reminders are read at every barrier.
func (t *tree) sealAside() error {
	if t.id.timed || t.buffered < minAsideBytes || t.buffered > t.budget.fairShare()/asideShare {
		return t.seal()
	}
	if err := cmp.Or(t.awaitSealing(), t.compact()); err != nil {
		return err
	}
	w, full, complete := t.beginSeal(), t.buffer, len(t.extents) == 0
	s := &sealing{run: w.run, room: t.size(), done: make(chan struct{}), sorter: t.sorter}
	t.free()
	t.sealing, t.changed = s, true
	go func() {
		defer close(s.done)
		full.drain(w, &s.sorter, complete)
		s.err = w.close()
	}()
	return nil
}

// awaitSealing makes an extent of the run that is being sealed, if there is one.
func (t *tree) awaitSealing() error {
	s := t.sealing
	if s == nil {
		return nil
	}
	sealed, err := s.wait()
	if t.sealing, t.sorter = nil, s.sorter; sealed != nil {
		t.extents = append(t.extents, extent{run: sealed, bounds: t.bounds})
	} else {
		s.run.release()
	}
	return err
}

// replace puts a run, unless it is nil, in place of the extents from first up to end.
func (t *tree) replace(first, end int, with *run) {
	old := t.extents[first:end]
	var added []extent
	if with != nil {
		e := extent{run: with, bounds: t.bounds, timed: t.id.timed}
		for i, input := range old {
			if e.cold = e.cold || input.cold; i == 0 || input.Floor < e.Floor {
				e.Floor = input.Floor
			}
		}
		added = append(added, e)
	}
	release(old)
	t.extents, t.changed = slices.Replace(t.extents, first, end, added...), true
}

// compact takes the result of a merge that has ended, and starts the next. While a long one
// goes on, later runs are merged in place, which holds back a writer that is too fast for it.
func (t *tree) compact() error {
	if m := t.merging; m != nil {
		select {
		case <-m.done:
			if t.merging = nil; m.err != nil {
				return m.err
			}
			t.replace(m.first, m.end, m.run)
		default:
		}
	}
	first, records := t.nextMerge()
	if first < 0 {
		return nil
	}
	inputs := hold(t.extents[first:])
	if t.merging != nil || records <= quickMergeRecords {
		merged, err := t.mergeRuns(context.Background(), inputs, first == 0)
		if err == nil {
			t.replace(first, len(t.extents), merged)
		}
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	m := &merging{first: first, end: len(t.extents), cancel: cancel, done: make(chan struct{})}
	t.merging = m
	go func() {
		defer close(m.done)
		defer cancel()
		if m.run, m.err = t.mergeRuns(ctx, inputs, first == 0); m.run != nil {
			// The checkpoint that first names the run should not have to wait for this.
			if m.err = m.run.sync(); m.err != nil {
				m.run.release()
				m.run = nil
			}
		}
	}()
	return nil
}

// nextMerge returns the oldest extent that enough later ones outweigh, or -1, and the records from there on.
func (t *tree) nextMerge() (first int, records int64) {
	oldest, enough := 0, warmRuns
	if t.scanOnly && !t.id.timed {
		enough = scannedRuns
	} else if t.isCold() {
		enough = coldRuns
	}
	if t.merging != nil {
		oldest, enough = t.merging.end, 2*enough
	}
	first = -1
	var later int64
	for i := len(t.extents) - 1; i >= oldest; i-- {
		own := t.extents[i].run.Records
		if len(t.extents)-i >= enough && 2*own <= later {
			first, records = i, later+own
		}
		later += own
	}
	return first, records
}

// mergeRuns releases inputs. It reads nothing of t that changes.
func (t *tree) mergeRuns(ctx context.Context, inputs []extent, complete bool) (*run, error) {
	defer release(inputs)
	var units int64
	for _, e := range inputs {
		units += e.run.Units
	}
	w := t.newRunWriter(units)
	err := scan(inputs, t.lastPlace(), complete, func(r *record) error {
		if w.add(r.place, r.encoded); w.err != nil || w.run.Records%1024 != 0 {
			return w.err
		}
		return ctx.Err()
	})
	if err != nil {
		w.run.release()
		return nil, err
	}
	return w.finish()
}

func (t *tree) lastPlace() uint64 {
	if t.id.timed {
		return lastPlace
	}
	return t.bounds.To.firstPlace() - 1
}

// clear removes every record.
func (t *tree) clear() {
	_ = t.awaitSealing() // its records go too, and a checkpoint that needs them gets the error
	if m := t.merging; m != nil {
		m.cancel()
		if <-m.done; m.run != nil {
			m.run.release()
		}
	}
	release(t.extents)
	t.changed = t.changed || len(t.extents) > 0
	t.extents, t.merging, t.usual = nil, nil, 0
	t.free()
}
