package parser

import (
	"cmp"
	"fmt"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// declareOutputs restates a function's OUT parameters as its result: one type, or the columns of its rows.
func (p *parser) declareOutputs(node *ast.CreateFunction, outputs []ast.FunctionArg) {
	invalid := func(format string, args ...any) {
		p.Fail(sqlerr.New(sqlerr.InvalidFunctionDefinition, format, args...).At(outputs[0].Pos))
	}
	declared := node.Returns
	switch {
	case node.ReturnsTable != nil:
		invalid("OUT and INOUT arguments aren't allowed in TABLE functions")
	case declared != nil && len(outputs) > 1 && declared.Name != "record":
		invalid("function result type must be record because of OUT parameters")
	case node.ReturnsSet, node.Language.Name == "plpgsql", node.Language.Name == "sql" && len(outputs) > 1:
		for i, output := range outputs {
			node.ReturnsTable = append(node.ReturnsTable, ast.StructField{Place: output.Place, Name: cmp.Or(output.Name, fmt.Sprint("column", i+1)), Type: output.Type})
		}
		node.Returns = nil
	case len(outputs) > 1:
		p.Fail(sqlerr.Unsupported(outputs[0].Pos, "more than one OUT parameter in a function of this language that does not return a set").
			WithHint("Use RETURNS STRUCT<...>, RETURNS TABLE (...) or RETURNS SETOF record."))
	default:
		node.Returns = outputs[0].Type
	}
	if len(outputs) == 1 {
		node.StatedResult = declared
	}
}
