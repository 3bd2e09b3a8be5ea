package grammar

import (
	"slices"

	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// maxNamedArgs is the most arguments that a PostgreSQL function has.
const maxNamedArgs = 100

func builtin(at ast.Place, name string, args ...ast.Expr) ast.Expr {
	return &ast.Call{Place: at, Name: ast.ObjectName{Place: at, Name: name}, Args: args}
}

func (p *Parser) atCall() bool {
	if p.Peek(1).Is(".") {
		return p.Token().IsName() && p.Peek(2).IsLabel() && p.Peek(3).Is("(")
	}
	// A word such as LEFT can only start a call here, so any error is after it.
	return p.Token().IsFunctionName() && (p.Peek(1).Is("(") || !p.Token().IsName()) && !p.Is("values")
}

// overAllRows gives AGGREGATE:f(x) its meaning, which is f(array_agg(x)).
func overAllRows(call *ast.Call) ast.Expr {
	scalar := &ast.Call{Place: call.Place, Name: call.Name, Args: []ast.Expr{call}}
	call.Name = ast.ObjectName{Place: call.Place, Schema: "pg_catalog", Name: "array_agg"}
	return scalar
}

// call rewrites a function call, which stands for what meaning makes of it. Its sort keys, filter and window follow the arguments.
func (p *Parser) call(meaning func(*ast.Call) ast.Expr) {
	node := &ast.Call{Place: p.Place()}
	if p.Token().IsName() {
		node.Name = p.ObjectName()
	} else {
		node.Name = ast.ObjectName{Place: node.Place, Name: p.Next().Text}
	}
	var arity, keys int
	sorted := &node.OrderBy
	var filtered bool
	p.markCall(operandBuilder(func(args []tidb.ExprNode) ast.Expr {
		node.Args, args = p.convertExprs(args[:arity]), args[arity:]
		for _, key := range args[:keys] {
			*sorted = append(*sorted, p.convertSortKey(key))
		}
		if args = args[keys:]; filtered {
			node.Filter, args = p.convertExpr(args[0]), args[1:]
		}
		if len(args) > 0 {
			node.Over = p.convertWindow(&args[0].(*tidb.WindowFuncExpr).Spec)
		}
		return meaning(node)
	}), func() {
		p.Expect("(")
		if node.Star = p.Accept("*"); !node.Star && !p.Is(")") {
			node.Distinct = !p.Accept("all") && p.Accept("distinct")
			p.List(func() { p.argumentName(&node.ArgNames, arity); arity++; p.functionArg() })
			if p.nullTreatment(node); p.Is("order") {
				keys = p.sortArgs()
				p.nullTreatment(node)
			}
		}
		p.Expect(")")
		if p.nullTreatment(node); p.Is("within", "group") {
			sorted, keys = &node.WithinGroup, p.withinGroup(node, keys > 0)
		}
		if filtered = p.Accept("filter"); filtered {
			p.Expect("(", "where")
			p.arg()
			p.Expect(")")
		}
		if p.Accept("over") {
			p.nextArg()
			p.over()
		}
	})
}

// argumentName reads name =>, if it comes before the argument at index, and adds to names as ast.Call.ArgNames says.
func (p *Parser) argumentName(names *[]string, index int) {
	if !p.Token().IsFunctionName() || !p.Peek(1).IsAny("=>", ":=") {
		if *names != nil {
			p.Fail(sqlerr.New(sqlerr.SyntaxError, "positional argument cannot follow named argument"))
		}
		return
	}
	if *names == nil {
		*names = make([]string, index, index+1)
	}
	if name := p.Token().Text; slices.Contains(*names, name) {
		p.Fail(sqlerr.New(sqlerr.SyntaxError, `argument name "%s" used more than once`, name))
	} else if index >= maxNamedArgs {
		p.Fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "cannot pass more than %d arguments to a function by name", maxNamedArgs))
	}
	*names = append(*names, p.Next().Text)
	p.Next()
}

// nullTreatment reads IGNORE NULLS or RESPECT NULLS, if one comes next.
func (p *Parser) nullTreatment(node *ast.Call) {
	if p.Accept("ignore", "nulls") {
		node.IgnoreNulls = true
	} else if !node.IgnoreNulls {
		p.Accept("respect", "nulls")
	}
}

// sortArgs rewrites ORDER BY as further arguments, and returns their number.
func (p *Parser) sortArgs() (keys int) {
	p.Expect("order", "by")
	p.List(func() { keys++; p.nextArg(); p.sortKey() })
	return keys
}

func (p *Parser) withinGroup(node *ast.Call, sorted bool) (keys int) {
	if sorted {
		p.Fail(sqlerr.New(sqlerr.SyntaxError, "cannot use multiple ORDER BY clauses with WITHIN GROUP"))
	} else if node.Distinct {
		p.Fail(sqlerr.New(sqlerr.SyntaxError, "cannot use DISTINCT with WITHIN GROUP"))
	}
	p.Expect("within", "group")
	p.parenthesised(func() { keys = p.sortArgs() })
	return keys
}

func (p *Parser) functionArg() {
	p.Refuse("VARIADIC", "variadic")
	if p.Token().IsLabel() && p.Peek(1).IsAny("=>", ":=") {
		p.Refuse("passing an argument by name")
	}
	p.arg()
}

// keywordCall rewrites a function that has a syntax of its own, if one comes next.
func (p *Parser) keywordCall() bool {
	at, token := p.Place(), p.Token()
	call := func(args []ast.Expr) ast.Expr { return builtin(at, token.Text, args...) }
	switch {
	case token.IsAny("current_date", "current_user", "current_role", "current_catalog", "session_user", "user"),
		token.IsAny("current_time", "current_timestamp", "localtime", "localtimestamp", "current_schema") && !p.Peek(1).Is("("):
		p.Next()
		p.mark(call(nil))
	case token.IsAny("current_time", "current_timestamp", "localtime", "localtimestamp"):
		p.Next()
		p.compose(call, func() { p.parenthesised(func() { p.Require(p.Token().Kind == lexer.Integer); p.mark(p.Constant()) }) })
	case p.Accept("cast"):
		p.cast(at)
	case token.Kind != lexer.Word || !p.Peek(1).Is("("):
		return false
	case p.AcceptAny("coalesce", "greatest", "least"):
		p.compose(call, p.exprList)
	case p.Accept("nullif"):
		p.compose(call, func() { p.parenthesised(func() { p.arg(); p.Expect(","); p.arg() }) })
	case p.Accept("extract"):
		p.compose(call, func() { p.parenthesised(p.extractArgs) })
	case p.Accept("overlay"):
		p.compose(call, func() { p.parenthesised(p.overlayArgs) })
	case p.Accept("position"):
		p.position(at)
	case p.Accept("substring"):
		p.substring(at)
	case p.Accept("trim"):
		p.trim(at)
	default:
		return false
	}
	return true
}

func (p *Parser) cast(at ast.Place) {
	var target *ast.TypeName
	p.compose(func(args []ast.Expr) ast.Expr { return &ast.Cast{Place: at, Operand: args[0], Type: target} }, func() {
		p.Expect("(")
		p.arg()
		p.Expect("as")
		target = p.Type()
		p.Expect(")")
	})
}

func (p *Parser) extractArgs() {
	p.Require(p.Token().IsName() || p.Token().Kind == lexer.String)
	p.mark(&ast.Literal{Place: p.Place(), Kind: ast.StringLiteral, Text: p.Next().Text})
	p.Expect("from")
	p.arg()
}

func (p *Parser) overlayArgs() {
	if p.arg(); !p.Accept("placing") {
		p.moreArgs()
		return
	}
	p.arg()
	p.Expect("from")
	if p.arg(); p.Accept("for") {
		p.arg()
	}
}

func (p *Parser) moreArgs() {
	for p.Accept(",") {
		p.arg()
	}
}

func (p *Parser) position(at ast.Place) {
	p.compose(func(args []ast.Expr) ast.Expr { return builtin(at, "position", args[1], args[0]) }, func() {
		p.Expect("(")
		p.chain(symbolicChain)
		p.Expect("in")
		p.nextArg()
		p.chain(symbolicChain)
		p.Expect(")")
	})
}

func (p *Parser) substring(at ast.Place) {
	lengthFirst := false
	p.compose(func(args []ast.Expr) ast.Expr {
		if !lengthFirst {
			return builtin(at, "substring", args...)
		}
		if len(args) == 3 {
			return builtin(at, "substring", args[0], args[2], args[1])
		}
		// Without the cast, a quoted length would select the form that takes a pattern.
		length := &ast.Cast{Place: at, Operand: args[1], Type: &ast.TypeName{Place: at, Name: "integer"}}
		return builtin(at, "substring", args[0], &ast.Literal{Place: at, Kind: ast.IntegerLiteral, Text: "1"}, length)
	}, func() {
		p.Expect("(")
		p.chain(substringChain)
		lengthFirst = p.Is("for")
		switch {
		case p.AcceptAny("from", "for"):
			if p.arg(); lengthFirst && p.Accept("from") || !lengthFirst && p.Accept("for") {
				p.arg()
			}
		case p.Accept("similar"):
			p.nextArg()
			p.chain(substringChain)
			p.Expect("escape")
			p.arg()
		default:
			p.moreArgs()
		}
		p.Expect(")")
	})
}

func (p *Parser) trim(at ast.Place) {
	p.Expect("(")
	name, charactersFirst := "btrim", false
	switch {
	case p.Accept("leading"):
		name = "ltrim"
	case p.Accept("trailing"):
		name = "rtrim"
	default:
		p.Accept("both")
	}
	p.compose(func(args []ast.Expr) ast.Expr {
		if charactersFirst {
			args = append(args[1:], args[0])
		}
		return builtin(at, name, args...)
	}, func() {
		bare := p.Accept("from")
		p.arg()
		if charactersFirst = !bare && p.Accept("from"); charactersFirst {
			p.arg()
		}
		p.moreArgs()
		p.Expect(")")
	})
}
