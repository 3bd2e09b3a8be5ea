package golang

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"strings"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
)

var usualTypes = [...]string{
	types.KindBoolean: "bool", types.KindSmallInt: "int16", types.KindInteger: "int32", types.KindBigInt: "int64",
	types.KindNumeric: "millrace.Numeric", types.KindReal: "float32", types.KindDouble: "float64",
	types.KindText: "string", types.KindBytea: "[]byte", types.KindDate: "time.Time", types.KindTime: "time.Duration",
	types.KindTimestamp: "time.Time", types.KindTimestampTZ: "time.Time", types.KindInterval: "millrace.Interval",
	types.KindJSONB: "json.RawMessage",
}

// usualType returns the Go type that is suggested for t.
func usualType(t types.Type) string {
	switch t.Kind {
	case types.KindArray:
		return "[]" + usualType(t.Elem())
	case types.KindMap:
		return "map[" + usualType(t.Key()) + "]" + usualType(t.Elem())
	case types.KindStruct:
		return usualStruct(t.Fields())
	}
	return usualTypes[t.Kind]
}

func usualStruct(fields []types.Field) string {
	return "struct{ " + strings.Join(declarations(fields), "; ") + " }"
}

func declarations(fields []types.Field) []string {
	list := make([]string, len(fields))
	for i, field := range fields {
		name := field.Name
		if !token.IsIdentifier(name) {
			name = fmt.Sprint("v", i+1)
		}
		list[i] = name + " " + usualType(field.Type)
	}
	return list
}

// expectation returns a hint with signatures that would serve for def.
func expectation(def *guest.Definition) string {
	params, result := declarations(def.Args), ""
	switch {
	case def.Kind == expr.AggregateFunction:
		return fmt.Sprintf("Expected, for a type S of your own: func create_state() S, func accumulate(%s) S, and func finish(state S) %s.",
			strings.Join(append([]string{"state S"}, params...), ", "), usualType(def.Result))
	case def.Kind == expr.ScalarFunction:
		result = usualType(def.Result)
	case len(def.Columns) > 1:
		result = "iter.Seq[" + usualStruct(def.Columns) + "]"
	default:
		result = "iter.Seq[" + usualType(def.Outputs()[0]) + "]"
	}
	name := cmp.Or(def.Handler, def.Name)
	if !token.IsIdentifier(name) {
		name = "Handler"
	}
	return fmt.Sprintf("Expected a signature such as func %s(%s) %s.", name, strings.Join(params, ", "), result)
}

// withExpectation adds that hint to an error about a signature. One that the compiler finds in the glue is of that kind.
func withExpectation(err error, def *guest.Definition) error {
	problem, line := sqlerr.From(err), 0
	if failure, ok := errors.AsType[*guest.Failure](err); ok {
		line = failure.Line
	}
	if problem.Code == sqlerr.SyntaxError && line == 0 && strings.Contains(problem.Message, prefix) {
		problem = sqlerr.New(sqlerr.InvalidFunctionDefinition, "the signatures of the body do not fit together").WithDetail("%s", problem.Message)
	}
	if problem.Code == sqlerr.InvalidFunctionDefinition {
		problem = problem.WithHint("%s", expectation(def))
	}
	return &guest.Failure{Err: problem, Line: line}
}
