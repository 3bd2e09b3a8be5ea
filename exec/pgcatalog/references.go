package pgcatalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/grammar"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/pgoid"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// reference is a type such as regclass: an OID that is read and shown as its object's name.
type reference struct {
	noun    string
	missing sqlerr.Code
	// find reads a name, and returns the OIDs that it may mean.
	find func(c *Catalog, p *grammar.Parser) []int64
	name func(c *Catalog, oid int64) (string, bool)
}

// arrayInput is the one built-in that has an OID. Drivers know an array type by it.
var arrayInput = []entry{{arrayInputOID, "array_in"}}

func references() map[string]reference {
	listed := func(noun string, missing sqlerr.Code, list func(*Catalog) []entry) reference {
		return reference{
			noun, missing,
			func(c *Catalog, p *grammar.Parser) []int64 { return found(named(list(c), p.Label().Name)) },
			func(c *Catalog, oid int64) (string, bool) { return nameOf(list(c), oid) },
		}
	}
	routine := func(signed bool) reference {
		return reference{
			"function", sqlerr.UndefinedFunction,
			func(c *Catalog, p *grammar.Parser) []int64 { return c.findProcedures(p, signed) },
			func(c *Catalog, oid int64) (string, bool) { return c.procedureName(oid, signed) },
		}
	}
	return map[string]reference{
		"regclass":     {"relation", sqlerr.UndefinedTable, (*Catalog).findClasses, (*Catalog).className},
		"regtype":      {"type", sqlerr.UndefinedObject, findType, func(_ *Catalog, oid int64) (string, bool) { return formatType(oid, -1) }},
		"regproc":      routine(false),
		"regprocedure": routine(true),
		"regnamespace": listed("schema", sqlerr.InvalidSchemaName, func(*Catalog) []entry { return namespaces }),
		"regrole":      listed("role", sqlerr.UndefinedObject, (*Catalog).roles),
	}
}

func found(oid int64, ok bool) []int64 {
	if !ok {
		return nil
	}
	return []int64{oid}
}

// resolve returns the OID that text gives, as a number or by a name.
func (r reference) resolve(c *Catalog, text string) (int64, error) {
	if oid, err := strconv.ParseUint(text, 10, 32); err == nil {
		return int64(uint32(oid)), nil
	}
	p := &grammar.Parser{Cursor: cursor(text)}
	switch oids := r.find(c, p); {
	case p.Err() != nil || p.Token().Kind != lexer.End || len(oids) == 0:
		return 0, sqlerr.New(r.missing, "%s %q does not exist", r.noun, text)
	case len(oids) > 1:
		return 0, sqlerr.New(sqlerr.AmbiguousFunction, "more than one %s named %q", r.noun, text)
	default:
		return oids[0], nil
	}
}

func (r reference) show(c *Catalog, oid int64) string {
	if name, ok := r.name(c, oid); ok {
		return name
	} else if oid == 0 {
		return "-"
	}
	return strconv.FormatInt(oid, 10)
}

// qualifiedName reads a name in which, as in PostgreSQL, keywords need no quotes.
func qualifiedName(p *grammar.Parser) ast.ObjectName {
	first := p.Label().Name
	if p.Accept(".") {
		return ast.ObjectName{Schema: first, Name: p.Label().Name}
	}
	return ast.ObjectName{Name: first}
}

func (c *Catalog) findClasses(p *grammar.Parser) []int64 {
	name := qualifiedName(p)
	if k := c.findClass(name.Schema, name.Name); k != nil {
		return []int64{k.oid}
	}
	return nil
}

func (c *Catalog) className(oid int64) (string, bool) {
	k := c.classOf(oid)
	switch {
	case k == nil:
		return "", false
	case !c.isVisible(k):
		return k.namespace.name + "." + lexer.QuoteName(k.name), true
	}
	return lexer.QuoteName(k.name), true
}

// isVisible reports whether a class's name finds it without a schema.
func (c *Catalog) isVisible(k *class) bool {
	return k.namespace == publicNamespace || k.namespace == catalogNamespace && c.Snapshot.Relation(k.name) == nil
}

func findType(_ *Catalog, p *grammar.Parser) []int64 {
	written := p.Type()
	element := written
	for element.Name == "array" && element.Element != nil {
		element = element.Element
	}
	name, underscored := strings.CutPrefix(element.Name, "_")
	if i := slices.IndexFunc(pgoid.Entries, func(e pgoid.Entry) bool { return name == e.Name || name == e.SQLName }); i >= 0 {
		if underscored || element != written {
			return []int64{int64(pgoid.Entries[i].ArrayOID)}
		}
		return []int64{int64(pgoid.Entries[i].OID)}
	}
	if t, err := bind.Type(written); err == nil {
		return []int64{typeOID(t)}
	}
	return found(named(pseudoTypes, written.Name))
}

// findProcedures reads a function's name and, if signed, the types of its arguments.
func (c *Catalog) findProcedures(p *grammar.Parser, signed bool) (oids []int64) {
	name, args := qualifiedName(p), []types.Type{}
	if signed {
		if p.Expect("("); !p.Is(")") {
			p.List(func() {
				t, _ := bind.Type(p.Type()) // a type that does not exist is no function's
				args = append(args, t.Base())
			})
		}
		p.Expect(")")
	} else if oid, ok := named(arrayInput, name.Name); ok && name.Schema != publicNamespace.name {
		return []int64{oid}
	}
	for _, f := range c.objects().procedures {
		if bind.InDefaultSchema(name) && f.Name == name.Name && (!signed || slices.Equal(f.Signature().Args, args)) {
			oids = append(oids, f.oid)
		}
	}
	return oids
}

func (c *Catalog) procedureName(oid int64, signed bool) (string, bool) {
	p := c.procedureOf(oid)
	if p == nil {
		return nameOf(arrayInput, oid)
	}
	name := lexer.QuoteName(p.Name)
	if signed {
		name += "(" + strings.Join(each(p.Signature().Args, types.Type.String), ",") + ")"
	}
	return name, true
}
