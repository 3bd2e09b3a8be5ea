// Package lines writes files of text, plain or compressed.
//
// A compressed file is a series of gzip members or Zstandard frames, each of whole
// rows. So batches are compressed in parallel, and the file is whole after every write.
package lines

import (
	"io"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/encode"
	"github.com/millrace-sql/millrace/storage/format/internal/squeeze"
)

// blockBytes is how much text is worth a write, or compressing by itself.
const blockBytes = 64 << 10

type output struct {
	rows     encode.Rows
	compress squeeze.Func
}

// New returns the output of rows. Compress may be nil.
func New(rows encode.Rows, compress squeeze.Func) container.Output { return &output{rows, compress} }

// block returns text as it is stored, in the memory of reuse if need be.
func (o *output) block(reuse *[]byte, text []byte) []byte {
	if o.compress == nil {
		return text
	}
	*reuse = o.compress((*reuse)[:0], text)
	return *reuse
}

// encoder is its own piece.
type encoder struct {
	*output
	zone             *time.Location
	columns          []encode.Column
	text, compressed []byte
	// stored is nil for text that is too short to be a block.
	stored []byte
}

func (o *output) NewEncoder(zone *time.Location) container.Encoder {
	return &encoder{output: o, zone: zone}
}

func (e *encoder) Encode(b vector.Batch) (container.Piece, error) {
	e.columns, e.text, e.stored = encode.Columns(e.columns, b, e.zone), e.text[:0], nil
	for row := range b.Len {
		e.text = e.rows.AppendRow(e.text, e.columns, row)
	}
	if len(e.text) >= blockBytes {
		e.stored = e.block(&e.compressed, e.text)
	}
	return e, nil
}

type writer struct {
	*output
	to      io.Writer
	text    []byte // held back
	started bool
}

func (o *output) NewWriter(to io.Writer) container.Writer {
	return &writer{output: o, to: to, text: slices.Clone(o.rows.Header())}
}

func (w *writer) Write(piece container.Piece) error {
	e := piece.(*encoder)
	if e.stored == nil {
		if w.text = append(w.text, e.text...); len(w.text) < blockBytes {
			return nil
		}
		return w.Flush()
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return w.write(e.stored)
}

func (w *writer) write(stored []byte) error {
	w.started = true
	_, err := w.to.Write(stored)
	return err
}

func (w *writer) Buffered() int { return len(w.text) }

func (w *writer) Flush() error {
	text := w.text
	if w.text = nil; len(text) == 0 {
		return nil
	}
	return w.write(w.block(new([]byte), text))
}

func (w *writer) Trailer() ([]byte, error) { return nil, w.Close() }

func (w *writer) Close() error {
	if err := w.Flush(); err != nil || w.started || w.compress == nil {
		return err
	}
	return w.write(w.compress(nil, nil)) // an empty file is not a compressed one
}
