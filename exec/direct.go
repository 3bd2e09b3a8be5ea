package exec

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/exec/operator"
	"github.com/millrace-sql/millrace/exec/write"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/planner/rewrite"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/table"
)

// directPlan runs a statement that has at most one row, which it makes up or finds by its primary key.
// Planning and starting a dataflow would cost many times what that row does. So this has the same
// operators run on the caller's goroutine, and reads the parameters as it runs, so that it can run again.
type directPlan struct {
	// values has the parameters of the run in hand, of paramTypes.
	values     []types.Datum
	paramTypes []types.Type
	eval       *eval.Context

	// seed gives the row; or, if table is set, its key, and wanted then has the columns to read.
	seed   *eval.Program
	seeded vector.Batch
	table  *catalog.Relation
	wanted []int
	// first is the start of the operators, which end in out.
	first dataflow.Sink
	out   consumer

	// A statement has either columns or a write.
	columns []types.Field
	write   *bind.Write
}

// mayBeDirect rules out by its form most of what cannot have a direct plan.
func mayBeDirect(statement ast.Statement) bool {
	switch node := statement.(type) {
	case *ast.Insert:
		if node.Query == nil {
			return true
		}
		values, ok := node.Query.Body.(*ast.Values)
		return ok && len(values.Rows) == 1
	case *ast.Update:
		return node.From == nil && node.Where != nil
	case *ast.Delete:
		return node.Using == nil && node.Where != nil
	case *ast.QueryStatement:
		block, ok := node.Query.Body.(*ast.Select)
		if !ok || node.Emit != ast.EmitOnce || node.Query.With != nil {
			return false
		}
		_, isNamed := block.From.(*ast.TableRef)
		return block.From == nil || isNamed && block.Where != nil
	}
	return false
}

var errNotDirect = sqlerr.New(sqlerr.InternalError, "the statement needs a dataflow")

// planDirect returns the statement's direct plan, or nil. An error in the statement is left for the usual planning to report.
func (s *statement) planDirect(given []types.Type) *directPlan {
	d := &directPlan{values: make([]types.Datum, len(given)), paramTypes: given, eval: &eval.Context{Env: &builtin.Env{}}}
	newBinder := func() *bind.Binder {
		binder := s.newBinder()
		binder.AdmitSource = func(bool) error { return errNotDirect }
		return binder
	}
	if slices.Contains(given, types.Unknown) {
		binder := newBinder()
		binder.DeclareParameters(given)
		if _, err := s.columns(binder); err != nil || binder.MentionsUntypedTwice() {
			return nil
		}
		d.paramTypes = binder.ParameterTypes()
	}
	binder := newBinder()
	binder.ReadParametersFrom(d.values, d.paramTypes)
	root, output, err := d.bind(binder, s.node)
	// A user function needs a pin for each run, and pg_catalog is as of the statement.
	if err != nil || !s.pins.IsEmpty() || s.pgCatalog != nil || hasDeferred(root) || d.build(binder, root, output) != nil {
		return nil
	}
	return d
}

func (d *directPlan) bind(binder *bind.Binder, statement ast.Statement) (root plan.Node, output []*expr.Column, err error) {
	if query, ok := statement.(*ast.QueryStatement); ok {
		bound, err := binder.Query(query.Query)
		if err != nil {
			return nil, nil, err
		}
		d.columns = bound.Fields
		return bound.Root, bound.Columns, nil
	}
	if d.write, err = binder.Change(statement); err != nil {
		return nil, nil, err
	}
	return d.write.Root, writtenColumns(d.write), nil
}

// hasDeferred reports whether a plan has a subquery, or the like, that a rewrite is yet to make a node of.
func hasDeferred(root plan.Node) (found bool) {
	plan.Walk(root, func(node plan.Node) {
		for _, e := range plan.ExprsOf(node) {
			found = found || expr.Any(*e, expr.Is[*expr.Deferred])
		}
	})
	return found
}

// build makes the operators of a logical plan.
func (d *directPlan) build(binder *bind.Binder, root plan.Node, output []*expr.Column) (err error) {
	defer sqlerr.Recover(&err)
	root = rewrite.Prune(root, output)
	var chain []plan.Node
	var seed []expr.Expr
	for node := root; ; node = *node.Inputs()[0] {
		switch n := node.(type) {
		case *plan.Project, *plan.Filter:
			chain = append(chain, n)
			continue
		case *plan.Sort:
			continue
		case *plan.Limit:
			if n.Offset == 0 && n.Count > 0 {
				continue
			}
			return errNotDirect
		case *plan.Values:
			if len(n.Rows) != 1 {
				return errNotDirect
			}
			seed = n.Rows[0]
		case *plan.Scan:
			if seed = d.findByKey(binder, n, chain); seed == nil {
				return errNotDirect
			}
		default:
			return errNotDirect
		}
		break
	}
	if d.seed, err = eval.Compile(d.eval, nil, nil, seed); err != nil {
		return err
	}
	picked := operator.Positions(root, output...)
	d.first, err = buildChain(chain, &operator.Task{Eval: d.eval}, consumer(func(b vector.Batch) error { return d.out(b.Pick(picked)) }))
	return err
}

// findByKey returns the values that the filter at the end of chain, over scan, equates a table's whole primary key with, or nil.
func (d *directPlan) findByKey(binder *bind.Binder, scan *plan.Scan, chain []plan.Node) (key []expr.Expr) {
	d.table = binder.Catalog.Relation(scan.Name)
	if d.table == nil || d.table.Kind != catalog.KindTable || len(chain) == 0 {
		return nil
	}
	filter, ok := chain[len(chain)-1].(*plan.Filter)
	if !ok || filter.Input != scan {
		return nil
	}
	for _, decoded := range scan.Decoded {
		d.wanted = append(d.wanted, decoded.Index)
	}
	for _, index := range d.table.Rows.Key {
		at := slices.Index(d.wanted, index)
		if at < 0 {
			return nil
		}
		value := fixedValue(binder, scan.Decoded[at].Column, filter.Cond)
		if value == nil {
			return nil
		}
		key = append(key, value)
	}
	return key
}

// fixedValue returns what cond requires column to equal, or nil. The filter stays, so a value that
// is out of the column's range, and finds some other row, does no harm.
func fixedValue(binder *bind.Binder, column *expr.Column, cond expr.Expr) expr.Expr {
	for _, term := range expr.Conjuncts(cond) {
		if call, ok := term.(*expr.Call); ok && call.Func.Name == "=" {
			for i, value := range call.Args {
				if rewrite.IsKeyOf(call.Args[1-i], value.Type(), column) && binder.IsFixed(value) {
					return value
				}
			}
		}
	}
	return nil
}

// prepare readies d for a run of s. If it cannot, the usual planning decides whether that is an error.
func (d *directPlan) prepare(s *statement) (err error) {
	*d.eval.Env = *s.builtins(s.ctx)
	for i, p := range s.params {
		if d.values[i] = p.Value; p.Type == types.Unknown && !p.Value.Null {
			if d.values[i], err = textform.Parse(d.paramTypes[i], p.Value.Bytes, d.eval.Env.Zone); err != nil {
				return err
			}
		}
	}
	d.seeded, err = d.seed.Run(vector.Batch{Len: 1})
	return err
}

// runDirectly gives out the statement's row, if there is one.
func (s *statement) runDirectly(d *directPlan, snapshot *kv.Snapshot, out consumer) (err error) {
	row := d.seeded
	if d.table != nil {
		if !s.session.engine.exists(d.table) {
			return epoch.Dropped(d.table)
		}
		key := make([]types.Datum, len(row.Columns))
		for i, column := range row.Columns {
			key[i] = column.Datum(0)
		}
		if row, err = table.Lookup(snapshot, s.tx.writes(), d.table, key, d.wanted); err != nil || row.Len == 0 {
			return err
		}
	}
	if engine := s.session.engine; !engine.config.Unmetered {
		engine.totals.AddDirect(row)
	}
	d.out = out
	return d.first.Push(row)
}

func (s *statement) queryDirectly(d *directPlan) (*Result, error) {
	if d.table != nil {
		if err := s.recall(d.table); err != nil {
			return nil, err
		}
	}
	snapshot := s.session.engine.epochs.Tables()
	defer snapshot.Release()
	result := &Result{Tag: "SELECT", Columns: d.columns}
	err := s.runDirectly(d, snapshot, func(b vector.Batch) error {
		result.rows = append(result.rows, b)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func (s *statement) applyDirectly(d *directPlan, tx *transaction) (*Result, error) {
	if err := s.recall(d.write.Table); err != nil {
		return nil, err
	}
	return s.store(d.write, tx, write.Target{Eval: d.eval}, func(snapshot *kv.Snapshot, out consumer) error { return s.runDirectly(d, snapshot, out) })
}
