package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

type limit struct {
	dataflow.Sink
	scope      state.Scope
	skip, left int64
	// wantCheckpoint, unless it is nil, asks for the checkpoint with which a limit that is full ends.
	wantCheckpoint func()
	full           bool
}

func newLimit(n *plan.Limit, task *Task, next dataflow.Sink) (*limit, error) {
	l := &limit{Sink: next, scope: task.Scope(n), skip: n.Offset, left: n.Count}
	if task.CheckpointBeforeEnd != nil {
		l.wantCheckpoint = task.CheckpointBeforeEnd(n)
	}
	return l, l.scope.Restore(func(_, row []byte) error {
		skip, row := codec.ReadValue(row)
		left, _ := codec.ReadValue(row)
		l.skip, l.left = skip.Int(), left.Int()
		return nil
	})
}

func (l *limit) Push(b vector.Batch) error {
	start := min(l.skip, int64(b.Len))
	count := min(l.left, int64(b.Len)-start)
	l.skip, l.left = l.skip-start, l.left-count
	if err := emit(l.Sink, b.Slice(int(start), int(start+count))); err != nil {
		return err
	}
	return l.endIfFull()
}

func (l *limit) Advance(watermark int64) error {
	if l.full {
		return nil
	}
	return l.Sink.Advance(watermark)
}

// Barrier lets LIMIT 0 end without waiting for a row.
func (l *limit) Barrier(b dataflow.Barrier) error {
	if !b.Final {
		if err := l.endIfFull(); err != nil {
			return err
		}
	}
	if b.State != nil {
		l.scope.Put(b.State, nil, codec.AppendValue(codec.AppendValue(nil, types.BigInt, types.NewInt(l.skip)), types.BigInt, types.NewInt(l.left)))
		b.Final = b.Final || l.full
	}
	if err := l.Sink.Barrier(b); err != nil || !b.Final {
		return err
	}
	return dataflow.ErrEnough
}

func (l *limit) endIfFull() error {
	if l.left > 0 || l.full {
		return nil
	}
	l.full = true
	if err := l.Sink.Advance(dataflow.EndOfTime); err != nil {
		return err
	} else if l.wantCheckpoint != nil {
		l.wantCheckpoint()
		return nil
	}
	if err := l.Sink.Barrier(dataflow.Barrier{Final: true}); err != nil {
		return err
	}
	return dataflow.ErrEnough
}

type union struct {
	next       dataflow.Sink
	output     []types.Type
	sources    [][]int
	watermarks inputWatermarks
}

func newUnion(n *plan.Union, next dataflow.Sink) *union {
	u := &union{next: next, output: expr.TypesOf(n.Output), watermarks: newInputWatermarks(len(n.Branches))}
	for b, branch := range n.Branches {
		u.sources = append(u.sources, Positions(branch, n.Sources[b]...))
	}
	return u
}

func (u *union) Push(input int, b vector.Batch) error {
	b = b.Pick(u.sources[input])
	for i, t := range u.output {
		b.Columns[i] = b.Columns[i].As(t)
	}
	return u.next.Push(b)
}

func (u *union) Advance(input int, watermark int64) error {
	if least, rose := u.watermarks.advance(input, watermark); rose {
		return u.next.Advance(least)
	}
	return nil
}

func (u *union) Barrier(b dataflow.Barrier) error { return u.next.Barrier(b) }

// inputWatermarks holds the watermark of each input of an operator.
type inputWatermarks []int64

func newInputWatermarks(inputs int) inputWatermarks {
	return slices.Repeat([]int64{dataflow.StartOfTime}, inputs)
}

// advance raises one watermark, and returns the least of all.
func (w inputWatermarks) advance(input int, watermark int64) (least int64, rose bool) {
	before := slices.Min(w)
	w[input] = watermark
	return slices.Min(w), slices.Min(w) > before
}

// changelog gives each change a row, or as many as its weight says, that starts with + or -.
func changelog(next dataflow.Sink) dataflow.Sink {
	return mapBatches(next, func(b vector.Batch) (vector.Batch, error) {
		ops, rows := vector.NewBuilder(types.Text, b.Len), make([]int32, 0, b.Len)
		repeats := false
		for row := range b.Len {
			op, count := "+", b.Weights.At(row)
			if count < 0 {
				op, count = "-", -count
			}
			repeats = repeats || count != 1
			for range count {
				ops.AppendString(op)
				rows = append(rows, int32(row))
			}
		}
		if repeats {
			b = b.Take(rows)
		}
		return vector.Batch{Columns: slices.Concat([]*vector.Vector{ops.Finish()}, b.Columns), Len: b.Len}, nil
	})
}
