package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/container"
)

const (
	headBytes  = 64 << 10 // the first read of a file
	probeBytes = 2 << 10  // the read that looks for a line break
)

var (
	// errChanged says that a file no longer holds what was read from it.
	errChanged = errors.New("file changed")
	// errMoved says that a cursor's path no longer leads to its file.
	errMoved = fmt.Errorf("%w its name", errChanged)
)

// ending says what a cursor makes of a last row that lacks its line break.
type ending uint8

const (
	stillWriting ending = iota // it waits for the rest
	maybeWriting               // it is a row if it can be decoded
	finished                   // it is a row
)

// cursor cuts one file into chunks. It holds a descriptor only from its first read until close.
type cursor struct {
	query     *query
	partition string
	path      string
	info      fs.FileInfo // as it was first listed
	size      int64       // on disk; nothing past it is read from a plain file
	at        position

	codec    codec
	file     handle
	inflater *inflater
	layout   *format.Layout
	// whole says that the last read reached the proper end of a compressed stream or a container.
	whole bool
	// done says that an earlier run has read all of it, and that it cannot have grown.
	done bool

	container container.Format // zero for text
	contents  *contents
}

func newCursor(q *query, partition string, file entry) *cursor {
	return &cursor{
		query: q, partition: partition, path: file.path, info: file.info, size: file.info.Size(),
		at: position{File: file.identity()}, codec: codecOf(file.path), container: q.containerOf(file.path),
	}
}

func (c *cursor) open() error {
	if c.file != nil {
		return nil
	}
	file, err := c.query.tree.open(entry{c.path, c.info})
	if err != nil {
		return err
	}
	c.file = file
	c.query.handles.hold(file)
	if c.codec != plain {
		c.inflater = &inflater{file: sequential(file), codec: c.codec}
	}
	return nil
}

// mayBe reports whether a file with the cursor's identity can be the cursor's
// own, renamed. The identity of a removed file passes to a new one.
func (c *cursor) mayBe(file entry) bool {
	return c.codec == codecOf(file.path) && c.size > 0 && file.info.Size() >= c.size
}

func (c *cursor) close() {
	c.closeContents()
	if c.inflater != nil {
		c.inflater.close()
	}
	if c.file != nil {
		c.query.handles.release(c.file)
	}
	c.file, c.inflater = nil, nil
}

// read returns up to size bytes of content from offset on, and whether that is all there is.
func (c *cursor) read(buf *buffer, offset int64, size int) (data []byte, atEnd bool, err error) {
	if err := c.open(); err != nil {
		return nil, false, err
	}
	content, available := sequential(c.file), max(0, c.size-offset)
	if c.inflater != nil {
		content, available = c.inflater, math.MaxInt64
	}
	data = buf.sized(int(min(int64(size), available)))
	n, err := content.ReadAt(data, offset)
	c.whole = c.inflater != nil && errors.Is(err, io.EOF)
	switch {
	case c.inflater == nil && errors.Is(err, io.EOF):
		return nil, false, errChanged
	case err == nil:
		return data, int64(n) == available, nil
	case c.whole, c.query.mayGrow() && errors.Is(err, io.ErrUnexpectedEOF):
		return data[:n], true, nil
	case c.inflater != nil:
		return nil, false, inflateError(c.path, err)
	}
	return nil, false, ioError(c.path, err)
}

// readAfterMark is read from the cursor's position, with the bytes that its mark covers in front.
func (c *cursor) readAfterMark(buf *buffer, size int) (data []byte, start int, atEnd bool, err error) {
	start = int(min(c.at.Offset, markBytes))
	data, atEnd, err = c.read(buf, c.at.Offset-int64(start), start+size)
	if err == nil && (len(data) < start || markOf(data[:start]) != c.at.Mark) {
		err = errChanged
	}
	return data, start, atEnd, err
}

// resume moves a new cursor to a stored position, or returns errChanged if that is not of this file.
func (c *cursor) resume(stored position) (err error) {
	buf, fresh := newBuffer(), c.at
	defer buf.release()
	defer c.close()
	if c.at, c.at.File = stored, fresh.File; c.query.remote != nil && stored.File == fresh.File {
		return nil // an object never changes
	}
	if c.isContainer() {
		err = c.checkPosition()
	} else if _, _, _, err = c.readAfterMark(buf, 0); err == nil && c.at.Lines == unknownLines {
		err = c.countLines(buf)
	}
	if err != nil {
		c.at = fresh
	}
	return err
}

func (c *cursor) countLines(buf *buffer) error {
	if err := c.begin(buf, finished); c.layout == nil {
		return err
	}
	c.at.Lines = 0
	for offset := int64(0); offset < c.at.Offset; offset += defaultChunkBytes {
		data, _, err := c.read(buf, offset, int(min(defaultChunkBytes, c.at.Offset-offset)))
		if err != nil {
			return err
		}
		c.at.Lines += int64(c.layout.CountLines(data))
	}
	return nil
}

// begin sets the layout, unless the file has no rows yet.
func (c *cursor) begin(buf *buffer, end ending) error {
	name, err := c.query.formatOf(c.path)
	if err != nil {
		return err
	}
	rows := c.query.format
	if isSinkFile(c.path) {
		rows = rows.KeepingEmptyRows()
	}
	for size := headBytes; ; size = grown(size) {
		head, atEnd, err := c.read(buf, 0, size)
		if err != nil {
			return err
		}
		c.layout, err = rows.Begin(name, head, false)
		if c.layout == nil && err == nil && atEnd && (end != stillWriting || c.whole) {
			if c.layout, err = rows.Begin(name, head, true); end == maybeWriting && !endsLine(head) {
				err = nil // the header is half written
			}
		}
		switch {
		case err != nil:
			return sqlerr.From(err).Within("file %q", c.path)
		case c.layout != nil || atEnd:
			return nil
		case size > format.MaxRowBytes:
			return c.rowTooLong()
		}
	}
}

func endsLine(data []byte) bool { return len(data) > 0 && data[len(data)-1] == '\n' }

// grown returns the size of the next attempt to read a whole row. The last leaves room for CR and LF.
func grown(size int) int { return min(4*size, format.MaxRowBytes+2) }

func (c *cursor) rowTooLong() error {
	name, _ := c.query.formatOf(c.path)
	if c.at.Lines == unknownLines {
		return format.RowTooLong(name).Within("file %q, byte %d", c.path, c.at.Offset+1)
	}
	line := c.at.Lines + 1
	if c.at.Offset == 0 && c.layout != nil {
		line += int64(c.layout.StartLines)
	}
	return format.RowTooLong(name).Within("file %q, line %d", c.path, line)
}

// next returns the event of the file's next chunk, or false if it has none now.
func (c *cursor) next(end ending) (event connector.Event, ok bool, err error) {
	var chunk connector.Chunk
	if c.isContainer() {
		chunk, err = c.nextPart(end)
	} else if end != stillWriting {
		chunk, err = c.probe()
	}
	if chunk == nil && err == nil && !c.isContainer() {
		buf := newBuffer()
		if chunk, err = c.readBlock(buf, end); chunk == nil {
			buf.release()
		}
	}
	if chunk == nil {
		return event, false, err
	}
	return connector.Event{Kind: connector.PartitionData, Partition: c.partition, Chunk: c.withPath(chunk), Position: c.at.encode()}, true, nil
}

// probe cuts a chunk without reading it, where that is possible.
func (c *cursor) probe() (connector.Chunk, error) {
	size := c.query.request.ChunkBytes
	if c.layout == nil || !c.layout.CutsAnywhere() || c.codec != plain || c.at.Offset == 0 || c.query.remote != nil ||
		size < probeBytes || c.at.Offset+int64(size) > c.size {
		return nil, nil
	}
	buf := newBuffer()
	defer buf.release()
	window, _, err := c.read(buf, c.at.Offset+int64(size-probeBytes), probeBytes)
	cut := c.layout.Cut(window)
	if cut < markBytes {
		return nil, err
	}
	chunk := &rangeChunk{file: c.file, layout: c.layout, offset: c.at.Offset, size: size - probeBytes + cut, mark: markOf(window[:cut])}
	c.query.handles.hold(c.file)
	c.at.Offset, c.at.Lines, c.at.Mark = c.at.Offset+int64(chunk.size), unknownLines, chunk.mark
	return chunk, nil
}

func (c *cursor) readBlock(buf *buffer, end ending) (connector.Chunk, error) {
	// Until a row is read, the head of the file may still be rewritten.
	if c.layout == nil || c.at.Offset == 0 {
		if err := c.begin(buf, end); c.layout == nil || err != nil {
			if err == nil {
				_, _, _, err = c.readAfterMark(buf, 0)
			}
			return nil, err
		}
	}
	block, preamble := format.Block{Layout: c.layout}, 0
	if c.at.Offset == 0 {
		block.LinesBefore, preamble = c.layout.StartLines, c.layout.Start
	}
	for size := c.query.request.ChunkBytes; ; size = grown(size) {
		data, start, atEnd, err := c.readAfterMark(buf, preamble+size)
		if err != nil || len(data) <= start+preamble {
			return nil, err
		}
		block.Data = data[start+preamble:]
		switch cut := c.layout.Cut(block.Data); {
		case cut > 0:
			block.Data = block.Data[:cut]
		case len(block.Data) > format.MaxRowBytes:
			return nil, c.rowTooLong()
		case !atEnd:
			continue
		case !c.isLastRow(block, end):
			return nil, nil
		default:
			block.Last = end != maybeWriting
		}
		c.advance(data[:start+preamble+len(block.Data)], start)
		return &blockChunk{block: block, buffer: buf}, nil
	}
}

// isLastRow reports whether the unterminated text at the end of the file is to be delivered.
func (c *cursor) isLastRow(block format.Block, end ending) bool {
	if end == maybeWriting && !c.whole {
		block.Data = append([]byte(nil), block.Data...) // decoding may change it
		return len(c.query.newRowDecoder().Decode(block).Unreadable) == 0
	}
	return end == finished || c.whole
}

// advance moves past data[start:].
func (c *cursor) advance(data []byte, start int) {
	c.at.Offset += int64(len(data) - start)
	c.at.Mark = markOf(data)
	if c.at.Lines != unknownLines {
		c.at.Lines += int64(c.layout.CountLines(data[start:]))
	}
}

func (c *cursor) opened(linesBefore int64) connector.Event {
	return connector.Event{Kind: connector.PartitionOpened, Partition: c.partition, LinesBefore: linesBefore}
}

func (c *cursor) ended() connector.Event {
	return connector.Event{Kind: connector.PartitionEnded, Partition: c.partition}
}
