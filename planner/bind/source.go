package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/file"
)

// Source validates a CREATE SOURCE, and returns its record.
func (b *Binder) Source(create *ast.CreateSource) (_ *catalog.Relation, err error) {
	defer sqlerr.Recover(&err)
	record := &catalog.Relation{Kind: catalog.KindSource, Name: newName(create.Name), Definition: create.Text}
	if record.Path, err = Path(create.Options); err != nil {
		return nil, err
	}
	record.Columns, record.Uses = b.source(create, record).fields(), b.Uses
	return record, nil
}

func isPath(o ast.Option) bool { return o.Name == "path" }

// Path returns the option path of a WITH clause, made absolute, or "" if it has none.
func Path(list []ast.Option) (path string, err error) {
	defer sqlerr.Recover(&err)
	if i := slices.IndexFunc(list, isPath); i >= 0 && list[i].Value.Text != "" {
		path, err = file.AbsolutePath(list[i].Value.Text)
		check(list[i], err)
	}
	return path, nil
}

// OptionsAt is Options for a clause whose option path has been resolved to path.
func OptionsAt(list []ast.Option, path string) *options.Set {
	list = slices.Clone(list)
	if i := slices.IndexFunc(list, isPath); i >= 0 {
		list[i].Value.Text = path
	}
	return Options(list)
}

// Options returns a WITH clause as a set.
func Options(list []ast.Option) *options.Set {
	converted := make([]options.Option, len(list))
	for i, o := range list {
		converted[i] = options.Option{Name: o.Name, Value: o.Value.Text, Pos: o.Pos}
	}
	return options.NewSet(converted)
}

// source returns the scan of a source, given its record as far as Path and Added.
func (b *Binder) source(create *ast.CreateSource, record *catalog.Relation) relation {
	create = withDefaultColumns(create)
	switch {
	case len(create.Columns) == 0:
		unsupported(create.Name, "a source without declared columns")
	case len(create.PrimaryKey) > 0:
		unsupported(create.PrimaryKey[0], "PRIMARY KEY on a source")
	}
	d := b.declare(create.Name.Name, create.Columns, create.Watermark)
	scan := &plan.Scan{Name: create.Name.Name, Computed: d.computed, NotNull: d.notNull, Watermark: d.watermark}
	for i, def := range create.Columns {
		if def.Default != nil {
			unsupported(def.Default, "DEFAULT on a source")
		}
		if c := d.columns[i].column; def.Computed == nil {
			scan.Decoded = append(scan.Decoded, plan.DecodedColumn{Column: c, Index: len(scan.Decoded)})
		}
	}
	if d.processingTime {
		scan.Watermark.IdleTimeout = processingIdleTimeout
	}
	result := relation{node: scan, columns: d.columns}
	connect(scan, create, record, result.fields())
	return result
}

// connect gives a scan all that a source's options say.
func connect(scan *plan.Scan, create *ast.CreateSource, record *catalog.Relation, columns []types.Field) {
	var decoded []types.Field
	added := 0
	for i, def := range create.Columns {
		if def.Computed != nil {
			continue
		}
		if decoded = append(decoded, columns[i]); record.Added != nil && i >= record.Added.From {
			added++
		}
	}
	set := OptionsAt(create.Options, record.Path)
	open := connectorOf(connectors, catalog.KindSource, create.Name, create.Options, set)
	scan.SkipUnreadable = set.Choice("on_error", "fail", "fail", "skip") == "skip"
	if scan.Watermark != nil {
		scan.Watermark.IdleTimeout = set.Duration("idle_timeout", scan.Watermark.IdleTimeout)
	}
	source, err := open(decoded, set)
	check(create.Name, err)
	check(create.Name, set.Err())
	if growing, ok := source.(connector.Growing); ok {
		growing.SetOptional(added)
	}
	scan.Source = source
}

// Connect gives the scan of a stored plan its source, with the options that the relation has now. It pins no function.
func (b *Binder) Connect(scan *plan.Scan) (err error) {
	defer sqlerr.Recover(&err)
	name := ast.ObjectName{Name: scan.Name}
	stored := b.relation(name)
	if stored.Rows != nil {
		if !scan.Retracts && !stored.Rows.AppendOnly {
			panic(errorAt(name, sqlerr.ObjectNotInRequiredState, "%s is no longer append-only", stored).
				WithHint("Plan the job that reads it anew with ALTER ... REBUILD."))
		}
		scan.Source = b.StoredRows(stored)
		return nil
	}
	connectStored(name, scan, stored)
	return nil
}

// connectStored is connect for a source's record. It binds none of its expressions.
func connectStored(at ast.Node, scan *plan.Scan, source *catalog.Relation) {
	connect(scan, withDefaultColumns(definitionOf[*ast.CreateSource](at, source)), source, source.Columns)
}
