package ir

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// traceStep is a piece of a trace's code.
type traceStep struct {
	write func(f *function, giveUp label)
	// call is set if the step is one. Its arguments and its result are never assigned again.
	call *Call
}

func (t *trace) add(write func(f *function, giveUp label)) {
	t.steps = append(t.steps, traceStep{write: write})
}

// compute returns the result of c, whose step it adds unless an earlier one has that result.
func (t *trace) compute(write writer, c *Call) *Local {
	for _, s := range t.steps {
		if s.call != nil && s.call.Op == c.Op && s.call.Dst.Typ == c.Dst.Typ && slices.EqualFunc(s.call.Args, c.Args, sameValue) {
			return s.call.Dst
		}
	}
	t.steps = append(t.steps, traceStep{func(f *function, giveUp label) { write(f, c, giveUp) }, c})
	return c.Dst
}

func sameValue(a, b Value) bool {
	x, isConst := a.(*Const)
	y, bothConst := b.(*Const)
	return a == b || isConst && bothConst && *x == *y
}

// call adds c to the trace, if it has instructions.
func (t *trace) call(p *path, c *Call) bool {
	write, _ := instructionsFor(c)
	if write == nil || c.Op == Routine {
		return false
	}
	if constant, isConst := c.Args[len(c.Args)-1].(*Const); isConst && c.Op == Equal && constant.Typ == types.Boolean {
		holds := t.read(p, c.Args[0]).condition
		t.assign(p, c.Dst, symbol{condition: t.read(p, constant).condition.choose(holds, holds.not())})
		return true
	}
	pure := &Call{Dst: &Local{Typ: c.Dst.Typ}, Op: c.Op}
	for _, arg := range c.Args {
		pure.Args = append(pure.Args, t.value(p, arg))
	}
	if c.Op >= Equal {
		t.assign(p, c.Dst, symbol{condition: t.compare(pure)})
		return true
	}
	cost := 1
	switch divisor, ok := positiveConstant(c.Args[len(c.Args)-1]); {
	case c.Dst.Typ == types.Boolean:
		return false
	case c.Op == Convert && c.Args[0].Type().Kind == c.Dst.Typ.Kind:
		t.assign(p, c.Dst, symbol{value: pure.Args[0]})
		return true
	case isFloatArithmetic(c):
		write, t.numbers[pure.Dst] = t.ordinaryFloat, true
	case c.Op == FloorDivide || c.Op == FloorRemainder:
		cost = divisionCost
	case c.Op == BitAnd && ok && divisor <= math.MaxInt32:
		t.masked[pure.Dst] = pure.Args
	case c.Op != Divide && c.Op != Remainder:
	case !ok || divisor&(divisor-1) != 0:
		cost = divisionCost
	case c.Op == Remainder && divisor <= math.MaxInt32:
		t.masked[pure.Dst] = []Value{pure.Args[0], &Const{Typ: types.BigInt, Datum: types.NewInt(divisor - 1)}}
	}
	if p.when != always {
		t.wasted += cost
	}
	t.assign(p, c.Dst, symbol{value: t.compute(write, pure)})
	return true
}

func (t *trace) compare(c *Call) *condition {
	x, y := c.Args[0], c.Args[1]
	for _, arg := range c.Args {
		if arg.Type().IsFloat() {
			t.add(func(f *function, giveUp label) {
				if !t.numbers[arg] {
					f.checkNumber(arg, giveUp)
				}
			})
		}
	}
	// Whether a remainder is zero does not depend on its sign.
	if zero, isConst := y.(*Const); isConst && zero.Datum.Lo == 0 && t.masked[x] != nil && (c.Op == Equal || c.Op == NotEqual) {
		bits := t.compute(plain(wasm.I64And), &Call{Dst: &Local{Typ: types.BigInt}, Op: BitAnd, Args: t.masked[x]})
		return &condition{op: c.Op, x: bits, y: y, size: 1, testsBits: true}
	}
	return &condition{op: c.Op, x: x, y: y, size: 1}
}

// hoist returns a local that holds a float throughout the trace. The runtime would build a constant anew at each use.
func (t *trace) hoist(c *Const) *Local {
	i := slices.IndexFunc(t.constants, func(a Assign) bool { return sameValue(a.Src, c) })
	if i < 0 {
		i, t.constants = len(t.constants), append(t.constants, Assign{Dst: &Local{Typ: c.Typ}, Src: c})
		t.numbers[t.constants[i].Dst] = !math.IsNaN(c.Datum.Float())
	}
	return t.constants[i].Dst
}

func isFloatArithmetic(c *Call) bool { return c != nil && c.Dst.Typ == types.Double && c.Op <= Divide }

func mayUnderflow(c *Call) bool { return c.Op == Multiply || c.Op == Divide }

// passesOn reports whether the result of c is unusual whenever that of earlier is: infinite, NaN, or a product of zero.
func passesOn(c, earlier *Call) bool {
	feeds := c.Args[0] == earlier.Dst || c.Op != Divide && c.Args[1] == earlier.Dst
	return feeds && (mayUnderflow(c) || !mayUnderflow(earlier))
}

// ordinaryFloat is floatArithmetic for a trace, with one test of the exponent, or none
// if a later one serves. It gives up on any product or quotient that is zero.
func (t *trace) ordinaryFloat(f *function, c *Call, giveUp label) {
	const fractionBits, infinite = 52, 1<<11 - 1
	f.pushArgs(c).Op(opcodes[c.Op].float)
	f.pop(c.Dst, low)
	if slices.ContainsFunc(t.steps, func(s traceStep) bool { return isFloatArithmetic(s.call) && passesOn(s.call, c) }) {
		return
	}
	f.push(c.Dst, low).Op(wasm.I64ReinterpretF64).I64(fractionBits).Op(wasm.I64ShrU).I64(1).Op(wasm.I64Add)
	// Adding 1 has made the bits of an infinite exponent 0, and those of the least 1.
	if mayUnderflow(c) {
		f.I64(infinite - 1)
	} else {
		f.I64(infinite)
	}
	f.Op(wasm.I64And, wasm.I64Eqz)
	f.jumpIf(giveUp)
}
