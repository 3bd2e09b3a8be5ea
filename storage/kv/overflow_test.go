//go:build unix

package kv

import (
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"syscall"
	"testing"
)

// limitFiles has no file of the process grow past size bytes, until lift is called.
func limitFiles(t *testing.T, size uint64) (lift func()) {
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: limit.Max}))
	return func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
}

func TestTemporaryFilesWithoutRoomRefuseWrites(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	store, err := Config{Log: slog.New(slog.DiscardHandler), Memory: 1 << 10}.Open()
	check(t, err)
	defer func() { check(t, store.Close()) }()
	lift := limitFiles(t, 100<<10)
	defer lift()

	value, random, written := make([]byte, 64<<10), rand.NewChaCha8([32]byte{}), 0
	write := func() error {
		batch := store.NewBatch()
		_, _ = random.Read(value)
		batch.Set(binary.BigEndian.AppendUint32([]byte{SpaceTables}, uint32(written)), value)
		err := batch.Commit()
		if err == nil {
			written++
		}
		return err
	}
	fill := func() {
		for write() == nil {
			if written > 1000 {
				t.Fatal("no write is refused")
			}
		}
	}
	expectWritten := func() {
		found := 0
		check(t, store.Scan([]byte{SpaceTables}, func(_, _ []byte) error {
			found++
			return nil
		}))
		if found != written {
			t.Errorf("got %d values, want %d", found, written)
		}
	}

	fill()
	expectWritten()
	deletion := store.NewBatch()
	deletion.DeletePrefix([]byte{SpaceTables})
	check(t, deletion.Commit())
	written = 0
	check(t, write())

	fill()
	lift()
	check(t, write())
	expectWritten()
}
