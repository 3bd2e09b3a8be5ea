package shell

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// sortKeys returns the start of a query's ORDER BY, as far as that is about the columns that are shown.
func sortKeys(query *ast.Query, columns []types.Field) (keys []output.SortKey) {
	for _, item := range query.OrderBy {
		column := shownAs(item.Expr, query.Body, columns)
		if column < 0 || column >= len(columns) {
			break
		}
		keys = append(keys, output.SortKey{Column: column, Descending: item.Desc, NullsFirst: item.NullsFirst})
	}
	return keys
}

// shownAs returns the column that a sort key numbers, names or repeats, or -1.
func shownAs(key ast.Expr, body ast.QueryBody, columns []types.Field) int {
	named := -1
	switch e := key.(type) {
	case *ast.Literal:
		position, _ := strconv.Atoi(e.Text) // anything else is no position
		return position - 1
	case *ast.ColumnRef:
		named = slices.IndexFunc(columns, func(c types.Field) bool { return c.Name == e.Parts[len(e.Parts)-1] })
		if named >= 0 && len(e.Parts) == 1 {
			return named
		}
	}
	block, isSelect := body.(*ast.Select)
	if !isSelect {
		return named
	}
	isStar := func(item ast.SelectItem) bool { _, ok := item.Expr.(*ast.Star); return ok }
	for i, item := range block.Items {
		switch {
		case !sameSyntax(reflect.ValueOf(key), reflect.ValueOf(item.Expr)):
		case !slices.ContainsFunc(block.Items[:i], isStar):
			return i
		case !slices.ContainsFunc(block.Items[i:], isStar):
			return len(columns) - len(block.Items) + i
		}
	}
	return named
}

// sameSyntax reports whether two parts of a syntax tree differ only in where they are written.
func sameSyntax(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	allSame := func(n int, part func(reflect.Value, int) reflect.Value) bool {
		for i := range n {
			if !sameSyntax(part(a, i), part(b, i)) {
				return false
			}
		}
		return true
	}
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return sameSyntax(a.Elem(), b.Elem())
	case reflect.Slice:
		return a.Len() == b.Len() && allSame(a.Len(), reflect.Value.Index)
	case reflect.Struct:
		return a.Type() == reflect.TypeFor[sqlerr.Pos]() || allSame(a.NumField(), reflect.Value.Field)
	default:
		return a.Equal(b)
	}
}
