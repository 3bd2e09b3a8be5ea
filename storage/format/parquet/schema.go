package parquet

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
)

// maxSchemaDepth keeps levels within a byte. The limit on the depth of types is met first.
const maxSchemaDepth = 250

// freeNumericsKey is the footer's key for the list of the leaves that were NUMERIC without a scale.
const freeNumericsKey = "millrace.numeric"

type schema struct {
	columns []*node
	leaves  []*leaf
}

// node is a column, or a part of a nested one.
type node struct {
	name string
	typ  types.Type
	// id is the field ID that a table format has given it, or nil.
	id *int32
	// defined is the least definition level at which the node is not NULL. An array or a map has elements from the next one on.
	defined uint8
	// repeats is the repetition level of an element of an array or a map that is not its first.
	repeats uint8
	// parts are those of typ. A leaf has none.
	parts []*node
	// The node's leaves are those from first up to end.
	first, end int
}

// leaf is a column as it is stored.
type leaf struct {
	path     string
	physical meta.Type
	// width is the size of a stored value, or 0 if it varies.
	width          int
	maxDef, maxRep uint8
	// meaning is set for reading.
	meaning
}

// element is a SchemaElement with its children.
type element struct {
	meta.SchemaElement
	children []*element
}

func (e *element) is(repetition meta.Repetition) bool {
	return e.Repetition != nil && *e.Repetition == repetition
}

// nest takes the first element of list, with its descendants. Groups without leaves are left out.
func nest(list *[]meta.SchemaElement, depth int) (*element, error) {
	switch {
	case len(*list) == 0:
		return nil, damaged("the schema is cut short")
	case depth > maxSchemaDepth:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the Parquet schema is nested more than %d levels deep", maxSchemaDepth)
	}
	e := &element{SchemaElement: (*list)[0]}
	*list = (*list)[1:]
	for i := int32(0); e.NumChildren != nil && i < *e.NumChildren; i++ {
		child, err := nest(list, depth+1)
		if err != nil {
			return nil, err
		}
		if len(child.children) > 0 || child.Type != nil {
			e.children = append(e.children, child)
		}
	}
	return e, nil
}

// place is where in the schema an element is.
type place struct {
	path     string
	def, rep uint8
}

// enter returns the place within e.
func (p place) enter(e *element) place {
	if p.path != "" {
		p.path += "."
	}
	if p.path += e.Name; e.is(meta.Optional) || e.is(meta.Repeated) {
		p.def++
	}
	if e.is(meta.Repeated) {
		p.rep++
	}
	return p
}

// schemaReader gives the elements their SQL types. It stops at its first error.
type schemaReader struct {
	schema
	freeNumerics []int
	err          error
}

func readSchema(footer *meta.File) (schema, error) {
	root, err := nest(&footer.Schema, 0)
	if err != nil {
		return schema{}, err
	}
	var r schemaReader
	if i := slices.IndexFunc(footer.KeyValues, func(pair meta.KeyValue) bool { return pair.Key == freeNumericsKey }); i >= 0 {
		if err := json.Unmarshal([]byte(footer.KeyValues[i].Value), &r.freeNumerics); err != nil {
			return schema{}, damaged("the key %s cannot be read: %w", freeNumericsKey, err)
		}
	}
	for _, e := range root.children {
		r.columns = append(r.columns, r.field(e, place{}))
	}
	return r.schema, r.err
}

// field returns the node of a child of the group at outer. One that repeats is an array.
func (r *schemaReader) field(e *element, outer place) *node {
	inner := outer.enter(e)
	n := r.value(e, inner)
	if e.is(meta.Repeated) {
		n = r.collection(e.Name, outer, n)
	}
	n.id = e.FieldID
	return n
}

// value returns the node of one occurrence of e.
func (r *schemaReader) value(e *element, at place) *node {
	if len(e.children) == 0 {
		return r.leaf(e, at)
	}
	if logical, child := e.Meaning(), e.children[0]; len(e.children) == 1 && child.is(meta.Repeated) {
		switch inner := at.enter(child); {
		case logical.Map != nil && len(child.children) == 2:
			return r.collection(e.Name, at, r.field(child.children[0], inner), r.field(child.children[1], inner))
		case logical.List == nil && logical.Map == nil:
		case wrapsElement(e, child):
			return r.collection(e.Name, at, r.field(child.children[0], inner))
		default:
			return r.collection(e.Name, at, r.value(child, inner))
		}
	}
	n, fields := &node{name: e.Name, defined: at.def}, make([]types.Field, len(e.children))
	for i, child := range e.children {
		n.parts = append(n.parts, r.field(child, at))
		fields[i] = types.Field{Name: n.parts[i].name, Type: n.parts[i].typ}
	}
	return r.nested(n, func() types.Type { return types.StructOf(fields) })
}

// wrapsElement reports whether the repeated child of a list holds the element. In older files it is the element.
func wrapsElement(list, child *element) bool {
	return len(child.children) == 1 && !child.children[0].is(meta.Repeated) && child.Name != "array" && child.Name != list.Name+"_tuple"
}

// collection returns the array of one part, or the map of two.
func (r *schemaReader) collection(name string, at place, parts ...*node) *node {
	return r.nested(&node{name: name, defined: at.def, repeats: at.rep + 1, parts: parts}, func() types.Type {
		if len(parts) == 1 {
			return types.ArrayOf(parts[0].typ)
		}
		return types.MapOf(parts[0].typ, parts[1].typ)
	})
}

func (r *schemaReader) nested(n *node, typeOf func() types.Type) *node {
	n.name, n.first, n.end = cleanName(n.name), n.parts[0].first, len(r.leaves)
	if r.err == nil {
		n.typ = typeOf()
		r.err = n.typ.CheckSize()
	}
	return n
}

func (r *schemaReader) leaf(e *element, at place) *node {
	n := &node{name: cleanName(e.Name), defined: at.def, first: len(r.leaves), end: len(r.leaves) + 1}
	l := newLeaf(&e.SchemaElement, at)
	_, isFree := slices.BinarySearch(r.freeNumerics, n.first)
	l.meaning = meaningOf(&e.SchemaElement, isFree)
	if r.err == nil && (l.typ == types.Unknown || l.physical == meta.FixedLenByteArray && l.width <= 0) {
		r.err = damaged("column %q has no valid type", at.path)
	}
	n.typ, r.leaves = l.typ, append(r.leaves, l)
	return n
}

func newLeaf(e *meta.SchemaElement, at place) *leaf {
	l := &leaf{path: at.path, physical: *e.Type, maxDef: at.def, maxRep: at.rep}
	l.width = map[meta.Type]int{
		meta.Boolean: 1, meta.Int32: 4, meta.Float: 4, meta.Int64: 8, meta.Double: 8, meta.Int96: 12, meta.FixedLenByteArray: int(e.TypeLength),
	}[l.physical]
	return l
}

// holdsBytes reports whether the leaf's values are kept as strings rather than as integers.
func (l *leaf) holdsBytes() bool {
	return l.physical == meta.ByteArray || l.physical == meta.FixedLenByteArray || l.physical == meta.Int96
}

func cleanName(name string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(name, "\uFFFD"), "\x00", "\uFFFD")
}
