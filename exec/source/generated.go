package source

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/state"
)

// generated is a source whose pieces are ready batches.
type generated struct {
	settings          Settings
	parallel, preload bool
	// endless says that the cursor may have more rows after an empty batch, which is then a piece that has caught up.
	endless, idle bool
	open          func() (tablefunc.Cursor, error)
	cursor        tablefunc.Cursor
	// finished counts the rows that have been sent on, and skip those that an earlier run sent.
	finished, skip int64
	read           int
	// ended says that this run has reached the end, and wasEnded that an earlier one did.
	ended, wasEnded bool
}

func (g *generated) Next(ctx context.Context) (_ dataflow.Piece, err error) {
	if g.idle {
		if err := wait.Sleep(ctx, seriesPoll); err != nil {
			return nil, err
		}
	}
	if g.cursor == nil {
		if err := g.start(ctx); err != nil {
			return nil, err
		}
	}
	size := g.settings.BatchRows
	if g.settings.SlowStart {
		size = min(size, g.read+1)
	}
	b, err := g.cursor(size)
	if g.read += b.Len; g.endless && err == nil && b.Len < size {
		g.settings.Gauge.report(time.Now())
	}
	if g.idle = b.Len == 0; err == nil && g.idle && !g.endless {
		err = io.EOF
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// restore reads what Checkpoint has saved.
func (g *generated) restore() (Source, error) {
	err := g.settings.Scope.Restore(func(_, value []byte) error {
		count, _ := codec.ReadValue(value)
		g.skip, g.wasEnded = count.Int(), count.Null
		return nil
	})
	g.settings.Gauge.openedSeries(g.wasEnded)
	return g, err
}

func (g *generated) start(ctx context.Context) (err error) {
	if g.wasEnded {
		return io.EOF
	}
	if g.cursor, err = g.open(); err != nil {
		return err
	}
	for left := g.skip; left > 0; {
		b, err := g.cursor(int(min(left, int64(g.settings.BatchRows))))
		if err = cmp.Or(err, ctx.Err()); err != nil || b.Len == 0 {
			return err
		}
		left -= int64(b.Len)
	}
	return nil
}

func (g *generated) Finish(piece dataflow.Piece) (dataflow.Progress, error) {
	rows := piece.(vector.Batch).Len
	if g.finished += int64(rows); rows > 0 && g.settings.Gauge != nil {
		g.settings.Arrived(time.Now())
	}
	return dataflow.Progress{Watermark: dataflow.StartOfTime, CaughtUp: rows == 0, Moved: rows > 0}, nil
}

func (g *generated) Stop(ended bool) {
	g.ended = g.ended || ended
	g.settings.Gauge.stopped(ended)
}

// Checkpoint saves how many rows have been given, or NULL for all.
func (g *generated) Checkpoint(w state.Writer) {
	count := types.NewInt(g.skip + g.finished)
	if g.ended || g.wasEnded {
		count = types.Null
	}
	g.settings.Scope.Put(w, nil, codec.AppendValue(nil, types.BigInt, count))
}

func (*generated) SavePositions(state.Writer) {}

func (*generated) Close() error { return nil }

func (*generated) Hurry() {}

func (g *generated) MayWait() bool { return g.idle }

func (g *generated) Options() dataflow.SourceOptions {
	options := dataflow.SourceOptions{Workers: 1, Live: g.settings.Live, Preload: g.preload || !g.parallel, Fills: g.settings.Job}
	if g.parallel {
		options.Workers = g.settings.Workers
	}
	return options
}

func (g *generated) NewWorker(*eval.Context) (Worker, error) { return g, nil }

func (*generated) Read(_ context.Context, piece dataflow.Piece, out dataflow.Sink) error {
	if b := piece.(vector.Batch); b.Len > 0 {
		return out.Push(b)
	}
	return nil
}

func valuesCursor(n *plan.Values, evaluation *eval.Context) tablefunc.Cursor {
	left := n.Rows
	return func(limit int) (_ vector.Batch, err error) {
		rows := make([][]types.Datum, min(limit, len(left)))
		for i := range rows {
			if rows[i], err = eval.Row(evaluation, left[i]); err != nil {
				return vector.Batch{}, err
			}
		}
		left = left[len(rows):]
		return vector.FromRows(expr.TypesOf(n.Output), rows), nil
	}
}

func functionCursor(n *plan.FunctionScan, evaluation *eval.Context) (tablefunc.Cursor, error) {
	args, err := eval.Row(evaluation, n.Args)
	if err != nil {
		return nil, err
	}
	return n.Func.Call(evaluation.Env, args)
}

// seriesPoll is how often a series that ends at the clock looks at it.
const seriesPoll = 50 * time.Millisecond

// openGrowingSeries opens generate_series(start, now(), step) in a live query.
func openGrowingSeries(n *plan.FunctionScan, settings Settings) (Source, error) {
	refusal := sqlerr.Unsupported(sqlerr.Pos{}, "this use of the clock by a function in the FROM of a live query").
		WithHint("Only the second argument of generate_series, with a positive step, can follow the clock.")
	isTimeSeries := n.Func.Name == "generate_series" && len(n.Output) == 1 && n.Output[0].Typ.IsTimestamp()
	if !isTimeSeries || expr.AnyReadsClock(n.Args[0]) || expr.AnyReadsClock(n.Args[2]) {
		return nil, refusal
	}
	args, err := eval.Row(settings.Eval, n.Args)
	if err != nil {
		return nil, err
	} else if args[2].Interval().Compare(datetime.Interval{}) <= 0 {
		return nil, refusal
	}
	// Each batch comes from a new call, which starts at the last value that has been given.
	given := 0
	cursor := func(limit int) (vector.Batch, error) {
		stop, err := eval.Row(settings.Eval, n.Args[1:2])
		if err != nil {
			return vector.Batch{}, err
		}
		call, err := n.Func.Call(settings.Eval.Env, []types.Datum{args[0], stop[0], args[2]})
		if err != nil {
			return vector.Batch{}, err
		}
		b, err := call(given + limit)
		if err != nil || b.Len <= given {
			return vector.Batch{}, err
		}
		b = b.Slice(given, b.Len)
		args[0], given = b.Columns[0].Datum(b.Len-1), 1
		return b, nil
	}
	return (&generated{settings: settings, endless: true, open: func() (tablefunc.Cursor, error) { return cursor, nil }}).restore()
}
