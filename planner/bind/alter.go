package bind

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/planner/rewrite"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// SetOptions validates an ALTER SOURCE ... SET. It returns the source's new record, and the options whose values change.
func (b *Binder) SetOptions(source *catalog.Relation, options []ast.Option) (_ *catalog.Relation, changed []ast.Option, err error) {
	defer sqlerr.Recover(&err)
	before := definitionOf[*ast.CreateSource](options[0], source)
	record, after := *source, *before
	after.Options = setOptions(&record, before.Options, options)
	for _, o := range options {
		if source.Inferred != nil && (o.Name == "types" || o.Name == "sample_size") {
			panic(errorAt(o, sqlerr.InvalidObjectDefinition, "cannot change the columns of %s by an option", source).
				WithHint("They are inferred once. Drop the source and create it again, or use ADD COLUMN."))
		}
		isOld := func(old ast.Option) bool {
			return old.Name == o.Name && old.Value.Text == o.Value.Text && old.IsSecret == o.IsSecret
		}
		if isPath(o) && record.Path != source.Path || !isPath(o) && !slices.ContainsFunc(before.Options, isOld) || record.Places[o.Name] != source.Places[o.Name] {
			changed = append(changed, o)
		}
	}
	b.expand(options[0], &source.Uses, func() {
		if !slices.Equal(b.source(&after, &record).fields(), source.Columns) {
			fail(options[0], sqlerr.InvalidObjectDefinition, "cannot change the columns of %s by an option", source)
		}
	})
	return &record, changed, nil
}

// setOptions changes options in a record, whose definition had those of before, and returns all that it has now.
// Those that change come from the statement, so that an error points into that.
func setOptions(record *catalog.Relation, before, options []ast.Option) (all []ast.Option) {
	var err error
	record.Definition, err = parser.SetOptions(record.Definition, options)
	check(options[0], err)
	all = slices.Clone(options)
	for _, old := range before {
		if !slices.ContainsFunc(options, func(o ast.Option) bool { return o.Name == old.Name }) {
			all = append(all, old)
		}
	}
	locate(record, all, options)
	return all
}

// AddColumn validates one more column of a source or a table, and returns the new record. For a table,
// it also returns the column's value in the rows that are there already, or nil if it cannot be given one.
func (b *Binder) AddColumn(r *catalog.Relation, added ast.AddedColumn) (_ *catalog.Relation, existing *types.Datum, err error) {
	defer sqlerr.Recover(&err)
	visible := &scope{}
	for _, c := range r.Columns {
		if c.Name == added.Name {
			fail(added, sqlerr.DuplicateColumn, "column %q of relation %q already exists", added.Name, r.Name)
		}
		visible.columns = append(visible.columns, named{table: r.Name, name: c.Name, column: b.newColumn(c.Name, c.Type)})
	}
	if len(r.Columns) == maxDeclaredColumns {
		fail(added, sqlerr.ProgramLimitExceeded, "a relation can have at most %d columns", maxDeclaredColumns)
	}
	b.Uses = catalog.Uses{Functions: slices.Clone(r.Uses.Functions)}
	field := types.Field{Name: added.Name}
	if added.Computed != nil {
		field.Type, _ = b.computedColumn(added.ColumnDef, visible)
	} else {
		field.Type = resolveType(added.Type)
		existing = b.existingValue(added.ColumnDef, field)
	}
	record := *r
	record.Columns, record.Uses = append(slices.Clip(r.Columns), field), b.Uses
	record.Definition = parser.AddColumn(withColumnList(added, r), added.Text)
	if r.Kind == catalog.KindSource {
		if len(sourceColumns(withDefaultColumns(definitionOf[*ast.CreateSource](added, &record), &record), &record)) != len(record.Columns) {
			unsupported(added, "adding a column that is not computed to a source whose connector declares them")
		}
		b.connectStored(added, &plan.Scan{Watermark: &plan.Watermark{}}, &record)
	}
	return &record, existing, nil
}

// existingValue returns a column's default if that is one value for all rows, and one that the column can hold.
func (b *Binder) existingValue(def ast.ColumnDef, field types.Field) *types.Datum {
	folded, err := rewrite.Folder{Env: b.Builtins, Upto: builtin.Stable}.TryFold(b.columnDefault(def, field))
	check(def, err)
	if c, ok := folded.(*expr.Const); ok && (!c.Value.Null || !def.NotNull) {
		return &c.Value
	}
	return nil
}

// withColumnList returns the definition of a source or a table, in which a list of columns has replaced any AS query.
func withColumnList(at ast.Node, r *catalog.Relation) string {
	create, isTable := definitionOf[ast.Statement](at, r).(*ast.CreateTable)
	if !isTable || create.Query == nil {
		return r.Definition
	}
	columns := make([]string, len(r.Columns))
	for i, c := range r.Columns {
		columns[i] = lexer.QuoteName(c.Name) + " " + c.Type.String()
	}
	definition := "CREATE TABLE " + lexer.QuoteName(r.Name) + " (" + strings.Join(columns, ", ") + ")"
	if create.AppendOnly {
		definition += " APPEND ONLY"
	}
	return definition
}
