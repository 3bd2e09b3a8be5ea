package grammar

import (
	"strings"

	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func (p *Parser) from(head *term) {
	for p.joinedTable(head); p.Is(","); p.joinedTable(head) {
		head.joins = append(head.joins, &ast.Join{Place: p.Place()})
		p.pass(",")
	}
}

// table rewrites a FROM item. If that is a join in parentheses, it returns the join.
func (p *Parser) table(head *term) *ast.Join {
	at := p.Place()
	lateral := p.Accept("lateral")
	p.Refuse("ROWS FROM", "rows", "from", "(")
	switch {
	case p.atSubquery() || lateral && p.Is("("):
		node := &ast.DerivedTable{Place: at, Lateral: lateral}
		p.markTable(node, func() { p.subquery(); p.aliasAndTime(&node.Alias) })
	case p.Is("("):
		return p.parenthesisedJoin(head)
	case p.Accept("table", "("):
		p.tableFunction(true)
	case lateral || p.atCall():
		p.tableFunction(false)
	case p.Token().Kind == lexer.String:
		p.mark(p.aliasedFile())
	default:
		p.Accept("only") // no table has descendants to leave out
		node := &ast.TableRef{Place: at, Name: p.ObjectName()}
		if node.Alias = p.alias(); p.Is("for", "system_time") {
			p.markTable(node, func() { p.aliasAndTime(&node.Alias) })
		} else {
			p.mark(node)
		}
		p.Refuse("TABLESAMPLE", "tablesample")
	}
	return nil
}

// FileRef reads a path and its options.
func (p *Parser) FileRef() *ast.FileRef {
	node := &ast.FileRef{Place: p.Place(), Path: p.Next().Text}
	p.fileOptions(node)
	return node
}

func (p *Parser) fileOptions(node *ast.FileRef) {
	if node.Options == nil && p.Is("with", "(") && !p.namesConnector() {
		p.Next()
		node.Options = p.Options()
	}
}

// namesConnector reports whether the options ahead have a connector, which makes them those of a sink whose query ends here.
func (p *Parser) namesConnector() bool {
	for ahead := 1; p.Peek(ahead).Kind != lexer.End && !p.Peek(ahead).Is(")"); ahead++ {
		if p.Peek(ahead).IsAny("(", ",") && p.Peek(ahead+1).Is("connector") {
			return true
		}
	}
	return false
}

// aliasedFile reads a path, with its options on either side of its alias.
func (p *Parser) aliasedFile() *ast.FileRef {
	node := p.FileRef()
	if node.Alias = p.alias(); node.Alias.Name != "" {
		p.fileOptions(node)
	}
	return node
}

// markTable emits a FROM item that has parts, as a derived table whose one row holds them.
func (p *Parser) markTable(node ast.TableExpr, parts func()) {
	p.emit("(VALUES ROW(")
	parts()
	p.emit("))")
	p.mark(node)
}

// aliasAndTime reads an alias on either side of FOR SYSTEM_TIME, whose time it rewrites as an argument.
func (p *Parser) aliasAndTime(alias *ast.Alias) {
	if alias.Name == "" {
		*alias = p.alias()
	}
	if p.Accept("for", "system_time") {
		p.Expect("as", "of")
		if p.arg(); alias.Name == "" {
			*alias = p.alias()
		}
	}
}

func (p *Parser) atAlias() bool {
	return p.Is("as") || p.Token().IsName() && !p.atEmit(0) && !p.atJoin(0) && !p.atQualify()
}

func (p *Parser) alias() ast.Alias {
	if !p.atAlias() {
		return ast.Alias{}
	}
	p.Accept("as")
	alias := ast.Alias{Place: p.Place(), Name: p.Name().Name}
	if p.Is("(") {
		if p.Peek(1).IsName() && p.Peek(2).IsFunctionName() {
			p.Refuse("a column definition list")
		}
		alias.Columns = p.Names()
	}
	return alias
}

// tableFunction rewrites a call in FROM. If wrapped, it is inside Flink's TABLE(...).
func (p *Parser) tableFunction(wrapped bool) {
	if p.Require(p.atCall()); !p.Token().IsName() && !p.Peek(1).Is("(") {
		p.Next()
		p.Require(false)
	}
	name := p.ObjectName()
	closeCall := func() {
		if p.Expect(")"); wrapped {
			p.Expect(")")
		}
	}
	p.Expect("(")
	switch name.String() {
	case "tumble", "hop", "session", "cumulate":
		node := &ast.TimeWindow{Place: name.Place, Kind: name.Name}
		p.markTable(node, func() { p.timeWindow(node) })
		closeCall()
		p.Refuse("WITH ORDINALITY on a time window", "with", "ordinality")
		node.Alias = p.alias()
	default:
		node := &ast.TableFunction{Place: name.Place, Name: name}
		p.markTable(node, func() {
			if arity := 0; !p.Is(")") {
				p.List(func() { p.argumentName(&node.ArgNames, arity); arity++; p.functionArg() })
			}
		})
		closeCall()
		node.WithOrdinality = p.Accept("with", "ordinality")
		node.Alias = p.alias()
	}
}

// timeWindow rewrites the arguments of TUMBLE and its kin. It leaves the keys
// of PARTITION BY in node.Args, for the other arguments to be put before them.
func (p *Parser) timeWindow(node *ast.TimeWindow) {
	p.windowParameter(node, 0)
	p.Accept("table")
	switch at := p.Place(); {
	case p.Is("("):
		node.Input = &ast.DerivedTable{Place: at}
		p.subquery()
	case p.Token().Kind == lexer.String:
		node.Input = p.FileRef()
	default:
		node.Input = &ast.TableRef{Place: at, Name: p.ObjectName()}
	}
	if p.Is("partition", "by") {
		if node.Kind != "session" {
			p.Refuse("PARTITION BY in " + strings.ToUpper(node.Kind))
		}
		node.Args = p.sessionKeys()
	}
	p.Expect(",")
	p.windowParameter(node, 1)
	described := p.Accept("descriptor", "(")
	if node.Time = p.columnName(); described {
		p.Expect(")")
	}
	p.Require(node.Args == nil || p.Is(","))
	for index := 2; p.Accept(","); index++ {
		p.windowParameter(node, index)
		p.functionArg()
	}
}

// windowParameter consumes Flink's name for the argument at index, if it is given.
func (p *Parser) windowParameter(node *ast.TimeWindow, index int) {
	if !p.Token().IsLabel() || !p.Peek(1).Is("=>") {
		return
	}
	names := []string{"data", "timecol"}
	switch node.Kind {
	case "tumble":
		names = append(names, "size", "offset")
	case "hop":
		names = append(names, "slide", "size", "offset")
	case "cumulate":
		names = append(names, "step", "size", "offset")
	default:
		names = append(names, "gap")
	}
	if index >= len(names) || !strings.EqualFold(p.Token().Text, names[index]) {
		p.Fail(sqlerr.New(sqlerr.SyntaxError, `argument %d of %s is not named "%s"`, index+1, strings.ToUpper(node.Kind), p.Token().Text).
			WithHint("The arguments are, in order: %s.", strings.Join(names, ", ")))
	}
	p.Next()
	p.Next()
}

// sessionKeys reads PARTITION BY. Without parentheses, its columns run up to DESCRIPTOR.
func (p *Parser) sessionKeys() (keys []ast.Expr) {
	key := func() { keys = append(keys, p.columnName()) }
	if p.Expect("partition", "by"); p.Is("(") {
		p.parenthesised(func() { p.List(key) })
		return keys
	}
	for key(); !p.Is(",", "descriptor", "(") && p.Accept(","); {
		key()
	}
	return keys
}

func (p *Parser) columnName() *ast.ColumnRef {
	node := &ast.ColumnRef{Place: p.Place(), Parts: []string{p.Name().Name}}
	for p.Accept(".") {
		node.Parts = append(node.Parts, p.Label().Name)
	}
	return node
}

func (p *Parser) convertTable(source *tidb.TableSource) ast.TableExpr {
	if name, ok := source.Source.(*tidb.TableName); ok {
		table, _ := p.payload(name.Name).(ast.TableExpr) // nil stands for no FROM clause
		return table
	}
	table := p.payload(source.AsName).(ast.TableExpr)
	args := source.Source.(*tidb.SelectStmt).Lists[0].Values
	switch table := table.(type) {
	case *ast.TableRef:
		table.AsOf = p.convertExpr(args[0])
	case *ast.DerivedTable:
		if table.Query = p.convertSubquery(args[0]); len(args) > 1 {
			table.AsOf = p.convertExpr(args[1])
		}
	case *ast.TableFunction:
		table.Args = p.convertExprs(args)
	case *ast.TimeWindow:
		if input, ok := table.Input.(*ast.DerivedTable); ok {
			input.Query, args = p.convertSubquery(args[0]), args[1:]
		}
		table.Args = append(p.convertExprs(args), table.Args...)
	}
	return table
}
