package parser

import (
	"math"
	"strconv"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func (p *parser) declare() ast.Statement {
	node := &ast.Declare{Name: p.Name().Name}
	for p.AcceptAny("insensitive", "asensitive") || p.Accept("no", "scroll") {
		continue // every cursor is all of these
	}
	p.Refuse("a BINARY cursor", "binary")
	p.Refuse("a SCROLL cursor", "scroll")
	p.Expect("cursor")
	p.Refuse("a cursor WITH HOLD", "with", "hold")
	p.Accept("without", "hold")
	p.Expect("for")
	node.Query = p.described(p.queryStatement).(*ast.QueryStatement)
	node.Params = node.Query.Params
	return node
}

func (p *parser) fetch(move bool) ast.Statement {
	node, at := &ast.Fetch{Count: 1, Move: move}, p.Place()
	if p.Token().IsAny("prior", "first", "last", "absolute", "relative", "backward") && p.Peek(1).Kind != lexer.End && !p.Peek(1).Is(";") {
		node.Count = 0
	} else if !p.Accept("next") {
		if p.Accept("forward"); p.Accept("all") {
			node.Count = math.MaxInt64
		} else if p.Token().Kind == lexer.Integer || p.Token().IsAny("+", "-") {
			node.Count, _ = strconv.ParseInt(p.SignedNumber().Text, 10, 64) // saturates
		}
	}
	if node.Count < 1 {
		p.Fail(sqlerr.Unsupported(at.Pos, "moving a cursor other than FORWARD by one row or more"))
	}
	p.AcceptAny("from", "in")
	node.Name = p.Name().Name
	return node
}

func (p *parser) closeCursor() ast.Statement {
	if p.Accept("all") {
		return &ast.Close{}
	}
	return &ast.Close{Name: p.Name().Name}
}

func (p *parser) prepare() ast.Statement {
	if p.Is("transaction") && p.Peek(1).Kind == lexer.String {
		p.Refuse("PREPARE TRANSACTION")
	}
	node := &ast.Prepare{Name: p.Name().Name}
	if p.Accept("(") {
		p.List(func() { node.Types = append(node.Types, p.Type()) })
		p.Expect(")")
	}
	p.Expect("as")
	if p.Require(p.Token().IsAny("select", "with", "values", "table", "(", "insert", "update", "delete")); p.Err() == nil {
		node.Statement = p.described(p.statement)
	}
	return node
}

func (p *parser) execute() ast.Statement {
	node := &ast.Execute{Name: p.Name().Name}
	if p.Accept("(") {
		p.List(func() { node.Args = append(node.Args, p.Expr()) })
		p.Expect(")")
	}
	return node
}
