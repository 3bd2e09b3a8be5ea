package jsonb

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/vector"
)

// usualMembers need no allocation, and are sorted by insertion.
const usualMembers = 8

// member is where "key": value stands in a parser's output. It has no pointer, so moving it costs the collector nothing.
type member struct {
	rank       uint64
	start, end int
}

// rankOf orders keys, as far as their lengths and their first four bytes do.
func rankOf(key string) uint64 {
	var head uint32
	if len(key) >= 4 {
		head = binary.BigEndian.Uint32([]byte(key[:4]))
	} else if key != "" {
		head = uint32(key[0])<<16 | uint32(key[len(key)/2])<<8 | uint32(key[len(key)-1])
	}
	return uint64(len(key))<<32 | uint64(head)
}

func (m member) key(out []byte) string {
	key, _ := splitMember(vector.View(out[m.start:m.end]))
	return key
}

func compareMembers(out []byte, a, b member) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return strings.Compare(a.key(out), b.key(out))
}

// reorder rewrites the members that end out with their keys sorted, keeping the last of equal ones.
func reorder(out []byte, members []member) []byte {
	start, end := members[0].start, len(out)
	if len(members) > usualMembers {
		slices.SortStableFunc(members, func(a, b member) int { return compareMembers(out, a, b) })
	}
	for i, m := range members {
		for ; i > 0 && members[i-1].rank >= m.rank && compareMembers(out, members[i-1], m) > 0; i-- {
			members[i] = members[i-1]
		}
		members[i] = m
	}
	for i, m := range members {
		if i+1 == len(members) || members[i+1].rank != m.rank || compareMembers(out, members[i+1], m) != 0 {
			out = vector.AppendShort(separate(out, end), out[m.start:m.end])
		}
	}
	return append(out[:start], out[end:]...)
}
