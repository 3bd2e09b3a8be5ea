package subset

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"sync"

	quickjs "github.com/aperturerobotics/go-quickjs-wasi-reactor"

	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/wasm"
)

func ordered[T cmp.Ordered](op ir.Op, a, b T) Item {
	switch op {
	case ir.Equal:
		return OfBool(a == b)
	case ir.NotEqual:
		return OfBool(a != b)
	case ir.Less:
		return OfBool(a < b)
	case ir.LessOrEqual:
		return OfBool(a <= b)
	case ir.Greater:
		return OfBool(a > b)
	default:
		return OfBool(a >= b)
	}
}

func resultOf(op ir.Op, operands Kind) Kind {
	if op >= ir.Equal {
		return Bool
	}
	return operands
}

// Ints computes with one or two Ints. It declines an overflow and a division by zero.
func (c *Compiler) Ints(op ir.Op, args ...*Value) *Value {
	if divisor, _ := args[len(args)-1].Const(); divisor.Int() > 0 && divisor.Bits&(divisor.Bits-1) == 0 {
		switch op {
		case ir.FloorRemainder:
			return c.Ints(ir.BitAnd, args[0], Number(divisor.Int()-1))
		case ir.FloorDivide:
			return c.Ints(ir.ShiftRight, args[0], Number(int64(math.Ilogb(divisor.Float()))))
		default:
		}
	}
	return c.compute(op, resultOf(op, Int), func(_ *Heap, a []Item) Item {
		if op >= ir.Equal {
			return ordered(op, a[0].Int(), a[1].Int())
		}
		if n, ok := onInts(op, a[0].Int(), a[len(a)-1].Int()); ok {
			return OfInt(n)
		}
		return Declined
	}, args...)
}

func onInts(op ir.Op, a, b int64) (n int64, ok bool) {
	switch op {
	case ir.Add, ir.Advance:
		return a + b, (a+b < a) == (b < 0)
	case ir.Subtract:
		return a - b, (a-b > a) == (b < 0)
	case ir.Multiply, ir.Scale:
		return a * b, b == 0 || a*b/b == a && (b != -1 || a != math.MinInt64)
	case ir.Negate:
		return -a, a != math.MinInt64
	case ir.BitAnd:
		return a & b, true
	case ir.BitOr:
		return a | b, true
	case ir.BitXor:
		return a ^ b, true
	case ir.ShiftLeft:
		return a << (b & 63), true
	case ir.ShiftRight:
		return a >> (b & 63), true
	case ir.Wrap32:
		return int64(int32(a)), true
	case ir.Exact:
		return a, a >= -ir.MaxExact && a <= ir.MaxExact
	default:
	}
	if b == 0 || b == -1 && a == math.MinInt64 {
		return 0, false
	}
	quotient, rest := a/b, a%b
	if (op == ir.FloorDivide || op == ir.FloorRemainder) && rest != 0 && a^b < 0 {
		quotient, rest = quotient-1, rest+b
	}
	if op == ir.Divide || op == ir.FloorDivide {
		return quotient, true
	}
	return rest, true
}

// Floats computes with one or two Floats, as IEEE 754 says.
func (c *Compiler) Floats(op ir.Op, args ...*Value) *Value {
	return c.compute(op, resultOf(op, Float), func(_ *Heap, a []Item) Item {
		if op >= ir.Equal {
			return ordered(op, a[0].Float(), a[1].Float())
		}
		return OfFloat(onFloats(op, a[0].Float(), a[len(a)-1].Float()))
	}, args...)
}

func onFloats(op ir.Op, a, b float64) float64 {
	switch op {
	case ir.Add:
		return a + b
	case ir.Subtract:
		return a - b
	case ir.Multiply:
		return a * b
	case ir.Divide:
		return a / b
	case ir.Negate:
		return -a
	case ir.Floor:
		return math.Floor(a)
	case ir.Ceiling:
		return math.Ceil(a)
	case ir.Truncate:
		return math.Trunc(a)
	case ir.Absolute:
		return math.Abs(a)
	default:
		return math.Sqrt(a)
	}
}

// Not negates a Bool.
func (c *Compiler) Not(v *Value) *Value {
	negated := c.compute(ir.Equal, Bool, func(_ *Heap, a []Item) Item { return OfBool(a[0].Bits == 0) }, v, Boolean(false))
	if v.tells != nil {
		return telling(negated, clue{v.tells.subject, v.tells.ifFalse, v.tells.ifTrue})
	}
	return negated
}

// And returns whether two Bools hold, and asks for the second only if the first does.
func (c *Compiler) And(first *Value, second func() *Value) *Value {
	return c.If(first, second, func() *Value { return Boolean(false) })
}

// Or returns whether one of two Bools holds, and asks for the second only if the first does not.
func (c *Compiler) Or(first *Value, second func() *Value) *Value {
	return c.If(first, func() *Value { return Boolean(true) }, second)
}

// Within returns whether an Int is at least 0 and under limit.
func (c *Compiler) Within(n, limit *Value) *Value {
	return c.And(c.Ints(ir.GreaterOrEqual, n, Number(0)), func() *Value { return c.Ints(ir.Less, n, limit) })
}

// Clamp returns the Int from low to high that is nearest to n.
func (c *Compiler) Clamp(n, low, high *Value) *Value {
	n = c.Choose(c.Ints(ir.Less, n, low), low, n)
	return c.Choose(c.Ints(ir.Greater, n, high), high, n)
}

// AsInt returns a Bool as an Int, and any other value as it is.
func (c *Compiler) AsInt(v *Value) *Value {
	if v.Kind == Bool {
		return c.Choose(v, Number(1), Number(0))
	}
	return v
}

// AsFloat returns a Bool, an Int or a Float as the nearest Float.
func (c *Compiler) AsFloat(v *Value) *Value {
	if v.Kind == Float {
		return v
	}
	return c.compute(ir.Convert, Float, func(_ *Heap, a []Item) Item { return OfFloat(a[0].Float()) }, c.AsInt(v))
}

// Nearest returns the Int nearest to a Float, and the even one of two. It declines if there is none.
func (c *Compiler) Nearest(v *Value) *Value {
	return c.compute(ir.Convert, Int, func(_ *Heap, a []Item) Item {
		if f := math.RoundToEven(a[0].Float()); math.Abs(f) < 1<<63 {
			return OfInt(int64(f))
		}
		return Declined
	}, v)
}

// IsFinite returns whether a Float is.
func (c *Compiler) IsFinite(v *Value) *Value {
	return c.Floats(ir.Less, c.Floats(ir.Absolute, v), Real(math.Inf(1)))
}

// mathsLibrary has the C library that QuickJS is built with, which is CPython's too. Go's differs from it in the last digit.
var mathsLibrary = sync.OnceValue(func() *wasm.Module {
	module, _ := wasm.Decode(quickjs.QuickJSWASM) // it is embedded
	return module
})

// Maths calls a function of C's math.h on numbers. It declines unless they and the result are finite, as the languages differ there.
func (c *Compiler) Maths(name string, args ...*Value) *Value {
	result := fresh(Of(Float))
	call := &ir.Call{Dst: result.part().(*ir.Local), Op: ir.Routine, Callee: ir.Callee{Name: name}}
	for _, arg := range args {
		if arg = c.AsFloat(arg); len(args) > 1 {
			c.Guard(c.IsFinite(arg))
		}
		call.Args = append(call.Args, arg.part())
	}
	c.usesRoutines = true
	c.emitCall(call)
	c.Guard(c.IsFinite(result))
	return result
}

// Routine returns the operation that is Maths.
func Routine(name string) Op {
	return func(c *Compiler, a []*Value) *Value { return c.Maths(name, a...) }
}

// SharedRoutines names the functions of one number that both languages take from math.h as they are.
var SharedRoutines = []string{
	"sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "exp", "expm1", "log", "log2", "log10", "log1p", "cbrt",
}

// ParseDecimal returns the Float of plain digits, with any sign, point and exponent. It declines all else.
func ParseDecimal(text string) Item {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.ContainsAny(text, "_xXnN") {
		return Declined
	}
	return OfFloat(f)
}

// Agrees returns whether a Bool is the given answer.
func (c *Compiler) Agrees(v *Value, answer bool) *Value {
	if answer {
		return v
	}
	return c.Not(v)
}

// Magnitude returns the absolute value of an Int.
func (c *Compiler) Magnitude(n *Value) *Value {
	return c.If(c.Ints(ir.Less, n, Number(0)), func() *Value { return c.Ints(ir.Negate, n) }, func() *Value { return n })
}

// IsWhole returns whether a Float is finite and has no fraction.
func (c *Compiler) IsWhole(v *Value) *Value {
	return c.And(c.IsFinite(v), func() *Value { return c.Floats(ir.Equal, c.Floats(ir.Truncate, v), v) })
}
