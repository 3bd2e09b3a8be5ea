package state

import (
	"encoding/binary"
	"math/bits"
)

// filter is a Bloom filter. The bits of a place after its key group choose a word, so that places in order
// visit words in order, and its lowest 24 bits choose four bits of that word.
type filter []byte

func (f filter) locate(place uint64) (word []byte, mask uint64) {
	at, _ := bits.Mul64(place<<groupBits, uint64(len(f)/8))
	return f[8*at:], 1<<(place&63) | 1<<(place>>6&63) | 1<<(place>>12&63) | 1<<(place>>18&63)
}

func (f filter) add(place uint64) {
	word, mask := f.locate(place)
	binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|mask)
}

func (f filter) mayHave(place uint64) bool {
	word, mask := f.locate(place)
	return binary.LittleEndian.Uint64(word)&mask == mask
}

// folded returns a filter of at most the given number of words, which errs more often.
func (f filter) folded(words int) filter {
	if len(f) <= 8*words {
		return f
	}
	small, step := make(filter, 8*words), len(f)/words
	for i := range words {
		var word uint64
		for at := i * step; at < (i+1)*step; at += 8 {
			word |= binary.LittleEndian.Uint64(f[at:])
		}
		binary.LittleEndian.PutUint64(small[8*i:], word)
	}
	return small
}
