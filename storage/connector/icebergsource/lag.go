package icebergsource

import (
	"context"

	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/lake"
)

// LagUnit implements connector.Measurer.
func (*source) LagUnit() connector.Unit { return connector.Snapshots }

// Unread implements connector.Measurer. The snapshot that a job starts with counts as one.
func (s *source) Unread(ctx context.Context, request connector.Request) (snapshots int64, _ error) {
	after, owesFirst, err := s.reached(request)
	if owesFirst {
		snapshots++
	}
	if err != nil || !s.follows {
		return snapshots, err
	}
	connection, err := s.ref.Connect(ctx, lake.Reading)
	if err != nil {
		return 0, err
	}
	defer connection.Close()
	loaded, err := connection.Load(ctx)
	if err != nil {
		return 0, err
	}
	history := lake.HistoryAfter(loaded.Metadata(), s.branch, after)
	if history.Break != lake.Unbroken {
		return 0, s.breakError(history.Break, after.Snapshot)
	}
	return snapshots + int64(len(history.Commits)), nil
}

// reached returns the place after which a job has commits to read, and whether it has yet to finish the snapshot there.
func (s *source) reached(request connector.Request) (_ lake.Position, owesFirst bool, _ error) {
	if stored, resumes := request.Positions[s.ref.Name()]; resumes {
		at, err := decode[position](stored)
		return at.After, at.Within != nil && at.Within.Snapshot == at.After.Snapshot, err
	}
	kept, err := request.Job.Origin(nil)
	if err != nil {
		return lake.Position{}, false, err
	}
	first, err := decode[origin](kept)
	return first.Start, !s.startsAtEnd, err
}
