package stored

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
)

func builtinFunction(id string) *builtin.Func {
	f, ok := builtin.ByID(id)
	if !ok {
		panic(unreadable("built-in %s is not known", id))
	}
	return f
}

// userFunction names a user function. Its result is not the declared one where a call gives all the rows of a table function.
type userFunction struct {
	signature expr.Signature
	result    types.Type
	perValue  bool
}

func (d *decoder) userFunction(name userFunction) *expr.UserFunc {
	f := *must(d.Function(name.signature))
	f.Result, f.PerValue = name.result, name.perValue
	return &f
}

// aggregateName names a user's aggregate, or else a built-in one, with the types of a call in place of any type variables.
type aggregateName struct {
	user    *expr.UserFunc
	builtin string
	args    []types.Type
}

func nameAggregate(f *aggregate.Func) *aggregateName {
	switch {
	case f.User != nil:
		return &aggregateName{user: f.User}
	case f == aggregate.AnyValue:
		return &aggregateName{builtin: f.Name}
	}
	return &aggregateName{builtin: f.Name, args: f.Args}
}

func (n aggregateName) resolve() *aggregate.Func {
	switch {
	case n.user != nil:
		return aggregate.OfUser(n.user)
	case n.builtin == aggregate.Only.Name:
		return aggregate.Only
	case n.builtin == aggregate.AnyValue.Name && n.args == nil:
		return aggregate.AnyValue
	}
	return overload(n.builtin, n.args, aggregate.Lookup(n.builtin), func(f *aggregate.Func) []types.Type { return f.Args })
}

// tableFunctionName is as aggregateName, with the steps that have reshaped the function.
type tableFunctionName struct {
	user    *expr.UserFunc
	builtin string
	args    []types.Type
	steps   []tablefunc.Step
}

func nameTableFunction(f *tablefunc.Func) *tableFunctionName {
	name := &tableFunctionName{}
	for ; f.From != nil; f = f.From {
		name.steps = slices.Insert(name.steps, 0, f.Step)
	}
	if name.user = f.User; f.User == nil {
		name.builtin, name.args = f.Name, f.Args
	}
	return name
}

func (n tableFunctionName) resolve() (f *tablefunc.Func) {
	if n.user != nil {
		f = tablefunc.OfUser(n.user)
	} else {
		f = overload(n.builtin, n.args, tablefunc.Lookup(n.builtin), func(f *tablefunc.Func) []types.Type { return f.Args })
	}
	for _, step := range n.steps {
		f = step.Apply(f)
	}
	return f
}

func overload[F interface{ For([]types.Type) F }](name string, args []types.Type, overloads []F, params func(F) []types.Type) F {
	f, ok := types.Overload(args, overloads, params)
	if !ok {
		panic(unreadable("built-in %s is not known", expr.Signature{Name: name, Args: args}))
	}
	return f
}
