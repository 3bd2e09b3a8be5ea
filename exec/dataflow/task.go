package dataflow

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/storage/state"
)

// inboxMessages is how far senders may run ahead of a task.
const inboxMessages = 16

// task is one goroutine of a stage that reads other stages.
type task struct {
	inbox chan message
	ended chan struct{}
	links []*link

	clock      *meter.Clock
	operator   Operator
	watermarks []int64 // by input
	barrier    Barrier // the one being aligned
	carrier
}

// AddStage adds a stage that reads the given inputs. build makes the operators of
// one task, which end in out. The output of the last stage goes nowhere.
func (g *Graph) AddStage(tasks int, inputs []Edge, build func(share state.Share, out Sink) (Operator, error)) *Stage {
	all := make([]*task, tasks)
	for i := range all {
		all[i] = &task{
			inbox: make(chan message, inboxMessages), ended: make(chan struct{}), clock: g.Meters.NewTask(),
			watermarks: slices.Repeat([]int64{StartOfTime}, len(inputs)),
		}
	}
	for input, edge := range inputs {
		r := &route{keys: edge.Keys, links: make([][]*link, edge.From.senders)}
		for _, t := range all {
			outflow := t.clock.Outflow(edge.Meter)
			for sender := range r.links {
				l := &link{to: t, input: input, outflow: outflow, aligned: make(chan struct{}, 1), watermark: StartOfTime}
				r.links[sender], t.links = append(r.links[sender], l), append(t.links, l)
			}
		}
		edge.From.outputs, edge.From.exchange = append(edge.From.outputs, r), edge.Meter
		if edge.Meter != nil {
			g.Meters.AddQueue(edge.Meter, func() float64 { return fullestInbox(all) })
		}
	}

	stage := &Stage{senders: tasks}
	stage.prepare = func() (goroutines []func() error, err error) {
		for i, t := range all {
			out := newOutlet(g.ctx, stage, i, t.clock)
			if t.operator, err = build(state.Share{Task: i, Tasks: tasks}, out); err != nil {
				return nil, err
			}
			t.carrier = out.carrier
			goroutines = append(goroutines, func() error {
				err := guarded(func() error { return t.run(g.ctx) })
				t.clock.Stop()
				close(t.ended)
				return out.fail(err)
			})
		}
		return goroutines, nil
	}
	g.stages = append(g.stages, stage)
	return stage
}

func fullestInbox(tasks []*task) (fill float64) {
	for _, t := range tasks {
		fill = max(fill, float64(len(t.inbox))/inboxMessages)
	}
	return fill
}

func (t *task) run(ctx context.Context) error {
	first, _ := t.operator.(OneInput)
	background, _ := first.Sink.(Background)
	var ready <-chan struct{}
	if background != nil {
		ready = background.Ready()
		defer background.Stop()
	}
	for {
		var err error
		select {
		case m := <-t.inbox:
			if m.err != nil && background != nil {
				return cmp.Or(background.Drain(), m.err)
			}
			err = t.handle(m)
		case <-ready:
			err = background.Resume()
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

// handle returns ErrEnough after the final barrier.
func (t *task) handle(m message) error {
	switch {
	case m.err != nil:
		return m.err
	case m.batch.Len > 0:
		defer m.span.Enter(t.working)()
		m.from.outflow.Feed()
		return t.operator.Push(m.from.input, m.batch)
	case m.barrier != nil:
		return t.align(m.from, *m.barrier)
	}
	m.from.watermark = m.watermark
	return t.advance(m.from.input)
}

// advance raises an input's watermark to that of its slowest sender.
func (t *task) advance(input int) error {
	watermark := EndOfTime
	for _, l := range t.links {
		if l.input == input {
			watermark = min(watermark, l.watermark)
		}
	}
	if watermark <= t.watermarks[input] {
		return nil
	}
	t.watermarks[input] = watermark
	return t.operator.Advance(input, watermark)
}

// align passes on a barrier once every sender has sent it, or has ended. Until then, those that have sent it wait.
func (t *task) align(from *link, barrier Barrier) error {
	from.atBarrier, from.hasDone = true, barrier.Final
	if t.barrier.Epoch = max(t.barrier.Epoch, barrier.Epoch); barrier.State != nil {
		t.barrier.State = barrier.State
	}
	if slices.ContainsFunc(t.links, func(l *link) bool { return !l.atBarrier }) {
		return nil
	}
	aligned := t.barrier
	aligned.Final = true
	for _, l := range t.links {
		if !l.hasDone {
			aligned.Final, l.atBarrier = false, false
			l.aligned <- struct{}{}
		}
	}
	t.barrier.State = nil
	if err := t.operator.Barrier(aligned); err != nil || !aligned.Final {
		return err
	}
	return ErrEnough
}
