// Package squeeze compresses blocks of bytes, from any number of goroutines at once.
package squeeze

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Func appends the compressed form of data to dst.
type Func func(dst, data []byte) []byte

var (
	gzipWriters    = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	deflateWriters = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
		return w
	}}
)

// Gzip appends one member of a gzip file.
func Gzip(dst, data []byte) []byte { return appendThrough(&gzipWriters, dst, data) }

// Deflate appends a stream without gzip's header and checksum.
func Deflate(dst, data []byte) []byte { return appendThrough(&deflateWriters, dst, data) }

func appendThrough(writers *sync.Pool, dst, data []byte) []byte {
	w, out := writers.Get().(interface {
		io.WriteCloser
		Reset(io.Writer)
	}), bytes.NewBuffer(dst)
	defer writers.Put(w)
	w.Reset(out)
	_, _ = w.Write(data) // a buffer does not fail
	_ = w.Close()
	return out.Bytes()
}

var zstdWriters = sync.Pool{New: func() any {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true)) // the options are valid
	return w
}}

// Zstd appends one Zstandard frame.
func Zstd(dst, data []byte) []byte {
	w := zstdWriters.Get().(*zstd.Encoder)
	defer zstdWriters.Put(w)
	return w.EncodeAll(data, dst)
}
