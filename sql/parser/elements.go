package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// elementList is what the parentheses of CREATE TABLE or CREATE SOURCE declare.
type elementList struct {
	kind       ast.ObjectKind
	name       ast.ObjectName
	columns    []ast.ColumnDef
	watermark  *ast.Watermark
	primaryKey []ast.Ident
}

func (l *elementList) noun() string { return strings.ToLower(string(l.kind)) }

// repeated is the error for a second of something that a relation has one of.
func (l *elementList) repeated(what string) *sqlerr.Error {
	code := sqlerr.InvalidObjectDefinition
	if l.kind == ast.TableObject {
		code = sqlerr.InvalidTableDefinition
	}
	return sqlerr.New(code, `multiple %s for %s "%s" are not allowed`, what, l.noun(), l.name)
}

func (p *parser) elements(kind ast.ObjectKind, name ast.ObjectName) *elementList {
	list := &elementList{kind: kind, name: name}
	p.Expect("(")
	star := kind == ast.SourceObject && p.Accept("*") // it stands for the inferred columns
	if !star || p.Accept(",") {
		p.List(func() { p.element(list) })
	}
	p.Expect(")")
	for _, column := range list.columns {
		if star && column.Computed == nil {
			p.Fail(sqlerr.New(sqlerr.InvalidObjectDefinition, "column %q follows *, and is not computed", column.Name).
				At(column.Pos).WithHint("The option types states the types of some inferred columns."))
		}
	}
	return list
}

func (p *parser) element(list *elementList) {
	p.Refuse("LIKE in a list of columns", "like")
	named := p.constraintName(list)
	switch at := p.Place(); {
	case p.primaryKey(list):
		list.primaryKey = p.Names()
		p.Accept("not", "enforced")
	case named:
		p.Require(false)
	case p.Accept("watermark", "for"):
		if list.watermark != nil {
			p.Fail(list.repeated("watermarks").At(at.Pos))
		}
		list.watermark = &ast.Watermark{Place: at, Column: p.Name()}
		p.Expect("as")
		list.watermark.Expr = p.Expr()
		p.Refuse("a watermark WITH TTL", "with", "ttl")
	default:
		p.column(list)
	}
}

// constraintName consumes CONSTRAINT and a name if they come next, and then
// refuses the kinds of constraint that Millrace lacks.
func (p *parser) constraintName(list *elementList) (named bool) {
	if named = p.Accept("constraint"); named {
		p.Name()
	}
	p.Refuse("FOREIGN KEY on a "+list.noun(), "foreign", "key")
	word := p.Token()
	if word.IsAny("check", "collate", "deferrable", "references", "unique") || word.Is("default") && list.kind == ast.SourceObject {
		p.Refuse(strings.ToUpper(word.Text) + " on a " + list.noun())
	}
	return named
}

// primaryKey consumes PRIMARY KEY if it comes next.
func (p *parser) primaryKey(list *elementList) bool {
	if list.primaryKey != nil && p.Is("primary", "key") {
		p.Fail(list.repeated("primary keys"))
	}
	return p.Accept("primary", "key")
}

func (p *parser) column(list *elementList) {
	name := p.Name()
	column := ast.ColumnDef{Place: name.Place, Name: name.Name}
	if !p.Is("as") && !p.Is("generated", "always") {
		column.Type = p.Type()
	}
	for nullable := false; ; {
		named := p.constraintName(list)
		switch {
		case p.Token().IsAny("as", "default", "generated"):
			p.columnValue(list, &column)
		case !nullable && p.Accept("not", "null"):
			column.NotNull = true
		case !column.NotNull && p.Accept("null"):
			nullable = true
		case p.primaryKey(list):
			list.primaryKey = []ast.Ident{name}
			p.Accept("not", "enforced")
		default:
			p.Require(!named)
			list.columns = append(list.columns, column)
			return
		}
	}
}

// columnValue reads a column's default, or the expression that computes it.
func (p *parser) columnValue(list *elementList, column *ast.ColumnDef) {
	if column.Default != nil || column.Computed != nil {
		p.Fail(sqlerr.New(sqlerr.SyntaxError, `multiple default values or generation expressions specified for column "%s" of %s "%s"`,
			column.Name, list.noun(), list.name))
	}
	p.Refuse("an identity column", "generated", "by", "default")
	p.Refuse("an identity column", "generated", "always", "as", "identity")
	switch {
	case p.Accept("default"):
		column.Default, column.DefaultText = p.exprWithText()
	case p.Accept("as"):
		column.Computed, column.ComputedText = p.exprWithText()
	default:
		p.Expect("generated", "always", "as", "(")
		column.Computed, column.ComputedText = p.exprWithText()
		p.Expect(")")
		p.Accept("stored")
	}
}
