package plan

import (
	"reflect"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// maxCopiedColumns stops a plan whose copies hold copies from filling memory.
const maxCopiedColumns = 200_000

// Copier copies logical plans, and gives each column a new ID. It follows the exported fields of this
// package's types, so a node needs no code to be copied. What other packages define is not copied.
type Copier struct {
	ids     *IDs
	columns map[expr.ColumnID]*expr.Column
	// placeless leaves out where things were written.
	placeless bool
}

// Canonical returns a copy of root that is deeply equal to that of another plan only if the two compute the same. It cannot be run.
func Canonical(root Node) Node {
	copier := NewCopier(&IDs{})
	copier.placeless = true
	root = copier.Node(root)
	Walk(root, func(node Node) {
		if scan, ok := node.(*Scan); ok {
			scan.Name, scan.Source, scan.Envelope = scan.String(), nil, nil
		}
	})
	return root
}

// NewCopier returns a Copier that has seen no column.
func NewCopier(ids *IDs) *Copier { return &Copier{ids: ids, columns: map[expr.ColumnID]*expr.Column{}} }

// Bind makes copies read to where the original reads from.
func (c *Copier) Bind(from, to *expr.Column) { c.columns[from.ID] = to }

// Column returns what stands for a column in the copies.
func (c *Copier) Column(column *expr.Column) *expr.Column {
	if column == nil || column.ID >= expr.FirstLocal {
		return column
	}
	if c.columns[column.ID] == nil {
		if c.ids.Count() > maxCopiedColumns {
			panic(sqlerr.New(sqlerr.StatementTooComplex, "the query has more than %d columns once its subqueries are expanded", maxCopiedColumns))
		}
		c.columns[column.ID] = c.ids.New(column.Name, column.Typ)
	}
	return c.columns[column.ID]
}

// Columns applies Column to each.
func (c *Copier) Columns(columns []*expr.Column) []*expr.Column {
	out := make([]*expr.Column, len(columns))
	for i, column := range columns {
		out[i] = c.Column(column)
	}
	return out
}

// Node returns a copy of root.
func (c *Copier) Node(root Node) Node {
	c.detach(reflect.ValueOf(&root).Elem())
	return root
}

var planPackage = reflect.TypeFor[Shared]().PkgPath()

// detach replaces what v holds with a copy.
func (c *Copier) detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		if c.placeless && v.Type() == reflect.TypeFor[sqlerr.Pos]() {
			v.SetZero()
		}
		for i := range v.NumField() {
			if v.Type().PkgPath() == planPackage && v.Field(i).CanSet() {
				c.detach(v.Field(i))
			}
		}
	case reflect.Slice:
		if !v.IsNil() {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			c.detach(v.Index(i))
		}
	case reflect.Pointer, reflect.Interface, reflect.Map:
		if !v.IsNil() {
			v.Set(reflect.ValueOf(c.copyOf(v.Interface())))
		}
	default:
	}
}

func (c *Copier) expr(e expr.Expr) expr.Expr {
	if column, ok := e.(*expr.Column); ok {
		return c.Column(column)
	}
	e = expr.MapChildren(e, c.expr)
	if call, ok := e.(*expr.Call); ok && c.placeless {
		call.Pos = sqlerr.Pos{}
	} else if call, ok := e.(*expr.UserCall); ok && c.placeless {
		call.Pos = sqlerr.Pos{}
	}
	return e
}

func (c *Copier) copyOf(value any) any {
	switch value := value.(type) {
	case *SharedScan:
		return &SharedScan{Of: value.Of, Output: c.Columns(value.Output), Sources: value.Sources}
	case expr.ColumnSet:
		// A node's sets come after the fields that name their members.
		set := expr.ColumnSet{}
		for id, member := range value {
			if column := c.columns[id]; column != nil {
				set[column.ID] = member
			}
		}
		return set
	case expr.Expr:
		return c.expr(value)
	}
	original := reflect.ValueOf(value)
	if original.Kind() != reflect.Pointer || original.Type().Elem().PkgPath() != planPackage {
		return value
	}
	copied := reflect.New(original.Type().Elem())
	copied.Elem().Set(original.Elem())
	c.detach(copied.Elem())
	return copied.Interface()
}
