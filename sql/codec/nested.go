package codec

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/internal/packed"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// The Bytes of a nested value are a row, as AppendValue writes it: an array's
// elements, a struct's fields, or a map's keys and values in turn, in the order
// of the keys, which are distinct and not NULL. So the empty array is "", and
// two arrays are joined by joining their bytes.

// Next returns the first part of a nested value's bytes, and the rest. Past the end there are NULLs.
func Next(value string) (part types.Datum, rest string) { return packed.Next(value) }

// NextIsNull reports whether Next would return a NULL.
func NextIsNull(value string) bool { return packed.IsNull(value) }

// NextInteger is a quicker Next for a part of an integer layout that is not NULL.
func NextInteger(value string) (part int64, rest string) { return packed.NextInteger(value) }

// NextString is a quicker Next for a part of LayoutBytes that is not NULL.
func NextString(value string) (part, rest string) { return packed.NextString(value) }

// Parts iterates over a nested value's bytes. Part i has the type t.Part(i), and points into value.
func Parts(value string) iter.Seq2[int, types.Datum] {
	return func(yield func(int, types.Datum) bool) {
		for i, rest := 0, value; rest != ""; i++ {
			var part types.Datum
			if part, rest = Next(rest); !yield(i, part) {
				return
			}
		}
	}
}

// Count returns the number of parts in a nested value's bytes.
func Count(value string) (n int) {
	for ; value != ""; n++ {
		value = value[packed.Size(value):]
	}
	return n
}

// Skip returns a nested value's bytes without their first n parts.
func Skip(value string, n int) string {
	for ; n > 0 && value != ""; n-- {
		value = value[packed.Size(value):]
	}
	return value
}

// AppendParts appends the array or struct of type t that has the given parts.
func AppendParts(dst []byte, t types.Type, parts []types.Datum) []byte {
	for i, part := range parts {
		dst = AppendValue(dst, t.Part(i), part)
	}
	return dst
}

// AppendMap appends the bytes of a map of type t, given keys and values in turn, in any order.
// Of equal keys the last counts if replace is set; otherwise they are an error.
func AppendMap(dst []byte, t types.Type, pairs string, replace bool) ([]byte, error) {
	type entry struct{ key, pair string }
	const usualEntries = 16 // need no allocation
	entries := make([]entry, 0, usualEntries)
	var keys []byte
	for pairs != "" {
		key, rest := Next(pairs)
		if key.Null {
			return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "map keys must not be NULL")
		}
		// Text is in the order of its keys as it is.
		if start := len(keys); t.Key().Kind != types.KindText {
			keys = AppendKey(keys, t.Key(), key, Order{})
			key.Bytes = vector.View(keys[start:])
		}
		rest = Skip(rest, 1)
		entries, pairs = append(entries, entry{key.Bytes, pairs[:len(pairs)-len(rest)]}), rest
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	for i, e := range entries {
		switch repeated := i+1 < len(entries) && e.key == entries[i+1].key; {
		case !repeated:
			dst = append(dst, e.pair...)
		case !replace:
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "map keys must be unique")
		}
	}
	return dst, nil
}

// appendNestedKey ends the keys of the parts with a mark below theirs, so a prefix sorts first.
func appendNestedKey(dst []byte, t types.Type, value string) []byte {
	for i := 0; value != ""; i++ {
		var part types.Datum
		part, value = Next(value)
		dst = AppendKey(dst, t.Part(i), part, Order{})
	}
	return append(dst, markNullFirst)
}

// Comparer orders values as their keys do, with NULL last. It belongs to one goroutine.
type Comparer struct{ a, b []byte }

// Compare returns -1, 0 or 1 as a is below, equal to or above b.
func (c *Comparer) Compare(t types.Type, a, b types.Datum) int {
	if a == b {
		return 0
	}
	c.a, c.b = AppendKey(c.a[:0], t, a, Order{}), AppendKey(c.b[:0], t, b, Order{})
	return bytes.Compare(c.a, c.b)
}

// PartsAt returns the part at one index, which has type t, of each nested value in a column. It is NULL past a value's end.
func PartsAt(column *vector.Vector, index int, t types.Type) *vector.Vector {
	return packed.Parts(column, index, t)
}

// OfParts returns a column of structs or arrays, whose values are packed only if their bytes are read.
func OfParts(t types.Type, parts vector.Parts, valid vector.Validity) *vector.Vector {
	parts.Pack = packed.Join
	return vector.OfParts(t, &parts, valid)
}

// AsParts returns each row of a column as AppendValue writes it.
func AsParts(column *vector.Vector) vector.Strings { return packed.Column(vector.Strings{}, column) }
