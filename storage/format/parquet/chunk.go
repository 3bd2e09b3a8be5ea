package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/coding"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
)

const (
	// maxEntries bounds the elements of the lists in one part. A few bytes can stand for any number of them.
	maxEntries = 1 << 25
	// repetitionStep is how many repetition levels are read ahead.
	repetitionStep = 4096
)

// entries is some rows of one leaf. An entry is a value, or a NULL or an empty list on the way to one.
type entries struct {
	// values has a row for each entry.
	values *vector.Vector
	// The levels are kept for the leaves of nested columns; reps only if it can repeat.
	defs, reps []uint8
}

// rowOf returns the row that an entry is in.
func (e *entries) rowOf(entry int) int {
	if e.reps == nil {
		return entry
	}
	return max(0, bytes.Count(e.reps[:entry+1], []byte{0})-1)
}

// chunkReader decodes the entries of one leaf in one row group, in order.
type chunkReader struct {
	*leaf
	isNested bool
	codec    meta.Codec
	pages    pageReader
	values   valueReader
	// inChunk and inPage count the entries that are yet to be taken.
	inChunk    int64
	inPage     int
	defs, reps coding.Hybrid
	// repsAhead has been read from reps, and not yet taken.
	repsAhead, repsRoom []uint8

	// What follows is of the rows being read. The definition levels stop short where all the rest have values.
	out          entries
	count, nulls int
}

func (f *file) newChunkReader(l *leaf, chunk *meta.ColumnChunk, readBytes int) (*chunkReader, error) {
	column := &chunk.Column
	start := column.DataPageOffset
	if dictionary := column.DictionaryPageOffset; dictionary > 0 && (dictionary < start || start == 0) {
		start = dictionary
	}
	switch {
	case chunk.FilePath != "":
		return nil, sqlerr.Unsupported(sqlerr.Pos{}, "a Parquet file whose columns are in other files")
	case !coding.CanDecompress(column.Codec):
		return nil, sqlerr.Unsupported(sqlerr.Pos{}, fmt.Sprintf("Parquet compression %d, of column %q,", column.Codec, l.path)).
			WithHint("Snappy, gzip, Zstandard, LZ4 and Brotli are read.")
	case column.Type != l.physical || start < int64(len(magic)) || column.CompressedSize < 0 || column.CompressedSize > f.dataEnd-start:
		return nil, damaged("column %q is not where the footer says", l.path)
	}
	// Early writers left the header of the dictionary out of the size.
	const uncounted = 100
	pages := pageReader{source: f.source, offset: start, end: min(start+column.CompressedSize+uncounted, f.dataEnd), readBytes: readBytes}
	return &chunkReader{leaf: l, codec: column.Codec, pages: pages, values: newValueReader(l, column), inChunk: column.NumValues}, nil
}

// describe says that what is not described yet is damage.
func (c *chunkReader) describe(err error) error {
	if failure, ok := errors.AsType[sourceError](err); ok {
		return failure.error
	}
	if described, ok := errors.AsType[*sqlerr.Error](err); ok {
		return described.Within("column %q", c.path)
	}
	return damaged("column %q: %v", c.path, err)
}

// read returns the next rows.
func (c *chunkReader) read(rows int) (out entries, err error) {
	expected := max(rows, c.count+c.count/16)
	if c.maxRep == 0 {
		expected = rows
	}
	c.values.begin(expected)
	c.out, c.count, c.nulls = entries{defs: c.out.defs[:0]}, 0, 0
	if c.isNested {
		c.out.defs = make([]uint8, 0, expected)
	}
	if c.maxRep > 0 {
		c.out.reps = make([]uint8, 0, expected)
		err = c.takeRepeated(rows)
	} else {
		err = c.takeSingle(rows)
	}
	if err != nil {
		return out, c.describe(err)
	}
	if c.inChunk == 0 {
		c.pages.release()
	}
	var valid vector.Validity
	if len(c.out.defs) > 0 || c.isNested {
		c.padDefs()
		valid = validityOf(c.out.defs, c.maxDef)
	}
	if valid != nil && vector.Bitmap(valid).Count(c.count) != c.count-c.nulls {
		return out, c.describe(errors.New("a definition level is too high"))
	}
	if out.values = c.values.finish(c.count, valid); c.isNested {
		out.defs, out.reps = c.out.defs, c.out.reps
	}
	return out, nil
}

func (c *chunkReader) takeSingle(rows int) error {
	for c.count < rows {
		if err := c.needPage(); err != nil {
			return err
		}
		if err := c.take(min(rows-c.count, c.inPage)); err != nil {
			return err
		}
	}
	return nil
}

// takeRepeated takes entries up to the one that starts the row after those wanted.
func (c *chunkReader) takeRepeated(rows int) error {
	for c.inChunk > 0 {
		if err := c.needRepetitions(); err != nil {
			return err
		}
		n := len(c.repsAhead)
		if starts := bytes.Count(c.repsAhead, []byte{0}); starts <= rows {
			rows -= starts
		} else {
			for n = 0; rows > 0 || c.repsAhead[n] != 0; n++ {
				if c.repsAhead[n] == 0 {
					rows--
				}
			}
		}
		if c.count+n > maxEntries {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a few rows have more than %d elements", maxEntries)
		}
		c.out.reps, c.repsAhead = append(c.out.reps, c.repsAhead[:n]...), c.repsAhead[n:]
		if err := c.take(n); err != nil || len(c.repsAhead) > 0 {
			return err
		}
	}
	if rows > 0 {
		return errors.New("it has too few rows")
	}
	return nil
}

func (c *chunkReader) needRepetitions() error {
	if len(c.repsAhead) > 0 {
		return nil
	}
	if err := c.needPage(); err != nil {
		return err
	}
	c.repsRoom = c.repsRoom[:0]
	c.repsAhead = extend(&c.repsRoom, min(c.inPage, repetitionStep))
	return coding.Read(&c.reps, c.repsAhead)
}

// take adds the definition levels and the values of the page's next n entries.
func (c *chunkReader) take(n int) error {
	present := n
	if c.maxDef > 0 && !c.defs.SkipRun(uint32(c.maxDef), n) {
		c.padDefs()
		defs := extend(&c.out.defs, n)
		if err := coding.Read(&c.defs, defs); err != nil {
			return err
		}
		present = bytes.Count(defs, []byte{c.maxDef})
		c.nulls += n - present
	}
	c.count, c.inPage, c.inChunk = c.count+n, c.inPage-n, c.inChunk-int64(n)
	return c.values.read(present)
}

func (c *chunkReader) padDefs() { coding.Fill(extend(&c.out.defs, c.count-len(c.out.defs)), c.maxDef) }

// validityOf marks the levels that are at least defined.
func validityOf(defs []uint8, defined uint8) vector.Validity {
	if defined == 0 || bytes.Count(defs, []byte{defined}) == len(defs) {
		return nil
	}
	const ones, highs, gather = 0x0101010101010101, 0x8080808080808080, 0x0102040810204080
	valid, whole, least := vector.NewBitmap(len(defs)), len(defs)/8, ones*uint64(defined)
	for i := range whole {
		// The high bits decide where they differ, and elsewhere a subtraction of the low ones.
		x := binary.LittleEndian.Uint64(defs[8*i:])
		reached := (x&^least | ((x|highs)-least&^highs)&^(x^least)) & highs
		valid[i] = byte(reached >> 7 * gather >> 56)
	}
	for i := 8 * whole; i < len(defs); i++ {
		if defs[i] >= defined {
			valid.Set(i)
		}
	}
	return vector.Validity(valid)
}

// needPage goes on to a page that has entries left.
func (c *chunkReader) needPage() error {
	for c.inPage == 0 {
		header, body, err := c.pages.next()
		if err != nil {
			return err
		}
		size := int(header.UncompressedSize)
		switch {
		case header.Type == meta.DictionaryPage && header.Dictionary != nil && header.Dictionary.NumValues >= 0:
			if body, err = c.decompress(body, size); err == nil {
				err = c.values.setDictionary(body, int(header.Dictionary.NumValues))
			}
		case header.Type == meta.DataPage && header.Data != nil:
			err = c.setPage(header.Data, body, size)
		case header.Type == meta.DataPageV2 && header.DataV2 != nil:
			err = c.setPageV2(header.DataV2, body, size)
		case header.Type != meta.IndexPage:
			err = errors.New("a page is of no known type")
		}
		if err != nil {
			return err
		}
		if c.inPage < 0 || int64(c.inPage) > c.inChunk {
			return errors.New("a page has more values than its column")
		}
	}
	return nil
}

func (c *chunkReader) decompress(body []byte, size int) ([]byte, error) {
	if size > vector.MaxHeapBytes {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a Parquet page is larger than the limit of 1 GB")
	}
	return coding.Decompress(c.codec, holdBuffer(&c.pages.decompressed, size), body, size)
}

func (c *chunkReader) setPage(header *meta.DataHeader, body []byte, size int) (err error) {
	c.inPage = int(header.NumValues)
	if body, err = c.decompress(body, size); err != nil {
		return err
	}
	if c.codec != meta.Uncompressed {
		c.pages.shrink()
	}
	if c.reps, body, err = cutLevels(body, header.RepetitionEncoding, c.maxRep); err != nil {
		return err
	}
	if c.defs, body, err = cutLevels(body, header.DefinitionEncoding, c.maxDef); err != nil {
		return err
	}
	return c.values.setPage(header.Encoding, body)
}

func cutLevels(data []byte, encoding meta.Encoding, highest uint8) (levels coding.Hybrid, rest []byte, err error) {
	switch {
	case highest == 0:
		return levels, data, nil
	case encoding != meta.RLE:
		return levels, nil, unsupportedEncoding(encoding)
	}
	data, rest, err = cutSized(data)
	return coding.NewHybrid(data, bits.Len8(highest)), rest, err
}

func (c *chunkReader) setPageV2(header *meta.DataHeaderV2, body []byte, size int) (err error) {
	c.inPage = int(header.NumValues)
	reps, defs := int(header.RepetitionBytes), int(header.DefinitionBytes)
	if reps < 0 || defs < 0 || reps+defs > min(len(body), size) {
		return coding.ErrMalformed
	}
	c.reps, c.defs = coding.NewHybrid(body[:reps], bits.Len8(c.maxRep)), coding.NewHybrid(body[reps:reps+defs], bits.Len8(c.maxDef))
	if body = body[reps+defs:]; header.IsCompressed == nil || *header.IsCompressed {
		if body, err = c.decompress(body, size-reps-defs); err != nil {
			return err
		}
	}
	return c.values.setPage(header.Encoding, body)
}
