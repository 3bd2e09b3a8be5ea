package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
)

func (p *parser) begin() ast.Statement {
	if p.Accept("begin") {
		p.AcceptAny("work", "transaction")
	} else {
		p.Expect("start", "transaction")
	}
	return &ast.Transaction{Action: ast.Begin, Modes: p.transactionModes()}
}

func (p *parser) transactionModes() (modes ast.TransactionModes) {
	for more := p.transactionMode(&modes); more; {
		comma := p.Accept(",")
		more = p.transactionMode(&modes)
		p.Require(more || !comma)
	}
	return modes
}

// transactionMode consumes a mode if one comes next. DEFERRABLE means nothing below SERIALIZABLE.
func (p *parser) transactionMode(modes *ast.TransactionModes) bool {
	switch {
	case p.Accept("isolation", "level"):
		for _, level := range [...]string{"read committed", "read uncommitted", "repeatable read", "serializable"} {
			if p.Accept(strings.Fields(level)...) {
				modes.Isolation = level
				return true
			}
		}
		p.Require(false)
		return false
	case p.Accept("read", "only"):
		modes.Access = ast.ReadOnly
	case p.Accept("read", "write"):
		modes.Access = ast.ReadWrite
	default:
		return p.Accept("deferrable") || p.Accept("not", "deferrable")
	}
	return true
}

// setTransaction reads the modes of a SET, which has at least one.
func (p *parser) setTransaction(isDefault bool) ast.Statement {
	p.Refuse("SET TRANSACTION SNAPSHOT", "snapshot")
	p.Require(p.Token().IsAny("isolation", "read", "deferrable", "not"))
	return &ast.SetTransaction{Modes: p.transactionModes(), Default: isDefault}
}

// finish reads what follows COMMIT, ROLLBACK or a synonym.
func (p *parser) finish(action ast.TransactionAction) ast.Statement {
	p.Refuse("a prepared transaction", "prepared")
	if p.AcceptAny("work", "transaction"); action == ast.Rollback && p.Accept("to") {
		return p.toSavepoint(ast.RollbackTo)
	}
	p.Refuse("AND CHAIN", "and", "chain")
	p.Accept("and", "no", "chain")
	return &ast.Transaction{Action: action}
}

// toSavepoint reads what follows RELEASE or ROLLBACK TO.
func (p *parser) toSavepoint(action ast.TransactionAction) ast.Statement {
	p.Accept("savepoint")
	return &ast.Transaction{Action: action, Savepoint: p.Label().Name}
}

func (p *parser) discard() ast.Statement {
	if what := p.Token(); what.IsAny("plans", "sequences", "temp", "temporary") {
		p.Refuse("DISCARD " + strings.ToUpper(what.Text))
	}
	p.Expect("all")
	return &ast.Discard{}
}

func (p *parser) deallocate() ast.Statement {
	if p.Accept("prepare"); p.Accept("all") {
		return &ast.Deallocate{}
	}
	return &ast.Deallocate{Name: p.Label().Name}
}
