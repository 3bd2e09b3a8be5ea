package stdin

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/pipe"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/container"
)

const (
	defaultChunkBytes = 256 << 10
	// A writer that pauses for less than briefly is taken to be in the midst of a burst.
	briefly = 2 * time.Millisecond
	// heartbeat is how often a quiet pipe is reported, which lets an idle timeout work.
	heartbeat = 200 * time.Millisecond
)

type reader struct {
	*source
	request connector.Request
	pipe    *pipe.Pipe
	cursor  *pipe.Cursor
	at      position
	// resumes says that an earlier run has begun to read, whether or not this pipe.
	resumes bool

	// pending is what has been read past the position. The first rowless bytes of it were found to hold no whole row.
	pending []byte
	rowless int
	// Once the format is known, there is a layout or a scan.
	name      format.Name
	layout    *format.Layout
	scan      container.Scan
	selection *container.Selection

	opened, quiet, atEnd, ended bool
}

func newReader(s *source, request connector.Request, p *pipe.Pipe, resumes bool) (_ connector.Reader, err error) {
	request.ChunkBytes = cmp.Or(request.ChunkBytes, defaultChunkBytes)
	r := &reader{source: s, request: request, pipe: p, at: positionIn(p, request.Positions[p.Name]), resumes: resumes}
	if r.at.offset > 0 {
		r.name = s.formatOf(p.Head(), true)
	}
	if _, isContainer := format.Container(r.name); isContainer {
		return r, nil
	}
	if r.at.offset > 0 {
		if r.layout, err = s.format.Begin(r.name, p.Head(), true); r.layout == nil {
			return nil, cmp.Or[error](err, sqlerr.New(sqlerr.ObjectNotInRequiredState, "the header of %s cannot be read again", p.Name))
		}
	}
	r.cursor, err = p.Open(r.at.offset)
	return r, err
}

func (r *reader) Next(ctx context.Context) (connector.Event, error) {
	event := connector.Event{Partition: r.pipe.Name}
	if r.ended {
		return event, io.EOF
	}
	if !r.opened {
		event.Kind, event.LinesBefore, event.IsNew, r.opened = connector.PartitionOpened, r.at.lines, r.at.offset == 0, true
		return event, nil
	}
	chunk, err := r.nextChunk(ctx)
	switch r.quiet = chunk == nil; {
	case chunk != nil:
		event.Kind, event.Chunk, event.Position = connector.PartitionData, chunk, r.at.encode()
	case err != nil:
	case r.isWithoutInput():
		event.Kind = connector.CaughtUp
	case !r.atEnd:
		event.Kind, event.MoreToCome = connector.CaughtUp, true
	default:
		event.Kind, r.ended = connector.PartitionEnded, true
		r.pipe.MarkSpent()
	}
	return event, err
}

// isWithoutInput reports that the process of a job which has not ended was given nothing for it. That is no end of its input.
func (r *reader) isWithoutInput() bool {
	return r.resumes && r.atEnd && r.at.offset == 0 && len(r.pending) == 0 && r.scan == nil
}

// nextChunk returns nil at the end, or if a live reader has nothing now.
func (r *reader) nextChunk(ctx context.Context) (connector.Chunk, error) {
	if r.quiet && r.isWithoutInput() {
		return nil, wait.Sleep(ctx, heartbeat)
	}
	patience := briefly
	if r.quiet || !r.request.Live {
		patience = heartbeat
	}
	for {
		if kind, isContainer := format.Container(r.name); isContainer {
			return r.nextPart(ctx, kind)
		}
		arrived, err := r.fill(ctx, patience)
		if err != nil {
			return nil, err
		}
		// A long row is not searched again for each small part of it.
		if len(r.pending) > r.rowless && (!arrived || r.rowless < defaultChunkBytes || len(r.pending) >= min(2*r.rowless, format.MaxRowBytes+2)) || r.atEnd {
			if chunk, err := r.cut(); chunk != nil || err != nil {
				return chunk, err
			}
		}
		if _, isContainer := format.Container(r.name); !isContainer && (r.atEnd || !arrived && r.request.Live) {
			return nil, nil
		}
	}
}

// fill adds to pending what has arrived.
func (r *reader) fill(ctx context.Context, patience time.Duration) (arrived bool, err error) {
	had := len(r.pending)
	if r.pending, err = r.cursor.Append(ctx, r.pending, max(r.request.ChunkBytes, had), patience); errors.Is(err, io.EOF) {
		r.atEnd, err = true, nil
	}
	return len(r.pending) > had, err
}

// cut takes the whole rows out of pending, if it has any.
func (r *reader) cut() (connector.Chunk, error) {
	block, start := &format.Block{}, 0
	if r.at.offset == 0 {
		if err := r.begin(); r.layout == nil {
			return nil, cmp.Or(err, r.foundNoRow())
		}
		start, block.LinesBefore = r.layout.Start, r.layout.StartLines
	}
	end := start + r.layout.Cut(r.pending[start:])
	if block.Last = end == start && r.atEnd; block.Last {
		end = len(r.pending)
	}
	if end == start {
		return nil, r.foundNoRow()
	}
	block.Layout, block.Data = r.layout, r.pending[start:end]
	r.at.offset, r.at.lines = r.at.offset+int64(end), r.at.lines+int64(r.layout.CountLines(r.pending[:end]))
	r.pending, r.rowless = append(newBuffer(), r.pending[end:]...), 0
	return block, nil
}

// begin finds the format and the layout, if pending tells them.
func (r *reader) begin() (err error) {
	r.name = r.formatOf(r.pending, r.atEnd)
	if _, isContainer := format.Container(r.name); isContainer || r.name == "" {
		return nil
	}
	if r.layout, err = r.format.Begin(r.name, r.pending, r.atEnd); err != nil {
		return sqlerr.From(err).Within("%s", r.pipe.Name)
	}
	return nil
}

func (r *reader) foundNoRow() error {
	if r.rowless = len(r.pending); r.rowless > format.MaxRowBytes+1 {
		return format.RowTooLong(r.name).Within("line %d of %s", r.at.lines+1, r.pipe.Name)
	}
	return nil
}

// nextPart is nextChunk for a container, which is read once all of it has come.
func (r *reader) nextPart(ctx context.Context, kind container.Format) (connector.Chunk, error) {
	if r.scan == nil {
		if err := r.startScan(ctx, kind); err != nil {
			return nil, err
		}
	}
	part, err := r.scan.Next()
	if r.atEnd = err == io.EOF; r.atEnd { //nolint:errorlint // an error that wraps it is a failure
		return nil, nil
	} else if err != nil {
		return nil, sqlerr.From(err).Within("%s", r.pipe.Name)
	}
	r.at.offset, r.at.lines = part.End().Offset, part.End().Rows
	return part, nil
}

func (r *reader) startScan(ctx context.Context, kind container.Format) error {
	r.closeCursor()
	file, err := openContainer(ctx, r.pipe, kind)
	if err != nil {
		return err
	}
	if r.selection, err = container.Select(file.Fields(), r.format.Declared(r.request.Zone), r.request.Columns); err == nil {
		from := container.Position{Offset: r.at.offset, Rows: r.at.lines}
		r.scan, err = file.Scan(container.Request{Fields: r.selection.Fields, From: from, PartBytes: r.request.ChunkBytes})
	}
	if err != nil {
		return sqlerr.From(err).Within("%s", r.pipe.Name)
	}
	return nil
}

func openContainer(ctx context.Context, p *pipe.Pipe, kind container.Format) (container.File, error) {
	whole, size, err := p.Whole(ctx)
	if err != nil {
		return nil, err
	}
	file, err := kind.Open(whole, size)
	if err != nil {
		return nil, sqlerr.From(err).Within("%s", p.Name)
	}
	return file, nil
}

func (r *reader) closeCursor() {
	if r.cursor != nil {
		r.cursor.Close()
	}
}

func (r *reader) Close() error {
	r.closeCursor()
	return nil
}

// buffers holds the memory of blocks that have been decoded.
var buffers sync.Pool

func newBuffer() []byte {
	if used, ok := buffers.Get().(*format.Block); ok {
		return used.Data[:0]
	}
	return nil
}

type decoder struct {
	reader *reader
	rows   *format.Decoder
	last   *format.Block // to which the last Decoded refers
}

func (r *reader) NewDecoder() connector.Decoder {
	return &decoder{reader: r, rows: r.format.NewDecoder(r.request.Columns, r.request.Zone)}
}

func (d *decoder) Decode(chunk connector.Chunk) (connector.Decoded, error) {
	if part, ok := chunk.(container.Part); ok {
		decoded, err := d.reader.selection.Decode(part)
		if err != nil {
			return decoded, sqlerr.From(err).Within("%s", d.reader.pipe.Name)
		}
		return decoded, nil
	}
	if d.last != nil && cap(d.last.Data) <= 4*defaultChunkBytes { // the memory of a giant row is not worth keeping
		buffers.Put(d.last)
	}
	d.last = chunk.(*format.Block)
	d.last.Data = slices.Grow(d.last.Data, format.Spare)
	return d.rows.Decode(*d.last), nil
}
