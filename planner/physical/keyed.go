package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
)

func (l *lowering) upsert(n *plan.Upsert) stream {
	in := exchange(l.lower(n.Input), n.Key...)
	if len(in.Lags) > 0 {
		// A row of any age may yet be replaced, so the watermark closes nothing.
		l.untied = "A source with a PRIMARY KEY can change a row of any window. Use EMIT CHANGES or a materialized view, or declare the source without the key."
	}
	n.Input, n.Live = in.Node, l.live()
	return stream{n, Traits{Retracts: n.Live}}
}

// byKey reduces the changes of in to one for each key and epoch.
func byKey(in stream, changes plan.KeyChanges) stream {
	if !in.Single {
		in = exchange(in, changes.Key...)
	}
	in = in.consolidated(&plan.Consolidate{})
	changes.Input = in.Node
	return in.then(&changes)
}

// isUnique reports whether no two rows of a logical node can agree in the given columns. It knows only the common reasons.
func isUnique(node plan.Node, columns expr.ColumnSet) bool {
	covers := func(key []*expr.Column) bool {
		return !slices.ContainsFunc(key, func(c *expr.Column) bool { return !columns[c.ID] })
	}
	switch n := node.(type) {
	case *plan.Aggregate:
		return covers(withoutImpliedBound(n.Input, n.Keys, columns))
	case *plan.Upsert:
		return covers(n.Key)
	case *plan.TopN:
		return n.Ranking == plan.RowNumber && n.Count == 1 && covers(n.Partition) || isUnique(n.Input, columns)
	case *plan.Filter:
		return isUnique(n.Input, columns)
	case *plan.With:
		return isUnique(n.Body, columns)
	case *plan.Project:
		passed := expr.ColumnSet{}
		for _, a := range n.Assignments {
			if columns[a.Column.ID] && expr.Is[*expr.Column](a.Expr) {
				passed.Add(a.Expr)
			}
		}
		return isUnique(n.Input, passed)
	}
	return false
}

// withoutImpliedBound returns keys without a bound of input's windows whose other bound is known.
func withoutImpliedBound(input plan.Node, keys []*expr.Column, known expr.ColumnSet) []*expr.Column {
	plan.Walk(input, func(node plan.Node) {
		if w, ok := node.(*plan.Windows); ok && (known[w.Start.ID] || known[w.End.ID]) {
			keys = slices.DeleteFunc(slices.Clone(keys), func(c *expr.Column) bool { return c.ID == w.Start.ID || c.ID == w.End.ID })
		}
	})
	return keys
}
