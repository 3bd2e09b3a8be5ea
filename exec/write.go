package exec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/write"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/table"
)

// write runs an INSERT, an UPDATE, a DELETE or a COPY FROM, and outside of a transaction commits it.
func (s *statement) write() (*Result, error) {
	if direct := s.takeDirect(); direct != nil {
		defer s.returnDirect(direct)
		return s.writeTo(direct.write, func(tx *transaction) (*Result, error) { return s.applyDirectly(direct, tx) })
	}
	binder := s.newBinder()
	bound, err := binder.Change(executed(s.node))
	if err != nil {
		return nil, err
	}
	return s.writeTo(bound, func(tx *transaction) (*Result, error) { return s.apply(bound, binder, tx) })
}

// writeTo has apply add a write's changes to the statement's transaction, or to one of its own.
func (s *statement) writeTo(bound *bind.Write, apply func(*transaction) (*Result, error)) (*Result, error) {
	engine := s.session.engine
	tx := s.tx
	if node, isCopy := s.node.(*ast.Copy); tx == nil && isCopy && node.ReadsClient() {
		return s.copyFromClient(bound.Table, apply)
	}
	if tx == nil {
		unlock, err := engine.tables.of(bound.Table).lock(s.ctx)
		if err != nil {
			return nil, err
		}
		if engine.hasGrown(bound.Table) {
			unlock()
			return s.write()
		}
		defer unlock()
		tx = &transaction{}
		defer tx.Close()
	}
	result, err := apply(tx)
	if err == nil && engine.hasGrown(bound.Table) {
		err = catalog.Changed(bound.Table) // it may have replaced a row that had more columns
	}
	if err == nil && s.tx == nil {
		err = engine.commit(s.ctx, tx)
	}
	if err != nil {
		return nil, err
	}
	switch node := s.node.(type) {
	case *ast.Insert:
		result.Tag = fmt.Sprint("INSERT 0 ", result.Affected)
	case *ast.Copy:
		result.Tag = fmt.Sprint("COPY ", result.Affected)
	case *ast.Update:
		result.Tag = fmt.Sprint("UPDATE ", result.Affected)
	case *ast.Delete:
		if result.Tag = fmt.Sprint("DELETE ", result.Affected); node.Truncate {
			result.Tag = "TRUNCATE TABLE"
		}
	}
	return result, nil
}

// planWrite returns the physical plan that gives a write its rows.
func planWrite(bound *bind.Write, binder *bind.Binder) (plan.Node, error) {
	return physical.Once(bound.Root, writtenColumns(bound), &binder.IDs, folderOf(binder, false))
}

// writtenColumns returns the columns of a write's plan that its writer takes.
func writtenColumns(bound *bind.Write) []*expr.Column {
	if bound.Key == nil {
		return bound.Row
	}
	return slices.Concat([]*expr.Column{bound.Key}, bound.Row)
}

func writeOutput(bound *bind.Write) *outputName {
	return &outputName{"Write", "Write to " + bound.Table.Name}
}

// apply adds a write's changes to tx.
func (s *statement) apply(bound *bind.Write, binder *bind.Binder, tx *transaction) (*Result, error) {
	_, compiling := span.Step(s.ctx, "compile", "query")
	root, err := planWrite(bound, binder)
	compiling.End(err)
	if err != nil {
		return nil, err
	}
	flow := s.newFlow(false)
	flow.output = writeOutput(bound)
	defer flow.rejections.report()
	var spill *kv.Spill
	if node, isCopy := s.node.(*ast.Copy); isCopy {
		spill, err = s.beginCopy(node, bound)
	} else {
		err = s.recall(bound.Table)
	}
	if err != nil {
		return nil, err
	}
	task := flow.newOutputTask()
	task.Eval.Env.Context = s.ctx // the writer outlives the graph
	return s.store(bound, tx, write.Target{Eval: task.Eval, Spill: spill}, func(_ *kv.Snapshot, out consumer) error {
		wait, err := flow.start(root, out)
		if err != nil {
			return err
		}
		return wait()
	})
}

// store adds to tx the changes for the rows that produce gives, which reads the snapshot or a later one. It completes target.
func (s *statement) store(bound *bind.Write, tx *transaction, target write.Target, produce func(*kv.Snapshot, consumer) error) (*Result, error) {
	engine := s.session.engine
	// Taken before the query's own, so that a commit in between is a conflict and never a lost update.
	snapshot := engine.epochs.Tables()
	defer snapshot.Release()
	stored, err := table.Stored(snapshot, bound.Table)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	target.Writes, target.Stored = tx.To(bound.Table), stored
	target.Number = func(n int) (uint64, error) {
		return engine.tables.of(bound.Table).number(n, func() (uint64, error) { return table.LastRowNumber(snapshot, bound.Table) })
	}
	writer, err := write.New(bound, target)
	if err != nil {
		return nil, err
	}
	err = produce(snapshot, func(b vector.Batch) error {
		return cmp.Or(writer.Push(b), tx.checkSize(engine.config.TransactionBytes))
	})
	if err == nil {
		err = cmp.Or(writer.Finish(), tx.checkSize(engine.config.TransactionBytes))
	}
	return &Result{Columns: bound.ReturningFields, Affected: writer.Affected, rows: writer.Returned}, err
}

// hasGrown reports whether a table has gained a column since r was its record.
func (e *Engine) hasGrown(r *catalog.Relation) bool {
	current := e.catalog.Snapshot().Relation(r.Name)
	return current != nil && current.Rows == r.Rows && len(current.Columns) > len(r.Columns)
}
