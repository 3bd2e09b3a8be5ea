package plpgsql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/grammar"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// parser reads straight through: after an error its cursor shows only the end.
type parser struct {
	grammar.Parser
	result
}

// result is what a function says of its result, which decides what RETURN takes.
type result struct{ returnsSet, hasOutputs, void bool }

func newParser(text string, at sqlerr.Pos) *parser {
	return &parser{Parser: grammar.Parser{Cursor: lexer.NewCursor(text, at)}}
}

// parse reads a body whose first byte is at the given place.
func parse(text string, at sqlerr.Pos, r result) (*function, error) {
	p, f := newParser(text, at), new(function)
	p.result = r
	if p.Accept("#", "variable_conflict") {
		p.Refuse("#variable_conflict use_variable", "use_variable")
		f.prefersColumns = p.ExpectAny("error", "use_column") == "USE_COLUMN"
	}
	p.Refuse("this compiler option", "#")
	f.body = p.block(p.label())
	p.Accept(";")
	p.Require(p.Token().Kind == lexer.End)
	return f, p.Err()
}

func (p *parser) failAt(at ast.Node, code sqlerr.Code, format string, args ...any) {
	p.Fail(errorAt(at, code, format, args...))
}

func (p *parser) refuseRelations(what string) {
	p.Fail(sqlerr.Unsupported(p.Place().Pos, what+" in a function").
		WithHint("A plpgsql function only computes. Pass it what it needs as arguments."))
}

func (p *parser) expr() ast.Expr {
	first := p.Index()
	e := p.Expr()
	if p.Token().IsAny("from", "where") {
		return &ast.Subquery{Place: p.PlaceAt(first, 0), Query: p.restOfSelect(first, "then", "loop")}
	}
	return e
}

// exprAfter reads the given keyword and an expression, or returns nil.
func (p *parser) exprAfter(keyword string) ast.Expr {
	if p.Accept(keyword) {
		return p.expr()
	}
	return nil
}

func (p *parser) label() (name string) {
	if p.Accept("<<") {
		name = p.Label().Name
		p.Expect(">>")
	}
	return name
}

func (p *parser) endLabel(label string) {
	if !p.Token().IsName() {
		return
	}
	if end := p.Label(); label == "" {
		p.failAt(end, sqlerr.SyntaxError, "end label %q specified for unlabeled block", end.Name)
	} else if end.Name != label {
		p.failAt(end, sqlerr.SyntaxError, "end label %q differs from block's label %q", end.Name, label)
	}
}

func (p *parser) block(label string) *block {
	b := &block{label: label}
	for declares := p.Is("declare"); declares && p.Err() == nil && !p.Is("begin"); {
		if !p.Accept("declare") {
			b.declarations = append(b.declarations, p.declaration())
		}
	}
	p.Expect("begin")
	b.body = p.statements()
	if p.Accept("exception") {
		for p.Require(p.Is("when")); p.Accept("when"); {
			b.handlers = append(b.handlers, p.handler())
		}
	}
	b.end = p.Place()
	p.Expect("end")
	p.endLabel(label)
	return b
}

func (p *parser) declaration() declaration {
	d := declaration{name: p.Name()}
	if p.Accept("alias", "for") {
		d.aliasFor = new(p.reference())
		p.Expect(";")
		return d
	}
	d.constant = p.Accept("constant")
	past := 1 // a name, which may be qualified
	for p.Peek(past).Is(".") {
		past += 2
	}
	switch {
	case p.Token().IsAny("cursor", "scroll", "refcursor") || p.Is("no", "scroll"):
		p.refuseRelations("a cursor")
	case p.Peek(past).Is("%") && p.Peek(past+1).Is("rowtype"):
		d.rowOf = new(p.reference())
		p.Expect("%", "rowtype")
	case p.Peek(past).Is("%"):
		d.typeOf = new(p.reference())
		p.Expect("%", "type")
	case p.Accept("record"):
		d.record = true
	default:
		d.typ = p.Type()
	}
	if p.Accept("collate") {
		if collation := p.Label(); !slices.Contains([]string{"C", "POSIX", "default"}, collation.Name) {
			p.Fail(sqlerr.Unsupported(collation.Pos, `a collation other than "C"`))
		}
	}
	d.notNull = p.Accept("not", "null")
	if p.AcceptAny(":=", "=", "default") {
		d.value = p.expr()
	} else if d.notNull {
		p.failAt(d.name, sqlerr.NullValueNotAllowed, "variable %q must have a default value, since it's declared NOT NULL", d.name.Name)
	}
	p.Expect(";")
	return d
}

func (p *parser) reference() reference {
	r := reference{Place: p.Place()}
	if p.Token().Kind == lexer.Parameter {
		r.name = "$" + p.Next().Text
		return r
	}
	if r.name = p.Label().Name; p.Accept(".") {
		r.label, r.name = r.name, p.Label().Name
	}
	return r
}

func (p *parser) target() target {
	t := target{reference: p.reference()}
	for p.Token().IsAny("[", ".") {
		if p.Next().Is(".") {
			t.path = append(t.path, step{field: p.Label().Name})
			continue
		}
		if !p.Is(":") {
			t.path = append(t.path, step{index: p.expr()})
		}
		p.Refuse("assignment to a slice", ":")
		p.Expect("]")
	}
	return t
}

func (p *parser) statements() (list []statement) {
	p.Descend()
	defer p.Ascend()
	for p.Token().Kind != lexer.End && (p.atAssignment() || !p.Token().IsAny("end", "else", "elsif", "elseif", "when", "exception")) {
		if !p.Accept("null") {
			list = append(list, p.statement())
		}
		p.Expect(";")
	}
	return list
}

// atAssignment looks past the first word, because most keywords may also name variables.
func (p *parser) atAssignment() bool {
	return p.Token().Kind == lexer.Parameter || p.Token().IsName() && p.Peek(1).IsAny(":=", "=", "[", ".")
}

func (p *parser) statement() statement {
	at := p.Place()
	switch {
	case p.atAssignment():
		s := &assignment{target: p.target()}
		p.ExpectAny(":=", "=")
		s.value = p.expr()
		return s
	case p.Accept("if"):
		return p.ifStatement(at)
	case p.Accept("case"):
		return p.caseStatement(at)
	case p.Token().IsAny("exit", "continue"):
		s := &jump{Place: at, continues: p.Next().Is("continue")}
		if p.Token().IsName() {
			s.label = p.Label()
		}
		s.condition = p.exprAfter("when")
		return s
	case p.Accept("return"):
		return p.returnStatement(at)
	case p.Accept("raise"):
		return p.raise(at)
	case p.Accept("assert"):
		return &assertion{Place: at, condition: p.expr(), message: p.exprAfter(",")}
	case p.Token().IsAny("select", "perform", "with", "values", "execute"):
		return p.query()
	case p.Accept("get"):
		return p.diagnostics(at)
	case p.Token().IsAny("insert", "update", "delete", "merge", "truncate", "copy", "table", "open", "fetch", "move",
		"close", "call", "do", "commit", "rollback", "create", "alter", "drop", "set", "reset", "lock", "notify", "grant", "revoke", "analyze", "explain", "refresh"):
		p.refuseRelations(strings.ToUpper(p.Token().Text))
	}
	return p.labelled(p.label())
}

func (p *parser) returnStatement(at ast.Place) statement {
	switch {
	case !p.returnsSet:
		if p.Token().IsAny("next", "query") && !p.Peek(1).IsAny(";", "[", ".", "::") && p.Peek(1).Kind != lexer.Operator {
			p.failAt(at, sqlerr.DatatypeMismatch, "cannot use RETURN %s in a non-SETOF function", strings.ToUpper(p.Token().Text))
		}
		switch {
		case !p.hasOutputs && !p.void:
			return &returning{value: p.expr()}
		case p.Is(";"):
		case p.void:
			p.failAt(p.Place(), sqlerr.DatatypeMismatch, "RETURN cannot have a parameter in function returning void")
		default:
			p.failAt(p.Place(), sqlerr.DatatypeMismatch, "RETURN cannot have a parameter in function with OUT parameters")
		}
	case p.Accept("query"):
		return &returnQuery{Place: at, rows: p.queryUntil()}
	case p.Accept("next"):
		s := &returnNext{Place: at}
		if !p.Is(";") {
			s.value = p.expr()
		}
		return s
	case !p.Is(";"):
		p.Fail(errorAt(p.Place(), sqlerr.DatatypeMismatch, "RETURN cannot have a parameter in function returning set").
			WithHint("Use RETURN NEXT or RETURN QUERY."))
	}
	return &returning{}
}

func (p *parser) ifStatement(at ast.Place) statement {
	s := &choice{Place: at}
	for more := true; more; more = p.AcceptAny("elsif", "elseif") {
		s.arms = append(s.arms, p.arm(p.expr()))
	}
	if p.Accept("else") {
		s.otherwise = p.statements()
	}
	p.Expect("end", "if")
	return s
}

func (p *parser) arm(condition ast.Expr) arm {
	p.Expect("then")
	return arm{condition: condition, body: p.statements()}
}

func (p *parser) caseStatement(at ast.Place) statement {
	s := &choice{Place: at}
	if !p.Is("when") {
		s.operand = p.expr()
	}
	for p.Require(p.Is("when")); p.Accept("when"); {
		if s.operand == nil {
			s.arms = append(s.arms, p.arm(p.expr()))
			continue
		}
		in := &ast.In{Place: p.Place(), Operand: temporaryAt(p.Place())}
		p.List(func() { in.List = append(in.List, p.expr()) })
		s.arms = append(s.arms, p.arm(in))
	}
	if s.mustMatch = !p.Accept("else"); !s.mustMatch {
		s.otherwise = p.statements()
	}
	p.Expect("end", "case")
	return s
}

// labelled reads a statement that may have a label: a block or a loop.
func (p *parser) labelled(label string) statement {
	head := loop{Place: p.Place(), label: label}
	switch {
	case p.Is("loop"), p.Is("while"):
		return &whileLoop{condition: p.exprAfter("while"), loop: p.loopBody(head)}
	case p.Accept("for"):
		return p.forLoop(head)
	case p.Accept("foreach"):
		return p.foreachLoop(head)
	}
	return p.block(label)
}

func (p *parser) loopBody(l loop) loop {
	p.Expect("loop")
	l.body = p.statements()
	p.Expect("end", "loop")
	p.endLabel(l.label)
	return l
}

func (p *parser) forLoop(head loop) statement {
	targets := p.targets()
	if p.Expect("in"); !p.Peek(p.ahead("..", "loop")).Is("..") && (p.AtQuery() || p.Is("execute")) {
		return &queryLoop{targets: targets, rows: p.queryUntil("loop"), loop: p.loopBody(head)}
	}
	counter := targets[0]
	if len(targets) > 1 || counter.label != "" {
		p.failAt(counter, sqlerr.SyntaxError, "integer FOR loop must have only one target variable")
	}
	s := &forLoop{name: ast.Ident{Place: counter.Place, Name: counter.name}}
	s.reverse = p.Accept("reverse")
	s.from = p.expr()
	p.Expect("..")
	s.to, s.step = p.expr(), p.exprAfter("by")
	s.loop = p.loopBody(head)
	return s
}

func (p *parser) foreachLoop(head loop) statement {
	s := &foreachLoop{targets: p.targets()}
	if p.Accept("slice") {
		slice, err := strconv.Atoi(p.Token().Text)
		p.Require(err == nil)
		p.ExpectKind(lexer.Integer)
		s.slice = slice
	}
	p.Expect("in", "array")
	s.array = p.expr()
	s.loop = p.loopBody(head)
	return s
}
