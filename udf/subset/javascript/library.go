package javascript

import (
	"math"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
)

type (
	compiler = subset.Compiler
	value    = subset.Value
	heap     = subset.Heap
	item     = subset.Item
)

// primitive has the kinds of a signature that convert to a number or a string without a user's code.
const primitive = "bifsun"

var dialect = sync.OnceValue(func() *subset.Dialect {
	l := subset.Library{}
	for _, add := range []func(subset.Library){addArithmetic, addComparisons, addMaths, addConversions, addText, addPatterns, addArrays, addCollections} {
		add(l)
	}
	return &subset.Dialect{Library: l, OneNumber: true, UTF16: true, Key: key}
})

var constants = map[string]float64{
	"NaN": math.NaN(), "Number.NaN": math.NaN(), "Infinity": math.Inf(1), "Number.POSITIVE_INFINITY": math.Inf(1), "Number.NEGATIVE_INFINITY": math.Inf(-1),
	"Number.MAX_SAFE_INTEGER": ir.MaxExact, "Number.MIN_SAFE_INTEGER": -ir.MaxExact, "Number.MAX_VALUE": math.MaxFloat64, "Number.EPSILON": 0x1p-52,
	"Math.PI": math.Pi, "Math.E": math.E, "Math.LN2": math.Ln2, "Math.LN10": math.Ln10, "Math.SQRT2": math.Sqrt2,
	"Math.LOG2E": math.Log2E, "Math.LOG10E": math.Log10E, "Math.SQRT1_2": math.Sqrt2 / 2,
}

var namespaces = []string{"Math", "Object", "Array", "Set", "Map", "RegExp"}

// builtin returns a global, or a member of one.
func builtin(c *compiler, name string) *value {
	switch number, isConstant := constants[name]; {
	case isConstant:
		return subset.Constant(compact(number))
	case name == "undefined":
		return undefined()
	case c.Library[name] == nil && !slices.Contains(namespaces, name):
		c.Refuse("it uses %s", name)
	}
	return subset.NewStatic(subset.Builtin(name))
}

// compact returns a number as an Int if it can be one.
func compact(f float64) item {
	if f == math.Trunc(f) && math.Abs(f) <= ir.MaxExact && (f != 0 || !math.Signbit(f)) {
		return subset.OfInt(int64(f))
	}
	return subset.OfFloat(f)
}

// key declines NaN and containers, for which some searches have other rules than ===.
func key(_ *heap, it item) item {
	switch {
	case it.Kind == subset.Bool:
		return it
	case it.Kind&subset.Absent != 0:
		return item{Kind: it.Kind}
	case it.Kind == subset.Float && it.Float() == 0:
		return subset.OfInt(0)
	case it.Kind == subset.Float && !math.IsNaN(it.Float()):
		return compact(it.Float())
	}
	return subset.Declined
}
