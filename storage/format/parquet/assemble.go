package parquet

import (
	"bytes"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// assembler makes a nested column from its leaves upward, a node at a time.
//
// A node has a slot for each entry of its first leaf that does not continue a list within the
// node. So a struct's fields have the same slots as it has, and a list that is NULL or empty
// has one slot of its element, which it passes over.
type assembler struct {
	column *node
	leaves []entries
	misfit func(row int, err error)
}

// assemble returns the given number of rows of a nested column.
func assemble(column *node, leaves []entries, rows int, misfit func(row int, err error)) (*vector.Vector, error) {
	a := assembler{column: column, leaves: leaves, misfit: misfit}
	return a.slots(column, 0, rows)
}

// slots returns the slots of a node, which must be as many as count. Outer is the repetition level of the list around it.
func (a *assembler) slots(n *node, outer uint8, count int) (_ *vector.Vector, err error) {
	first := &a.leaves[n.first-a.column.first]
	if first.countUpTo(outer) != count || n.parts == nil && len(first.defs) != count || len(first.reps) > 0 && first.reps[0] != 0 {
		return nil, damaged("the parts of column %q do not fit together", a.column.name)
	}
	if n.parts == nil {
		return first.values, nil
	}
	inner := max(outer, n.repeats)
	parts, partCount := vector.Parts{Columns: make([]*vector.Vector, len(n.parts))}, first.countUpTo(inner)
	for i, part := range n.parts {
		if parts.Columns[i], err = a.slots(part, inner, partCount); err != nil {
			return nil, err
		}
	}
	if parts.Size() > vector.MaxHeapBytes {
		return nil, vector.ErrTooLarge
	}
	defs := first.defsUpTo(outer, count)
	valid := validityOf(defs, n.defined)
	if n.repeats > 0 {
		parts.Spans = first.spans(defs, n, outer)
	}
	if n.typ.Kind == types.KindMap {
		return vector.OfStrings(n.typ, a.sortMaps(n.typ, parts, first, inner), valid), nil
	}
	return codec.OfParts(n.typ, parts, valid), nil
}

// atMost is 1 or 0, without a branch.
func atMost(level, limit uint8) int { return int(uint32(int32(level)-int32(limit)-1) >> 31) }

// countUpTo counts the entries whose repetition level is at most limit.
func (e *entries) countUpTo(limit uint8) (count int) {
	if e.reps == nil {
		return len(e.defs)
	}
	for level := range int(limit) + 1 {
		count += bytes.Count(e.reps, []byte{byte(level)})
	}
	return count
}

// defsUpTo returns the definition levels of the entries that countUpTo has counted.
func (e *entries) defsUpTo(limit uint8, count int) []uint8 {
	if count == len(e.defs) {
		return e.defs
	}
	defs, next := make([]uint8, count+1), 0
	for entry, rep := range e.reps {
		defs[next] = e.defs[entry]
		next += atMost(rep, limit)
	}
	return defs[:count]
}

// spans returns the slots of the parts that each slot of a list has, given the definition levels of the list's own.
func (e *entries) spans(defs []uint8, list *node, outer uint8) []vector.Span {
	spans, next, part, inner := make([]vector.Span, len(defs)+1), 0, int32(0), list.repeats
	for _, rep := range e.reps {
		spans[next].From = part
		next += atMost(rep, outer)
		part += int32(atMost(rep, inner))
	}
	spans[next].From = part
	for i, def := range defs {
		from := spans[i].From
		spans[i].To = from + (spans[i+1].From-from)&int32(atMost(def, list.defined)-1)
	}
	return spans[:len(defs)]
}

// sortMaps returns the maps of the given keys and values. Of equal keys the last counts.
func (a *assembler) sortMaps(t types.Type, parts vector.Parts, first *entries, inner uint8) vector.Strings {
	keys, values := codec.AsParts(parts.Columns[0]), codec.AsParts(parts.Columns[1])
	out := vector.Strings{Offsets: make([]int32, len(parts.Spans)+1), Heap: make([]byte, 0, len(keys.Heap)+len(values.Heap))}
	var pairs, sorted []byte
	// The entries before entry have started that many rows, and slots of the parts.
	entry, rows, slots := 0, 0, 0
	for i, span := range parts.Spans {
		pairs = pairs[:0]
		for k := int(span.From); k < int(span.To); k++ {
			pairs = append(append(pairs, keys.At(k)...), values.At(k)...)
		}
		var err error
		if sorted, err = codec.AppendMap(sorted[:0], t, vector.View(pairs), true); err != nil {
			for ; slots <= int(span.From); entry++ {
				rows, slots = rows+atMost(first.reps[entry], 0), slots+atMost(first.reps[entry], inner)
			}
			a.misfit(rows-1, err)
		}
		out.Heap = append(out.Heap, sorted...)
		out.Offsets[i+1] = int32(len(out.Heap))
	}
	return out
}
