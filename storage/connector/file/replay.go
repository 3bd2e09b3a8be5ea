package file

import (
	"context"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
)

// CheckReplay implements connector.Replayer.
func (s *source) CheckReplay(ctx context.Context, positions map[string][]byte) error {
	q, files, err := s.newQuery(ctx, connector.Request{Positions: positions, ChunkBytes: defaultChunkBytes})
	if err != nil {
		return err
	}
	cursors, err := q.cursors(files)
	if err != nil {
		return err
	}
	gone := maps.Clone(positions)
	// Those that were rotated out of the listing come first, and a new reader would not find them.
	for _, c := range cursors[len(cursors)-len(files):] {
		if c.at.Offset > 0 {
			delete(gone, c.partition)
		}
	}
	if len(gone) == 0 {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "file %q has been removed, rotated away or rewritten", slices.Min(slices.Collect(maps.Keys(gone))))
}
