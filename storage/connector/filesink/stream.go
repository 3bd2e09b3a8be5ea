package filesink

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
)

const (
	// maxHeldBytes bounds the rows that the streams of all files hold back.
	maxHeldBytes = 32 << 20
	// maxTrailerBytes bounds the trailers in one checkpoint.
	maxTrailerBytes = 4 << 20
)

// streamEncoder turns a batch into one piece for each partition, for files that cannot be cut between any two rows.
type streamEncoder struct {
	divider
	// encoders and pieces have an element for each group.
	encoders []container.Encoder
	pieces   []container.Piece
}

func (e *streamEncoder) Encode(b vector.Batch) error {
	e.divide(b)
	for i, g := range e.groups {
		if i == len(e.encoders) {
			e.encoders = append(e.encoders, e.writer.output.Files.NewEncoder(e.writer.request.Zone))
		}
		piece, err := e.encoders[i].Encode(b.Keep(g.rows))
		if err != nil {
			return err
		}
		e.pieces = append(e.pieces[:i], piece)
	}
	return nil
}

func (e *streamEncoder) Send(context.Context) error {
	defer clear(e.pieces)
	for i, g := range e.groups {
		if err := e.writer.addPiece(g.directory, e.pieces[i]); err != nil {
			return writeError(e.writer.dir, err)
		}
	}
	return nil
}

// partBytes is where the stream of a part writes.
type partBytes struct {
	writer *writer
	part   *part
}

func (b partBytes) Write(data []byte) (int, error) { return len(data), b.writer.append(b.part, data) }

// addPiece appends rows to the file of a partition, which ends with the first write that fills it.
func (w *writer) addPiece(partition string, piece container.Piece) error {
	p := w.open[partition]
	if p == nil {
		p = w.begin(partition)
		p.stream = w.output.Files.NewWriter(partBytes{w, p})
	}
	p.Trailer, p.hasTrailer = nil, false
	err := w.onStream(p, func(stream container.Writer) error {
		if err := stream.Write(piece); err != nil || int64(stream.Buffered()) < w.rollSize {
			return err
		}
		return stream.Flush()
	})
	switch {
	case err != nil:
		return err
	case p.Size >= w.rollSize:
		return w.complete(p)
	case w.held > maxHeldBytes:
		return w.flushLargest(maxHeldBytes / 2)
	}
	return nil
}

// onStream calls do with the stream of p, and keeps count of what is held back.
func (w *writer) onStream(p *part, do func(container.Writer) error) error {
	before := p.stream.Buffered()
	err := do(p.stream)
	w.held += p.stream.Buffered() - before
	return err
}

// flushLargest flushes streams until no more than the given bytes are held back.
func (w *writer) flushLargest(left int) error {
	holding := slices.DeleteFunc(slices.Clone(w.parts), func(p *part) bool { return p.stream == nil || p.stream.Buffered() == 0 })
	slices.SortFunc(holding, func(a, b *part) int { return cmp.Compare(b.stream.Buffered(), a.stream.Buffered()) })
	for _, p := range holding {
		if w.held <= left {
			break
		}
		p.Trailer, p.hasTrailer = nil, false
		if err := w.onStream(p, container.Writer.Flush); err != nil {
			return err
		}
	}
	return nil
}

// takeTrailers gives each growing file its trailer, and reports whether they fit in a checkpoint.
func (w *writer) takeTrailers() (fit bool, err error) {
	if fit, err = w.tryTrailers(); fit || err != nil {
		return fit, err
	}
	if err := w.flushLargest(0); err != nil {
		return false, err
	}
	return w.tryTrailers()
}

func (w *writer) tryTrailers() (fit bool, _ error) {
	total := 0
	for _, p := range w.parts {
		if p.stream != nil && !p.hasTrailer {
			if err := w.onStream(p, func(stream container.Writer) (err error) {
				p.Trailer, err = stream.Trailer()
				return err
			}); err != nil {
				return false, err
			}
			p.hasTrailer = true
		}
		if total += len(p.Trailer); total > maxTrailerBytes {
			return false, nil
		}
	}
	return true, nil
}
