package expr

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/builtin"
)

// IsTotal reports whether e is harmless to evaluate on a row that does not need it.
func IsTotal(e Expr) bool {
	return !Any(e, func(part Expr) bool {
		return Is[*UserCall](part) || Is[*Deferred](part) || same(part, func(c *Call) bool { return !c.Func.Total })
	})
}

// IsVolatile reports whether evaluating e twice on one row may give two answers.
func IsVolatile(e Expr) bool {
	return Any(e, func(part Expr) bool {
		return same(part, func(c *Call) bool { return c.Func.Volatility == builtin.Volatile }) ||
			same(part, func(c *UserCall) bool { return c.Func.Volatility == builtin.Volatile })
	})
}

// ReadsClock reports whether a call depends on the statement's time. In a live query that moves.
func ReadsClock(call *Call) bool {
	switch call.Func.Name {
	case "age", "current_timestamp", "localtimestamp", "localtime":
		return len(call.Args) <= 1
	case "current_user", "current_role", "session_user", "user":
		return false
	}
	return call.Func.Volatility == builtin.Stable && len(call.Args) == 0
}

// AnyReadsClock reports whether any part of e depends on the statement's time.
func AnyReadsClock(e Expr) bool {
	return Any(e, func(part Expr) bool { return same(part, ReadsClock) })
}

// IsAsync reports whether e calls an async function.
func IsAsync(e Expr) bool { return OverlapOf(e).Calls > 0 }

// OverlapOf returns what it takes to keep busy every async function that the expressions call.
func OverlapOf(list ...Expr) (total Overlap) {
	var seen []Signature
	for _, e := range list {
		Any(e, func(part Expr) bool {
			if call, ok := part.(*UserCall); ok && call.Func.Overlap.Calls > 0 && !slices.ContainsFunc(seen, call.Func.Signature.Equal) {
				seen = append(seen, call.Func.Signature)
				total.Calls, total.Ordered = total.Calls+call.Func.Overlap.Calls, total.Ordered || call.Func.Overlap.Ordered
			}
			return false
		})
	}
	return total
}
