package bind

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/debezium"
)

// Source validates a CREATE SOURCE, and returns its record.
func (b *Binder) Source(create *ast.CreateSource) (_ *catalog.Relation, err error) {
	defer sqlerr.Recover(&err)
	record := &catalog.Relation{Kind: catalog.KindSource, Name: newName(create.Name), Definition: create.Text}
	locate(record, create.Options, create.Options)
	record.Inferred = b.infer(create, record)
	requireColumns(create.Name, record)
	record.Columns, record.Uses = b.source(create, record).fields(), b.Uses
	return record, nil
}

// Options returns a WITH clause as a set.
func Options(list []ast.Option) *options.Set {
	converted := make([]options.Option, len(list))
	for i, o := range list {
		converted[i] = options.Option{Name: o.Name, Value: o.Value.Text, Pos: o.Pos, IsSecret: o.IsSecret}
	}
	return options.NewSet(converted)
}

// source returns the scan of a source, given its record as far as Path and Added.
func (b *Binder) source(create *ast.CreateSource, record *catalog.Relation) relation {
	create = withDefaultColumns(create, record)
	defs := sourceColumns(create, record)
	d := b.declare(create.Name.Name, defs, create.Watermark)
	scan := &plan.Scan{Name: create.Name.Name, Computed: d.computed, NotNull: d.notNull, Watermark: d.watermark}
	for i, def := range defs {
		if def.Default != nil {
			unsupported(def.Default, "DEFAULT on a source")
		}
		if c := d.columns[i].column; def.Include != nil {
			scan.Included = append(scan.Included, plan.IncludedColumn{Column: c, Metadata: metadataOf(def)})
		} else if def.Computed == nil {
			scan.Decoded = append(scan.Decoded, plan.DecodedColumn{Column: c, Index: len(scan.Decoded)})
		}
	}
	if d.processingTime {
		scan.Watermark.IdleTimeout = processingIdleTimeout
	}
	b.noteInferred(scan, d.columns)
	result := relation{node: scan, columns: d.columns}
	if len(create.PrimaryKey) > 0 {
		result.node = b.upsertByKey(scan, create, result)
	}
	b.connect(scan, create, record, result.fields())
	return result
}

// connect gives a scan all that a source's options say.
func (b *Binder) connect(scan *plan.Scan, create *ast.CreateSource, record *catalog.Relation, columns []types.Field) {
	var decoded []types.Field
	added := 0
	for i, def := range sourceColumns(create, record) {
		if def.Computed != nil || def.Include != nil {
			continue
		}
		if decoded = append(decoded, columns[i]); record.Added != nil && i >= record.Added.From {
			added++
		}
	}
	set := OptionsAt(create.Options, record)
	tellInferred(set, scan, record.Inferred)
	open := connectorOf(connectors, catalog.KindSource, create.Name, create.Options, set)
	scan.SkipUnreadable = set.Choice("on_error", "fail", "fail", "skip") == "skip"
	if scan.Watermark != nil {
		scan.Watermark.IdleTimeout = set.Duration("idle_timeout", scan.Watermark.IdleTimeout)
	}
	definition := b.connectorDefinition(create.Name.Name, set)
	definition.Columns, definition.Key, definition.Keyed = decoded, decodedKey(scan), len(create.PrimaryKey) > 0
	checkKeyOption(create, set, scan, columns)
	source, err := openSource(scan, definition, open)
	check(create.Name, set.Invalid())
	check(create.Name, err)
	check(create.Name, set.Err())
	if growing, ok := source.(connector.Growing); ok {
		growing.SetOptional(added)
	}
	var known []connector.MetadataKind
	if annotated, ok := source.(connector.Annotated); ok {
		known = annotated.Metadata()
	}
	checkIncluded(create.Included, known)
}

// openSource gives a scan its connector, and returns the source of the declared columns: that, or the envelope over it.
func openSource(scan *plan.Scan, d connector.Definition, open func(connector.Definition) (connector.Source, error)) (_ connector.Source, err error) {
	if !debezium.Chosen(d.Options) {
		scan.Source, err = open(d)
		return scan.Source, err
	}
	if !d.Keyed {
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "format %s needs a source with a PRIMARY KEY", debezium.Name).
			WithHint("Declare the key of the table that the events come from. To see the events themselves, set format = 'json'.")
	}
	events, err := debezium.NewInput(d, open)
	if err == nil {
		scan.Source, scan.Envelope = events.Source, events
	}
	return events, err
}

// Connect gives the scan of a stored plan its source, with the options that the relation has now. It pins no function.
func (b *Binder) Connect(scan *plan.Scan) (err error) {
	defer sqlerr.Recover(&err)
	name := ast.ObjectName{Name: scan.Name}
	if scan.Record != "" {
		b.connectFiles(name, scan)
		return nil
	}
	stored := b.relation(name)
	if stored.Rows != nil {
		if !scan.Retracts && !stored.Rows.AppendOnly {
			panic(errorAt(name, sqlerr.ObjectNotInRequiredState, "%s is no longer append-only", stored).
				WithHint("Plan the job that reads it anew with ALTER ... REBUILD."))
		}
		scan.Source = b.StoredRows(stored)
		return nil
	}
	b.connectStored(name, scan, stored)
	return nil
}

// connectStored is connect for a source's record. It binds none of its expressions.
func (b *Binder) connectStored(at ast.Node, scan *plan.Scan, source *catalog.Relation) {
	b.connect(scan, withDefaultColumns(definitionOf[*ast.CreateSource](at, source), source), source, source.Columns)
}
