// Package avro reads and writes Avro's binary encoding, as container files and as single messages.
//
// Data is read by the schema that it was written with, in two passes. The first checks the structure
// of every record and notes where the wanted fields lie. The second, which can therefore trust every
// length and index, turns those into vectors a column at a time. Package container then matches them
// with the declared columns by name, so the schema may differ from one file or message to the next.
package avro

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// kind is one of Avro's types.
type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindBytes
	kindString
	kindRecord
	kindEnum
	kindArray
	kindMap
	kindFixed
	kindUnion
)

var kindNames = [...]string{
	"null", "boolean", "int", "long", "float", "double", "bytes", "string", "record", "enum", "array", "map", "fixed", "union",
}

// node is a type within a schema. A record may lead back to itself.
type node struct {
	kind    kind
	logical logical
	// sql is the type of the values, unless they are made of others.
	sql      types.Type
	fields   []field
	item     *node // of an array or a map
	branches []*node
	symbols  []string
	size     int   // of a fixed
	scale    int32 // of a decimal
	unit     int64 // of a time, in nanoseconds
	// steps pass a record's fields, or one item of an array or a map.
	steps []step
	// takesNoBytes holds for null, and for what is made of nothing else.
	takesNoBytes bool
	// isPair holds for a record of two fields, once it is known to have no more.
	isPair bool
}

type field struct {
	name    string
	aliases []string
	node    *node
}

// Schema is a writer's schema. It is immutable.
type Schema struct {
	root *node
	// records are the kinds of row. There are several only if isUnion, which says that each row begins with the index of its own.
	records []*node
	isUnion bool
	columns []types.Field
}

// Parse reads a schema's JSON, after that of the schemas whose names it uses.
//
// It checks only what decides the encoding. Writers leave odd names and wrong defaults in their
// schemas, and the data is none the worse.
func Parse(text string, references ...string) (*Schema, error) {
	p := parser{named: map[string]*node{}}
	var root *node
	for _, text := range append(slices.Clip(references), text) {
		var tree any
		err := json.Unmarshal([]byte(text), &tree)
		if err == nil {
			root, err = p.parse(tree, "")
		}
		if err != nil {
			return nil, sqlerr.New(sqlerr.BadFileFormat, "invalid Avro schema: %w", err)
		}
	}
	return newSchema(root)
}

type parser struct{ named map[string]*node }

// object is a type or a field in the JSON of a schema.
type object map[string]any

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) texts(key string) (texts []string) {
	list, _ := o[key].([]any)
	for _, element := range list {
		text, _ := element.(string)
		texts = append(texts, text)
	}
	return texts
}

// count returns a whole number that is not negative, or -1.
func (o object) count(key string) int {
	if f, ok := o[key].(float64); ok && f >= 0 && f <= maxBlockBytes && f == float64(int(f)) {
		return int(f)
	}
	return -1
}

// parse recurses no deeper than encoding/json lets a text nest.
func (p *parser) parse(tree any, namespace string) (*node, error) {
	switch tree := tree.(type) {
	case string:
		return p.object(object{"type": tree}, namespace)
	case map[string]any:
		return p.object(tree, namespace)
	case []any:
		union := &node{kind: kindUnion}
		for _, element := range tree {
			branch, err := p.parse(element, namespace)
			if err != nil {
				return nil, err
			} else if branch.kind == kindUnion {
				return nil, errors.New("a union is a branch of another")
			}
			union.branches = append(union.branches, branch)
		}
		return union, nil
	}
	return nil, errors.New("a type is missing, or is not a name, an object or a list")
}

func (p *parser) object(o object, namespace string) (_ *node, err error) {
	name, isName := o["type"].(string)
	if !isName {
		return p.parse(o["type"], namespace)
	} else if name == "error" {
		name = "record"
	}
	index := slices.Index(kindNames[:kindUnion], name)
	if index < 0 {
		if n := cmp.Or(p.named[namespace+"."+name], p.named[name], p.named["."+name]); n != nil {
			return n, nil
		}
		return nil, fmt.Errorf("type %q is not defined", name)
	}
	n := &node{kind: kind(index), takesNoBytes: kind(index) == kindNull}
	switch n.kind {
	case kindRecord:
		err = p.fields(n, o, p.define(n, o, namespace))
		n.isPair = len(n.fields) == 2
	case kindEnum:
		p.define(n, o, namespace)
		n.symbols = o.texts("symbols")
	case kindFixed:
		p.define(n, o, namespace)
		if n.size = o.count("size"); n.size < 0 {
			return nil, fmt.Errorf("fixed %q has no valid size", o.text("name"))
		}
		n.takesNoBytes = n.size == 0
	case kindArray:
		if n.item, err = p.parse(o["items"], namespace); err == nil {
			n.steps = []step{stepOver(n.item)}
		}
	case kindMap:
		if n.item, err = p.parse(o["values"], namespace); err == nil {
			n.steps = []step{stepOver(mapKey), stepOver(n.item)}
		}
	}
	n.annotate(o)
	return n, err
}

var mapKey = &node{kind: kindString, sql: types.Text}

// define enters a named type, and returns its namespace.
func (p *parser) define(n *node, o object, namespace string) string {
	name := o.text("name")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	} else if own, ok := o["namespace"].(string); ok {
		namespace = own
	}
	p.named[namespace+"."+name] = n
	return namespace
}

func (p *parser) fields(record *node, o object, namespace string) error {
	list, ok := o["fields"].([]any)
	if !ok {
		return fmt.Errorf("record %q has no list of fields", o.text("name"))
	}
	seen := map[string]bool{}
	for _, element := range list {
		var f object
		if f, _ = element.(map[string]any); f.text("name") == "" {
			return fmt.Errorf("a field of record %q has no name", o.text("name"))
		}
		n, err := p.parse(f["type"], namespace)
		if err != nil {
			return err
		}
		named := field{name: f.text("name"), aliases: f.texts("aliases"), node: n}
		if original := f.text(sqlNameProperty); original != "" {
			named.name, named.aliases = original, append(named.aliases, named.name)
		}
		if seen[named.name] {
			return fmt.Errorf("record %q has two fields named %q", o.text("name"), named.name)
		}
		record.fields, seen[named.name] = append(record.fields, named), true
		if !n.takesNoBytes {
			record.steps = append(record.steps, stepOver(n))
		}
	}
	record.takesNoBytes = len(record.steps) == 0
	return nil
}
