package avro

import (
	"time"

	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// maxValueBytes bounds a nested value, which can be far larger than its encoding, as that names no field or symbol.
const maxValueBytes = 64 << 20

var errValueSize = sqlerr.New(sqlerr.ProgramLimitExceeded, "the value is larger than %d MB", maxValueBytes>>20)

// values reads data that has been scanned. A value that is wrong for its type reads as NULL, and sets err.
type values struct {
	data  []byte
	err   error
	pairs []byte // of the map that is being sorted
}

// reader returns the value at pos, which is valid until its next call, and the position after it.
type reader func(pos int) (types.Datum, int)

func (v *values) check(d types.Datum, err error) types.Datum {
	if err == nil {
		return d
	}
	if v.err == nil {
		v.err = err
	}
	return types.Null
}

// reader returns the reader of n's values. T is their type, or that of a union that n is a branch of.
func (v *values) reader(n *node, t types.Type) reader {
	switch {
	case n.kind == kindUnion:
		return v.union(n, t)
	case n.kind != kindNull && n.sql != t && t == types.JSONB:
		return v.json(n)
	case !n.isComposite():
		return func(pos int) (types.Datum, int) { return v.scalar(n, pos) }
	}
	whole := v.nested(n, t)
	var buffer []byte
	return func(pos int) (types.Datum, int) {
		buffer, pos = v.appendNested(buffer[:0], &whole, pos)
		return types.NewString(vector.View(buffer)), pos
	}
}

func (v *values) union(n *node, t types.Type) reader {
	branches := make([]reader, len(n.branches))
	for i, branch := range n.branches {
		branches[i] = v.reader(branch, t)
	}
	return func(pos int) (types.Datum, int) {
		index, pos := readLong(v.data, pos)
		return branches[index](pos)
	}
}

// json reads any value as JSONB.
func (v *values) json(n *node) reader {
	var loose, canonical []byte
	return func(pos int) (_ types.Datum, next int) {
		if loose, next = v.appendJSON(loose[:0], n, pos); len(loose) > maxValueBytes {
			return v.check(types.Null, errValueSize), next
		}
		var err error
		canonical, err = jsonb.AppendParsed(canonical[:0], vector.View(loose))
		return v.check(types.NewString(vector.View(canonical)), err), next
	}
}

// appendJSON writes a union's value alone, without the name of its branch.
func (v *values) appendJSON(dst []byte, n *node, pos int) ([]byte, int) {
	switch {
	case len(dst) > maxValueBytes:
		return dst, skip(n, v.data, pos, 0)
	case !n.isComposite():
		d, next := v.scalar(n, pos)
		return jsonb.AppendValue(dst, n.sql, d, time.UTC), next
	case n.kind == kindUnion:
		index, next := readLong(v.data, pos)
		return v.appendJSON(dst, n.branches[index], next)
	}
	brackets, start := "{}", len(dst)
	if n.kind == kindArray {
		brackets = "[]"
	}
	// Every member follows a comma, and the first comma then becomes the bracket.
	for _, f := range n.fields {
		dst, pos = v.appendJSON(append(jsonb.AppendString(append(dst, ','), f.name), ':'), f.node, pos)
	}
	if n.kind != kindRecord {
		var count int64
		for count, pos = readCount(v.data, pos); count > 0; count, pos = readCount(v.data, pos) {
			for range count {
				if dst = append(dst, ','); n.kind == kindMap {
					dst, pos = v.appendJSON(dst, mapKey, pos)
					dst = append(dst, ':')
				}
				dst, pos = v.appendJSON(dst, n.item, pos)
			}
		}
	}
	if len(dst) == start {
		return append(dst, brackets...), pos
	}
	dst[start] = brackets[0]
	return append(dst, brackets[1]), pos
}
