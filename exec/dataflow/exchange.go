package dataflow

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// message is one of a batch, a watermark, a barrier or a failure.
type message struct {
	from      *link
	batch     vector.Batch
	watermark int64
	barrier   *Barrier
	err       error
	// span is the one that the batch was made under, or nil.
	span *span.Span
}

// link joins one sender to one task.
type link struct {
	to    *task
	input int
	// aligned lets the sender go on after a barrier, once the task has it from every sender.
	aligned chan struct{}

	awaiting bool // the sender's

	watermark          int64 // the task's, as are the rest
	atBarrier, hasDone bool
	outflow            *meter.Probe
}

// send fails with ErrEnough if the task has ended.
func (l *link) send(ctx context.Context, clock *meter.Clock, m message) error {
	if m.from = l; ctx.Err() == nil && l.trySend(m) {
		return nil
	}
	clock.SetBlocked(true)
	defer clock.SetBlocked(false)
	queue, aligned := l.to.inbox, l.aligned
	if l.awaiting && m.err == nil {
		queue = nil
	} else {
		aligned = nil
	}
	for {
		select {
		case <-aligned:
			queue, aligned = l.to.inbox, nil
		case queue <- m:
			l.awaiting = m.barrier != nil
			return nil
		case <-l.to.ended:
			return ErrEnough
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// trySend sends m if the task wants it, and that takes no waiting.
func (l *link) trySend(m message) bool {
	select {
	case <-l.to.ended:
		return false
	default:
	}
	if l.awaiting {
		select {
		case <-l.aligned:
			l.awaiting = false
		default:
			return false
		}
	}
	select {
	case l.to.inbox <- m:
		l.awaiting = m.barrier != nil
		return true
	default:
		return false
	}
}

// route is an edge as its senders see it.
type route struct {
	keys  []int
	links [][]*link // by sender, then by task
}

// router divides one sender's batches among the tasks that read its stage.
type router struct {
	routes []*route
	sender int
	Partitioner
	carrier
	clock *meter.Clock
	probe *meter.Probe
}

func newRouter(stage *Stage, sender int, clock *meter.Clock) router {
	return router{routes: stage.outputs, sender: sender, clock: clock, probe: clock.Probe(stage.exchange)}
}

func (r *router) route(b vector.Batch, send func(*link, vector.Batch) error) error {
	defer r.probe.Leave(r.probe.Receive(b))
	for _, route := range r.routes {
		links := route.links[r.sender]
		for task, part := range r.Partition(b, route.keys, len(links)) {
			if part.Len == 0 {
				continue
			}
			if err := send(links[task], part); err != nil {
				return err
			}
		}
	}
	return nil
}

// Partitioner divides batches by key group. It belongs to one goroutine.
type Partitioner struct{ keys codec.Encoded }

// Partition returns the rows of b that each of the given number of tasks owns.
func (r *Partitioner) Partition(b vector.Batch, keys []int, tasks int) []vector.Batch {
	if tasks == 1 {
		return []vector.Batch{b}
	}
	r.keys.Reset()
	r.keys.AddKeys(b.Pick(keys).Columns, nil, b.Len)
	rows := make([][]int32, tasks)
	for task := range rows {
		rows[task] = make([]int32, 0, b.Len/tasks+b.Len/tasks/4+1)
	}
	for row := range b.Len {
		task := state.GroupOf(r.keys.At(row)).Owner(tasks)
		rows[task] = append(rows[task], int32(row))
	}
	parts := make([]vector.Batch, tasks)
	for task := range parts {
		if len(rows[task]) > 0 {
			parts[task] = b.Keep(rows[task])
		}
	}
	return parts
}

// outlet is the Sink at the end of a sender's chain.
type outlet struct {
	router
	ctx context.Context
	// open holds the links whose tasks still want input.
	open      []*link
	watermark int64
}

func newOutlet(ctx context.Context, stage *Stage, sender int, clock *meter.Clock) *outlet {
	o := &outlet{ctx: ctx, router: newRouter(stage, sender, clock), watermark: StartOfTime}
	for _, route := range stage.outputs {
		o.open = append(o.open, route.links[sender]...)
	}
	return o
}

func (o *outlet) Push(b vector.Batch) error { return o.route(b, o.deliver) }

func (o *outlet) deliver(l *link, b vector.Batch) error {
	return o.send(l, message{batch: b, span: o.span()})
}

func (o *outlet) Advance(watermark int64) error {
	if watermark <= o.watermark {
		return nil
	}
	o.watermark = watermark
	o.probe.NoteWatermark(watermark)
	return o.broadcast(message{watermark: watermark})
}

func (o *outlet) Barrier(b Barrier) error { return o.broadcast(message{barrier: &b}) }

// fail passes on why the sender stopped, unless that is because nobody needs it. It returns err.
func (o *outlet) fail(err error) error {
	if err != nil && !errors.Is(err, ErrEnough) {
		_ = o.broadcast(message{err: err}) // it fails only if nobody is left to tell
		return err
	}
	return nil
}

func (o *outlet) broadcast(m message) error {
	for _, l := range slices.Clone(o.open) {
		if err := o.send(l, m); err != nil {
			return err
		}
	}
	return nil
}

// send fails with ErrEnough only when no task at all wants input.
func (o *outlet) send(l *link, m message) error {
	err := l.send(o.ctx, o.clock, m)
	if errors.Is(err, ErrEnough) {
		if o.open = slices.DeleteFunc(o.open, func(other *link) bool { return other == l }); len(o.open) > 0 {
			return nil
		}
	}
	return err
}
