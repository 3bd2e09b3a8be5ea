package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector/file"
)

// Source validates a CREATE SOURCE, and returns its record.
func (b *Binder) Source(create *ast.CreateSource) (_ *catalog.Relation, err error) {
	defer sqlerr.Recover(&err)
	record := &catalog.Relation{Kind: catalog.KindSource, Name: newName(create.Name), Definition: create.Text}
	if record.Path, err = Path(create.Options); err != nil {
		return nil, err
	}
	record.Columns, record.Uses = b.source(create, record.Path).fields(), b.Uses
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

// source returns the scan of a source, whose path option has been resolved to path.
func (b *Binder) source(create *ast.CreateSource, path string) relation {
	create = withDefaultColumns(create)
	switch {
	case len(create.Columns) == 0:
		unsupported(create.Name, "a source without declared columns")
	case len(create.PrimaryKey) > 0:
		unsupported(create.PrimaryKey[0], "PRIMARY KEY on a source")
	}
	d := b.declare(create.Name.Name, create.Columns, create.Watermark)
	scan := &plan.Scan{Name: create.Name.Name, Computed: d.computed, NotNull: d.notNull, Watermark: d.watermark}
	var decoded []types.Field
	for i, def := range create.Columns {
		if def.Default != nil {
			unsupported(def.Default, "DEFAULT on a source")
		}
		if c := d.columns[i].column; def.Computed == nil {
			scan.Decoded = append(scan.Decoded, plan.DecodedColumn{Column: c, Index: len(decoded)})
			decoded = append(decoded, types.Field{Name: def.Name, Type: c.Typ})
		}
	}

	set := OptionsAt(create.Options, path)
	open := connectorOf(connectors, catalog.KindSource, create.Name, create.Options, set)
	scan.SkipUnreadable = set.Choice("on_error", "fail", "fail", "skip") == "skip"
	if scan.Watermark != nil {
		if d.processingTime {
			scan.Watermark.IdleTimeout = processingIdleTimeout
		}
		scan.Watermark.IdleTimeout = set.Duration("idle_timeout", scan.Watermark.IdleTimeout)
	}
	source, err := open(decoded, set)
	check(create.Name, err)
	check(create.Name, set.Err())
	scan.Source = source
	return relation{node: scan, columns: d.columns}
}
