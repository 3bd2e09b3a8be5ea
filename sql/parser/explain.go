package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func (p *parser) explain() ast.Statement {
	node := &ast.Explain{Analyze: p.AcceptAny("analyze", "analyse")}
	p.Refuse("EXPLAIN VERBOSE", "verbose")
	if p.Is("(") && !p.AtQuery() {
		p.Next()
		p.List(func() { p.explainOption(node) })
		p.Expect(")")
	}
	switch {
	case p.Is("create") && node.Analyze:
		p.Fail(sqlerr.Unsupported(p.Place().Pos, "EXPLAIN ANALYZE CREATE").
			WithHint("Analyze its query, or create the job and give its name, as in EXPLAIN ANALYZE SINK name."))
	case p.Is("create", "sink"):
		node.Sink, _ = p.described(p.create).(*ast.CreateSink)
	case p.Is("create", "maintenance"):
		node.Maintenance, _ = p.described(p.create).(*ast.CreateMaintenance)
	case p.Is("create"):
		p.Refuse("EXPLAIN CREATE")
	case p.Token().IsAny("insert", "update", "delete"):
		if node.Write = p.described(p.statement); p.Err() == nil {
			node.Params = node.Write.Info().Params
		}
	case p.explainedJob(node):
	default:
		node.Query = p.described(p.queryStatement).(*ast.QueryStatement)
		node.Params = node.Query.Params
	}
	return node
}

func (p *parser) explainOption(node *ast.Explain) {
	isOn := func() bool { return p.AcceptAny("true", "on") || !p.AcceptAny("false", "off") }
	switch {
	case p.AcceptAny("analyze", "analyse"):
		node.Analyze = isOn()
	case p.Accept("timing"):
		node.NoTiming = !isOn()
	default:
		p.Require(p.Token().Kind == lexer.Word)
		p.Refuse("the EXPLAIN option " + strings.ToUpper(p.Token().Text))
	}
}

// explainedJob reads the name of a job or the ID of a query, if one comes next.
func (p *parser) explainedJob(node *ast.Explain) (found bool) {
	var kind ast.ObjectKind
	// A word that stands alone is a name, even if it is that of a kind.
	next := p.Peek(1)
	isAlone := next.Kind == lexer.End || next.IsAny(";", ".")
	switch {
	case p.Accept("materialized", "view"):
		kind = ast.MaterializedViewObject
	case isAlone && (p.Token().IsName() || p.Token().IsNumber()):
	case p.Token().IsAny("sink", "maintenance"):
		kind = ast.ObjectKind(strings.ToUpper(p.Next().Text))
	case !p.AcceptAny("query", "job", "view"):
		return false
	}
	if kind == "" && !p.Token().IsName() {
		node.Running = new(p.value())
	} else {
		node.Job = &ast.AlterTarget{Kind: kind, Name: p.ObjectName()}
	}
	return true
}
