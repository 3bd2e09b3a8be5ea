package physical

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// CheckUpgrade fails if a running plan cannot take on other code for the changed functions,
// because rows that are yet to come would depend on what the old code gave.
func CheckUpgrade(root plan.Node, changed []expr.Signature) (err error) {
	refuse := func(calls []*expr.UserFunc, reason string) {
		for _, f := range calls {
			if slices.ContainsFunc(changed, f.Signature.Equal) {
				err = cmp.Or[error](err, sqlerr.New(sqlerr.ObjectNotInRequiredState, "function %s has changed, and %s", f.Signature, reason))
			}
		}
	}
	plan.Walk(root, func(node plan.Node) {
		switch n := node.(type) {
		case *plan.FunctionScan:
			refuse(plan.UserFunctionsOf(n), "decides which rows "+n.Func.Name+" gives")
		case *plan.HashJoin, *plan.LookupJoin, *plan.AsOfJoin:
			for _, side := range n.Inputs() {
				if calls, isConstant := constantCalls(*side, map[*plan.Shared]bool{}); isConstant {
					refuse(calls, "the job has computed it once, for all the rows that it joins to the result")
				}
			}
		}
		refuse(slices.DeleteFunc(plan.UserFunctionsOf(node), func(f *expr.UserFunc) bool { return !f.PerValue }),
			"a subquery shares its results among rows")
	})
	return err
}

// constantCalls returns the user functions that node and all under it call, if none of those reads a relation.
func constantCalls(node plan.Node, seen map[*plan.Shared]bool) (calls []*expr.UserFunc, isConstant bool) {
	switch n := node.(type) {
	case *plan.Scan:
		return nil, false
	case *plan.SharedScan:
		if seen[n.Of] {
			return nil, true
		}
		seen[n.Of] = true
		return constantCalls(n.Of, seen)
	}
	calls = plan.UserFunctionsOf(node)
	for _, input := range node.Inputs() {
		below, isConstant := constantCalls(*input, seen)
		if !isConstant {
			return nil, false
		}
		calls = append(calls, below...)
	}
	return calls, true
}
