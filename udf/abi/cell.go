package abi

import "github.com/millrace-sql/millrace/sql/types"

// AppendCell appends the cell of d, whose type must be one that a cell holds whole.
func AppendCell(dst []byte, t types.Type, d types.Datum) []byte { return appendPart(dst, t, d) }
