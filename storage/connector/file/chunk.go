package file

import (
	"errors"
	"io"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
)

// rangeChunk is a part of a file that its decoder reads.
type rangeChunk struct {
	file   handle // held until the chunk is read
	layout *format.Layout
	offset int64
	size   int
	mark   uint32 // of the position at its end
}

// blockChunk is a part of a file that its cursor has read.
type blockChunk struct {
	block  format.Block
	buffer *buffer
}

// buffer is reusable memory for input.
type buffer struct{ bytes []byte }

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func newBuffer() *buffer { return buffers.Get().(*buffer) }

// sized returns size bytes of any content, with the spare capacity that decoding needs.
func (b *buffer) sized(size int) []byte {
	if cap(b.bytes) < size+format.Spare {
		b.bytes = make([]byte, size+size/16+format.Spare)
	}
	return b.bytes[:size]
}

func (b *buffer) release() {
	// The memory of a giant row is not worth keeping.
	if b != nil && cap(b.bytes) <= 8*defaultChunkBytes {
		buffers.Put(b)
	}
}

// handleSet counts the holders of open files, and closes a file when its last holder lets go.
type handleSet struct {
	mu      sync.Mutex
	holders map[handle]int
}

func (h *handleSet) hold(file handle) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holders == nil {
		h.holders = map[handle]int{}
	}
	h.holders[file]++
}

func (h *handleSet) release(file handle) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holders[file]--; h.holders[file] == 0 {
		delete(h.holders, file)
		_ = file.Close() // nothing was written
	}
}

func (h *handleSet) closeAll() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for file := range h.holders {
		err = errors.Join(err, file.Close())
	}
	clear(h.holders)
	return err
}

type decoder struct {
	query   *query
	handles *handleSet
	rows    *format.Decoder
	buffer  *buffer // holds the last chunk, to which its Decoded refers
	lines   []int32 // of its rows, once they are asked for
}

func (q *query) NewDecoder() connector.Decoder {
	return &decoder{query: q, handles: &q.handles, rows: q.newRowDecoder(), buffer: newBuffer()}
}

func (q *query) newRowDecoder() *format.Decoder {
	return q.format.NewDecoder(q.request.Columns, q.request.Zone)
}

func (d *decoder) Decode(chunk connector.Chunk) (connector.Decoded, error) {
	if c, ok := chunk.(pathChunk); ok {
		decoded, err := d.Decode(c.chunk)
		if err == nil {
			err = d.query.fillPathColumns(decoded.Batch, c.path)
		}
		return decoded, err
	}
	if c, ok := chunk.(*partChunk); ok {
		return c.decode(d.handles)
	}
	if c, ok := chunk.(*blockChunk); ok {
		d.buffer.release()
		d.buffer = c.buffer
		return d.decode(c.block), nil
	}
	c := chunk.(*rangeChunk)
	defer d.handles.release(c.file)
	data := d.buffer.sized(c.size)
	n, err := c.file.ReadAt(data, c.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return connector.Decoded{}, ioError(c.file.Name(), err)
	}
	if n < len(data) || markOf(data) != c.mark {
		return connector.Decoded{}, changedError(c.file.Name())
	}
	return d.decode(format.Block{Layout: c.layout, Data: data}), nil
}

func (d *decoder) decode(block format.Block) connector.Decoded {
	decoded := d.rows.Decode(block)
	d.lines = d.lines[:0]
	decoded.LineOf = func(row int) int {
		if len(d.lines) == 0 {
			d.lines = d.rows.AppendLines(d.lines)
		}
		return int(d.lines[row])
	}
	return decoded
}

func changedError(path string) error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "file %q was truncated, replaced or removed before it was read to its end", path)
}
