//go:build !amd64 || purego

package jsonl

import "github.com/millrace-sql/millrace/storage/format/internal/grid"

func usualMembersAVX2(*Scanner, *lead, int, []grid.Cell) (passed *lead, next int, begun bool) {
	panic("no AVX2")
}
