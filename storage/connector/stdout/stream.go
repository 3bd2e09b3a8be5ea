package stdout

import (
	"context"
	"io"
	"time"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/container"
)

// Stream is one file of any format, written from its start to its end. It is used as a connector.Writer is.
type Stream struct {
	output format.Output
	file   container.Writer
	zone   *time.Location
}

// NewStream begins a file, and writes nothing yet.
func NewStream(output format.Output, to io.Writer, zone *time.Location) *Stream {
	return &Stream{output: output, file: output.Files.NewWriter(to), zone: zone}
}

// NewEncoder returns an encoder whose batches go to the stream.
func (s *Stream) NewEncoder() connector.Encoder {
	return &encoder{rows: s.output.Files.NewEncoder(s.zone), file: s.file}
}

// Flush writes the rows that are held back, if they can be read before the file has ended.
func (s *Stream) Flush() error {
	if s.output.Name == format.Parquet {
		return nil
	}
	return s.file.Flush()
}

// Finish ends the file.
func (s *Stream) Finish() error { return s.file.Close() }

type encoder struct {
	rows  container.Encoder
	file  container.Writer
	piece container.Piece
}

func (e *encoder) Encode(b vector.Batch) (err error) {
	e.piece, err = e.rows.Encode(b)
	return err
}

func (e *encoder) Send(context.Context) error { return e.file.Write(e.piece) }
