package pipe

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/kv"
)

const gzipMagic, zstdMagic = "\x1f\x8b", "\x28\xb5\x2f\xfd"

// IsCompressed reports whether a stream that starts with head is one that a Pipe decompresses.
func IsCompressed(head []byte) bool {
	return bytes.HasPrefix(head, []byte(gzipMagic)) || bytes.HasPrefix(head, []byte(zstdMagic))
}

// content is a stream, which is opened at the first read, and decompressed if its first bytes say so.
type content struct {
	open       func() (io.ReadCloser, error)
	raw        io.ReadCloser
	plain      io.Reader
	compressed bool
}

func (c *content) read(name string, p []byte) (n int, err error) {
	defer sqlerr.Recover(&err)
	if c.plain == nil {
		err = c.start()
	}
	if err == nil {
		n, err = c.plain.Read(p)
	}
	if err != nil && c.raw != nil {
		_ = c.raw.Close() // nothing was written
	}
	_, isWorded := errors.AsType[*sqlerr.Error](err)
	switch {
	case err == nil, err == io.EOF, isWorded: //nolint:errorlint // only a bare EOF is a clean end
		return n, err
	case c.compressed:
		return n, sqlerr.New(sqlerr.BadFileFormat, "could not decompress %s: %v", name, err)
	}
	// It is no passing fault: what was lost does not come again.
	return n, sqlerr.New(sqlerr.ObjectNotInRequiredState, "could not read %s: %v", name, err)
}

func (c *content) start() (err error) {
	if c.raw, err = c.open(); err != nil {
		return err
	}
	const inputBytes = 64 << 10
	buffered := bufio.NewReaderSize(c.raw, inputBytes)
	// It waits for no more bytes than it takes to tell, since a first row may be short.
	var head []byte
	for strings.HasPrefix(gzipMagic[:1], string(head)) || strings.HasPrefix(zstdMagic[:3], string(head)) {
		if head, err = buffered.Peek(len(head) + 1); err == io.EOF { //nolint:errorlint // as above
			c.plain = bytes.NewReader(head)
			return nil
		} else if err != nil {
			return err
		}
	}
	switch c.compressed = IsCompressed(head); {
	case !c.compressed:
		c.plain = buffered
	case string(head) == gzipMagic:
		c.plain, err = gzip.NewReader(buffered)
	default:
		c.plain, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
	}
	return err
}

// wholeFile is a stream on its way to a temporary file.
type wholeFile struct {
	mu   sync.Mutex
	file *os.File
	size int64
}

// Whole returns all of the stream once it has ended, for a format that is not read from start to end.
// The file has no name, and lasts as long as the pipe.
func (p *Pipe) Whole(ctx context.Context) (_ io.ReaderAt, size int64, err error) {
	w := &p.whole
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		if w.file, err = kv.TempFile(""); err != nil {
			return nil, 0, err
		}
	}
	c, err := p.Open(w.size)
	if err != nil {
		return nil, 0, err
	}
	defer c.Close()
	for block := []byte(nil); ; w.size += int64(len(block)) {
		if block, err = c.Append(ctx, block[:0], aheadBytes, time.Hour); errors.Is(err, io.EOF) {
			return w.file, w.size, nil
		} else if err != nil {
			return nil, 0, err
		}
		if _, err := w.file.WriteAt(block, w.size); err != nil {
			return nil, 0, kv.TempError(err)
		}
	}
}
