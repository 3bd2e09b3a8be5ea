package table

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/storage/kv"
)

// Commit is a transaction's writes in the form that the store takes: a batch, or an import if rows were loaded.
type Commit struct {
	batch    kv.Batch
	imported *kv.Import
}

// NewCommit does the work of a commit that does not keep other commits waiting. The caller closes the result.
func (tx *Tx) NewCommit(ctx context.Context, store *kv.Store) (*Commit, error) {
	all := tx.All()
	if !slices.ContainsFunc(all, func(w *Writes) bool { return w.load != nil }) {
		return &Commit{batch: tx.newBatch(store)}, nil
	}
	c := &Commit{imported: store.NewImport()}
	for _, w := range all {
		if err := w.importTo(ctx, c.imported); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

// Log adds a table's writes to its log as an entry, which is to be published once the commit has been applied.
func (c *Commit) Log(w *Writes, log *Log, epoch uint64, runRows int) (*Entry, error) {
	if c.imported != nil {
		return w.importLog(log, c.imported, epoch, runRows)
	}
	return w.logTo(log, c.batch, epoch, runRows)
}

// Apply returns once all of the commit is durable.
func (c *Commit) Apply() error {
	if c.imported != nil {
		return c.imported.Commit()
	}
	return c.batch.Commit()
}

// Close frees what the commit holds.
func (c *Commit) Close() {
	if c.imported != nil {
		c.imported.Discard()
	}
}
