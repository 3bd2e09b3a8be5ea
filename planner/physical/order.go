package physical

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// innerSort and innerLimit lower all but the outermost ORDER BY and LIMIT of a live query.
func (l *lowering) innerSort(n *plan.Sort) stream {
	if l.live() {
		return l.lower(n.Input) // a subquery's order means nothing without a limit
	}
	return l.sort(l.lower(n.Input), n)
}

func (l *lowering) innerLimit(n *plan.Limit) stream {
	if l.live() {
		return l.lower(limitAsTopN(n))
	}
	return l.limit(l.lower(n.Input), n)
}

// limitAsTopN returns a plan without n, in which a TopN takes the place of the Sort that n counts the rows of, if there is one.
func limitAsTopN(n *plan.Limit) plan.Node {
	if n.Offset == 0 && n.Count == plan.NoLimit {
		return n.Input
	}
	for place := &n.Input; ; {
		switch node := (*place).(type) {
		case *plan.Project:
			place = &node.Input
		case *plan.Sort:
			*place = plan.NewTopN(node.Input, nil, node.Keys, n.Offset, n.Count, node.Pos)
			return n.Input
		default:
			return plan.NewTopN(n.Input, nil, nil, n.Offset, n.Count, n.Pos)
		}
	}
}

// sort orders in. A live stream must be closed by its first key.
func (l *lowering) sort(in stream, n *plan.Sort) stream {
	if l.live() {
		first := n.Keys[0]
		if n.Clock = in.clock(first.Column); l.emit != ast.EmitOnWindowClose || n.Clock == nil || first.Descending || in.Retracts {
			panic(sqlerr.Unsupported(n.Pos, "this ORDER BY in a live query").
				WithHint("With EMIT ON WINDOW CLOSE, order by window_start or window_end first, ascending."))
		}
		in = l.dropLate(in, *n.Clock, nil)
	} else if n.Keep > 0 {
		in = shortlisted(in, plan.NewTopN(in.Node, nil, n.Keys, 0, n.Keep, n.Pos))
	}
	in = exchange(in)
	if n.Input = in.Node; l.live() {
		return in.then(&plan.ClosingSort{Sort: *n})
	}
	return in.then(n)
}

// limit ends an append-only stream that is never checkpointed.
func (l *lowering) limit(in stream, n *plan.Limit) stream {
	in = exchange(in)
	n.Input = in.Node
	return in.then(n)
}
