package bind

import (
	"fmt"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

func (b *Binder) query(q *ast.Query, s *scope) relation {
	s = b.withCTEs(q, s)
	var result relation
	if body, ok := q.Body.(*ast.Select); ok {
		result = b.selectBlock(body, q.OrderBy, s)
	} else {
		result = b.queryBody(q.Body, s)
		if len(q.OrderBy) > 0 {
			block := b.newBlock(result, s)
			for _, c := range result.columns {
				block.items = append(block.items, item{name: c.name, value: c.column})
			}
			block.orderBy(q.OrderBy)
			result = block.finish()
		}
	}
	switch {
	case q.Limit == nil && q.Offset == nil:
	case b.compiling != nil:
		if q.WithTies {
			b.refuseCompiling(q.Pos, "WITH TIES")
		}
		result.node = b.compiledLimit(q, result.node, s)
	default:
		limit := &plan.Limit{
			Unary:  plan.Over(result.node),
			Count:  b.rowCount(q.Limit, s, "LIMIT", sqlerr.InvalidRowCountInLimit, plan.NoLimit),
			Offset: b.rowCount(q.Offset, s, "OFFSET", sqlerr.InvalidRowCountInOffset, 0),
			Pos:    q.Pos,
		}
		if q.WithTies {
			result.node = b.limitWithTies(q, result, limit)
		} else {
			result.node = limit
		}
	}
	return result
}

func (b *Binder) queryBody(body ast.QueryBody, s *scope) relation {
	switch body := body.(type) {
	case *ast.Values:
		return b.values(body, s)
	case *ast.SetOp:
		return b.setOperation(body, s)
	default:
		return b.query(body.(*ast.Query), s)
	}
}

// rowCount evaluates a LIMIT or an OFFSET. One that is absent or NULL gives fallback.
func (b *Binder) rowCount(count ast.Expr, s *scope, clause string, code sqlerr.Code, fallback int64) int64 {
	if count == nil {
		return fallback
	}
	// In the body of a planned function, the count may be an argument that the call gives as a constant.
	visible, given := &scope{}, map[expr.ColumnID]expr.Expr{}
	if function := s.outermost(); function.given != nil {
		visible = function
		for i, arg := range function.arguments {
			given[arg.ID] = function.given[i]
		}
	}
	value := b.constant(count, expr.Substitute(b.exprs(visible, clause).bindAs(count, types.BigInt, clause), given), clause)
	if value.Null {
		return fallback
	}
	if value.Int() < 0 {
		fail(count, code, "%s must not be negative", clause)
	}
	return value.Int()
}

func (b *Binder) values(v *ast.Values, s *scope) relation {
	e := b.exprs(s, "VALUES")
	node := &plan.Values{Rows: make([][]expr.Expr, len(v.Rows))}
	for col := range v.Rows[0] {
		cells := make([]expr.Expr, len(v.Rows))
		for row := range cells {
			cells[row] = e.bind(v.Rows[row][col])
		}
		t := b.unify(v.Rows[0][col], cells, "VALUES")
		node.Output = append(node.Output, b.newColumn(fmt.Sprint("column", col+1), t))
		for row, cell := range cells {
			node.Rows[row] = append(node.Rows[row], cell)
		}
	}
	return relationOf(node, node.Output)
}
