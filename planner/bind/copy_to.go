package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/file"
	"github.com/millrace-sql/millrace/storage/connector/pipe"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/debezium"
)

// Export is how and where a COPY TO writes.
type Export struct {
	format.Output
	// Path is absolute. It is empty, and Target is nil, for STDOUT.
	Path   string
	Target *file.Target
	// Events, unless it is nil, turns the query's rows into those that Output takes.
	Events *debezium.Output
}

// CopiedQuery returns the query of a COPY TO. That of a whole table leaves out the generated columns, which COPY FROM does not take.
func (b *Binder) CopiedQuery(s *ast.Copy) (_ *ast.QueryStatement, err error) {
	defer sqlerr.Recover(&err)
	if r := b.Catalog.Relation(s.Table.Name); s.Columns != nil || r == nil || r.Kind != catalog.KindTable || !InDefaultSchema(s.Table) {
		return s.Query, nil
	}
	at, create := s.Table.Place, definitionOf[*ast.CreateTable](s.Table, b.relation(s.Table))
	body := &ast.Select{Place: at, From: &ast.TableRef{Place: at, Name: s.Table}}
	for i, column := range b.relation(s.Table).Columns {
		if create.Query != nil || create.Columns[i].Computed == nil {
			body.Items = append(body.Items, ast.SelectItem{Place: at, Expr: &ast.ColumnRef{Place: at, Parts: []string{column.Name}}})
		}
	}
	return &ast.QueryStatement{StatementInfo: s.StatementInfo, Query: &ast.Query{Place: at, Body: body}}, nil
}

// CopyTo reads the path and the options of a COPY TO, whose query has the given columns.
func (b *Binder) CopyTo(s *ast.Copy, columns []types.Field) (_ *Export, err error) {
	defer sqlerr.Recover(&err)
	c, export := newCopyOptions(s), &Export{}
	set := b.connectorDefinition("", Options(c.list)).Options
	if c.postgres != "" {
		export.Output = format.TextOutput(c.dialect(columns, set).Rows(), c.postgres, set, c.base)
	} else {
		if len(columns) == 0 {
			fail(s, sqlerr.InvalidParameterValue, "COPY needs at least one column")
		}
		open := func(d connector.Definition) (_ connector.Sink, err error) {
			export.Output, err = format.NewOutput(d.Columns, set, c.base)
			return nil, err
		}
		if d := (connector.Definition{Name: s.Table.Name, Columns: columns}); !debezium.Chosen(set) {
			_, err = open(d)
		} else if s.Query.Emit == ast.EmitChanges {
			panic(sqlerr.Unsupported(s.Pos, "COPY of EMIT CHANGES in format "+debezium.Name).WithHint("A sink in this format writes changes."))
		} else {
			_, export.Events, err = debezium.NewOutput(d, open)
		}
		check(s, err)
		if export.Name != format.CSV && export.Name != format.TSV {
			refuseRepeatedNames(s, columns)
		}
	}
	if s.Path != nil {
		export.Path = copyPath(s)
		export.Target, err = file.NewTarget(export.Path, set)
		check(s.Path, err)
	}
	check(s, set.Err())
	return export, nil
}

func copyPath(s *ast.Copy) string {
	if s.Path.Text == "" {
		fail(s.Path, sqlerr.InvalidParameterValue, "COPY needs the path of a file")
	}
	if s.Query == nil && pipe.IsStdin(s.Path.Text) {
		return s.Path.Text
	}
	path, err := file.AbsolutePath(s.Path.Text)
	check(s.Path, err)
	return path
}

// refuseRepeatedNames is for the formats whose readers find values by name, and so would lose one.
func refuseRepeatedNames(at ast.Node, columns []types.Field) {
	for i, column := range columns {
		if slices.ContainsFunc(columns[:i], func(f types.Field) bool { return f.Name == column.Name }) {
			panic(errorAt(at, sqlerr.DuplicateColumn, "column %q specified more than once", column.Name).WithHint("Rename one of them with AS."))
		}
	}
}
