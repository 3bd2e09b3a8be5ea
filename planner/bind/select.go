package bind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// block is one SELECT on its way to a plan. Its expressions are first bound over
// the FROM clause, and then, if it aggregates, restated over the groups.
type block struct {
	*Binder
	input    plan.Node
	scope    *scope
	grouping *grouping
	items    []item
	order    []orderKey
	distinct bool
	// distinctKeys are the expressions of DISTINCT ON.
	distinctKeys []orderKey
	windows      []*ast.Window
}

// item is one column of the select list.
type item struct {
	name  string
	value expr.Expr
	// anyCase is as in named.
	anyCase bool
}

type orderKey struct {
	at    ast.Node
	value expr.Expr
	order codec.Order
}

func (b *Binder) newBlock(from relation, outer *scope) *block {
	return &block{Binder: b, input: from.node, scope: outer.with(from.columns)}
}

func (b *Binder) selectBlock(s *ast.Select, order []ast.OrderItem, outer *scope) relation {
	from := relation{node: plan.OneRow()}
	if s.From != nil {
		checkAsOf(s.From, false)
		from = b.from(s.From, outer)
	}
	k := b.newBlock(from, outer)
	k.distinct, k.windows = s.Distinct && len(s.DistinctOn) == 0, s.Windows
	if s.Where != nil {
		k.input = plan.Where(k.input, b.exprs(k.scope, "WHERE").condition(s.Where, "WHERE"))
	}

	k.grouping = &grouping{inputs: plan.Select(k.input)}
	for _, selected := range s.Items {
		k.addItem(selected, s.From != nil, k.aggregating())
	}
	var having expr.Expr
	if s.Having != nil {
		having = (&exprBinder{Binder: b, scope: k.scope, clause: "HAVING", grouping: k.grouping}).condition(s.Having, "HAVING")
	}
	k.orderBy(order)
	for _, key := range s.DistinctOn {
		k.distinctKeys = append(k.distinctKeys, orderKey{at: key, value: k.sortValue(key, "DISTINCT ON")})
	}
	k.groupBy(s.GroupBy)
	applyQualify := k.qualify(s.Qualify)
	if len(s.GroupBy) > 0 || having != nil || len(k.grouping.calls) > 0 {
		k.aggregate(having)
	}
	k.planOverCalls()
	applyQualify()
	k.planSetFunctions()
	return k.finish()
}

// restate replaces each expression that the block has yet to compute.
func (k *block) restate(replace func(expr.Expr) expr.Expr) {
	for i := range k.items {
		k.items[i].value = replace(k.items[i].value)
	}
	for _, keys := range [][]orderKey{k.order, k.distinctKeys} {
		for i := range keys {
			keys[i].value = replace(keys[i].value)
		}
	}
}

// aggregating binds the select list and ORDER BY. A block without a grouping is only the ORDER BY of a set operation.
func (k *block) aggregating() *exprBinder {
	if k.grouping == nil {
		return k.exprs(k.scope, "ORDER BY")
	}
	return &exprBinder{Binder: k.Binder, scope: k.scope, clause: "the select list", grouping: k.grouping, block: k}
}

func (k *block) addItem(selected ast.SelectItem, hasFrom bool, e *exprBinder) {
	star, isStar := selected.Expr.(*ast.Star)
	if isStar && len(star.Qualifier) == 1 && !k.scope.hasTable(star.Qualifier[0]) {
		// A struct, such as a record of a function, has fields where a table has columns.
		row := &ast.ColumnRef{Place: star.Place, Parts: star.Qualifier}
		if c := e.visible(row); c != nil && c.Typ.Kind == types.KindStruct {
			selected.Expr, isStar = &ast.FieldAccess{Place: star.Place, Operand: row, Field: "*"}, false
		}
	}
	if !isStar {
		if values, fields, ok := k.aggregating().allFields(selected.Expr); ok {
			for i, value := range values {
				k.items = append(k.items, item{name: fields[i].Name, value: value, anyCase: len(k.inferredScans) > 0})
				k.noteShown(value, options.WholeStructs)
			}
			return
		}
		name := selected.Alias
		if name == "" {
			name, _ = columnName(selected.Expr)
		}
		if k.scope.outer == nil { // what a subquery selects is compared, not read
			selected.Expr = k.shown(selected.Expr)
		}
		value := e.bind(selected.Expr)
		if k.items = append(k.items, item{name: name, value: value}); value.Type().IsNested() || value.Type() == types.JSONB {
			k.noteShown(value, options.WholeStructs)
		}
		return
	}
	if !hasFrom {
		fail(star, sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
	}
	for _, c := range k.scope.qualified(star, star.Qualifier) {
		k.items = append(k.items, item{name: c.name, value: k.reference(star, c.column), anyCase: c.anyCase})
		k.noteShown(c.column, options.WholeRows)
	}
}

// selected returns the item that e names by its position or its name, or nil.
func (k *block) selected(e ast.Expr, clause string) expr.Expr {
	switch e := e.(type) {
	case *ast.Literal:
		position, err := strconv.ParseInt(e.Text, 10, 32)
		if e.Kind != ast.IntegerLiteral || err != nil {
			fail(e, sqlerr.SyntaxError, "non-integer constant in %s", clause)
		}
		if position < 1 || int(position) > len(k.items) {
			fail(e, sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, position)
		}
		return k.items[position-1].value
	case *ast.ColumnRef:
		var found expr.Expr
		for _, it := range k.items {
			if len(e.Parts) > 1 || it.name != e.Parts[0] && !k.resembled(it, e.Parts[0]) {
				continue
			}
			if found != nil && !expr.Equal(found, it.value) {
				fail(e, sqlerr.AmbiguousColumn, "%s %q is ambiguous", clause, it.name)
			}
			found = it.value
		}
		return found
	}
	return nil
}

// resembled reports whether name means an item in another letter case.
func (k *block) resembled(it item, name string) bool {
	return named{name: it.name, anyCase: it.anyCase}.resembles(name) && !slices.ContainsFunc(k.items, func(other item) bool { return other.name == name })
}

// sortValue binds a key of ORDER BY or DISTINCT ON, where a name means an item before it means an input column.
func (k *block) sortValue(key ast.Expr, clause string) expr.Expr {
	if value := k.selected(key, clause); value != nil {
		return value
	}
	if k.distinct && k.scope.outer == nil {
		key = k.shown(key) // it must be one of the items
	}
	return k.aggregating().bind(key)
}

func (k *block) orderBy(keys []ast.OrderItem) {
	for _, key := range keys {
		value := k.sortValue(key.Expr, "ORDER BY")
		k.order = append(k.order, orderKey{key.Expr, value, codec.Order{Descending: key.Desc, NullsFirst: key.NullsFirst}})
	}
}

// finish computes the items, and applies DISTINCT and ORDER BY.
func (k *block) finish() relation {
	project := plan.Select(k.input)
	result := relation{node: project}
	for _, it := range k.items {
		c := named{name: it.name, column: project.Add(&k.IDs, it.name, k.settle(it.value)), anyCase: it.anyCase}
		if it.value.Type() == types.Unknown && !k.distinct {
			c.literal = it.value.(*expr.Const)
		}
		result.columns = append(result.columns, c)
	}
	var ordering plan.Ordering
	for _, key := range k.order {
		column := project.Provide(&k.IDs, "", k.settle(key.value))
		if k.distinct && !slices.ContainsFunc(result.columns, func(c named) bool { return c.column.ID == column.ID }) {
			fail(key.at, sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
		ordering = append(ordering, plan.SortKey{Column: column, Order: key.order})
	}
	if k.distinct {
		result.node = distinct(project, result.outputs())
	} else if len(k.distinctKeys) > 0 {
		result.node = k.distinctOn(project, ordering)
	}
	if len(ordering) > 0 {
		result.node = &plan.Sort{Unary: plan.Over(result.node), Keys: ordering, Keep: plan.NoLimit, Pos: k.order[0].at.Position()}
	}
	return result
}

// columnName returns the name that PostgreSQL gives an item without an alias. A weak name yields to a cast's type.
func columnName(e ast.Expr) (name string, strong bool) {
	switch e := e.(type) {
	case *ast.ColumnRef:
		return e.Parts[len(e.Parts)-1], true
	case *ast.Call:
		return e.Name.Name, true
	case *ast.Subquery:
		return subqueryName(e)
	case *ast.Array:
		return "array", true
	case *ast.Row:
		return "row", true
	case *ast.FieldAccess:
		return e.Field, true
	case *ast.Subscript:
		return columnName(e.Operand)
	case *ast.Collate:
		return columnName(e.Operand)
	case *ast.Cast:
		if name, strong := columnName(e.Operand); strong {
			return name, true
		}
		if _, ok := catalogType(e.Type); ok || isReference(e.Type.Name) {
			return strings.Trim(cmp.Or(e.Type.Element, e.Type).Name, `"`), false
		}
		if t := resolveType(e.Type); t.Kind != types.KindText || e.Type.Name == "text" {
			return t.ShortName(), false
		}
		return "varchar", false
	case *ast.Case:
		if name, strong := columnName(e.Else); strong {
			return name, true
		}
		return "case", false
	}
	return "?column?", false
}

func subqueryName(s *ast.Subquery) (name string, strong bool) {
	body, isSelect := s.Query.Body.(*ast.Select)
	switch {
	case s.Kind == ast.ExistsSubquery:
		return "exists", true
	case s.Kind == ast.ArraySubquery:
		return "array", true
	case !isSelect || len(body.Items) != 1:
		return "?column?", false
	case body.Items[0].Alias != "":
		return body.Items[0].Alias, true
	}
	return columnName(body.Items[0].Expr)
}
