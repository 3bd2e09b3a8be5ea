package parser

import (
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func (p *parser) createFunction(node *ast.CreateFunction) ast.Statement {
	outputs := p.argumentList(func(arg ast.FunctionArg) {
		if p.AcceptAny("default", "=") {
			arg.Default, arg.DefaultText = p.exprWithText()
		}
		node.Args = append(node.Args, arg)
	})
	seen := map[string]bool{}
	for p.Token().Kind == lexer.Word {
		at := p.Place()
		clause := p.functionClause(node)
		if seen[clause] {
			p.Fail(sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(at.Pos))
		}
		seen[clause] = true
	}
	p.Require(p.Is(";") || p.Token().Kind == lexer.End)
	p.TakeParams() // $1 in a body is the function's argument, not the statement's

	invalid := func(message, hint string) {
		p.Fail(sqlerr.New(sqlerr.InvalidFunctionDefinition, "%s", message).WithHint("%s", hint).At(node.Name.Pos))
	}
	inline := node.Body.Kind == ast.ReturnBody || node.Body.Atomic
	switch {
	case !seen["result"] && outputs == nil:
		invalid("function result type must be specified", "Add RETURNS and a type.")
	case !seen["body"]:
		invalid("no function body specified", "Add AS $$ ... $$, or RETURN and an expression.")
	case seen["rows"] && !node.ReturnsSet:
		p.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "ROWS is not applicable when function does not return a set").At(node.Name.Pos))
	case inline && seen["language"] && node.Language.Name != "sql":
		invalid("inline SQL function body only valid for language SQL", "Quote the body: AS $$ ... $$.")
	case seen["language"]:
	case inline:
		node.Language = ast.Ident{Place: node.Body.Place, Name: "sql"}
	case node.Body.Kind == ast.BlockBody:
		node.Language = ast.Ident{Place: node.Body.Place, Name: "plpgsql"}
	default:
		invalid("no language specified", "Add a clause such as LANGUAGE sql or LANGUAGE javascript.")
	}
	if outputs != nil {
		p.declareOutputs(node, outputs)
	}
	return node
}

// argumentList reads ([mode] [name] type, ...). It calls each after the type of every input, and returns the outputs.
func (p *parser) argumentList(each func(ast.FunctionArg)) (outputs []ast.FunctionArg) {
	if p.Expect("("); p.Accept(")") {
		return nil
	}
	p.List(func() {
		arg := ast.FunctionArg{Place: p.Place()}
		mode := p.argumentMode()
		if p.AtNamedType() || p.Peek(1).IsAny("in", "out", "inout", "variadic") {
			p.Require(p.Token().IsFunctionName())
			if arg.Name = p.Next().Text; mode == "" {
				mode = p.argumentMode()
			}
		}
		if arg.Type = p.Type(); mode == "out" || mode == "inout" {
			outputs = append(outputs, arg)
		}
		if mode != "out" {
			each(arg)
		}
	})
	p.Expect(")")
	return outputs
}

// argumentMode returns "in", "out", "inout", or "" if none is written.
func (p *parser) argumentMode() string {
	switch p.Refuse("the argument mode VARIADIC", "variadic"); {
	case p.Accept("in", "out"):
		return "inout"
	case p.Token().IsAny("in", "out", "inout"):
		return p.Next().Text
	}
	return ""
}

func (p *parser) exprWithText() (ast.Expr, string) {
	first := p.Index()
	expr := p.Expr()
	return expr, p.TextSince(first)
}

// functionClause reads one clause, and returns the name of what it sets.
func (p *parser) functionClause(node *ast.CreateFunction) string {
	switch {
	case p.Accept("returns", "null"):
		p.Expect("on", "null", "input")
		fallthrough
	case p.Accept("strict"):
		node.Strict = true
		return "strictness"
	case p.Accept("called"):
		p.Expect("on", "null", "input")
		return "strictness"
	case p.Accept("returns"):
		p.functionResult(node)
		return "result"
	case p.Accept("language"):
		p.Require(p.Token().IsName() || p.Token().Kind == lexer.String)
		node.Language = ast.Ident{Place: p.Place(), Name: strings.ToLower(p.Next().Text)}
		return "language"
	case p.Accept("immutable"):
		node.Volatility = ast.Immutable
		return "volatility"
	case p.Accept("stable"):
		node.Volatility = ast.Stable
		return "volatility"
	case p.Accept("volatile"):
		return "volatility"
	case p.Accept("parallel"): // every function is safe, since instances share nothing
		p.ExpectAny("safe", "restricted", "unsafe")
		return "parallel"
	case p.Accept("leakproof"), p.Accept("not", "leakproof"):
		return "leakproof"
	case p.Accept("security", "invoker"), p.Accept("external", "security", "invoker"):
		return "security"
	case p.Token().IsAny("cost", "rows"):
		return p.estimate()
	case p.Accept("with"):
		node.Options = p.options()
		return "options"
	case p.Token().IsAny("external", "security"):
		p.Refuse("SECURITY DEFINER")
	case p.Token().IsAny("set", "support", "transform", "window"):
		p.Refuse(strings.ToUpper(p.Token().Text) + " on a function")
	}
	node.Body = p.functionBody()
	return "body"
}

// estimate reads COST or ROWS, which are advice for a planner that has no use for it.
func (p *parser) estimate() (clause string) {
	clause, at := p.Next().Text, p.Place()
	negative := p.Accept("-")
	p.Require(p.Token().Kind == lexer.Integer || p.Token().Kind == lexer.Decimal)
	if value, _ := strconv.ParseFloat(p.Next().Text, 64); negative || value == 0 {
		p.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "%s must be positive", strings.ToUpper(clause)).At(at.Pos))
	}
	return clause
}

func (p *parser) functionResult(node *ast.CreateFunction) {
	if p.Accept("table") {
		p.Expect("(")
		node.ReturnsSet, node.ReturnsTable = true, p.Fields()
		p.Expect(")")
		return
	}
	node.ReturnsSet = p.Accept("setof")
	node.Returns = p.Type()
}

func (p *parser) functionBody() ast.FunctionBody {
	switch {
	case p.Accept("begin", "atomic"):
		return p.atomicBody()
	case p.Accept("return"):
		body := ast.FunctionBody{Place: p.Place(), Kind: ast.ReturnBody}
		body.Expr, body.Text = p.exprWithText()
		return body
	case p.Is("as", "begin"):
		return p.blockBody()
	case p.Accept("using"):
		if p.ExpectAny("file", "base64") == "FILE" {
			return p.stringBody(ast.FileBody)
		}
		return p.stringBody(ast.Base64Body)
	}
	p.Expect("as")
	return p.stringBody(ast.QuotedBody)
}

func (p *parser) stringBody(kind ast.BodyKind) ast.FunctionBody {
	token := p.Index()
	text := p.ExpectKind(lexer.String)
	written := p.TextSince(token)
	opening := len(lexer.DollarTag(written))
	if opening == 0 {
		opening = strings.IndexByte(written, '\'') + 1
	}
	return ast.FunctionBody{Place: p.PlaceAt(token, opening), Kind: kind, Text: text}
}

// atomicBody reads what follows BEGIN ATOMIC: one query or RETURN, and END.
func (p *parser) atomicBody() (body ast.FunctionBody) {
	if p.Is("return") {
		body = p.functionBody()
	} else {
		first := p.Index()
		body = ast.FunctionBody{Place: p.Place(), Kind: ast.QuotedBody}
		p.Query()
		body.Text = p.TextSince(first)
	}
	if p.Expect(";"); !p.Accept("end") {
		p.Refuse("more than one statement in BEGIN ATOMIC")
	}
	body.Atomic = true
	return body
}

// blockBody reads AS BEGIN ... END without parsing what is inside.
func (p *parser) blockBody() ast.FunctionBody {
	var block blockTracker
	block.see(p.Next().Text)
	body, first := ast.FunctionBody{Place: p.Place(), Kind: ast.BlockBody}, p.Index()
	for block.see(p.Next().Text); p.Err() == nil && (block.inside() || p.Is("if")); {
		p.Require(p.Token().Kind != lexer.End && p.Token().Kind != lexer.Invalid)
		if token := p.Next(); token.Is(token.Text) {
			block.see(token.Text)
		} else {
			block.see("")
		}
	}
	body.Text = p.TextSince(first)
	return body
}
