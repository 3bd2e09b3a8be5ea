package operator

import (
	"bytes"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// clockFilter judges rows by the current values of its bounds, which it moves only between batches.
type clockFilter struct {
	*plan.ClockFilter
	task        *Task
	next        dataflow.Sink
	scope       state.Scope
	columns     []types.Type
	cond, clock *eval.Program
	// current has a value for each bound, and ahead the rows that it has not passed, in their order.
	current []types.Datum
	ahead   []*timeline
	ended   bool
	keys    codec.Encoded
}

// boundsKey is where the current values are saved, as a row, which ends in whether the input has ended.
var boundsKey = []byte{0}

func newClockFilter(n *plan.ClockFilter, task *Task, next dataflow.Sink) (dataflow.Sink, error) {
	return newPagedSink(n, task, next, func(p *pager, out dataflow.Sink) (paged, error) { return restoreClockFilter(n, p, task, out) })
}

func restoreClockFilter(n *plan.ClockFilter, p *pager, task *Task, next dataflow.Sink) (_ *clockFilter, err error) {
	f := &clockFilter{ClockFilter: n, task: task, next: next, scope: task.Scope(n), columns: expr.TypesOf(n.Columns())}
	var values []expr.Expr
	judged := slices.Clone(n.Columns())
	for _, bound := range n.Bounds {
		values, judged = append(values, bound.Value), append(judged, bound.Current)
		f.ahead = append(f.ahead, newTimeline(n.Unary, plan.Ordering{{Column: bound.Against}}, p))
	}
	if f.cond, err = eval.Compile(task.Eval, judged, n.Cond, nil); err != nil {
		return nil, err
	}
	if f.clock, err = eval.Compile(task.Eval, nil, nil, values); err != nil {
		return nil, err
	}
	task.WatchClock()
	return f, f.scope.Restore(func(key, value []byte) error {
		if bytes.Equal(key, boundsKey) {
			f.current = make([]types.Datum, len(n.Bounds))
			value = slices.Clone(value)
			for i := range f.current {
				f.current[i], value = codec.ReadValue(value)
			}
			ended, _ := codec.ReadValue(value)
			f.ended = ended.Bool()
		}
		return nil
	})
}

func (f *clockFilter) needs(input int) (needs []need) {
	for _, rows := range f.ahead {
		needs = append(needs, rows.needs(input)...)
	}
	return needs
}

func (f *clockFilter) size() (size int) {
	for _, rows := range f.ahead {
		size += rows.size()
	}
	return size
}

func (f *clockFilter) save() {
	for _, rows := range f.ahead {
		rows.save()
	}
}

func (f *clockFilter) forget() {
	for _, rows := range f.ahead {
		rows.forget()
	}
}

func (f *clockFilter) Push(_ int, b vector.Batch) error {
	if err := f.tick(); err != nil {
		return err
	}
	passing, err := f.judge(b)
	if err != nil {
		return err
	}
	for i, rows := range f.ahead {
		current, against := f.keyOf(i, f.current[i]), b.Columns[rows.orderColumns[0]]
		f.keys.Reset()
		f.keys.AddKeys([]*vector.Vector{against}, nil, b.Len)
		var ahead []int32
		for row := range b.Len {
			if !against.IsNull(row) && bytes.Compare(f.keys.At(row), current) >= 0 {
				ahead = append(ahead, int32(row))
			}
		}
		rows.discard(rows.insertAll(b.Keep(ahead)), rows.isSpent)
	}
	return emit(f.next, b.Keep(passing))
}

func (f *clockFilter) keyOf(bound int, value types.Datum) []byte {
	return codec.AppendKey(nil, f.Bounds[bound].Current.Typ, value, codec.Order{})
}

// judge returns the rows of b that meet the condition now.
func (f *clockFilter) judge(b vector.Batch) ([]int32, error) {
	for i, bound := range f.Bounds {
		b = b.With(vector.Constant(bound.Current.Typ, f.current[i], b.Len).Flat())
	}
	rows, err := f.cond.Matches(b)
	return slices.Clone(rows), err
}

// tick moves each bound up to the time. One that a change of the clock would move back waits.
func (f *clockFilter) tick() error {
	now, err := f.clock.Run(vector.Batch{Len: 1})
	if err != nil {
		return err
	}
	for i, column := range now.Columns {
		if len(f.current) == i {
			f.current = append(f.current, column.Datum(0))
		} else if err := f.move(i, column.Datum(0)); err != nil {
			return err
		}
	}
	return nil
}

// move raises a bound, and judges again the rows that it reaches.
func (f *clockFilter) move(bound int, to types.Datum) error {
	from, key, rows := f.current[bound], f.keyOf(bound, to), f.ahead[bound]
	if bytes.Compare(key, f.keyOf(bound, from)) <= 0 {
		return nil
	}
	err := rows.reach(f.Bounds[bound].Current.Typ, to, func(slot state.Slot) error {
		var reached []state.Entry
		for e := rows.First(slot); e != state.NoEntry && bytes.Compare(rows.Key(e), key) <= 0; e = rows.Next(e) {
			reached = append(reached, e)
		}
		err := f.rejudge(bound, reached, from, to)
		rows.discard(reached, func(e state.Entry) bool { return !bytes.Equal(rows.Key(e), key) })
		return err
	})
	f.current[bound] = to
	return err
}

// rejudge gives the changes that it makes to some rows if a bound goes from one value to another.
func (f *clockFilter) rejudge(bound int, reached []state.Entry, from, to types.Datum) error {
	rows := f.ahead[bound]
	for entries := range slices.Chunk(reached, f.task.BatchRows) {
		b := codec.DecodeRows(f.columns, len(entries), func(i int) []byte { return rows.Row(entries[i]) })
		weights := make(vector.Weights, b.Len)
		for i, value := range []types.Datum{from, to} {
			f.current[bound] = value
			passing, err := f.judge(b)
			if err != nil {
				return err
			}
			for _, row := range passing {
				weights[row] += int64(2*i-1) * rows.Count(entries[row])
			}
		}
		b.Weights = weights
		changed := slices.DeleteFunc(vector.Range(0, b.Len), func(row int32) bool { return weights[row] == 0 })
		if err := pushWeighted(b.Keep(changed), !f.Retracts, f.task, f.next); err != nil {
			return err
		}
	}
	return nil
}

func (f *clockFilter) Advance(_ int, watermark int64) error {
	if watermark == dataflow.EndOfTime && !f.ended {
		f.ended = true
		if err := f.tick(); err != nil {
			return err
		}
	}
	return f.next.Advance(watermark)
}

func (f *clockFilter) Barrier(b dataflow.Barrier) error {
	if !f.ended {
		if err := f.tick(); err != nil {
			return err
		}
	}
	if b.State != nil {
		var saved []byte
		for i, bound := range f.Bounds {
			saved = codec.AppendValue(saved, bound.Current.Typ, f.current[i])
		}
		f.scope.Put(b.State, boundsKey, codec.AppendValue(saved, types.Boolean, types.NewBool(f.ended)))
	}
	return nil
}
