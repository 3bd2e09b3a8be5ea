package plan

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// AggregateCall is one aggregate function over columns of the input.
type AggregateCall struct {
	Func     *aggregate.Func
	Args     []*expr.Column
	Distinct bool
	// OrderBy is set only where the order of the rows matters.
	OrderBy Ordering
	// Direct holds the constant arguments of a function that takes WITHIN GROUP.
	Direct []*expr.Const
	// Filter, unless it is nil, says which rows count.
	Filter *expr.Column
	Result *expr.Column
	Pos    sqlerr.Pos
}

// Inputs returns the columns that the call's accumulator takes.
func (c AggregateCall) Inputs() []*expr.Column { return slices.Concat(c.Args, c.OrderBy.Columns()) }

// Required returns the arguments in which a NULL makes the call ignore a row.
func (c AggregateCall) Required() []*expr.Column { return c.Args[:len(c.Args)-c.Func.Nullable] }

// Use returns the call for Func.MethodFor, with nothing said yet of its input stream.
func (c AggregateCall) Use() aggregate.Call {
	use := aggregate.Call{Args: expr.TypesOf(c.Args), OrderBy: c.OrderBy.Orders(), Result: c.Result.Typ, Distinct: c.Distinct, Pos: c.Pos}
	for _, constant := range c.Direct {
		use.Direct = append(use.Direct, constant.Value)
	}
	return use
}

// HasArgs reports whether the call's arguments are the given columns.
func (c AggregateCall) HasArgs(columns []*expr.Column) bool {
	return slices.EqualFunc(c.Args, columns, func(a, b *expr.Column) bool { return a.ID == b.ID })
}

// Reads returns the call's inputs and its filter.
func (c AggregateCall) Reads() []*expr.Column {
	if c.Filter == nil {
		return c.Inputs()
	}
	return append(c.Inputs(), c.Filter)
}

func (c AggregateCall) String() string {
	args := expr.FormatList(c.Args)
	switch {
	case len(c.Args) == 0:
		args = "*"
	case c.Func.WithinGroup:
		args = expr.FormatList(c.Direct) + ") WITHIN GROUP (ORDER BY " + c.OrderBy.String()
	case c.Distinct:
		args = "DISTINCT " + args
	}
	if len(c.OrderBy) > 0 && !c.Func.WithinGroup {
		args += " ORDER BY " + c.OrderBy.String()
	}
	text := c.Func.Name + "(" + args + ")"
	if c.Filter != nil {
		text += " FILTER (WHERE " + c.Filter.Name + ")"
	}
	return text
}

// Aggregate is a logical node with a row for each group of its input: its Keys,
// which pass through, and its Calls. Without keys, it always has exactly one row.
type Aggregate struct {
	Unary
	Keys  []*expr.Column
	Calls []AggregateCall
}

// Columns implements Node.
func (a *Aggregate) Columns() []*expr.Column {
	columns := slices.Clone(a.Keys)
	for _, c := range a.Calls {
		columns = append(columns, c.Result)
	}
	return columns
}

// Reads implements ColumnReader.
func (a *Aggregate) Reads() []*expr.Column {
	columns := slices.Clone(a.Keys)
	for _, c := range a.Calls {
		columns = append(columns, c.Reads()...)
	}
	return columns
}

// Prune implements Pruner.
func (a *Aggregate) Prune(needed expr.ColumnSet) {
	a.Calls = slices.DeleteFunc(a.Calls, func(c AggregateCall) bool { return !needed[c.Result.ID] })
}

// Permits implements Permeable. A condition could tell apart two values that group together, as 1.0 and 1.00 do.
func (a *Aggregate) Permits() []*expr.Column {
	return slices.DeleteFunc(slices.Clone(a.Keys), func(c *expr.Column) bool { return !c.Typ.EqualMeansIdentical() })
}

func (a *Aggregate) String() string { return describeGrouping("Aggregate", a.Keys, a.Calls) }

func describeGrouping[Call interface{ String() string }](verb string, keys []*expr.Column, calls []Call) string {
	if len(keys) > 0 {
		verb += " by " + expr.FormatList(keys)
	}
	parts := make([]string, len(calls))
	for i, c := range calls {
		parts[i] = c.String()
	}
	return strings.TrimSuffix(verb+": "+strings.Join(parts, ", "), ": ")
}

// Accumulation is an AggregateCall with the way to compute it, and the columns that carry its state between nodes.
type Accumulation struct {
	AggregateCall
	How    aggregate.Call
	Method aggregate.Method
	State  []*expr.Column
	// Hashed says that the node sees to DISTINCT, with one table for all calls that have the same arguments.
	Hashed bool
	// FromRows says that the call's state grows with its rows, so that it reads them even in a node that takes states.
	FromRows bool
}

// Grouping is what the physical nodes of an aggregation have in common.
type Grouping struct {
	Unary
	Keys  []*expr.Column
	Calls []Accumulation
	// FromStates and ToStates say that the input and the output hold each call's
	// State columns, instead of its arguments and its result.
	FromStates, ToStates bool
	// Weight says how many rows each state stands for, if any call is FromRows.
	Weight *expr.Column
}

// Columns implements Node.
func (g *Grouping) Columns() []*expr.Column {
	columns := slices.Clone(g.Keys)
	for _, c := range g.Calls {
		if g.ToStates {
			columns = append(columns, c.State...)
		} else {
			columns = append(columns, c.Result)
		}
	}
	return columns
}

// Reads implements ColumnReader.
func (g *Grouping) Reads() []*expr.Column {
	columns := slices.Clone(g.Keys)
	if g.Weight != nil {
		columns = append(columns, g.Weight)
	}
	for _, c := range g.Calls {
		if g.FromStates && !c.FromRows {
			columns = append(columns, c.State...)
		} else {
			columns = append(columns, c.Reads()...)
		}
	}
	return columns
}

// Combine is a physical node that turns each batch of rows into states, with equal keys merged where that pays.
type Combine struct{ Grouping }

func (c *Combine) String() string { return describeGrouping("Combine", c.Keys, c.Calls) }

// Emission says when a stateful node gives its rows.
type Emission uint8

// The emissions.
const (
	// AtEnd gives each row once, when the input ends.
	AtEnd Emission = iota
	// OnClose gives each row once, when the watermark closes it.
	OnClose
	// OnChange gives, at each barrier, what has changed since the last.
	OnChange
)

func (e Emission) String() string { return [...]string{"at the end", "on close", "changes"}[e] }

// Accumulate is the physical node that holds an aggregation's state.
type Accumulate struct {
	Grouping
	Emit Emission
	// Routed is how many of the first Keys decide which task has a group.
	Routed int
	// Clock, unless it is nil, is one of Keys. A group is freed once that closes.
	Clock *Clock
	// Counted says that rows may be taken back, and that the last call counts those of a group.
	Counted bool
	// Totals holds the Keys of the groups that are there even without rows. Without keys, the one group is.
	Totals [][]types.Datum
}

// Columns implements Node. The count of rows is not among them.
func (a *Accumulate) Columns() []*expr.Column {
	columns := a.Grouping.Columns()
	if a.Counted {
		return columns[:len(columns)-1]
	}
	return columns
}

// Retracts reports whether the node may take back a row.
func (a *Accumulate) Retracts() bool { return a.Emit == OnChange && len(a.Calls) > 0 }

func (a *Accumulate) String() string {
	text := describeGrouping("Aggregate", a.Keys, a.Calls) + "; emits " + a.Emit.String()
	switch {
	case a.Clock != nil:
		text += "; closes on " + a.Clock.Column.Name
	case a.Emit != OnChange:
	case slices.ContainsFunc(a.Calls, func(c Accumulation) bool { return c.FromRows }):
		text += growsWith("its values")
	case len(a.Keys) > 0:
		text += growsWith("its keys")
	}
	return text
}
