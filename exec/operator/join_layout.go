package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// joinLayout is the order in which a side keeps its columns: those that the residual
// tests, those that only the output shows, and the rest. A row is decoded no further than needed.
type joinLayout struct {
	columns []*expr.Column
	types   []types.Type
	// positions has the place of each column in the input.
	positions []int
	// decoded is how many columns are tested or shown.
	decoded int
	tested  []int
	// shown has the columns that are output, and places where.
	shown, places []int
	keys          []int
	// strict has the columns in which a NULL rules out any match.
	strict []int
	band   int
}

func newJoinLayout(n *plan.HashJoin, side int) (l joinLayout) {
	input := n.Sides[side].Input
	add := func(wanted expr.ColumnSet) int {
		for i, c := range input.Columns() {
			if wanted[c.ID] && expr.IndexOf(l.columns, c) < 0 {
				l.columns, l.positions = append(l.columns, c), append(l.positions, i)
			}
		}
		return len(l.columns)
	}
	for i := range add(expr.SetOf(expr.Conjuncts(n.Residual)...)) {
		l.tested = append(l.tested, i)
	}
	l.decoded = add(expr.SetOf(n.Output...))
	add(expr.SetOf(n.Reads()...))
	l.types = expr.TypesOf(l.columns)
	for place, c := range n.Output {
		if i := expr.IndexOf(l.columns, c); i >= 0 {
			l.shown, l.places = append(l.shown, i), append(l.places, place)
		}
	}
	for k, key := range n.Sides[side].Keys {
		if l.keys = append(l.keys, expr.IndexOf(l.columns, key)); !n.NullSafe[k] {
			l.strict = append(l.strict, l.keys[k])
		}
	}
	if n.Band != nil {
		l.band = expr.IndexOf(l.columns, n.Band.Columns[side])
		l.strict = append(l.strict, l.band)
	}
	return l
}

func (l *joinLayout) shownOf(b vector.Batch) vector.Batch { return b.Pick(l.shown) }

func (s *joinSide) decodeShown(slots []state.Slot) vector.Batch { return s.decode(slots, s.shown) }

// decode returns some columns of kept rows. Decoding costs several times what copying
// does, so a row that is wanted often is decoded once.
func (s *joinSide) decode(slots []state.Slot, columns []int) vector.Batch {
	if len(columns) == 0 {
		return vector.Batch{Len: len(slots)}
	}
	if s.isColumnar(len(slots)) {
		return s.columnar.Pick(columns).Take(slots)
	}
	distinct, rows := make([]state.Slot, 0, len(slots)), make([]int32, len(slots))
	for i, slot := range slots {
		mark := &s.rows[slot].mark
		if *mark == 0 {
			distinct = append(distinct, slot)
			*mark = int32(len(distinct))
		}
		rows[i] = *mark - 1
	}
	for _, slot := range distinct {
		s.rows[slot].mark = 0
	}
	if 4*len(distinct) > 3*len(slots) {
		return s.decodeEach(slots, slices.Max(columns)+1).Pick(columns)
	}
	return s.decodeEach(distinct, slices.Max(columns)+1).Pick(columns).Take(rows)
}

// decodeEach returns the first columns of kept rows.
func (s *joinSide) decodeEach(slots []state.Slot, columns int) vector.Batch {
	// Finding all the rows first lets their cache misses overlap.
	rows := make([][]byte, len(slots))
	for i, slot := range slots {
		rows[i] = s.store.Key(slot)
	}
	for _, row := range rows {
		s.warmed += row[0]
	}
	return codec.DecodeRows(s.types[:columns], len(slots), func(i int) []byte { return rows[i] })
}

// maxColumnarBytes bounds the second copy of a side, well within what one vector can hold.
const maxColumnarBytes = vector.MaxHeapBytes / 16

// isColumnar counts reads of a side that has ended, and decodes all of it when they outnumber its rows.
func (s *joinSide) isColumnar(reads int) bool {
	if !s.ended || s.shelf != nil && s.shelf.Cold() || s.reads > s.store.Cap() {
		return s.columnar.Len > 0
	}
	if s.reads += reads; s.reads <= s.store.Cap() {
		return false
	}
	slots, size := s.store.Slots(), 0
	for _, slot := range slots {
		size += len(s.store.Key(slot))
	}
	if len(slots) == s.store.Cap() && size <= maxColumnarBytes {
		s.columnar = s.decodeEach(slots, s.decoded)
	}
	return s.columnar.Len > 0
}
