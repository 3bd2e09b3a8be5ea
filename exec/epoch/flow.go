package epoch

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/table"
)

// maxClientBacklog is how many bytes of changes a client's query may have waiting before it is cut off.
const maxClientBacklog = 512 << 20

var errSlowClient = sqlerr.New(sqlerr.ProgramLimitExceeded,
	"the query was stopped because more than %d MB of changes were waiting for it", maxClientBacklog>>20).
	WithHint("Read its rows faster, or keep them in a materialized view.")

// Progress is how far a flow has been given the logs that it reads. A checkpoint stores it.
type Progress struct {
	// Epoch is the last that the flow has been told to end, or that of the snapshots which it starts with.
	Epoch uint64 `json:"epoch"`
	// Inputs is by relation ID.
	Inputs map[uint64]Position `json:"inputs,omitempty"`
}

// Position is a place between two entries of a log.
type Position struct {
	Next      uint64 `json:"next"`
	Watermark int64  `json:"watermark"`
}

// Flow is a query as the coordinator knows it.
type Flow struct {
	Graph   *dataflow.Graph
	Readers []*table.Reader
	Live    bool
	// Tx, unless it is nil, has writes that a query which is not live sees.
	Tx *table.Tx
	// Gated holds back the graph's outside sources until the stored rows, and the epochs to replay, have gone through.
	Gated bool

	// The rest of the exported fields are a job's.
	IsJob bool
	// View is where the output goes, if that is a view.
	View *View
	// From, unless it is nil, is where the job resumes. It replays the epochs up to Replay before anything else.
	From   *Progress
	Replay uint64
	// OnlyReplay keeps it from going further.
	OnlyReplay bool
	// WholeFill puts off checkpoints until its first epoch has ended.
	WholeFill bool
	// Started, unless it is nil, is told where a flow without From starts. No epoch ends before it returns.
	Started func(Progress) error

	// WantCheckpoint is for operators: it has a checkpoint taken soon, and does not wait.
	WantCheckpoint func()

	coordinator *Coordinator
	wake        chan struct{}
	// paced is closed when the goroutine that ends the flow's epochs has returned, and interrupted when an input has been taken back.
	paced, interrupted chan struct{}
	cause              error
	// epoch, and whether the first has ended, belong to that goroutine.
	epoch    uint64
	isFilled bool
	transit  transit

	// The coordinator's lock guards the rest.
	inputs []*input
	// latest is the epoch to reach, and stops has those on the way to it that readers wait for.
	latest uint64
	stops  []uint64
	cut    *Cut
	left   bool
}

// input is a relation that a flow reads, once or more.
type input struct {
	flow    *Flow
	id      uint64
	readers []*table.Reader
	view    *View // nil for a table
	log     *table.Log

	// These belong to the flow's goroutine once the input is ready, which is when its readers have been started.
	at           Position
	hold         *table.Hold
	ready, ended bool
}

// Join starts all of f's readers at one moment. Call it before the graph starts,
// and Leave once that has stopped. exists says whether a relation is still in the catalog.
func (c *Coordinator) Join(f *Flow, exists func(*catalog.Relation) bool) {
	if f.Live {
		// A commit that is on its way may not be in any log.
		c.committing.Lock()
		defer c.committing.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epoch++
	f.coordinator, f.epoch = c, c.epoch
	f.wake, f.paced, f.interrupted = make(chan struct{}, 1), make(chan struct{}), make(chan struct{})
	if f.From != nil {
		f.epoch = f.From.Epoch
	}
	for _, r := range f.Readers {
		i := slices.IndexFunc(f.inputs, func(in *input) bool { return in.id == r.Relation.Rows.ID })
		if i < 0 {
			i, f.inputs = len(f.inputs), append(f.inputs, &input{flow: f, id: r.Relation.Rows.ID, view: c.views[r.Relation.Rows.ID]})
		}
		f.inputs[i].readers = append(f.inputs[i].readers, r)
	}
	for _, in := range f.inputs {
		if relation := in.readers[0].Relation; !exists(relation) || in.view == nil && relation.Kind != catalog.KindTable {
			f.interrupt(Dropped(relation))
		} else {
			c.open(in)
		}
	}
	if !f.Live {
		return
	}
	c.flows = append(c.flows, f)
	f.Graph.EndEpoch = func() { f.EndEpoch() }
	f.Graph.Gate(f.Gated || f.OnlyReplay)
	if f.View != nil && !f.OnlyReplay {
		f.View.attach(f)
	}
	c.epoch++
	c.endEpoch(f)
	go func() {
		defer close(f.paced)
		f.Graph.Abort(f.pace())
	}()
}

// open starts an input's readers, or has its view do so.
func (c *Coordinator) open(in *input) {
	f := in.flow
	if f.Live {
		if c.logs[in.id] == nil {
			c.logs[in.id] = table.NewLog(c.store, in.id, 0)
		}
		in.log = c.logs[in.id]
	}
	if f.From != nil {
		if at, resumes := f.From.Inputs[in.id]; resumes {
			in.at, in.hold = at, in.log.Hold(at.Next)
		}
	}
	switch {
	case in.view != nil && in.view.failure != nil:
		f.interrupt(in.view.failure)
	case !slices.ContainsFunc(in.readers, func(r *table.Reader) bool { return !r.IsFilled() }):
		in.ready = true
	case in.view != nil:
		in.view.await(in)
	default:
		in.start(dataflow.StartOfTime, func() table.Origin {
			origin := table.Origin{Snapshot: c.tables.Hold(), ID: in.id}
			if !f.Live {
				origin.Overlay = f.Tx.Overlay(in.readers[0].Relation)
			}
			return origin
		})
	}
}

// start gives the readers the relation's rows as they are now, when its log is between two entries.
func (in *input) start(watermark int64, rows func() table.Origin) {
	f := in.flow
	if f.left {
		return
	}
	if f.Live && in.hold == nil {
		in.at = Position{Next: in.log.Next(), Watermark: watermark}
		if in.hold = in.log.Hold(in.at.Next); !f.IsJob {
			in.hold.Limit(maxClientBacklog, func() { f.Graph.Abort(errSlowClient) })
		}
	}
	for _, r := range in.readers {
		if r.IsFilled() {
			continue
		}
		origin := rows()
		if f.Live {
			origin.Log, origin.From, origin.To = in.log, in.at.Next, in.log.Next()
		}
		r.Start(origin)
	}
	in.ready = true
	f.nudge()
}

// Leave forgets a flow whose graph has stopped.
func (c *Coordinator) Leave(f *Flow) {
	if f.coordinator == nil {
		return
	} else if f.Live {
		<-f.paced
	}
	c.mu.Lock()
	f.left = true
	c.flows = slices.DeleteFunc(c.flows, func(other *Flow) bool { return other == f })
	if f.View != nil && f.View.flow == f {
		f.View.flow = nil
	}
	c.mu.Unlock()
	for _, in := range f.inputs {
		if in.hold != nil {
			in.hold.Release()
		}
	}
}

// EndEpoch ends an epoch in a live flow, and returns it. The flow may end a later one in its place.
func (f *Flow) EndEpoch() uint64 {
	c := f.coordinator
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epoch++
	c.endEpoch(f)
	return c.epoch
}

// Interrupted is closed if the flow was stopped because a relation that it reads failed, went back to a checkpoint, or was dropped.
func (f *Flow) Interrupted() <-chan struct{} { return f.interrupted }

// Cause returns why a flow was interrupted.
func (f *Flow) Cause() error { return f.cause }

func (f *Flow) interrupt(cause error) {
	select {
	case <-f.interrupted:
	default:
		f.cause = cause
		close(f.interrupted)
		f.Graph.Abort(cause)
	}
}

func (f *Flow) nudge() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}
