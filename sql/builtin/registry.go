package builtin

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/types"
)

// registry is the table of built-ins. It is read-only once it has been filled.
type registry struct {
	family string // the one being defined
	all    []*Func
	byName map[string][]*Func
	casts  map[castKey]castEntry
}

var builtins = sync.OnceValue(newRegistry)

func newRegistry() *registry {
	r := &registry{byName: map[string][]*Func{}, casts: map[castKey]castEntry{}}
	for _, family := range families {
		r.family = family.title
		family.define(r)
	}
	defineGenericCasts(r)
	return r
}

// takes lists the types of a function's arguments.
func takes(args ...types.Type) []types.Type { return args }

// def adds one overload. The reference page shows each distinct doc of a name,
// so an overload that has nothing to add repeats that of the first.
func (r *registry) def(name string, args []types.Type, result types.Type, b body, doc string) *Func {
	f := &Func{Name: name, Args: args, Result: result, Doc: doc, family: r.family}
	f.id = name + "(" + types.Join(args) + ")"
	r.all = append(r.all, f.implement(b))
	r.byName[name] = append(r.byName[name], f)
	return f
}

// variadic lets the last argument repeat.
func (f *Func) variadic() *Func {
	f.Variadic = true
	f.id = strings.TrimSuffix(f.id, ")") + "...)"
	return f
}

// Lookup returns the overloads of a function or an operator. The slice is shared.
func Lookup(name string) []*Func { return builtins().byName[name] }

// All returns every function and operator that is not polymorphic, and every
// cast between types that are not nested and have no modifiers.
func All() []*Func { return slices.DeleteFunc(slices.Clone(builtins().all), (*Func).IsPolymorphic) }

// Names returns the name of every function and operator, in order.
func Names() []string { return slices.Sorted(maps.Keys(builtins().byName)) }

// ByID returns the built-in that has the given ID.
func ByID(id string) (*Func, bool) {
	if id == AtMostOneRow.id {
		return AtMostOneRow, true
	}
	if word, inner, _ := strings.Cut(id, " "); word == "any" || word == "all" {
		op, ok := ByID(inner)
		if !ok || len(op.Args) != 2 || op.Result != types.Boolean {
			return nil, false
		}
		return Quantify(op, word == "all"), true
	}
	name, rest, _ := strings.Cut(id, "(")
	candidates, list := Lookup(name), typesInID(rest)
	if f := onDemandByID(name, list); f != nil {
		candidates = []*Func{f}
	}
	for _, f := range candidates {
		if f = f.For(list); f.id == id {
			return f, true
		}
	}
	return nil, false
}
