package codec

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync"

	"github.com/millrace-sql/millrace/sql/vector"
)

// minRadixRows is the shortest run for which a radix pass beats comparing.
const minRadixRows = 48

// minSharedRows is the shortest run whose parts are worth a goroutine each.
const minSharedRows = 1 << 16

// ranked is a key's number, with eight of its bytes at hand.
type ranked struct {
	word uint64
	row  int32
}

// Sorted returns the numbers of the keys in e in their order, equal ones as they came.
func (e *Encoded) Sorted() []int32 { return e.SortedOn(1) }

// SortedOn is Sorted, on up to so many cores.
func (e *Encoded) SortedOn(cores int) []int32 { return e.sort(cores).order }

// SortedWithLeads is Sorted, and also tells which places in the order have another key than the one before.
func (e *Encoded) SortedWithLeads() (order []int32, leads []bool) {
	s := e.sort(1)
	return s.order, s.leads
}

// sorting is a sort under way. A run owns its stretch of each slice.
type sorting struct {
	keys         *Encoded
	all, scratch []ranked
	order        []int32
	leads        []bool
	// cores, unless it is nil, holds a token for each goroutine that is at work.
	cores   chan struct{}
	running sync.WaitGroup
}

// run is keys that are equal in their first depth bytes. Once their words are loaded, longest is not 0.
type run struct {
	start, end, depth, longest int
	varying                    uint64
}

func (e *Encoded) sort(cores int) *sorting {
	n := e.Len()
	s := &sorting{keys: e, all: vector.Allocate[ranked](n), order: make([]int32, n), leads: make([]bool, n)}
	for row := range s.all {
		s.all[row].row = int32(row)
	}
	if n >= minRadixRows {
		s.scratch = vector.Allocate[ranked](n)
	}
	if cores == 1 || n < minSharedRows {
		s.finish(run{end: n})
		return s
	}
	s.cores = make(chan struct{}, cores)
	s.share(run{end: n})
	s.running.Wait()
	return s
}

func (s *sorting) share(r run) {
	s.running.Go(func() {
		s.cores <- struct{}{}
		s.finish(r)
		<-s.cores
	})
}

// finish sorts a run, or shares out its parts.
func (s *sorting) finish(whole run) {
	for runs := []run{whole}; len(runs) > 0; {
		r := runs[len(runs)-1]
		runs = runs[:len(runs)-1]
		rows, scratch := s.all[r.start:r.end], s.scratch[min(r.start, len(s.scratch)):]
		if r.longest == 0 {
			r.varying, r.longest = s.keys.loadWords(rows, r.depth)
		}
		if s.cores != nil && len(rows) >= minSharedRows && r.varying != 0 {
			var ends [256]int32
			part := r
			part.varying = distribute(rows, scratch, r.varying, &ends)
			for _, end := range ends {
				if part.end = r.start + int(end); part.end > part.start {
					s.share(part)
				}
				part.start = part.end
			}
			continue
		}
		sortByWord(rows, scratch, r.varying)
		for start, end := 0, 1; start < len(rows); start, end = end, end+1 {
			for s.order[r.start+start] = rows[start].row; end < len(rows) && rows[end].word == rows[start].word; end++ {
				s.order[r.start+end] = rows[end].row
			}
			// No key is the start of another, so if one of a run ends here, all are equal.
			if s.leads[r.start+start] = true; end-start > 1 && r.longest > r.depth+8 && len(s.keys.At(int(rows[start].row))) > r.depth+8 {
				runs = append(runs, run{start: r.start + start, end: r.start + end, depth: r.depth + 8})
			}
		}
	}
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
		var ends [256]int32
		varying = distribute(rows, scratch, varying, &ends)
		start := int32(0)
		for _, end := range &ends {
			if end-start > 1 {
				sortByWord(rows[start:end], scratch, varying)
			}
			start = end
		}
	}
}

// distribute orders rows stably by the highest eight of the varying bits, and returns the rest. It notes in ends, which
// is zeros, where each bucket ends. The highest come first so that the later passes stay in the processor's cache, and few are needed.
func distribute(rows, scratch []ranked, varying uint64, ends *[256]int32) uint64 {
	shift := uint(max(0, bits.Len64(varying)-8)) & 63
	for _, r := range rows {
		ends[byte(r.word>>shift)]++
	}
	start := int32(0)
	for b, count := range ends {
		ends[b], start = start, start+count
	}
	for _, r := range rows {
		b := byte(r.word >> shift)
		scratch[ends[b]] = r
		ends[b]++
	}
	copy(rows, scratch)
	return varying & (1<<shift - 1)
}

func isSorted(rows []ranked) bool {
	for i := 1; i < len(rows); i++ {
		if rows[i-1].word > rows[i].word {
			return false
		}
	}
	return true
}
