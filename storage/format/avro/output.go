package avro

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"io"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
)

// A block is closed when its records reach blockBytes. Fewer than smallBlock wait for more.
const blockBytes, smallBlock = 128 << 10, 16 << 10

type output struct {
	columns     []types.Field
	compression *compression
}

// NewOutput reads the options for writing container files. The default codec is the one that every reader must have.
func NewOutput(columns []types.Field, opts *options.Set) (container.Output, error) {
	name := opts.Choice("compression", "deflate", "none", "deflate", "gzip", "snappy", "zstd", "zstandard")
	inHeader := map[string]string{"none": uncompressed, "gzip": "deflate", "zstd": "zstandard"}
	return &output{columns, compressionNamed(cmp.Or(inHeader[name], name))}, nil
}

// records is encoded rows that are in no block yet.
type records struct {
	data  []byte
	count int
}

// piece is whole blocks, each with room for a file's marker, and then the rows that are too few for another.
type piece struct {
	blocks  []byte
	markers []int
	rest    records
	shrunk  []byte
}

// seal makes a block of the rest.
func (p *piece) seal(c *compression) {
	p.shrunk = c.shrink(p.shrunk[:0], p.rest.data)
	p.blocks = appendString(binary.AppendVarint(p.blocks, int64(p.rest.count)), vector.View(p.shrunk))
	p.markers, p.blocks = append(p.markers, len(p.blocks)), append(p.blocks, make([]byte, markerBytes)...)
	p.rest = records{data: p.rest.data[:0]}
}

func (p *piece) reset() {
	p.blocks, p.markers, p.rest = p.blocks[:0], p.markers[:0], records{data: p.rest.data[:0]}
}

type blockEncoder struct {
	*output
	rows  *encoder
	piece piece
}

func (o *output) NewEncoder(*time.Location) container.Encoder {
	return &blockEncoder{output: o, rows: newEncoder(o.columns)}
}

func (e *blockEncoder) Encode(b vector.Batch) (_ container.Piece, err error) {
	p := &e.piece
	p.reset()
	e.rows.Reset(b)
	for row := range b.Len {
		if p.rest.data, err = e.rows.appendRow(p.rest.data, row); err != nil {
			return nil, err
		}
		if p.rest.count++; len(p.rest.data) > maxBlockBytes/2 {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of an Avro file can take at most %d MB", maxBlockBytes/2>>20)
		} else if len(p.rest.data) >= blockBytes {
			p.seal(e.compression)
		}
	}
	if len(p.rest.data) >= smallBlock {
		p.seal(e.compression)
	}
	return p, nil
}

type fileWriter struct {
	*output
	to     io.Writer
	marker [markerBytes]byte
	// held has the header as its blocks, until that is written.
	held piece
}

func (o *output) NewWriter(to io.Writer) container.Writer {
	w := &fileWriter{output: o, to: to}
	rand.Read(w.marker[:])
	metadata := []string{schemaKey, schemaOf(o.columns), codecKey, o.compression.name}
	header := binary.AppendVarint([]byte(Magic), int64(len(metadata)/2))
	for _, text := range metadata {
		header = appendString(header, text)
	}
	w.held.blocks = append(append(header, 0), w.marker[:]...)
	return w
}

func (w *fileWriter) Write(encoded container.Piece) error {
	p := encoded.(*piece)
	if len(p.blocks) > 0 {
		if err := w.Flush(); err != nil {
			return err
		} else if err := w.writeBlocks(p); err != nil {
			return err
		}
	}
	w.held.rest = records{append(w.held.rest.data, p.rest.data...), w.held.rest.count + p.rest.count}
	if w.Buffered() >= blockBytes || w.held.rest.count >= blockBytes {
		return w.Flush()
	}
	return nil
}

func (w *fileWriter) writeBlocks(p *piece) error {
	for _, at := range p.markers {
		copy(p.blocks[at:], w.marker[:])
	}
	_, err := w.to.Write(p.blocks)
	return err
}

func (w *fileWriter) Buffered() int { return len(w.held.rest.data) }

func (w *fileWriter) Flush() error {
	if w.held.rest.count > 0 {
		w.held.seal(w.compression)
	}
	if len(w.held.blocks) == 0 {
		return nil
	}
	defer w.held.reset()
	return w.writeBlocks(&w.held)
}

// Trailer returns nothing, as a file is whole after any block.
func (w *fileWriter) Trailer() ([]byte, error) { return nil, w.Flush() }

func (w *fileWriter) Close() error { return w.Flush() }
