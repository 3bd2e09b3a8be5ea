package kv

import (
	"context"
	"errors"
	"syscall"

	"github.com/cockroachdb/pebble"
)

// CopyTo durably copies the store, as it is at one moment during the call, to dir, which must not exist. Writes go on meanwhile.
func (s *Store) CopyTo(ctx context.Context, dir string) (err error) {
	defer func() {
		// Pebble panics when it cannot sync a directory, even that of a copy.
		if r := recover(); r != nil {
			cause, _ := r.(error)
			if _, isFromDisk := errors.AsType[syscall.Errno](cause); !isFromDisk {
				panic(r)
			}
			err = cause
		}
	}()
	s.guard.copies.Store(dir, ctx)
	defer s.guard.copies.Delete(dir)
	defer s.holdFiles()()
	if err := s.db.Checkpoint(dir, pebble.WithFlushedWAL()); err != nil {
		return err
	}
	return s.copyFiles(dir)
}
