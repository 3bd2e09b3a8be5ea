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
	"github.com/millrace-sql/millrace/storage/connector/icebergsink"
	"github.com/millrace-sql/millrace/storage/connector/kafka"
	"github.com/millrace-sql/millrace/storage/connector/stdout"
	"github.com/millrace-sql/millrace/storage/format/debezium"
	"github.com/millrace-sql/millrace/storage/lake"
)

// sinks holds the constructor of each kind of sink.
var sinks = map[string]func(connector.Definition) (connector.Sink, error){
	"blackhole": ofColumns(blackhole.New),
	"file":      ofColumns(filesink.New),
	"iceberg":   icebergsink.New,
	"kafka":     kafka.NewSink,
	"stdout":    ofColumns(stdout.New),
}

// Sink binds a CREATE SINK, and returns its record, without Job, and its query.
// The record's columns are those that are written, so under EMIT CHANGES they start with op.
func (b *Binder) Sink(create *ast.CreateSink) (_ *catalog.Relation, _ *Query, err error) {
	defer sqlerr.Recover(&err)
	record, query := b.job(catalog.KindSink, create, create.Name, create.Columns, create.Query)
	if SinkEmit(create) == ast.EmitChanges {
		op := types.Field{Name: "op", Type: types.Text}
		if slices.ContainsFunc(record.Columns, func(c types.Field) bool { return c.Name == op.Name }) {
			panic(errorAt(create.Name, sqlerr.DuplicateColumn, "column %q specified more than once", op.Name).
				WithHint("EMIT CHANGES adds a column of that name. Rename the query's with AS."))
		}
		record.Columns = slices.Concat([]types.Field{op}, record.Columns)
		for i := range record.Inexact {
			record.Inexact[i]++
		}
	}
	if len(record.Columns) == 0 {
		fail(create.Name, sqlerr.InvalidObjectDefinition, "a sink needs at least one column")
	}
	record.Mark = rand.Text()
	locate(record, create.Options, create.Options)
	return record, query, nil
}

func namesEvents(list []ast.Option) bool { return debezium.Chosen(Options(list)) }

// SinkEmit returns the EMIT of a sink. Change events say what they change, so under those EMIT CHANGES adds nothing.
func SinkEmit(create *ast.CreateSink) ast.Emit {
	if create.Emit == ast.EmitChanges && namesEvents(create.Options) {
		return ast.EmitOnce
	}
	return create.Emit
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
		if (o.Name == "connector" || o.Name == "state_ttl" || o.Name == "key") && o.Value.Text != before.String(o.Name, "") {
			panic(errorAt(o, sqlerr.FeatureNotSupported, "the %s of a sink cannot be changed", o.Name).WithHint("Create another sink."))
		}
	}
	wroteEvents := namesEvents(create.Options)
	create.Name, create.Options = alter.Name, setOptions(&record, create.Options, alter.Options)
	if namesEvents(create.Options) != wroteEvents {
		panic(errorAt(alter.Name, sqlerr.FeatureNotSupported, "the format of a sink cannot be changed to or from %s", debezium.Name).WithHint("Create another sink."))
	}
	return &record, &create, nil
}

// Destination is where a sink writes, and what it is given.
type Destination struct {
	Sink connector.Sink
	// Key has the indexes of the columns in the option key.
	Key []int
	// Events, unless it is nil, turns the sink's changes into the rows that Sink takes.
	Events *debezium.Output
}

// Destination returns where a sink writes. Set holds the options of create, as OptionsAt gives them for the record.
func (b *Binder) Destination(create *ast.CreateSink, record *catalog.Relation, set *options.Set) (to Destination, err error) {
	defer sqlerr.Recover(&err)
	definition := b.connectorDefinition(record.Name, set)
	open := connectorOf(sinks, catalog.KindSink, create.Name, create.Options, set)
	to.Key = options.Get(set, "key", nil, func(list string) ([]int, error) { return options.ParseColumns(list, record.Columns) })
	definition.Inexact = record.Inexact
	definition.Ordered = create.Emit == ast.EmitChanges || namesEvents(create.Options)
	if definition.Columns, definition.Key = record.Columns, to.Key; debezium.Chosen(set) {
		to.Sink, to.Events, err = debezium.NewOutput(definition, open)
	} else {
		to.Sink, err = open(definition)
	}
	check(create.Name, set.Invalid())
	check(create.Name, err)
	check(create.Name, set.Err())
	if _, upserts := to.Sink.(connector.Upserter); len(to.Key) > 0 && !upserts && to.Events == nil {
		panic(errorAt(create.Name, sqlerr.InvalidParameterValue, `connector %s has no use for the option "key" in this format`, set.String("connector", "")).
			WithHint("With format = '%s', it writes the inserts, updates and deletes of each key.", debezium.Name))
	}
	if feeder, ok := to.Sink.(connector.Feeder); ok {
		for _, source := range b.sourcesBehind(record) {
			if source.Path != "" && feeder.Feeds(source.Path) {
				panic(errorAt(create.Name, sqlerr.InvalidObjectDefinition, "%s would read its own output, through %s", record, source).
					WithDetail("The source reads %q, and the sink writes to %q.", source.Path, record.Path).
					WithHint("Give the sink a directory that the source does not read."))
			}
		}
	}
	if iceberg, ok := to.Sink.(*icebergsink.Sink); ok {
		b.checkIcebergLoop(create.Name, record, iceberg.Ref())
	}
	return to, nil
}

// checkIcebergLoop refuses a sink that follows the table that it writes to, whose rows would go round for ever.
func (b *Binder) checkIcebergLoop(at ast.Node, sink *catalog.Relation, table lake.Ref) {
	for _, source := range b.sourcesBehind(sink) {
		if b.Catalog.Relation(source.Name) != source { // a file that the query names
			continue
		}
		set := OptionsAt(definitionOf[*ast.CreateSource](at, source).Options, source)
		if set.String("connector", "") != "iceberg" || !set.Bool("follow", false) {
			continue
		}
		if followed, err := lake.NewRef(b.connectorDefinition(source.Name, set).Options); err == nil && followed.IsSameTable(table) {
			panic(errorAt(at, sqlerr.InvalidObjectDefinition, "%s would read its own output, through %s", sink, source).
				WithHint("Write to another table than %s, which the source follows.", table.Name()))
		}
	}
}

// sourcesBehind returns the sources that a relation reads, directly or through views of either kind.
func (b *Binder) sourcesBehind(record *catalog.Relation) []*catalog.Relation {
	found := []*catalog.Relation{record}
	for i := 0; i < len(found); i++ {
		found = append(found, found[i].Uses.Files...)
		for _, name := range found[i].Uses.Relations {
			if r := b.Catalog.Relation(name); r != nil && r.Kind != catalog.KindTable && !slices.Contains(found, r) {
				found = append(found, r)
			}
		}
	}
	return slices.DeleteFunc(found, func(r *catalog.Relation) bool { return r.Kind != catalog.KindSource })
}
