package tablefunc

import (
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
)

// OfArray returns a function with the name and the columns of f, whose argument is an array with a struct for each row.
func OfArray(f *Func) *Func {
	return &Func{
		Name: f.Name, Args: []types.Type{types.ArrayOf(types.StructOf(f.Columns))}, Columns: f.Columns, transient: true,
		From: f, Step: FromArray, New: func() Generator { return &structs{} },
	}
}

type structs struct{ Replaying }

func (s *structs) Next(row []types.Datum) (bool, error) {
	more, err := s.Replaying.Next(row[:1])
	if more {
		for i, field := range codec.Parts(row[0].Bytes) {
			row[i] = field
		}
	}
	return more, err
}
