package subset

import (
	"fmt"
	"math"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/ir"
)

// kindOf returns how the languages see a type of SQL, or 0 if compiled code cannot hold it.
func kindOf(t types.Type) Kind {
	switch {
	case t.Kind == types.KindBoolean:
		return Bool
	case t.IsInteger():
		return Int
	case t.IsFloat():
		return Float
	case t.Kind == types.KindText:
		return Str
	}
	return 0
}

func (c *Compiler) argument(param *ir.Local) *Value {
	kind := kindOf(param.Typ)
	if kind == 0 {
		return NewStatic(Unusable(fmt.Sprintf("it uses an argument of type %s", param.Typ)))
	}
	v := fresh(Shape{Kind: kind | Null, wide: kind == Str && !c.assumesASCII})
	c.emit(&ir.Assign{Dst: v.part().(*ir.Local), Src: param})
	c.split(v, func(v *Value) *Value {
		if v.Kind == Str && c.assumesASCII {
			c.Guard(c.compute(ir.IsASCII, Bool, func(_ *Heap, a []Item) Item { return OfBool(vector.IsASCII(a[0].Text)) }, v))
		} else if v.Kind == Int && c.OneNumber && param.Typ.Kind == types.KindBigInt {
			c.Ints(ir.Exact, v)
		}
		return nil
	})
	return v
}

// give assigns the result, which is NULL until then.
func (c *Compiler) give(result *ir.Local, v *Value) {
	kind := kindOf(result.Typ)
	conversion := map[Kind]string{Bool: ToBoolean, Int: ToInteger, Float: ToFloat, Str: ToText}[kind]
	if present := v.Present(); present.Kind != 0 && c.Library.find(conversion, []*Value{present}) == nil {
		c.Apply(conversion, present) // which refuses
	}
	c.Split(v, func(v *Value) *Value {
		switch {
		case v.Kind&Absent != 0:
		case c.Library.find(conversion, []*Value{v}) == nil:
			c.Decline()
		case kind&(Bool|Str) != 0:
			c.emit(&ir.Assign{Dst: result, Src: c.Apply(conversion, v).part()})
		default:
			c.computeInto(result, ir.Convert, kind, fitting(result.Typ), []*Value{c.Apply(conversion, v)})
		}
		return nil
	})
}

// fitting returns the Func that declines a number which a narrower type cannot hold.
func fitting(t types.Type) Func {
	return func(_ *Heap, a []Item) Item {
		if t.Kind != types.KindReal {
			return Declined // instructions cover every integer that fits
		}
		wide := a[0].Float()
		narrow := float64(float32(wide))
		if math.IsInf(narrow, 0) && !math.IsInf(wide, 0) || narrow == 0 && wide != 0 {
			return Declined
		}
		return OfFloat(narrow)
	}
}
