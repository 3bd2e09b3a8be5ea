package plpgsql

import (
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// A query is cut out of the body before the SQL grammar sees it, which would take INTO or LOOP for an alias.

// ahead returns how far it is to the end of the statement, or to the first of the given tokens outside parentheses.
func (p *parser) ahead(stops ...string) (n int) {
	for t := p.Token(); t.Kind != lexer.End && t.Kind != lexer.Invalid && !t.Is(";"); t = p.Peek(n) {
		switch {
		case t.IsAny(stops...) && (n == 0 || !p.Peek(n-1).IsAny(".", "as")):
			return n
		case t.Is("("):
			n = p.Past(n)
		default:
			n++
		}
	}
	return n
}

func (p *parser) skipTo(stops ...string) {
	for n := p.ahead(stops...); n > 0; n-- {
		p.Next()
	}
}

// parseQuery parses text that stands for the user's own at the given place.
func (p *parser) parseQuery(text string, at sqlerr.Pos) *ast.Query {
	inner := newParser(text, at)
	query := inner.Query()
	inner.Require(inner.Token().Kind == lexer.End)
	if err := inner.Err(); err != nil {
		p.Fail(sqlerr.From(err))
	}
	return query
}

// queryUntil reads a query, or EXECUTE and a constant that holds one, up to one of the given tokens.
func (p *parser) queryUntil(stops ...string) rows {
	if p.Accept("execute") {
		at := p.Place()
		if p.Token().Kind != lexer.String || p.ahead(stops...) != 1 {
			p.Fail(sqlerr.Unsupported(at.Pos, "EXECUTE of anything but a constant").
				WithHint("A body is compiled when it is created. Write the query in place, where it can read variables."))
		}
		return rows{query: p.parseQuery(p.Next().Text, at.Pos), executed: true}
	}
	at, first := p.Place(), p.Index()
	p.skipTo(stops...)
	return rows{query: p.parseQuery(p.TextSince(first), at.Pos)}
}

const selectWord = "select "

// restOfSelect reads on from the token first as if SELECT came before that, up to one of the given tokens.
func (p *parser) restOfSelect(first int, stops ...string) *ast.Query {
	p.skipTo(stops...)
	before := p.PlaceAt(first, 0).Pos
	before.Offset -= len(selectWord)
	return p.parseQuery(selectWord+p.TextSince(first), before)
}

// query reads PERFORM, EXECUTE, or a query that has INTO anywhere.
func (p *parser) query() statement {
	s, first := &query{Place: p.Place()}, p.Index()
	switch {
	case p.Is("execute"):
		s.rows = p.queryUntil("into")
		p.into(s)
		return s
	case p.Is("perform"):
		p.Next()
		s.query = p.restOfSelect(p.Index())
		return s
	}
	p.skipTo("into")
	from := p.Place().Pos.Offset - s.Pos.Offset
	p.into(s)
	to := p.Place().Pos.Offset - s.Pos.Offset
	p.skipTo()
	text := []byte(p.TextSince(first))
	for i := from; i < min(to, len(text)); i++ {
		text[i] = ' '
	}
	if s.query = p.parseQuery(string(text), s.Pos); s.targets == nil {
		p.Fail(errorAt(s, sqlerr.SyntaxError, "query has no destination for result data").
			WithHint("If you want to discard the results of a SELECT, use PERFORM instead."))
	}
	return s
}

func (p *parser) into(s *query) {
	if p.Accept("into") {
		s.strict = p.Accept("strict")
		s.targets = p.targets()
	}
}

func (p *parser) targets() (list []target) {
	p.List(func() { list = append(list, target{reference: p.reference()}) })
	return list
}
