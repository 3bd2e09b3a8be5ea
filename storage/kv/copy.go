package kv

import (
	"context"

	"github.com/cockroachdb/pebble"
)

// CopyTo durably copies the store, as it is at one moment during the call, to dir, which must not exist. Writes go on meanwhile.
func (s *Store) CopyTo(ctx context.Context, dir string) error {
	s.guard.copies.Store(dir, ctx)
	defer s.guard.copies.Delete(dir)
	defer s.holdFiles()()
	if err := s.db.Checkpoint(dir, pebble.WithFlushedWAL()); err != nil {
		return err
	}
	return s.copyFiles(dir)
}
