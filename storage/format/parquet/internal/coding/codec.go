package coding

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/millrace-sql/millrace/storage/format/internal/squeeze"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
)

// maxBlockRatio is more than Snappy or LZ4 can compress by. Past it, memory is taken only as data comes out.
const maxBlockRatio = 256

var errSize = errors.New("its size is not the stated one")

// CanDecompress reports whether Decompress knows the codec.
func CanDecompress(codec meta.Codec) bool {
	return codec >= meta.Uncompressed && codec <= meta.LZ4Raw && codec != meta.LZO
}

// Decompress returns the size bytes that data stands for, in the memory of *room unless they are data itself.
func Decompress(codec meta.Codec, room *[]byte, data []byte, size int) (out []byte, err error) {
	if codec == meta.Uncompressed || len(data) == 0 && size == 0 {
		return data, nil
	}
	if codec == meta.Gzip || codec == meta.Brotli || size/maxBlockRatio > len(data) {
		out, err = decompressStream(codec, (*room)[:0], data, size)
	} else {
		if cap(*room) < size {
			*room = make([]byte, size, size+size/16) // the next page may be a little larger
		}
		out, err = decompressBlock(codec, (*room)[:size], data)
	}
	if err == nil && len(out) != size {
		err = errSize
	}
	if err != nil {
		return nil, fmt.Errorf("a page cannot be decompressed: %w", err)
	}
	*room = out
	return out, nil
}

var zstdReaders = sync.Pool{New: func() any {
	const largestWindow = 128 << 20
	r, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(largestWindow)) // the options are valid
	return r
}}

func decompressBlock(codec meta.Codec, out, data []byte) ([]byte, error) {
	switch {
	case codec == meta.Snappy:
		if size, err := s2.DecodedLen(data); err != nil || size != len(out) {
			return nil, errSize
		}
		return s2.Decode(out, data)
	case codec == meta.Zstd:
		r := zstdReaders.Get().(*zstd.Decoder)
		defer zstdReaders.Put(r)
		return r.DecodeAll(data, out[:0])
	case codec == meta.LZ4 && decompressHadoop(out, data):
		return out, nil
	}
	// Some writers give bare blocks the number of Hadoop's LZ4.
	n, err := lz4.UncompressBlock(data, out)
	return out[:n], err
}

// decompressHadoop reports whether data is LZ4 blocks, each after its two sizes, that fill out.
func decompressHadoop(out, data []byte) bool {
	for len(data) >= 8 {
		size, stored := int(binary.BigEndian.Uint32(data)), int(binary.BigEndian.Uint32(data[4:]))
		if data = data[8:]; size > len(out) || stored > len(data) {
			return false
		}
		if n, err := lz4.UncompressBlock(data[:stored], out[:size]); err != nil || n != size {
			return false
		}
		out, data = out[size:], data[stored:]
	}
	return len(out) == 0 && len(data) == 0
}

func decompressStream(codec meta.Codec, dst, data []byte, size int) (_ []byte, err error) {
	var r io.Reader = bytes.NewReader(data)
	switch codec {
	case meta.Gzip:
		r, err = gzip.NewReader(r)
	case meta.Brotli:
		r = brotli.NewReader(r)
	case meta.Zstd:
		stream := zstdReaders.Get().(*zstd.Decoder)
		defer zstdReaders.Put(stream)
		r, err = stream, stream.Reset(r)
	default:
		err = errSize
	}
	if err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(dst)
	_, err = out.ReadFrom(io.LimitReader(r, int64(size)+1))
	return out.Bytes(), err
}

// Compress returns data under Snappy, Gzip, Zstd or no codec, in the memory of *room unless it is data itself.
func Compress(codec meta.Codec, room *[]byte, data []byte) []byte {
	switch codec {
	case meta.Snappy:
		*room = s2.EncodeSnappy((*room)[:cap(*room)], data)
	case meta.Gzip:
		*room = squeeze.Gzip((*room)[:0], data)
	case meta.Zstd:
		*room = squeeze.Zstd((*room)[:0], data)
	default:
		return data
	}
	return *room
}
