package dataflow

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/sql/vector"
)

// ClockOf returns the clock of the task or the worker whose operators end in out.
func ClockOf(out Sink) *meter.Clock {
	if worker, ok := out.(*pieceOutlet); ok {
		return worker.clock
	}
	return out.(*outlet).clock
}

// Stateless is a Sink that passes on watermarks and barriers at once, so that timing those would cost more than they do.
type Stateless interface{ Stateless() }

// Metered returns sink, with what it receives and the time that it takes counted by probe, unless that is nil.
func Metered(probe *meter.Probe, sink Sink) Sink {
	if probe == nil {
		return sink
	}
	if background, ok := sink.(Background); ok {
		return &meteredBackground{Background: background, probe: probe, sink: sink}
	}
	_, isStateless := sink.(Stateless)
	return &metered{probe: probe, sink: sink, isStateless: isStateless}
}

type metered struct {
	probe       *meter.Probe
	sink        Sink
	isStateless bool
}

func (m *metered) Push(b vector.Batch) error {
	caller, before := m.probe.Receive(b), m.probe.BatchesSent()
	err := m.probe.Returns(m.sink.Push(b))
	switch {
	case err == nil && m.probe.IsOutput():
		m.probe.Delivered(caller)
	case m.isStateless && m.probe.BatchesSent() > before:
		m.probe.LeaveAfterSend(caller)
	default:
		m.probe.Leave(caller)
	}
	return err
}

func (m *metered) Advance(watermark int64) error {
	if m.isStateless {
		m.probe.NoteWatermark(watermark)
	} else {
		defer m.probe.Leave(m.probe.Advance(watermark))
	}
	return m.probe.Returns(m.sink.Advance(watermark))
}

func (m *metered) Barrier(b Barrier) error {
	if !m.isStateless {
		defer m.probe.Leave(m.probe.Enter())
	}
	return m.probe.Returns(m.sink.Barrier(b))
}

// meteredBackground counts as busy for as long as it has anything in hand, unless another operator of its task runs.
type meteredBackground struct {
	Background
	probe *meter.Probe
	sink  Sink
}

func (m *meteredBackground) leave(caller *meter.Probe) {
	m.probe.SetWorking(m.IsWorking())
	m.probe.Leave(caller)
}

func (m *meteredBackground) Push(b vector.Batch) error {
	defer m.leave(m.probe.Receive(b))
	return m.probe.Returns(m.sink.Push(b))
}

func (m *meteredBackground) Advance(watermark int64) error {
	defer m.leave(m.probe.Advance(watermark))
	return m.probe.Returns(m.sink.Advance(watermark))
}

func (m *meteredBackground) Barrier(b Barrier) error {
	defer m.leave(m.probe.Enter())
	return m.probe.Returns(m.sink.Barrier(b))
}

func (m *meteredBackground) Resume() error {
	defer m.leave(m.probe.Enter())
	return m.probe.Returns(m.Background.Resume())
}

func (m *meteredBackground) Drain() error {
	defer m.leave(m.probe.Enter())
	return m.probe.Returns(m.Background.Drain())
}

// MeteredInputs is Metered for an operator with the given number of inputs.
func MeteredInputs(probe *meter.Probe, operator Operator, inputs int) Operator {
	if probe == nil {
		return operator
	}
	return &meteredInputs{probe: probe, operator: operator, watermarks: slices.Repeat([]int64{StartOfTime}, inputs)}
}

type meteredInputs struct {
	probe      *meter.Probe
	operator   Operator
	watermarks []int64
}

func (m *meteredInputs) Push(input int, b vector.Batch) error {
	defer m.probe.Leave(m.probe.Receive(b))
	return m.probe.Returns(m.operator.Push(input, b))
}

func (m *meteredInputs) Advance(input int, watermark int64) error {
	m.watermarks[input] = watermark
	defer m.probe.Leave(m.probe.Advance(slices.Min(m.watermarks)))
	return m.probe.Returns(m.operator.Advance(input, watermark))
}

func (m *meteredInputs) Barrier(b Barrier) error {
	defer m.probe.Leave(m.probe.Enter())
	return m.probe.Returns(m.operator.Barrier(b))
}

// Put sends value, unless done is closed first. The time that it waits for room counts as blocked.
func Put[T any](clock *meter.Clock, queue chan<- T, value T, done <-chan struct{}) (sent bool) {
	select {
	case <-done:
		return false
	default:
	}
	select {
	case queue <- value:
		return true
	default:
	}
	clock.SetBlocked(true)
	defer clock.SetBlocked(false)
	select {
	case queue <- value:
		return true
	case <-done:
		return false
	}
}
