package table

import (
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Rows is a run of changes to one relation. Once it has been handed on, it is not changed.
type Rows struct {
	rows codec.Encoded
	// keys is filled for a reader that asks for them, and in a log, where they lack the relation's prefix.
	keys    codec.Encoded
	weights vector.Weights
	bytes   int
	// watermarks is set for the changes of a view whose rows may be late.
	watermarks []int64
	// counted says that each key holds its row.
	counted bool
}

// maxRunBytes keeps a run of wide rows about the size of one of narrow rows.
const maxRunBytes = 1 << 20

// rowOverhead is about what a row of a run takes beyond its encoding.
const rowOverhead = 16

func (r *Rows) add(row []byte, weight int64) {
	if weight != 1 && r.weights == nil {
		r.weights = slices.Repeat([]int64{1}, r.rows.Len())
	}
	if r.weights != nil {
		r.weights = append(r.weights, weight)
	}
	r.rows.Add(row)
	r.bytes += len(row) + rowOverhead
}

// addKey gives the next row that lacks one its key, less the prefix.
func (r *Rows) addKey(key []byte) {
	r.keys.Add(key[prefixBytes:])
	r.bytes += len(key)
}

func (r *Rows) isFull(limit int) bool { return r.rows.Len() >= limit || r.bytes >= maxRunBytes }

// The flags of a stored run.
const (
	runIsCounted = 1 << iota
	runHasWatermarks
)

func (r *Rows) encode() []byte {
	out := make([]byte, 1, r.bytes+1)
	if r.counted {
		out[0] |= runIsCounted
	}
	if r.watermarks != nil {
		out[0] |= runHasWatermarks
	}
	for i := range r.rows.Len() {
		if out = appendBytes(binary.AppendVarint(out, r.weights.At(i)), r.keys.At(i)); !r.counted {
			out = appendBytes(out, r.rows.At(i))
		}
		if r.watermarks != nil {
			out = binary.AppendVarint(out, r.watermarks[i])
		}
	}
	return out
}

func decodeRows(stored []byte) *Rows {
	r := &Rows{counted: stored[0]&runIsCounted != 0}
	for rest := stored[1:]; len(rest) > 0; {
		var weight, watermark int64
		var key, row []byte
		weight, rest = cutVarint(rest)
		if key, rest = cutBytes(rest); r.counted {
			row = countedRow(key)
		} else {
			row, rest = cutBytes(rest)
		}
		r.add(row, weight)
		r.keys.Add(key)
		if stored[0]&runHasWatermarks != 0 {
			watermark, rest = cutVarint(rest)
			r.watermarks = append(r.watermarks, watermark)
		}
	}
	return r
}

func appendBytes(dst, value []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

func cutVarint(stored []byte) (value int64, rest []byte) {
	value, size := binary.Varint(stored)
	return value, stored[size:]
}

func cutBytes(stored []byte) (value, rest []byte) {
	length, rest := cutVarint(stored)
	return rest[:length], rest[length:]
}
