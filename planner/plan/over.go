package plan

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// FrameUnit is what the offsets of a Frame count.
type FrameUnit uint8

// The units.
const (
	Rows FrameUnit = iota
	Range
	Groups
)

// Side is where a Bound lies, seen from the current row.
type Side int8

// The sides.
const (
	Preceding Side = iota - 1
	CurrentRow
	Following
)

// Bound is one end of a Frame.
type Bound struct {
	Side      Side
	Unbounded bool
	// Offset is never negative. Under Range it is an interval for a date or a time,
	// and otherwise a BIGINT, DOUBLE PRECISION or NUMERIC like the order's column.
	Offset expr.Const
}

// RowsAway returns the Bound that lies n rows after the current one.
func RowsAway(n int64) Bound {
	if n < 0 {
		return Bound{Side: Preceding, Offset: expr.Const{Value: types.NewInt(-n), Typ: types.BigInt}}
	}
	return Bound{Side: Following, Offset: expr.Const{Value: types.NewInt(n), Typ: types.BigInt}}
}

// HasOffset reports whether b is n PRECEDING or n FOLLOWING.
func (b Bound) HasOffset() bool { return !b.Unbounded && b.Side != CurrentRow }

func (b Bound) String() string {
	side := [...]string{" PRECEDING", "CURRENT ROW", " FOLLOWING"}[b.Side+1]
	switch {
	case b.Unbounded:
		return "UNBOUNDED" + side
	case b.HasOffset():
		return expr.Format(&b.Offset) + side
	}
	return side
}

// Exclusion is the rows that a Frame leaves out.
type Exclusion uint8

// The exclusions.
const (
	ExcludeNothing Exclusion = iota
	ExcludeRow
	ExcludeGroup
	ExcludeTies
)

// Frame is the rows of its partition that a window function sees for one row.
type Frame struct {
	Unit       FrameUnit
	Start, End Bound
	Exclude    Exclusion
}

// The bounds of a whole partition.
var (
	PartitionStart = Bound{Side: Preceding, Unbounded: true}
	PartitionEnd   = Bound{Side: Following, Unbounded: true}
)

// DefaultFrame is that of a window which states none.
func DefaultFrame() Frame { return Frame{Unit: Range, Start: PartitionStart} }

func (f Frame) String() string {
	return [...]string{"ROWS", "RANGE", "GROUPS"}[f.Unit] + " BETWEEN " + f.Start.String() + " AND " + f.End.String() +
		[...]string{"", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"}[f.Exclude]
}

// OverKind is a way to compute a window function.
type OverKind uint8

// The kinds.
const (
	// Numbers is the call's Ranking.
	Numbers OverKind = iota
	PercentRank
	CumeDist
	// Ntile has the number of buckets as its argument.
	Ntile
	// Picks is its first argument in the Nth row of the frame, or else its second, if it has one, in the current row.
	Picks
	// Shifts is Picks from the rows after the current one, or with FromEnd those before it. A negative Nth turns round.
	Shifts
	Aggregates
)

// OverFunc is a window function, without the columns that it is applied to.
type OverFunc struct {
	Name    string
	Kind    OverKind
	Ranking Ranking
	// Frame is for Picks and Aggregates.
	Frame Frame
	// Nth counts from 1, and with FromEnd backwards. If it is 0, the call's Offset holds it.
	Nth                  int64
	FromEnd, IgnoreNulls bool
	Aggregate            *aggregate.Func
	Distinct             bool
}

// NeedsWholePartition reports whether no result is known until its partition is complete.
func (f *OverFunc) NeedsWholePartition() bool {
	switch f.Kind {
	case Numbers:
		return false
	case Picks, Aggregates:
		return f.Frame.End.Unbounded || f.Kind == Picks && f.Nth == 0
	}
	return true
}

// OverCall is a window function over columns of the input.
type OverCall struct {
	OverFunc
	Args []*expr.Column
	// Filter, unless it is nil, says which rows an aggregate counts.
	Filter *expr.Column
	// Offset is the INTEGER column that stands in for an Nth which is not a constant.
	Offset *expr.Column
	Result *expr.Column
	Pos    sqlerr.Pos
}

// Reads returns the columns that the call reads.
func (c OverCall) Reads() []*expr.Column {
	return slices.DeleteFunc(append(slices.Clone(c.Args), c.Filter, c.Offset), func(c *expr.Column) bool { return c == nil })
}

func (c OverCall) String() string {
	text := c.Name + "(" + expr.FormatList(c.Args) + ")"
	if c.Kind == Aggregates {
		text = AggregateCall{Func: c.Aggregate, Args: c.Args, Distinct: c.Distinct, Filter: c.Filter}.String()
	}
	if c.IgnoreNulls {
		text += " IGNORE NULLS"
	}
	if (c.Kind == Picks || c.Kind == Aggregates) && c.Frame != DefaultFrame() {
		text += " " + c.Frame.String()
	}
	return text
}

// OverWindow adds to each row the results of window functions that share a partition and an order.
type OverWindow struct {
	Partitioned
	Calls []OverCall
	// Time is set, in a physical plan that emits on close and has no Clock, to the first of Order.
	// A row leaves once that has closed for every row of its frames.
	Time *Clock
}

// Columns implements Node.
func (o *OverWindow) Columns() []*expr.Column {
	columns := slices.Clone(o.Input.Columns())
	for _, c := range o.Calls {
		columns = append(columns, c.Result)
	}
	return columns
}

// Reads implements ColumnReader.
func (o *OverWindow) Reads() []*expr.Column {
	columns := o.Partitioned.Reads()
	for _, c := range o.Calls {
		columns = append(columns, c.Reads()...)
	}
	return columns
}

// Prune implements Pruner.
func (o *OverWindow) Prune(needed expr.ColumnSet) {
	o.Calls = slices.DeleteFunc(o.Calls, func(c OverCall) bool { return !needed[c.Result.ID] })
}

func (o *OverWindow) String() string {
	calls := make([]string, len(o.Calls))
	for i, c := range o.Calls {
		calls[i] = c.String()
	}
	growth := "rows"
	if o.Time != nil {
		growth = o.growthWithKeys()
	}
	return "Over" + o.describeKeys() + ": " + strings.Join(calls, ", ") + o.describeState(growth)
}
