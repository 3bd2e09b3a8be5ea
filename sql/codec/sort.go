package codec

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/millrace-sql/millrace/sql/vector"
)

// minRadixRows is the shortest run for which a radix pass beats comparing.
const minRadixRows = 48

// ranked is a key's number, with eight of its bytes at hand.
type ranked struct {
	word uint64
	row  int32
}

// Sorted returns the numbers of the keys in e in their order, equal ones as they came.
func (e *Encoded) Sorted() []int32 {
	order, _ := e.SortedWithLeads()
	return order
}

// SortedWithLeads is Sorted, and also tells which places in the order have another key than the one before.
func (e *Encoded) SortedWithLeads() (order []int32, leads []bool) {
	all, leads := vector.Allocate[ranked](e.Len()), make([]bool, e.Len())
	for row := range all {
		all[row].row = int32(row)
	}
	var scratch []ranked
	if len(all) >= minRadixRows {
		scratch = vector.Allocate[ranked](len(all))
	}
	type run struct{ start, end, depth int }
	// Each run holds keys that are equal in their first depth bytes.
	for runs := []run{{0, len(all), 0}}; len(runs) > 0; {
		r := runs[len(runs)-1]
		runs = runs[:len(runs)-1]
		rows := all[r.start:r.end]
		varying, longest := e.loadWords(rows, r.depth)
		sortByWord(rows, scratch, varying)
		for start, end := 0, 1; start < len(rows); start, end = end, end+1 {
			for end < len(rows) && rows[end].word == rows[start].word {
				end++
			}
			// No key is the start of another, so if one of a run ends here, all are equal.
			if leads[r.start+start] = true; end-start > 1 && longest > r.depth+8 && len(e.At(int(rows[start].row))) > r.depth+8 {
				runs = append(runs, run{r.start + start, r.start + end, r.depth + 8})
			}
		}
	}
	order = make([]int32, len(all))
	for i, r := range all {
		order[i] = r.row
	}
	return order, leads
}

// loadWords gives rows the eight bytes at depth. It returns the bits in which those differ, and the length of the longest key.
func (e *Encoded) loadWords(rows []ranked, depth int) (varying uint64, longest int) {
	for i := range rows {
		key := e.At(int(rows[i].row))
		if rest := key[min(depth, len(key)):]; cap(rest) >= 8 {
			rows[i].word = binary.BigEndian.Uint64(rest[:8]) &^ (math.MaxUint64 >> (8 * uint(len(rest))))
		} else {
			var word [8]byte
			copy(word[:], rest)
			rows[i].word = binary.BigEndian.Uint64(word[:])
		}
		varying, longest = varying|(rows[i].word^rows[0].word), max(longest, len(key))
	}
	return varying, longest
}

// sortByWord sorts rows stably, given the bits in which their words differ.
func sortByWord(rows, scratch []ranked, varying uint64) {
	switch {
	case varying == 0:
	case len(rows) < minRadixRows:
		for i := 1; i < len(rows); i++ {
			r, at := rows[i], i
			for ; at > 0 && rows[at-1].word > r.word; at-- {
				rows[at] = rows[at-1]
			}
			rows[at] = r
		}
	case isSorted(rows): // as times and serial numbers often are
	default:
		// The highest bits come first, so that the later passes stay in the processor's cache, and few are needed.
		shift := max(0, bits.Len64(varying)-8)
		var next [257]int32
		for _, r := range rows {
			next[int(byte(r.word>>shift))+1]++
		}
		for b := range 256 {
			next[b+1] += next[b]
		}
		for _, r := range rows {
			b := byte(r.word >> shift)
			scratch[next[b]] = r
			next[b]++
		}
		copy(rows, scratch)
		start := int32(0)
		for _, end := range next[:256] {
			if end-start > 1 {
				sortByWord(rows[start:end], scratch, varying&(1<<shift-1))
			}
			start = end
		}
	}
}

func isSorted(rows []ranked) bool {
	for i := 1; i < len(rows); i++ {
		if rows[i-1].word > rows[i].word {
			return false
		}
	}
	return true
}
