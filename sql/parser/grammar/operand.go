package grammar

import (
	"slices"
	"strconv"

	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// MaxParams is the highest parameter number, as in PostgreSQL's protocol.
const MaxParams = 65535

// Constant reads a string, an unsigned number, TRUE, FALSE or NULL. If none comes next, it returns nil.
func (p *Parser) Constant() *ast.Literal {
	at, token := p.Place(), p.Token()
	kind, text := ast.StringLiteral, token.Text
	switch {
	case token.Kind == lexer.Integer:
		kind = ast.IntegerLiteral
	case token.Kind == lexer.Decimal:
		kind = ast.DecimalLiteral
	case token.IsAny("true", "false"):
		kind = ast.BoolLiteral
	case token.Is("null"):
		kind, text = ast.NullLiteral, ""
	case token.Kind != lexer.String:
		return nil
	}
	p.Next()
	return &ast.Literal{Place: at, Kind: kind, Text: text}
}

// SignedNumber reads a number with an optional sign.
func (p *Parser) SignedNumber() *ast.Literal {
	at := p.Place()
	negative := !p.Accept("+") && p.Accept("-")
	if p.Require(p.Token().IsNumber()); p.Err() != nil {
		return &ast.Literal{}
	}
	number := p.Constant()
	if number.Place = at; negative {
		number.Text = negate(number.Text)
	}
	return number
}

func (p *Parser) operand() {
	if constant := p.Constant(); constant != nil {
		p.mark(constant)
		return
	}
	switch at, token := p.Place(), p.Token(); {
	case token.Kind == lexer.Parameter || token.Is("?"):
		p.mark(p.parameter())
		p.indirection()
	case p.atSubquery():
		p.subqueryOperand(at, ast.ScalarSubquery)
		p.indirection()
	case token.Is("("):
		p.group()
		p.indirection()
	case token.Is("default"):
		p.Fail(misplacedDefault(at))
	case token.Is("case"):
		p.caseExpr()
	case p.Accept("array"):
		if p.Is("(") {
			p.subqueryOperand(at, ast.ArraySubquery)
		} else {
			p.array(at)
		}
		p.subscripts()
	case p.Accept("map", "{"):
		p.mapEntries(at)
		p.indirection()
	case p.Is("exists", "("):
		p.Next()
		p.subqueryOperand(at, ast.ExistsSubquery)
	case p.Accept("row", "("):
		p.compose(func(fields []ast.Expr) ast.Expr { return &ast.Row{Place: at, Fields: fields} }, func() { p.argsUntil(")") })
	case p.atTypedLiteral():
		p.mark(p.typedLiteral())
	case p.keywordCall():
		p.subscripts()
	case p.Is("aggregate", ":") && p.Peek(3).Is("(") && p.Accept("aggregate", ":"):
		p.call(overAllRows)
	case p.atCall():
		p.call(func(node *ast.Call) ast.Expr { return node })
		p.subscripts()
	default:
		p.column()
	}
}

// compose emits an operand that is built from the expressions that parts rewrites.
func (p *Parser) compose(build func([]ast.Expr) ast.Expr, parts func()) {
	p.markCall(operandBuilder(func(args []tidb.ExprNode) ast.Expr { return build(p.convertExprs(args)) }), parts)
}

func (p *Parser) parenthesised(inside func()) {
	p.Expect("(")
	inside()
	p.Expect(")")
}

// exprList rewrites (a, b, ...) as arguments.
func (p *Parser) exprList() { p.parenthesised(func() { p.List(p.arg) }) }

// argsUntil rewrites a list that may be empty, and consumes its closing bracket.
func (p *Parser) argsUntil(closer string) {
	if !p.Is(closer) {
		p.List(p.arg)
	}
	p.Expect(closer)
}

// group rewrites an expression in parentheses, or a row.
func (p *Parser) group() {
	at := p.Place()
	p.compose(func(fields []ast.Expr) ast.Expr {
		if len(fields) == 1 {
			return fields[0]
		}
		return &ast.Row{Place: at, Fields: fields}
	}, p.exprList)
}

func (p *Parser) parameter() *ast.Param {
	param, token := &ast.Param{Place: p.Place()}, p.Token()
	anonymous := token.Kind != lexer.Parameter
	if p.params > 0 && anonymous != p.anonymous {
		p.Fail(sqlerr.New(sqlerr.SyntaxError, "cannot mix ? and $n parameters in one statement"))
	}
	if anonymous {
		p.questions++
		param.Number = p.questions
	} else {
		param.Number, _ = strconv.Atoi(token.Text) // saturates
	}
	if param.Number < 1 || param.Number > MaxParams {
		p.Fail(sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", param.Number).
			WithHint("Parameters are numbered from 1 to %d.", MaxParams))
	}
	p.Next()
	p.params, p.anonymous = max(p.params, param.Number), anonymous
	return param
}

func (p *Parser) column() {
	at := p.Place()
	p.Require(p.Token().IsName())
	parts := []string{p.Next().Text}
	for p.Accept(".") {
		if p.Accept("*") {
			p.mark(&ast.Star{Place: at, Qualifier: parts})
			return
		}
		parts = append(parts, p.Label().Name)
	}
	p.mark(&ast.ColumnRef{Place: at, Parts: parts})
	p.indirection()
}

// indirection rewrites the subscripts and field names after an operand.
func (p *Parser) indirection() {
	for {
		switch at := p.Place(); {
		case p.Accept("["):
			p.subscript(at)
		case p.Accept("."):
			field := "*"
			if !p.Accept(field) {
				field = p.Label().Name
			}
			p.link(operator{fixity: postfix, precedence: castPrecedence, build: func(o operands) ast.Expr {
				return &ast.FieldAccess{Place: at, Operand: o.left, Field: field}
			}}, nil)
		default:
			return
		}
	}
}

// subscripts allows f(x)[1], as Flink and RisingWave do. PostgreSQL wants parentheses around the call.
func (p *Parser) subscripts() {
	if p.Is("[") {
		p.indirection()
	}
}

func (p *Parser) subscript(at ast.Place) {
	node := &ast.Subscript{Place: at}
	var bounds []*ast.Expr
	p.link(operator{fixity: postfix, precedence: castPrecedence, build: func(o operands) ast.Expr {
		node.Operand = o.left
		for i, bound := range bounds {
			*bound = p.convertExpr(o.inner[i])
		}
		return node
	}}, func() {
		if !p.Is(":") {
			bounds = append(bounds, &node.Index)
			p.arg()
		}
		if node.Slice = p.Accept(":"); node.Slice && !p.Is("]") {
			bounds = append(bounds, &node.Upper)
			p.arg()
		}
		p.Expect("]")
	})
}

// array rewrites [...], whose elements are all expressions or all bracketed in their turn.
func (p *Parser) array(at ast.Place) {
	p.Descend()
	defer p.Ascend()
	p.Expect("[")
	p.compose(func(elements []ast.Expr) ast.Expr { return &ast.Array{Place: at, Elements: elements} }, func() {
		if !p.Is("[") {
			p.argsUntil("]")
			return
		}
		p.passList(func() { p.array(p.Place()) })
		p.Expect("]")
	})
}

// mapEntries rewrites what follows MAP {.
func (p *Parser) mapEntries(at ast.Place) {
	p.compose(func(parts []ast.Expr) ast.Expr {
		node := &ast.Map{Place: at}
		for entry := range slices.Chunk(parts, 2) {
			node.Keys, node.Values = append(node.Keys, entry[0]), append(node.Values, entry[1])
		}
		return node
	}, func() {
		if !p.Is("}") {
			p.List(func() { p.arg(); p.Expect(":"); p.arg() })
		}
		p.Expect("}")
	})
}

func (p *Parser) subqueryOperand(at ast.Place, kind ast.SubqueryKind) {
	p.markCall(operandBuilder(func(args []tidb.ExprNode) ast.Expr {
		return &ast.Subquery{Place: at, Kind: kind, Query: p.convertSubquery(args[0])}
	}), p.subquery)
}

func (p *Parser) caseExpr() {
	node := &ast.Case{Place: p.Place()}
	p.markCall(operandBuilder(func(args []tidb.ExprNode) ast.Expr {
		parsed := args[0].(*tidb.CaseExpr)
		node.Operand = p.convertOptional(parsed.Value)
		for i, when := range parsed.WhenClauses {
			node.Whens[i].Condition, node.Whens[i].Result = p.convertExpr(when.Expr), p.convertExpr(when.Result)
		}
		node.Else = p.convertOptional(parsed.ElseClause)
		return node
	}), func() {
		if p.pass("case"); !p.Is("when") {
			p.expr()
		}
		for {
			if p.Is("when") {
				node.Whens = append(node.Whens, ast.When{Place: p.Place()})
			}
			if !p.pass("when", "then", "else") {
				break
			}
			p.expr()
		}
		p.Require(p.pass("end"))
	})
}
