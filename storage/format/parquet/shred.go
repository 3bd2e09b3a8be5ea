package parquet

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
)

// leafRows is the entries of one leaf for one batch, as they are stored. It is immutable once it is in a piece.
type leafRows struct {
	// defs is nil if every entry has a value, and reps if the leaf does not repeat.
	defs, reps []uint8
	// The values are in one of these. A float is its bits.
	numbers []int64
	strings vector.Strings
}

func (r *leafRows) endString() {
	r.strings.Offsets = append(r.strings.Offsets, int32(len(r.strings.Heap)))
}

func (r *leafRows) values() int { return len(r.numbers) + max(0, len(r.strings.Offsets)-1) }

func (r *leafRows) entries() int { return max(len(r.defs), r.values()) }

func (r *leafRows) size() int {
	const overhead = 128
	return overhead + len(r.defs) + len(r.reps) + 8*len(r.numbers) + 4*len(r.strings.Offsets) + len(r.strings.Heap)
}

// piece is a run of rows, split into leaves. It never changes, so a writer may keep it.
type piece struct {
	leaves     []leafRows
	rows, size int
}

type encoder struct {
	*output
	// leaves are those of the piece being made, and previous those of the last, whose sizes they are likely to have.
	leaves, previous []leafRows
}

func (o *output) NewEncoder(*time.Location) container.Encoder {
	return &encoder{output: o, leaves: make([]leafRows, len(o.leaves))}
}

// Encode returns a []piece. There are several only if the batch is larger than a row group.
func (e *encoder) Encode(b vector.Batch) (container.Piece, error) {
	var pieces []piece
	for start := 0; start < b.Len; start += e.groupRows {
		rows := b.Slice(start, min(start+e.groupRows, b.Len))
		e.leaves, e.previous = make([]leafRows, len(e.leaves)), e.leaves
		for i, column := range e.columns {
			if err := e.addColumn(column, rows.Columns[i].Flat()); err != nil {
				return nil, sqlerr.From(err).Within("column %q", column.name)
			}
		}
		p := piece{leaves: e.leaves, rows: rows.Len}
		for i := range p.leaves {
			p.size += p.leaves[i].size()
		}
		pieces = append(pieces, p)
	}
	return pieces, nil
}

func (e *encoder) addColumn(column *node, v *vector.Vector) error {
	if column.parts == nil && e.leaves[column.first].share(v) {
		return nil
	}
	for l := column.first; l < column.end; l++ {
		e.reserve(l, v.Len())
	}
	for row := range v.Len() {
		if err := e.add(column, v.Datum(row), 0); err != nil {
			return err
		}
	}
	return nil
}

// reserve makes room in a leaf for about as much as it last had, unless the batch is too small for that to pay.
func (e *encoder) reserve(l, rows int) {
	const smallBatch = 256
	r, like := &e.leaves[l], &e.previous[l]
	if rows < smallBatch {
		like = &leafRows{}
	}
	r.defs, r.reps, r.numbers = roomLike(like.defs), roomLike(like.reps), roomLike(like.numbers)
	if e.output.leaves[l].holdsBytes() {
		r.strings = vector.Strings{Offsets: append(roomLike(like.strings.Offsets), 0), Heap: roomLike(like.strings.Heap)}
	}
}

func roomLike[T any](other []T) []T { return slices.Grow([]T(nil), len(other)+len(other)/16) }

// share takes a whole column at once, with no copy if that can be, and reports whether its type allows it.
func (r *leafRows) share(v *vector.Vector) bool {
	valid := v.Validity()
	switch t := v.Type(); {
	case t.Layout() == types.LayoutBytes && valid == nil:
		r.strings = v.Strings()
	case t.Layout() == types.LayoutBytes:
		r.strings = v.Take(vector.Bitmap(valid).Indices(v.Len())).Strings()
	case t.IsTimestamp() && slices.Contains(vector.Values[int64](v), datetime.NegInfinity),
		t.Kind == types.KindDate && slices.Contains(vector.Values[int32](v), datetime.DateNegInfinity):
		return false
	case t.Layout() == types.LayoutInt64, t.Layout() == types.LayoutFloat64:
		if r.numbers = vector.Values[int64](v); valid != nil {
			r.numbers = present(r.numbers, valid)
		}
	case t.Layout() == types.LayoutInt32, t.Layout() == types.LayoutFloat32:
		r.numbers = present(vector.Values[int32](v), valid)
	case t.Layout() == types.LayoutInt16:
		r.numbers = present(vector.Values[int16](v), valid)
	default:
		return false
	}
	if valid != nil {
		defs := make([]uint8, v.Len())
		for i := range defs {
			defs[i] = valid[i>>3] >> (i & 7) & 1
		}
		r.defs = defs
	}
	return true
}

// present returns the values that are not NULL.
func present[T int16 | int32 | int64](values []T, valid vector.Validity) []int64 {
	out, n := make([]int64, len(values)), 0
	for i, value := range values {
		if out[n] = int64(value); valid == nil {
			n++
		} else {
			n += int(valid[i>>3] >> (i & 7) & 1)
		}
	}
	return out[:n]
}

// add appends the entries of one value of a node, whose first has the given repetition level.
func (e *encoder) add(n *node, d types.Datum, rep uint8) error {
	switch {
	case d.Null:
		e.addLevels(n, n.defined-1, rep)
		return nil
	case n.parts == nil:
		e.addLevels(n, n.defined, rep)
		return e.storers[n.first](&e.leaves[n.first], d)
	case n.repeats > 0 && d.Bytes == "":
		e.addLevels(n, n.defined, rep)
		return nil
	}
	for rest := d.Bytes; ; rep = n.repeats {
		for _, part := range n.parts {
			d, rest = codec.Next(rest)
			if err := e.add(part, d, rep); err != nil {
				return err
			}
		}
		if n.repeats == 0 || rest == "" {
			return nil
		}
	}
}

func (e *encoder) addLevels(n *node, def, rep uint8) {
	for l := n.first; l < n.end; l++ {
		r := &e.leaves[l]
		if r.defs = append(r.defs, def); e.output.leaves[l].maxRep > 0 {
			r.reps = append(r.reps, rep)
		}
	}
}
