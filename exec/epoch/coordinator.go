// Package epoch puts every write, and every read of a view, in one engine-wide order.
//
// A table's commit is an entry of its changelog, under a new epoch, and a view's job adds an entry
// for each epoch in which the view changes. A live flow merges the logs that it reads by epoch, and
// ends each with a barrier, so one barrier marks the same moment everywhere, however far behind
// the flow is. To read views, a query ends an epoch, and each view gives it a snapshot when its job
// reaches that barrier. A live reader then gets exactly the entries after its snapshot.
package epoch

import (
	"context"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/table"
)

// commitStride is how many epochs a commit leaves free before its own, for those that end while it waits for the disk.
const commitStride = 1 << 24

// Coordinator is safe for concurrent use.
type Coordinator struct {
	store *kv.Store
	// committing is held from when a commit looks for readers until it is published.
	committing sync.Mutex

	// mu is never held while waiting for the disk or for a dataflow.
	mu    sync.Mutex
	epoch uint64
	// tables is the store as of the last published commit.
	tables *kv.Snapshot
	flows  []*Flow
	// Both are by relation ID. A table has a log from when it first has a live reader.
	views map[uint64]*View
	logs  map[uint64]*table.Log
}

// NewCoordinator returns the coordinator of the tables and views in store.
func NewCoordinator(store *kv.Store) *Coordinator {
	return &Coordinator{store: store, tables: store.Snapshot(), views: map[uint64]*View{}, logs: map[uint64]*table.Log{}}
}

// Close is called once every flow has left.
func (c *Coordinator) Close() { c.tables.Release() }

// Tables returns a hold on the tables as of the last commit.
func (c *Coordinator) Tables() *kv.Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tables.Hold()
}

// Now returns the last epoch that has ended.
func (c *Coordinator) Now() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.epoch
}

// Keep holds the entries that a job which resumes from p needs. When the engine opens, every
// stored Progress is kept, after the views that it reads have been added and before any flow joins.
func (c *Coordinator) Keep(p Progress) (release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epoch = max(c.epoch, p.Epoch)
	var holds []*table.Hold
	for id, at := range p.Inputs {
		if c.logs[id] == nil {
			var last uint64
			if c.logs[id], last, err = table.OpenTableLog(c.store, id, at.Next); err != nil {
				return nil, err
			}
			c.epoch = max(c.epoch, last)
		}
		holds = append(holds, c.logs[id].Hold(at.Next))
	}
	return func() {
		for _, hold := range holds {
			hold.Release()
		}
	}, nil
}

// endEpoch has flows reach the current epoch, and with them every flow that is joined to them by a view.
func (c *Coordinator) endEpoch(flows ...*Flow) {
	for ; len(flows) > 0; flows = flows[1:] {
		f := flows[0]
		if f == nil || f.latest == c.epoch {
			continue
		}
		f.latest = c.epoch
		f.nudge()
		for _, in := range f.inputs {
			if in.view != nil {
				flows = append(flows, in.view.flow)
			}
		}
		if f.View != nil {
			flows = append(flows, c.readersOf(f.View.id)...)
		}
	}
}

// readersOf returns the live flows that read a relation.
func (c *Coordinator) readersOf(id uint64) (readers []*Flow) {
	for _, f := range c.flows {
		if slices.ContainsFunc(f.inputs, func(in *input) bool { return in.id == id }) {
			readers = append(readers, f)
		}
	}
	return readers
}

// Commit makes a transaction durable, and then visible to all readers at once.
// It waits for none of them. The caller keeps other writers from its tables meanwhile.
func (c *Coordinator) Commit(ctx context.Context, tx *table.Tx, runRows int) error {
	commit, err := tx.NewCommit(ctx, c.store)
	if err != nil {
		return err
	}
	defer commit.Close()
	all := tx.All()
	c.committing.Lock()
	defer c.committing.Unlock()
	logs, entries := make([]*table.Log, len(all)), make([]*table.Entry, len(all))
	c.mu.Lock()
	epoch := c.epoch + commitStride
	for i, writes := range all {
		logs[i] = c.logs[writes.Table.Rows.ID]
	}
	c.mu.Unlock()
	for i, log := range logs {
		if log != nil && log.IsHeld() {
			if entries[i], err = commit.Log(all[i], log, epoch, runRows); err != nil {
				return err
			}
		}
	}
	if err := commit.Apply(); err != nil {
		return err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.renewTables()
	c.epoch = max(c.epoch+1, epoch)
	for i, entry := range entries {
		if entry != nil {
			logs[i].Publish(entry)
			c.endEpoch(c.readersOf(all[i].Table.Rows.ID)...)
		}
	}
	return nil
}

func (c *Coordinator) renewTables() {
	c.tables.Release()
	c.tables = c.store.Snapshot()
}

// Drop ends the readers of a relation that has left the catalog, and applies batch with the
// removal of its changelog, and of its rows if it is a table. A view's job must have stopped.
func (c *Coordinator) Drop(r *catalog.Relation, batch kv.Batch) error {
	c.committing.Lock()
	defer c.committing.Unlock()
	c.mu.Lock()
	if view := c.views[r.Rows.ID]; view != nil {
		view.fail(Dropped(r))
	}
	for _, f := range c.readersOf(r.Rows.ID) {
		f.interrupt(Dropped(r))
	}
	delete(c.views, r.Rows.ID)
	delete(c.logs, r.Rows.ID)
	c.mu.Unlock()

	if table.DropLog(batch, r.Rows.ID); r.Kind == catalog.KindTable {
		batch.DeletePrefix(table.Prefix(r))
	}
	err := batch.Apply()
	// The old snapshot would keep the rows on disk.
	c.mu.Lock()
	defer c.mu.Unlock()
	c.renewTables()
	return err
}

// Dropped is the error of a statement whose relation has gone from under it.
func Dropped(r *catalog.Relation) error {
	return sqlerr.New(sqlerr.UndefinedTable, "%s has been dropped", r)
}
