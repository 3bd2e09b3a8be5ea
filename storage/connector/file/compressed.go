package file

import (
	"bufio"
	"errors"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// codec is a kind of compression, named by its extension.
type codec string

const (
	plain     codec = ""
	gzipCodec codec = ".gz"
	zstdCodec codec = ".zst"
)

func codecOf(path string) codec {
	if c := codec(strings.ToLower(filepath.Ext(path))); c == gzipCodec || c == zstdCodec {
		return c
	}
	return plain
}

func (c codec) open(r io.Reader) (io.ReadCloser, error) {
	if c == gzipCodec {
		return gzip.NewReader(r)
	}
	d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return d.IOReadCloser(), nil
}

// inflater reads a compressed file by the offsets of its content. A read that
// starts before the previous one did decompresses from the beginning again.
type inflater struct {
	file   io.ReaderAt
	codec  codec
	stream io.ReadCloser
	err    error // what ended the stream
	window []byte
	start  int64 // of window
}

func (f *inflater) ReadAt(p []byte, offset int64) (int, error) {
	if f.stream == nil || offset < f.start {
		f.close()
		stream, err := f.codec.open(bufio.NewReaderSize(io.NewSectionReader(f.file, 0, math.MaxInt64), 64<<10))
		if err != nil {
			return 0, err
		}
		f.stream, f.err, f.window, f.start = stream, nil, f.window[:0], 0
	}
	passed := min(offset-f.start, int64(len(f.window)))
	f.window = slices.Delete(f.window, 0, int(passed))
	if f.start += passed; f.start < offset && f.err == nil {
		passed, f.err = io.CopyN(io.Discard, f.stream, offset-f.start)
		f.start += passed
	}
	f.window = slices.Grow(f.window, max(0, len(p)-len(f.window)))
	for len(f.window) < len(p) && f.err == nil {
		var n int
		n, f.err = f.stream.Read(f.window[len(f.window):len(p)])
		f.window = f.window[:len(f.window)+n]
	}
	if n := copy(p, f.window); n < len(p) {
		return n, f.err
	}
	return len(p), nil
}

func (f *inflater) close() {
	if f.stream != nil {
		_ = f.stream.Close() // it repeats the error of the last read
		f.stream = nil
	}
}

// inflateError blames the file's content for err, unless that is a failure to fetch it.
func inflateError(path string, err error) error {
	if described, ok := errors.AsType[*sqlerr.Error](err); ok {
		return described
	}
	return sqlerr.New(sqlerr.BadFileFormat, "could not decompress file %q: %w", path, err)
}
