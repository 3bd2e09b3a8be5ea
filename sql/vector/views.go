package vector

import (
	"encoding/binary"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// MaxHeapBytes bounds the variable-length data of one vector, well inside Arrow's 32-bit offsets.
const MaxHeapBytes = 1 << 30

// ErrTooLarge reports a vector past MaxHeapBytes. Code that makes long values
// returns it; builders panic with it as a backstop, which sqlerr.Recover reports as it is.
var ErrTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "the values of one column exceed 1 GB in one batch of rows")

// Strings is Arrow's layout of variable-length values: row i is Heap[Offsets[i]:Offsets[i+1]].
type Strings struct {
	Offsets []int32 // starts at 0
	Heap    []byte
}

// At returns row i, without copying it.
func (s Strings) At(i int) string { return View(s.Heap[s.Offsets[i]:s.Offsets[i+1]]) }

// Head returns the first eight bytes of row i, in little-endian order and filled up with zeros, and its length.
// It does not branch on that length, which a processor could not predict.
func (s Strings) Head(i int) (head uint64, size int) {
	start := int(s.Offsets[i])
	size = int(s.Offsets[i+1]) - start
	var bytes [8]byte
	if rest := s.Heap[start:]; len(rest) >= 8 {
		bytes = [8]byte(rest)
	} else {
		copy(bytes[:], rest)
	}
	return binary.LittleEndian.Uint64(bytes[:]) & (1<<(8*uint(size)) - 1), size
}

// IsASCII reports whether every byte of s is a character.
func IsASCII(s string) bool {
	const topBits = 0x8080808080808080
	word := func(s string) uint64 { return binary.LittleEndian.Uint64([]byte(s[:8])) }
	for ; len(s) >= 32; s = s[32:] {
		if (word(s)|word(s[8:])|word(s[16:])|word(s[24:]))&topBits != 0 {
			return false
		}
	}
	var seen uint64
	for ; len(s) >= 8; s = s[8:] {
		seen |= word(s)
	}
	for i := range len(s) {
		seen |= uint64(s[i])
	}
	return seen&topBits == 0
}

// ShortBytes is the spare capacity that lets AppendShort copy by moves of a fixed size.
const ShortBytes = 32

// AppendShort is append, and quicker for a short value. It may change the spare capacity of the result.
func AppendShort(dst, value []byte) []byte {
	n := len(dst)
	if len(value) > ShortBytes || cap(value) < ShortBytes || cap(dst)-n < ShortBytes {
		return append(dst, value...)
	}
	to, from := (*[2][ShortBytes / 2]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(dst)), n)), (*[2][ShortBytes / 2]byte)(unsafe.Pointer(unsafe.SliceData(value)))
	to[0] = from[0]
	to[1] = from[1]
	return dst[:n+len(value)]
}

// View returns b as a string, without copying it. b must not change while the string is in use.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// NumericCell is an Arrow binary view of one NUMERIC. When Size is
// NarrowNumeric, the view's inline bytes are Scale and Coef. Otherwise Size is the
// length of a wide value, Scale its first bytes, and the high half of Coef its offset in the heap.
type NumericCell struct {
	Size  int32
	Scale int32
	Coef  int64
}

// NarrowNumeric is the Size of a cell that holds its whole value.
const NarrowNumeric = 12

// Numerics is the layout of NUMERIC values.
type Numerics struct {
	Cells []NumericCell
	Heap  []byte // empty when every value is narrow
}

// At returns row i.
func (s Numerics) At(i int) numeric.Value {
	c := s.Cells[i]
	if c.Size <= NarrowNumeric {
		return numeric.Value{Coef: c.Coef, Scale: c.Scale}
	}
	return numeric.Value{Wide: View(s.Heap[c.Coef>>32:][:c.Size])}
}

// Append adds a row.
func (s *Numerics) Append(n numeric.Value) {
	s.Cells = append(s.Cells, NumericCell{})
	s.Set(len(s.Cells)-1, n)
}

// Set replaces row i of a column that is being built.
func (s *Numerics) Set(i int, n numeric.Value) {
	if n.Wide == "" {
		s.Cells[i] = NumericCell{NarrowNumeric, n.Scale, n.Coef}
	} else {
		s.setWide(i, n.Wide)
	}
}

func (s *Numerics) setWide(i int, wide string) {
	prefix := int32(wide[0]) | int32(wide[1])<<8 | int32(wide[2])<<16 | int32(wide[3])<<24
	s.Cells[i] = NumericCell{Size: int32(len(wide)), Scale: prefix, Coef: int64(len(s.Heap)) << 32}
	s.Heap = append(s.Heap, wide...)
	checkHeapSize(len(s.Heap))
}

func checkHeapSize(size int) {
	if size > MaxHeapBytes {
		panic(ErrTooLarge)
	}
}

// OffsetIn returns where part starts in whole, if it is a view of that memory.
func OffsetIn(whole []byte, part string) (offset int, isView bool) {
	at := uintptr(unsafe.Pointer(unsafe.StringData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(whole)))
	return int(at), at < uintptr(len(whole))
}
