package builtin

import (
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func numericOperators() fourOperators {
	type value = numeric.Value
	return fourOperators{
		numericOperator(value.Add, func(p *cellPairs, i int) int { return p.add(i, 1) }),
		numericOperator(value.Sub, func(p *cellPairs, i int) int { return p.add(i, -1) }),
		numericOperator(value.Mul, (*cellPairs).multiply), fn2(value.Div),
	}
}

// cellPairs is the narrow operands and the results of a batch. Its loops go from row i up to the first that is not easy, and return that.
type cellPairs struct {
	out, a, b    []vector.NumericCell
	maskA, maskB int
}

// bothFit reports whether a and b are from -2^bits up to 2^bits.
func bothFit(a, b int64, bits uint) bool { return uint64((a+1<<bits)|(b+1<<bits))>>(bits+1) == 0 }

func (p *cellPairs) add(i int, sign int64) int {
	for out, a, b, maskA, maskB := p.out, p.a, p.b, p.maskA, p.maskB; i < len(out); i++ {
		x, y := a[i&maskA], b[i&maskB]
		if x.Scale != y.Scale || x.Scale < 0 || !bothFit(x.Coef, y.Coef, 61) {
			break
		}
		out[i] = vector.NumericCell{Size: vector.NarrowNumeric, Scale: x.Scale, Coef: x.Coef + sign*y.Coef}
	}
	return i
}

func (p *cellPairs) multiply(i int) int {
	for out, a, b, maskA, maskB := p.out, p.a, p.b, p.maskA, p.maskB; i < len(out); i++ {
		x, y := a[i&maskA], b[i&maskB]
		if x.Scale|y.Scale < 0 || x.Scale+y.Scale > numeric.MaxScale || !bothFit(x.Coef, y.Coef, 31) {
			break
		}
		out[i] = vector.NumericCell{Size: vector.NarrowNumeric, Scale: x.Scale + y.Scale, Coef: x.Coef * y.Coef}
	}
	return i
}

// numericOperator has a shortcut for narrow operands, in which op computes only the rows that loop stops at.
func numericOperator(op func(a, b numeric.Value) (numeric.Value, error), loop func(p *cellPairs, i int) int) body {
	narrow := func(args []*vector.Vector, n int, result types.Type) *vector.Vector {
		a, b := args[0].Numerics(), args[1].Numerics()
		if len(a.Heap)+len(b.Heap) > 0 {
			return nil
		}
		out := vector.Numerics{Cells: make([]vector.NumericCell, n)}
		p := &cellPairs{out.Cells, a.Cells, b.Cells, args[0].Mask(), args[1].Mask()}
		for i := loop(p, 0); i < n; i = loop(p, i+1) {
			x, y := p.a[i&p.maskA], p.b[i&p.maskB]
			r, err := op(numeric.Value{Coef: x.Coef, Scale: x.Scale}, numeric.Value{Coef: y.Coef, Scale: y.Scale})
			if err != nil || len(out.Heap)+len(r.Wide) > vector.MaxHeapBytes {
				return nil
			}
			out.Set(i, r)
		}
		return vector.OfNumerics(result, out, vector.AllValid(n, args...))
	}
	return fn2(op).withShortcut(func() shortcut { return narrow })
}

// roundAll is the shortcut of round with constant places, for narrow values that have no fewer.
func roundAll(args []*vector.Vector, n int, result types.Type) *vector.Vector {
	values, places := args[0].Numerics(), vector.Values[int32](args[1])[0]
	if !args[1].IsConstant() || places < 0 || len(values.Heap) > 0 {
		return nil
	}
	out, valid := make([]vector.NumericCell, n), vector.AllValid(n, args...)
	for i, c := range values.Cells[:n] {
		if dropped := c.Scale - places; dropped >= 0 && dropped <= numeric.MaxDropped {
			out[i] = vector.NumericCell{Size: vector.NarrowNumeric, Scale: places, Coef: numeric.RoundOff(c.Coef, dropped)}
		} else if out[i] = c; !valid.IsNull(i) {
			return nil
		}
	}
	return vector.OfNumerics(result, vector.Numerics{Cells: out}, valid)
}
