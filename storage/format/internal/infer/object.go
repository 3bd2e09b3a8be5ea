package infer

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// An object whose keys are data, such as identifiers, is a map: it has
// more than maxFields keys, or more than manyFields of which each is rare.
const (
	maxFields  = 1000
	manyFields = 100
	rareShare  = 10
)

// Object is what was seen in the rows, or in the objects of one place in them. Its zero value has seen none.
type Object struct {
	members []*member // in the order of their first appearance
	byName  map[string]*member
	kin     map[string]*kin // by name in lower case
	// entries takes the place of members once those are too many.
	entries       *Value
	objects, keys int
	// last is the member that was asked for last.
	last *member
	// stated says that a file has described the members.
	stated bool
}

type member struct {
	Value
	name string
	kin  *kin
	next *member // the one that followed it last time
}

// kin is the members whose names differ only in case. They are one column, unless some object has two of them.
type kin struct {
	last     *member
	lastIn   int // the number of the object that had last
	distinct bool
}

// Begin starts another object, or another file's columns.
func (o *Object) Begin() { o.objects++ }

// Len counts the names seen so far.
func (o *Object) Len() int { return len(o.members) }

// Has reports whether a name has been seen, in any letter case.
func (o *Object) Has(name string) bool { return o.kin[strings.ToLower(name)] != nil }

// Member returns the value of a key in the current object.
func (o *Object) Member(name string) *Value {
	if o.keys++; o.entries != nil {
		return o.entries
	}
	var m *member
	if o.last != nil && o.last.next != nil && o.last.next.name == name {
		m = o.last.next
	} else if m = o.named(name); o.last != nil {
		o.last.next = m
	}
	k := m.kin
	k.distinct = k.distinct || k.lastIn == o.objects && k.last != m
	o.last, k.last, k.lastIn = m, m, o.objects
	return &m.Value
}

func (o *Object) named(name string) *member {
	if m := o.byName[name]; m != nil {
		return m
	}
	if o.byName == nil {
		o.byName, o.kin = map[string]*member{}, map[string]*kin{}
	}
	name = strings.Clone(name)
	lower := strings.ToLower(name)
	if o.kin[lower] == nil {
		o.kin[lower] = &kin{}
	}
	m := &member{name: name, kin: o.kin[lower]}
	o.members, o.byName[name] = append(o.members, m), m
	return m
}

// AddFields notes the columns or the fields that a file states.
func (o *Object) AddFields(fields []types.Field) {
	o.Begin()
	o.stated = true
	for _, f := range fields {
		o.Member(f.Name).AddType(f.Type)
	}
}

func (o *Object) merge(other *Object) {
	o.objects, o.keys, o.stated = o.objects+other.objects, o.keys+other.keys, o.stated || other.stated
	if other.entries != nil {
		o.becomeMap()
		o.entries.merge(other.entries)
	}
	for _, theirs := range other.members {
		if o.entries != nil {
			o.entries.merge(&theirs.Value)
			continue
		}
		m := o.named(theirs.name)
		m.merge(&theirs.Value)
		m.kin.distinct = m.kin.distinct || theirs.kin.distinct
	}
}

func (o *Object) becomeMap() {
	if o.entries == nil {
		o.entries = &Value{}
	}
	for _, m := range o.members {
		o.entries.merge(&m.Value)
	}
	o.members, o.byName, o.kin, o.last = nil, nil, nil, nil
}

func (o *Object) typeOf(orders *Orders) types.Type {
	if n := len(o.members); !o.stated && (n > maxFields || n > manyFields && o.keys*rareShare < n*o.objects) {
		o.becomeMap()
	}
	switch {
	case o.entries != nil:
		return types.MapOf(types.Text, o.entries.typeOf(orders))
	case len(o.members) == 0 && !o.stated:
		return types.JSONB
	}
	return types.StructOf(o.Fields(orders))
}

// Fields returns the members with their types, and adds to orders. Nothing is added to o afterwards.
func (o *Object) Fields(orders *Orders) []types.Field {
	var kept []*member
	first := map[*kin]*member{}
	for _, m := range o.members {
		if earlier := first[m.kin]; earlier != nil && !m.kin.distinct {
			earlier.merge(&m.Value)
		} else {
			first[m.kin], kept = m, append(kept, m)
		}
	}
	fields := make([]types.Field, len(kept))
	for i, m := range kept {
		fields[i] = types.Field{Name: m.name, Type: m.typeOf(orders)}
	}
	return fields
}
