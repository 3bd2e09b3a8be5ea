package exec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/write"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/state"
	"github.com/millrace-sql/millrace/storage/table"
)

// write runs an INSERT, an UPDATE or a DELETE, and outside of a transaction commits it.
func (s *statement) write() (*Result, error) {
	engine, binder := s.session.engine, s.newBinder()
	bound, err := binder.Change(s.node)
	if err != nil {
		return nil, err
	}
	tx := s.tx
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
	}
	result, err := s.apply(bound, binder, tx)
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
	case *ast.Update:
		result.Tag = fmt.Sprint("UPDATE ", result.Affected)
	case *ast.Delete:
		if result.Tag = fmt.Sprint("DELETE ", result.Affected); node.Truncate {
			result.Tag = "TRUNCATE TABLE"
		}
	}
	return result, nil
}

// apply adds a write's changes to tx.
func (s *statement) apply(bound *bind.Write, binder *bind.Binder, tx *transaction) (*Result, error) {
	columns := bound.Row
	if bound.Key != nil {
		columns = slices.Concat([]*expr.Column{bound.Key}, columns)
	}
	root, err := physical.Once(bound.Root, columns, &binder.IDs, folderOf(binder, false))
	if err != nil {
		return nil, err
	}
	engine, flow := s.session.engine, s.newFlow(false)
	defer flow.rejections.report()
	// Taken before the query's own, so that a commit in between is a conflict and never a lost update.
	snapshot := engine.epochs.Tables()
	defer snapshot.Release()
	stored, err := table.Stored(snapshot, bound.Table)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	task := flow.newTask(state.Share{Tasks: 1}, flow.rejections.add)
	task.Eval.Env.Context = s.ctx // the writer outlives the graph
	writer, err := write.New(bound, write.Target{
		Writes: tx.To(bound.Table), Stored: stored, Eval: task.Eval,
		Number: func(n int) (uint64, error) {
			return engine.tables.of(bound.Table).number(n, func() (uint64, error) { return table.LastRowNumber(snapshot, bound.Table) })
		},
	})
	if err != nil {
		return nil, err
	}
	wait, err := flow.start(root, consumer(func(b vector.Batch) error {
		return cmp.Or(writer.Push(b), tx.checkSize(engine.config.TransactionBytes))
	}))
	if err == nil {
		err = wait()
	}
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
