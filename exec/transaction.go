package exec

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/table"
)

// transaction is a BEGIN that has not ended, or one write on its own. It holds no
// lock between statements: a conflict with another is found at COMMIT. Its methods take nil for none.
type transaction struct {
	table.Tx
	started time.Time
	aborted atomic.Bool
	// defined says that it has changed the catalog, which takes effect at once.
	defined bool
}

func (t *transaction) abort() {
	if t != nil {
		t.aborted.Store(true)
	}
}

func (t *transaction) writes() *table.Tx {
	if t == nil {
		return nil
	}
	return &t.Tx
}

func (t *transaction) checkSize(limit int64) error {
	if t.Size() <= limit {
		return nil
	}
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "the transaction's writes take more than the limit of %d MB", limit>>20).
		WithHint("Write the rows in several transactions.")
}

// InFailedTransaction reports whether the session can run nothing until a ROLLBACK.
func (s *Session) InFailedTransaction() bool {
	tx := s.tx.Load()
	return tx != nil && tx.aborted.Load()
}

// admit fails if the transaction can run no more statements.
func (t *transaction) admit(statement ast.Statement) error {
	if t == nil {
		return nil
	}
	if t.aborted.Load() {
		return sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	}
	switch statement.(type) {
	case *ast.CreateSource, *ast.CreateView, *ast.CreateFunction, *ast.CreateTable, *ast.CreateMaterializedView, *ast.Drop,
		*ast.AlterJob, *ast.AlterOptions, *ast.AddColumns, *ast.RollbackFunction:
		t.defined = true
	}
	return nil
}

func (s *statement) control(action ast.TransactionAction) (*Result, error) {
	switch {
	case action == ast.Begin && s.tx == nil:
		s.session.tx.Store(&transaction{started: s.started})
	case action == ast.Begin:
		s.warn("there is already a transaction in progress")
	case s.tx == nil:
		s.warn("there is no transaction in progress")
	case action == ast.Commit && !s.tx.aborted.Load():
		s.session.tx.Store(nil)
		return command(string(action), s.session.engine.lockAndCommit(s.ctx, s.tx))
	default:
		s.session.tx.Store(nil)
		if action = ast.Rollback; s.tx.defined {
			s.warn("ALTER, CREATE and DROP take effect at once, and were not rolled back")
		}
	}
	return command(string(action), nil)
}

func (s *statement) warn(message string) {
	s.session.notify(Notice{Severity: "WARNING", Message: message})
}

func (e *Engine) lockAndCommit(ctx context.Context, tx *transaction) error {
	for _, writes := range tx.All() {
		unlock, err := e.tables.of(writes.Table).lock(ctx)
		if err != nil {
			return err
		}
		defer unlock()
	}
	stored := e.epochs.Tables()
	defer stored.Release()
	for _, writes := range tx.All() {
		if err := writes.Validate(stored); err != nil {
			return err
		}
	}
	return e.commit(ctx, tx)
}

// commit is for a caller that holds the locks of tx's tables.
func (e *Engine) commit(ctx context.Context, tx *transaction) error {
	changed := false
	for _, writes := range tx.All() {
		if !e.exists(writes.Table) {
			return epoch.Dropped(writes.Table)
		}
		changed = changed || writes.Mark() > 0
	}
	if !changed {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return e.epochs.Commit(&tx.Tx, e.config.BatchRows)
}

// exists reports whether a table or a materialized view is still in the catalog.
func (e *Engine) exists(r *catalog.Relation) bool {
	current := e.catalog.Snapshot().Relation(r.Name)
	return current != nil && current.Rows == r.Rows
}

// tableStates holds what the writers of each table share.
type tableStates struct{ byID sync.Map }

type tableState struct {
	// writer is held by a write outside of a transaction from its first read to its
	// commit, so that it never conflicts, and by a transaction while it commits.
	writer chan struct{}

	numbering  sync.Mutex
	numbered   bool
	lastNumber uint64
}

func (t *tableStates) of(r *catalog.Relation) *tableState {
	state, _ := t.byID.LoadOrStore(r.Rows.ID, &tableState{writer: make(chan struct{}, 1)})
	return state.(*tableState)
}

func (t *tableStates) forget(r *catalog.Relation) { t.byID.Delete(r.Rows.ID) }

func (t *tableState) lock(ctx context.Context) (unlock func(), _ error) {
	select {
	case t.writer <- struct{}{}:
		return func() { <-t.writer }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// number returns the first of n new row numbers. last finds the highest that is stored.
func (t *tableState) number(n int, last func() (uint64, error)) (first uint64, err error) {
	t.numbering.Lock()
	defer t.numbering.Unlock()
	if !t.numbered {
		if t.lastNumber, err = last(); err != nil {
			return 0, err
		}
		t.numbered = true
	}
	t.lastNumber += uint64(n)
	return t.lastNumber - uint64(n) + 1, nil
}
