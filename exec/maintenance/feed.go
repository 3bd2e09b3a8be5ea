package maintenance

import (
	"context"
	"io"

	"github.com/millrace-sql/millrace/storage/connector"
)

// Feed is the monitor of one sink's commits, for one run. Unlike a monitor, it can end.
type Feed struct {
	connector.Source
	sinkID uint64
	ended  context.Context
	end    context.CancelFunc
}

// NewFeed returns the feed of the sink with the given job ID.
func NewFeed(monitor connector.Source, sinkID uint64) *Feed {
	f := &Feed{Source: monitor, sinkID: sinkID}
	f.ended, f.end = context.WithCancel(context.Background())
	return f
}

// Open implements connector.Source.
func (f *Feed) Open(ctx context.Context, request connector.Request) (connector.Reader, error) {
	reader, err := f.Source.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	hurrier := reader.(connector.Hurrier)
	context.AfterFunc(f.ended, hurrier.Hurry)
	return feedReader{reader, hurrier, f.ended}, nil
}

type feedReader struct {
	connector.Reader
	connector.Hurrier
	ended context.Context
}

func (r feedReader) Next(ctx context.Context) (connector.Event, error) {
	if r.ended.Err() != nil {
		return connector.Event{}, io.EOF
	}
	return r.Reader.Next(ctx)
}
