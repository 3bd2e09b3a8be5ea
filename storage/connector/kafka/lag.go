package kafka

import (
	"context"

	"github.com/millrace-sql/millrace/storage/connector"
)

// LagUnit implements connector.Measurer.
func (*source) LagUnit() connector.Unit { return connector.Messages }

// Unread implements connector.Measurer. It counts offsets, as Kafka's own tools do, so markers and compacted messages count too.
func (s *source) Unread(ctx context.Context, request connector.Request) (messages int64, _ error) {
	kept, err := request.Job.Origin(nil)
	if err != nil {
		return 0, err
	}
	now, err := s.surveyOnce(ctx)
	if err != nil {
		return 0, err
	}
	origin := decodePositions(kept)
	for i, next := range now.starts {
		if !s.reads(i) {
			continue
		}
		known := decodePositions(request.Positions[s.partitionName(i)])
		if len(known) == 0 && i < len(origin) {
			known = origin[i:]
		}
		if len(known) > 0 && !now.replaces(known[0]) {
			next = max(next, known[0].Next)
		}
		messages += max(0, now.ends[i]-next)
	}
	return messages, nil
}
