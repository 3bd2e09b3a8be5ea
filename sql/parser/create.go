package parser

import (
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func (p *parser) create() ast.Statement {
	at := p.Place()
	p.Expect("create")
	orReplace := p.Accept("or")
	if orReplace {
		p.ExpectAny("replace", "alter")
	}
	kindAt := p.Place()
	kind := p.objectKind(at, "CREATE")
	if orReplace && !kind.IsRoutine() && kind != ast.ViewObject {
		p.Fail(sqlerr.Unsupported(kindAt.Pos, "CREATE OR REPLACE "+string(kind)))
	}
	if orReplace && p.Is("if", "not") {
		p.Fail(sqlerr.New(sqlerr.SyntaxError, "OR REPLACE and IF NOT EXISTS cannot be used together"))
	}
	ifNotExists := p.Accept("if", "not")
	if ifNotExists {
		p.Expect("exists")
	}
	name := p.ObjectName()
	switch kind {
	case ast.FunctionObject, ast.AggregateObject:
		return p.createFunction(&ast.CreateFunction{OrReplace: orReplace, IfNotExists: ifNotExists, Name: name, Aggregate: kind == ast.AggregateObject})
	case ast.ViewObject:
		return p.createView(&ast.CreateView{OrReplace: orReplace, IfNotExists: ifNotExists, Name: name})
	case ast.MaterializedViewObject:
		return p.createMaterializedView(&ast.CreateMaterializedView{IfNotExists: ifNotExists, Name: name})
	case ast.SinkObject:
		return p.createSink(&ast.CreateSink{IfNotExists: ifNotExists, Name: name})
	case ast.MaintenanceObject:
		return p.createMaintenance(&ast.CreateMaintenance{IfNotExists: ifNotExists, Name: name})
	case ast.TableObject:
		return p.createTable(&ast.CreateTable{IfNotExists: ifNotExists, Name: name})
	default:
		return p.createSource(&ast.CreateSource{IfNotExists: ifNotExists, Name: name})
	}
}

func (p *parser) createView(node *ast.CreateView) ast.Statement {
	if p.Is("(") {
		node.Columns = p.Names()
	}
	p.Refuse("a view with options", "with")
	p.Expect("as")
	node.Query = p.Query()
	p.Refuse("EMIT in a view", "emit")
	if p.Is("with") && p.Peek(1).IsAny("check", "local", "cascaded") {
		p.Refuse("WITH CHECK OPTION")
	}
	return node
}

func (p *parser) createMaterializedView(node *ast.CreateMaterializedView) ast.Statement {
	node.Columns, node.Query, node.Emit, node.Options = p.job(ast.MaterializedViewObject)
	p.withData()
	return node
}

func (p *parser) createSink(node *ast.CreateSink) ast.Statement {
	p.Refuse("a sink INTO a table", "into")
	if node.Columns, node.Query, node.Emit, node.Options = p.job(ast.SinkObject); node.Options == nil {
		p.Expect("with", "(")
	}
	p.Refuse("FORMAT ... ENCODE", "format")
	return node
}

// job reads what follows the name of a materialized view or a sink. EMIT and the options may each stand before the query or after it.
func (p *parser) job(kind ast.ObjectKind) (columns []ast.Ident, query *ast.Query, emit ast.Emit, options []ast.Option) {
	if p.Is("(") {
		columns = p.Names()
	}
	clauses := func() {
		for range 2 {
			if emit == ast.EmitOnce {
				emit = p.Emit()
			}
			if options == nil {
				options = p.optionalOptions()
			}
		}
	}
	clauses()
	if kind == ast.SinkObject && p.Accept("from") {
		query = selectAll(p.ObjectName())
	} else if p.Expect("as"); emit == ast.EmitOnce {
		query, emit = p.LiveQuery()
	} else {
		query = p.Query()
	}
	clauses()
	return columns, query, emit, options
}

// selectAll returns SELECT * FROM relation.
func selectAll(relation ast.ObjectName) *ast.Query {
	at := relation.Place
	return &ast.Query{Place: at, Body: &ast.Select{
		Place: at, Items: []ast.SelectItem{{Place: at, Expr: &ast.Star{Place: at}}}, From: &ast.TableRef{Place: at, Name: relation},
	}}
}

func (p *parser) withData() {
	p.Refuse("WITH NO DATA", "with", "no", "data")
	p.Accept("with", "data")
}

func (p *parser) optionalOptions() []ast.Option {
	if !p.Is("with", "(") {
		return nil
	}
	p.Next()
	return p.options()
}

func (p *parser) createSource(node *ast.CreateSource) ast.Statement {
	if p.Is("(") {
		list := p.elements(ast.SourceObject, node.Name)
		node.Columns, node.Watermark, node.PrimaryKey = list.columns, list.watermark, list.primaryKey
	}
	for p.Accept("include") {
		node.Included = append(node.Included, p.include())
	}
	p.Expect("with")
	node.Options = p.options()
	p.Refuse("FORMAT ... ENCODE", "format")
	return node
}

func (p *parser) createTable(node *ast.CreateTable) ast.Statement {
	p.Refuse("a table without columns", "(", ")")
	switch {
	case p.Is("(") && p.Peek(2).IsAny(",", ")"):
		node.QueryColumns = p.Names()
	case p.Is("("):
		list := p.elements(ast.TableObject, node.Name)
		node.Columns, node.Watermark, node.PrimaryKey = list.columns, list.watermark, list.primaryKey
		if list.columns == nil {
			p.Fail(sqlerr.Unsupported(node.Name.Pos, "a table without columns"))
		}
	}
	node.AppendOnly = p.Accept("append", "only")
	p.Refuse("ON CONFLICT in CREATE TABLE", "on", "conflict")
	p.Refuse("INHERITS", "inherits")
	p.Refuse("a partitioned table", "partition")
	if node.Options = p.optionalOptions(); node.Columns == nil {
		p.Expect("as")
		node.Query = p.Query()
		p.Refuse("EMIT in CREATE TABLE", "emit")
		p.withData()
	}
	return node
}
