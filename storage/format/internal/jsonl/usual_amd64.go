//go:build !purego

package jsonl

import "github.com/millrace-sql/millrace/storage/format/internal/grid"

// usualMembersAVX2 is usualMembers in half the instructions.
//
//go:noescape
func usualMembersAVX2(s *Scanner, last *lead, pos int, cells []grid.Cell) (passed *lead, next int, begun bool)
