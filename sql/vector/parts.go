package vector

import (
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/millrace-sql/millrace/sql/types"
)

// Parts is a column of structs or arrays as a columnar file has it. A query that only
// takes the values apart again never pays for packing each into bytes.
type Parts struct {
	// Columns has the fields of the structs, which are NULL where those are, or else the elements of all the arrays.
	Columns []*Vector
	// Spans has the elements of each array. It is nil for structs.
	Spans []Span
	// Pack returns the bytes of each value.
	Pack func(*Parts, Validity) Strings
}

// Span is the rows from From up to To. From is a row, and no other span's, even where the span is empty.
type Span struct{ From, To int32 }

// Len returns the number of structs or arrays.
func (p *Parts) Len() int {
	if p.Spans != nil {
		return len(p.Spans)
	}
	return p.Columns[0].length
}

// Size returns about how many bytes the values take, whether packed or not.
func (p *Parts) Size() int {
	const spanBytes, headBytes = 8, 2
	size := spanBytes * len(p.Spans)
	for _, column := range p.Columns {
		size += column.size() + headBytes*column.length
	}
	return size
}

// deferred is the values of a vector that are packed when their bytes are first read.
type deferred struct {
	once sync.Once
	// parts is given up once packed is set.
	parts  atomic.Pointer[Parts]
	packed *Vector
	size   int
}

// OfParts wraps p as a vector of structs or arrays.
func OfParts(t types.Type, p *Parts, valid Validity) *Vector {
	v := newVector(t, p.Len(), valid, nil, nil)
	v.deferred = &deferred{size: p.Size()}
	v.deferred.parts.Store(p)
	return v
}

// Parts returns what OfParts was given. It is nil for any other vector, and once the values have been packed.
func (v *Vector) Parts() *Parts {
	if v.deferred == nil || v.constant {
		return nil
	}
	return v.deferred.parts.Load()
}

// stored returns v's array, with its values.
func (v *Vector) stored() *array.Data {
	if v.deferred == nil {
		return v.data
	}
	return v.pack()
}

func (v *Vector) pack() *array.Data {
	d := v.deferred
	d.once.Do(func() {
		p, valid := d.parts.Load(), v.Validity()
		d.packed = OfStrings(v.typ, p.Pack(p, valid), valid)
		d.parts.Store(nil)
	})
	return d.packed.data
}

// At returns a field of each struct, or an element of each array, counted from 0. It is NULL past an array's end.
func (p *Parts) At(index int) *Vector {
	if p.Spans == nil {
		return p.Columns[index]
	}
	rows, present := make([]int32, len(p.Spans)), NewBitmap(len(p.Spans))
	for i, span := range p.Spans {
		has := (index - int(span.To-span.From)) >> 63 // all ones or none, which spares a branch
		rows[i] = span.From + int32(index&has)
		present[i>>3] |= byte(has & 1 << (i & 7))
	}
	return p.Columns[0].pick(rows, present)
}

// pick is gather, with NULL in the rows that present does not mark.
func (v *Vector) pick(rows []int32, present Bitmap) *Vector {
	valid := present
	if all := v.Validity(); all != nil {
		valid = Bitmap(all).gather(rows)
		for i := range valid {
			valid[i] &= present[i]
		}
	}
	p := v.Parts()
	if p == nil || p.Spans != nil {
		return v.gatherValues(rows, Validity(valid))
	}
	fields := make([]*Vector, len(p.Columns))
	for i, field := range p.Columns {
		fields[i] = field.pick(rows, present)
	}
	return OfParts(v.typ, &Parts{Columns: fields, Pack: p.Pack}, Validity(valid))
}
