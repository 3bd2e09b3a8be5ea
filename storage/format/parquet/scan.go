package parquet

import (
	"io"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
)

const (
	maxPartRows = 32 << 10
	// The chunks of a row group share readAheadBytes. Reads are large, since on an object store each is a request.
	readAheadBytes             = 16 << 20
	minReadBytes, maxReadBytes = 64 << 10, 2 << 20
)

type scan struct {
	*file
	columns   []*node
	partBytes int
	mayMatch  func(container.Bounds) bool
	unread    []meta.RowGroup
	// row is the number of rows before the next part, and skip how many of unread are among them.
	row, skip int64
	group     *groupReader
	left      int64 // rows of group
	nextIndex int
}

func (f *file) Scan(request container.Request) (container.Scan, error) {
	from := request.From
	if from != (container.Position{}) && from.Offset != f.dataEnd {
		return nil, container.ErrChanged
	}
	s := &scan{file: f, partBytes: request.PartBytes, mayMatch: request.MayMatch, unread: f.groups, row: from.Rows, skip: from.Rows}
	for _, field := range request.Fields {
		s.columns = append(s.columns, f.columns[field])
	}
	return s, nil
}

func (s *scan) Next() (container.Part, error) {
	for s.left == 0 {
		if len(s.unread) == 0 {
			s.group = nil
			return nil, io.EOF
		}
		group := &s.unread[0]
		if s.unread = s.unread[1:]; s.skip >= group.NumRows {
			s.skip -= group.NumRows
			continue
		}
		if s.mayMatch != nil && !s.mayMatch(s.boundsOf(group)) {
			s.row, s.skip = s.row+group.NumRows-s.skip, 0
			continue
		}
		if err := s.begin(group); err != nil {
			return nil, err
		}
	}
	p := &part{groupReader: s.group, index: s.nextIndex, rows: int(min(s.left, int64(s.group.partRows)))}
	s.row, s.left, s.nextIndex = s.row+int64(p.rows), s.left-int64(p.rows), s.nextIndex+1
	p.end = container.Position{Offset: s.dataEnd, Rows: s.row}
	return p, nil
}

// groupReader is what the parts of one row group share.
type groupReader struct {
	columns []*node
	// chunks are those of the columns' leaves, in order.
	chunks []*sharedChunk
	// partRows is the size of every part but the last.
	partRows int
}

func (s *scan) begin(group *meta.RowGroup) error {
	g, leaves, size := &groupReader{columns: s.columns}, 0, 1.0
	for _, column := range s.columns {
		leaves += column.end - column.first
	}
	for _, column := range s.columns {
		for l := column.first; l < column.end; l++ {
			reader, err := s.newChunkReader(s.leaves[l], &group.Columns[l], min(max(readAheadBytes/leaves, minReadBytes), maxReadBytes))
			if err != nil {
				return err
			}
			reader.isNested = column.parts != nil
			decoded, err := reader.decodedSize(&group.Columns[l].Column)
			if err != nil {
				return err
			}
			size += decoded
			g.chunks = append(g.chunks, &sharedChunk{reader: reader, skip: s.skip, left: group.NumRows - s.skip})
		}
	}
	g.partRows = int(max(1, min(float64(s.partBytes)*float64(group.NumRows)/size, maxPartRows)))
	s.group, s.left, s.skip, s.nextIndex = g, group.NumRows-s.skip, 0, 0
	return nil
}

// decodedSize estimates the memory that all of the chunk would take as vectors.
func (c *chunkReader) decodedSize(column *meta.Column) (float64, error) {
	values := float64(column.NumValues)
	if c.physical != meta.ByteArray {
		return values * float64(max(c.width, 4)), nil
	}
	first, _, err := c.pages.peek()
	if err != nil {
		return 0, c.describe(err)
	}
	size := max(float64(column.UncompressedSize), 4*values)
	if first.Dictionary != nil {
		size = max(size, values*float64(first.UncompressedSize)/float64(max(1, first.Dictionary.NumValues)))
	}
	return size, nil
}

// sharedChunk hands the rows of a chunk to the parts, in whatever order those ask.
type sharedChunk struct {
	sync.Mutex
	reader *chunkReader
	// skip counts the rows before the first part, and left those after the parts that have been decoded.
	skip, left int64
	decoded    int
	// waiting holds what has been decoded for parts that have not asked yet.
	waiting map[int]entries
	err     error
}

// take returns the entries of a part, and unlocks c.
func (c *sharedChunk) take(index, partRows int) (entries, error) {
	defer c.Unlock()
	for c.skip > 0 && c.err == nil {
		rows := min(c.skip, int64(partRows))
		_, c.err = c.reader.read(int(rows))
		c.skip -= rows
	}
	for c.decoded <= index && c.err == nil {
		var next entries
		rows := min(c.left, int64(partRows))
		if next, c.err = c.reader.read(int(rows)); c.err == nil && rows == c.left && c.reader.inChunk > 0 {
			c.err = damaged("column %q has too many rows", c.reader.path)
		}
		if c.left, c.decoded = c.left-rows, c.decoded+1; c.decoded > index || c.err != nil {
			return next, c.err
		}
		if c.waiting == nil {
			c.waiting = map[int]entries{}
		}
		c.waiting[c.decoded-1] = next
	}
	if ready, ok := c.waiting[index]; ok {
		delete(c.waiting, index)
		return ready, nil
	}
	return entries{}, c.err
}

type part struct {
	*groupReader
	index, rows int
	end         container.Position
}

func (p *part) End() container.Position { return p.end }

func (p *part) Decode() (b vector.Batch, faults []container.Fault, err error) {
	leaves, err := p.takeAll()
	if err != nil {
		return b, nil, err
	}
	b = vector.Batch{Len: p.rows, Columns: make([]*vector.Vector, len(p.columns))}
	chunks := p.chunks
	for i, column := range p.columns {
		misfit := func(row int, err error) {
			faults = append(faults, container.Fault{Row: row, Column: i, Err: sqlerr.From(err)})
		}
		own := leaves[:column.end-column.first]
		for l := range own {
			e := &own[l]
			e.values = chunks[l].reader.convert(e.values, func(entry int, err error) { misfit(e.rowOf(entry), err) })
		}
		if b.Columns[i] = own[0].values; column.parts != nil {
			if b.Columns[i], err = assemble(column, own, p.rows, misfit); err != nil {
				return b, nil, err
			}
		}
		leaves, chunks = leaves[len(own):], chunks[len(own):]
	}
	return b, faults, nil
}

// takeAll returns the part's entries of every chunk. It waits for another worker only when all that it lacks are busy.
func (p *part) takeAll() (_ []entries, err error) {
	leaves, lacking := make([]entries, len(p.chunks)), vector.Range(0, len(p.chunks))
	for len(lacking) > 0 && err == nil {
		at := slices.IndexFunc(lacking, func(l int32) bool { return p.chunks[l].TryLock() })
		if at < 0 {
			at = 0
			p.chunks[lacking[at]].Lock()
		}
		l := lacking[at]
		lacking[at] = lacking[0]
		lacking = lacking[1:]
		leaves[l], err = p.chunks[l].take(p.index, p.partRows)
	}
	return leaves, err
}
