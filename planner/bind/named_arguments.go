package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// intervalParameters are those of make_interval, the one built-in whose parameters have names.
var intervalParameters = []string{"years", "months", "weeks", "days", "hours", "mins", "secs"}

// placeArguments returns the parameter that each argument of call is for, if there is one for each.
func placeArguments(call *ast.Call, parameters []string) (places []int, ok bool) {
	for i, name := range call.ArgNames {
		if name != "" {
			i = slices.Index(parameters, name)
		}
		if i < 0 || i >= len(parameters) || slices.Contains(places, i) {
			return nil, false
		}
		places = append(places, i)
	}
	return places, true
}

// arrange returns a slice of n parameters with the arguments in their places, and nil in the others.
func arrange(args []expr.Expr, places []int, n int) []expr.Expr {
	arranged := make([]expr.Expr, n)
	for i, place := range places {
		arranged[place] = args[i]
	}
	return arranged
}

// namedCandidates returns the user functions that have parameters for the names in call, and defaults for the rest.
func (e *exprBinder) namedCandidates(call *ast.Call, users []*expr.UserFunc) (list []candidate) {
	for i, f := range users {
		places, ok := placeArguments(call, e.parameterNames(f))
		for required := range len(f.Signature.Args) - len(f.Defaults) {
			ok = ok && slices.Contains(places, required)
		}
		if ok && e.mayCall(f) {
			c := candidate{index: i, places: places}
			for _, place := range places {
				c.params = append(c.params, f.Signature.Args[place])
			}
			list = append(list, c)
		}
	}
	return list
}

func (e *exprBinder) parameterNames(f *expr.UserFunc) (names []string) {
	if f == e.self {
		for _, argument := range e.scope.arguments {
			names = append(names, argument.Name)
		}
		return names
	}
	for _, param := range f.Params {
		names = append(names, param.Name)
	}
	return names
}

// namedBuiltin binds a call with named arguments that no user function takes.
func (e *exprBinder) namedBuiltin(call *ast.Call, args []expr.Expr) expr.Expr {
	places, ok := placeArguments(call, intervalParameters)
	if !ok || call.Name.Name != "make_interval" {
		panic(namedArgumentsError(call, expr.TypesOf(args)))
	}
	args = arrange(args, places, len(intervalParameters))
	for i, arg := range args {
		if arg == nil {
			args[i] = &expr.Const{Typ: types.Integer}
		}
	}
	return e.function(&ast.Call{Place: call.Place, Name: call.Name}, args)
}

// namedUse returns a call as errors show it.
func namedUse(call *ast.Call, args []types.Type) string {
	list := ""
	for i, t := range args {
		if i > 0 {
			list += ", "
		}
		if i < len(call.ArgNames) && call.ArgNames[i] != "" {
			list += call.ArgNames[i] + " => "
		}
		list += t.String()
	}
	return call.Name.String() + "(" + list + ")"
}

func namedArgumentsError(call *ast.Call, args []types.Type) *sqlerr.Error {
	return errorAt(call, sqlerr.UndefinedFunction, "function %s does not exist", namedUse(call, args)).
		WithHint("No function matches the given name and argument names and types. Of the built-ins, only make_interval takes arguments by name.")
}
