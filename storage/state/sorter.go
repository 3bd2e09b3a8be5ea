package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// sorter orders the records of a buffer.
type sorter struct {
	records        pages
	order, scratch []ranked
}

// ranked is where a record is, with a word that decides most comparisons.
type ranked struct {
	word uint64
	at   int
}

// maxRankings is how often records get new words. Keys that still tie are few, or differ too slowly for words to help.
const maxRankings = 6

func (s *sorter) size() int { return SizeOf(s.order) + SizeOf(s.scratch) }

// sort returns the records in order. The result is valid until the next call.
func (s *sorter) sort(records pages) []ranked {
	s.records, s.order = records, s.order[:0]
	for number, page := range records {
		for at := 0; at < len(page); at += recordSize(page[at:]) {
			s.order = append(s.order, ranked{binary.BigEndian.Uint64(page[at:]), number<<pageBits | at})
		}
	}
	s.scratch = Extend(s.scratch, len(s.order))
	s.distribute(s.order, 0)
	return s.order
}

func (s *sorter) compare(a, b ranked) int {
	if a.word != b.word {
		return cmp.Compare(a.word, b.word)
	}
	x, y := record{age: a.at}, record{age: b.at}
	x.read(s.records.from(a.at))
	y.read(s.records.from(b.at))
	return x.compare(&y)
}

// distribute spreads records over buckets by their words. Words are mostly hashes, so few buckets need more.
func (s *sorter) distribute(all []ranked, rankings int) {
	const few, bucketBits = 16, 11
	if len(all) <= few {
		for i := 1; i < len(all); i++ {
			for j := i; j > 0 && all[j].word < all[j-1].word; j-- {
				all[j], all[j-1] = all[j-1], all[j]
			}
		}
		for start, end := 0, 1; end < len(all); start, end = end, end+1 {
			for end < len(all) && all[end].word == all[start].word {
				end++
			}
			if end-start > 1 {
				s.breakTie(all[start:end], rankings)
			}
		}
		return
	}
	least, most := all[0].word, all[0].word
	for _, r := range all {
		least, most = min(least, r.word), max(most, r.word)
	}
	if least == most {
		s.breakTie(all, rankings)
		return
	}
	shift := max(0, bits.Len64(most-least)-min(bucketBits, bits.Len(uint(len(all)))))
	next := make([]int32, (most-least)>>shift+2)
	for _, r := range all {
		next[(r.word-least)>>shift+1]++
	}
	for b := 1; b < len(next); b++ {
		next[b] += next[b-1]
	}
	for _, r := range all {
		b := (r.word - least) >> shift
		s.scratch[next[b]] = r
		next[b]++
	}
	copy(all, s.scratch)
	start := int32(0)
	for _, end := range next {
		if end-start > 1 {
			s.distribute(all[start:end], rankings)
		}
		start = end
	}
}

// breakTie orders records of one place that have the same word. Their next words are taken from where they first differ.
func (s *sorter) breakTie(all []ranked, rankings int) {
	if len(all) == 2 || rankings == maxRankings {
		slices.SortFunc(all, s.compare)
		return
	}
	var first, r record
	first.read(s.records.from(all[0].at))
	unit, key := sharedPrefix{of: first.unit}, sharedPrefix{of: first.key}
	mixed := false
	for _, other := range all[1:] {
		r.read(s.records.from(other.at))
		unit.meet(r.unit)
		key.meet(r.key)
		mixed = mixed || r.rank() != first.rank()
	}
	for i := range all {
		switch at, word := all[i].at, &all[i].word; {
		case unit.partial:
			r.read(s.records.from(at))
			*word = unit.wordAfter(r.unit)
		case mixed:
			r.read(s.records.from(at))
			*word = uint64(r.rank())
		case first.action == actionAppend:
			*word = uint64(at)
		case key.partial:
			r.read(s.records.from(at))
			*word = key.wordAfter(r.key)
		default:
			*word = ^uint64(at)
		}
	}
	s.distribute(all, rankings+1)
}

// sharedPrefix is what some byte strings all start with.
type sharedPrefix struct {
	of []byte
	// partial says that they are not all equal.
	partial bool
}

func (p *sharedPrefix) meet(b []byte) {
	if bytes.HasPrefix(b, p.of) {
		p.partial = p.partial || len(b) > len(p.of)
		return
	}
	n := 0
	for n < len(b) && b[n] == p.of[n] {
		n++
	}
	p.of, p.partial = p.of[:n], true
}

// wordAfter returns the first bytes that follow the prefix in b.
func (p *sharedPrefix) wordAfter(b []byte) uint64 {
	var word [8]byte
	if b = b[len(p.of):]; len(b) >= len(word) {
		return binary.BigEndian.Uint64(b)
	}
	copy(word[:], b)
	return binary.BigEndian.Uint64(word[:])
}
