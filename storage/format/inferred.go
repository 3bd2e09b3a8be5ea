package format

import (
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

// showsRows reports that a query which reads the given number of columns would lose a new one unnoticed.
func (f *Format) showsRows(wanted int) bool {
	return f.inferred != nil && wanted == len(f.columns) && f.inferred.Shown() == options.WholeRows
}

// holdToSample makes a decoder refuse what the sample that gave its columns did not foresee.
func (f *Format) holdToSample(d *Decoder) *Decoder {
	if f.inferred != nil {
		d.converter.Guesses = grid.Guesses{Types: f.inferred.Guessed, Fields: f.inferred.Shown() >= options.WholeStructs}
		closed := f.showsRows(len(d.converter.Columns))
		d.json.Closed, d.csv.Closed = closed, closed
	}
	return d
}

// refuseColumn is container.Declared's Unmatched.
func (f *Format) refuseColumn(name string, wanted int) error {
	if f.showsRows(wanted) {
		return grid.NewColumnError("column", name, "columns")
	}
	return nil
}
