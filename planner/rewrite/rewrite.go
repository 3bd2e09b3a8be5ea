// Package rewrite makes plans cheaper without changing their answers.
//
// No rewrite lets an expression that can fail, or a user function, see a row that
// the query as written keeps from it.
package rewrite

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
)

// Optimize applies every rewrite to a logical plan, of which the given columns are needed.
func Optimize(root plan.Node, needed []*expr.Column, ids *plan.IDs, folder Folder) plan.Node {
	root = planSubqueries(root, ids)
	plan.Walk(root, func(node plan.Node) {
		for _, e := range plan.ExprsOf(node) {
			*e = folder.Fold(*e)
		}
		shareGuards(node, ids)
	})
	root = pushFilters(root, nil)
	root = orderJoins(root)
	plan.Walk(root, Seek)
	root = findTopN(Prune(root, needed), ids)
	root = Prune(root, needed)
	return deferUserCalls(pushLimits(root))
}

// rewriteInputs replaces each input of node, and returns node.
func rewriteInputs(node plan.Node, rewrite func(plan.Node) plan.Node) plan.Node {
	for _, input := range node.Inputs() {
		*input = rewrite(*input)
	}
	return node
}
