package file

import (
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/container"
)

// containerMarkBytes is how much of a container's start the Mark of a position in it covers.
const containerMarkBytes = 16 << 10

// contents is an open container. The Lines of a position in one count rows.
type contents struct {
	path string
	// file is the cursor's own, or else its decompressed copy.
	file      handle
	size      int64
	head      []byte
	opened    container.File
	selection *container.Selection
	scan      container.Scan
}

// partChunk is a part of a container. It holds the file until it is decoded.
type partChunk struct {
	*contents
	part container.Part
}

// containerOf returns the format of one of the source's files, if that is a container.
func (s *source) containerOf(path string) container.Format {
	name, _ := s.formatOf(path)
	kind, _ := format.Container(name)
	return kind
}

func (c *cursor) isContainer() bool { return c.container.Open != nil }

// holdsMuch reports that the cursor takes megabytes while it is open, and is slow to find its place again.
func (c *cursor) holdsMuch() bool { return c.codec != plain || c.isContainer() }

// containerFields returns the columns of the cursor's file, which is a container.
func (c *cursor) containerFields() ([]types.Field, error) {
	defer c.close()
	if err := c.openContents(); err != nil {
		return nil, err
	}
	return c.contents.opened.Fields(), nil
}

func (c *cursor) openContents() (err error) {
	if err := c.open(); err != nil {
		return err
	}
	in := &contents{path: c.path, file: c.file, size: c.size}
	c.contents = in
	c.query.handles.hold(in.file)
	err = in.readHead()
	// A name such as x.parquet.gz is often that of a file whose pages are compressed.
	if err == nil && c.codec != plain && !strings.HasPrefix(string(in.head), c.container.Magic) {
		err = c.decompressContents()
	}
	if err != nil {
		return err
	}
	if n := min(c.at.Offset, containerMarkBytes); int64(len(in.head)) < n || crc32.ChecksumIEEE(in.head[:n]) != c.at.Mark {
		return errChanged
	}
	in.opened, err = c.container.Open(in, in.size)
	return in.describe(err)
}

// decompressContents makes a temporary copy, since a container is not read in order.
func (c *cursor) decompressContents() error {
	in := c.contents
	spool, err := os.CreateTemp("", "millrace-")
	if err != nil {
		return ioError(os.TempDir(), err)
	}
	_ = os.Remove(spool.Name()) // it lasts as long as it is open
	c.query.handles.release(in.file)
	c.query.handles.hold(spool)
	in.file = spool
	if in.size, err = io.Copy(spool, io.NewSectionReader(c.inflater, 0, math.MaxInt64)); err != nil {
		return inflateError(c.path, err)
	}
	return in.readHead()
}

func (c *cursor) closeContents() {
	if c.contents != nil {
		c.query.handles.release(c.contents.file)
		c.contents = nil
	}
}

// startScan opens the container at the cursor's position.
func (c *cursor) startScan() error {
	err := c.openContents()
	if err != nil {
		return err
	}
	in, request := c.contents, c.query.request
	if in.selection, err = container.Select(in.opened.Fields(), c.query.format.Declared(request.Zone), request.Columns); err == nil {
		from := container.Position{Offset: c.at.Offset, Rows: c.at.Lines}
		in.scan, err = in.opened.Scan(container.Request{Fields: in.selection.Fields, From: from, PartBytes: c.query.partBytes})
	}
	return in.describe(err)
}

// checkPosition returns errChanged unless the cursor's position is one in its container.
func (c *cursor) checkPosition() error {
	err := c.startScan()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errChanged // it was whole when it was read
	}
	return err
}

// nextPart is next for a container. One that lacks its end is waited for, if it may still get it.
func (c *cursor) nextPart(end ending) (chunk connector.Chunk, err error) {
	if c.whole = false; c.contents == nil {
		err = c.startScan()
	}
	var part container.Part
	if err == nil {
		part, err = c.contents.scan.Next()
		c.whole = err == io.EOF //nolint:errorlint // an error that wraps it is a failure
		err = c.contents.describe(err)
	}
	if err != nil {
		c.closeContents()
		if c.whole || end != finished && errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, nil
		}
		return nil, err
	}
	in, at := c.contents, part.End()
	c.at.Offset, c.at.Lines, c.at.Mark = at.Offset, at.Rows, crc32.ChecksumIEEE(in.head[:min(at.Offset, int64(len(in.head)))])
	c.query.handles.hold(in.file)
	return &partChunk{in, part}, nil
}

func (p *partChunk) decode(handles *handleSet) (connector.Decoded, error) {
	defer handles.release(p.file)
	decoded, err := p.selection.Decode(p.part)
	if err = p.describe(err); errors.Is(err, errChanged) {
		err = changedError(p.path)
	}
	return decoded, err
}

func (in *contents) readHead() error {
	in.head = make([]byte, min(in.size, containerMarkBytes))
	_, err := in.ReadAt(in.head, 0)
	return in.describe(err)
}

// readFailure is an error of the file's reader, as opposed to one of its format.
type readFailure struct{ error }

func (f readFailure) Unwrap() error { return f.error }

// ReadAt reads the file as far as it went when it was opened.
func (in *contents) ReadAt(p []byte, offset int64) (int, error) {
	within := p[:max(0, min(int64(len(p)), in.size-offset))]
	if len(within) > 0 {
		switch n, err := in.file.ReadAt(within, offset); {
		case n == len(within):
		case errors.Is(err, io.EOF):
			return n, errChanged
		default:
			return n, readFailure{ioError(in.path, err)}
		}
	}
	if len(within) < len(p) {
		return len(within), io.EOF
	}
	return len(p), nil
}

// describe names the file in an error.
func (in *contents) describe(err error) error {
	if failure, ok := errors.AsType[readFailure](err); ok {
		return failure.error
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errChanged), errors.Is(err, container.ErrChanged):
		return errChanged
	}
	return sqlerr.From(err).Within("file %q", in.path)
}
