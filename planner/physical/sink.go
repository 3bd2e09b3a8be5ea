package physical

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/planner/rewrite"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Destination is what a sink can do with a result that changes.
type Destination struct {
	// Updatable says that it takes the changes as they are.
	Updatable bool
	// Key, unless it is empty, has the indexes of the columns by which it takes one change for each epoch.
	Key []int
	// Paired says that it wants to see the row that a change by key replaces.
	Paired bool
}

// Sink plans the job that writes out the given columns of root. With EMIT, it writes what
// a live query gives its client. Without, it writes the changes as they are, and
// unless the destination is updatable or has a key, a query that can take a row back is refused.
func Sink(root plan.Node, columns []*expr.Column, ids *plan.IDs, create *ast.CreateSink, to Destination, folder rewrite.Folder) (_ *View, err error) {
	defer sqlerr.Recover(&err)
	view := &View{}
	if create.Emit != ast.EmitOnce {
		view.Rows.AppendOnly = true
		view.Root, err = Query(root, columns, ids, &ast.QueryStatement{StatementInfo: create.StatementInfo, Emit: create.Emit}, folder)
		return view, err
	}
	if unordered, order := peel[*plan.Sort](root); order != nil {
		// The ORDER BY of DISTINCT ON has done its work in choosing the rows.
		if _, chooses := unordered.(*plan.TopN); !chooses {
			return nil, sqlerr.Unsupported(order.Pos, "ORDER BY without LIMIT in a sink").
				WithHint("Rows are written as they come. Under EMIT ON WINDOW CLOSE, ORDER BY sorts each window.")
		}
		root = unordered
	}
	l := &lowering{ids: ids, emit: ast.EmitChanges, pos: create.Pos}
	// An outermost LIMIT of rows that are only added ends the job, as it does a live query.
	unlimited, limit := peel[*plan.Limit](root)
	if _, order := peel[*plan.Sort](unlimited); order != nil {
		unlimited, limit = root, nil
	}
	optimized := rewrite.Optimize(unlimited, columns, ids, folder)
	changes := plan.KeyChanges{Paired: to.Paired}
	for _, i := range to.Key {
		changes.Key = append(changes.Key, columns[i])
	}
	changes.Checks = !isUnique(optimized, expr.SetOf(changes.Key...))
	out := l.lower(optimized)
	if limit != nil && out.Retracts {
		out = l.topN(out, plan.NewTopN(out.Node, nil, nil, limit.Offset, limit.Count, limit.Pos))
	} else if limit != nil {
		out = l.limit(out, limit)
	}
	if out.Retracts && len(to.Key) > 0 {
		out = byKey(out, changes)
	}
	out = exchange(out)
	if view.Rows.AppendOnly = !out.Retracts; out.Retracts && !to.Updatable && len(to.Key) == 0 {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "sink %q is append-only, but its query can update or delete rows", create.Name.Name).At(create.Name.Pos).
			WithDetail("Aggregates, outer joins, top-N and tables that are not APPEND ONLY all take back rows that they have given.").
			WithHint("Add EMIT ON WINDOW CLOSE to write each window once, when it is final; add EMIT CHANGES to write every change, " +
				"with + or - in a column op; set the option key of a kafka or iceberg sink, or format = 'debezium-json', to write updates; " +
				"or keep the current result with CREATE MATERIALIZED VIEW.")
	}
	view.Root = rewrite.Prune(out.Node, columns)
	return view, nil
}
