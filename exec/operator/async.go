package operator

import (
	"context"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

const (
	// waitingPerLane is how many rows may wait for each that is worked on. It is enough to keep every
	// lane busy while one call is slow, or while only one row in a hundred needs a call.
	waitingPerLane = 128
	// maxAsyncBytes bounds the input that waits, and apart from that the results.
	maxAsyncBytes = 32 << 20
)

// async evaluates rows on many goroutines, its lanes, which take them in turn. Watermarks and
// barriers queue up among the batches, so lanes go on with later rows while those wait to be passed on.
// Only the task's goroutine sends anything on.
type async struct {
	next  dataflow.Sink
	node  *plan.Async
	task  *Task
	added []types.Type

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	wake    chan struct{}

	// queue holds what has not been sent on, waiting counts its rows and marks, and inputBytes is the size of those.
	queue               []*pending
	waiting, inputBytes int

	mu sync.Mutex
	// todo holds the batches with rows that no lane has taken, and untaken counts those.
	todo           []*pending
	untaken, lanes int
	idle           []*lane
	resultBytes    int
	failed         bool
}

// pending is a batch on its way, or else a mark: a watermark or a barrier.
type pending struct {
	mark  func() error
	batch vector.Batch
	bytes int
	sent  int
	// span is the one that the batch came under, or nil.
	span *span.Span

	// The operator's lock guards the rest. finished lists the rows that are done and not yet sent, unless order is kept.
	taken    int
	outcomes []outcome
	finished []int32
}

// outcome is the added values of a row, or its failure, or neither while it is being worked on.
type outcome struct {
	values []types.Datum
	err    error
	// later is done when the row leaves.
	later []func()
}

// lane is what one goroutine at a time evaluates with. later is that of the row in hand.
type lane struct {
	program *eval.Program
	eval    *eval.Context
	later   []func()
}

func (o outcome) size() (bytes int) {
	for _, value := range o.values {
		bytes += len(value.Bytes)
	}
	return bytes
}

func newAsync(n *plan.Async, task *Task, next dataflow.Sink) *async {
	a := &async{next: next, node: n, task: task, added: expr.TypesOf(n.Added()), wake: make(chan struct{}, 1)}
	a.ctx, a.cancel = context.WithCancel(task.Eval.Env.Context)
	return a
}

func (a *async) Push(b vector.Batch) error {
	p := &pending{batch: oneCallEach(b), span: span.From(a.task.Eval.Env.Context)}
	p.outcomes = make([]outcome, p.batch.Len)
	for _, column := range p.batch.Columns {
		if column.Type().Layout() == types.LayoutBytes {
			p.bytes += len(column.Flat().Strings().Heap)
		}
	}
	a.waiting, a.inputBytes = a.waiting+p.batch.Len, a.inputBytes+p.bytes
	a.mu.Lock()
	a.todo, a.untaken = append(a.todo, p), a.untaken+p.batch.Len
	a.mu.Unlock()
	return a.enqueue(p)
}

// oneCallEach repeats a row that is added several times at once.
func oneCallEach(b vector.Batch) vector.Batch {
	if !slices.ContainsFunc(b.Weights, func(weight int64) bool { return weight > 1 }) {
		return b
	}
	var rows []int32
	for row, weight := range b.Weights {
		for range max(weight, 1) {
			rows = append(rows, int32(row))
		}
	}
	b = b.Take(rows)
	for row, weight := range b.Weights {
		b.Weights[row] = min(weight, 1)
	}
	return b
}

func (a *async) Advance(watermark int64) error {
	a.waiting++
	return a.enqueue(&pending{mark: func() error { return a.next.Advance(watermark) }})
}

func (a *async) Barrier(b dataflow.Barrier) error {
	a.waiting++
	if err := a.enqueue(&pending{mark: func() error { return a.next.Barrier(b) }}); err != nil || !b.Final {
		return err
	}
	return a.Drain()
}

// enqueue returns when there is room for more, which is the backpressure.
func (a *async) enqueue(p *pending) error {
	a.queue = append(a.queue, p)
	return a.sendUntil(func() bool {
		return a.waiting < waitingPerLane*a.node.Overlap.Calls && a.inputBytes < maxAsyncBytes
	})
}

// Drain implements dataflow.Background.
func (a *async) Drain() error { return a.sendUntil(func() bool { return len(a.queue) == 0 }) }

func (a *async) sendUntil(enough func() bool) error {
	for {
		if err := a.Resume(); err != nil || enough() {
			return err
		}
		select {
		case <-a.wake:
		case <-a.ctx.Done():
			return a.ctx.Err()
		}
	}
}

// Ready implements dataflow.Background.
func (a *async) Ready() <-chan struct{} { return a.wake }

// IsWorking implements dataflow.Background.
func (a *async) IsWorking() bool { return len(a.queue) > 0 }

// Stop implements dataflow.Background.
func (a *async) Stop() {
	a.cancel()
	a.running.Wait()
}

// Resume implements dataflow.Background. It sends on all that may leave.
func (a *async) Resume() error {
	a.startLanes()
	for i := 0; i < len(a.queue); {
		p := a.queue[i]
		var err error
		switch {
		case p.mark == nil:
			err = a.send(p)
		case i > 0:
			return nil
		default:
			a.waiting--
			err = p.mark()
		}
		switch {
		case err != nil:
			return err
		case p.sent == p.batch.Len:
			a.inputBytes -= p.bytes
			copy(a.queue[1:], a.queue[:i])
			a.queue[0], a.queue = nil, a.queue[1:]
		case a.node.Overlap.Ordered:
			return nil
		default:
			i++
		}
	}
	return nil
}

// send passes on the rows of p that may leave, up to the first that has failed.
func (a *async) send(p *pending) error {
	rows, values, failure := a.collect(p)
	if len(rows) == 0 {
		return failure
	}
	p.sent, a.waiting = p.sent+len(rows), a.waiting-len(rows)
	a.startLanes()
	defer p.span.Enter(&a.task.Eval.Env.Context)()
	if err := a.next.Push(p.batch.Take(rows).With(vector.FromRows(a.added, values).Columns...)); err != nil {
		return err
	}
	return failure
}

func (a *async) collect(p *pending) (rows []int32, values [][]types.Datum, failure error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if rows, p.finished = p.finished, nil; a.node.Overlap.Ordered {
		for row := p.sent; row < p.taken && (p.outcomes[row].values != nil || p.outcomes[row].err != nil); row++ {
			rows = append(rows, int32(row))
		}
	}
	for i, row := range rows {
		done := &p.outcomes[row]
		if done.err != nil {
			return rows[:i], values, done.err
		}
		for _, do := range done.later {
			do()
		}
		a.resultBytes -= done.size()
		values, done.values = append(values, done.values), nil
	}
	return rows, values, nil
}

// hasWork reports whether a lane may take a row. The oldest is always taken before results can fill the buffer, so that empties again.
func (a *async) hasWork() bool {
	return a.untaken > 0 && !a.failed && a.resultBytes < maxAsyncBytes && a.ctx.Err() == nil
}

func (a *async) startLanes() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for started := 0; a.hasWork() && started < a.untaken && a.lanes < a.node.Overlap.Calls; started++ {
		a.lanes++
		a.running.Go(a.runLane)
	}
}

// runLane works on rows for as long as there are any.
func (a *async) runLane() {
	a.mu.Lock()
	defer a.mu.Unlock()
	own := &lane{}
	if last := len(a.idle) - 1; last >= 0 {
		own, a.idle = a.idle[last], a.idle[:last]
	}
	for a.hasWork() {
		p := a.todo[0]
		row := p.taken
		if p.taken, a.untaken = row+1, a.untaken-1; p.taken == p.batch.Len {
			a.todo[0], a.todo = nil, a.todo[1:]
		}
		a.mu.Unlock()
		values, err := a.evaluate(own, p, row)
		a.mu.Lock()
		p.outcomes[row], own.later = outcome{values, err, own.later}, nil
		a.resultBytes, a.failed = a.resultBytes+p.outcomes[row].size(), a.failed || err != nil
		if !a.node.Overlap.Ordered {
			p.finished = append(p.finished, int32(row))
		}
		select {
		case a.wake <- struct{}{}:
		default:
		}
	}
	a.lanes, a.idle = a.lanes-1, append(a.idle, own)
}

// evaluate returns the added values of one row. It compiles the lane's program if that is nil.
func (a *async) evaluate(own *lane, p *pending, row int) (_ []types.Datum, err error) {
	defer sqlerr.Recover(&err)
	if p.batch.Weights.At(row) < 0 {
		return slices.Repeat([]types.Datum{types.Null}, len(a.added)), nil
	}
	if own.program == nil {
		later := func(do func()) { own.later = append(own.later, do) }
		computed := plan.Project{Assignments: a.node.Assignments}
		own.eval = a.task.NewLane(a.ctx, a.node, later)
		if own.program, err = eval.Compile(own.eval, a.node.Input.Columns(), nil, computed.Expressions()); err != nil {
			return nil, err
		}
	}
	defer p.span.Enter(&own.eval.Env.Context)()
	return own.program.RunRow(p.batch, row)
}
