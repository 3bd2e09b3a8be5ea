// Package subplan describes a query that reads no relation, and so can run inside a function's module.
//
// The binder makes it of a logical plan, and the compiler to WebAssembly makes
// loops of it. Columns are known by their IDs: a node sees those of its input,
// the right side of a join those of the left too, and every node the Params.
package subplan

import (
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
)

// Query is the Op of an expr.Deferred, whose Args are the values of Params.
type Query struct {
	Root    Node
	Params  []*expr.Column
	Columns []*expr.Column
	Use     Use
	Pos     sqlerr.Pos
}

func (*Query) String() string { return "subquery" }

// Use says what an expression makes of a query's rows.
type Use uint8

// The uses.
const (
	AllRows  Use = iota // no value: the rows are read one by one
	Exists              // whether there is a row
	FirstRow            // the one column of the first row, or NULL
	OnlyRow             // the same, but a second row is an error
)

// Of returns the query that e is, or nil.
func Of(e expr.Expr) *Query {
	if deferred, ok := e.(*expr.Deferred); ok {
		query, _ := deferred.Op.(*Query)
		return query
	}
	return nil
}

// Node is a pointer to one of the types below, or nil for one row without columns.
type Node interface{ node() }

// Project adds columns to each row.
type Project struct {
	Input  Node
	Output []*expr.Column
	Values []expr.Expr
}

// Filter keeps the rows of which Cond is true.
type Filter struct {
	Input Node
	Cond  expr.Expr
}

// Limit has a BIGINT, or nil, for each of Count and Offset.
type Limit struct {
	Input         Node
	Count, Offset expr.Expr
}

// Apply gives the rows of some calls, which advance in step.
type Apply struct {
	Calls []TableCall
	// Ordinality, unless it is nil, numbers them from 1.
	Ordinality *expr.Column
}

// TableCall is a call of a table function.
type TableCall struct {
	Func   *tablefunc.Func
	Args   []expr.Expr
	Output []*expr.Column
}

// Gather keeps all the rows of its branches, and then gives them in order.
type Gather struct {
	Branches []Branch
	Output   []*expr.Column
	// Order sorts by the first columns.
	Order []codec.Order
}

// Branch has a value for each column of a Gather.
type Branch struct {
	Input  Node
	Values []expr.Expr
}

// Group has a row for each value of Keys, or without keys, exactly one.
type Group struct {
	Input Node
	Keys  []*expr.Column
	Calls []AggregateCall
}

// AggregateCall is a call of a built-in aggregate.
type AggregateCall struct {
	Func *aggregate.Func
	How  aggregate.Call
	// Inputs are the arguments and then the sort keys.
	Inputs []*expr.Column
	// Filter, unless it is nil, says which rows count.
	Filter, Result *expr.Column
}

// Join pairs each row of Left with those of Right of which Cond, unless it is nil, is true.
type Join struct {
	Left, Right Node
	// Output has the columns of Right.
	Output []*expr.Column
	Cond   expr.Expr
	// Lateral says that Right reads columns of Left. Outer keeps a row that has no partner, with NULLs.
	Lateral, Outer bool
}

func (*Project) node() {}
func (*Filter) node()  {}
func (*Limit) node()   {}
func (*Apply) node()   {}
func (*Gather) node()  {}
func (*Group) node()   {}
func (*Join) node()    {}

// Exprs returns columns as expressions.
func Exprs(columns []*expr.Column) []expr.Expr {
	list := make([]expr.Expr, len(columns))
	for i, c := range columns {
		list[i] = c
	}
	return list
}
