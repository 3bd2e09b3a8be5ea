package exec

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
)

// operatorsTable lists the operators of the jobs and the running statements, other than the one that asks.
func (e *Engine) operatorsTable(asking *statement) listed {
	type row struct {
		meter.Reading
		of *statement
	}
	list := func() (all []row) {
		for _, s := range e.runningStatements() {
			// A job that is not listed has the name of one that it is to replace, or may yet be refused.
			if s.id == asking.id || s.job != nil && e.jobOf(s) == nil {
				continue
			}
			for _, reading := range s.operators() {
				all = append(all, row{reading, s})
			}
		}
		return all
	}
	return listing(always(list), slices.Concat([]column[row]{
		bigint("query_id", func(r row) int64 { return r.of.id }),
		text("query_name", func(r row) string { return r.of.name }),
		integer("operator_id", func(r row) int { return r.ID }),
		text("name", func(r row) string { return r.Kind }),
		text("detail", row.Detail),
		array("inputs", types.Integer, func(r row) (ids []types.Datum) {
			for _, id := range r.Inputs {
				ids = append(ids, types.NewInt(int64(id)))
			}
			return ids
		}),
		integer("tasks", func(r row) int { return r.Tasks }),
	}, countColumns(func(r row) meter.Counts { return r.Counts }), []column[row]{
		double("queue_fill", func(r row) float64 { return r.QueueFill }),
		moment("watermark", row.Watermark),
		when(func(r row) bool { return !r.Watermark().IsZero() }, seconds("watermark_lag_seconds", func(r row) time.Duration { return time.Since(r.Watermark()) })),
		bigint("state_bytes", func(r row) int64 { return r.StateBytes }),
		bigint("stored_state_bytes", func(r row) int64 { return r.StoredBytes }),
		array("functions", types.Text, func(r row) (names []types.Datum) {
			for _, f := range r.Functions {
				names = append(names, types.NewString(fmt.Sprintf("%s@%d", f.Name, f.Revision)))
			}
			return names
		}),
		double("load", func(r row) float64 { return r.Load }),
		boolean("is_bottleneck", func(r row) bool { return r.IsBottleneck }),
	})...)
}

// operatorTotalsTable sums the operators of all the statements that are no jobs, by their kind.
func (e *Engine) operatorTotalsTable() listed {
	type row struct {
		kind string
		meter.Counts
	}
	list := func() (all []row) {
		totals := e.totals.Read()
		for _, kind := range slices.Sorted(maps.Keys(totals)) {
			all = append(all, row{kind, totals[kind]})
		}
		return all
	}
	name := text("name", func(r row) string { return r.kind })
	return listing(always(list), append([]column[row]{name}, countColumns(func(r row) meter.Counts { return r.Counts })...)...)
}

func countColumns[Item any](of func(Item) meter.Counts) []column[Item] {
	return []column[Item]{
		bigint("messages_received", func(item Item) int64 { return of(item).Received.Rows }),
		bigint("messages_sent", func(item Item) int64 { return of(item).Sent.Rows }),
		bigint("bytes_received", func(item Item) int64 { return of(item).Received.Bytes }),
		bigint("bytes_sent", func(item Item) int64 { return of(item).Sent.Bytes }),
		bigint("batches_received", func(item Item) int64 { return of(item).Received.Batches }),
		bigint("batches_sent", func(item Item) int64 { return of(item).Sent.Batches }),
		bigint("deserialization_errors", func(item Item) int64 { return of(item).Unreadable }),
		seconds("busy_seconds", func(item Item) time.Duration { return of(item).Busy }),
		seconds("blocked_seconds", func(item Item) time.Duration { return of(item).Blocked }),
		seconds("function_seconds", func(item Item) time.Duration { return of(item).InFunctions }),
	}
}

func array[Item any](name string, element types.Type, get func(Item) []types.Datum) column[Item] {
	t := types.ArrayOf(element)
	return column[Item]{types.Field{Name: name, Type: t}, func(item Item) types.Datum {
		return types.NewString(string(codec.AppendParts(nil, t, get(item))))
	}}
}
