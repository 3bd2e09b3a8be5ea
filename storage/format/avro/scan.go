package avro

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/millrace-sql/millrace/sql/jsonb"
)

const (
	// broken is the position after a value that is damaged. It lies past all data, so the check that
	// guards the next read reports it too.
	broken = math.MaxInt32
	// absent is the cell of a NULL.
	absent = -1

	maxDepth = jsonb.MaxDepth
	// maxEmptyItems bounds an array of what takes no bytes, whose length the data does not.
	maxEmptyItems = 1 << 12
)

// step passes one value. It has a union with null, the usual way to make a field optional, built in.
type step struct {
	kind     kind
	optional bool
	// null is the byte that says that an optional value is absent. The other of 0 and 2 says that it follows.
	null byte
	// cell is where the value's position is noted, or -1.
	cell int32
	node *node
}

func stepOver(n *node) step {
	s := step{node: n, cell: -1}
	if len(n.branches) == 2 {
		for i, branch := range n.branches {
			if branch.kind == kindNull {
				s.optional, s.null, s.node = true, byte(2*i), n.branches[1-i]
			}
		}
	}
	s.kind = s.node.kind
	return s
}

// continuations are the bits that say, in each byte of a varint, that another follows.
const continuations = 0x8080808080808080

// readLong returns the int or long at pos, and the position after it.
func readLong(data []byte, pos int) (int64, int) {
	if pos+8 <= len(data) {
		word := binary.LittleEndian.Uint64(data[pos:])
		if last := ^word & continuations; last != 0 {
			// Without a branch for each byte: drop what follows, then close the gaps between the groups of 7 bits.
			word &= last ^ (last - 1)
			word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
			word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
			word = word&0x000000000fffffff | word&0x0fffffff00000000>>4
			return int64(word>>1) ^ -int64(word&1), pos + bits.TrailingZeros64(last)/8 + 1
		}
	}
	value, size := binary.Varint(data[min(pos, len(data)):])
	if size <= 0 {
		return 0, broken
	}
	return value, pos + size
}

// readBytes returns the bytes or the string at pos, which has been scanned.
func readBytes(data []byte, pos int) ([]byte, int) {
	size := int64(data[pos] >> 1)
	if data[pos] < 0x80 {
		pos++
	} else {
		size, pos = readLong(data, pos)
	}
	return data[pos:][:size], pos + int(size)
}

// readCount returns the number of items in the next run of an array or a map, which is 0 at its end.
func readCount(data []byte, pos int) (int64, int) {
	count, pos := readLong(data, pos)
	if count < 0 {
		_, pos = readLong(data, pos) // the run's size in bytes
		count = -max(count, -math.MaxInt64)
	}
	return count, pos
}

// scan checks and passes the values that steps describe, and notes in cells where they begin.
// It returns a position past the end of data if they are damaged or cut short.
func scan(steps []step, data []byte, pos int, cells []int32, depth int) int {
	for i := range steps {
		s := &steps[i]
		if s.optional {
			if uint(pos) >= uint(len(data)) || data[pos]&^2 != 0 {
				return broken
			}
			if pos++; data[pos-1] == s.null {
				if s.cell >= 0 {
					cells[s.cell] = absent
				}
				continue
			}
		}
		if s.cell >= 0 {
			cells[s.cell] = int32(pos)
		}
		switch s.kind {
		case kindInt, kindLong:
			if pos+8 <= len(data) {
				if last := ^binary.LittleEndian.Uint64(data[pos:]) & continuations; last != 0 {
					pos += bits.TrailingZeros64(last)/8 + 1
					continue
				}
			}
			_, pos = readLong(data, pos)
		case kindString, kindBytes:
			if uint(pos) < uint(len(data)) && data[pos]&0x81 == 0 {
				pos += 1 + int(data[pos]>>1)
			} else if size, start := readLong(data, pos); uint64(size) <= uint64(len(data)) {
				pos = start + int(size)
			} else {
				return broken
			}
		case kindDouble:
			pos += 8
		case kindFloat:
			pos += 4
		case kindBoolean:
			if uint(pos) >= uint(len(data)) || data[pos] > 1 {
				return broken
			}
			pos++
		default:
			if pos = skip(s.node, data, pos, depth); pos > len(data) {
				return broken
			}
		}
	}
	return pos
}

// skip is scan for one value of any type.
func skip(n *node, data []byte, pos, depth int) int {
	if depth > maxDepth {
		return broken
	}
	switch n.kind {
	case kindNull:
		return pos
	case kindFixed:
		return pos + n.size
	case kindRecord:
		return scan(n.steps, data, pos, nil, depth+1)
	case kindArray, kindMap:
		return skipItems(n, data, pos, depth+1)
	case kindEnum:
		if index, next := readLong(data, pos); uint64(index) < uint64(len(n.symbols)) {
			return next
		}
	case kindUnion:
		if index, next := readLong(data, pos); uint64(index) < uint64(len(n.branches)) {
			return skip(n.branches[index], data, next, depth+1)
		}
	default:
		return scan([]step{{kind: n.kind, cell: -1}}, data, pos, nil, depth)
	}
	return broken
}

func skipItems(n *node, data []byte, pos, depth int) int {
	room := int64(len(data))
	if n.kind == kindArray && n.item.takesNoBytes {
		room = maxEmptyItems
	}
	for {
		var count int64
		if count, pos = readCount(data, pos); count == 0 {
			return pos
		} else if room -= count; room < 0 {
			return broken
		}
		for range count {
			if pos = scan(n.steps, data, pos, nil, depth); pos > len(data) {
				return broken
			}
		}
	}
}
