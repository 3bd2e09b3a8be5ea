package pgcatalog

import (
	"fmt"
	"math"
	"strings"

	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/pgoid"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

func cursor(text string) *lexer.Cursor {
	return lexer.NewCursor(text, sqlerr.Pos{Source: &sqlerr.Source{Text: text}})
}

// viewDefinition returns a view's query as it was written, if the user may see it.
func (c *Catalog) viewDefinition(k *class) any {
	if k.kind != viewKind && k.kind != materializedKind || !c.SeesDefinition(k.stored) {
		return nil
	}
	return QueryOf(k.stored)
}

// QueryOf returns the query of a view or a materialized view, as it was written.
func QueryOf(view *catalog.Relation) string {
	tokens := cursor(view.Definition)
	for depth := 0; tokens.Token().Kind != lexer.End; {
		switch token := tokens.Next(); {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case token.Is("as") && depth == 0:
			return " " + view.Definition[tokens.Token().Start:] + ";"
		}
	}
	return ""
}

func keyNames(index *class) []string {
	return each(index.fields, func(f types.Field) string { return lexer.QuoteName(f.Name) })
}

// indexDefinition returns the statement by which PostgreSQL would make a key's index, or else one of its columns, from 1.
func indexDefinition(index *class, column int64) string {
	names := keyNames(index)
	switch {
	case column == 0:
		return fmt.Sprintf("CREATE UNIQUE INDEX %s ON public.%s USING btree (%s)",
			lexer.QuoteName(index.name), lexer.QuoteName(index.stored.Name), strings.Join(names, ", "))
	case column < 0 || column > int64(len(names)):
		return ""
	}
	return names[column-1]
}

// formatType is PostgreSQL's format_type. A negative modifier is none.
func formatType(oid, modifier int64) (name string, ok bool) {
	if oid < 0 || oid > math.MaxUint32 {
		return "", false
	}
	e, ok := pgoid.Find(uint32(oid))
	if !ok {
		return nameOf(pseudoTypes, oid)
	}
	name = e.Format(modifier)
	if oid == int64(e.ArrayOID) {
		name += "[]"
	}
	return name, true
}

// PrettySize is PostgreSQL's pg_size_pretty, which moves to the next unit at 10240.
func PrettySize(bytes int64) string {
	size, unit := float64(bytes), "bytes"
	for _, next := range []string{"kB", "MB", "GB", "TB", "PB"} {
		if math.Abs(math.Round(size)) < 10*1024 {
			break
		}
		size, unit = size/1024, next
	}
	return fmt.Sprintf("%.0f %s", math.Round(size), unit)
}
