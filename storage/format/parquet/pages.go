package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/thrift"
)

// maxPageHeaderBytes leaves room for statistics of long values.
const maxPageHeaderBytes = 16 << 20

// pageBuffers passes the memory of pages from chunk to chunk. It keeps them apart by the bits of
// their last sizes, or else every buffer would grow to the pages of the widest column.
var pageBuffers [bits.UintSize]sync.Pool

// holdBuffer makes *buffer one that has had about the given size, unless it is set.
func holdBuffer(buffer **[]byte, size int) *[]byte {
	if *buffer == nil {
		if *buffer, _ = pageBuffers[bits.Len(uint(size))].Get().(*[]byte); *buffer == nil {
			*buffer = new([]byte)
		}
	}
	return *buffer
}

func releaseBuffer(buffer **[]byte) {
	// The memory of a giant page is not worth keeping.
	const mostKept = 16 << 20
	if *buffer != nil && cap(**buffer) <= mostKept {
		pageBuffers[bits.Len(uint(len(**buffer)))].Put(*buffer)
	}
	*buffer = nil
}

// sourceError is a failure to read, as opposed to damage.
type sourceError struct{ error }

// pageReader cuts a chunk into pages.
type pageReader struct {
	source io.ReaderAt
	// ahead is bytes that have been read, and the rest of the chunk is from offset up to end.
	ahead       []byte
	offset, end int64
	// readBytes is the size of a read, unless a page is larger.
	readBytes            int
	stored, decompressed *[]byte
}

// fill makes ahead at least size bytes long, or as long as the chunk allows.
func (p *pageReader) fill(size int) error {
	kept := len(p.ahead)
	more := int(min(int64(max(size, p.readBytes)-kept), p.end-p.offset))
	if kept >= size || more == 0 {
		return nil
	}
	stored := holdBuffer(&p.stored, kept+more)
	room := emptied(*stored, kept+more)[:kept+more]
	*stored = room
	copy(room, p.ahead)
	if _, err := readAt(p.source, room[kept:], p.offset, more); err != nil {
		return sourceError{err}
	}
	p.ahead, p.offset = room, p.offset+int64(more)
	return nil
}

// peek returns the header of the next page, and its size.
func (p *pageReader) peek() (header meta.PageHeader, size int, err error) {
	for wanted := 1; ; wanted = 2*len(p.ahead) + 1 {
		if err := p.fill(wanted); err != nil {
			return header, 0, err
		}
		if size, err = thrift.Decode(p.ahead, &header); err == nil {
			return header, size, nil
		}
		if !errors.Is(err, thrift.ErrShort) || p.offset == p.end || len(p.ahead) > maxPageHeaderBytes {
			return header, 0, fmt.Errorf("a page's header cannot be read: %w", err)
		}
	}
}

// next returns the next page as it is stored, which is valid until the next call.
func (p *pageReader) next() (header meta.PageHeader, body []byte, err error) {
	header, size, err := p.peek()
	if err != nil {
		return header, nil, err
	}
	p.ahead, size = p.ahead[size:], int(header.CompressedSize)
	if size < 0 || header.UncompressedSize < 0 || int64(size-len(p.ahead)) > p.end-p.offset {
		return header, nil, errors.New("a page does not fit in its column")
	}
	if err := p.fill(size); err != nil {
		return header, nil, err
	}
	body, p.ahead = p.ahead[:size], p.ahead[size:]
	if header.CRC != nil && crc32.ChecksumIEEE(body) != uint32(*header.CRC) {
		return header, nil, errors.New("a page does not match its checksum")
	}
	return header, body, nil
}

// shrink gives up the buffer of stored bytes if it has little but the last page, which is no longer needed.
// Some writers make one page of a whole chunk.
func (p *pageReader) shrink() {
	const little = 1 << 10
	if len(p.ahead) <= little {
		p.ahead = slices.Clone(p.ahead)
		releaseBuffer(&p.stored)
	}
}

// release gives up the buffers, after the last page.
func (p *pageReader) release() {
	releaseBuffer(&p.stored)
	releaseBuffer(&p.decompressed)
	p.ahead, p.offset = nil, p.end
}
