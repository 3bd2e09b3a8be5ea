package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
)

// Seek lets a filter over a source that is ordered by a key, or has statistics, skip to the rows that can match. The filter stays.
func Seek(node plan.Node) {
	filter, ok := node.(*plan.Filter)
	if !ok {
		return
	}
	scan, ok := filter.Input.(*plan.Scan)
	if !ok {
		return
	}
	if skipper, ok := scan.Source.(connector.Skipper); ok {
		scan.Source = skipping(skipper, scan, filter.Cond)
	}
	seeker, ok := scan.Source.(connector.Seeker)
	if !ok {
		return
	}
	var equal []types.Datum
	low, high := types.Null, types.Null
	for _, index := range seeker.KeyColumns() {
		at := slices.IndexFunc(scan.Decoded, func(d plan.DecodedColumn) bool { return d.Index == index })
		if at < 0 {
			break
		}
		bounds := boundsOf(scan.Decoded[at].Column, filter.Cond)
		if value, ok := bounds["="]; ok {
			equal = append(equal, value)
			continue
		}
		for op, value := range bounds {
			if op[0] == '>' {
				low = value
			} else {
				high = value
			}
		}
		break
	}
	scan.Source = seeker.Seek(equal, low, high)
}

// boundsOf returns, by operator, constants that cond compares column with.
func boundsOf(column *expr.Column, cond expr.Expr) map[string]types.Datum {
	bounds := map[string]types.Datum{}
	for _, term := range expr.Conjuncts(cond) {
		if c, ok := plan.ComparesWithConstant(term); ok && IsKeyOf(c.Values[0], c.Values[1].Type(), column) {
			// An integer beyond the column's range has no place among its keys.
			value := c.Values[1].(*expr.Const).Value
			if !value.Null && (column.Typ.Kind == types.KindBigInt || !column.Typ.IsInteger() || value.Int() == int64(int32(value.Int()))) {
				bounds[c.Op] = value
			}
		}
	}
	return bounds
}

// IsKeyOf reports whether comparing e with a value of type t is comparing column with that
// value, as keys do. Drivers send every integer as a BIGINT, to which a narrower column is cast.
func IsKeyOf(e expr.Expr, t types.Type, column *expr.Column) bool {
	if !t.IsInteger() || !column.Typ.IsInteger() {
		return expr.Equal(e, column) && t.Base() == column.Typ.Base()
	}
	if cast, ok := e.(*expr.Call); ok && cast.Func.IsCast() && cast.Type().IsInteger() && cast.Type().Kind > column.Typ.Kind {
		e = cast.Args[0]
	}
	return expr.Equal(e, column)
}
