package operator

import (
	"encoding/binary"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
)

const (
	// tapeBlockBytes is small because a hundred tapes are written, or read, at once.
	tapeBlockBytes = 16 << 10
	// replayBytes ends a batch of wide rows early.
	replayBytes = 1 << 20
)

// spool is a temporary file of tapes, which is made when it is first needed. Nothing in it outlives its query.
type spool struct {
	memory *state.Lease
	file   *os.File
	end    int64
	// unread counts the blocks that are still wanted, and free holds the places of those that are not.
	unread int
	free   []int64
	err    error
}

// block is a stretch of a spool with whole records.
type block struct {
	start int64
	size  int
}

// write reports a failure by way of err.
func (s *spool) write(data []byte) block {
	if s.file == nil && s.err == nil {
		s.file, s.err = s.memory.TempFile()
	}
	b := block{s.end, len(data)}
	if last := len(s.free) - 1; last >= 0 && b.size <= tapeBlockBytes {
		b.start, s.free = s.free[last], s.free[:last]
	} else {
		s.end += int64(max(b.size, tapeBlockBytes))
	}
	if s.unread++; s.err == nil {
		_, err := s.file.WriteAt(data, b.start)
		s.err = kv.TempError(err)
	}
	return b
}

// take reads a block into buffer, and frees its place. It returns nothing after a failure.
func (s *spool) take(b block, buffer []byte) []byte {
	buffer = slices.Grow(buffer[:0], b.size)[:b.size]
	if s.err == nil {
		_, err := s.file.ReadAt(buffer, b.start)
		s.err = kv.TempError(err)
	}
	s.free = append(s.free, b.start)
	if s.unread--; s.unread == 0 && s.err == nil {
		s.end, s.free, s.err = 0, nil, kv.TempError(s.file.Truncate(0))
	}
	if s.err != nil {
		return nil
	}
	return buffer
}

// tape is a sequence of records in a spool, which is written and then read once. The zero tape is empty.
type tape struct {
	blocks []block
	// tail is what has not been written to the spool.
	tail []byte
	// rest is what is unread of buffer.
	buffer, rest   []byte
	records, bytes int
}

// add appends the record that is start followed by end.
func (t *tape) add(s *spool, start, end []byte) {
	size := len(start) + len(end)
	if len(t.tail)+size+binary.MaxVarintLen32 > tapeBlockBytes {
		t.flush(s)
	}
	t.tail = append(append(binary.AppendUvarint(t.tail, uint64(size)), start...), end...)
	t.records, t.bytes = t.records+1, t.bytes+size
}

func (t *tape) flush(s *spool) {
	if len(t.tail) > 0 {
		t.blocks, t.tail = append(t.blocks, s.write(t.tail)), t.tail[:0]
	}
}

// next returns a record, which is valid until the next call. After the last, or a failure of s, the tape is empty.
func (t *tape) next(s *spool) (record []byte, ok bool) {
	switch {
	case len(t.rest) > 0:
	case len(t.blocks) > 0:
		t.buffer = s.take(t.blocks[0], t.buffer)
		t.blocks, t.rest = t.blocks[1:], t.buffer
	default:
		t.rest, t.tail = t.tail, nil
	}
	if len(t.rest) == 0 {
		*t = tape{}
		return nil, false
	}
	record, t.rest = cutSized(t.rest)
	return record, true
}

// cutSized splits off the bytes whose length is at the start of data.
func cutSized(data []byte) (sized, rest []byte) {
	length, size := binary.Uvarint(data)
	return data[size:][:length], data[size+int(length):]
}

// scatter sets rows aside on tapes by their keys, so that they can be taken up a few keys at a time. A record is a weight and a row.
type scatter struct {
	spool   *spool
	columns []types.Type
	// round tells apart the ways to divide the keys. The first goes by key group, which is also the order of a shelf.
	round uint64
	tapes []tape
	row   []byte
}

// add takes b, whose rows have the given keys.
func (s *scatter) add(b vector.Batch, keys *codec.Encoded) error {
	s.tapes = state.Extend(s.tapes, state.Groups)
	for row := range b.Len {
		group := state.GroupOf(keys.At(row))
		if s.round > 0 {
			group = state.Group(xxh3.HashSeed(keys.At(row), s.round) % state.Groups)
		}
		s.row = codec.AppendRow(binary.AppendVarint(s.row[:0], b.Weights.At(row)), b.Columns, row)
		s.tapes[group].add(s.spool, s.row, nil)
	}
	return s.spool.err
}

// replay gives visit the rows of some of the tapes, and empties those.
func (s *scatter) replay(tapes []tape, batchRows int, visit func(vector.Batch) error) error {
	var rows codec.Encoded
	var weights vector.Weights
	flush := func() error {
		if s.spool.err != nil || rows.Len() == 0 {
			return s.spool.err
		}
		b := codec.DecodeRows(s.columns, rows.Len(), rows.At)
		if slices.ContainsFunc(weights, func(weight int64) bool { return weight != 1 }) {
			b.Weights = slices.Clone(weights)
		}
		rows.Reset()
		weights = weights[:0]
		return visit(b)
	}
	for i := range tapes {
		for record, ok := tapes[i].next(s.spool); ok; record, ok = tapes[i].next(s.spool) {
			weight, size := binary.Varint(record)
			rows.Add(record[size:])
			if weights = append(weights, weight); len(weights) < batchRows && rows.Size() < replayBytes {
				continue
			}
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}
