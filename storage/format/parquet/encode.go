package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/storage/format/parquet/internal/coding"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/thrift"
)

// pageBytes is the size of the rows at which a page ends.
const pageBytes = 256 << 10

// encodedChunk is the pages of one leaf in one row group. Its offsets count from their start.
type encodedChunk struct {
	pages  []byte
	column meta.Column
}

// chunkEncoder has the memory for encoding a chunk, which passes to a later one.
type chunkEncoder struct {
	*leaf
	column                  meta.Column
	dictionary              dictionary
	levels                  []uint8
	page, compressed, pages []byte
}

var chunkEncoders = sync.Pool{New: func() any { return new(chunkEncoder) }}

func (o *output) encodeChunk(l int, pieces []piece) encodedChunk {
	e := chunkEncoders.Get().(*chunkEncoder)
	defer chunkEncoders.Put(e)
	e.leaf, e.pages = o.leaves[l], e.pages[:0]
	e.column = meta.Column{Type: e.physical, Path: o.paths[l], Codec: o.codec, Encodings: []meta.Encoding{meta.Plain, meta.RLE}}
	runs, nulls := make([]*leafRows, len(pieces)), 0
	for i, p := range pieces {
		runs[i] = &p.leaves[l]
		nulls += runs[i].entries() - runs[i].values()
	}
	if e.physical != meta.Boolean && e.dictionary.build(runs) {
		e.addIndexed(runs)
		runs = []*leafRows{&e.dictionary.distinct}
	} else {
		e.addDataPages(runs, meta.Plain, e.appendPlain)
	}
	e.column.CompressedSize, e.column.Statistics = int64(len(e.pages)), statisticsOf(e.leaf, runs, nulls)
	return encodedChunk{slices.Clone(e.pages), e.column}
}

func (e *chunkEncoder) addIndexed(runs []*leafRows) {
	distinct, indexes := &e.dictionary.distinct, e.dictionary.indexes
	e.page = e.page[:0]
	e.appendPlain([]*leafRows{distinct})
	e.addPage(meta.PageHeader{Type: meta.DictionaryPage, Dictionary: &meta.DictionaryHeader{NumValues: int32(distinct.values())}})
	e.column.DataPageOffset, e.column.Encodings = int64(len(e.pages)), append(e.column.Encodings, meta.RLEDictionary)
	width := max(1, bits.Len(uint(distinct.values()-1)))
	e.addDataPages(runs, meta.RLEDictionary, func(runs []*leafRows) {
		n := 0
		for _, r := range runs {
			n += r.values()
		}
		e.page, indexes = coding.AppendHybrid(append(e.page, byte(width)), indexes[:n], width), indexes[n:]
	})
}

func (e *chunkEncoder) addDataPages(runs []*leafRows, encoding meta.Encoding, appendValues func([]*leafRows)) {
	for len(runs) > 0 {
		n, size, entries := 0, 0, 0
		for ; n < len(runs) && size < pageBytes; n++ {
			size, entries = size+runs[n].size(), entries+runs[n].entries()
		}
		e.page = e.page[:0]
		e.appendLevels(runs[:n], e.maxRep, func(r *leafRows) []uint8 { return r.reps })
		e.appendLevels(runs[:n], e.maxDef, func(r *leafRows) []uint8 { return r.defs })
		appendValues(runs[:n])
		header := meta.DataHeader{NumValues: int32(entries), Encoding: encoding, DefinitionEncoding: meta.RLE, RepetitionEncoding: meta.RLE}
		e.addPage(meta.PageHeader{Type: meta.DataPage, Data: &header})
		runs, e.column.NumValues = runs[n:], e.column.NumValues+int64(entries)
	}
}

// appendLevels appends one kind of level, after their size. A run that has none is all at the highest.
func (e *chunkEncoder) appendLevels(runs []*leafRows, highest uint8, levelsOf func(*leafRows) []uint8) {
	if highest == 0 {
		return
	}
	start, width, entries := len(e.page), bits.Len8(highest), 0
	extend(&e.page, 4)
	if slices.ContainsFunc(runs, func(r *leafRows) bool { return levelsOf(r) != nil }) {
		e.levels = e.levels[:0]
		for _, r := range runs {
			room := extend(&e.levels, r.entries())
			coding.Fill(room[copy(room, levelsOf(r)):], highest)
		}
		e.page = coding.AppendHybrid(e.page, e.levels, width)
	} else {
		for _, r := range runs {
			entries += r.entries()
		}
		e.page = coding.AppendRun(e.page, uint32(highest), entries, width)
	}
	binary.LittleEndian.PutUint32(e.page[start:], uint32(len(e.page)-start-4))
}

func (e *chunkEncoder) appendPlain(runs []*leafRows) {
	e.levels = e.levels[:0]
	page := e.page
	for _, r := range runs {
		switch {
		case e.physical == meta.Boolean:
			for _, value := range r.numbers {
				e.levels = append(e.levels, uint8(value))
			}
		case e.physical == meta.ByteArray:
			for i := range r.values() {
				value := r.strings.At(i)
				page = append(binary.LittleEndian.AppendUint32(page, uint32(len(value))), value...)
			}
		case e.holdsBytes():
			page = append(page, r.strings.Heap...)
		case e.width == 8:
			page = append(page, bytesOf(r.numbers)...)
		default:
			for _, value := range r.numbers {
				page = binary.LittleEndian.AppendUint32(page, uint32(value))
			}
		}
	}
	e.page = coding.AppendBits(page, e.levels)
}

// addPage moves e.page into e.pages.
func (e *chunkEncoder) addPage(header meta.PageHeader) {
	body, start := coding.Compress(e.column.Codec, &e.compressed, e.page), len(e.pages)
	header.UncompressedSize, header.CompressedSize, header.CRC = int32(len(e.page)), int32(len(body)), new(int32(crc32.ChecksumIEEE(body)))
	e.pages = thrift.Append(e.pages, &header)
	e.column.UncompressedSize += int64(len(e.pages) - start + len(e.page))
	e.pages = append(e.pages, body...)
}
