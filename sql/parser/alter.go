package parser

import (
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// alterations tells what ALTER can do to each kind of object.
var alterations = map[ast.ObjectKind]string{
	ast.MaterializedViewObject: "PAUSE, RESUME, UPGRADE FUNCTIONS and REBUILD",
	ast.SinkObject:             "SET (...), PAUSE, RESUME, UPGRADE FUNCTIONS and REBUILD",
	ast.MaintenanceObject:      "SET (...), PAUSE, RESUME and UPGRADE FUNCTIONS",
	ast.SourceObject:           "SET (...) and ADD COLUMN",
	ast.TableObject:            "ADD COLUMN",
	ast.FunctionObject:         "ROLLBACK",
	ast.AggregateObject:        "ROLLBACK",
	ast.RoutineObject:          "ROLLBACK",
}

func (p *parser) alter() ast.Statement {
	at := p.Place()
	p.Expect("alter")
	if p.Is("view") {
		p.refuseObject(at, "ALTER")
	}
	kind := p.objectKind(at, "ALTER")
	var node ast.Statement
	if kind.IsRoutine() {
		node = p.rollbackFunction(kind)
	} else {
		node = p.alterRelation(ast.AlterTarget{Kind: kind, IfExists: p.Accept("if", "exists"), Name: p.ObjectName()})
	}
	if node == nil {
		p.Require(p.Token().Kind == lexer.Word)
		p.Fail(sqlerr.Unsupported(at.Pos, "this form of ALTER "+string(kind)).WithHint("ALTER %s takes %s.", kind, alterations[kind]))
	}
	return node
}

// rollbackFunction returns nil if the statement is no ROLLBACK.
func (p *parser) rollbackFunction(kind ast.ObjectKind) ast.Statement {
	node := &ast.RollbackFunction{Kind: kind, Target: p.objectTarget(kind)}
	if !p.Accept("rollback") {
		return nil
	}
	if p.Accept("to") {
		p.Expect("revision")
		node.Revision = p.literal(lexer.Integer)
	}
	return node
}

// alterRelation returns nil if what follows is nothing that can be done to the target.
func (p *parser) alterRelation(target ast.AlterTarget) ast.Statement {
	isSink, isSource, isMaintenance := target.Kind == ast.SinkObject, target.Kind == ast.SourceObject, target.Kind == ast.MaintenanceObject
	switch {
	case (isSink || isSource || isMaintenance) && p.Is("set", "("):
		p.Next()
		return &ast.AlterOptions{AlterTarget: target, Options: p.options()}
	case isSource || target.Kind == ast.TableObject:
		return p.addColumns(target)
	case p.Token().IsAny("pause", "resume"), p.Is("rebuild") && !isMaintenance:
		return &ast.AlterJob{AlterTarget: target, Action: ast.JobAction(p.ExpectAny("pause", "resume", "rebuild"))}
	case p.Accept("upgrade"):
		p.Expect("functions")
		return &ast.AlterJob{AlterTarget: target, Action: ast.UpgradeJob}
	}
	return nil
}

func (p *parser) addColumns(target ast.AlterTarget) ast.Statement {
	node := &ast.AddColumns{AlterTarget: target}
	for more := true; more; more = p.Accept(",") {
		if !p.Accept("add") || p.Token().IsAny("constraint", "primary", "unique", "check", "foreign") || p.Is("watermark", "for") {
			return nil
		}
		p.Accept("column")
		ifNotExists := p.Accept("if", "not", "exists")
		first, list := p.Index(), &elementList{kind: target.Kind, name: target.Name}
		if p.column(list); list.primaryKey != nil {
			p.Fail(sqlerr.Unsupported(list.primaryKey[0].Pos, "adding a PRIMARY KEY column"))
		}
		node.Columns = append(node.Columns, ast.AddedColumn{ColumnDef: list.columns[0], IfNotExists: ifNotExists, Text: p.TextSince(first)})
	}
	return node
}

func (p *parser) vacuumFunctions() ast.Statement {
	node := &ast.VacuumFunctions{}
	if p.Accept("keep") {
		node.Keep = p.literal(lexer.Integer)
	}
	return node
}

func (p *parser) backup() ast.Statement {
	p.Expect("to")
	return &ast.Backup{Directory: *p.literal(lexer.String)}
}

// literal reads a constant that is one token of the given kind.
func (p *parser) literal(kind lexer.Kind) *ast.Literal {
	p.Require(p.Token().Kind == kind)
	value := p.value()
	return &value
}
