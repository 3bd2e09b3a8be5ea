// Package infer finds the types of columns from a sample of their values.
//
// A Value sums up all that was seen in one place of the rows: the traits of the
// scalars, the elements of the arrays and the members of the objects. Its type
// is the narrowest that holds every one of them unchanged.
package infer

import (
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// Value is what was seen in one column, field or array.
type Value struct {
	traits grid.Traits
	// goodDays is the number of real dates, less that of those such as 2024-13-01.
	goodDays int
	// stated is the type that files which describe themselves have given, or nil.
	stated   *types.Type
	elements *Value
	members  *Object
	// opaque says that it is nested too deeply for any type but JSONB.
	opaque bool
}

// Add notes a scalar.
func (v *Value) Add(traits grid.Traits) {
	if v.traits |= traits; traits.Has(grid.NoSuchDay) {
		v.goodDays--
	} else if traits.Has(grid.Day) {
		v.goodDays++
	}
}

// IsText reports that no further scalar can change the type.
func (v *Value) IsText() bool { return v.traits.Has(grid.Words) }

// AddType notes values of a type that their file states.
func (v *Value) AddType(t types.Type) {
	switch {
	case t.Kind == types.KindArray:
		v.array().AddType(t.Elem())
	case t.Kind == types.KindStruct:
		v.object().AddFields(t.Fields())
	case v.stated == nil:
		v.stated = &t
	default:
		*v.stated = widened(*v.stated, t)
	}
}

func (v *Value) array() *Value {
	if v.elements == nil {
		v.elements = &Value{}
	}
	return v.elements
}

func (v *Value) object() *Object {
	if v.members == nil {
		v.members = &Object{}
	}
	return v.members
}

// merge adds what other has seen.
func (v *Value) merge(other *Value) {
	v.traits, v.goodDays, v.opaque = v.traits|other.traits, v.goodDays+other.goodDays, v.opaque || other.opaque
	if other.stated != nil {
		v.AddType(*other.stated)
	}
	if other.elements != nil {
		v.array().merge(other.elements)
	}
	if other.members != nil {
		v.object().merge(other.members)
	}
}

// widened returns a type that holds the values of a and of b.
func widened(a, b types.Type) types.Type {
	if a == b {
		return a
	}
	a, b = a.Base(), b.Base()
	either := func(t types.Type) bool { return a == t || b == t }
	isMoment := func(t types.Type) bool { return t == types.Date || t.IsTimestamp() }
	switch {
	case a == b, b == types.Unknown:
		return a
	case a == types.Unknown:
		return b
	case a.IsInteger() && b.IsInteger():
		return types.BigInt
	case a.Category() == types.CategoryNumber && b.Category() == types.CategoryNumber:
		if either(types.Numeric) {
			return types.Numeric
		}
		return types.Double
	case isMoment(a) && isMoment(b):
		if either(types.TimestampTZ) {
			return types.TimestampTZ
		}
		return types.Timestamp
	}
	return types.Text
}

// Orders gathers what the columns of dates such as 03/04/2024 tell of the order of their numbers.
type Orders struct {
	told   grid.Traits
	untold bool // a column has only dates with two readings
}

// Settled returns the value of date_order that every column proves, or "". One column says nothing about another.
func (o *Orders) Settled() string {
	if o.untold {
		return ""
	}
	return map[grid.Traits]string{grid.DayFirst: "dmy", grid.MonthFirst: "mdy"}[o.told]
}

func (v *Value) typeOf(orders *Orders) types.Type {
	isScalar := v.traits != 0 || v.stated != nil
	var t types.Type
	switch {
	case v.opaque, isScalar && (v.elements != nil || v.members != nil), v.elements != nil && v.members != nil:
		return types.JSONB
	case v.elements != nil:
		t = types.ArrayOf(v.elements.typeOf(orders))
	case v.members != nil:
		t = v.members.typeOf(orders)
	case v.stated != nil && v.traits == 0:
		return *v.stated
	case v.stated != nil:
		return widened(*v.stated, v.scalarType(orders))
	default:
		return v.scalarType(orders)
	}
	if t.CheckSize() != nil {
		return types.JSONB
	}
	return t
}

func (v *Value) scalarType(orders *Orders) types.Type {
	// A few impossible dates are mistakes, which reading reports. Many are codes of some other kind.
	if v.goodDays < 0 {
		return types.Text
	}
	t := v.traits.Type()
	if t != types.Text {
		told := v.traits & (grid.DayFirst | grid.MonthFirst)
		orders.told, orders.untold = orders.told|told, orders.untold || told == 0 && v.traits.Has(grid.EitherFirst)
	}
	return t
}
