package lake_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"weak"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

func TestCommitsDoNotKeepTheirTransactions(t *testing.T) {
	l := laketest.New(t)
	l.Append(`{"id": 1}`)
	var earlier weak.Pointer[table.Transaction]
	l.Change(func(ctx context.Context, tx *table.Transaction) error {
		earlier = weak.Make(tx)
		return tx.Delete(ctx, iceberg.AlwaysTrue{}, nil)
	})
	latest := l.Append(`{"id": 2}`)
	if runtime.GC(); earlier.Value() != nil {
		t.Error("the table holds on to an earlier transaction")
	}
	runtime.KeepAlive(latest)
}

func TestCommitsCompressedMetadata(t *testing.T) {
	l := laketest.New(t)
	l.Change(func(_ context.Context, tx *table.Transaction) error {
		return tx.SetProperties(iceberg.Properties{table.MetadataCompressionKey: table.MetadataCompressionCodecGzip})
	})
	committed := l.Append(`{"id": 1}`)
	if err := committed.Refresh(t.Context()); err != nil || len(l.Rows()) != 1 {
		t.Errorf("%s has rows %q: %v", committed.MetadataLocation(), l.Rows(), err)
	}
}

func TestExpirySparesWhatIsTaggedMeanwhile(t *testing.T) {
	l := laketest.New(t)
	first := l.Append(`{"id": 1}`).CurrentSnapshot().SnapshotID
	l.Append(`{"id": 2}`)
	tag := sync.OnceValue(func() error {
		return l.Apply(t.Context(), l.Current(), table.NewSetSnapshotRefUpdate("kept", first, table.TagRef, -1, -1, -1))
	})
	after := l.Change(func(_ context.Context, tx *table.Transaction) error {
		return errors.Join(tx.ExpireSnapshots(table.WithOlderThan(0), table.WithPostCommit(false)), tag())
	})
	if after.SnapshotByName("kept") == nil {
		t.Error("the tag has expired")
	}
}
