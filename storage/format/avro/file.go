package avro

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
)

// A container file is Magic, a map of metadata and a marker. Then come blocks: each a count of
// records, their size, the records, and the marker again.
const (
	// Magic is what every container file starts with.
	Magic = "Obj\x01"

	markerBytes         = 16
	schemaKey, codecKey = "avro.schema", "avro.codec"

	maxHeaderBytes = 64 << 20
	// A read of a file may be a request over a network, so reads grow from the one size to the other.
	firstRead, longestRead = 64 << 10, 4 << 20
)

// file is an open container file.
type file struct {
	*Schema
	from        io.ReaderAt
	size        int64
	compression *compression
	marker      []byte
	firstBlock  int64
}

// Open reads the header of a container file.
func Open(from io.ReaderAt, size int64) (container.File, error) {
	f := &file{from: from, size: size}
	metadata := &node{kind: kindMap, steps: []step{stepOver(mapKey), stepOver(mapKey)}}
	for length := int64(firstRead); ; length *= 4 {
		head := make([]byte, min(length, size))
		if err := f.read(head, 0); err != nil {
			return nil, err
		}
		if !strings.HasPrefix(Magic, string(head[:min(len(head), len(Magic))])) {
			return nil, sqlerr.New(sqlerr.BadFileFormat, "it is not an Avro container file, which starts with %q", Magic)
		}
		switch end := skip(metadata, head, len(Magic), 0); {
		case end <= len(head)-markerBytes:
			f.marker, f.firstBlock = bytes.Clone(head[end:][:markerBytes]), int64(end+markerBytes)
			return f, f.readMetadata(head)
		case length >= size:
			return nil, sqlerr.New(sqlerr.BadFileFormat, "the Avro header is damaged or cut short: %w", io.ErrUnexpectedEOF)
		case length >= maxHeaderBytes:
			return nil, sqlerr.New(sqlerr.BadFileFormat, "the Avro header is damaged, or larger than %d MB", maxHeaderBytes>>20)
		}
	}
}

func (f *file) read(into []byte, offset int64) error {
	if n, err := f.from.ReadAt(into, offset); n < len(into) {
		return err
	}
	return nil
}

func (f *file) readMetadata(head []byte) (err error) {
	metadata := map[string]string{}
	for count, pos := readCount(head, len(Magic)); count > 0; count, pos = readCount(head, pos) {
		for range count {
			var key, value []byte
			key, pos = readBytes(head, pos)
			value, pos = readBytes(head, pos)
			metadata[string(key)] = string(value)
		}
	}
	if f.compression = compressionNamed(cmp.Or(metadata[codecKey], uncompressed)); f.compression == nil {
		return sqlerr.New(sqlerr.FeatureNotSupported, "the Avro codec %.40q is not supported", metadata[codecKey]).
			WithHint("The codecs are null, deflate, snappy, zstandard, bzip2 and xz.")
	}
	f.Schema, err = Parse(metadata[schemaKey])
	return err
}

// Scan implements container.File. The offset of a position is that of a block.
func (f *file) Scan(request container.Request) (container.Scan, error) {
	s := &fileScan{file: f, at: request.From, partBytes: cmp.Or(request.PartBytes, 1<<20), nextRead: firstRead}
	s.decoders.New = func() any { return &blockDecoder{rows: newRows(f.Schema, request.Fields)} }
	if f.compression.expand != nil {
		const usualRatio = 3
		s.partBytes /= usualRatio
	}
	if s.at.Offset == 0 {
		s.at.Offset = f.firstBlock
		return s, nil
	} else if s.at.Offset < f.firstBlock || s.at.Offset > f.size {
		return nil, container.ErrChanged
	}
	before := make([]byte, markerBytes)
	err := f.read(before, s.at.Offset-markerBytes)
	if err == nil && !bytes.Equal(before, f.marker) {
		err = container.ErrChanged
	}
	return s, err
}

type fileScan struct {
	*file
	at        container.Position
	partBytes int
	decoders  sync.Pool
	// ahead is what has been read from at on. Parts point into it.
	ahead    []byte
	nextRead int
}

// block is the records of a block, as they are stored.
type block struct {
	at    container.Position
	count int64
	data  []byte
}

func damaged(at container.Position, cause error) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadFileFormat, "the Avro block at byte %d, after row %d, cannot be read: %w", at.Offset, at.Rows, cause)
}

// cutShort is an io.ErrUnexpectedEOF in plainer words.
type cutShort struct{}

func (cutShort) Error() string { return "the file ends within it" }

func (cutShort) Unwrap() error { return io.ErrUnexpectedEOF }

// Next implements container.Scan. The blocks before a damaged one are read first.
func (s *fileScan) Next() (container.Part, error) {
	// The size of compressed blocks says little of what they hold, so their number and their rows count too.
	const mostBlocks, mostRows = 256, 1 << 16
	p := &part{scan: s}
	for size, first := 0, s.at.Rows; size <= s.partBytes && len(p.blocks) < mostBlocks && s.at.Rows-first < mostRows; {
		b, err := s.nextBlock()
		if err != nil && len(p.blocks) == 0 {
			return nil, err
		} else if err != nil {
			break
		}
		p.blocks, size = append(p.blocks, b), size+len(b.data)
	}
	p.end = s.at
	return p, nil //nolint:nilerr // the next call meets the error again, after these blocks
}

func (s *fileScan) nextBlock() (block, error) {
	const longestCounts = 20
	left := s.size - s.at.Offset
	if left == 0 {
		return block{}, io.EOF
	} else if err := s.readAhead(int(min(left, longestCounts))); err != nil {
		return block{}, err
	}
	count, start := readLong(s.ahead, 0)
	size, start := readLong(s.ahead, start)
	switch {
	case start == broken && left < longestCounts:
		return block{}, damaged(s.at, cutShort{})
	case start == broken || count < 0 || count > maxBlockBytes || size < 0:
		return block{}, damaged(s.at, errors.New("its length is damaged"))
	case size > maxBlockBytes:
		return block{}, damaged(s.at, errBlockSize)
	case int64(start)+size+markerBytes > left:
		return block{}, damaged(s.at, cutShort{})
	}
	end := start + int(size)
	if err := s.readAhead(end + markerBytes); err != nil {
		return block{}, err
	} else if !bytes.HasPrefix(s.ahead[end:], s.marker) {
		return block{}, damaged(s.at, errors.New("it does not end with the file's marker"))
	}
	b := block{at: s.at, count: count, data: s.ahead[start:end]}
	s.ahead = s.ahead[end+markerBytes:]
	s.at = container.Position{Offset: s.at.Offset + int64(end+markerBytes), Rows: s.at.Rows + count}
	return b, nil
}

// readAhead makes ahead at least as long as needed, which the file is.
func (s *fileScan) readAhead(needed int) error {
	if len(s.ahead) >= needed {
		return nil
	}
	longer := make([]byte, min(int64(max(needed, s.nextRead)), s.size-s.at.Offset))
	kept := copy(longer, s.ahead)
	if err := s.read(longer[kept:], s.at.Offset+int64(kept)); err != nil {
		return err
	}
	s.ahead, s.nextRead = longer, min(4*s.nextRead, longestRead)
	return nil
}

type part struct {
	scan   *fileScan
	blocks []block
	end    container.Position
}

func (p *part) End() container.Position { return p.end }

// blockDecoder is the memory that decoding a part needs.
type blockDecoder struct {
	*rows
	joined []byte
}

func (p *part) Decode() (vector.Batch, []container.Fault, error) {
	// Records that take no bytes are bounded by nothing else.
	const mostEmptyRecords = 1 << 20
	d := p.scan.decoders.Get().(*blockDecoder)
	defer p.scan.decoders.Put(d)
	d.reset()
	d.joined = d.joined[:0]
	for _, b := range p.blocks {
		start := len(d.joined)
		var err error
		if expand := p.scan.compression.expand; expand == nil {
			d.joined = append(d.joined, b.data...)
		} else if d.joined, err = expand(d.joined, b.data); err != nil {
			// Not wrapped: the end of a block's data is not that of a file that may yet grow.
			return vector.Batch{}, nil, damaged(b.at, errors.New(err.Error()))
		}
		if len(d.joined) > vector.MaxHeapBytes {
			return vector.Batch{}, nil, vector.ErrTooLarge
		} else if b.count > int64(max(len(d.joined)-start, mostEmptyRecords)) || !d.add(d.joined, start, int(b.count)) {
			return vector.Batch{}, nil, damaged(b.at, errors.New("its records do not fit the schema"))
		}
	}
	return d.Decode()
}
