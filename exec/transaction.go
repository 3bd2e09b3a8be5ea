package exec

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/exec/epoch"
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
	// implicit says that no BEGIN has opened it, but the statements of one message.
	implicit bool
	// definitions counts its changes to the catalog, which take effect at once.
	definitions int
	// before has the session's settings as it began, and lasting those that COMMIT leaves: all but those of SET LOCAL.
	before, lasting *settings
	savepoints      []savepoint
	cursors         map[string]*cursor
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

// recall lets a statement read or change the rows that an earlier COPY of the transaction has put aside.
func (s *statement) recall(r *catalog.Relation) error {
	return s.tx.writes().Recall(r.Rows.ID, s.checkRecall)
}

func (s *statement) checkRecall() error {
	return cmp.Or(s.ctx.Err(), s.tx.checkSize(s.session.engine.config.TransactionBytes))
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
	if err := e.validate(ctx, tx); err != nil {
		return err
	}
	return e.commit(ctx, tx)
}

// validate finds tx's conflicts, for a caller that holds the locks of its tables.
func (e *Engine) validate(ctx context.Context, tx *transaction) error {
	stored := e.epochs.Tables()
	defer stored.Release()
	for _, writes := range tx.All() {
		if err := writes.Validate(ctx, stored); err != nil {
			return err
		}
	}
	return nil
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
	err := e.epochs.Commit(ctx, &tx.Tx, e.config.BatchRows)
	for _, writes := range tx.All() {
		e.tables.of(writes.Table).commits.Add(1)
	}
	return err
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
	// commit, so that it never conflicts, and by a transaction or a client's COPY while it commits.
	writer chan struct{}
	// commits rises after each commit, before writer is released.
	commits atomic.Uint64

	numbering  sync.Mutex
	numbered   bool
	lastNumber uint64
}

func (t *tableStates) of(r *catalog.Relation) *tableState {
	state, ok := t.byID.Load(r.Rows.ID)
	if !ok {
		state, _ = t.byID.LoadOrStore(r.Rows.ID, &tableState{writer: make(chan struct{}, 1)})
	}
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
