package icebergmonitor

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/lake"
)

const (
	snapshotID = iota
	commitCount
	dataFileCount
	dataFileBytes
	posDeleteFileCount
	posDeleteRecordCount
	eqDeleteFileCount
	eqDeleteRecordCount
)

var columnNames = [...]string{
	snapshotID: "snapshot_id", commitCount: "commit_count", dataFileCount: "data_file_count", dataFileBytes: "data_file_bytes",
	posDeleteFileCount: "pos_delete_file_count", posDeleteRecordCount: "pos_delete_record_count",
	eqDeleteFileCount: "eq_delete_file_count", eqDeleteRecordCount: "eq_delete_record_count",
}

// Columns returns the standard columns. The first is the newest snapshot counted, and the others are counts that add up.
func Columns() []types.Field {
	fields := make([]types.Field, len(columnNames))
	for i, name := range columnNames {
		fields[i] = types.Field{Name: name, Type: types.BigInt}
	}
	return fields
}

// row is the chunk of one poll. One without commits stands for no row, and only moves the position.
type row [len(columnNames)]int64

// count merges commits of a table, oldest first, into a row.
func count(ctx context.Context, t *table.Table, commits []*table.Snapshot) (r row, _ error) {
	if len(commits) == 0 {
		return r, nil
	}
	files, err := t.FS(ctx)
	if err != nil {
		return r, err
	}
	r[snapshotID], r[commitCount] = commits[len(commits)-1].SnapshotID, int64(len(commits))
	var mu sync.Mutex
	err = lake.VisitAddedFiles(ctx, files, commits, func(file iceberg.DataFile) {
		mu.Lock()
		defer mu.Unlock()
		r.add(file)
	})
	return r, err
}

func (r *row) add(file iceberg.DataFile) {
	switch file.ContentType() {
	case iceberg.EntryContentData:
		r[dataFileCount]++
		r[dataFileBytes] += file.FileSizeBytes()
	case iceberg.EntryContentPosDeletes:
		r[posDeleteFileCount]++
		r[posDeleteRecordCount] += file.Count()
	case iceberg.EntryContentEqDeletes:
		r[eqDeleteFileCount]++
		r[eqDeleteRecordCount] += file.Count()
	}
}

// decoder lists the columns that a query wants.
type decoder []types.Field

func (d decoder) Decode(chunk connector.Chunk) (connector.Decoded, error) {
	r := chunk.(row)
	batch := vector.Batch{Len: int(min(r[commitCount], 1)), Columns: make([]*vector.Vector, len(d))}
	for i, field := range d {
		value := []int64{r[slices.Index(columnNames[:], field.Name)]}
		var err error
		if batch.Columns[i], err = builtin.Convert(vector.Of(types.BigInt, value[:batch.Len], nil), field.Type); err != nil {
			return connector.Decoded{}, err
		}
	}
	locate := func(int) (int, string) { return 1, fmt.Sprint("snapshot ", r[snapshotID]) }
	return connector.Decoded{Batch: batch, Lines: batch.Len, Locate: locate, Unit: "row"}, nil
}
