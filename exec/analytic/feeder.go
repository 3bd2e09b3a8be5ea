package analytic

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/vector"
)

// feedRows is how many rows an accumulator gets at a time.
const feedRows = 4096

// feeder collects rows for an accumulator into batches. It keeps a failure for flush to return.
type feeder struct {
	aggregate.Accumulator
	ctx    context.Context
	args   vector.Batch
	counts vector.Bitmap
	used   int

	groups, rows []int32
	weights      vector.Weights
	err          error
}

// empty makes n empty groups.
func (f *feeder) empty(n int) {
	f.Clear(vector.Range(0, f.used))
	f.Grow(n)
	f.used = n
}

func (f *feeder) feed(group int32, rows span, weight int64) {
	for row := rows.start; row < rows.end && f.err == nil; row++ {
		if f.counts == nil || f.counts.Get(int(row)) {
			f.groups, f.rows, f.weights = append(f.groups, group), append(f.rows, row), append(f.weights, weight)
			if len(f.rows) == feedRows {
				f.err = f.flush()
			}
		}
	}
}

// move takes a group from holding one span of rows to holding another.
func (f *feeder) move(group int32, was, now span) {
	if was.start == now.start && was.end <= now.end {
		f.feed(group, span{was.end, now.end}, 1)
		return
	}
	f.feedExcept(group, now, was, 1)
	f.feedExcept(group, was, now, -1)
}

// feedExcept feeds those of rows that are not among except.
func (f *feeder) feedExcept(group int32, rows, except span, weight int64) {
	if rows.start < except.start {
		f.feed(group, span{rows.start, min(rows.end, except.start)}, weight)
	}
	if rows.end > except.end {
		f.feed(group, span{max(rows.start, except.end), rows.end}, weight)
	}
}

func (f *feeder) flush() error {
	if f.err != nil || len(f.rows) == 0 {
		return f.err
	}
	b := f.args.Take(f.rows)
	if slices.Contains(f.weights, -1) {
		b.Weights = f.weights
	}
	err := f.Add(f.groups, b)
	f.groups, f.rows, f.weights = f.groups[:0], f.rows[:0], f.weights[:0]
	if err != nil {
		return err
	}
	return f.ctx.Err()
}
