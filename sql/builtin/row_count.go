package builtin

import (
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// AtMostOneRow is true of a count of rows, or else fails. Scalar subqueries use it; SQL has no name for it.
var AtMostOneRow = &Func{
	Name: "at_most_one_row", Args: []types.Type{types.BigInt}, Result: types.Boolean, id: "at_most_one_row(bigint)",
	NewRow: func([]types.Type) RowFunc {
		return func(_ *Env, args []types.Datum) (types.Datum, error) { return checkRowCount(args[0]) }
	},
	NewKernel: func([]types.Type) Kernel {
		return func(_ *Env, args []*vector.Vector, n int) (*vector.Vector, error) {
			return vector.Generate(types.Boolean, n, func(i int) (types.Datum, error) { return checkRowCount(args[0].Datum(i)) })
		}
	},
}

func checkRowCount(count types.Datum) (types.Datum, error) {
	if !count.Null && count.Int() > 1 {
		return types.Null, sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
	}
	return types.NewBool(true), nil
}
