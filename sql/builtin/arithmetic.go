package builtin

import (
	"math"
	"math/bits"

	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

var (
	errFloatOverflow  = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	errFloatUnderflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: underflow")
)

func errOutOfRange[T number]() error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", typeOf[T]())
}

// arithmeticError explains why an operation with the right operand b failed and gave r.
func arithmeticError[T number](b, r T) error {
	switch {
	case b == 0:
		return numeric.ErrDivisionByZero
	case typeOf[T]().IsInteger():
		return errOutOfRange[T]()
	case r == 0:
		return errFloatUnderflow
	}
	return errFloatOverflow
}

func defineArithmetic(r *registry) {
	defineIntegerArithmetic[int16](r)
	defineIntegerArithmetic[int32](r)
	defineIntegerArithmetic[int64](r)

	n := types.Numeric
	numericOperators().define(r, n, n, n)
	defineRemainder(r, n, fn2(numeric.Value.Mod))
	defineSigns(r, n, pure1(numeric.Value.Neg), pure1(numeric.Value.Abs))

	defineFloatArithmetic[float32](r)
	defineFloatArithmetic[float64](r)
	// These make real with an integer or a numeric resolve to double precision.
	floatOperators[float64]().apply(widenReals).define(r, types.Real, types.Double, types.Double)
	floatOperators[float64]().apply(widenReals).define(r, types.Double, types.Real, types.Double)

	defineNumberCasts(r)
}

// fourOperators holds the bodies of + - * and /.
type fourOperators [4]body

func (ops fourOperators) define(r *registry, left, right, result types.Type) {
	args := takes(left, right)
	r.def("+", args, result, ops[0], "Sum. As a prefix, the number itself.")
	r.def("-", args, result, ops[1], "Difference. As a prefix, negation.")
	r.def("*", args, result, ops[2], "Product.")
	r.def("/", args, result, ops[3], "Quotient. That of two integers is truncated toward zero.")
}

func (ops fourOperators) apply(wrap func(body) body) fourOperators {
	for i := range ops {
		ops[i] = wrap(ops[i])
	}
	return ops
}

func defineRemainder(r *registry, t types.Type, b body) {
	r.def("%", takes(t, t), t, b, "Remainder, with the sign of the dividend.")
	r.def("mod", takes(t, t), t, b, "The same as `%`.")
}

func defineSigns(r *registry, t types.Type, negate, abs body) {
	total := !t.IsInteger() // the least integer has no opposite
	r.def("+", takes(t), t, relabel, "Sum. As a prefix, the number itself.").total()
	r.def("-", takes(t), t, negate, "Difference. As a prefix, negation.").Total = total
	r.def("abs", takes(t), t, abs, "Absolute value.").Total = total
	r.def("@", takes(t), t, abs, "The same as `abs`.").Total = total
}

func defineIntegerArithmetic[T integer](r *registry) {
	t := typeOf[T]()
	fourOperators{
		checked(addInt[T], addInts[T]), checked(subInt[T], subInts[T]),
		checked(mulInt[T], mulInts[T]), checked(divInt[T], divInts[T]),
	}.define(r, t, t, t)
	defineRemainder(r, t, checked(modInt[T], modInts[T]))
	defineSigns(r, t, fn1(negateInt[T]), fn1(absInt[T]).withShortcut(func() shortcut { return absInts[T] }))

	// Shift counts wrap as they do in PostgreSQL on common processors.
	countMask := int32(31)
	if t == types.BigInt {
		countMask = 63
	}
	both, shift := takes(t, t), takes(t, types.Integer)
	r.def("&", both, t, pure2(func(a, b T) T { return a & b }), "Bitwise AND.").total()
	r.def("|", both, t, pure2(func(a, b T) T { return a | b }), "Bitwise OR.").total()
	r.def("#", both, t, pure2(func(a, b T) T { return a ^ b }), "Bitwise exclusive OR.").total()
	r.def("~", takes(t), t, pure1(func(a T) T { return ^a }), "Bitwise NOT, as a prefix.").total()
	r.def("<<", shift, t, pure2(func(a T, n int32) T { return a << (n & countMask) }), "Shifts bits left.").total()
	r.def(">>", shift, t, pure2(func(a T, n int32) T { return a >> (n & countMask) }), "Shifts bits right, keeping the sign.").total()
}

func addInt[T integer](a, b T) (T, bool) { return a + b, ((a+b)^a)&((a+b)^b) >= 0 }

func subInt[T integer](a, b T) (T, bool) { return a - b, (a^b)&((a-b)^a) >= 0 }

func mulInt[T integer](a, b T) (T, bool) {
	x, y := int64(a), int64(b)
	hi, lo := bits.Mul64(uint64(x), uint64(y))
	// The corrections turn the unsigned high half into the signed one.
	return T(lo), int64(hi)-(x>>63&y)-(y>>63&x) == int64(lo)>>63 && int64(T(lo)) == int64(lo)
}

func divInt[T integer](a, b T) (T, bool) {
	if b == 0 {
		return 0, false
	}
	// Only the least integer over -1 is negative like both of its operands.
	q := a / b
	return q, a&b&q >= 0
}

func modInt[T integer](a, b T) (T, bool) {
	if b == 0 {
		return 0, false
	}
	return a % b, true
}

func negateInt[T integer](a T) (T, error) {
	if r, ok := subInt(0, a); ok {
		return r, nil
	}
	return 0, errOutOfRange[T]()
}

func absInt[T integer](a T) (T, error) {
	if a < 0 {
		return negateInt(a)
	}
	return a, nil
}

func absInts[T integer](args []*vector.Vector, n int, result types.Type) *vector.Vector {
	out, signs := make([]T, n), T(0)
	for i, a := range vector.Values[T](args[0])[:n] {
		out[i] = max(a, -a)
		signs |= out[i]
	}
	if signs < 0 {
		return nil
	}
	return vector.Of(result, out, args[0].Validity())
}

func defineFloatArithmetic[T float](r *registry) {
	t := typeOf[T]()
	floatOperators[T]().define(r, t, t, t)
	defineSigns(r, t, pure1(func(a T) T { return -a }), pure1(func(a T) T { return T(math.Abs(float64(a))) }))
}

func floatOperators[T float]() fourOperators {
	return fourOperators{
		checked(addFloat[T], addFloats[T]), checked(subFloat[T], subFloats[T]),
		checked(mulFloat[T], mulFloats[T]), checked(divFloat[T], divFloats[T]),
	}
}

// In these, x*0 is 0 just when x is finite. An infinite or zero result is right only if an operand explains it.

func addFloat[T float](a, b T) (T, bool) { return a + b, (a+b)*0 == 0 || a*0 != b*0 }

func subFloat[T float](a, b T) (T, bool) { return addFloat(a, -b) }

func mulFloat[T float](a, b T) (T, bool) {
	r := a * b
	return r, r*0 == 0 && r != 0 || a == 0 || b == 0 || a*0 != b*0
}

func divFloat[T float](a, b T) (T, bool) {
	r := a / b
	return r, r*0 == 0 && r != 0 || b != 0 && (a == 0 || a*0 != b*0) || math.IsNaN(float64(a))
}

// widenReals lets a body of two doubles take a real for either. A datum holds both alike.
func widenReals(b body) body {
	newKernel := b.kernel
	b.kernel = func(_ []types.Type, result types.Type) Kernel {
		kernel := newKernel(takes(types.Double, types.Double), result)
		return func(env *Env, args []*vector.Vector, n int) (*vector.Vector, error) {
			return kernel(env, []*vector.Vector{asDouble(args[0], n), asDouble(args[1], n)}, n)
		}
	}
	return b
}

func asDouble(v *vector.Vector, n int) *vector.Vector {
	switch {
	case v.Type() == types.Double:
		return v
	case v.IsConstant():
		return vector.Constant(types.Double, v.Datum(0), n)
	}
	return convertAll[float32, float64]([]*vector.Vector{v}, n, types.Double)
}
