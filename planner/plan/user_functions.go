package plan

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/expr"
)

// CallsUser reports whether any of the calls is of a user's function.
func (a *ApplyFunctions) CallsUser() bool {
	return slices.ContainsFunc(a.Calls, func(call TableCall) bool { return call.Func.User != nil })
}

// UserFunctionsOf returns the user functions of every kind that a physical node calls.
func UserFunctionsOf(node Node) (called []*expr.UserFunc) {
	for _, e := range ExprsOf(node) {
		expr.Any(*e, func(part expr.Expr) bool {
			if call, ok := part.(*expr.UserCall); ok {
				called = append(called, call.Func)
			}
			return false
		})
	}
	switch n := node.(type) {
	case *ApplyFunctions:
		for _, call := range n.Calls {
			called = append(called, call.Func.User)
		}
	case *Accumulate:
		for _, call := range n.Calls {
			called = append(called, call.Func.User)
		}
	case *OverWindow:
		for _, call := range n.Calls {
			if call.Aggregate != nil {
				called = append(called, call.Aggregate.User)
			}
		}
	}
	return slices.DeleteFunc(called, func(f *expr.UserFunc) bool { return f == nil })
}
