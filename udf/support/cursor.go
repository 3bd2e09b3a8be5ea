package support

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
)

// Spec says what rows a cursor has: those of a Function, the Groups of the rows that it is given, or else those rows.
type Spec struct {
	Columns  []types.Type `json:"columns"`
	Function *Function    `json:"function,omitempty"`
	Groups   *Groups      `json:"groups,omitempty"`
	// Order sorts the rows that are given by their first columns.
	Order []Order `json:"order,omitempty"`
}

// Function names a table function.
type Function struct {
	expr.Signature
	User bool `json:"user,omitempty"`
}

// Order is a codec.Order as it is stored.
type Order struct {
	Descending bool `json:"descending,omitempty"`
	NullsFirst bool `json:"nulls_first,omitempty"`
}

// Orders converts each.
func Orders(list []codec.Order) (orders []Order) {
	for _, order := range list {
		orders = append(orders, Order(order))
	}
	return orders
}

// source gives a cursor its rows.
type source interface {
	// Next is as for a tablefunc.Generator.
	Next(row []types.Datum) (bool, error)
}

// collector is a source of rows that it is given.
type collector interface {
	source
	reset()
	add(row []types.Datum, of []types.Type) error
	rewind() error
}

type cursor struct {
	account
	source source
	// A cursor has either a function, whose generator is the source, or a collector.
	function  *tablefunc.Func
	collector collector
	row       []types.Datum
	ended     bool
}

func (l *Library) cursorFunc(name string, params []types.Type) builtin.RowFunc {
	switch name {
	case OpenFunc:
		return func(env *builtin.Env, args []types.Datum) (types.Datum, error) {
			return types.Null, l.open(env, at(&l.cursors, args[0]), args[1].Bytes, args[2:])
		}
	case AddFunc:
		return func(_ *builtin.Env, args []types.Datum) (types.Datum, error) {
			return types.Null, l.cursors[args[0].Lo].collector.add(args[1:], params[1:])
		}
	case RewindFunc:
		return func(_ *builtin.Env, args []types.Datum) (types.Datum, error) {
			c := l.cursors[args[0].Lo]
			c.ended = false
			return types.Null, c.collector.rewind()
		}
	case NextFunc:
		return func(_ *builtin.Env, args []types.Datum) (types.Datum, error) { return l.cursors[args[0].Lo].next() }
	case ColumnFunc:
		return func(_ *builtin.Env, args []types.Datum) (types.Datum, error) {
			if c := l.cursors[args[0].Lo]; !c.ended {
				return c.row[args[1].Lo], nil
			}
			return types.Null, nil
		}
	case CountFunc:
		return checkCount
	case ExcessFunc:
		return func(*builtin.Env, []types.Datum) (types.Datum, error) {
			return types.Null, sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
		}
	}
	return nil
}

func checkCount(_ *builtin.Env, args []types.Datum) (types.Datum, error) {
	switch count, isOffset := args[0], args[1].Bool(); {
	case count.Null && isOffset:
		return types.NewInt(0), nil
	case count.Null:
		return types.NewInt(math.MaxInt64), nil
	case count.Int() >= 0:
		return count, nil
	case isOffset:
		return types.Null, sqlerr.New(sqlerr.InvalidRowCountInOffset, "OFFSET must not be negative")
	}
	return types.Null, sqlerr.New(sqlerr.InvalidRowCountInLimit, "LIMIT must not be negative")
}

func (c *cursor) next() (types.Datum, error) {
	if c.ended {
		return types.NewBool(false), nil
	}
	more, err := c.source.Next(c.row)
	c.ended = !more
	return types.NewBool(more), err
}

func (l *Library) open(env *builtin.Env, c *cursor, spec string, args []types.Datum) error {
	c.reopen(&l.memory)
	if c.source == nil {
		if err := l.build(env, c, spec); err != nil {
			return err
		}
	}
	if c.collector != nil {
		c.collector.reset()
		return nil
	}
	for i, arg := range args {
		args[i] = owned(arg)
	}
	if c.ended = c.function.Skips(args); c.ended {
		return nil
	}
	return c.source.(tablefunc.Generator).Start(env, args)
}

func (l *Library) build(env *builtin.Env, c *cursor, stored string) (err error) {
	var spec Spec
	if err := json.Unmarshal([]byte(stored), &spec); err != nil {
		return err
	}
	c.row = make([]types.Datum, len(spec.Columns))
	switch {
	case spec.Function != nil:
		if c.function, err = l.tableFunction(spec.Function, spec.Columns); err == nil {
			c.source = c.function.New()
		}
		return err
	case spec.Groups != nil:
		if c.collector, err = newGrouper(env, &c.account, spec); err != nil {
			return err
		}
	default:
		c.collector = &spool{account: &c.account, order: spec.Order}
	}
	c.source = c.collector
	return nil
}

// tableFunction finds a function, in the shape that gives the wanted columns.
func (l *Library) tableFunction(named *Function, columns []types.Type) (f *tablefunc.Func, err error) {
	if named.User {
		f, err = l.host.LinkTable(named.Signature)
	} else {
		f, err = overload(named.Signature, tablefunc.Lookup(named.Name), func(f *tablefunc.Func) []types.Type { return f.Args })
	}
	if err != nil {
		return nil, err
	}
	for _, shaped := range []*tablefunc.Func{f, f.Packed(), f.Spread()} {
		if slices.Equal(types.OfFields(shaped.Columns), columns) {
			return shaped, nil
		}
	}
	return nil, errMissing(named.String())
}

// overload returns the built-in that has a signature.
func overload[F interface{ For([]types.Type) F }](wanted expr.Signature, overloads []F, params func(F) []types.Type) (none F, _ error) {
	if f, ok := types.Overload(wanted.Args, overloads, params); ok {
		return f, nil
	}
	return none, errMissing(wanted.String())
}
