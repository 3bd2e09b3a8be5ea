package subset

import (
	"iter"
	"math"
	"math/bits"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/ir"
)

// Kind is a type of the languages, or with several bits a choice of them.
type Kind uint16

// The kinds. From List to Regex, a value is a handle of the Heap. The last three have no value at run time.
const (
	Bool Kind = 1 << iota
	Int       // of 64 bits
	Float
	Str
	List
	Tuple
	Dict
	Set
	Object // of JavaScript, with names as keys
	Match
	Regex
	Static    // known only to the compiler, as a function is
	Undefined // in Python, a variable without a value
	Null

	kindCount  = iota
	Absent     = Undefined | Null
	containers = List | Tuple | Dict | Set | Object
	valueless  = Static | Absent
)

var kindNames = [kindCount]string{
	"boolean", "integer", "float", "string", "list", "tuple", "dictionary", "set", "object", "match", "pattern", "function or iterator", "undefined", "null",
}

func (k Kind) String() string {
	var names []string
	for each := range k.each() {
		names = append(names, kindNames[each.index()])
	}
	return strings.Join(names, " or ")
}

func (k Kind) index() int { return bits.TrailingZeros16(uint16(k)) }

func (k Kind) isOne() bool { return k&(k-1) == 0 }

func (k Kind) each() iter.Seq[Kind] {
	return func(yield func(Kind) bool) {
		for ; k != 0 && yield(k&-k); k &= k - 1 {
			continue
		}
	}
}

// withParts returns those of the kinds that need a local: all but a last one that has no value.
func (k Kind) withParts() Kind { return k &^ (1 << bits.Len16(uint16(k)) >> 1 & valueless) }

func (k Kind) irType() types.Type {
	switch {
	case k == Float:
		return types.Double
	case k == Str:
		return types.Text
	case k&(Bool|valueless) != 0:
		return types.Boolean
	}
	return types.BigInt
}

// Item is a value at run time, or a constant.
type Item struct {
	Kind Kind
	Bits uint64
	Text string
}

// Declined is what a Func returns to leave the row to the interpreter.
var Declined = Item{}

// OfInt returns n as an item.
func OfInt[T int | int64](n T) Item { return Item{Kind: Int, Bits: uint64(n)} }

// OfFloat returns f as an item.
func OfFloat(f float64) Item { return Item{Kind: Float, Bits: math.Float64bits(f)} }

// OfText returns s as an item.
func OfText(s string) Item { return Item{Kind: Str, Text: s} }

// OfBool returns b as an item.
func OfBool(b bool) Item { return Item{Kind: Bool, Bits: types.NewBool(b).Lo} }

// Int returns an Int or a Bool.
func (it Item) Int() int64 { return int64(it.Bits) }

// Float returns a Float, an Int or a Bool.
func (it Item) Float() float64 {
	if it.Kind == Float {
		return math.Float64frombits(it.Bits)
	}
	return float64(it.Int())
}

// Shape is what the compiler knows of a value.
type Shape struct {
	Kind Kind
	// wide says that a Str, or the subject of a Match, may have characters outside ASCII.
	wide     bool
	contents *contents
	static   any
}

// Of returns the shape of a result that is no container.
func Of(kind Kind) Shape { return Shape{Kind: kind} }

func (s Shape) restrict(kinds Kind) Shape {
	if s.Kind &= kinds; s.Kind&containers == 0 {
		s.contents = nil
	}
	if s.Kind&Static == 0 {
		s.static = nil
	}
	s.wide = s.wide && s.Kind&(Str|Match) != 0
	return s
}

// Value is the result of an expression. It never changes.
type Value struct {
	Shape
	// parts has the value as each kind. Those of the kinds that it is not are NULL.
	parts [kindCount]ir.Value
	// code is set for a string that is known to be one character of ASCII.
	code *Value
	// origin is the value that this is, before a test ruled out some kinds.
	origin *Value
	// tells is set for a Bool that says something of another value's kind.
	tells *clue
}

// clue has the kinds that subject may have if a condition holds, and if it does not.
type clue struct {
	subject         *Value
	ifTrue, ifFalse Kind
}

func (v *Value) part() ir.Value { return v.parts[v.Kind.index()] }

func (v *Value) root() *Value {
	if v.origin != nil {
		return v.origin
	}
	return v
}

// only returns v where it is known to be of the given kinds.
func (v *Value) only(kinds Kind) *Value {
	if v.Kind&^kinds == 0 {
		return v
	}
	return &Value{Shape: v.restrict(kinds), parts: v.parts, origin: v.root()}
}

// Present returns v where it is known not to be Absent.
func (v *Value) Present() *Value { return v.only(^Absent) }

// Const returns the value if the compiler knows it.
func (v *Value) Const() (Item, bool) {
	if v.Kind == Null || v.Kind == Undefined {
		return Item{Kind: v.Kind}, true
	}
	if c, isConst := v.part().(*ir.Const); isConst && v.Kind.isOne() && v.Kind != Static {
		return Item{Kind: v.Kind, Bits: c.Datum.Lo, Text: c.Datum.Bytes}, true
	}
	return Item{}, false
}

// Static returns what NewStatic was given, or nil.
func (v *Value) Static() any {
	if v.Kind != Static {
		return nil
	}
	return v.static
}

func sameConstant(a, b *Value) bool {
	x, isConst := a.Const()
	y, _ := b.Const()
	return isConst && x == y
}

// NewStatic returns a value that exists only for the compiler. It must be comparable.
func NewStatic(static any) *Value { return &Value{Shape: Shape{Kind: Static, static: static}} }

// Unusable is a static value that keeps a body from compiling, for this reason, once anything looks at it.
type Unusable string

// Constant returns an item that is no container as a value.
func Constant(it Item) *Value {
	v := &Value{Shape: Shape{Kind: it.Kind, wide: !vector.IsASCII(it.Text)}}
	v.parts[it.Kind.index()] = &ir.Const{Typ: it.Kind.irType(), Datum: types.Datum{Lo: it.Bits, Bytes: it.Text}}
	if len(it.Text) == 1 {
		v.code = Number(int64(it.Text[0]))
	}
	return v
}

// Number returns a constant Int.
func Number(n int64) *Value { return Constant(OfInt(n)) }

// Real returns a constant Float.
func Real(f float64) *Value { return Constant(OfFloat(f)) }

// Text returns a constant Str.
func Text(s string) *Value { return Constant(OfText(s)) }

// Boolean returns a constant Bool.
func Boolean(b bool) *Value { return Constant(OfBool(b)) }

// Nothing returns the constant of kind Null or Undefined.
func Nothing(kind Kind) *Value { return Constant(Item{Kind: kind}) }

// fresh returns a value of new locals.
func fresh(shape Shape) *Value {
	v := &Value{Shape: shape}
	for kind := range shape.Kind.withParts().each() {
		v.parts[kind.index()] = &ir.Local{Typ: kind.irType()}
	}
	return v
}
