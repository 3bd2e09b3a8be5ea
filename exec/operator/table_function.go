package operator

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// maxRepeatedBytes ends a batch early when its rows are long.
const maxRepeatedBytes = 16 << 20

type applyFunctions struct {
	dataflow.Sink
	task   *Task
	outer  bool
	passed []int
	calls  []tableCall
	added  []types.Type
	// values is the added part of one output row: the columns of each call, and then the ordinality.
	values []types.Datum

	// The batch being built: the input row of each of its rows, and the added columns.
	rows     []int32
	builders []*vector.Builder
	bytes    int
	// limit is its most rows. With a user's function, which may be slow, it starts small so that a LIMIT need not wait.
	limit int
}

type tableCall struct {
	tablefunc.Generator
	function  *tablefunc.Func
	positions []int
	args, row []types.Datum
	open      bool
	pos       sqlerr.Pos
}

func newApplyFunctions(n *plan.ApplyFunctions, task *Task, next dataflow.Sink) *applyFunctions {
	a := &applyFunctions{Sink: next, task: task, outer: n.Outer, passed: Positions(n.Input, n.Passed()...), added: expr.TypesOf(n.Added())}
	// The ordinality has a place even if it is not wanted.
	a.values, a.builders = make([]types.Datum, len(a.added)+1), make([]*vector.Builder, len(a.added))
	if a.limit = task.BatchRows; n.CallsUser() {
		a.limit = 1
	}
	rest := a.values
	for _, call := range n.Calls {
		a.calls = append(a.calls, tableCall{
			Generator: call.Func.New(), function: call.Func, pos: call.Pos,
			positions: Positions(n.Input, call.Args...), args: make([]types.Datum, len(call.Args)), row: rest[:len(call.Output)],
		})
		rest = rest[len(call.Output):]
	}
	a.values = a.values[:len(a.values)-len(rest)+1]
	return a
}

func (a *applyFunctions) Push(b vector.Batch) error {
	passed, ordinality := b.Pick(a.passed), &a.values[len(a.values)-1]
	var texts []vector.Strings
	for _, column := range passed.Columns {
		if column.Type().Layout() == types.LayoutBytes {
			texts = append(texts, column.Strings())
		}
	}
	for _, c := range a.calls {
		if err := c.function.Prepare(c.Generator, a.task.Eval.Env, b.Pick(c.positions)); err != nil {
			return sqlerr.From(err).At(c.pos)
		}
	}
	a.begin(b.Len)
	for row := range b.Len {
		if err := a.start(b, row); err != nil {
			return err
		}
		size := 0
		for _, text := range texts {
			size += len(text.At(row))
		}
		for count, more := int64(1), true; more; count++ {
			var err error
			switch more, err = a.step(); {
			case err != nil:
				return err
			case more:
				*ordinality = types.NewInt(count)
			case count == 1 && a.outer:
				*ordinality = types.Null
			default:
				continue
			}
			if err := a.add(passed, row, size); err != nil {
				return err
			}
		}
	}
	return a.flush(passed)
}

func (a *applyFunctions) start(b vector.Batch, row int) error {
	for i := range a.calls {
		c := &a.calls[i]
		for arg, position := range c.positions {
			c.args[arg] = b.Columns[position].Datum(row)
		}
		if c.open = !c.function.Skips(c.args); !c.open {
			continue
		}
		if err := c.Start(a.task.Eval.Env, c.args); err != nil {
			return sqlerr.From(err).At(c.pos)
		}
	}
	return nil
}

// step advances every call, and reports whether any had a row.
func (a *applyFunctions) step() (more bool, err error) {
	for i := range a.calls {
		c := &a.calls[i]
		if c.open {
			if c.open, err = c.Next(c.row); err != nil {
				return false, sqlerr.From(err).At(c.pos)
			}
		}
		if more = more || c.open; !c.open {
			for column := range c.row {
				c.row[column] = types.Null
			}
		}
	}
	return more, nil
}

func (a *applyFunctions) begin(rows int) {
	a.rows, a.bytes = a.rows[:0], 0
	for i, t := range a.added {
		a.builders[i] = vector.NewBuilder(t, rows)
	}
}

func (a *applyFunctions) add(passed vector.Batch, row, size int) error {
	a.rows, a.bytes = append(a.rows, int32(row)), a.bytes+size
	for i, builder := range a.builders {
		builder.AppendDatum(a.values[i])
		a.bytes += len(a.values[i].Bytes)
	}
	if len(a.rows) < a.limit && a.bytes < maxRepeatedBytes {
		return nil
	}
	if err := a.flush(passed); err != nil {
		return err
	}
	a.limit = min(2*a.limit, a.task.BatchRows)
	a.begin(len(a.rows))
	return a.task.Eval.Env.Context.Err()
}

func (a *applyFunctions) flush(passed vector.Batch) error {
	out := passed.Take(a.rows)
	for _, builder := range a.builders {
		out.Columns = append(out.Columns, builder.Finish())
	}
	return emit(a.Sink, out)
}
