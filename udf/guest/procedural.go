package guest

import (
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
)

// ProceduralBinder is a Binder that also serves a language which parses its own statements.
type ProceduralBinder interface {
	// Expressions returns the binder of the SQL within those statements.
	Expressions() ExpressionBinder
}

// ExpressionBinder resolves the expressions and types of one body, piece by piece.
type ExpressionBinder interface {
	Type(name *ast.TypeName) (types.Type, error)
	// RowType returns a struct of the columns of a relation.
	RowType(name ast.ObjectName) (types.Type, error)
	// Query returns a query that reads no relation, as a subplan.Query.
	Query(query *ast.Query, variables []expr.Variable) (expr.Expr, error)
	// Bind gives an expression a settled type. Column i, which $i+1 names, is argument i.
	Bind(node ast.Expr, variables []expr.Variable) (expr.Expr, error)
	// Convert applies an assignment cast, or where there is none, goes through text.
	Convert(at ast.Node, value expr.Expr, to types.Type) (expr.Expr, error)
}
