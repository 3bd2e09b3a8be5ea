package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// do reads what follows DO: a body, with its language before or after it.
func (p *parser) do() ast.Statement {
	language := func() bool {
		named := p.Accept("language")
		if at := p.Place(); named && !strings.EqualFold(p.Next().Text, "plpgsql") {
			p.Fail(sqlerr.Unsupported(at.Pos, "DO in a language other than plpgsql"))
		}
		return named
	}
	named := language()
	node := &ast.Do{Body: p.stringBody(ast.QuotedBody)}
	if !named {
		language()
	}
	return node
}
