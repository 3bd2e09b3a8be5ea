package operator

import (
	"errors"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/vector"
)

// calc is a projection, and the filter under it if there is one. It copies only the columns and the rows that the projection reads.
type calc struct {
	dataflow.Sink
	program *eval.Program
	// These are set if the two are metered as the nodes that they are. The caller has entered the filter.
	filter, project *meter.Probe
}

// NewFused returns one operator for a projection and the filter under it.
func NewFused(filter *plan.Filter, project *plan.Project, task *Task, next dataflow.Sink) (dataflow.Sink, error) {
	c, err := newCalc(filter, project, task, next)
	if err != nil {
		return nil, err
	}
	c.filter, c.project = task.probe(filter), task.probe(project)
	return dataflow.Metered(c.filter, c), nil
}

func newCalc(filter *plan.Filter, project *plan.Project, task *Task, next dataflow.Sink) (*calc, error) {
	var cond expr.Expr
	if filter != nil {
		cond = filter.Cond
	}
	program, err := eval.Compile(task.Eval, project.Input.Columns(), cond, project.Expressions())
	return &calc{Sink: next, program: program}, err
}

func (c *calc) Push(b vector.Batch) error {
	kept, err := c.program.Filter(b)
	if err != nil || kept.Len() == 0 {
		return c.retryInHalves(b, err)
	}
	caller := c.project.Enter()
	out, err := c.program.Project(b, kept)
	if err != nil {
		c.project.Leave(caller)
		return c.retryInHalves(b, err)
	}
	defer c.project.LeaveAfterSend(caller)
	c.filter.PassTo(c.project, b, out.Len)
	return c.Sink.Push(out)
}

// retryInHalves returns err, unless that says that the rows are too wide for one batch.
func (c *calc) retryInHalves(b vector.Batch, err error) error {
	if !errors.Is(err, vector.ErrTooLarge) || b.Len == 1 {
		return err
	}
	if err := c.Push(b.Slice(0, b.Len/2)); err != nil {
		return err
	}
	return c.Push(b.Slice(b.Len/2, b.Len))
}

func (c *calc) Advance(watermark int64) error {
	c.project.NoteWatermark(watermark)
	return c.Sink.Advance(watermark)
}

// Stateless implements dataflow.Stateless.
func (*calc) Stateless() {}
