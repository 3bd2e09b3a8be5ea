package aggregate

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// wordPile is a pile of values that have a wordForm. Its states are no larger than the rows,
// so rows are combined before an exchange, and long states are kept where they arrive.
//
// A state is the number of tallies, each tally's word and count, and then the single words.
type wordPile struct {
	perGroup[wordList]
	form   wordForm
	result types.Type
	finish finisher
	// room is the bytes that the lists point to.
	room int

	words   []uint64
	counter repeatCounter
	// open is the group whose result is being made.
	open wordSelector
	item []byte
}

// wordList is one group's words, eight bytes each.
type wordList struct {
	tail []byte
	more *moreWords
}

type moreWords struct {
	// pieces never change, and may lie in vectors.
	pieces  [][]byte
	tallies []tally
}

// tally is a word that stands for several rows.
type tally struct {
	word  uint64
	count int64
}

const (
	wordBytes = 8
	// minPieceBytes is the least of a state that is not copied, and maxTailBytes where a tail becomes a piece and stops doubling.
	minPieceBytes, maxTailBytes = 512, 64 << 10
)

func (p *wordPile) Size() int { return p.perGroup.Size() + p.room + p.open.size() }

// Clear keeps the tails' memory for the next batch that is combined.
func (p *wordPile) Clear(groups []int32) {
	for _, g := range groups {
		list := &p.states[g]
		if list.more != nil {
			for _, piece := range list.more.pieces {
				p.room -= len(piece)
			}
			p.room -= sizeOf(list.more.tallies) + int(unsafe.Sizeof(*list.more))
		}
		*list = wordList{tail: list.tail[:0]}
	}
}

func (p *wordPile) moreOf(list *wordList) *moreWords {
	if list.more == nil {
		list.more, p.room = &moreWords{}, p.room+int(unsafe.Sizeof(*list.more))
	}
	return list.more
}

func (p *wordPile) addPiece(list *wordList, piece []byte) {
	more := p.moreOf(list)
	more.pieces, p.room = append(more.pieces, piece), p.room+len(piece)
}

func (p *wordPile) addTally(list *wordList, t tally) {
	more := p.moreOf(list)
	p.room -= sizeOf(more.tallies)
	more.tallies = append(more.tallies, t)
	p.room += sizeOf(more.tallies)
}

// reserve makes room in a tail that lacks it.
func (p *wordPile) reserve(list *wordList, bytes int) {
	if p.room -= cap(list.tail); len(list.tail) >= maxTailBytes {
		p.addPiece(list, list.tail)
		list.tail = make([]byte, 0, maxTailBytes)
	}
	list.tail = slices.Grow(list.tail, max(bytes, len(list.tail)))
	p.room += cap(list.tail)
}

func (p *wordPile) Add(groups []int32, args vector.Batch) error {
	p.words = vector.Extend(p.words[:0], len(groups))
	p.form.encode(p.words, args.Columns[0])
	for i, word := range p.words {
		list := &p.states[groups[i]]
		if weight := args.Weights.At(i); weight != 1 {
			p.addTally(list, tally{word, weight})
			continue
		}
		if cap(list.tail)-len(list.tail) < wordBytes {
			p.reserve(list, wordBytes)
		}
		end := len(list.tail)
		list.tail = list.tail[:end+wordBytes]
		binary.LittleEndian.PutUint64(list.tail[end:], word)
	}
	return nil
}

// parts appends the pieces of a list and its tail to dst.
func (l *wordList) parts(dst [][]byte) (pieces [][]byte, tallies []tally) {
	if l.more != nil {
		dst, tallies = append(dst, l.more.pieces...), l.more.tallies
	}
	return append(dst, l.tail), tallies
}

func (p *wordPile) State(groups []int32) []*vector.Vector {
	var pieces [][]byte
	var state []byte
	return []*vector.Vector{vector.Collect(types.Bytea, len(groups), func(i int) types.Datum {
		var tallies []tally
		pieces, tallies = p.states[groups[i]].parts(pieces[:0])
		if repeats := p.counter.count(pieces); repeats != nil {
			pieces, tallies = pieces[:0], append(repeats, tallies...)
		}
		state = binary.AppendUvarint(state[:0], uint64(len(tallies)))
		for _, t := range tallies {
			state = binary.AppendVarint(binary.LittleEndian.AppendUint64(state, t.word), t.count)
		}
		for _, piece := range pieces {
			state = append(state, piece...)
		}
		return types.NewString(vector.View(state))
	})}
}

func (p *wordPile) Merge(groups []int32, states []*vector.Vector) error {
	all := states[0].Strings()
	for i, g := range groups {
		list, state := &p.states[g], bytesAt(all, i)
		tallies, size := binary.Uvarint(state)
		for state = state[size:]; tallies > 0; tallies-- {
			count, size := binary.Varint(state[wordBytes:])
			p.addTally(list, tally{binary.LittleEndian.Uint64(state), count})
			state = state[wordBytes+size:]
		}
		if len(state) >= minPieceBytes {
			p.addPiece(list, state)
			continue
		}
		if cap(list.tail)-len(list.tail) < len(state) {
			p.reserve(list, len(state))
		}
		list.tail = append(list.tail, state...)
	}
	return nil
}

func (p *wordPile) Result(groups []int32) (*vector.Vector, error) {
	return vector.Generate(p.result, len(groups), func(i int) (types.Datum, error) {
		if p.open.reset(&p.states[groups[i]]); p.open.rows == 0 {
			return types.Null, nil
		}
		return p.finish(p, groups[i])
	})
}

func (p *wordPile) size(int32) int64 { return p.open.rows }

// at returns an item without a key, which is valid until the next call.
func (p *wordPile) at(_ int32, rank int64) item {
	p.item = seal(codec.AppendValue(p.item[:0], p.form.typ, p.form.decode(p.open.at(rank))), 0)
	return p.item
}
