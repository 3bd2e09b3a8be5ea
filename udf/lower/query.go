package lower

import (
	"encoding/json"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/subplan"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/support"
)

// Rows runs e, which is a subplan.Query. What each emits runs for every row, and may leave blocks around the query.
func (b *Builder) Rows(e expr.Expr, each func(row []ir.Value)) {
	query := subplan.Of(e)
	for i, arg := range expr.Children(e) {
		b.columns[query.Params[i].ID] = b.operand(arg)
	}
	q := queryWriter{b, b.Line(query.Pos)}
	q.rows(query.Root, func() { each(b.values(subplan.Exprs(query.Columns))) })
}

// Yield gives a row of a table function.
func (b *Builder) Yield(line int, row ...ir.Value) {
	b.Library(line, ir.YieldFunc, types.Boolean, row...)
}

// subquery evaluates a subplan.Query that is a value.
func (b *Builder) subquery(dst *ir.Local, e expr.Expr) {
	query := subplan.Of(e)
	if query.Use == subplan.Exists {
		b.Emit(setBool(dst, types.NewBool(false)))
	} else {
		b.Set(dst, Null(dst.Typ))
	}
	found, depth := b.Copy(Bool(false)), b.LoopDepth()
	b.Block(func(done ir.Stmt) {
		b.Rows(e, func(row []ir.Value) {
			switch query.Use {
			case subplan.Exists:
				b.Emit(setBool(dst, types.NewBool(true)), done)
			case subplan.OnlyRow:
				b.If(found, ir.IsTrue, func() { b.Library(b.Line(query.Pos), support.ExcessFunc, types.Boolean) })
				b.Set(found, Bool(true))
				b.Set(dst, row[0])
				b.Carry(dst, depth)
			default:
				b.Emit(&ir.Assign{Dst: dst, Src: row[0]}, done)
			}
		})
	})
}

// queryWriter writes the nodes of one query as loops within loops. Each of its methods calls each
// exactly once, for the code that takes a row, so a query's code is no larger than its plan.
type queryWriter struct {
	*Builder
	line int
}

func (q queryWriter) rows(node subplan.Node, each func()) {
	switch n := node.(type) {
	case nil:
		each()
	case *subplan.Project:
		q.rows(n.Input, func() {
			for i, value := range n.Values {
				q.columns[n.Output[i].ID] = q.operand(value)
			}
			each()
		})
	case *subplan.Filter:
		q.rows(n.Input, func() { q.where(n.Cond, each) })
	case *subplan.Limit:
		q.limit(n, each)
	case *subplan.Apply:
		q.apply(n, each)
	case *subplan.Gather:
		q.scan(q.gather(n), n.Output, each)
	case *subplan.Group:
		q.group(n, each)
	case *subplan.Join:
		q.join(n, each)
	}
}

func (q queryWriter) where(cond expr.Expr, each func()) {
	if cond == nil {
		each()
		return
	}
	q.If(q.Value(cond), ir.IsTrue, each)
}

func (q queryWriter) call(function string, result types.Type, args ...ir.Value) *ir.Local {
	return q.Library(q.line, function, result, args...)
}

func (q queryWriter) limit(n *subplan.Limit, each func()) {
	count := func(e expr.Expr, isOffset bool) *ir.Local {
		given := Null(types.BigInt)
		if e != nil {
			given = q.Value(e)
		}
		return q.call(support.CountFunc, types.BigInt, given, Bool(isOffset))
	}
	skip, left := count(n.Offset, true), count(n.Count, false)
	q.Block(func(done ir.Stmt) {
		q.When(q.Compare(left, "=", BigInt(0)), ir.IsTrue, done)
		q.rows(n.Input, func() {
			q.Step(skip, BigInt(-1))
			q.If(q.Compare(skip, "<", BigInt(0)), ir.IsTrue, func() {
				each()
				q.Step(left, BigInt(-1))
				q.When(q.Compare(left, "=", BigInt(0)), ir.IsTrue, done)
			})
		})
	})
}

// open starts a cursor, and returns its site.
func (q queryWriter) open(spec support.Spec, args ...ir.Value) ir.Value {
	text, err := json.Marshal(spec)
	if err != nil {
		q.fail(err)
	}
	site := BigInt(q.cursors)
	q.cursors++
	q.call(support.OpenFunc, types.Boolean, append([]ir.Value{site, Text(string(text))}, args...)...)
	return site
}

func (q queryWriter) add(site ir.Value, row []expr.Expr) {
	q.call(support.AddFunc, types.Boolean, append([]ir.Value{site}, q.values(row)...)...)
}

// fetch makes columns those of a cursor's current row.
func (q queryWriter) fetch(site ir.Value, columns []*expr.Column) {
	for i, c := range columns {
		q.columns[c.ID] = q.call(support.ColumnFunc, c.Typ, site, BigInt(int64(i)))
	}
}

// scan reads the rows that a cursor has collected.
func (q queryWriter) scan(site ir.Value, columns []*expr.Column, each func()) {
	q.call(support.RewindFunc, types.Boolean, site)
	q.Loop(q.line, func(done ir.Stmt) {
		q.When(q.call(support.NextFunc, types.Boolean, site), ir.IsFalse, done)
		q.fetch(site, columns)
		each()
	})
}

func (q queryWriter) apply(n *subplan.Apply, each func()) {
	sites := make([]ir.Value, len(n.Calls))
	for i, call := range n.Calls {
		named := &support.Function{Signature: expr.Signature{Name: call.Func.Name, Args: call.Func.Args}, User: call.Func.User != nil}
		sites[i] = q.open(support.Spec{Function: named, Columns: types.OfFields(call.Func.Columns)}, q.values(call.Args)...)
	}
	ordinal := q.Copy(BigInt(0))
	q.Loop(q.line, func(done ir.Stmt) {
		more := q.Copy(Bool(false))
		for _, site := range sites {
			q.When(q.call(support.NextFunc, types.Boolean, site), ir.IsTrue, setBool(more, types.NewBool(true)))
		}
		q.When(more, ir.IsFalse, done)
		for i, call := range n.Calls {
			q.fetch(sites[i], call.Output)
		}
		if n.Ordinality != nil {
			q.Step(ordinal, BigInt(1))
			q.columns[n.Ordinality.ID] = ordinal
		}
		each()
	})
}

func (q queryWriter) gather(n *subplan.Gather) (site ir.Value) {
	site = q.open(support.Spec{Columns: expr.TypesOf(n.Output), Order: support.Orders(n.Order)})
	for _, branch := range n.Branches {
		q.rows(branch.Input, func() { q.add(site, branch.Values) })
	}
	return site
}

func (q queryWriter) group(n *subplan.Group, each func()) {
	groups, input, output := &support.Groups{Keys: len(n.Keys)}, subplan.Exprs(n.Keys), slices.Clone(n.Keys)
	for _, call := range n.Calls {
		a := support.Aggregate{
			Signature: expr.Signature{Name: call.Func.Name, Args: call.Func.Args},
			Inputs:    expr.TypesOf(call.Inputs), Order: support.Orders(call.How.OrderBy), Distinct: call.How.Distinct,
		}
		for i, value := range call.How.Direct {
			a.Direct = codec.AppendValue(a.Direct, call.Func.Args[i], value)
		}
		var counts expr.Expr = expr.Bool(true)
		if call.Filter != nil {
			counts = call.Filter
		}
		groups.Aggregates, output = append(groups.Aggregates, a), append(output, call.Result)
		input = append(append(input, counts), subplan.Exprs(call.Inputs)...)
	}
	site := q.open(support.Spec{Columns: expr.TypesOf(output), Groups: groups})
	q.rows(n.Input, func() { q.add(site, input) })
	q.scan(site, output, each)
}

func (q queryWriter) join(n *subplan.Join, each func()) {
	row := subplan.Exprs(n.Output)
	right := func(each func()) { q.rows(n.Right, each) }
	if !n.Lateral {
		site := q.gather(&subplan.Gather{Branches: []subplan.Branch{{Input: n.Right, Values: row}}, Output: n.Output})
		right = func(each func()) { q.scan(site, n.Output, each) }
	}
	q.rows(n.Left, func() {
		if !n.Outer {
			right(func() { q.where(n.Cond, each) })
			return
		}
		partners, found := q.open(support.Spec{Columns: expr.TypesOf(n.Output)}), q.Copy(Bool(false))
		right(func() {
			q.where(n.Cond, func() {
				q.add(partners, row)
				q.Set(found, Bool(true))
			})
		})
		q.If(found, ir.IsFalse, func() { q.add(partners, nil) }) // past the end of a row there are NULLs
		q.scan(partners, n.Output, each)
	})
}
