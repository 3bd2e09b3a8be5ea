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
	if p.err = cmp.Or(p.err, err); err == nil && s.Cold() {
		p.gate.cold = true
	}
	p.shelves = append(p.shelves, s)
	return s
}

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

// feed pushes each row of b when its key is in memory. The rows of one key keep their order.
func (p *pager) feed(input int, b vector.Batch) error {
	needs := p.inner.needs(input)
	return p.inTurns(b.Len, len(needs), func(i int, rows []int32) (*state.Fetch, error) {
		return needs[i].shelf.Fetch(needs[i].keys(b.Keep(rows)))
	}, func(rows []int32) error {
		if p.pressed > 0 && !p.draining {
			return p.setAside(input, b.Keep(rows))
		}
		return p.inner.Push(input, b.Keep(rows))
	})
}

// fetcher reads the units of some items from one of several shelves.
type fetcher func(shelf int, items []int32) (*state.Fetch, error)

// admit loads as many of items as there is room for, each from all of the shelves or from none, and marks them as done.
func admit(items []int32, shelves int, fetch fetcher, done []bool) (admitted []int32, err error) {
	asked, fetches := make([][]int32, shelves), make([]*state.Fetch, shelves)
	for shelf := range shelves {
		if fetches[shelf], err = fetch(shelf, items); err != nil {
			return nil, err
		}
		asked[shelf], items = items, make([]int32, 0, len(items))
		for i, item := range asked[shelf] {
			if fetches[shelf].Has(i) {
				items = append(items, item)
			}
		}
	}
	for _, item := range items {
		done[item] = true
	}
	for shelf, fetched := range fetches {
		fetched.Admit(func(i int) bool { return done[asked[shelf][i]] })
	}
	return items, nil
}

// inTurns has n items handled, as many at a time as can be loaded.
func (p *pager) inTurns(n, shelves int, fetch fetcher, handle func(items []int32) error) error {
	done := make([]bool, n)
	for left := vector.Range(0, n); len(left) > 0; left = slices.DeleteFunc(left, func(item int32) bool { return done[item] }) {
		items, err := admit(left, shelves, fetch, done)
		if err != nil {
			return err
		}
		if p.floor == 0 {
			p.floor = p.size() * 5 / 4
		}
		if err := handle(items); err != nil {
			return err
		}
		if err := cmp.Or(p.relieve(), p.task.Eval.Env.Context.Err()); err != nil {
			return err
		}
	}
	return nil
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
	p.inner.save()
	p.inner.forget()
	p.account.Over(0)
	for _, s := range p.shelves {
		if err := s.Evicted(); err != nil {
			return err
		}
	}
	return nil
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
func (p *pager) checkpoint(w state.Writer) (err error) {
	if w != nil {
		p.inner.save()
	}
	for _, s := range p.shelves {
		if s.keys != nil {
			s.Prune(s.keys)
		}
		if w != nil {
			err = cmp.Or(err, s.Checkpoint(w))
		}
	}
	return err
}

// catchUp gives the operator the backlog and the watermarks that were kept, and the keys that are then due.
// The last input goes first, since a lookup or an as-of join needs its right side whole.
func (p *pager) catchUp() error {
	for input := len(p.backlog) - 1; input >= 0 && p.gate.cold; input-- {
		if err := p.drain(input); err != nil {
			return err
		}
		p.given[input] = p.received[input]
		if err := p.inner.Advance(input, p.given[input]); err != nil {
			return err
		}
	}
	for _, s := range p.shelves {
		if s.until == nil {
			continue
		}
		if err := s.Due(s.until(), func(units []state.Unit, _ int64) error { return p.wake(units, p.settle) }); err != nil {
			return err
		}
	}
	return nil
}

// drain feeds the operator the backlog of an input.
func (p *pager) drain(input int) error {
	backlog, feed := &p.backlog[input], func(b vector.Batch) error { return p.feed(input, b) }
	if p.task.Eval.Live || len(p.backlog) > 1 {
		return backlog.replay(backlog.tapes, p.task.BatchRows, feed)
	}
	// The input of a plain SELECT has ended. So the keys of a tape are complete after it, and need never be saved.
	for tape := range slices.Chunk(backlog.tapes, 1) {
		if err := backlog.replay(tape, p.task.BatchRows, feed); err != nil {
			return err
		}
		if err := p.inner.Advance(input, p.received[input]); err != nil {
			return err
		}
	}
	return nil
}

// wake loads units from every shelf, and calls settle whenever some are there.
func (p *pager) wake(units []state.Unit, settle func() error) error {
	var keys codec.Encoded
	return p.inTurns(len(units), len(p.shelves), func(shelf int, items []int32) (*state.Fetch, error) {
		keys.Reset()
		for _, i := range items {
			keys.Add(units[i].Key)
		}
		return p.shelves[shelf].Fetch(&keys)
	}, func([]int32) error { return settle() })
}

// releaseHolds lowers the watermark that the keys in memory allow to what those on the shelf do.
func (p *pager) releaseHolds(watermark int64) (int64, error) {
	h, ok := p.inner.(holder)
	if !ok {
		return watermark, nil
	}
	settle := func() error {
		err := p.settle()
		watermark = min(watermark, p.gate.offered)
		return err
	}
	for more := true; more; {
		first, last, found, err := h.holds().Upcoming(holdsAtOnce)
		if err != nil {
			return 0, err
		}
		if more = found && first <= watermark; !more {
			last = watermark // what is left up to there is stale
		}
		if err := h.holds().Due(min(last, watermark), func(units []state.Unit, _ int64) error { return p.wake(units, settle) }); err != nil {
			return 0, err
		}
	}
	return watermark, nil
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
