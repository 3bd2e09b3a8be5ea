package icebergsource

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/container"
)

// openAhead is how many files are opened before their turn, since on an object store that takes two round trips.
const openAhead = 8

// cursor cuts the pieces of a step into chunks.
type cursor struct {
	*step
	request *connector.Request
	handles *handles
	deletes *deletes
	resumes *progress
	// opening has the first of pieces, in order. Those are taken off the list.
	opening []chan opened
	current *openPiece
}

type opened struct {
	*openPiece
	err error
}

// openPiece is what the chunks of a piece share.
type openPiece struct {
	rank
	file    *openFile
	sieve   sieve
	columns *projection
	scan    container.Scan
}

// chunk is a part of a piece. It holds the file until it is decoded.
type chunk struct {
	*openPiece
	part container.Part
}

// newCursor starts after resumes, unless that is nil.
func newCursor(ctx context.Context, s *step, request *connector.Request, h *handles, resumes *progress) (_ *cursor, err error) {
	slices.SortFunc(s.pieces, func(a, b piece) int { return a.compare(b.rank) })
	if resumes != nil {
		s.pieces = slices.DeleteFunc(s.pieces, func(p piece) bool { return p.compare(resumes.Piece) < 0 })
	}
	c := &cursor{step: s, request: request, handles: h, resumes: resumes}
	c.deletes, err = s.loadDeletes(ctx)
	return c, err
}

// next returns the next chunk, or nil after the last.
func (c *cursor) next(ctx context.Context) (*chunk, error) {
	for {
		if c.current != nil {
			part, err := c.current.scan.Next()
			if err == nil {
				c.handles.hold(c.current.file)
				return &chunk{c.current, part}, nil
			} else if err != io.EOF { //nolint:errorlint // an error that wraps it is a failure
				return nil, c.current.file.describe(err)
			}
			c.handles.release(c.current.file)
			c.current = nil
		}
		for ; len(c.opening) < openAhead && len(c.pieces) > 0; c.pieces = c.pieces[1:] {
			p, result := c.pieces[0], make(chan opened, 1)
			c.opening = append(c.opening, result)
			c.handles.openers.Go(func() {
				ready, err := c.openPiece(p)
				result <- opened{ready, err}
			})
		}
		if len(c.opening) == 0 {
			return nil, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case first := <-c.opening[0]:
			if first.err != nil {
				return nil, first.err
			}
			c.current, c.opening = first.openPiece, c.opening[1:]
		}
	}
}

func (c *cursor) openPiece(p piece) (_ *openPiece, err error) {
	defer sqlerr.Recover(&err)
	o, wanted := &openPiece{rank: p.rank}, c.wanted
	if o.file, err = c.open(p.file); err != nil {
		return nil, err
	}
	if c.handles.hold(o.file); p.Deletes {
		wanted = c.deleted
	}
	if o.columns, err = o.file.project(wanted, c.request.Zone); err != nil {
		return nil, err
	}
	if o.sieve, err = c.deletes.sieveFor(o.file, p); err != nil {
		return nil, err
	}
	request := container.Request{PartBytes: c.request.ChunkBytes}
	// Later commits are read whole, as the rows that a filter drops still move the watermark.
	if c.start == c.end {
		request.MayMatch = func(bounds container.Bounds) bool { return o.file.mayMatch(c.filter, bounds) }
	}
	if c.resumes != nil && c.resumes.Piece == p.rank {
		request.From = container.Position{Offset: c.resumes.Offset, Rows: c.resumes.Rows}
	}
	o.scan, err = o.file.scan(request)
	return o, err
}

// handles closes each file when nothing holds it any more.
type handles struct {
	openers sync.WaitGroup
	mu      sync.Mutex
	holds   map[*openFile]int
}

func (h *handles) hold(f *openFile) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.holds[f]++
}

func (h *handles) release(f *openFile) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holds[f]--; h.holds[f] == 0 {
		delete(h.holds, f)
		_ = f.Close() // it was only read
	}
}

// closeAll is called when decoding has stopped.
func (h *handles) closeAll() {
	h.openers.Wait()
	for f := range h.holds {
		_ = f.Close() // it was only read
	}
}

// endOfStep is the chunk without rows that ends a step, and so moves the position past a commit that has none.
type endOfStep struct{}

type decoder struct {
	handles *handles
	types   []types.Type
}

func (d decoder) Decode(next connector.Chunk) (connector.Decoded, error) {
	c, ok := next.(*chunk)
	if !ok {
		return connector.Decoded{Batch: vector.FromRows(d.types, nil)}, nil
	}
	defer d.handles.release(c.file)
	decoded, err := c.decode()
	return decoded, c.file.describe(err)
}

// decode numbers the rows as their file does.
func (c *chunk) decode() (decoded connector.Decoded, _ error) {
	stored, err := decodePart(c.part)
	if err != nil {
		return decoded, err
	}
	chosen, err := c.sieve.choose(stored)
	if err != nil {
		return decoded, err
	}
	if decoded, err = c.columns.decode(stored, chosen); err != nil {
		return decoded, err
	}
	first, locate := int(stored.first()), decoded.Locate
	inFile := func(line int) int {
		if chosen != nil {
			line = int(chosen[line-1]) + 1
		}
		return first + line
	}
	decoded.Absolute, decoded.LineOf = true, nil
	decoded.Locate = func(row int) (int, string) {
		line, data := locate(row)
		return inFile(line), data
	}
	for i := range decoded.Unreadable {
		row := &decoded.Unreadable[i]
		row.Line, row.Err = inFile(row.Line), row.Err.Within("file %q", c.Path)
	}
	if c.Deletes {
		decoded.Batch.Weights = slices.Repeat(vector.Weights{-1}, decoded.Batch.Len)
	}
	return decoded, nil
}
