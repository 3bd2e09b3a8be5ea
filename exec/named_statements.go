package exec

import (
	"context"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// What a session may keep by PREPARE.
const (
	maxNamedStatements = 10_000
	maxNamedBytes      = 64 << 20
)

// namedStatement is what PREPARE keeps. Each EXECUTE binds it anew.
type namedStatement struct {
	node ast.Statement
	*Description
}

type namedStatements struct {
	byName map[string]namedStatement
	// A statement keeps alive all the text that it came in. uses counts the statements of each, and bytes is the size of them all.
	uses  map[*sqlerr.Source]int
	bytes int
}

func (n *namedStatements) find(name string) (namedStatement, error) {
	found, ok := n.byName[name]
	if !ok {
		return found, sqlerr.New(sqlerr.InvalidSQLStatementName, "prepared statement %q does not exist", name)
	}
	return found, nil
}

// forget removes a statement, or all of them if name is empty.
func (n *namedStatements) forget(name string) (found bool) {
	old, found := n.byName[name]
	if found {
		source := old.node.Position().Source
		if n.uses[source]--; n.uses[source] == 0 {
			n.bytes -= len(source.Text)
			delete(n.uses, source)
		}
		delete(n.byName, name)
	} else if name == "" {
		*n = namedStatements{}
	}
	return found
}

func (s *statement) nameStatement(node *ast.Prepare) (err error) {
	named, source, size := &s.session.named, node.Statement.Position().Source, 0
	if named.uses[source] == 0 {
		size = len(source.Text)
	}
	if _, exists := named.byName[node.Name]; exists {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", node.Name)
	}
	if len(named.byName) == maxNamedStatements || named.bytes+size > maxNamedBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session cannot prepare more than %d statements, or %d MB of them", maxNamedStatements, maxNamedBytes>>20).
			WithHint("DEALLOCATE those that are no longer needed.")
	}
	declared := make([]types.Type, len(node.Types))
	for i, name := range node.Types {
		if declared[i], err = bind.Type(name); err != nil {
			return err
		}
		declared[i] = declared[i].Base()
	}
	description, err := s.session.Describe(s.ctx, node.Statement, declared)
	if err != nil {
		return err
	}
	if named.byName == nil {
		named.byName, named.uses = map[string]namedStatement{}, map[*sqlerr.Source]int{}
	}
	named.byName[node.Name], named.bytes = namedStatement{node.Statement, description}, named.bytes+size
	named.uses[source]++
	return nil
}

// executeNamed evaluates the arguments, and then runs the prepared statement as if it had been sent with them.
func (s *Session) executeNamed(ctx context.Context, node *ast.Execute) (*Result, error) {
	var named namedStatement
	var params []Param
	_, err := s.execute(ctx, node, nil, nil, func(st *statement) (_ *Result, err error) {
		if named, err = s.named.find(node.Name); err != nil {
			return nil, err
		}
		if len(node.Args) != len(named.Params) {
			return nil, sqlerr.New(sqlerr.SyntaxError, "wrong number of parameters for prepared statement %q", node.Name).
				WithDetail("Expected %d parameters but got %d.", len(named.Params), len(node.Args))
		}
		binder := st.newBinder()
		for i, t := range named.Params {
			value, err := binder.Argument(node.Args[i], t)
			if err != nil {
				return nil, err
			}
			params = append(params, Param{Type: t, Value: value})
		}
		return &Result{}, nil
	})
	if err != nil {
		return nil, err
	}
	return s.Execute(ctx, named.node, params)
}
