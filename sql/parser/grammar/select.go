package grammar

import (
	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
)

// selectBlock rewrites what follows SELECT. The order of the clauses is left to TiDB.
func (p *Parser) selectBlock(head *term) {
	head.distinct = !p.Accept("all") && p.Accept("distinct")
	p.markCall(head, func() {
		if head.distinct && p.Accept("on") {
			p.exprList()
		}
	})
	if head.distinct || !endsSelectItem(p.Token()) || p.Is(",") {
		p.emit(",")
		p.passList(p.selectItem)
	}
	p.Refuse("SELECT INTO", "into")
	if p.pass("from") {
		p.from(head)
	} else {
		// TiDB allows all of the other clauses only after a FROM.
		p.emit("FROM")
		p.mark(nil)
	}
	for {
		switch {
		case p.pass("where", "having"):
			p.expr()
		case p.passBy("group"):
			p.groupBy()
		default:
			p.windowsAndQualify()
			return
		}
	}
}

// windowsAndQualify rewrites WINDOW and QUALIFY, in either order. TiDB lacks
// the latter, so its condition travels as the key of one more window.
func (p *Parser) windowsAndQualify() {
	for separator, hasWindows, hasQualify := "WINDOW", false, false; ; separator = "," {
		switch {
		case !hasWindows && p.Accept("window"):
			hasWindows = true
			p.emit(separator)
			p.passList(p.namedWindow)
		case !hasQualify && p.Accept("qualify"):
			hasQualify = true
			p.emit(separator)
			p.mark(nil)
			p.emit("AS (PARTITION BY")
			p.expr()
			p.emit(")")
		default:
			return
		}
	}
}

// atQualify tells a QUALIFY clause from an alias named qualify, which no expression follows.
func (p *Parser) atQualify() bool {
	if !p.Is("qualify") {
		return false
	}
	next := p.Peek(1)
	isCall := next.IsAny("left", "right") && p.Peek(2).Is("(")
	return !endsSelectItem(next) && !next.Is("using") && !p.atEmit(1) && (isCall || !p.atJoin(1))
}

// passBy hands keyword BY to TiDB, if keyword comes next.
func (p *Parser) passBy(keyword string) bool {
	if !p.pass(keyword) {
		return false
	}
	p.Require(p.pass("by"))
	return true
}

func endsSelectItem(token lexer.Token) bool {
	return token.Kind == lexer.End || token.IsAny(",", ")", ";", "from", "into", "where", "group", "having",
		"window", "union", "intersect", "except", "order", "limit", "offset", "fetch", "for", "returning", "on", "with")
}

func (p *Parser) selectItem() {
	item := ast.SelectItem{Place: p.Place()}
	if p.Accept("*") {
		p.allColumns(item.Place)
		return
	}
	p.chain(outputChain)
	if p.Accept("as") || p.Token().IsBareLabel() && !p.atEmit(0) && !p.atQualify() {
		item.Alias = p.Label().Name
	}
	p.emit("AS")
	p.mark(item)
}

func (p *Parser) allColumns(at ast.Place) {
	p.mark(&ast.Star{Place: at})
	p.emit("AS")
	p.mark(ast.SelectItem{Place: at})
}

func (p *Parser) convertItems(fields []*tidb.SelectField) (items []ast.SelectItem) {
	for _, field := range fields {
		item := p.payload(field.AsName).(ast.SelectItem)
		item.Expr = p.convertExpr(field.Expr)
		items = append(items, item)
	}
	return items
}

func (p *Parser) convertSelect(head *term, distinctOn []tidb.ExprNode, parsed *tidb.SelectStmt) *ast.Select {
	node := &ast.Select{Place: head.at, Distinct: head.distinct, DistinctOn: p.convertExprs(distinctOn)}
	node.Items = p.convertItems(parsed.Fields.Fields[1:])
	node.From = p.convertFrom(head, parsed.From.TableRefs)
	node.Where = p.convertOptional(parsed.Where)
	if parsed.GroupBy != nil {
		for _, item := range parsed.GroupBy.Items {
			node.GroupBy = appendKeys(node.GroupBy, p.convertExpr(item.Expr))
		}
	}
	if parsed.Having != nil {
		node.Having = p.convertExpr(parsed.Having.Expr)
	}
	for i := range parsed.WindowSpecs {
		if spec := &parsed.WindowSpecs[i]; p.payload(spec.Name) == nil {
			node.Qualify = p.convertExpr(spec.PartitionBy.Items[0].Expr)
		} else {
			node.Windows = append(node.Windows, p.convertWindow(spec))
		}
	}
	return node
}
