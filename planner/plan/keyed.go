package plan

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/expr"
)

// Deletes says how the scan of a source with a primary key gives its deletes: as rows like any other, with a flag.
type Deletes struct {
	// Flag is a BOOLEAN column. Where it is true, only Key has values.
	Flag *expr.Column
	Key  []*expr.Column
	// Timed says that a delete needs its event time too.
	Timed bool
}

// InputsOf returns the given columns of the scan, and all that they are computed from.
func (s *Scan) InputsOf(columns ...*expr.Column) expr.ColumnSet {
	used := expr.SetOf(columns...)
	for _, computed := range slices.Backward(s.Computed) {
		if used[computed.Column.ID] {
			used.Add(computed.Expr)
		}
	}
	return used
}

// Upsert applies the rows of a Scan with Deletes in their order: each replaces the one with its Key, or deletes it.
type Upsert struct {
	Unary
	Key     []*expr.Column
	Deleted *expr.Column
	// Live, in a physical plan, has it give each change. Otherwise it gives the rows that are left at the end.
	Live bool
}

// Columns implements Node.
func (u *Upsert) Columns() []*expr.Column {
	return slices.DeleteFunc(slices.Clone(u.Input.Columns()), func(c *expr.Column) bool { return c.ID == u.Deleted.ID })
}

// Reads implements ColumnReader.
func (u *Upsert) Reads() []*expr.Column { return slices.Concat(u.Key, []*expr.Column{u.Deleted}) }

func (u *Upsert) String() string {
	text := "Upsert by " + expr.FormatList(u.Key)
	if u.Live {
		text += "; keeps the latest row of each key"
	}
	return text
}

// KeyChanges is a physical node over a Consolidate. For each Key whose row an epoch has changed, it gives
// the new row, or takes back the last one if there is none.
type KeyChanges struct {
	Unary
	Key []*expr.Column
	// Paired has it take back a replaced row too, just before the new one.
	Paired bool
	// Checks has it keep every key, to fail on a second row of one. It is set unless there can be none.
	Checks bool
}

// Reads implements ColumnReader.
func (k *KeyChanges) Reads() []*expr.Column { return k.Key }

func (k *KeyChanges) String() string {
	text := "Changes by key " + expr.FormatList(k.Key)
	if k.Checks {
		text += "; keeps each key, to check that it is unique"
	}
	return text
}
