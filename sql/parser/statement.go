package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// statement returns nil only after an error.
func (p *parser) statement() ast.Statement {
	switch {
	case p.Token().IsAny("select", "with", "values", "table", "("):
		return p.queryStatement()
	case p.Accept("insert"):
		return p.insert()
	case p.Accept("update"):
		return p.update()
	case p.Accept("delete"):
		return p.delete()
	case p.Accept("copy"):
		return p.copy()
	case p.Accept("truncate"):
		return p.truncate()
	case p.Token().IsAny("begin", "start"):
		return p.begin()
	case p.AcceptAny("commit", "end"):
		return p.finish(ast.Commit)
	case p.AcceptAny("rollback", "abort"):
		return p.finish(ast.Rollback)
	case p.Accept("savepoint"):
		return &ast.Transaction{Action: ast.Savepoint, Savepoint: p.Label().Name}
	case p.Accept("release"):
		return p.toSavepoint(ast.Release)
	case p.Accept("reset"):
		return &ast.Reset{Name: p.settingName()}
	case p.Accept("discard"):
		return p.discard()
	case p.Accept("deallocate"):
		return p.deallocate()
	case p.Accept("prepare"):
		return p.prepare()
	case p.Accept("execute"):
		return p.execute()
	case p.Accept("declare"):
		return p.declare()
	case p.Token().IsAny("fetch", "move"):
		return p.fetch(p.Next().Is("move"))
	case p.Accept("close"):
		return p.closeCursor()
	case p.Accept("explain"):
		return p.explain()
	case p.Is("create"):
		return p.create()
	case p.Is("drop"):
		return p.drop()
	case p.Is("alter"):
		return p.alter()
	case p.Accept("vacuum", "functions"):
		return p.vacuumFunctions()
	case p.Accept("vacuum", "iceberg"):
		return p.vacuumIceberg()
	case p.Accept("backup"):
		return p.backup()
	case p.Accept("show"):
		return p.show()
	case p.Accept("set"):
		return p.set()
	case p.Accept("describe"):
		return p.describe()
	case p.Accept("terminate"):
		return &ast.Terminate{ID: p.value()}
	case p.Accept("do"):
		return p.do()
	case p.Accept("flush"):
		return &ast.Flush{}
	}
	p.refuseStatement()
	return nil
}

// refuseStatement fails on a statement that Millrace lacks, naming it if it is one of SQL's.
func (p *parser) refuseStatement() {
	if verb := p.Token(); verb.IsAny("analyse", "analyze", "call", "checkpoint", "cluster", "comment",
		"grant", "import", "listen", "load", "lock", "merge",
		"notify", "reassign", "refresh", "reindex", "revoke", "security",
		"unlisten", "vacuum") {
		p.Refuse(strings.ToUpper(verb.Text))
	}
	p.Require(false)
}

// refuseObject fails on the kind of object that follows CREATE, ALTER or DROP.
func (p *parser) refuseObject(at ast.Place, verb string) {
	name := verb
	for p.Token().IsAny("constraint", "default", "event", "foreign", "global", "local", "materialized", "recursive",
		"temp", "temporary", "text", "unique", "unlogged") {
		name += " " + strings.ToUpper(p.Next().Text)
	}
	if kind := p.Token(); kind.IsAny("access", "aggregate", "cast", "collation", "conversion", "data", "database",
		"domain", "extension", "function", "group", "index", "language", "operator", "owned", "policy",
		"privileges", "procedure", "publication", "role", "routine", "rule", "schema", "search", "secret", "sequence",
		"server", "sink", "source", "statistics", "subscription", "system", "table", "tablespace", "transform",
		"trigger", "type", "user", "view") {
		p.Fail(sqlerr.Unsupported(at.Pos, name+" "+strings.ToUpper(kind.Text)))
	}
	p.Require(false)
}

func (p *parser) queryStatement() ast.Statement {
	node := &ast.QueryStatement{}
	node.Query, node.Emit = p.LiveQuery()
	return node
}

// objectKind reads the word for a kind of catalog entry, which follows verb.
func (p *parser) objectKind(at ast.Place, verb string) ast.ObjectKind {
	if p.Accept("materialized", "view") {
		return ast.MaterializedViewObject
	}
	if (verb == "DROP" || verb == "ALTER") && p.Accept("routine") {
		return ast.RoutineObject
	}
	if !p.Token().IsAny("aggregate", "function", "maintenance", "sink", "source", "table", "view") {
		p.refuseObject(at, verb)
	}
	return ast.ObjectKind(strings.ToUpper(p.Next().Text))
}

func (p *parser) drop() ast.Statement {
	at := p.Place()
	p.Expect("drop")
	node := &ast.Drop{Kind: p.objectKind(at, "DROP"), IfExists: p.Accept("if", "exists")}
	p.List(func() { node.Targets = append(node.Targets, p.objectTarget(node.Kind)) })
	node.Cascade = !p.Accept("restrict") && p.Accept("cascade")
	return node
}

// objectTarget reads an object's name, and a function's argument types if they are given.
func (p *parser) objectTarget(kind ast.ObjectKind) ast.DropTarget {
	target := ast.DropTarget{Place: p.Place(), Name: p.ObjectName()}
	if target.HasArgs = kind.IsRoutine() && p.Is("("); target.HasArgs && (kind != ast.AggregateObject || !p.Accept("(", "*", ")")) {
		p.argumentList(func(arg ast.FunctionArg) { target.Args = append(target.Args, arg.Type) })
	}
	return target
}

func (p *parser) show() ast.Statement {
	if at := p.Place(); p.Accept("create") {
		return &ast.ShowCreate{Kind: p.objectKind(at, "SHOW CREATE"), Name: p.ObjectName()}
	}
	return &ast.Show{Name: p.settingName()}
}

func (p *parser) settingName() ast.Ident {
	switch at := p.Place(); {
	case p.Accept("time", "zone"):
		return ast.Ident{Place: at, Name: "timezone"}
	case p.Accept("materialized", "views"):
		return ast.Ident{Place: at, Name: "materialized views"}
	case p.Accept("transaction", "isolation", "level"):
		return ast.Ident{Place: at, Name: "transaction_isolation"}
	}
	name := p.dottedName()
	name.Name = strings.ToLower(name.Name)
	return name
}

func (p *parser) dottedName() ast.Ident {
	name := p.Label()
	parts := []string{name.Name}
	for p.Accept(".") {
		parts = append(parts, p.Label().Name)
	}
	name.Name = strings.Join(parts, ".")
	return name
}

func (p *parser) set() ast.Statement {
	local := false
	if !p.Peek(1).IsAny("=", "to", ".") {
		local = !p.Accept("session") && p.Accept("local")
		if isDefault := p.Accept("characteristics", "as", "transaction"); isDefault || p.Accept("transaction") {
			return p.setTransaction(isDefault)
		}
		if at := p.Place(); p.Accept("names") {
			return &ast.Set{Name: ast.Ident{Place: at, Name: "client_encoding"}, Value: new(p.value()), Local: local}
		}
		if word := p.Token(); word.IsAny("authorization", "role", "constraints") {
			p.Refuse("SET " + strings.ToUpper(word.Text))
		}
	}
	isZone := p.Is("time", "zone")
	node := &ast.Set{Name: p.settingName(), Local: local}
	if isZone {
		p.Refuse("an interval as a time zone", "interval")
	} else {
		p.ExpectAny("=", "to")
	}
	if p.Accept("default") || isZone && p.Accept("local") {
		return node
	}
	value := p.value()
	parts := []string{value.Text}
	for !isZone && p.Accept(",") {
		value.Kind, parts = ast.StringLiteral, append(parts, p.value().Text)
	}
	value.Text, node.Value = strings.Join(parts, ", "), &value
	return node
}

// value reads a string, a number, a boolean or a bare word.
func (p *parser) value() ast.Literal {
	if p.Token().IsAny("+", "-") {
		return *p.SignedNumber()
	}
	p.Require(!p.Is("null"))
	if constant := p.Constant(); constant != nil {
		return *constant
	}
	word := p.Label()
	return ast.Literal{Place: word.Place, Kind: ast.StringLiteral, Text: word.Name}
}

// options reads the list that follows WITH.
func (p *parser) options() (options []ast.Option) {
	seen := map[string]bool{}
	p.Expect("(")
	p.List(func() {
		option := p.option()
		if seen[option.Name] {
			p.Fail(sqlerr.New(sqlerr.SyntaxError, `option "%s" specified more than once`, option.Name).At(option.Pos))
		}
		seen[option.Name] = true
		options = append(options, option)
	})
	p.Expect(")")
	return options
}

func (p *parser) option() ast.Option {
	option := ast.Option{Place: p.Place()}
	if p.Token().Kind == lexer.String { // as Flink writes them
		option.Name = p.Next().Text
	} else {
		option.Name = p.dottedName().Name
	}
	p.optionValue(&option)
	return option
}
