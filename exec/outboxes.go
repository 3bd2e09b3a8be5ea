package exec

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/millrace-sql/millrace/storage/datadir"
	"github.com/millrace-sql/millrace/storage/disk"
)

// openOutboxes settles where sinks keep what they have yet to upload, and removes what dropped ones have left there.
func (e *Engine) openOutboxes() {
	if e.dir == nil {
		e.outboxes = datadir.Outboxes{FS: e.config.FS, Path: filepath.Join(os.TempDir(), "millrace-outbox-"+rand.Text())}
		return
	}
	e.outboxes = e.dir.Outboxes()
	marks := map[string]bool{}
	for _, record := range e.catalog.Snapshot().Relations() {
		marks[record.Mark] = true
	}
	if err := e.outboxes.Retain(marks); err != nil {
		e.config.Logger.Warn("could not remove the files that a dropped sink had yet to upload", "error", err)
	}
}

// closeOutboxes removes them unless a later run can go on from them.
func (e *Engine) closeOutboxes() {
	if e.dir == nil {
		_ = disk.RemoveAll(e.config.FS, e.outboxes.Path) // what stays is among the temporary files
	}
}
