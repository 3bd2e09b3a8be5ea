package types

import "slices"

// The type variables, which only signatures have. See the package comment.
var (
	// AnyElement and AnyKey each stand for any one type.
	AnyElement = Type{Kind: KindVariable}
	AnyKey     = Type{Kind: KindVariable, digits: digits{Precision: 1}}
	// AnyNested stands for one array, struct or map type.
	AnyNested = Type{Kind: KindVariable, digits: digits{Precision: 2}}
	// AnyStruct stands for one struct type.
	AnyStruct = Type{Kind: KindVariable, digits: digits{Precision: 3}}

	AnyArray = ArrayOf(AnyElement)
	AnyMap   = MapOf(AnyKey, AnyElement)
)

var variableNames = [...]string{"anyelement", "anykey", "anynested", "anystruct"}

// IsPolymorphic reports whether t has a type variable in it.
func (t Type) IsPolymorphic() bool {
	return t.Contains(func(part Type) bool { return part.Kind == KindVariable })
}

// Bindings holds the types that each variable of a signature has met.
type Bindings map[Type][]Type

// Match notes what stands in actual where pattern has variables, and reports whether their shapes agree.
func (b Bindings) Match(pattern, actual Type) bool {
	switch {
	case actual == Unknown || !pattern.IsPolymorphic():
		return true
	case pattern == AnyNested && !actual.IsNested(), pattern == AnyStruct && actual.Kind != KindStruct:
		return false
	case pattern.Kind == KindVariable:
		b[pattern] = append(b[pattern], actual)
		return true
	case !pattern.SameShape(actual):
		return false
	}
	for i := range pattern.Fields() {
		if !b.Match(pattern.Part(i), actual.Part(i)) {
			return false
		}
	}
	return true
}

// Apply replaces each variable in pattern by the first type that it has met, or else by TEXT.
func (b Bindings) Apply(pattern Type) Type {
	switch {
	case pattern.IsNested():
		return pattern.MapParts(func(_ int, part Type) Type { return b.Apply(part) })
	case pattern.Kind != KindVariable:
		return pattern
	case len(b[pattern]) == 0:
		return Text
	}
	return b[pattern][0]
}

// Derive returns what pattern is in a call whose declared parameters have become the actual ones.
func Derive(pattern Type, declared, actual []Type) Type {
	b := Bindings{}
	for i := range min(len(declared), len(actual)) {
		b.Match(declared[i], actual[i])
	}
	return b.Apply(pattern)
}

// Overload returns the function that was declared with the given parameters, or else the instance of a polymorphic one that has them.
func Overload[F interface{ For([]Type) F }](wanted []Type, overloads []F, params func(F) []Type) (none F, ok bool) {
	if i := slices.IndexFunc(overloads, func(f F) bool { return slices.Equal(params(f), wanted) }); i >= 0 {
		return overloads[i], true
	}
	for _, f := range overloads {
		if slices.EqualFunc(params(f), wanted, func(param, arg Type) bool {
			return param == arg || param.IsPolymorphic() && Bindings{}.Match(param, arg)
		}) {
			return f.For(wanted), true
		}
	}
	return none, false
}
