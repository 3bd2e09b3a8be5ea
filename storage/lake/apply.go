package lake

import (
	"context"
	"fmt"

	"github.com/apache/iceberg-go/table"
)

// Apply tries once to commit updates that a transaction cannot express, if the main branch is still where it is in current.
// The error is not explained. It wraps table.ErrCommitFailed if another writer came first; after any other, the commit may have happened.
func (t *Table) Apply(ctx context.Context, current *table.Table, updates ...table.Update) error {
	var head *int64
	if snapshot := current.CurrentSnapshot(); snapshot != nil {
		head = &snapshot.SnapshotID
	}
	requirements := []table.Requirement{table.AssertTableUUID(current.Metadata().TableUUID()), table.AssertRefSnapshotID(table.MainBranch, head)}
	committed, _, err := t.committer(current).CommitTable(ctx, t.identifier, requirements, updates)
	if isLostRace(err) {
		return fmt.Errorf("%w: %w", table.ErrCommitFailed, err)
	}
	if err == nil && committed.Properties().GetBool(table.MetadataDeleteAfterCommitEnabledKey, table.MetadataDeleteAfterCommitEnabledDefault) {
		removeUnlogged(ctx, current, committed)
	}
	return err
}

// removeUnlogged deletes the metadata files that a commit has pushed out of the log. One that stays is only an orphan.
func removeUnlogged(ctx context.Context, before *table.Table, after table.Metadata) {
	files, err := before.FS(ctx)
	if err != nil {
		return
	}
	logged := map[string]bool{}
	for entry := range after.PreviousFiles() {
		logged[entry.MetadataFile] = true
	}
	for entry := range before.Metadata().PreviousFiles() {
		if !logged[entry.MetadataFile] {
			_ = files.Remove(entry.MetadataFile)
		}
	}
}

// WriteManifestList stores the list of a snapshot that is to be applied to t, mended as those of a Commit are.
func WriteManifestList(t *table.Table, files Files, location string, content []byte) error {
	if err := files.WriteFile(location, content); err != nil {
		return err
	}
	if places := textPartitions(t.Metadata()); len(places) > 0 {
		return places.mend(files, location)
	}
	return nil
}
