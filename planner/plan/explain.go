package plan

import (
	"fmt"
	"slices"
	"strings"
)

// Explain returns a line for each node, with inputs indented under their reader,
// and then one for each user function that the plan calls.
func Explain(root Node) []string { return explain(nil, root) }

// ExplainUnder is Explain with a first line for what reads root.
func ExplainUnder(reader string, root Node) []string { return explain([]string{reader}, root) }

func explain(lines []string, root Node) []string {
	var functions []string
	var describe func(node Node, depth int)
	describe = func(node Node, depth int) {
		lines = append(lines, strings.Repeat("  ", depth)+node.String())
		for _, f := range UserFunctionsOf(node) {
			functions = append(functions, fmt.Sprintf("Function %s: %s", f.Signature, f.Description))
		}
		for _, input := range node.Inputs() {
			describe(*input, depth+1)
		}
	}
	describe(root, len(lines))
	slices.Sort(functions)
	return append(lines, slices.Compact(functions)...)
}

// growsWith says of a node that no watermark frees its state.
func growsWith(what string) string { return "; state grows without bound, with " + what }
