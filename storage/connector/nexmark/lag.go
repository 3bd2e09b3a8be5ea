package nexmark

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/storage/connector"
)

// measuredReader reads a source with a rate or an end, so that only so many of its rows exist.
type measuredReader struct{ *reader }

// LagUnit implements connector.Measurer.
func (measuredReader) LagUnit() connector.Unit { return connector.Messages }

// Unread implements connector.Measurer.
func (r measuredReader) Unread(_ context.Context, request connector.Request) (int64, error) {
	next, err := r.resumesAt(request)
	return max(0, r.rowsDue()-next), err
}

// givenAsOf is connector.Event.AsOf.
func (r *reader) givenAsOf() time.Time {
	if !r.realTime {
		return time.Time{}
	}
	now, due := time.Now(), r.nextDue()
	if due.Before(now) {
		return due
	}
	return now
}
