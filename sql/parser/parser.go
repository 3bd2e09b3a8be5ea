// Package parser turns SQL text into syntax trees.
//
// A Splitter cuts a script into statements as it arrives, and Parse reads them.
// The lexer follows PostgreSQL's rules. This package parses the statements that
// are Millrace's own, and leaves the queries, expressions and types within them
// to package grammar.
//
// Every error is a *sqlerr.Error that points at the user's own token. Syntax
// that PostgreSQL has and Millrace lacks is reported as unsupported.
package parser

import (
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/grammar"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

type parser struct {
	grammar.Parser
}

func newParser(text string, at sqlerr.Pos) *parser {
	p := &parser{grammar.Parser{Cursor: lexer.NewCursor(text, at)}}
	p.Options = p.options
	return p
}

// Parse reads statements that semicolons separate. Empty ones are left out.
func Parse(src *sqlerr.Source) ([]ast.Statement, error) {
	statements, err := parse(src)
	if err != nil {
		return nil, suggestKeyword(sqlerr.From(err), src.Text)
	}
	return statements, nil
}

func parse(src *sqlerr.Source) (statements []ast.Statement, err error) {
	defer sqlerr.Recover(&err)
	p := newParser(src.Text, sqlerr.Pos{Source: src})
	for p.Token().Kind != lexer.End {
		if !p.Accept(";") {
			statements = append(statements, p.described(p.statement))
			p.Require(p.Is(";") || p.Token().Kind == lexer.End)
		}
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	return statements, nil
}

// ParseFunctionBody reads the body of a LANGUAGE sql function, whose first byte
// is at the given place: a query, RETURN and an expression, or an expression
// alone. An expression is returned as a SELECT of it.
func ParseFunctionBody(text string, at sqlerr.Pos) (query *ast.Query, err error) {
	defer sqlerr.Recover(&err)
	if !at.IsValid() {
		at = sqlerr.Pos{Source: &sqlerr.Source{Text: text}}
	}
	p := newParser(text, at)
	if p.AtQuery() && (!p.Is("(") || grammar.ContinuesQuery(p.Peek(p.Past(0)))) {
		query = p.Query()
	} else {
		p.Accept("return")
		start := p.Place()
		query = &ast.Query{Place: start, Body: &ast.Select{Place: start, Items: []ast.SelectItem{{Place: start, Expr: p.Expr()}}}}
	}
	if p.Accept(";") && p.Token().Kind == lexer.Word {
		p.Refuse("a function body of several statements")
	}
	p.Require(p.Token().Kind == lexer.End)
	if err := p.Err(); err != nil {
		return nil, err
	}
	return query, nil
}

// described parses a statement and fills in its StatementInfo.
func (p *parser) described(parse func() ast.Statement) ast.Statement {
	at, first := p.Place(), p.Index()
	statement := parse()
	if p.Err() == nil {
		info := statement.Info()
		*info = ast.StatementInfo{Place: at, Text: p.TextSince(first), Params: max(info.Params, p.TakeParams())}
	}
	return statement
}
