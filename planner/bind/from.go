package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/spelling"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// DefaultSchema is the one schema that holds users' objects.
const DefaultSchema = "public"

func (b *Binder) from(item ast.TableExpr, s *scope) relation {
	switch item := item.(type) {
	case *ast.TableRef:
		return b.table(item.Name, s).as(item.Alias, item.Name.Name)
	case *ast.DerivedTable:
		return b.query(item.Query, s).as(item.Alias, "")
	case *ast.TableFunction:
		return b.tableFunction(item, s)
	case *ast.TimeWindow:
		return b.timeWindow(item, s)
	case *ast.FileRef:
		return b.files(item)
	}
	return b.join(item.(*ast.Join), s)
}

func (b *Binder) table(name ast.ObjectName, s *scope) relation {
	for _, c := range slices.Backward(s.ctes) {
		if name.Schema == "" && c.Name == name.Name {
			return b.readCTE(name, c)
		}
	}
	b.refuseCompiling(name.Pos, "reading a relation")
	if system := b.SystemTable(name); system != nil {
		return b.functionScan(system, nil)
	}
	stored := b.relation(name)
	if !stored.Kind.IsReadable() {
		hint := "Declare its output with CREATE SOURCE, and read that."
		if stored.Kind == catalog.KindMaintenance {
			hint = "What it has done is in sys.iceberg_maintenance."
		}
		panic(errorAt(name, sqlerr.WrongObjectType, "cannot read from %s", stored).WithHint("%s", hint))
	}
	b.Uses.AddRelation(stored.Name)
	result := b.rowsOf(name, stored)
	result.columns = result.columns[:b.width(stored)]
	return result
}

// width returns how many columns of r the text being bound sees. A definition does not see those that were added after it.
func (b *Binder) width(r *catalog.Relation) int {
	if b.stored != nil && b.stored.Widths[r.Name] > 0 {
		return b.stored.Widths[r.Name]
	}
	return len(r.Columns)
}

func (b *Binder) rowsOf(name ast.ObjectName, stored *catalog.Relation) relation {
	if stored.Rows != nil {
		result, _ := b.storedRows(stored)
		scan := result.node.(*plan.Scan)
		scan.Decoded = scan.Decoded[:len(stored.Columns)] // only a write reads the rows' keys
		return result
	}
	var result relation
	b.expand(name, &stored.Uses, func() {
		if stored.Kind == catalog.KindSource {
			b.admitSource(name, false)
			result = b.source(definitionOf[*ast.CreateSource](name, stored), stored)
		} else {
			result = b.query(definitionOf[*ast.CreateView](name, stored).Query, &scope{})
		}
	})
	// A view's * may since have come to mean more columns.
	result.columns = result.columns[:len(stored.Columns)]
	for i, field := range stored.Columns {
		result.columns[i].name = field.Name
	}
	return result
}

func (b *Binder) admitSource(at ast.Node, isPath bool) {
	if b.AdmitSource != nil {
		check(at, b.AdmitSource(isPath))
	}
}

// Relation returns the stored relation with the given name.
func (b *Binder) Relation(name ast.ObjectName) (_ *catalog.Relation, err error) {
	defer sqlerr.Recover(&err)
	return b.relation(name), nil
}

func (b *Binder) relation(name ast.ObjectName) *catalog.Relation {
	if stored := b.Catalog.Relation(name.Name); stored != nil && InDefaultSchema(name) {
		return stored
	}
	var names []string
	for _, r := range b.Catalog.Relations() {
		names = append(names, r.Name)
	}
	panic(spelling.Suggest(suggestPath(errorAt(name, sqlerr.UndefinedTable, "relation %q does not exist", name), name), name.Name, names))
}

// InDefaultSchema reports whether name can be that of a user's object.
func InDefaultSchema(name ast.ObjectName) bool {
	return name.Schema == "" || name.Schema == DefaultSchema
}

// checkAsOf refuses FOR SYSTEM_TIME AS OF anywhere but on the right of a join.
func checkAsOf(item ast.TableExpr, allowed bool) {
	var asOf ast.Expr
	switch item := item.(type) {
	case *ast.TableRef:
		asOf = item.AsOf
	case *ast.DerivedTable:
		asOf = item.AsOf
	case *ast.TimeWindow:
		checkAsOf(item.Input, false)
	case *ast.Join:
		checkAsOf(item.Left, false)
		checkAsOf(item.Right, true)
	}
	if asOf != nil && !allowed {
		unsupported(asOf, "FOR SYSTEM_TIME AS OF anywhere but on the right of a join")
	}
}
