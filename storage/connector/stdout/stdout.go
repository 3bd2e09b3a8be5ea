// Package stdout is the sink that prints rows as they come. They are printed before
// their checkpoint, so a crash may repeat some, and loses none.
//
// Each write holds whole rows, so output that shares the stream falls between lines.
package stdout

import (
	"context"
	"errors"
	"slices"
	"syscall"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/encode"
)

type sink struct {
	connector.Unstaged
	output format.Output
}

// New returns the sink that opts define. The caller checks opts.Err afterwards.
func New(columns []types.Field, opts *options.Set) (connector.Sink, error) {
	return &sink{output: format.NewOutput(columns, opts, format.JSON)}, nil
}

func (s *sink) Describe() string { return "stdout, format " + string(s.output.Name) }

func (s *sink) Open(_ context.Context, request connector.SinkRequest) (connector.Writer, error) {
	return &writer{sink: s, request: request, header: s.output.Header()}, nil
}

type writer struct {
	*sink
	request connector.SinkRequest
	header  []byte // until it has been printed
}

func (w *writer) NewEncoder() connector.Encoder { return &encoder{writer: w} }

// print gives up when ctx ends, so that a reader that has stalled cannot keep the job from stopping.
func (w *writer) print(ctx context.Context, text []byte) (err error) {
	written := make(chan error, 1)
	go func() {
		_, err := w.request.Stdout.Write(text)
		written <- err
	}()
	select {
	case err = <-written:
	case <-ctx.Done():
		return ctx.Err()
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

type encoder struct {
	*writer
	columns []encode.Column
	text    []byte
}

func (e *encoder) Encode(b vector.Batch) error {
	e.columns, e.text = encode.Columns(e.columns, b, e.request.Zone), e.text[:0]
	for i := range b.Len {
		e.text = e.output.AppendRow(e.text, e.columns, i)
	}
	return nil
}

func (e *encoder) Send(ctx context.Context) error {
	text := e.text
	if e.header != nil {
		text, e.header = slices.Concat(e.header, text), nil
	}
	return e.print(ctx, text)
}
