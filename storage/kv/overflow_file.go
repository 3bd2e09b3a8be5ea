package kv

import (
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/vfs"
)

// outsideFile is written once from start to end, and read at offsets.
type outsideFile struct {
	vfs.File
	content *outsideContent
}

func (f outsideFile) Write(p []byte) (int, error) { return f.content.write(p) }

func (f outsideFile) ReadAt(p []byte, offset int64) (int, error) { return f.content.readAt(p, offset) }

func (f outsideFile) Stat() (os.FileInfo, error) { return f.content.stat() }

// outsideContent is a temporary file, followed by what that had no room for. Pebble would
// try a table that it cannot write again for ever, and hold up every write meanwhile.
type outsideContent struct {
	// mayFail says that the writer is not Pebble, and so is told of a failure.
	mayFail bool
	isShort *atomic.Bool

	mu      sync.RWMutex
	file    *os.File
	written int64
	rest    []byte
}

func (c *outsideContent) write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.rest) > 0 {
		c.rest = append(c.rest, p...)
		return len(p), nil
	}
	n, err := c.file.Write(p)
	if c.written += int64(n); err == nil || c.mayFail {
		return n, TempError(err)
	}
	c.rest = append(c.rest, p[n:]...)
	c.isShort.Store(true)
	return len(p), nil
}

// catchUp moves what it can of the rest to the file.
func (c *outsideContent) catchUp() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.rest) == 0 {
		return nil
	}
	n, err := c.file.Write(c.rest)
	if c.written, c.rest = c.written+int64(n), c.rest[n:]; err != nil {
		c.isShort.Store(true)
		return err
	}
	c.rest = nil
	return nil
}

func (c *outsideContent) readAt(p []byte, offset int64) (int, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	n, err := c.file.ReadAt(p, offset)
	if err != io.EOF {
		return n, err
	}
	if start := offset + int64(n) - c.written; start >= 0 && start < int64(len(c.rest)) {
		if n += copy(p[n:], c.rest[start:]); n == len(p) {
			return n, nil
		}
	}
	return n, io.EOF
}

func (c *outsideContent) stat() (os.FileInfo, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	info, err := c.file.Stat()
	return sizedInfo{info, c.written + int64(len(c.rest))}, err
}

func (c *outsideContent) close() {
	_ = c.file.Close() // nothing in it is needed
}

type sizedInfo struct {
	os.FileInfo
	size int64
}

func (i sizedInfo) Size() int64 { return i.size }
