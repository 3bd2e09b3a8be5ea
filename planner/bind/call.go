package bind

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/spelling"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	builtinSchema = "pg_catalog"
	castHint      = "You might need to add explicit type casts."
)

func (e *exprBinder) call(call *ast.Call) expr.Expr {
	name := call.Name.Name
	if call.Over != nil {
		return e.overCall(call)
	}
	hidden := e.isUserFunction(call.Name)
	if isAggregate(name) && !hidden || e.namesUser(call.Name, expr.AggregateFunction) {
		return e.aggregateCall(call)
	}
	switch {
	case call.Star || call.Distinct || call.Filter != nil || len(call.OrderBy) > 0:
		e.function(call, e.bindAll(call.Args)) // a name that does not exist is the better error
		fail(call, sqlerr.WrongObjectType, "%s is not an aggregate function", name)
	case call.WithinGroup != nil:
		fail(call, sqlerr.WrongObjectType, "WITHIN GROUP specified, but %s is not an aggregate function", name)
	case call.IgnoreNulls:
		fail(call, sqlerr.WrongObjectType, "IGNORE NULLS specified, but %s is not a window function", name)
	case isSpecialForm(name):
		if call.ArgNames != nil {
			panic(namedArgumentsError(call, expr.TypesOf(e.bindAll(call.Args))))
		}
		return e.specialForm(call)
	case len(tablefunc.Lookup(name)) > 0 && !hidden:
		return e.setFunctionCall(call)
	}
	if system := e.systemCall(call, nil); system != nil {
		return system
	}
	return e.function(call, e.bindAll(call.Args))
}

// isUserFunction reports whether name is that of a user function, which hides any aggregate or table function of that name.
func (b *Binder) isUserFunction(name ast.ObjectName) bool {
	switch {
	case !InDefaultSchema(name):
		return false
	case b.stored != nil:
		return slices.ContainsFunc(b.stored.Functions, func(f expr.Signature) bool { return f.Name == name.Name })
	}
	return len(b.Catalog.Overloads(name.Name)) > 0 || b.self != nil && b.self.Signature.Name == name.Name
}

// function binds a call in an expression.
func (e *exprBinder) function(call *ast.Call, args []expr.Expr) expr.Expr {
	resolved := e.resolve(call, args)
	if user := asUserCall(resolved, expr.TableFunction); user != nil {
		e.allowSets(call)
		return e.userSetCall(user)
	} else if asUserCall(resolved, expr.AggregateFunction) != nil {
		fail(call, sqlerr.GroupingError, "aggregate functions are not allowed in %s", e.clause)
	}
	return resolved
}

// resolve resolves a call among the built-in and the user functions. A user
// function hides a built-in with the same arguments, so that a built-in which a
// later release adds cannot change what a script means.
func (e *exprBinder) resolve(call *ast.Call, args []expr.Expr) expr.Expr {
	name, argTypes := call.Name.Name, expr.TypesOf(args)
	var builtins []*builtin.Func
	if call.Name.Schema == "" || call.Name.Schema == builtinSchema {
		builtins = builtin.Lookup(name)
	}
	var offered []*expr.UserFunc
	var matches []candidate
	choose := func(users []*expr.UserFunc) int {
		offered = users
		if e.self != nil && e.self.Signature.Name == name && InDefaultSchema(call.Name) {
			offered = append(slices.Clone(users), e.self)
		}
		candidates := e.candidates(offered, builtins, len(args))
		if call.ArgNames != nil {
			candidates = e.namedCandidates(call, offered)
		}
		matches = bestMatches(candidates, argTypes, false)
		if len(matches) == 1 && matches[0].index < len(users) {
			return matches[0].index
		}
		return -1
	}
	if !InDefaultSchema(call.Name) || e.ResolveFunction(name, choose) == nil && offered == nil {
		choose(nil)
	}
	if len(matches) == 0 && call.ArgNames != nil {
		return e.namedBuiltin(call, args)
	}
	if len(matches) > 1 && call.ArgNames != nil {
		panic(errorAt(call, sqlerr.AmbiguousFunction, "function %s is not unique", namedUse(call, argTypes)).WithHint(castHint))
	}
	if len(matches) != 1 {
		panic(e.functionError(call, call.Name.String(), argTypes, len(matches), len(offered)+len(builtins)))
	}
	e.convertArguments(call, args, matches[0].actual)
	if index := matches[0].index; index < len(offered) {
		if places := matches[0].places; places != nil {
			args = arrange(args, places, len(offered[index].Signature.Args))
		}
		return e.userCall(call, offered[index], args)
	}
	return builtinCall(call, builtins[matches[0].index-len(offered)], matches[0], args)
}

func builtinCall(at ast.Node, f *builtin.Func, match candidate, args []expr.Expr) expr.Expr {
	f = f.For(match.actual)
	check(at, f.Result.CheckSize())
	return &expr.Call{Func: f, Args: args, Pos: at.Position()}
}

// mayCall reports whether f is within reach of the definition being bound, if there is one.
func (b *Binder) mayCall(f *expr.UserFunc) bool {
	replaced := b.self != nil && f != b.self && f.Signature.Equal(b.self.Signature)
	return !replaced && (b.stored == nil || b.stored.HasFunction(f.Signature))
}

// candidates returns the overloads that can take n arguments. Built-ins are numbered after user functions.
func (b *Binder) candidates(users []*expr.UserFunc, builtins []*builtin.Func, n int) []candidate {
	var list []candidate
	for i, f := range users {
		declared := f.Signature.Args
		if n <= len(declared) && n >= len(declared)-len(f.Defaults) && b.mayCall(f) {
			list = append(list, candidate{index: i, params: declared[:n]})
		}
	}
	own := len(list)
	for i, f := range builtins {
		params := f.Args
		if f.Variadic && n > len(params) {
			params = slices.Concat(params, slices.Repeat(params[len(params)-1:], n-len(params)))
		}
		if len(params) == n && !slices.ContainsFunc(list[:own], func(c candidate) bool { return slices.Equal(c.params, params) }) {
			list = append(list, candidate{index: len(users) + i, params: params})
		}
	}
	return list
}

// userCall fills in the defaults of the arguments that are nil or missing.
func (b *Binder) userCall(call *ast.Call, f *expr.UserFunc, args []expr.Expr) expr.Expr {
	b.Uses.AddFunction(f.Signature)
	declared := f.Signature.Args
	args = append(args, make([]expr.Expr, len(declared)-len(args))...)
	for i := range args {
		if args[i] != nil {
			continue
		}
		b.NoteDefaults(f.Signature)
		text := f.Defaults[i-len(declared)+len(f.Defaults)]
		// What a default calls becomes part of a function body that relies on it.
		var used []expr.Signature
		b.expand(call, nil, func() {
			at := sqlerr.Pos{Source: &sqlerr.Source{Name: "function " + f.Signature.String(), Text: text}}
			args[i] = b.argumentDefault(parseScalarQuery(text, at).Items[0].Expr, declared[i])
			used = b.Uses.Functions
		})
		for _, signature := range used {
			b.Uses.AddFunction(signature)
		}
	}
	return &expr.UserCall{Func: f, Args: args, Pos: call.Pos}
}

// pick resolves a call among overloads of a fixed arity, and converts args in place.
// An overload with type variables must be polymorphic, and its instance is returned.
func pick[F any](b *Binder, at ast.Node, name string, overloads []F, args []expr.Expr, params func(F) []types.Type) F {
	if call, ok := at.(*ast.Call); ok && call.ArgNames != nil {
		panic(namedArgumentsError(call, expr.TypesOf(args)))
	}
	candidates := make([]candidate, len(overloads))
	for i, f := range overloads {
		candidates[i] = candidate{index: i, params: params(f)}
	}
	matches := bestMatches(candidates, expr.TypesOf(args), false)
	if len(matches) != 1 {
		panic(b.functionError(at, name, expr.TypesOf(args), len(matches), len(overloads)))
	}
	b.convertArguments(at, args, matches[0].actual)
	chosen := overloads[matches[0].index]
	if slices.ContainsFunc(matches[0].params, types.Type.IsPolymorphic) {
		return any(chosen).(polymorphic[F]).For(matches[0].actual)
	}
	return chosen
}

func (b *Binder) operator(at ast.Node, name string, args ...expr.Expr) expr.Expr {
	if compared, ok := b.compareRows(at, name, args); ok {
		return compared
	}
	return b.applyOperator(at, name, args...)
}

// applyOperator returns a Call of the built-in with the given name that suits args.
func (b *Binder) applyOperator(at ast.Node, name string, args ...expr.Expr) expr.Expr {
	overloads, argTypes := builtin.Lookup(name), expr.TypesOf(args)
	matches := bestMatches(b.candidates(nil, overloads, len(args)), argTypes, true)
	if len(matches) != 1 {
		use := fmt.Sprintf("%s %s", name, argTypes[len(args)-1].Base())
		if len(args) == 2 {
			use = argTypes[0].Base().String() + " " + use
		}
		if len(matches) > 1 {
			panic(errorAt(at, sqlerr.AmbiguousFunction, "operator is not unique: %s", use).WithHint(castHint))
		}
		panic(errorAt(at, sqlerr.UndefinedFunction, "operator does not exist: %s", use).WithHint(castHint))
	}
	args = slices.Clone(args)
	b.convertArguments(at, args, matches[0].actual)
	return builtinCall(at, overloads[matches[0].index], matches[0], args)
}

func (b *Binder) convertArguments(at ast.Node, args []expr.Expr, params []types.Type) {
	for i, param := range params {
		if param == types.Unknown {
			args[i] = b.settle(args[i])
		} else {
			args[i] = b.coerce(at, args[i], param)
		}
	}
}

func (b *Binder) functionError(at ast.Node, name string, args []types.Type, matches, overloads int) *sqlerr.Error {
	use := expr.Signature{Name: name, Args: args}
	if matches > 1 {
		return errorAt(at, sqlerr.AmbiguousFunction, "function %s is not unique", use).WithHint(castHint)
	}
	err := errorAt(at, sqlerr.UndefinedFunction, "function %s does not exist", use)
	if overloads > 0 {
		return err.WithHint("No function matches the given name and argument types. " + castHint)
	}
	names := builtin.Names()
	for _, f := range aggregate.All() {
		names = append(names, f.Name)
	}
	for _, f := range b.Catalog.Functions() {
		names = append(names, f.Name)
	}
	return spelling.Suggest(err, name, names)
}
