package kv

import (
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/disk/disktest"
)

func TestPaddedLogsRecover(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const dir = "/store"
	key := func(n int) []byte { return binary.BigEndian.AppendUint64([]byte{SpaceTables}, uint64(n)) }
	files, random, committed := disktest.New(8<<30), rand.New(rand.NewPCG(1, 2)), 0
	must(disk.MkdirAll(files, dir, 0o700))
	for round := range 4 {
		store, err := Config{Dir: dir, FS: files, Log: slog.New(slog.DiscardHandler), Memory: 1 << 30}.Open()
		must(err)
		snapshot := store.Snapshot()
		for n := range committed {
			if _, found, err := snapshot.Get(key(n)); !found {
				t.Fatalf("commit %d of %d is lost: %v", n, committed, err)
			}
		}
		snapshot.Release()

		// Without a flush, recovery also has to read a padded log that is not the last.
		files.Inject(func(op disktest.Operation) error {
			if strings.HasSuffix(op.Path, ".sst") {
				return syscall.EIO
			}
			return nil
		})
		for i := range 4 * smallSyncsBeforePadding {
			if i == 2*smallSyncsBeforePadding {
				_, err := store.db.AsyncFlush()
				must(err)
			}
			batch := store.NewBatch()
			batch.Set(key(committed), []byte("row"))
			must(batch.Commit())
			committed++
		}
		if count := paddedLogs(t, files, dir); count < 2 {
			t.Errorf("%d logs are padded", count)
		}
		after := files.AfterKill()
		if round%2 == 1 {
			after = files.AfterPowerCut(random)
		}
		files.Inject(nil)
		must(store.Close())
		files = after
	}
}

func paddedLogs(t *testing.T, files disk.FS, dir string) (count int) {
	names, err := files.List(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if info, err := files.Stat(filepath.Join(dir, name)); err == nil && isLog(name) && info.Size() >= paddingBytes {
			count++
		}
	}
	return count
}
