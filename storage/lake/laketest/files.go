package laketest

import (
	"context"
	"crypto/rand"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// File describes a file that is never written, for tests that read only manifests. An equality delete is by id.
func (l *Lake) File(content iceberg.ManifestEntryContent, records, bytes int64) iceberg.DataFile {
	path := l.Current().Location() + "/data/" + rand.Text() + ".parquet"
	builder, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, content, path, iceberg.ParquetFile, nil, nil, nil, records, bytes)
	l.check(err)
	if content == iceberg.EntryContentEqDeletes {
		builder.EqualityFieldIDs([]int{1})
	}
	return builder.Build()
}

// AddFiles commits data and delete files, with more entries for the snapshot's summary, and returns the snapshot's ID.
func (l *Lake) AddFiles(summary iceberg.Properties, files ...iceberg.DataFile) int64 {
	l.t.Helper()
	return l.Change(func(ctx context.Context, tx *table.Transaction) error {
		delta := tx.NewRowDelta(summary)
		for _, file := range files {
			if file.ContentType() == iceberg.EntryContentData {
				delta.AddRows(file)
			} else {
				delta.AddDeletes(file)
			}
		}
		return delta.Commit(ctx)
	}).CurrentSnapshot().SnapshotID
}

// AddCommits makes n snapshots that each add one data file of the given size, and returns the last one's ID.
// They reach the catalog together, which is much quicker than one by one.
func (l *Lake) AddCommits(n int, bytes int64) int64 {
	l.t.Helper()
	return l.Change(func(ctx context.Context, tx *table.Transaction) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = tx.NewRowDelta(nil).AddRows(l.File(iceberg.EntryContentData, 1, bytes)).Commit(ctx)
		}
		return err
	}).CurrentSnapshot().SnapshotID
}
