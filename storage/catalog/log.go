package catalog

import (
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Log puts the changes of a catalog that several servers share in one order. Each has them all applied, its own too.
type Log interface {
	// CatchUp returns once all that the log has now is applied, with a version that names that state.
	CatchUp() (version int64, _ error)
	// Append returns once edits are applied. It fails with ErrOvertaken if a change that conflicts with them has come since version.
	Append(version int64, edits []Edit) error
}

// ErrOvertaken says that a change was not made, as another server made one first. It can be worked out again.
var ErrOvertaken = sqlerr.New(sqlerr.SerializationFailure, "another server changed the catalog while the statement ran").
	WithHint("Run the statement again.")

// Follow has every change go through log. It is called before any Update.
func (c *Catalog) Follow(log Log) { c.log = log }

func (c *Catalog) propose(edit func(*Tx) error) error {
	version, err := c.log.CatchUp()
	if err != nil {
		return err
	}
	tx := c.begin()
	if err := edit(tx); err != nil || len(tx.edits) == 0 {
		return err
	} else if tx.err != nil {
		return tx.err
	}
	return c.log.Append(version, tx.edits)
}

// Apply makes the log's next change. One goroutine calls it.
func (c *Catalog) Apply(edits []Edit) error {
	tx := c.begin()
	for _, e := range edits {
		tx.apply(e)
	}
	return c.commit(tx, tx.Batch.Apply)
}
