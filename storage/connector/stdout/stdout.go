// Package stdout is the sink that prints rows as they come. They are printed before
// their checkpoint, so a crash may repeat some, and loses none.
//
// Each write of text holds whole rows, so output that shares the stream falls between lines.
// A run of a job prints one file, which in a format that has an end is complete when the run stops.
package stdout

import (
	"context"
	"errors"
	"io"
	"syscall"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
)

type sink struct {
	connector.Unstaged
	output format.Output
}

// New returns the sink that opts define. The caller checks opts.Err afterwards.
func New(columns []types.Field, opts *options.Set) (connector.Sink, error) {
	output, err := format.NewOutput(columns, opts, "")
	return &sink{output: output}, err
}

func (s *sink) Describe() string { return "stdout, format " + string(s.output.Name) }

func (s *sink) Open(ctx context.Context, request connector.SinkRequest) (connector.Writer, error) {
	out := &printer{ctx: ctx, to: request.Stdout}
	return &writer{stream: NewStream(s.output, out, request.Zone), out: out, isText: s.output.Rows != nil}, nil
}

type writer struct {
	connector.Unstaged
	stream *Stream
	out    *printer
	isText bool
	// ran says that a job has used the writer, which was not only opened to try it.
	ran bool
}

func (w *writer) NewEncoder() connector.Encoder {
	w.ran = true
	return flushing{w.stream.NewEncoder(), w}
}

func (w *writer) Prepare(context.Context, bool) (connector.Prepared, error) {
	w.ran = true
	return w.Unstaged, nil
}

// endingPatience is how long the end of a file waits for a reader that has stalled.
const endingPatience = time.Minute

func (w *writer) Close() error {
	if w.isText || !w.ran || w.out.failed {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.out.ctx), endingPatience)
	defer cancel()
	w.out.ctx = ctx
	return w.stream.Finish()
}

// flushing prints each batch at once.
type flushing struct {
	connector.Encoder
	writer *writer
}

func (f flushing) Send(ctx context.Context) error {
	f.writer.out.ctx = ctx
	if err := f.Encoder.Send(ctx); err != nil {
		return err
	}
	return f.writer.stream.Flush()
}

type printer struct {
	ctx    context.Context
	to     io.Writer
	failed bool
}

func (p *printer) Write(text []byte) (int, error) {
	if err := p.print(text); err != nil {
		p.failed = true
		return 0, err
	}
	return len(text), nil
}

// print gives up when its context ends, so that a reader that has stalled cannot keep the job from stopping.
func (p *printer) print(text []byte) (err error) {
	written := make(chan error, 1)
	go func() {
		_, err := p.to.Write(text)
		written <- err
	}()
	select {
	case err = <-written:
	case <-p.ctx.Done():
		return p.ctx.Err()
	}
	if err == nil {
		return nil
	}
	// A closed pipe is no fault of the job, which goes on in the next process. Any
	// other failure may have left part of a line, so it must not be tried again.
	code := sqlerr.ObjectNotInRequiredState
	if errors.Is(err, syscall.EPIPE) {
		code = sqlerr.IOError
	}
	return sqlerr.New(code, "could not write to standard output: %w", err)
}
