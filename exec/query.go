package exec

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/planner/rewrite"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// plan returns the physical plan of a query, and the columns that the client gets.
func (s *statement) plan(query *ast.QueryStatement) (_ plan.Node, _ []types.Field, err error) {
	_, compiling := span.Step(s.ctx, "compile", "query")
	defer func() { compiling.End(err) }()
	binder := s.newBinder()
	bound, err := binder.Query(query.Query)
	if err != nil {
		return nil, nil, err
	}
	if err := s.authorizeCalls(); err != nil {
		return nil, nil, err
	}
	root, err := physical.Query(bound.Root, bound.Columns, &binder.IDs, query, folderOf(binder, query.Emit != ast.EmitOnce))
	return root, resultColumns(query, bound), err
}

func resultColumns(query *ast.QueryStatement, bound *bind.Query) []types.Field {
	if query.Emit == ast.EmitChanges {
		return slices.Concat([]types.Field{{Name: "op", Type: types.Text}}, bound.Fields)
	}
	return bound.Fields
}

func folderOf(binder *bind.Binder, live bool) rewrite.Folder {
	return rewrite.Folder{Env: binder.Builtins, Upto: builtin.Stable, Live: live}
}

// newQueryFlow is for a query that has been planned. One that is live, or reads a view, sees only what has been committed.
func (s *statement) newQueryFlow(query *ast.QueryStatement) (*flow, error) {
	if query.Emit != ast.EmitOnce || s.readsJob {
		if err := s.commitImplicit(); err != nil {
			return nil, err
		}
	}
	return s.newFlow(query.Emit != ast.EmitOnce), nil
}

func (s *statement) query(query *ast.QueryStatement) (*Result, error) {
	if direct := s.takeDirect(); direct != nil {
		defer s.returnDirect(direct)
		return s.queryDirectly(direct)
	}
	root, columns, err := s.plan(query)
	if err != nil {
		return nil, err
	}
	flow, err := s.newQueryFlow(query)
	if err != nil {
		return nil, err
	}
	out := &stream{statement: s, rejections: flow.rejections, batches: make(chan vector.Batch, resultBatches)}
	if flow.live {
		out.rejectionsDue = flow.rejections.due
	}
	wait, err := flow.start(root, consumer(func(b vector.Batch) error {
		if !dataflow.Put(flow.outputClock, out.batches, b, flow.graph.Context().Done()) {
			return context.Canceled
		}
		return nil
	}))
	if err != nil {
		return nil, err
	}
	go out.run(wait)
	return &Result{Tag: "SELECT", Columns: columns, Live: flow.live, stream: out}, nil
}

// textResult returns one column of text.
func textResult(tag, column string, lines ...string) *Result {
	rows := make([][]types.Datum, len(lines))
	for i, line := range lines {
		rows[i] = []types.Datum{types.NewString(line)}
	}
	return rowsResult(tag, []types.Field{{Name: column, Type: types.Text}}, rows)
}
