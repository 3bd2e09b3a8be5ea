package vector

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
)

// Overlay returns n rows of type t, of which those in rows[i] come from parts[i]. Each list of rows ascends.
// A later part overrides an earlier one, and every row is in some part.
func Overlay(t types.Type, n int, parts []*Vector, rows [][]int32) *Vector {
	switch layout := t.Layout(); {
	case fixedWidths[layout] == 4:
		return overlayFixed[uint32](t, n, parts, rows)
	case fixedWidths[layout] == 8:
		return overlayFixed[uint64](t, n, parts, rows)
	case layout == types.LayoutNumeric && !slices.ContainsFunc(parts, func(v *Vector) bool { return len(v.Numerics().Heap) > 0 }):
		return OfNumerics(t, Numerics{Cells: overlayCells[NumericCell](n, parts, rows)}, overlayValidity(n, parts, rows))
	}
	refs := make([]Ref, n)
	for source := range parts {
		for i, row := range rows[source] {
			refs[row] = Ref{int32(source), int32(i)}
		}
	}
	return Interleave(t, parts, refs)
}

func overlayFixed[T any](t types.Type, n int, parts []*Vector, rows [][]int32) *Vector {
	return newVector(t, n, overlayValidity(n, parts, rows), recast[byte](overlayCells[T](n, parts, rows)))
}

func overlayCells[T any](n int, parts []*Vector, rows [][]int32) []T {
	out := make([]T, n)
	for p, part := range parts {
		values, mask := cells[T](part), part.Mask()
		if len(values) == n && len(rows[p]) == n {
			copy(out, values)
			continue
		}
		for i, row := range rows[p] {
			out[row] = values[i&mask]
		}
	}
	return out
}

func overlayValidity(n int, parts []*Vector, rows [][]int32) (valid Validity) {
	for p, part := range parts {
		own, mask := part.Validity(), part.Mask()
		switch {
		case own == nil && valid == nil:
			continue
		case len(rows[p]) == n:
			valid = slices.Clone(AllValid(n, part))
			continue
		case valid == nil:
			valid = Validity(FullBitmap(n))
		}
		for i, row := range rows[p] {
			bit := byte(1)
			if own != nil {
				bit &= own[i&mask>>3] >> (i & mask & 7)
			}
			valid[row>>3] = valid[row>>3]&^(1<<(row&7)) | bit<<(row&7)
		}
	}
	return valid
}
