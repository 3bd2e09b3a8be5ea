package abi

import "github.com/millrace-sql/millrace/sql/types"

// AppendCell appends d as it is within a nested value, which is its cell if that holds the whole of it.
func AppendCell(dst []byte, t types.Type, d types.Datum) []byte { return appendPart(dst, t, d) }
