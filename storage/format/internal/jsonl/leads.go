package jsonl

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

const (
	headBytes = 16 // compared as two words; within grid.Padding
	guessBits = 9
	// maxLeadBytes bounds what is remembered of input whose keys never repeat.
	maxLeadBytes = 1 << 20
)

// lead is valid text between two values of a row, or between a value and an end of the line.
type lead struct {
	head, headMask [2]uint64
	text           string
	next           *lead // the lead that followed last time
	slot           int   // the wanted column that the key names, or -1
	exact          bool  // the key has the column's own letter case
	opens, closes  bool  // the lead holds the start, or the end, of the line
}

// unknown stands where nothing is expected yet. Its head lies outside its mask, so it matches no text.
var unknown = &lead{head: [2]uint64{1}}

// startsAt compares the head of l with the padded data at pos.
func (l *lead) startsAt(data []byte, pos int) bool {
	at := (*[headBytes]byte)(unsafe.Pointer(&data[pos]))
	return binary.LittleEndian.Uint64(at[:8])&l.headMask[0] == l.head[0] &&
		binary.LittleEndian.Uint64(at[8:])&l.headMask[1] == l.head[1]
}

func (l *lead) restIsAt(data []byte, pos int) bool {
	return len(l.text) <= headBytes ||
		pos+len(l.text) <= len(data) && string(data[pos+headBytes:pos+len(l.text)]) == l.text[headBytes:]
}

// fill notes the value that follows l, if its column is wanted.
func (l *lead) fill(cells []grid.Cell, start, end int, kind grid.Kind) {
	if uint(l.slot) < uint(len(cells)) {
		if cell := &cells[l.slot]; l.exact || !cell.ExactName {
			*cell = grid.Cell{Start: int32(start), End: int32(end), Kind: kind, ExactName: l.exact}
		}
	}
}

// leadTable holds the leads seen so far.
type leadTable struct {
	start   lead // precedes the first lead of each row
	guesses [1 << guessBits]*lead
	byText  map[string]*lead
	bytes   int
	// multiline says that the leads are of rows that line breaks do not end.
	multiline bool

	exactSlots, foldedSlots map[string]int
	key                     []byte
}

func newLeadTable(names []string, wanted []int) leadTable {
	t := leadTable{exactSlots: map[string]int{}, foldedSlots: map[string]int{}}
	slots := grid.Slots(len(names), wanted)
	for i := len(names) - 1; i >= 0; i-- {
		t.exactSlots[names[i]] = slots[i]
		t.foldedSlots[strings.ToLower(names[i])] = slots[i]
	}
	t.forget()
	return t
}

func (t *leadTable) forget() {
	t.start.next, t.byText, t.bytes = unknown, map[string]*lead{}, 0
	for i := range t.guesses {
		t.guesses[i] = unknown
	}
}

// guess returns the place of the lead last seen with the same start as the
// text at pos. It keeps rows fast whose keys come in no steady order.
func (t *leadTable) guess(data []byte, pos int) **lead {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	closer := uint64(ones * '\n')
	if t.multiline {
		closer = ones * '}'
		for data[pos]-1 < ' ' || data[pos] == ',' { // indentation tells nothing
			pos++
		}
	}
	// throughEnd keeps the bytes of word up to the first colon, or the end of the row.
	throughEnd := func(word uint64) (kept, ends uint64) {
		colons, breaks := word^ones*':', word^closer
		ends = ((colons-ones)&^colons | (breaks-ones)&^breaks) & highs
		return word & (ends ^ (ends - 1)), ends
	}
	hash, ends := throughEnd(binary.LittleEndian.Uint64(data[pos:]))
	if ends == 0 {
		second, _ := throughEnd(binary.LittleEndian.Uint64(data[pos+8:]))
		hash += bits.RotateLeft64(second, 29)
	}
	return &t.guesses[(hash^hash>>32)*0x9e3779b97f4a7c15>>(64-guessBits)]
}

// intern returns the lead with the given text, of which key is a part.
func (t *leadTable) intern(text, key []byte, opens, closes bool) *lead {
	if l := t.byText[string(text)]; l != nil {
		return l
	}
	if t.bytes += len(text) + int(unsafe.Sizeof(lead{})); t.bytes > maxLeadBytes {
		t.forget()
	}
	l := &lead{text: string(text), next: unknown, opens: opens, closes: closes}
	for i, b := range text[:min(len(text), headBytes)] {
		l.head[i/8] |= uint64(b) << (i % 8 * 8)
		l.headMask[i/8] |= 0xff << (i % 8 * 8)
	}
	l.slot, l.exact = t.slotOf(key)
	t.byText[l.text] = l
	return l
}

func (t *leadTable) slotOf(escapedKey []byte) (slot int, exact bool) {
	var err error
	if t.key, err = Unescape(t.key[:0], escapedKey); err != nil {
		return -1, false // half a surrogate pair is in no column's name
	}
	if slot, ok := t.exactSlots[string(t.key)]; ok {
		return slot, true
	}
	if slot, ok := t.foldedSlots[string(bytes.ToLower(t.key))]; ok {
		return slot, false
	}
	return -1, false
}
