package exec

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/planner/rewrite"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// plan returns the physical plan of a query, and the columns that the client gets.
func (s *statement) plan(query *ast.QueryStatement) (plan.Node, []types.Field, error) {
	binder := s.newBinder()
	bound, err := binder.Query(query.Query)
	if err != nil {
		return nil, nil, err
	}
	root, err := physical.Query(bound.Root, bound.Columns, &binder.IDs, query, folderOf(binder, query.Emit != ast.EmitOnce))
	if query.Emit == ast.EmitChanges {
		return root, slices.Concat([]types.Field{{Name: "op", Type: types.Text}}, bound.Fields), err
	}
	return root, bound.Fields, err
}

func folderOf(binder *bind.Binder, live bool) rewrite.Folder {
	return rewrite.Folder{Env: binder.Builtins, Upto: builtin.Stable, Live: live}
}

func (s *statement) query(query *ast.QueryStatement) (*Result, error) {
	root, columns, err := s.plan(query)
	if err != nil {
		return nil, err
	}
	flow := s.newFlow(query.Emit != ast.EmitOnce)
	out := &stream{statement: s, rejections: flow.rejections, batches: make(chan vector.Batch, resultBatches)}
	if flow.live {
		out.rejectionsDue = flow.rejections.due
	}
	wait, err := flow.start(root, consumer(func(b vector.Batch) error {
		select {
		case out.batches <- b:
			return nil
		case <-flow.graph.Context().Done():
			return context.Canceled
		}
	}))
	if err != nil {
		return nil, err
	}
	go out.run(wait)
	return &Result{Tag: "SELECT", Columns: columns, Live: flow.live, stream: out}, nil
}

func (s *statement) explain(explain *ast.Explain) (*Result, error) {
	if explain.Analyze {
		return nil, sqlerr.Unsupported(explain.Pos, "EXPLAIN ANALYZE")
	}
	lines, err := s.explainPlan(explain)
	if err != nil {
		return nil, err
	}
	functions := s.session.engine.catalog.Snapshot()
	for _, pin := range s.pins.Held() {
		if f := functions.Function(pin.Function); f.Planned {
			lines = append(lines, fmt.Sprintf("Function %s: revision %d, %s, planned as a subquery", pin.Function, pin.Revision, f.Language))
		}
	}
	return textResult("EXPLAIN", "QUERY PLAN", lines...), nil
}

func (s *statement) explainPlan(explain *ast.Explain) ([]string, error) {
	if explain.Sink != nil {
		return s.explainSink(explain.Sink)
	}
	root, _, err := s.plan(explain.Query)
	if err != nil {
		return nil, err
	}
	return plan.Explain(root), nil
}

// textResult returns one column of text.
func textResult(tag, column string, lines ...string) *Result {
	rows := make([][]types.Datum, len(lines))
	for i, line := range lines {
		rows[i] = []types.Datum{types.NewString(line)}
	}
	return rowsResult(tag, []types.Field{{Name: column, Type: types.Text}}, rows)
}
