package catalog

import (
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// Added describes the columns that a source or a table has gained since its CREATE.
type Added struct {
	// From is the index of the first.
	From int `json:"from"`
	// Values is an encoded row, with the value of each for the rows of a table that were written without it.
	Values []byte `json:"values,omitempty"`
}

// NoteAdded records that the last column of r is new, and its value in earlier rows. Nil stands for NULL.
func (r *Relation) NoteAdded(value *types.Datum) {
	last := len(r.Columns) - 1
	added := Added{From: last}
	if r.Added != nil {
		added = *r.Added
	}
	if value == nil {
		value = &types.Null
	}
	added.Values = codec.AppendValue(slices.Clip(added.Values), r.Columns[last].Type, *value)
	r.Added = &added
}

// Complete returns a stored row with the values of the columns that were added after it was written.
func (a *Added) Complete(row []byte) []byte {
	if a == nil {
		return row
	}
	rest, missing := row, a.Values
	for column := 0; len(rest) > 0; column++ {
		if _, rest = codec.ReadValue(rest); column >= a.From {
			_, missing = codec.ReadValue(missing)
		}
	}
	return append(slices.Clip(row), missing...)
}

// Changed is the error of a statement that has lost a race to change or read a relation.
func Changed(r *Relation) error {
	return sqlerr.New(sqlerr.SerializationFailure, "%s was changed while the statement ran", r).WithHint("Run the statement again.")
}

// Alter replaces old with record, unless another statement has changed it first.
// What reads it goes on seeing the columns that it had.
func (tx *Tx) Alter(old, record *Relation) error {
	if tx.Relation(old.Name) != old {
		return Changed(old)
	}
	tx.PutRelation(record)
	for _, reader := range tx.Relations() {
		if _, known := reader.Uses.Widths[old.Name]; !known && old.isIn(reader.Uses) && len(record.Columns) > len(old.Columns) {
			noted := *reader
			noted.Uses.Widths = map[string]int{old.Name: len(old.Columns)}
			maps.Copy(noted.Uses.Widths, reader.Uses.Widths)
			tx.PutRelation(&noted)
		}
	}
	return nil
}

// JobsReading returns the jobs that read r themselves or through views, rather than through another job.
func (s *Snapshot) JobsReading(r *Relation) (jobs []*Relation) {
	others := s.Relations()
	for queue := []*Relation{r}; len(queue) > 0; queue = queue[1:] {
		others = slices.DeleteFunc(others, func(other *Relation) bool {
			reads := queue[0].isIn(other.Uses)
			if reads && other.Job != nil {
				jobs = append(jobs, other)
			} else if reads {
				queue = append(queue, other)
			}
			return reads
		})
	}
	return jobs
}
