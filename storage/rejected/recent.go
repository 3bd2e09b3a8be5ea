package rejected

import (
	"slices"
	"time"
)

const (
	// Of rejected rows the latest are kept, up to this many and this size.
	maxRows  = 100_000
	maxBytes = 32_000_000
)

// Row is a row that a query set aside.
type Row struct {
	Reason, Origin, Message, Data string
	At                            time.Time
}

// Weight is what a row counts towards maxBytes. The least is such that maxRows fill it.
func (r Row) Weight() uint64 {
	return uint64(max(len(r.Origin)+len(r.Message)+len(r.Data), maxBytes/maxRows))
}

// Recent keeps the latest rows in memory, within the retention. Its zero value is empty.
type Recent[R interface{ Weight() uint64 }] struct {
	rows   []R
	weight uint64
}

// Add adds a row, which is kept however large it is.
func (r *Recent[R]) Add(row R) {
	r.rows, r.weight = append(r.rows, row), r.weight+row.Weight()
	for r.weight > maxBytes && len(r.rows) > 1 {
		r.weight -= r.rows[0].Weight()
		clear(r.rows[:1])
		r.rows = r.rows[1:]
	}
}

// Rows returns the rows, oldest first.
func (r *Recent[R]) Rows() []R { return slices.Clone(r.rows) }
