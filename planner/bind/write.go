package bind

import (
	"cmp"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// Write is a bound INSERT, UPDATE, DELETE or COPY FROM.
type Write struct {
	Table *catalog.Relation
	// Root gives the Key of each row that is to be replaced or removed, and the Row that is to be
	// stored, with anything in its generated columns. An INSERT has no Key, and a DELETE no Row.
	Root plan.Node
	Key  *expr.Column
	Row  []*expr.Column

	// Columns are those of a row of the table, for the expressions below.
	Columns   []*expr.Column
	Generated []plan.Assignment
	NotNull   expr.ColumnSet
	// Returning is for each row as it is stored, or as it was before a DELETE.
	Returning       []expr.Expr
	ReturningFields []types.Field
	// Conflict, unless it is nil, says what an INSERT does when a key is taken.
	Conflict *Conflict
	// Copied are the columns that the data of a COPY has.
	Copied []types.Field
}

// Conflict is an ON CONFLICT. Its expressions read the table's Columns, and then Excluded.
type Conflict struct {
	Excluded []*expr.Column
	Where    expr.Expr
	// Row is nil for DO NOTHING.
	Row []expr.Expr
}

// target is the table of a write, on its way to a Write.
type target struct {
	*Binder
	Write
	name string
	// scope has the table's Columns.
	scope     *scope
	defaults  []expr.Expr
	generated []bool
}

// Change binds an INSERT, an UPDATE, a DELETE or a COPY FROM.
func (b *Binder) Change(statement ast.Statement) (_ *Write, err error) {
	defer sqlerr.Recover(&err)
	var t *target
	switch s := statement.(type) {
	case *ast.Insert:
		t = b.target(s.Table, s.Alias, s.Returning)
		t.insert(s)
	case *ast.Copy:
		t = b.target(s.Table, "", nil)
		t.copyFrom(s)
	case *ast.Update:
		t = b.target(s.Table, s.Alias, s.Returning)
		rows, old := t.matching(s, s.From, s.Where)
		project := plan.Select(rows.node, t.Key)
		t.project(project, t.assignments(s.Set, old, b.exprs(&scope{columns: rows.columns}, "UPDATE")))
	case *ast.Delete:
		t = b.target(s.Table, s.Alias, s.Returning)
		rows, _ := t.matching(s, s.Using, s.Where)
		t.Root = rows.node
	}
	return &t.Write, nil
}

func (b *Binder) target(name ast.ObjectName, alias string, returning []ast.SelectItem) *target {
	if b.SystemTable(name) != nil {
		fail(name, sqlerr.WrongObjectType, "cannot change system table %s", name)
	}
	stored := b.relation(name)
	if stored.Kind != catalog.KindTable {
		fail(name, sqlerr.WrongObjectType, "cannot change %s: it is not a table", stored)
	}
	t := &target{Binder: b, Write: Write{Table: stored}, name: cmp.Or(alias, name.Name)}
	b.expand(name, &stored.Uses, func() { t.declare(definitionOf[*ast.CreateTable](name, stored)) })

	k := &block{Binder: b, scope: t.scope}
	for _, selected := range returning {
		k.addItem(selected, true, b.rowExprs(t.scope, "RETURNING"))
	}
	for _, it := range k.items {
		value := b.settle(it.value)
		t.Returning, t.ReturningFields = append(t.Returning, value), append(t.ReturningFields, types.Field{Name: it.name, Type: value.Type()})
	}
	return t
}

func (t *target) declare(create *ast.CreateTable) {
	defs, d := create.Columns, declaration{notNull: expr.ColumnSet{}}
	if create.Query == nil {
		d = t.Binder.declare(create.Name.Name, defs, create.Watermark)
	} else {
		defs = make([]ast.ColumnDef, len(t.Table.Columns))
		for _, field := range t.Table.Columns {
			d.columns = append(d.columns, named{name: field.Name, column: t.newColumn(field.Name, field.Type)})
		}
	}
	row := relation{columns: d.columns}.as(ast.Alias{}, t.name)
	t.scope, t.Columns, t.Generated, t.NotNull = &scope{columns: row.columns}, row.outputs(), d.computed, d.notNull
	for i, def := range defs {
		t.defaults, t.generated = append(t.defaults, t.columnDefault(def, t.Table.Columns[i])), append(t.generated, def.Computed != nil)
	}
	for _, index := range t.Table.Rows.Key {
		t.NotNull.Add(t.Columns[index])
	}
}

// project makes the plan of the write compute row.
func (t *target) project(project *plan.Project, row []expr.Expr) {
	for i, value := range row {
		t.Row = append(t.Row, project.Add(&t.IDs, t.Table.Columns[i].Name, value))
	}
	t.Root = project
}

// value binds what is written for a column.
func (t *target) value(e *exprBinder, node ast.Expr, column int) expr.Expr {
	if _, isDefault := node.(*ast.Default); isDefault {
		return t.defaults[column]
	}
	return t.store(node, e.bind(node), column)
}

func (t *target) store(at ast.Node, value expr.Expr, column int) expr.Expr {
	if t.generated[column] {
		fail(at, sqlerr.GeneratedAlways, "cannot write to generated column %q", t.Table.Columns[column].Name)
	}
	return t.assignColumn(at, value, t.Table.Columns[column])
}

// assignments returns the row old after a SET clause.
func (t *target) assignments(set []ast.SetClause, old []*expr.Column, e *exprBinder) []expr.Expr {
	row, names := make([]expr.Expr, len(old)), make([]ast.Ident, len(set))
	for i, c := range old {
		row[i] = c
	}
	for i, clause := range set {
		names[i] = clause.Column
	}
	for i, column := range storedIndexes(names, t.Table) {
		row[column] = t.value(e, set[i].Value, column)
	}
	return row
}

// matching returns the rows that an UPDATE or a DELETE is for, joined to others, and the table's columns among them.
func (t *target) matching(at ast.Node, others ast.TableExpr, where ast.Expr) (rows relation, own []*expr.Column) {
	t.refuseIfAppendOnly(at)
	rows, t.Key = t.storedRows(t.Table)
	rows = rows.as(ast.Alias{}, t.name)
	own = rows.outputs()
	if others != nil {
		checkAsOf(others, false)
		left, right := rows, t.from(others, &scope{})
		rows = t.joinRelations(&ast.Join{Right: others}, left, right, &scope{}, func(expr.Expr) plan.Node {
			return &plan.Join{Left: left.node, Right: right.node}
		})
	}
	if where != nil {
		rows.node = plan.Where(rows.node, t.exprs(&scope{columns: rows.columns}, "WHERE").condition(where, "WHERE"))
	}
	return rows, own
}

func (t *target) refuseIfAppendOnly(at ast.Node) {
	if t.Table.Rows.AppendOnly {
		fail(at, sqlerr.WrongObjectType, "cannot update or delete rows of %s: it is APPEND ONLY", t.Table)
	}
}
