package lake

import (
	"context"
	"fmt"
	"iter"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// commitsAtOnce is how many commits are read together, which hides an object store's latency.
const commitsAtOnce = 8

// ChangedFiles yields an entry for each data or delete file that a commit added (iceberg.EntryStatusADDED) or removed
// (iceberg.EntryStatusDELETED), in no order. It reads only the manifests that the commit wrote, and stops after an error.
func ChangedFiles(files io.IO, commit *table.Snapshot) iter.Seq2[iceberg.ManifestEntry, error] {
	return changesIn(files, commit, func() ([]iceberg.ManifestFile, error) { return Manifests(files, commit) })
}

// changesIn is ChangedFiles, as far as some manifests tell.
func changesIn(files io.IO, commit *table.Snapshot, list func() ([]iceberg.ManifestFile, error)) iter.Seq2[iceberg.ManifestEntry, error] {
	return func(yield func(iceberg.ManifestEntry, error) bool) {
		manifests, err := list()
		if err != nil {
			yield(nil, err)
			return
		}
		for _, manifest := range manifests {
			// Format 1 may leave out who wrote a manifest.
			if writer := manifest.SnapshotID(); writer > 0 && writer != commit.SnapshotID {
				continue
			}
			for entry, err := range manifest.Entries(CheckLengths(files, manifest), false) {
				if err != nil {
					yield(nil, fmt.Errorf("snapshot %d: %w", commit.SnapshotID, err))
					return
				}
				if isChangeOf(commit, manifest, entry) && !yield(entry, nil) {
					return
				}
			}
		}
	}
}

// isChangeOf reports whether an entry of a manifest is of a file that a commit added or removed.
func isChangeOf(commit *table.Snapshot, manifest iceberg.ManifestFile, entry iceberg.ManifestEntry) bool {
	if entry.SnapshotID() == commit.SnapshotID {
		return entry.Status() != iceberg.EntryStatusEXISTING
	}
	// When PyIceberg overwrites a file, the entry keeps the ID of the snapshot that added it.
	return entry.Status() == iceberg.EntryStatusDELETED && manifest.SnapshotID() == commit.SnapshotID && OperationOf(commit) != table.OpAppend
}

// VisitAddedFiles calls visit, from several goroutines, for each data or delete file that some commits added.
// They are of one branch, oldest first, and at least one.
//
// Each commit's list of manifests repeats those of the earlier ones, so reading them all takes quadratic
// time. The last one's list stands in for any other whose new files it still accounts for.
func VisitAddedFiles(ctx context.Context, files io.IO, commits []*table.Snapshot, visit func(iceberg.DataFile)) error {
	last := commits[len(commits)-1]
	lastList, err := Manifests(files, last)
	if err != nil {
		return err
	}
	byWriter := map[int64][]iceberg.ManifestFile{}
	for _, manifest := range lastList {
		byWriter[manifest.SnapshotID()] = append(byWriter[manifest.SnapshotID()], manifest)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(commitsAtOnce)
	for _, commit := range commits {
		list := func() ([]iceberg.ManifestFile, error) {
			if commit == last {
				return lastList, nil
			} else if own := byWriter[commit.SnapshotID]; holdAllAdded(own, commit) {
				return own, nil
			}
			return Manifests(files, commit)
		}
		group.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			if err := ctx.Err(); err != nil {
				return err
			}
			for entry, err := range changesIn(files, commit, list) {
				if err != nil {
					return err
				} else if entry.Status() == iceberg.EntryStatusADDED {
					visit(entry.DataFile())
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// holdAllAdded reports whether some of a commit's manifests add as many files as its summary says that it did.
func holdAllAdded(manifests []iceberg.ManifestFile, commit *table.Snapshot) bool {
	data, _ := summaryCount(commit, "added-data-files")
	deletes, _ := summaryCount(commit, "added-delete-files")
	var held int64
	for _, manifest := range manifests {
		held += int64(manifest.AddedDataFiles())
	}
	return held > 0 && held == data+deletes
}
