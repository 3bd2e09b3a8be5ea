package parquet

import (
	"encoding/binary"
	"io"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/thrift"
)

const (
	// maxGroupBytes bounds the memory of a row group before it is encoded. A writer holds two.
	maxGroupBytes = 15 << 20
	// maxTrailingBytes is the most that the rows in a trailer take before they are encoded.
	maxTrailingBytes = 256 << 10
)

// rowGroup is pieces on their way to being a row group.
type rowGroup struct {
	pieces     []piece
	rows, size int
	// chunks is complete once encoding has been waited for.
	chunks   []encodedChunk
	encoding errgroup.Group
}

type writer struct {
	*output
	to      io.Writer
	written int64
	groups  []meta.RowGroup
	// gathering takes the next rows, while the group before it, if that is not written yet, is being encoded.
	gathering, encoding *rowGroup
}

func (o *output) NewWriter(to io.Writer) container.Writer {
	return &writer{output: o, to: to, gathering: &rowGroup{}}
}

func (w *writer) Write(pieces container.Piece) error {
	for _, p := range pieces.([]piece) {
		if g := w.gathering; g.rows+p.rows > w.groupRows || g.size+p.size > maxGroupBytes {
			if err := w.advance(); err != nil {
				return err
			}
		}
		g := w.gathering
		g.pieces, g.rows, g.size = append(g.pieces, p), g.rows+p.rows, g.size+p.size
	}
	return nil
}

// advance starts to encode the rows that have gathered, and writes the group before them.
func (w *writer) advance() error {
	earlier := w.encoding
	if w.encoding = nil; w.gathering.rows > 0 {
		w.encoding, w.gathering = w.startEncoding(w.gathering), &rowGroup{}
	}
	return w.writeGroup(earlier)
}

func (o *output) startEncoding(g *rowGroup) *rowGroup {
	g.chunks = make([]encodedChunk, len(o.leaves))
	var taken atomic.Int64
	for range min(runtime.GOMAXPROCS(0), len(o.leaves)) {
		g.encoding.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			for l := int(taken.Add(1) - 1); l < len(o.leaves); l = int(taken.Add(1) - 1) {
				g.chunks[l] = o.encodeChunk(l, g.pieces)
			}
			return nil
		})
	}
	return g
}

// placeAt waits for the chunks, and describes them as starting at offset.
func (g *rowGroup) placeAt(offset int64) (meta.RowGroup, error) {
	if err := g.encoding.Wait(); err != nil {
		return meta.RowGroup{}, err
	}
	group := meta.RowGroup{NumRows: int64(g.rows), Columns: make([]meta.ColumnChunk, len(g.chunks))}
	for i, chunk := range g.chunks {
		column := chunk.column
		if column.DataPageOffset > 0 {
			column.DictionaryPageOffset = offset
		}
		column.DataPageOffset += offset
		group.Columns[i].Column, group.TotalByteSize = column, group.TotalByteSize+column.UncompressedSize
		offset += column.CompressedSize
	}
	return group, nil
}

// writeGroup writes g, which may be nil, after the start of the file.
func (w *writer) writeGroup(g *rowGroup) error {
	if w.written == 0 {
		if err := w.write([]byte(magic)); err != nil {
			return err
		}
	}
	if g == nil {
		return nil
	}
	group, err := g.placeAt(w.written)
	for i := 0; i < len(g.chunks) && err == nil; i++ {
		err = w.write(g.chunks[i].pages)
	}
	w.groups = append(w.groups, group)
	return err
}

func (w *writer) write(data []byte) error {
	w.written += int64(len(data))
	_, err := w.to.Write(data)
	return err
}

func (w *writer) Buffered() int {
	if w.encoding == nil {
		return w.gathering.size
	}
	return w.gathering.size + w.encoding.size
}

func (w *writer) Flush() error {
	if err := w.advance(); err != nil {
		return err
	}
	return w.advance()
}

// Trailer leaves a few rows gathering, and has a copy of them, so that a trickle does not make a row group for every call.
func (w *writer) Trailer() (trailer []byte, _ error) {
	trailing := &rowGroup{}
	if w.gathering.size <= maxTrailingBytes {
		trailing, w.gathering = w.gathering, trailing
	}
	if err := w.Flush(); err != nil {
		return nil, err
	}
	if trailing.rows == 0 {
		return w.appendFooter(nil, w.groups), nil
	}
	w.gathering = &rowGroup{pieces: trailing.pieces, rows: trailing.rows, size: trailing.size}
	group, err := w.startEncoding(trailing).placeAt(w.written)
	for _, chunk := range trailing.chunks {
		trailer = append(trailer, chunk.pages...)
	}
	return w.appendFooter(trailer, append(slices.Clip(w.groups), group)), err
}

func (w *writer) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	return w.write(w.appendFooter(nil, w.groups))
}

func (o *output) appendFooter(dst []byte, groups []meta.RowGroup) []byte {
	footer, start := o.footer, len(dst)
	footer.RowGroups = groups
	for _, group := range groups {
		footer.NumRows += group.NumRows
	}
	dst = thrift.Append(dst, &footer)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(dst)-start)), magic...)
}
