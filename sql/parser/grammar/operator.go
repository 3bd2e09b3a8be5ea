package grammar

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
)

// chainKind tells which words end a chain instead of continuing it.
type chainKind uint8

const (
	fullChain      chainKind = iota
	symbolicChain            // before the AND of BETWEEN and the IN of POSITION: no operator that is a word
	outputChain              // a select item, which BETWEEN or ESCAPE may follow as its name
	substringChain           // an argument of SUBSTRING, where SIMILAR and ESCAPE are separators
)

func (p *Parser) expr() { p.chain(fullChain) }

// chain rewrites an expression as its operands and operators in the order
// written, all joined by the same TiDB operator.
func (p *Parser) chain(kind chainKind) {
	p.Descend()
	defer p.Ascend()
	for {
		for p.prefixOperator(kind) {
			p.emit("|")
		}
		p.operand()
		last, found := p.operatorAfterOperand(kind)
		for found && last == postfix {
			last, found = p.operatorAfterOperand(kind)
		}
		if !found {
			return
		}
		p.emit("|")
	}
}

// link emits an operator that follows an operand. If inner is not nil, it
// rewrites what the operator encloses.
func (p *Parser) link(op operator, inner func()) (fixity, bool) {
	p.emit("|")
	if inner == nil {
		p.mark(&op)
	} else {
		p.markCall(&op, inner)
	}
	return op.fixity, true
}

func (p *Parser) prefixOperator(kind chainKind) bool {
	at, token := p.Place(), p.Token()
	name, level := token.Text, otherPrecedence
	switch {
	case kind != symbolicChain && p.Accept("not"):
		name, level = ast.Not, notPrecedence
	case p.AcceptAny("+", "-"):
		level = signPrecedence
	case p.Is("operator", "("):
		name = p.namedOperator()
	case token.Kind == lexer.Operator && name != "?" && symbolPrecedence(name) == otherPrecedence:
		p.Next()
	default:
		return false
	}
	p.mark(&operator{fixity: prefix, precedence: level, build: func(o operands) ast.Expr {
		if number, ok := o.right.(*ast.Literal); ok && name == "-" &&
			(number.Kind == ast.IntegerLiteral || number.Kind == ast.DecimalLiteral) {
			return &ast.Literal{Place: at, Kind: number.Kind, Text: negate(number.Text)}
		}
		return &ast.Unary{Place: at, Op: name, Operand: o.right}
	}})
	return true
}

func negate(number string) string {
	if positive, ok := strings.CutPrefix(number, "-"); ok {
		return positive
	}
	return "-" + number
}

// namedOperator reads OPERATOR(pg_catalog.+).
func (p *Parser) namedOperator() string {
	p.Expect("operator", "(")
	p.Accept("pg_catalog", ".")
	name := p.symbol()
	p.Expect(")")
	return name
}

// symbol reads an infix operator. The lexer keeps every ? apart, so this puts ?| and @? together again.
func (p *Parser) symbol() string {
	first, second := p.Token(), p.Peek(1)
	name := p.ExpectKind(lexer.Operator)
	if first.End == second.Start && (name == "?" && second.IsAny("|", "&", "#", "-", "-|", "||") || name == "@" && second.Is("?")) {
		name += p.Next().Text
	}
	return name
}

// operatorAfterOperand rewrites an infix or postfix operator, if one comes next.
func (p *Parser) operatorAfterOperand(kind chainKind) (last fixity, found bool) {
	at, token := p.Place(), p.Token()
	op := operator{fixity: infix, token: p.Index()}
	switch {
	case token.Kind == lexer.Operator:
		name := p.symbol()
		op.precedence = symbolPrecedence(name)
		return p.binary(op, at, name, kind)
	case p.Is("operator", "("):
		op.precedence = otherPrecedence
		return p.binary(op, at, p.namedOperator(), kind)
	case p.Accept("::"):
		target := p.Type()
		op.fixity, op.precedence = postfix, castPrecedence
		op.build = func(o operands) ast.Expr { return &ast.Cast{Place: at, Operand: o.left, Type: target} }
		return p.link(op, nil)
	case p.Accept("is"):
		return p.is(op, at, kind)
	case token.Kind != lexer.Word, kind == symbolicChain,
		kind == outputChain && token.IsName() && endsSelectItem(p.Peek(1)),
		kind == substringChain && token.IsAny("similar", "escape") && !p.Peek(1).Is("to"):
		return 0, false
	}
	return p.wordOperator(op, at)
}

func (p *Parser) wordOperator(op operator, at ast.Place) (last fixity, found bool) {
	p.Refuse("OVERLAPS", "overlaps")
	switch word := p.Token().Text; {
	case p.Accept("or"):
		op.precedence, op.build = orPrecedence, logical(at, ast.Or)
	case p.Accept("and"):
		op.precedence, op.build = andPrecedence, logical(at, ast.And)
	case p.AcceptAny("isnull", "notnull"):
		op.fixity, op.precedence, op.build = postfix, isPrecedence, test(at, word == "notnull", "NULL")
	case p.Accept("escape"):
		op.fixity = escape
	case p.Accept("at", "time"):
		p.Expect("zone")
		op.precedence = timeZonePrecedence
		op.build = func(o operands) ast.Expr { return builtin(at, "timezone", o.right, o.left) }
	case p.Accept("collate"):
		p.Require(p.Accept("pg_catalog", ".") || p.Token().IsName())
		collation := p.Label().Name
		op.fixity, op.precedence = postfix, collatePrecedence
		op.build = func(o operands) ast.Expr { return &ast.Collate{Place: at, Operand: o.left, Collation: collation} }
	default:
		return p.negatable(op, at)
	}
	return p.link(op, nil)
}

// negatable rewrites the operators that NOT may precede.
func (p *Parser) negatable(op operator, at ast.Place) (last fixity, found bool) {
	not := p.Peek(1).IsAny("in", "between", "like", "ilike", "similar") && p.Accept("not")
	op.precedence = patternPrecedence
	switch {
	case p.Accept("in"):
		return p.in(op, at, not)
	case p.Accept("between"):
		symmetric := !p.Accept("asymmetric") && p.Accept("symmetric")
		op.build = func(o operands) ast.Expr {
			return &ast.Between{Place: at, Operand: o.left, Low: p.convertExpr(o.inner[0]), High: o.right, Not: not, Symmetric: symmetric}
		}
		return p.link(op, func() {
			p.chain(symbolicChain)
			p.Expect("and")
		})
	case p.Accept("like"):
		return p.match(op, at, not, "~~")
	case p.Accept("ilike"):
		return p.match(op, at, not, "~~*")
	case p.Accept("similar"):
		p.Expect("to")
		return p.match(op, at, not, similarTo)
	}
	return 0, false
}

// similarTo is the operator that SIMILAR TO becomes, once its pattern is translated.
const similarTo = "~"

func (p *Parser) match(op operator, at ast.Place, not bool, name string) (last fixity, found bool) {
	similar, translate := name == similarTo, "like_escape"
	if not {
		name = "!" + name
	}
	if similar {
		translate = "similar_to_escape"
	} else if p.atQuantifier() {
		return p.quantified(op, at, name)
	}
	op.escapable = true
	op.build = func(o operands) ast.Expr {
		pattern := o.right
		if o.pattern != nil {
			pattern = builtin(at, translate, o.pattern, o.right)
		} else if similar {
			pattern = builtin(at, translate, o.right)
		}
		return &ast.Binary{Place: at, Op: name, Left: o.left, Right: pattern}
	}
	return p.link(op, nil)
}

func (p *Parser) binary(op operator, at ast.Place, name string, kind chainKind) (last fixity, found bool) {
	if kind != symbolicChain && p.atQuantifier() {
		return p.quantified(op, at, name)
	}
	op.build = binary(at, name)
	return p.link(op, nil)
}

func (p *Parser) atQuantifier() bool { return p.Token().IsAny("any", "some", "all") }

func (p *Parser) quantified(op operator, at ast.Place, name string) (last fixity, found bool) {
	node := &ast.Quantified{Place: at, Op: name, All: p.Next().Is("all")}
	isQuery := p.atSubquery()
	op.fixity = postfix
	op.build = func(o operands) ast.Expr {
		if node.Left = o.left; isQuery {
			node.Query = p.convertSubquery(o.inner[0])
		} else {
			node.Array = p.convertExpr(o.inner[0])
		}
		return node
	}
	if isQuery {
		return p.link(op, p.subquery)
	}
	return p.link(op, func() { p.parenthesised(p.expr) })
}

func (p *Parser) in(op operator, at ast.Place, not bool) (last fixity, found bool) {
	op.fixity = postfix
	if p.atSubquery() {
		op.build = func(o operands) ast.Expr {
			return &ast.In{Place: at, Operand: o.left, Not: not, Query: p.convertSubquery(o.inner[0])}
		}
		return p.link(op, p.subquery)
	}
	var list []ast.Expr
	op.build = func(o operands) ast.Expr {
		p.fillCells(list, o.inner)
		return &ast.In{Place: at, Operand: o.left, Not: not, List: list}
	}
	return p.link(op, func() { p.parenthesised(func() { p.List(func() { list = append(list, p.cell()) }) }) })
}

// is rewrites what follows IS.
func (p *Parser) is(op operator, at ast.Place, kind chainKind) (last fixity, found bool) {
	not := p.Accept("not")
	op.precedence = isPrecedence
	if p.Accept("distinct") {
		p.Expect("from")
		if op.build = binary(at, ast.IsDistinctFrom); not {
			op.build = binary(at, ast.IsNotDistinctFrom)
		}
		return p.link(op, nil)
	}
	if word := p.Token(); word.IsAny("document", "json", "normalized", "nfc", "nfd", "nfkc", "nfkd") {
		p.Refuse("IS " + strings.ToUpper(word.Text))
	}
	p.Require(kind != symbolicChain)
	op.fixity, op.build = postfix, test(at, not, p.ExpectAny("null", "true", "false", "unknown"))
	return p.link(op, nil)
}

func binary(at ast.Place, name string) func(operands) ast.Expr {
	return func(o operands) ast.Expr { return &ast.Binary{Place: at, Op: name, Left: o.left, Right: o.right} }
}

func test(at ast.Place, not bool, what string) func(operands) ast.Expr {
	return func(o operands) ast.Expr { return &ast.Is{Place: at, Operand: o.left, Not: not, Test: what} }
}

func logical(at ast.Place, name string) func(operands) ast.Expr {
	return func(o operands) ast.Expr {
		if run, ok := o.left.(*ast.Logical); ok && run.Op == name {
			run.Operands = append(run.Operands, o.right)
			return run
		}
		return &ast.Logical{Place: at, Op: name, Operands: []ast.Expr{o.left, o.right}}
	}
}
