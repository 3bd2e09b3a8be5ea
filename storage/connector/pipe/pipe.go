package pipe

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	// WindowBytes is how much of a stream is kept.
	WindowBytes = 16 << 20
	// headBytes is how much of its start is kept besides, for a reader that resumes and needs the header.
	headBytes = 1 << 20
	// firstBytes is the size that the window grows from.
	firstBytes = 64 << 10
	// readBytes is the most that one read asks for, and aheadBytes how far reads go past the fastest cursor.
	readBytes, aheadBytes = 256 << 10, 2 << 20
)

// Pipe is one stream. It is safe for concurrent use.
type Pipe struct {
	Name string
	// ID tells the stream from any other, also in another process.
	ID string

	content content // the pump's

	mu sync.Mutex
	// window has the bytes from start up to end, each at its offset modulo the size.
	window, head []byte
	start, end   int64
	err          error // what has ended the stream
	cursors      map[*Cursor]bool
	pumping      bool
	spent        bool
	// grown is closed, and replaced, when there are more bytes or an error.
	grown chan struct{}

	whole wholeFile
}

// Of returns the pipe of a stream.
func Of(name string, stream io.Reader) *Pipe {
	return newPipe(name, func() (io.ReadCloser, error) { return io.NopCloser(stream), nil })
}

// Empty returns a standard input that has nothing.
func Empty() *Pipe { return Of(StdinName, strings.NewReader("")) }

func newPipe(name string, open func() (io.ReadCloser, error)) *Pipe {
	return &Pipe{Name: name, ID: rand.Text(), content: content{open: open}, cursors: map[*Cursor]bool{}, grown: make(chan struct{})}
}

// Head returns the first bytes of the stream, as far as they have been read and kept.
func (p *Pipe) Head() []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.head
}

// MarkSpent notes that a query has had all the rows.
func (p *Pipe) MarkSpent() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spent = true
}

func (p *Pipe) isSpent() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.cursors) == 0 && (p.spent || p.err != nil && (p.end == 0 || !errors.Is(p.err, io.EOF)))
}

// Cursor is one reader's place in a Pipe. It belongs to one goroutine.
type Cursor struct {
	pipe   *Pipe
	offset int64
}

// Open returns a cursor at an offset that has been reached. The caller closes it.
func (p *Pipe) Open(offset int64) (*Cursor, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if offset < p.start {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s has been read, and cannot be read again", p.Name).
			WithDetail("Only the last %d MB of a pipe are kept.", WindowBytes>>20).
			WithHint("Keep its rows with CREATE TABLE ... AS, and query those.")
	}
	c := &Cursor{pipe: p, offset: offset}
	p.cursors[c] = true
	return c, nil
}

// Close gives up the cursor's hold on the stream.
func (c *Cursor) Close() {
	c.pipe.mu.Lock()
	defer c.pipe.mu.Unlock()
	delete(c.pipe.cursors, c)
	c.pipe.startPump()
}

// Append appends up to limit bytes. If there are none, it waits for some, but no longer than patience.
// After the last byte it returns io.EOF.
func (c *Cursor) Append(ctx context.Context, dst []byte, limit int, patience time.Duration) ([]byte, error) {
	var timeout <-chan time.Time
	for {
		longer, grown, err := c.take(dst, limit)
		if grown == nil {
			return longer, err
		}
		if timeout == nil {
			timeout = time.After(patience)
		}
		select {
		case <-grown:
		case <-timeout:
			return dst, nil
		case <-ctx.Done():
			return dst, ctx.Err()
		}
	}
}

// take is Append without the wait, for which it returns a channel.
func (c *Cursor) take(dst []byte, limit int) (_ []byte, grown <-chan struct{}, _ error) {
	p := c.pipe
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.startPump()
	if c.offset == p.end {
		if p.err != nil {
			return dst, nil, p.err
		}
		return dst, p.grown, nil
	}
	for end := min(p.end, c.offset+int64(limit)); c.offset < end; {
		part := p.span(c.offset, end)
		dst, c.offset = append(dst, part...), c.offset+int64(len(part))
	}
	return dst, nil, nil
}

// span returns the place of the bytes from start up to end, or to where the window wraps around.
func (p *Pipe) span(start, end int64) []byte {
	rest := p.window[start%WindowBytes:]
	return rest[:min(int64(len(rest)), end-start)]
}

// isWanted reports whether a cursor will soon need another read, and none needs the bytes that it would replace.
func (p *Pipe) isWanted() (wanted bool) {
	for c := range p.cursors {
		if p.end+readBytes-c.offset > WindowBytes {
			return false
		}
		wanted = wanted || p.end-c.offset < aheadBytes
	}
	return wanted && p.err == nil
}

func (p *Pipe) startPump() {
	if !p.pumping && p.isWanted() {
		p.pumping = true
		go p.pump()
	}
}

// pump reads for as long as that is wanted. It has a goroutine of its own, since a read cannot be canceled.
func (p *Pipe) pump() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.isWanted() {
		if size := len(p.window); int64(size) == p.end && size < WindowBytes {
			p.window = append(p.window, make([]byte, min(max(3*size, firstBytes), WindowBytes-size))...)
		}
		free := p.span(p.end, p.end+readBytes)
		p.start = max(p.start, p.end+int64(len(free))-WindowBytes)
		p.mu.Unlock()
		n, err := p.content.read(p.Name, free)
		p.mu.Lock()
		p.head = append(p.head, free[:min(n, headBytes-len(p.head))]...)
		p.end, p.err = p.end+int64(n), err
		close(p.grown)
		p.grown = make(chan struct{})
	}
	p.pumping = false
}
