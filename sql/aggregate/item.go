package aggregate

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// item is a kept row: its sort key, its values, and the length of the key. Items compare
// bytewise, so rows that sort as equal, such as 1.0 and 1.00, still have one order.
type item []byte

// longKey ends an item whose key's length is in the four bytes before it, and not in that last byte.
const longKey = math.MaxUint8

// seal ends an item.
func seal(keyAndRow []byte, keyLen int) item {
	if keyLen < longKey {
		return append(keyAndRow, byte(keyLen))
	}
	return append(binary.LittleEndian.AppendUint32(keyAndRow, uint32(keyLen)), longKey)
}

func (it item) split() (key, row []byte) {
	end := len(it) - 1
	keyLen := int(it[end])
	if keyLen == longKey {
		end -= 4
		keyLen = int(binary.LittleEndian.Uint32(it[end:]))
	}
	return it[:keyLen], it[keyLen:end]
}

func (it item) key() []byte {
	key, _ := it.split()
	return key
}

func (it item) row() []byte {
	_, row := it.split()
	return row
}

// value returns the first value of the row, or NULL if there is no item.
func (it item) value() types.Datum {
	if len(it) == 0 {
		return types.Null
	}
	value, _ := codec.ReadValue(it.row())
	return value
}

// appendCounted adds an item to a list, which is how items leave as a state.
func appendCounted(list []byte, it item, count int64) []byte {
	return append(binary.AppendUvarint(binary.AppendVarint(list, count), uint64(len(it))), it...)
}

// counted iterates over what appendCounted wrote.
func counted(list []byte) iter.Seq2[item, int64] {
	return func(yield func(item, int64) bool) {
		for rest := list; len(rest) > 0; {
			count, countSize := binary.Varint(rest)
			length, lengthSize := binary.Uvarint(rest[countSize:])
			rest = rest[countSize+lengthSize:]
			if !yield(rest[:length], count) {
				return
			}
			rest = rest[length:]
		}
	}
}

// bytesAt returns a row of a BYTEA column, which must not be changed.
func bytesAt(s vector.Strings, i int) []byte { return s.Heap[s.Offsets[i]:s.Offsets[i+1]] }

// layout says how rows of a call's input become items.
type layout struct {
	// sortBy are the columns of the key, and orders their orders.
	sortBy []int
	orders []codec.Order
	// kept is how many of the first columns make the row.
	kept int
}

// byValue is the layout of one argument in its own order.
func byValue(order codec.Order) layout {
	return layout{sortBy: []int{0}, orders: []codec.Order{order}, kept: 1}
}

// sortedLayout orders rows by the call's ORDER BY, and then by its arguments.
func sortedLayout(c Call, ties codec.Order) layout {
	l := layout{kept: len(c.Args), orders: slices.Concat(c.OrderBy, slices.Repeat([]codec.Order{ties}, len(c.Args)))}
	for i := range l.orders {
		l.sortBy = append(l.sortBy, (len(c.Args)+i)%len(l.orders))
	}
	return l
}

func (l layout) reversed() layout {
	l.orders = slices.Clone(l.orders)
	for i, order := range l.orders {
		l.orders[i] = codec.Order{Descending: !order.Descending, NullsFirst: !order.NullsFirst}
	}
	return l
}

// itemizer makes the items of one batch at a time.
type itemizer struct {
	layout
	keys    codec.Encoded
	rows    codec.Rows
	scratch []byte
}

func (z *itemizer) read(b vector.Batch) {
	z.keys.Reset()
	z.keys.AddKeys(b.Pick(z.sortBy).Columns, z.orders, b.Len)
	z.rows = codec.RowsOf(b.Columns[:z.kept])
}

// item returns that of a row. It is valid until the next call.
func (z *itemizer) item(row int) item {
	key := z.keys.At(row)
	z.scratch = seal(z.rows.Append(append(z.scratch[:0], key...), row), len(key))
	return z.scratch
}
