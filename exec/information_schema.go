package exec

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
)

// routinesTable is information_schema.routines, with PostgreSQL's values.
func (e *Engine) routinesTable() listed {
	return listing(always(e.catalog.Snapshot().Functions),
		text("specific_schema", publicSchema),
		text("specific_name", func(f function) string { return f.Signature().String() }),
		text("routine_schema", publicSchema),
		text("routine_name", func(f function) string { return f.Name }),
		label("routine_type", func(f function) string { return either(f.Kind == expr.AggregateFunction, "", "FUNCTION") }),
		text("data_type", func(f function) string {
			if len(f.Columns) > 1 {
				return "record"
			}
			return either(f.Result.Kind == types.KindArray, "ARRAY", f.Result.String())
		}),
		text("routine_body", func(f function) string { return either(f.Language == "sql", "SQL", "EXTERNAL") }),
		label("routine_definition", func(f function) string { return f.Body }),
		text("external_language", func(f function) string { return strings.ToUpper(f.Language) }),
		text("is_deterministic", func(f function) string { return either(f.Volatility == builtin.Immutable, "YES", "NO") }),
		text("is_null_call", func(f function) string { return either(f.Strict, "YES", "NO") }),
		text("security_type", func(function) string { return "INVOKER" }),
	)
}

// standardFunctionsTable is information_schema.functions.
func (e *Engine) standardFunctionsTable() listed {
	return listing(always(e.catalog.Snapshot().Functions),
		text("function_schema", publicSchema),
		text("function_name", func(f function) string { return f.Name }),
		text("function_type", func(f function) string { return strings.ToUpper(f.Kind.String()) }),
		text("arguments", declaredArguments),
		text("return_type", declaredResult),
		text("language", func(f function) string { return f.Language }),
		text("is_async", func(f function) string { return either(f.Async != nil, "YES", "NO") }),
		label("description", func(f function) string { return f.Description }),
	)
}

func publicSchema(function) string { return "public" }

func either(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}
