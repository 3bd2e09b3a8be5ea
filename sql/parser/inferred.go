package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func (p *parser) describe() ast.Statement {
	switch at := p.Place(); {
	case p.Token().Kind == lexer.String:
		all := &ast.Select{Place: at, Items: []ast.SelectItem{{Expr: &ast.Star{Place: at}}}, From: p.FileRef()}
		return &ast.Describe{Query: &ast.Query{Place: at, Body: all}}
	case p.AtQuery():
		query, _ := p.LiveQuery()
		return &ast.Describe{Query: query}
	}
	return &ast.Describe{Name: p.ObjectName()}
}

// ParseColumnTypes reads a list such as "zip TEXT, price NUMERIC(10, 2)".
func ParseColumnTypes(text string) (columns []ast.ColumnDef, _ error) {
	p := newParser(text, sqlerr.Pos{})
	p.List(func() { columns = append(columns, ast.ColumnDef{Name: p.Label().Name, Type: p.Type()}) })
	if p.Require(p.Token().Kind == lexer.End); p.Err() != nil {
		return nil, p.Err()
	}
	return columns, nil
}

// SourceDefinition returns the CREATE SOURCE that has the given options and no columns.
func SourceDefinition(name string, options []ast.Option) string {
	written := make([]string, len(options))
	for i, option := range options {
		written[i] = formatOption(option)
	}
	return "CREATE SOURCE " + lexer.QuoteName(name) + " WITH (" + strings.Join(written, ", ") + ")"
}
