package filesink

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/file"
	"github.com/millrace-sql/millrace/storage/disk"
)

// maxLead is how long the flow may go on beside one upload, which bounds the outbox when the store is the slower.
const maxLead = 5 * time.Second

// bucketSink writes to an s3:// path. It is a sink whose directory is the job's outbox, and the
// reader of that directory: it uploads each file that is published there, and then takes it away.
// A file's name is its object's, so to upload it again after a crash adds nothing.
type bucketSink struct {
	*sink
	remote *file.Remote
}

// inOutbox returns the local sink, and the request for it.
func (s bucketSink) inOutbox(request connector.SinkRequest) (*sink, connector.SinkRequest, error) {
	local := *s.sink
	local.dir = request.Outbox
	last, err := decodeManifest(request.State)
	if err != nil {
		return nil, request, err
	}
	// The outbox moves with the data directory, and a copy of that has its own.
	if filepath.Base(last.Dir) == filepath.Base(local.dir) {
		last.Dir = local.dir
		request.State, _ = json.Marshal(last) // its fields cannot fail
	}
	return &local, request, writeError(local.dir, disk.MkdirAll(request.Files, local.dir, 0o700))
}

func (s bucketSink) Recover(ctx context.Context, request connector.SinkRequest) error {
	local, request, err := s.inOutbox(request)
	if err != nil {
		return err
	}
	if err := local.recoverFiles(request); err != nil {
		return err
	}
	// What is still staged is the original's, if this is a copy of the data directory.
	names, err := request.Files.List(local.dir)
	for _, name := range names {
		if isStaged(name) {
			err = cmp.Or(err, request.Files.Remove(filepath.Join(local.dir, name)))
		}
	}
	if err != nil {
		return writeError(local.dir, err)
	}
	return (&uploader{request: request, remote: s.remote, isRetry: true}).drain(ctx)
}

func (s bucketSink) Open(ctx context.Context, request connector.SinkRequest) (connector.Writer, error) {
	local, request, err := s.inOutbox(request)
	if err != nil {
		return nil, err
	}
	w := &bucketWriter{uploader: uploader{request: request, remote: s.remote}}
	if w.bucket, err = s.remote.ConnectChecked(ctx); err != nil {
		return nil, err
	}
	w.Writer, err = local.Open(ctx, request)
	return w, err
}

type bucketWriter struct {
	connector.Writer
	uploader
	// overdue, during an upload that has taken maxLead, is closed when that ends.
	overdue atomic.Pointer[chan struct{}]
}

func (w *bucketWriter) NewEncoder() connector.Encoder { return bucketEncoder{w.Writer.NewEncoder(), w} }

func (w *bucketWriter) Prepare(ctx context.Context, flush bool) (connector.Prepared, error) {
	prepared, err := w.Writer.Prepare(ctx, flush)
	return bucketCheckpoint{prepared, w}, err
}

type bucketEncoder struct {
	connector.Encoder
	writer *bucketWriter
}

func (e bucketEncoder) Send(ctx context.Context) error {
	if ended := e.writer.overdue.Load(); ended != nil {
		select {
		case <-*ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return e.Encoder.Send(ctx)
}

type bucketCheckpoint struct {
	connector.Prepared
	writer *bucketWriter
}

func (c bucketCheckpoint) Publish(ctx context.Context) error {
	if err := c.Prepared.Publish(ctx); err != nil {
		return err
	}
	ended := make(chan struct{})
	defer close(ended)
	defer time.AfterFunc(maxLead, func() { c.writer.overdue.Store(&ended) }).Stop()
	return c.writer.drain(ctx)
}
