package epoch

import (
	"slices"

	"github.com/millrace-sql/millrace/storage/table"
)

// View is a materialized view as its readers find it. It outlasts each run of its job, and between two, they wait.
type View struct {
	coordinator *Coordinator
	id          uint64
	log         *table.Log

	// The coordinator's lock guards the rest. flow is nil while the job is not running.
	flow *Flow
	// through is the epoch up to which the log is complete.
	through uint64
	// resting says that the view stays as it is, as content, and finished that this is for good.
	resting, finished bool
	content           Content
	failure           error
	requests          []request // by epoch
}

// Content is where a view's rows are, between two entries of its log.
type Content struct {
	// ID is the one that they are stored under.
	ID uint64
	// Recent, unless it is nil, returns the changes that lie over them.
	Recent    func() table.Overlay
	Watermark int64
}

// request waits for a view to complete an epoch, to start an input.
type request struct {
	epoch uint64
	input *input
}

// NewView adds a view whose log has the given number of entries, and is complete through an epoch.
func (c *Coordinator) NewView(id, entries, through uint64) *View {
	v := &View{coordinator: c, id: id, log: table.NewLog(c.store, id, entries), through: through}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.views[id], c.logs[id] = v, v.log
	return v
}

// Log returns the view's changelog.
func (v *View) Log() *table.Log { return v.log }

// Through returns the last epoch that the view has completed.
func (v *View) Through() uint64 {
	v.coordinator.mu.Lock()
	defer v.coordinator.mu.Unlock()
	return v.through
}

// attach makes f the view's job, and has it stop at the epochs that readers wait for.
func (v *View) attach(f *Flow) {
	v.flow = f
	for i, r := range v.requests {
		// The flow ends these before it has all that a reader is to see.
		if r.epoch <= f.epoch {
			v.requests[i].epoch = f.epoch + 1
		}
		f.Replay, f.stops = min(f.Replay, v.requests[i].epoch-1), append(f.stops, v.requests[i].epoch)
	}
}

// await has the view start an input once it has completed the current epoch.
func (v *View) await(in *input) {
	c := v.coordinator
	if v.resting {
		v.start(in, v.content)
		return
	}
	v.requests = slices.DeleteFunc(v.requests, func(r request) bool { return r.input.flow.left })
	if v.requests = append(v.requests, request{c.epoch, in}); v.flow != nil {
		v.flow.stops = append(v.flow.stops, c.epoch)
		v.flow.nudge()
		c.endEpoch(v.flow)
	}
}

func (v *View) start(in *input, content Content) {
	in.start(content.Watermark, func() table.Origin {
		origin := table.Origin{Snapshot: v.coordinator.store.Snapshot(), ID: content.ID}
		if content.Recent != nil {
			origin.Overlay = content.Recent()
		}
		return origin
	})
}

// Complete says that the view has all the changes of an epoch, in its log too.
func (v *View) Complete(epoch uint64, content Content) {
	c := v.coordinator
	c.mu.Lock()
	defer c.mu.Unlock()
	v.through = epoch
	for ; len(v.requests) > 0 && v.requests[0].epoch <= epoch; v.requests = v.requests[1:] {
		v.start(v.requests[0].input, content)
	}
	for _, reader := range c.readersOf(v.id) {
		reader.nudge()
	}
}

// Rest says that the view stays as it is, so that no one is to wait for it: until Wake, or if it has finished, for good.
func (v *View) Rest(content Content, finished bool) {
	c := v.coordinator
	c.mu.Lock()
	defer c.mu.Unlock()
	v.resting, v.finished, v.content, v.failure = true, finished, content, nil
	for _, r := range v.requests {
		v.start(r.input, content)
	}
	v.requests = nil
	c.epoch++
	c.endEpoch(c.readersOf(v.id)...)
}

// Wake has readers wait for the view's job again, after Rest or Fail.
func (v *View) Wake() {
	v.coordinator.mu.Lock()
	defer v.coordinator.mu.Unlock()
	v.resting, v.finished, v.failure = false, false, nil
}

// Rewind takes the log back to a checkpoint, and interrupts the live readers that have begun, which may have seen more.
func (v *View) Rewind(entries, through uint64, cause error) {
	c := v.coordinator
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, reader := range c.readersOf(v.id) {
		if slices.ContainsFunc(reader.inputs, func(in *input) bool { return in.view == v && in.hold != nil }) {
			reader.interrupt(cause)
		}
	}
	v.log.Rewind(entries)
	v.through = through
}

// Fail gives err to every reader of the view, until Wake.
func (v *View) Fail(err error) {
	v.coordinator.mu.Lock()
	defer v.coordinator.mu.Unlock()
	v.fail(err)
}

func (v *View) fail(err error) {
	v.resting, v.finished, v.failure = false, false, err
	for _, r := range v.requests {
		r.input.flow.interrupt(err)
	}
	for _, reader := range v.coordinator.readersOf(v.id) {
		reader.interrupt(err)
	}
	v.requests = nil
}
