// Package pgcatalog presents the engine's catalog as PostgreSQL's pg_catalog, for
// psql and the drivers.
//
// Their queries are planned as any other. The tables, which schema.sql declares,
// and the functions are made for one statement from one snapshot, so nothing
// here is stored, and no job may depend on it. An object's OID is a hash of its
// name, and so the same in every session and after a restart.
package pgcatalog

import (
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// Schema is the schema of the tables and the functions.
const Schema = "pg_catalog"

// The OIDs that PostgreSQL fixes.
const (
	databaseOID     = 5
	adminOID        = 10
	catalogOID      = 11
	collationOID    = 100
	btreeOID        = 403
	arrayInputOID   = 750
	tablespaceOID   = 1663
	publicOID       = 2200
	firstCatalogOID = 12000
	firstUserOID    = 16384
)

// Subject is what a Catalog describes, and to whom.
type Subject struct {
	Snapshot *catalog.Snapshot
	// SystemTables returns the columns of the other schemas' tables, by qualified name.
	SystemTables func() map[string][]types.Field
	// Columns returns the columns of a relation.
	Columns func(*catalog.Relation) ([]Column, error)
	// Arguments and Result return those parts of a function's CREATE.
	Arguments, Result func(*catalog.Function) string
	Settings          map[string]string
	Cursors           []string
	User              string
	// Privileged says that the user may write, and may see the bodies of functions.
	Privileged bool
	// SeesDefinition reports whether the user may read the statement that created a relation.
	SeesDefinition func(*catalog.Relation) bool
}

// Column is a column of a relation, with what its definition says of it.
type Column struct {
	types.Field
	NotNull, Computed bool
	// Expression is the text of its default, or of what computes it.
	Expression string
}

// Catalog is pg_catalog as one statement sees it.
type Catalog struct {
	Subject
	objects   func() *objects
	overloads map[string][]*builtin.Func
}

// New returns the catalog of a subject, which is examined only when first needed.
func New(subject Subject) *Catalog {
	return &Catalog{
		Subject: subject, overloads: map[string][]*builtin.Func{},
		objects: sync.OnceValue(func() *objects { return number(subject.Snapshot, subject.SystemTables()) }),
	}
}

// entry is an object that has no more to it than a name.
type entry struct {
	oid  int64
	name string
}

var (
	catalogNamespace = entry{catalogOID, Schema}
	publicNamespace  = entry{publicOID, "public"}
	namespaces       = []entry{catalogNamespace, publicNamespace, {firstCatalogOID - 2, "information_schema"}, {firstCatalogOID - 1, "sys"}}
)

// Schemas returns the names of all schemas.
func Schemas() []string { return each(namespaces, func(e entry) string { return e.name }) }

// KeyName returns the name of a table's primary key.
func KeyName(table string) string { return table + "_pkey" }

// class is a row of pg_class.
type class struct {
	entry
	namespace entry
	kind      string
	// stored is the relation, or the one whose key this index is. It is nil for a system table.
	stored *catalog.Relation
	fields []types.Field
	// index is a table's primary key, if it has one. The constraint has the OID of the index.
	index *class
}

// The values of pg_class.relkind.
const (
	tableKind        = "r"
	viewKind         = "v"
	materializedKind = "m"
	foreignKind      = "f"
	indexKind        = "i"
)

// kinds leaves out sinks, which cannot be read.
var kinds = map[catalog.Kind]string{
	catalog.KindTable: tableKind, catalog.KindView: viewKind, catalog.KindMaterializedView: materializedKind, catalog.KindSource: foreignKind,
}

// procedure is a row of pg_proc.
type procedure struct {
	*catalog.Function
	oid, language int64
}

// objects is everything of a snapshot that has an OID.
type objects struct {
	classes    []*class
	procedures []*procedure
	languages  []entry
	byOID      map[int64]any
}

func number(snapshot *catalog.Snapshot, system map[string][]types.Field) *objects {
	o := &objects{byOID: map[int64]any{}}
	for _, r := range snapshot.Relations() {
		if kinds[r.Kind] == "" {
			continue
		}
		c := o.addClass(r, r.Name, kinds[r.Kind])
		if r.Kind == catalog.KindTable && len(r.Rows.Key) > 0 {
			c.index = o.addClass(r, KeyName(r.Name), indexKind)
			c.index.fields = each(r.Rows.Key, func(i int) types.Field { return r.Columns[i] })
		}
	}
	for _, t := range declaredTables() {
		system[Schema+"."+t.name] = t.columns
	}
	for i, qualified := range slices.Sorted(maps.Keys(system)) {
		schema, name, _ := strings.Cut(qualified, ".")
		namespace, _ := named(namespaces, schema)
		c := &class{entry: entry{int64(firstCatalogOID + i), name}, namespace: entry{namespace, schema}, kind: tableKind, fields: system[qualified]}
		o.classes, o.byOID[c.oid] = append(o.classes, c), c
	}
	for _, f := range snapshot.Functions() {
		if _, ok := named(o.languages, f.Language); !ok {
			o.languages = append(o.languages, entry{o.add("language "+f.Language, f.Language), f.Language})
		}
		p := &procedure{Function: f}
		p.language, _ = named(o.languages, f.Language)
		p.oid = o.add("function "+f.Signature().String(), p)
		o.procedures = append(o.procedures, p)
	}
	return o
}

func (o *objects) addClass(r *catalog.Relation, name, kind string) *class {
	c := &class{namespace: publicNamespace, kind: kind, stored: r, fields: r.Columns}
	c.entry = entry{o.add(kind+" "+name, c), name}
	o.classes = append(o.classes, c)
	return c
}

// add gives an object the first free OID from the hash of key. It fits a signed 32 bits, which some drivers assume.
func (o *objects) add(key string, object any) int64 {
	oid := firstUserOID + int64(crc32.ChecksumIEEE([]byte(key))%(math.MaxInt32/2))
	for o.byOID[oid] != nil {
		oid++
	}
	o.byOID[oid] = object
	return oid
}

func (c *Catalog) classOf(oid int64) *class {
	found, _ := c.objects().byOID[oid].(*class)
	return found
}

func (c *Catalog) procedureOf(oid int64) *procedure {
	found, _ := c.objects().byOID[oid].(*procedure)
	return found
}

// findClass searches public and then pg_catalog, unless schema names one. It returns nil if there is no such class.
func (c *Catalog) findClass(schema, name string) *class {
	for _, k := range c.objects().classes {
		if k.name == name && (schema == "" && c.isVisible(k) || schema == k.namespace.name) {
			return k
		}
	}
	return nil
}

func (c *Catalog) columnsOf(k *class) ([]Column, error) {
	if k.stored == nil || k.kind == indexKind {
		return each(k.fields, func(f types.Field) Column { return Column{Field: f} }), nil
	}
	return c.Columns(k.stored)
}

// roles returns the server's two users, and the session's if that is neither.
func (c *Catalog) roles() []entry {
	roles := []entry{{adminOID, "admin"}, {firstUserOID - 1, "reader"}}
	if _, ok := named(roles, c.User); !ok {
		roles = append(roles, entry{firstUserOID - 2, c.User})
	}
	return roles
}

func (c *Catalog) isPrivileged(role string) bool {
	return role == "admin" || role == c.User && c.Privileged
}

func named(list []entry, name string) (oid int64, ok bool) {
	if i := slices.IndexFunc(list, func(e entry) bool { return e.name == name }); i >= 0 {
		return list[i].oid, true
	}
	return 0, false
}

func nameOf(list []entry, oid int64) (name string, ok bool) {
	if i := slices.IndexFunc(list, func(e entry) bool { return e.oid == oid }); i >= 0 {
		return list[i].name, true
	}
	return "", false
}
