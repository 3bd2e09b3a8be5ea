package meter

import (
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// period is how often a clock marks where its probes stand. What is recent began at the mark before the last.
const period = 3 * time.Second

// Clock divides the time of one goroutine among its operators. Only a Run's readers use it beside that goroutine.
type Clock struct {
	run *Run
	// isTask is false for work that is done beside an operator's tasks.
	isTask bool
	// source is set for a worker of that source.
	source *Operator
	// feeder is the exchange that gave the batch in hand.
	feeder *Probe

	// One lock that is all but never contended costs less than an atomic for each count. It guards the probes too.
	mu     sync.Mutex
	probes *Probe // a list
	spare  []Probe
	// current is the operator that runs, and behind one that works while the goroutine waits.
	current, behind *Probe
	calling         *calls
	isBlocked       bool
	blocked         time.Duration
	// since is when time was last charged.
	since, nextMark time.Duration
}

// Probe is one operator on one clock.
type Probe struct {
	clock    *Clock
	operator *Operator
	next     *Probe
	// isOutflow says that it only counts what leaves an exchange.
	isOutflow bool

	received, sent Traffic
	busy           time.Duration
	// held is the time for which it has held up the flow, and marks has that as of the last two marks.
	held      time.Duration
	marks     [2]time.Duration
	watermark int64
	calls     []*calls
}

// calls are those of one revision.
type calls struct {
	function *catalog.Function
	rows     int64
	time     time.Duration
}

func (r *Run) addClock(isTask bool, source *Operator) *Clock {
	if r == nil {
		return nil
	}
	c := &Clock{run: r, isTask: isTask, source: source}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clocks = append(r.clocks, c)
	return c
}

// NewTask returns the clock of a task that reads exchanges.
func (r *Run) NewTask() *Clock { return r.addClock(true, nil) }

// NewWorker returns the clock of a task that decodes a source.
func (r *Run) NewWorker(source *Operator) *Clock { return r.addClock(true, source) }

// Beside returns a probe, on a clock of its own, for what an operator does outside of its tasks.
// The calls of functions on that clock count for the operator, even when it has not been entered.
func (r *Run) Beside(o *Operator) *Probe { return r.addClock(false, nil).Probe(o) }

// Probe adds an operator to the clock.
func (c *Clock) Probe(o *Operator) *Probe { return c.add(o, false) }

// Outflow adds an exchange that the task reads.
func (c *Clock) Outflow(exchange *Operator) *Probe { return c.add(exchange, true) }

func (c *Clock) add(o *Operator, isOutflow bool) *Probe {
	if c == nil || o == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.spare) == 0 {
		c.spare = make([]Probe, c.usualProbes())
	}
	c.spare[0] = Probe{clock: c, operator: o, next: c.probes, isOutflow: isOutflow, watermark: noWatermark}
	c.probes, c.spare = &c.spare[0], c.spare[1:]
	return c.probes
}

// usualProbes is how many are allocated at once, which a small query notices.
func (c *Clock) usualProbes() int {
	if c.isTask {
		return 4
	}
	return 1
}

// lock locks the clock, and brings its times up to now.
func (c *Clock) lock() {
	c.mu.Lock()
	now := c.run.now()
	if now >= c.nextMark {
		c.mark(now)
	}
	c.charge(now)
}

// mark makes the marks that have come due. Nothing has changed since the first of them, so none is made too late.
func (c *Clock) mark(now time.Duration) {
	last := now.Truncate(period)
	for at := max(c.nextMark, last-period); at <= last; at += period {
		c.charge(at)
		for p := c.probes; p != nil; p = p.next {
			p.marks = [2]time.Duration{p.marks[1], p.held}
		}
	}
	c.nextMark = last + period
}

func (c *Clock) charge(until time.Duration) {
	spent, p := until-c.since, c.current
	if c.since = until; p == nil {
		p = c.behind
	}
	if c.calling != nil {
		c.calling.time += spent
	}
	switch {
	case c.isBlocked:
		// The output waits for a client, for which no other operator stands.
		if c.blocked += spent; p != nil && p.IsOutput() {
			p.held += spent
		}
	case p != nil:
		p.busy, p.held = p.busy+spent, p.held+spent
	}
}

// SetBlocked says whether the goroutine waits for room downstream, and with it all of its operators.
func (c *Clock) SetBlocked(is bool) {
	if c != nil {
		c.lock()
		c.isBlocked = is
		c.mu.Unlock()
	}
}

// Stop is called when the goroutine ends, which after a panic may be within an operator.
func (c *Clock) Stop() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current, c.behind, c.calling, c.isBlocked = nil, nil, nil, false
}

// BeginCall implements udf.Timer.
func (c *Clock) BeginCall(f *catalog.Function) {
	c.lock()
	defer c.mu.Unlock()
	p := c.current
	if p == nil {
		p = c.probes
	}
	for _, known := range p.calls {
		if known.function == f {
			c.calling = known
			return
		}
	}
	c.calling = &calls{function: f}
	p.calls = append(p.calls, c.calling)
}

// EndCall implements udf.Timer.
func (c *Clock) EndCall(rows int) {
	c.lock()
	defer c.mu.Unlock()
	c.calling.rows += int64(rows)
	c.calling = nil
}

// Clock returns the one that p is on.
func (p *Probe) Clock() *Clock {
	if p == nil {
		return nil
	}
	return p.clock
}

// Operator returns the one that p counts for.
func (p *Probe) Operator() *Operator {
	if p == nil {
		return nil
	}
	return p.operator
}

// Feed says that the task's next batch comes out of p, an Outflow.
func (p *Probe) Feed() {
	if p != nil {
		p.clock.feeder = p
	}
}

// Enter starts the operator's time, and returns what Leave is to be given.
func (p *Probe) Enter() (caller *Probe) {
	if p == nil {
		return nil
	}
	c := p.clock
	c.lock()
	caller, c.current = c.current, p
	c.mu.Unlock()
	return caller
}

// Receive is Enter with a batch, which the operator that runs has sent.
func (p *Probe) Receive(b vector.Batch) (caller *Probe) {
	if p == nil {
		return nil
	}
	c, traffic := p.clock, trafficOf(b)
	c.lock()
	if caller, c.current = c.current, p; caller != nil {
		caller.sent.add(traffic)
	} else if c.feeder != nil {
		c.feeder.sent.add(traffic)
	}
	p.received.add(traffic)
	c.mu.Unlock()
	return caller
}

// Advance is Enter with the watermark of all of the operator's inputs.
func (p *Probe) Advance(watermark int64) (caller *Probe) {
	if p == nil {
		return nil
	}
	c := p.clock
	c.lock()
	caller, c.current, p.watermark = c.current, p, watermark
	c.mu.Unlock()
	return caller
}

// NoteWatermark is Advance for an operator that spends no time on it, and needs no Leave.
func (p *Probe) NoteWatermark(watermark int64) {
	if p != nil {
		p.clock.mu.Lock()
		p.watermark = watermark
		p.clock.mu.Unlock()
	}
}

// Leave ends the operator's time, and goes on with its caller's.
func (p *Probe) Leave(caller *Probe) {
	if p != nil {
		p.clock.lock()
		p.clock.current = caller
		p.clock.mu.Unlock()
	}
}

// LeaveAfterSend is Leave for an operator whose last act was to send a batch. That has just read the time, which is most of the cost.
func (p *Probe) LeaveAfterSend(caller *Probe) {
	if p != nil {
		p.clock.mu.Lock()
		p.clock.current = caller
		p.clock.mu.Unlock()
	}
}

// BatchesSent is for the clock's own goroutine.
func (p *Probe) BatchesSent() int64 { return p.sent.Batches }

// Delivered is Leave for the output, once all that it has received has gone out.
func (p *Probe) Delivered(caller *Probe) {
	p.clock.lock()
	p.clock.current, p.sent = caller, p.received
	p.clock.mu.Unlock()
}

// IsOutput reports whether p counts for the operator that reads the root of the plan.
func (p *Probe) IsOutput() bool { return p.operator.id == outputID }

// PassTo counts rows of b that p has picked for an operator that is fused with it. They are never
// copied, so their bytes are taken to be their share of b's.
func (p *Probe) PassTo(next *Probe, b vector.Batch, rows int) {
	if p == nil {
		return
	}
	traffic := Traffic{Rows: int64(rows), Bytes: int64(b.DataSize()) * int64(rows) / int64(b.Len), Batches: 1}
	p.clock.mu.Lock()
	p.sent.add(traffic)
	next.received.add(traffic)
	p.clock.mu.Unlock()
}

// SetWorking says, before it is left, whether the operator goes on working on other goroutines.
func (p *Probe) SetWorking(is bool) {
	c := p.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.behind = nil; is {
		c.behind = p
	}
}
