package bind

import (
	"crypto/rand"
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/blackhole"
	"github.com/millrace-sql/millrace/storage/connector/filesink"
	"github.com/millrace-sql/millrace/storage/connector/stdout"
)

// sinks holds the constructor of each kind of sink.
var sinks = map[string]func(columns []types.Field, set *options.Set) (connector.Sink, error){
	"blackhole": blackhole.New,
	"file":      filesink.New,
	"stdout":    stdout.New,
}

// Sink binds a CREATE SINK, and returns its record, without Job, and its query.
// The record's columns are those that are written, so under EMIT CHANGES they start with op.
func (b *Binder) Sink(create *ast.CreateSink) (_ *catalog.Relation, _ *Query, err error) {
	defer sqlerr.Recover(&err)
	record, query := b.job(catalog.KindSink, create, create.Name, create.Columns, create.Query)
	if create.Emit == ast.EmitChanges {
		op := types.Field{Name: "op", Type: types.Text}
		if slices.ContainsFunc(record.Columns, func(c types.Field) bool { return c.Name == op.Name }) {
			panic(errorAt(create.Name, sqlerr.DuplicateColumn, "column %q specified more than once", op.Name).
				WithHint("EMIT CHANGES adds a column of that name. Rename the query's with AS."))
		}
		record.Columns = slices.Concat([]types.Field{op}, record.Columns)
	}
	if len(record.Columns) == 0 {
		fail(create.Name, sqlerr.InvalidObjectDefinition, "a sink needs at least one column")
	}
	record.Mark = rand.Text()
	record.Path, err = Path(create.Options)
	return record, query, err
}

// StoredSink binds the query of a sink from the catalog.
func (b *Binder) StoredSink(create *ast.CreateSink, record *catalog.Relation) (_ *Query, err error) {
	b.stored = &record.Uses
	_, query, err := b.Sink(create)
	return query, err
}

// SetSinkOptions returns the record of a sink with some options changed, and its definition, for Destination to validate.
func SetSinkOptions(sink *catalog.Relation, alter *ast.AlterOptions) (_ *catalog.Relation, _ *ast.CreateSink, err error) {
	defer sqlerr.Recover(&err)
	record, create := *sink, *definitionOf[*ast.CreateSink](alter.Name, sink)
	before := Options(create.Options)
	for _, o := range alter.Options {
		// The plan and the state depend on these.
		if (o.Name == "connector" || o.Name == "state_ttl") && o.Value.Text != before.String(o.Name, "") {
			panic(errorAt(o, sqlerr.FeatureNotSupported, "the %s of a sink cannot be changed", o.Name).WithHint("Create another sink."))
		}
	}
	create.Name, create.Options = alter.Name, setOptions(&record, create.Options, alter.Options)
	return &record, &create, nil
}

// Destination returns where a sink writes. Set holds the options of create, as OptionsAt gives them for the record's path.
func (b *Binder) Destination(create *ast.CreateSink, record *catalog.Relation, set *options.Set) (_ connector.Sink, err error) {
	defer sqlerr.Recover(&err)
	destination, err := connectorOf(sinks, catalog.KindSink, create.Name, create.Options, set)(record.Columns, set)
	check(create.Name, err)
	check(create.Name, set.Err())
	if feeder, ok := destination.(connector.Feeder); ok {
		for _, source := range b.sourcesBehind(record) {
			if source.Path != "" && feeder.Feeds(source.Path) {
				panic(errorAt(create.Name, sqlerr.InvalidObjectDefinition, "%s would read its own output, through %s", record, source).
					WithDetail("The source reads %q, and the sink writes to %q.", source.Path, record.Path).
					WithHint("Give the sink a directory that the source does not read."))
			}
		}
	}
	return destination, nil
}

// sourcesBehind returns the sources that a relation reads, directly or through views of either kind.
func (b *Binder) sourcesBehind(record *catalog.Relation) []*catalog.Relation {
	found := []*catalog.Relation{record}
	for i := 0; i < len(found); i++ {
		for _, name := range found[i].Uses.Relations {
			if r := b.Catalog.Relation(name); r != nil && r.Kind != catalog.KindTable && !slices.Contains(found, r) {
				found = append(found, r)
			}
		}
	}
	return slices.DeleteFunc(found, func(r *catalog.Relation) bool { return r.Kind != catalog.KindSource })
}
