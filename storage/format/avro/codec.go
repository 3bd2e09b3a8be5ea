package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/millrace-sql/millrace/storage/format/internal/squeeze"
)

// maxBlockBytes bounds a block, compressed or not. Writers make blocks of some kilobytes.
const maxBlockBytes = 256 << 20

var errBlockSize = fmt.Errorf("it is larger than %d MB", maxBlockBytes>>20)

// compression is a codec of blocks. Both functions append to dst, and run on any number of goroutines.
type compression struct {
	// name is how a file's header spells it.
	name   string
	expand func(dst, block []byte) ([]byte, error)
	// shrink is nil if the codec is only read.
	shrink squeeze.Func
}

const uncompressed = "null"

var compressions = [...]compression{
	{uncompressed, nil, func(dst, data []byte) []byte { return append(dst, data...) }},
	{"deflate", inflate, squeeze.Deflate},
	{"snappy", expandSnappy, shrinkSnappy},
	{"zstandard", expandZstd, squeeze.Zstd},
	{"bzip2", expandBzip2, nil},
	{"xz", expandXZ, nil},
}

func compressionNamed(name string) *compression {
	for i := range compressions {
		if compressions[i].name == name {
			return &compressions[i]
		}
	}
	return nil
}

func appendAll(dst []byte, from io.Reader) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	n, err := out.ReadFrom(io.LimitReader(from, maxBlockBytes+1))
	if n > maxBlockBytes {
		err = errBlockSize
	}
	return out.Bytes(), err
}

var (
	inflaters   = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}
	zstdReaders = sync.Pool{New: func() any {
		r, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlockBytes)) // the options are valid
		return r
	}}
)

func inflate(dst, block []byte) ([]byte, error) {
	r := inflaters.Get()
	defer inflaters.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(block), nil); err != nil {
		return nil, err
	}
	return appendAll(dst, r.(io.Reader))
}

// expandSnappy checks the checksum of the data, with which a block ends.
func expandSnappy(dst, block []byte) ([]byte, error) {
	const highestRatio = 32 // that Snappy can reach
	end := max(len(block)-crc32.Size, 0)
	size, err := s2.DecodedLen(block[:end])
	if err != nil || size > highestRatio*end {
		return nil, s2.ErrCorrupt
	} else if size > maxBlockBytes {
		return nil, errBlockSize
	}
	dst = slices.Grow(dst, size)
	data, err := s2.Decode(dst[len(dst):][:size], block[:end])
	if err == nil && crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(block[end:]) {
		err = errors.New("its checksum is wrong")
	}
	return dst[:len(dst)+size], err
}

func shrinkSnappy(dst, data []byte) []byte {
	dst = slices.Grow(dst, s2.MaxEncodedLen(len(data)))
	size := len(s2.EncodeSnappy(dst[len(dst):cap(dst)], data))
	return binary.BigEndian.AppendUint32(dst[:len(dst)+size], crc32.ChecksumIEEE(data))
}

func expandZstd(dst, block []byte) ([]byte, error) {
	r := zstdReaders.Get().(*zstd.Decoder)
	defer zstdReaders.Put(r)
	return r.DecodeAll(block, dst)
}

func expandBzip2(dst, block []byte) ([]byte, error) {
	return appendAll(dst, bzip2.NewReader(bytes.NewReader(block)))
}

func expandXZ(dst, block []byte) ([]byte, error) {
	r, err := xz.NewReader(bytes.NewReader(block))
	if err != nil {
		return nil, err
	}
	return appendAll(dst, r)
}
