package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
)

// Seek lets a filter over a source that is ordered by a key skip to the rows that can match. The filter stays.
func Seek(node plan.Node) {
	filter, ok := node.(*plan.Filter)
	if !ok {
		return
	}
	scan, ok := filter.Input.(*plan.Scan)
	if !ok {
		return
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
		if c, ok := plan.ComparesWithConstant(term); ok && expr.Equal(c.Values[0], column) {
			if bound := c.Values[1].(*expr.Const); !bound.Value.Null && bound.Typ.Base() == column.Typ.Base() {
				bounds[c.Op] = bound.Value
			}
		}
	}
	return bounds
}
