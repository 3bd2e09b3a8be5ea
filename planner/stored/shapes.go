package stored

import (
	"reflect"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
)

// Every string in this file is in users' data directories. Add to them, but never change one.

// fields has a pointer to each stored field of a struct, by its stored name.
type fields map[string]any

// shape is the stored form of a struct type.
type shape struct {
	name   string
	goType reflect.Type
	fields func(pointer any) fields
}

func of[T any](name string, list func(*T) fields) shape {
	return shape{name, reflect.TypeFor[T](), func(pointer any) fields { return list(pointer.(*T)) }}
}

// rawBytes is a string that need not be UTF-8. It is stored in base64.
type rawBytes string

var shapes = sync.OnceValue(func() map[reflect.Type]shape {
	all := map[reflect.Type]shape{}
	for _, s := range slices.Concat(nodeShapes(), partShapes(), exprShapes()) {
		all[s.goType] = s
	}
	return all
})

func shapeOf(t reflect.Type) shape {
	s, ok := shapes()[t]
	if !ok {
		panic(noForm(t))
	}
	return s
}

func noForm(t reflect.Type) *sqlerr.Error {
	return sqlerr.New(sqlerr.InternalError, "%s has no stored form", t)
}

func nodeShapes() []shape {
	return []shape{
		of("values", func(n *plan.Values) fields { return fields{"output": &n.Output, "rows": &n.Rows} }),
		of("function_scan", func(n *plan.FunctionScan) fields {
			return fields{"function": &n.Func, "args": &n.Args, "output": &n.Output, "preload": &n.Preload}
		}),
		of("scan", func(n *plan.Scan) fields {
			return fields{
				"relation": &n.Name, "decoded": &n.Decoded, "computed": &n.Computed, "not_null": &n.NotNull, "watermark": &n.Watermark,
				"retracts": &n.Retracts, "clocks": &n.Clocks, "unjudged": &n.Unjudged, "preload": &n.Preload, "arrival": &n.Arrival,
				"record": &n.Record, "shown": &n.Shown, "included": &n.Included, "deletes": &n.Deletes,
			}
		}),
		of("upsert", func(n *plan.Upsert) fields {
			return fields{"input": &n.Input, "key": &n.Key, "deleted": &n.Deleted, "live": &n.Live}
		}),
		of("key_changes", func(n *plan.KeyChanges) fields {
			return fields{"input": &n.Input, "key": &n.Key, "paired": &n.Paired, "checks": &n.Checks}
		}),
		of("exchange", func(n *plan.Exchange) fields {
			return fields{"input": &n.Input, "keys": &n.Keys, "retracts": &n.Retracts, "live": &n.Live}
		}),
		of("filter", func(n *plan.Filter) fields { return fields{"input": &n.Input, "condition": &n.Cond} }),
		of("project", func(n *plan.Project) fields { return fields{"input": &n.Input, "assignments": &n.Assignments} }),
		of("remember", func(n *plan.Remember) fields {
			return fields{"input": &n.Input, "assignments": &n.Assignments, "clock": &n.Clock, "awaited": &n.Awaited}
		}),
		of("async", func(n *plan.Async) fields {
			return fields{"input": &n.Input, "assignments": &n.Assignments, "ordered": &n.Overlap.Ordered}
		}),
		of("changelog", func(n *plan.Changelog) fields { return fields{"input": &n.Input, "op": &n.Op, "retracts": &n.Retracts} }),
		of("union", func(n *plan.Union) fields {
			return fields{"branches": &n.Branches, "output": &n.Output, "sources": &n.Sources}
		}),
		of("with", func(n *plan.With) fields { return fields{"body": &n.Body, "shared": &n.Shared} }),
		of("shared", func(n *plan.Shared) fields {
			return fields{
				"input": &n.Input, "name": &n.Name, "number": &n.Number, "once": &n.Once, "untimed": &n.Untimed, "arrival": &n.Arrival,
			}
		}),
		of("shared_scan", func(n *plan.SharedScan) fields {
			return fields{"of": &n.Of, "output": &n.Output, "sources": &n.Sources}
		}),
		of("windows", func(n *plan.Windows) fields {
			return fields{"input": &n.Input, "grid": &n.Grid, "time": &n.Time, "start": &n.Start, "end": &n.End}
		}),
		of("panes", func(n *plan.Panes) fields { return fields{"input": &n.Input, "pane": &n.Pane, "time": &n.Time} }),
		of("spread", func(n *plan.Spread) fields {
			return fields{"input": &n.Input, "pane": &n.Pane, "start": &n.Start, "end": &n.End}
		}),
		of("cumulate", func(n *plan.Cumulate) fields { return fields{"spread": &n.Spread} }),
		of("sessions", func(n *plan.Sessions) fields {
			return fields{
				"rows": &n.Partitioned, "gap": &n.Gap, "start": &n.Start, "end": &n.End, "hides_time": &n.HidesTime, "closes": &n.Closes,
				"lag": &n.Lag,
			}
		}),
		of("drop_late", func(n *plan.DropLate) fields {
			return fields{"input": &n.Input, "clock": &n.Clock, "arrival": &n.Arrival, "pane": &n.Pane}
		}),
		of("clock_filter", func(n *plan.ClockFilter) fields {
			return fields{"input": &n.Input, "condition": &n.Cond, "bounds": &n.Bounds, "retracts": &n.Retracts}
		}),
		of("combine", func(n *plan.Combine) fields { return fields{"grouping": &n.Grouping} }),
		of("accumulate", func(n *plan.Accumulate) fields {
			return fields{
				"grouping": &n.Grouping, "emit": &n.Emit, "routed": &n.Routed, "clock": &n.Clock, "counted": &n.Counted,
				"totals": &n.Totals,
			}
		}),
		of("expand", func(n *plan.Expand) fields {
			return fields{"input": &n.Input, "output": &n.Output, "values": &n.Values}
		}),
		of("sort", func(n *plan.Sort) fields {
			return fields{"input": &n.Input, "keys": &n.Keys, "keep": &n.Keep, "clock": &n.Clock, "at": &n.Pos}
		}),
		of("closing_sort", func(n *plan.ClosingSort) fields { return fields{"sort": &n.Sort} }),
		of("limit", func(n *plan.Limit) fields {
			return fields{"input": &n.Input, "offset": &n.Offset, "count": &n.Count, "at": &n.Pos}
		}),
		of("top", func(n *plan.TopN) fields {
			return fields{"rows": &n.Partitioned, "offset": &n.Offset, "count": &n.Count, "ranking": &n.Ranking, "number": &n.Number}
		}),
		of("first", func(n *plan.FirstN) fields { return fields{"top": &n.TopN} }),
		of("shortlist", func(n *plan.Shortlist) fields { return fields{"top": &n.TopN} }),
		of("over", func(n *plan.OverWindow) fields {
			return fields{"rows": &n.Partitioned, "calls": &n.Calls, "time": &n.Time}
		}),
		of("apply", func(n *plan.ApplyFunctions) fields {
			return fields{"input": &n.Input, "calls": &n.Calls, "ordinality": &n.Ordinality, "outer": &n.Outer, "consumed": &n.Consumed}
		}),
		of("consolidate", func(n *plan.Consolidate) fields { return fields{"input": &n.Input, "settled": &n.Settled} }),
		of("repeat", func(n *plan.Repeat) fields {
			return fields{"input": &n.Input, "count": &n.Count, "weighted": &n.Weighted}
		}),
		of("hash_join", func(n *plan.HashJoin) fields {
			return fields{
				"kind": &n.Kind, "sides": &n.Sides, "null_safe": &n.NullSafe, "residual": &n.Residual, "remembers": &n.Remembers,
				"band": &n.Band, "emit": &n.Emit, "output": &n.Output,
			}
		}),
		of("lookup_join", func(n *plan.LookupJoin) fields {
			return fields{"join": &n.KeyedJoin, "residual": &n.Residual, "identity": &n.Identity}
		}),
		of("as_of_join", func(n *plan.AsOfJoin) fields {
			return fields{
				"join": &n.KeyedJoin, "strict": &n.Strict, "versioned": &n.Versioned, "emit": &n.Emit, "closes": &n.Closes,
				"lag": &n.Lag, "at": &n.Pos,
			}
		}),
	}
}

func partShapes() []shape {
	return []shape{
		of("view", func(n *physical.View) fields { return fields{"root": &n.Root, "order": &n.Order} }),
		of("assignment", func(n *plan.Assignment) fields { return fields{"column": &n.Column, "value": &n.Expr} }),
		of("decoded", func(n *plan.DecodedColumn) fields { return fields{"column": &n.Column, "index": &n.Index} }),
		of("included", func(n *plan.IncludedColumn) fields {
			return fields{"column": &n.Column, "kind": (*string)(&n.Kind), "header": &n.Header}
		}),
		of("deletes", func(n *plan.Deletes) fields { return fields{"flag": &n.Flag, "key": &n.Key, "timed": &n.Timed} }),
		of("watermark", func(n *plan.Watermark) fields {
			return fields{"time": &n.EventTime, "delay": &n.Delay, "idle_ns": &n.IdleTimeout}
		}),
		of("arrival", func(n *plan.Arrival) fields { return fields{"watermark": &n.Watermark, "ordinal": &n.Ordinal} }),
		of("clock", func(n *plan.Clock) fields { return fields{"column": &n.Column, "lag": &n.Lag} }),
		of("view_clock", func(n *plan.StoredClock) fields {
			return fields{"clock": &n.Clock, "step": &n.Step, "offset": &n.Offset}
		}),
		of("clock_bound", func(n *plan.ClockBound) fields {
			return fields{"value": &n.Value, "current": &n.Current, "against": &n.Against}
		}),
		of("grid", func(n *plan.Grid) fields { return fields{"size": &n.Size, "slide": &n.Slide, "offset": &n.Offset} }),
		of("pane", func(n *plan.Pane) fields { return fields{"grid": &n.Grid, "first": &n.First, "last": &n.Last} }),
		of("grouping", func(n *plan.Grouping) fields {
			return fields{
				"input": &n.Input, "keys": &n.Keys, "calls": &n.Calls, "from_states": &n.FromStates, "to_states": &n.ToStates,
				"weight": &n.Weight,
			}
		}),
		of("accumulation", func(n *plan.Accumulation) fields {
			return fields{
				"function": &n.Func, "args": &n.Args, "distinct": &n.Distinct, "order": &n.OrderBy, "direct": &n.Direct,
				"filter": &n.Filter, "result": &n.Result, "how": &n.How, "state": &n.State, "hashed": &n.Hashed,
				"from_rows": &n.FromRows, "at": &n.Pos,
			}
		}),
		of("how", func(n *aggregate.Call) fields {
			return fields{
				"args": &n.Args, "order": &n.OrderBy, "direct": &n.Direct, "result": &n.Result, "distinct": &n.Distinct,
				"retractions": &n.Retractions, "in_order": &n.InOrder, "once": &n.Once, "at": &n.Pos,
			}
		}),
		of("sort_key", func(n *plan.SortKey) fields { return fields{"column": &n.Column, "order": &n.Order} }),
		of("order", func(n *codec.Order) fields { return fields{"descending": &n.Descending, "nulls_first": &n.NullsFirst} }),
		of("partitioned", func(n *plan.Partitioned) fields {
			return fields{
				"input": &n.Input, "partition": &n.Partition, "order": &n.Order, "emit": &n.Emit, "retracts": &n.Retracts,
				"clock": &n.Clock, "at": &n.Pos,
			}
		}),
		of("over_call", func(n *plan.OverCall) fields {
			return fields{
				"name": &n.Name, "kind": &n.Kind, "ranking": &n.Ranking, "frame": &n.Frame, "nth": &n.Nth, "from_end": &n.FromEnd,
				"ignore_nulls": &n.IgnoreNulls, "aggregate": &n.Aggregate, "distinct": &n.Distinct, "args": &n.Args, "filter": &n.Filter,
				"offset": &n.Offset, "result": &n.Result, "at": &n.Pos,
			}
		}),
		of("frame", func(n *plan.Frame) fields {
			return fields{"unit": &n.Unit, "start": &n.Start, "end": &n.End, "exclude": &n.Exclude}
		}),
		of("frame_bound", func(n *plan.Bound) fields {
			return fields{"side": &n.Side, "unbounded": &n.Unbounded, "offset": &n.Offset}
		}),
		of("table_call", func(n *plan.TableCall) fields {
			return fields{"function": &n.Func, "args": &n.Args, "output": &n.Output, "at": &n.Pos}
		}),
		of("join_side", func(n *plan.JoinSide) fields {
			return fields{"input": &n.Input, "keys": &n.Keys, "retracts": &n.Retracts, "expiry": &n.Expiry, "awaits_both": &n.AwaitsBoth}
		}),
		of("band", func(n *plan.Band) fields {
			return fields{"columns": &n.Columns, "low": &n.Low, "high": &n.High, "whole": &n.Whole}
		}),
		of("keyed_join", func(n *plan.KeyedJoin) fields {
			return fields{"kind": &n.Kind, "sides": &n.Sides, "null_safe": &n.NullSafe}
		}),
	}
}

func exprShapes() []shape {
	return []shape{
		of("column", func(n *expr.Column) fields { return fields{"id": &n.ID, "name": &n.Name, "type": &n.Typ} }),
		of("constant", func(n *expr.Const) fields { return fields{"value": &n.Value, "type": &n.Typ} }),
		of("call", func(n *expr.Call) fields { return fields{"function": &n.Func, "args": &n.Args, "at": &n.Pos} }),
		of("user_call", func(n *expr.UserCall) fields { return fields{"function": &n.Func, "args": &n.Args, "at": &n.Pos} }),
		of("logic", func(n *expr.Logic) fields { return fields{"or": &n.Or, "args": &n.Args} }),
		of("not", func(n *expr.Not) fields { return fields{"arg": &n.Arg} }),
		of("is_null", func(n *expr.IsNull) fields { return fields{"arg": &n.Arg} }),
		of("in", func(n *expr.In) fields { return fields{"arg": &n.Arg, "values": &n.Values} }),
		of("case", func(n *expr.Case) fields {
			return fields{"whens": &n.Whens, "else": &n.Else, "type": &n.Typ, "is_filter": &n.IsFilter}
		}),
		of("when", func(n *expr.When) fields { return fields{"condition": &n.Cond, "result": &n.Result} }),
		of("coalesce", func(n *expr.Coalesce) fields { return fields{"args": &n.Args, "type": &n.Typ} }),
		of("let", func(n *expr.Let) fields { return fields{"column": &n.Column, "value": &n.Value, "body": &n.Body} }),
		of("value", func(n *types.Datum) fields {
			return fields{"null": &n.Null, "low": &n.Lo, "high": &n.Hi, "bytes": (*rawBytes)(&n.Bytes)}
		}),
		of("signature", func(n *expr.Signature) fields { return fields{"name": &n.Name, "args": &n.Args} }),
		of("user_function", func(n *userFunction) fields {
			return fields{"signature": &n.signature, "result": &n.result, "per_value": &n.perValue}
		}),
		of("aggregate", func(n *aggregateName) fields { return fields{"user": &n.user, "builtin": &n.builtin, "args": &n.args} }),
		of("table_function", func(n *tableFunctionName) fields {
			return fields{"user": &n.user, "builtin": &n.builtin, "args": &n.args, "steps": &n.steps}
		}),
		of("text", func(n *sqlerr.Source) fields {
			return fields{"name": &n.Name, "sql": &n.Text, "lines_before": &n.LinesBefore, "columns_before": &n.ColumnsBefore, "lead": &n.Lead}
		}),
	}
}

// enumerations has the stored name of each value of each enumerated type.
var enumerations = sync.OnceValue(func() map[reflect.Type]map[any]string {
	all := map[reflect.Type]map[any]string{}
	for value, name := range map[any]string{
		plan.AtEnd: "at_end", plan.OnClose: "on_close", plan.OnChange: "on_change",
		plan.InnerJoin: "inner", plan.LeftJoin: "left", plan.RightJoin: "right", plan.FullJoin: "full", plan.SemiJoin: "semi", plan.AntiJoin: "anti",
		plan.RowNumber: "row_number", plan.Rank: "rank", plan.DenseRank: "dense_rank",
		plan.Rows: "rows", plan.Range: "range", plan.Groups: "groups",
		plan.Preceding: "preceding", plan.CurrentRow: "current_row", plan.Following: "following",
		plan.ExcludeNothing: "nothing", plan.ExcludeRow: "row", plan.ExcludeGroup: "group", plan.ExcludeTies: "ties",
		plan.Numbers: "numbers", plan.PercentRank: "percent_rank", plan.CumeDist: "cume_dist", plan.Ntile: "ntile",
		plan.Picks: "picks", plan.Shifts: "shifts", plan.Aggregates: "aggregates",
		tablefunc.Pack: "pack", tablefunc.Spread: "spread", tablefunc.Replay: "replay", tablefunc.FromArray: "from_array",
	} {
		t := reflect.TypeOf(value)
		if all[t] == nil {
			all[t] = map[any]string{}
		}
		all[t][value] = name
	}
	return all
})
