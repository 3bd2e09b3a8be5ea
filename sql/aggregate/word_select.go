package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/millrace-sql/millrace/sql/vector"
)

// maxSortedWords is the most words among which a rank is found by sorting them.
const maxSortedWords = 64

// wordSelector finds ranks in a wordList, which it neither changes nor copies.
type wordSelector struct {
	pieces  [][]byte
	tallies []tally
	rows    int64

	counts []int64
	// kept and keptTallies are the words that may still have the rank.
	kept        []byte
	keptTallies []tally
	sorted      []uint64
}

func (s *wordSelector) size() int {
	return sizeOf(s.counts) + sizeOf(s.kept) + sizeOf(s.keptTallies)
}

func (s *wordSelector) reset(list *wordList) {
	s.pieces, s.tallies = list.parts(s.pieces[:0])
	s.rows = int64(wordsIn(s.pieces))
	for _, t := range s.tallies {
		s.rows += t.count
	}
}

func wordsIn(pieces [][]byte) (n int) {
	for _, piece := range pieces {
		n += len(piece) / wordBytes
	}
	return n
}

// eachWord is small enough to be inlined together with visit.
func eachWord(piece []byte, visit func(word uint64)) {
	for i := 0; i+wordBytes <= len(piece); i += wordBytes {
		visit(binary.LittleEndian.Uint64(piece[i : i+wordBytes]))
	}
}

// at returns the word that has rank rows before it. It counts the words in ranges of equal width, and goes on with the range that has the rank.
func (s *wordSelector) at(rank int64) uint64 {
	const maxRangeBits = 12
	pieces, tallies := s.pieces, s.tallies
	for {
		n := wordsIn(pieces) + len(tallies)
		if n <= maxSortedWords && len(tallies) == 0 {
			return s.sortedAt(pieces, rank)
		}
		least, most := extremeWords(pieces, tallies)
		if least == most {
			return least
		}
		shift := uint(max(0, bits.Len64(most-least)-min(maxRangeBits, bits.Len(uint(n)))))
		s.counts = vector.Extend(s.counts[:0], int((most-least)>>shift)+1)
		countWords(s.counts, pieces, tallies, least, shift)
		for _, count := range s.counts {
			if rank < count {
				break
			}
			rank, least = rank-count, least+1<<shift
		}
		if shift == 0 {
			return least
		}
		s.keep(pieces, tallies, least, min(1<<shift-1, most-least))
		pieces, tallies = [][]byte{s.kept}, s.keptTallies
	}
}

func (s *wordSelector) sortedAt(pieces [][]byte, rank int64) uint64 {
	s.sorted = s.sorted[:0]
	for _, piece := range pieces {
		eachWord(piece, func(word uint64) { s.sorted = append(s.sorted, word) })
	}
	slices.Sort(s.sorted)
	return s.sorted[rank]
}

func extremeWords(pieces [][]byte, tallies []tally) (least, most uint64) {
	least = math.MaxUint64
	for _, piece := range pieces {
		eachWord(piece, func(word uint64) { least, most = min(least, word), max(most, word) })
	}
	for _, t := range tallies {
		least, most = min(least, t.word), max(most, t.word)
	}
	return least, most
}

func countWords(counts []int64, pieces [][]byte, tallies []tally, least uint64, shift uint) {
	clear(counts)
	for _, piece := range pieces {
		eachWord(piece, func(word uint64) { counts[(word-least)>>(shift&63)]++ })
	}
	for _, t := range tallies {
		counts[(t.word-least)>>shift] += t.count
	}
}

// keep notes the words from least to least+span. They may be those that it noted before.
func (s *wordSelector) keep(pieces [][]byte, tallies []tally, least, span uint64) {
	s.kept, s.keptTallies = s.kept[:0], s.keptTallies[:0]
	for _, piece := range pieces {
		eachWord(piece, func(word uint64) {
			if word-least <= span {
				s.kept = binary.LittleEndian.AppendUint64(s.kept, word)
			}
		})
	}
	for _, t := range tallies {
		if t.word-least <= span {
			s.keptTallies = append(s.keptTallies, t)
		}
	}
}

// repeatCounter shortens a list of few different words.
type repeatCounter struct{ cells []tally }

// count returns the tallies of words, or nil unless they are far fewer. They are valid until the next call.
func (c *repeatCounter) count(pieces [][]byte) []tally {
	const minRepeats, maxTallies = 8, 1024
	left := min(wordsIn(pieces)/minRepeats, maxTallies)
	if left == 0 {
		return nil
	}
	width := bits.Len(uint(left)) + 1
	c.cells = vector.Extend(c.cells[:0], 1<<width)
	cells := c.cells
	clear(cells)
	for _, piece := range pieces {
		for ; len(piece) > 0; piece = piece[wordBytes:] {
			word := binary.LittleEndian.Uint64(piece)
			cell := int((word ^ word>>32) * 0x9e3779b97f4a7c15 >> (64 - width))
			for cells[cell].count > 0 && cells[cell].word != word {
				cell = (cell + 1) & (len(cells) - 1)
			}
			if cells[cell] = (tally{word, cells[cell].count + 1}); cells[cell].count == 1 {
				if left--; left < 0 {
					return nil
				}
			}
		}
	}
	return slices.DeleteFunc(cells, func(t tally) bool { return t.count == 0 })
}
