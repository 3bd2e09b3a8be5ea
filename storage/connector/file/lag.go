package file

import (
	"context"

	"github.com/millrace-sql/millrace/storage/connector"
)

// LagUnit implements connector.Measurer.
func (*source) LagUnit() connector.Unit { return connector.Bytes }

// Unread implements connector.Measurer. A compressed file counts whole until its end, since a position is one in its content.
func (s *source) Unread(ctx context.Context, request connector.Request) (bytes int64, _ error) {
	q, files, err := s.newQuery(ctx, request)
	if err != nil {
		return 0, err
	}
	stored, err := q.storedPositions()
	if err != nil {
		return 0, err
	}
	unfinished, partitions := q.unfinishedNames(), make(map[identity]string, len(stored))
	for name, at := range stored {
		partitions[at.File] = name
	}
	for _, file := range files {
		name, isBegun := partitions[file.identity()]
		switch size, offset := file.info.Size(), stored[name].Offset; {
		case !isBegun:
			if s.follow || unfinished[file.path] {
				bytes += size
			}
		case !unfinished[name]:
		case codecOf(file.path) != plain || offset > size:
			bytes += size
		default:
			bytes += size - offset
		}
	}
	return bytes, nil
}
