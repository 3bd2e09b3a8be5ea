package parser

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func (p *parser) copy() ast.Statement {
	node := &ast.Copy{}
	p.Refuse("COPY in binary format", "binary")
	if p.Accept("(") {
		if p.Token().IsAny("insert", "update", "delete") {
			p.Refuse("COPY of what a write returns")
		}
		node.Query = p.described(p.queryStatement).(*ast.QueryStatement)
		node.Params = node.Query.Params
		p.Expect(")", "to")
	} else {
		if node.Table = p.ObjectName(); p.Is("(") {
			node.Columns = p.Names()
		}
		if p.ExpectAny("from", "to") == "TO" {
			node.Query = selectColumns(node.Table, node.Columns)
		}
	}
	p.Refuse("COPY with PROGRAM", "program")
	if at := p.Place(); !p.AcceptAny("stdin", "stdout") {
		node.Path = &ast.Literal{Place: at, Kind: ast.StringLiteral, Text: p.ExpectKind(lexer.String)}
	}
	if node.Query != nil && node.Path != nil && (node.Path.Text == "-" || node.Path.Text == "/dev/stdout") {
		node.Path = nil
	}
	node.Options = p.copyOptions()
	if p.Is("where") && node.Query != nil {
		p.Fail(sqlerr.New(sqlerr.SyntaxError, "WHERE clause not allowed with COPY TO").At(p.Place().Pos).
			WithHint("Write COPY (SELECT ... WHERE ...) TO."))
	}
	node.Where = p.where()
	return node
}

// selectColumns returns the query of the given columns of a table, or of them all.
func selectColumns(table ast.ObjectName, columns []ast.Ident) *ast.QueryStatement {
	body := &ast.Select{Place: table.Place, From: &ast.TableRef{Place: table.Place, Name: table}}
	for _, c := range columns {
		body.Items = append(body.Items, ast.SelectItem{Place: c.Place, Expr: &ast.ColumnRef{Place: c.Place, Parts: []string{c.Name}}})
	}
	if columns == nil {
		body.Items = []ast.SelectItem{{Place: table.Place, Expr: &ast.Star{Place: table.Place}}}
	}
	return &ast.QueryStatement{StatementInfo: ast.StatementInfo{Place: table.Place}, Query: &ast.Query{Place: table.Place, Body: body}}
}

// copyOptions reads a list in parentheses, or the words that PostgreSQL took before it had one.
func (p *parser) copyOptions() (list []ast.CopyOption) {
	add := func(o ast.CopyOption) {
		if slices.ContainsFunc(list, func(earlier ast.CopyOption) bool { return earlier.Name == o.Name }) {
			p.Fail(sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(o.Pos))
		}
		list = append(list, o)
	}
	if p.Accept("using", "delimiters") || p.Accept("delimiters") {
		add(p.copyValue(p.Place(), "delimiter"))
	}
	if p.Accept("with"); p.Accept("(") {
		p.List(func() { add(p.copyOption()) })
		p.Expect(")")
		return list
	}
	for p.Token().Kind == lexer.Word && !p.Is("where") {
		add(p.oldCopyOption())
	}
	return list
}

func (p *parser) copyOption() ast.CopyOption {
	if p.Peek(1).IsAny("=", ".") {
		return ast.CopyOption{Option: p.option(), Assigned: true}
	}
	name := p.Label()
	switch {
	case p.Token().IsAny(",", ")"):
		return copyWord(name.Place, name.Name, "true")
	case p.Accept("*"):
		return copyWord(name.Place, name.Name, "*")
	case p.Is("("):
		option := copyWord(name.Place, name.Name, "")
		option.Columns = p.Names()
		return option
	}
	return p.copyValue(name.Place, name.Name)
}

func (p *parser) oldCopyOption() ast.CopyOption {
	at, word := p.Place(), p.Token().Text
	switch {
	case p.AcceptAny("csv", "binary"):
		return copyWord(at, "format", word)
	case p.AcceptAny("header", "freeze"):
		return copyWord(at, word, "true")
	case p.AcceptAny("delimiter", "null", "quote", "escape", "encoding"):
		p.Accept("as")
		return p.copyValue(at, word)
	case p.Accept("force", "not", "null"):
		word = "not_null"
	default:
		p.Expect("force")
		word = strings.ToLower(p.ExpectAny("quote", "null"))
	}
	option := copyWord(at, "force_"+word, "*")
	if !p.Accept("*") {
		option.Value.Text = ""
		p.List(func() { option.Columns = append(option.Columns, p.Name()) })
	}
	return option
}

func (p *parser) copyValue(at ast.Place, name string) ast.CopyOption {
	return ast.CopyOption{Option: ast.Option{Place: at, Name: name, Value: p.value()}}
}

func copyWord(at ast.Place, name, value string) ast.CopyOption {
	return ast.CopyOption{Option: ast.Option{Place: at, Name: name, Value: ast.Literal{Place: at, Kind: ast.StringLiteral, Text: value}}}
}

// CopyDirection returns the offset of the FROM or the TO in what follows the word COPY, or -1. The text after that need not be SQL.
func CopyDirection(text string) int {
	for p, depth := newParser(text, sqlerr.Pos{}), 0; p.Token().Kind != lexer.End && p.Token().Kind != lexer.Invalid; p.Next() {
		switch token := p.Token(); {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case depth == 0 && token.IsAny("from", "to"):
			return int(token.Start)
		}
	}
	return -1
}
