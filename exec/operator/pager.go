package operator

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// paged is an operator that treats each key by itself, and so can do with only some keys in memory.
//
// It must bear a barrier at any moment, and a watermark that it has had before. After the two,
// it has given all that is due for the keys in memory, and what it saves is complete.
type paged interface {
	dataflow.Operator
	// needs returns what must be in memory before a batch is pushed.
	needs(input int) []need
	size() int
	// save writes to the shelves what has changed.
	save()
	// forget frees the memory of all keys.
	forget()
}

// need is a shelf, with the way to find the unit of each row of a batch. The keys are valid until the next call.
type need struct {
	shelf *shelf
	keys  func(b vector.Batch) *codec.Encoded
}

// waiter is a paged operator that holds batches of its first input as they came.
type waiter interface {
	// takeWaiting gives them back.
	takeWaiting() []vector.Batch
}

// shedder is a paged operator that can make its keys smaller before they are evicted.
type shedder interface{ shed() }

// holder is a paged operator whose keys can hold back its watermark.
type holder interface {
	// holds has a reminder for the earliest time that each key holds.
	holds() *shelf
}

// shelf is one part of a paged operator's state.
type shelf struct {
	*state.Residents
	// keys has the units of which the operator has rows in memory. It is nil if the shelf has only reminders.
	keys *state.Index
	// until, unless it is nil, returns the time up to which reminders are due.
	until func() int64
}

const (
	// calmEpochs is how many epochs without an eviction end the backlog.
	calmEpochs = 8
	// holdsAtOnce is how many keys are loaded together in the search for the one that holds the watermark.
	holdsAtOnce = 256
)

// pager keeps a paged operator within the memory budget, and in checkpoints.
//
// While every key is in memory, it only passes things on. When the operator is too large, it saves it and
// empties it. From then on, as after a restart, it is cold: it loads the keys that each batch needs, and keeps
// watermarks until the barrier, where it loads the keys that are due. While evictions are frequent, it
// also sets an epoch's rows aside by key group, so that a key is loaded once for all of its rows.
type pager struct {
	node    plan.Node
	task    *Task
	scope   state.Scope
	next    dataflow.Sink
	inner   paged
	gate    gate
	shelves []*shelf
	account *state.Account

	// received has the watermark of each input, and given what the operator has of them.
	received, given []int64
	// floor is the size that the first keys after an eviction needed, with room to grow. Below it, evicting would be in vain.
	floor int
	// pressed counts the epochs for which rows still go to the backlog.
	pressed  int
	backlog  []scatter // by input
	draining bool
	err      error
}

// gate is the operator's output. It keeps barriers back, and watermarks while keys that are due may be on a shelf.
type gate struct {
	dataflow.Sink
	cold          bool
	offered, sent int64
}

func (g *gate) Advance(watermark int64) error {
	if g.offered = watermark; g.cold {
		return nil
	}
	return g.send(watermark)
}

func (g *gate) send(watermark int64) error {
	if watermark <= g.sent {
		return nil
	}
	g.sent = watermark
	return g.Sink.Advance(watermark)
}

func (*gate) Barrier(dataflow.Barrier) error { return nil }

// newPager returns the operator that build makes, which is to take its shelves from p, and send its output to out.
func newPager(n plan.Node, task *Task, next dataflow.Sink, build func(p *pager, out dataflow.Sink) (paged, error)) (_ *pager, err error) {
	scope := task.Scope(n)
	p := &pager{
		node: n, task: task, scope: scope, next: next, account: scope.Memory.NewAccount(),
		gate: gate{Sink: next, offered: dataflow.StartOfTime, sent: dataflow.StartOfTime},
	}
	spool := &spool{memory: scope.Memory}
	for _, input := range n.Inputs() {
		p.received, p.given = append(p.received, dataflow.StartOfTime), append(p.given, dataflow.StartOfTime)
		p.backlog = append(p.backlog, scatter{spool: spool, columns: expr.TypesOf((*input).Columns())})
	}
	p.inner, err = build(p, &p.gate)
	return p, cmp.Or(p.err, err)
}

// newShelf adds a part to the operator's state. Parts are stored by their order. newPager reports any failure.
func (p *pager) newShelf() *shelf {
	residents, err := p.scope.NewResidents(byte(len(p.shelves)), p.node.String)
	s := &shelf{Residents: residents}
	if p.fail(err); err == nil && s.Cold() {
		p.gate.cold = true
	}
	p.shelves = append(p.shelves, s)
	return s
}

// fail notes a failure, unless it is nil, for the next eviction or barrier to report.
func (p *pager) fail(err error) { p.err = cmp.Or(p.err, err) }

// watermark returns the least that the operator has been given.
func (p *pager) watermark() int64 { return slices.Min(p.given) }

func (p *pager) Push(input int, b vector.Batch) error {
	if p.pressed > 0 {
		return p.setAside(input, b)
	}
	if p.gate.cold {
		return p.feed(input, b)
	}
	if err := p.inner.Push(input, b); err != nil {
		return err
	}
	return p.relieve()
}

func (p *pager) setAside(input int, b vector.Batch) error {
	return p.backlog[input].add(b, p.inner.needs(input)[0].keys(b))
}

func (p *pager) size() int {
	size := p.inner.size()
	for _, s := range p.shelves {
		size += s.Size()
	}
	return size
}

// relieve evicts every key if the operator is over its budget.
func (p *pager) relieve() error {
	for _, s := range p.shelves {
		s.Over(0) // for the sake of its buffers
	}
	if size := p.size(); !p.account.Over(size) || size <= p.floor {
		return nil
	}
	p.gate.cold, p.pressed, p.floor = true, calmEpochs, 0
	if w, ok := p.inner.(waiter); ok && !p.draining {
		for _, b := range w.takeWaiting() {
			if err := p.setAside(0, b); err != nil {
				return err
			}
		}
	}
	if err := p.settle(); err != nil {
		return err
	}
	if s, ok := p.inner.(shedder); ok {
		s.shed()
	}
	p.inner.save()
	p.inner.forget()
	p.account.Over(0)
	for _, s := range p.shelves {
		p.fail(s.Evicted())
	}
	return p.err
}

// settle has the operator give what is due for the keys in memory.
func (p *pager) settle() error {
	for input, watermark := range p.given {
		if err := p.inner.Advance(input, watermark); err != nil {
			return err
		}
	}
	return p.inner.Barrier(dataflow.Barrier{})
}

func (p *pager) Advance(input int, watermark int64) error {
	if p.received[input] = watermark; p.gate.cold {
		return nil
	}
	p.given[input] = watermark
	return p.inner.Advance(input, watermark)
}

func (p *pager) Barrier(b dataflow.Barrier) error {
	p.draining = true
	if err := p.catchUp(); err != nil {
		return err
	}
	if err := p.inner.Barrier(b); err != nil {
		return err
	}
	watermark, err := p.releaseHolds(p.gate.offered)
	if err != nil {
		return err
	}
	// An operator that gets no rows must make room for others too.
	if !b.Final {
		if err := p.relieve(); err != nil {
			return err
		}
	}
	p.draining, p.pressed = false, max(0, p.pressed-1)
	if err := p.checkpoint(b.State); err != nil {
		return err
	}
	if err := p.gate.send(watermark); err != nil {
		return err
	}
	return p.next.Barrier(b)
}

// checkpoint tidies the shelves, and makes the operator's state a part of w, unless that is nil.
func (p *pager) checkpoint(w state.Writer) error {
	if w != nil {
		p.inner.save()
	}
	for _, s := range p.shelves {
		if s.keys != nil {
			s.Prune(s.keys)
		}
		if w != nil {
			p.fail(s.Checkpoint(w))
		}
	}
	return p.err
}

// pagedSink is a pager with one input, as a Sink.
type pagedSink struct{ *pager }

func (s pagedSink) Push(b vector.Batch) error     { return s.pager.Push(0, b) }
func (s pagedSink) Advance(watermark int64) error { return s.pager.Advance(0, watermark) }

// newPagedSink is newPager for a node with one input.
func newPagedSink(n plan.Node, task *Task, next dataflow.Sink, build func(p *pager, out dataflow.Sink) (paged, error)) (dataflow.Sink, error) {
	p, err := newPager(n, task, next, build)
	return pagedSink{p}, err
}
