package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// rowWriter turns encoded rows into batches. Of the rows between two flushes, those taken back go first.
type rowWriter struct {
	next           dataflow.Sink
	task           *Task
	columns        []types.Type
	removed, added codec.Encoded
	row            []byte
}

func newRowWriter(n plan.Node, task *Task, next dataflow.Sink) rowWriter {
	return rowWriter{next: next, task: task, columns: expr.TypesOf(n.Columns())}
}

// write adds, or takes back, copies of the row that is input followed by computed.
func (w *rowWriter) write(input, computed []byte, weight int64) {
	if len(computed) > 0 {
		w.row = append(append(w.row[:0], input...), computed...)
		input = w.row
	}
	for range weight {
		w.added.Add(input)
	}
	for range -weight {
		w.removed.Add(input)
	}
}

func (w *rowWriter) flushIfFull() error {
	if w.removed.Len()+w.added.Len() < w.task.BatchRows {
		return nil
	}
	return w.flush()
}

func (w *rowWriter) flush() error {
	removed, total := w.removed.Len(), w.removed.Len()+w.added.Len()
	for start := 0; start < total; start += w.task.BatchRows {
		b := codec.DecodeRows(w.columns, min(total-start, w.task.BatchRows), func(i int) []byte {
			if i += start; i < removed {
				return w.removed.At(i)
			}
			return w.added.At(i - removed)
		})
		if start < removed {
			b.Weights = make(vector.Weights, b.Len)
			for i := range b.Weights {
				if b.Weights[i] = 1; start+i < removed {
					b.Weights[i] = -1
				}
			}
		}
		if err := w.next.Push(b); err != nil {
			return err
		}
	}
	w.removed.Reset()
	w.added.Reset()
	return w.task.Eval.Env.Context.Err()
}

// advance flushes, and then passes on the watermark.
func (w *rowWriter) advance(watermark int64) error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.next.Advance(watermark)
}

// nullRow returns the encoded row that stands for a missing one of node.
func nullRow(node plan.Node) (row []byte) {
	for _, c := range node.Columns() {
		row = codec.AppendValue(row, c.Typ, types.Datum{Null: true})
	}
	return row
}

// changeWriter turns encoded rows with weights into batches, in the order of their writing.
type changeWriter struct {
	next    dataflow.Sink
	task    *Task
	columns []types.Type
	// appendOnly says that the output may have no weights.
	appendOnly bool
	rows       codec.Encoded
	weights    vector.Weights
	watermark  int64
	err        error
}

func newChangeWriter(columns []*expr.Column, appendOnly bool, task *Task, next dataflow.Sink) *changeWriter {
	return &changeWriter{next: next, task: task, columns: expr.TypesOf(columns), appendOnly: appendOnly, watermark: dataflow.StartOfTime}
}

// write adds weight to the row that is start followed by rest. flush reports any failure.
func (w *changeWriter) write(start, rest []byte, weight int64) {
	if weight == 0 || w.err != nil {
		return
	}
	w.rows.AddJoined(start, rest)
	if w.weights = append(w.weights, weight); len(w.weights) == w.task.BatchRows {
		w.err = w.flush()
	}
}

func (w *changeWriter) flush() error {
	if w.err != nil || len(w.weights) == 0 {
		return w.err
	}
	b := codec.DecodeRows(w.columns, len(w.weights), w.rows.At)
	b.Weights, w.weights = w.weights, nil
	w.rows.Reset()
	return pushWeighted(b, w.appendOnly, w.task, w.next)
}

// advance flushes, and then passes on the watermark if that has risen.
func (w *changeWriter) advance(watermark int64) error {
	if err := w.flush(); err != nil || watermark <= w.watermark {
		return err
	}
	w.watermark = watermark
	return w.next.Advance(watermark)
}

// pushWeighted pushes b. If the output is append-only, each row is repeated as its weight says.
func pushWeighted(b vector.Batch, appendOnly bool, task *Task, next dataflow.Sink) error {
	if err := task.Eval.Env.Context.Err(); err != nil {
		return err
	}
	if !slices.ContainsFunc(b.Weights, func(weight int64) bool { return weight != 1 }) {
		b.Weights = nil
	}
	if b.Weights == nil || !appendOnly {
		return emit(next, b)
	}
	weights, rows := b.Weights, []int32(nil)
	b.Weights = nil
	for row, weight := range weights {
		for ; weight > 0; weight-- {
			if len(rows) == task.BatchRows {
				if err := next.Push(b.Take(rows)); err != nil {
					return err
				}
				rows = rows[:0]
			}
			rows = append(rows, int32(row))
		}
	}
	return emit(next, b.Take(rows))
}
