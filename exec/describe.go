package exec

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/types"
)

// Description is what a statement takes and gives.
type Description struct {
	// Params has the types of $1, $2... None is Unknown.
	Params []types.Type
	// Columns is nil for a statement that has no rows.
	Columns []types.Field
}

// Describe returns what a statement would take and give now, without running it. declared has the
// types of the first parameters; one that is absent or Unknown is inferred from its place.
func (s *Session) Describe(ctx context.Context, node ast.Statement, declared []types.Type) (*Description, error) {
	params := slices.Clone(declared)
	for len(params) < node.Info().Params {
		params = append(params, types.Unknown)
	}
	result, err := s.execute(ctx, node, nil, nil, func(st *statement) (*Result, error) {
		st.span.Rename("describe")
		// A parameter may be mentioned before the place that gives it a type, so the columns come from a pass that knows all.
		for {
			binder, isSettled := st.newBinder(), !slices.Contains(params, types.Unknown)
			binder.DeclareParameters(params)
			columns, err := st.columns(binder)
			if err != nil {
				return nil, err
			}
			if params = binder.ParameterTypes(); isSettled || columns == nil {
				return &Result{Columns: columns}, nil
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return &Description{Params: params, Columns: result.Columns}, nil
}

// columns binds the statement, if it can have parameters, and returns the columns of its result.
func (s *statement) columns(binder *bind.Binder) ([]types.Field, error) {
	switch node := s.node.(type) {
	case *ast.QueryStatement:
		bound, err := binder.Query(node.Query)
		if err != nil {
			return nil, err
		}
		return resultColumns(node, bound), nil
	case *ast.Insert, *ast.Update, *ast.Delete:
		bound, err := binder.Change(node)
		if err != nil {
			return nil, err
		}
		return bound.ReturningFields, nil
	case *ast.Explain:
		err := bindForParameters(binder, node.Query)
		if node.Write != nil {
			_, err = binder.Change(node.Write)
		}
		return []types.Field{{Name: planColumn, Type: types.Text}}, err
	case *ast.Declare:
		return nil, bindForParameters(binder, node.Query)
	case *ast.Fetch:
		if !node.Move {
			return s.session.CursorColumns(node.Name)
		}
	case *ast.Execute:
		named, err := s.session.named.find(node.Name)
		if err != nil {
			return nil, err
		}
		return named.Columns, nil
	case *ast.Copy:
		return nil, bindForParameters(binder, node.Query)
	case *ast.Show, *ast.ShowCreate, *ast.Describe:
		// These change nothing, and have their rows at hand.
		result, err := s.run()
		if err != nil {
			return nil, err
		}
		return result.Columns, nil
	}
	return nil, nil
}

func bindForParameters(binder *bind.Binder, query *ast.QueryStatement) (err error) {
	if query != nil && len(binder.Params) > 0 {
		_, err = binder.Query(query.Query)
	}
	return err
}
