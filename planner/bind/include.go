package bind

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
)

// sourceColumns returns the definitions of a source's columns in their order: those of its
// list, with the ones that INCLUDE names ahead of any that were added later.
func sourceColumns(create *ast.CreateSource, record *catalog.Relation) []ast.ColumnDef {
	at := len(create.Columns)
	if len(create.Included) > 0 && len(record.Columns) > 0 {
		at = slices.IndexFunc(record.Columns, func(c types.Field) bool { return c.Name == create.Included[0].Name })
	}
	return slices.Concat(create.Columns[:at], create.Included, create.Columns[at:])
}

func metadataOf(def ast.ColumnDef) connector.Metadata {
	return connector.Metadata{Kind: connector.MetadataKind(def.Include.Kind), Header: def.Include.Header}
}

// declaredType returns the type of a column that is not computed.
func declaredType(def ast.ColumnDef) types.Type {
	if def.Include == nil {
		return resolveType(def.Type)
	}
	own := metadataOf(def).Kind.Type()
	if def.Type == nil {
		return own
	}
	t := resolveType(def.Type)
	if t != own && (own != types.Bytea || t != types.Text) {
		panic(errorAt(def.Type, sqlerr.DatatypeMismatch, "INCLUDE %s cannot be of type %s", def.Include.Kind, t).
			WithHint("It is %s. Convert it in a computed column.", own))
	}
	return t
}

// checkIncluded refuses metadata that a source's rows do not have.
func checkIncluded(included []ast.ColumnDef, known []connector.MetadataKind) {
	for _, def := range included {
		if slices.Contains(known, metadataOf(def).Kind) {
			continue
		}
		err := errorAt(def.Include, sqlerr.FeatureNotSupported, "the rows of this source have no %s to include", def.Include.Kind)
		var names []string
		for _, kind := range known {
			names = append(names, string(kind))
		}
		if len(names) > 0 {
			err = err.WithHint("They have: %s.", strings.Join(names, ", "))
		}
		panic(err)
	}
}
