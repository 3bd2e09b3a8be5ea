package bind

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/types"
)

// resembles reports whether name is that of c, unless another column has it exactly.
func (c named) resembles(name string) bool { return c.anyCase && strings.EqualFold(c.name, name) }

// anyCase reports whether a file has spelled any of r's columns.
func (r relation) anyCase() bool {
	return slices.ContainsFunc(r.columns, func(c named) bool { return c.anyCase })
}

// inAnyCase sets anyCase in all of r's columns.
func (r relation) inAnyCase(anyCase bool) relation {
	for i := range r.columns {
		r.columns[i].anyCase = anyCase
	}
	return r
}

// indexOfName finds name as it is spelled, or else in the only other letter case that there is.
func indexOfName(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	matches := func(other string) bool { return strings.EqualFold(other, name) }
	if i := slices.IndexFunc(names, matches); !slices.ContainsFunc(names[i+1:], matches) {
		return i
	}
	return -1
}

// respelled returns names as the columns that they mean spell them.
func respelled(names []ast.Ident, columns []types.Field) []ast.Ident {
	names, known := slices.Clone(names), namesOf(columns)
	for i, name := range names {
		if at := indexOfName(known, name.Name); at >= 0 {
			names[i].Name = known[at]
		}
	}
	return names
}

func namesOf(fields []types.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}
