// Package codec turns rows into bytes, in two stored encodings.
//
// A key compares bytewise as its row compares in SQL: equal values, such as 1.0
// and 1.00, have equal keys. It serves hashing, sorting and the store's order,
// and can be decoded only for some types. A row keeps its values exactly.
//
// Both are a concatenation of one self-delimiting encoding for each column.
package codec

import "github.com/millrace-sql/millrace/sql/vector"

// Encoded is a sequence of byte strings in one buffer, which is reused from batch to batch.
type Encoded struct {
	bytes []byte
	ends  []int
}

// Len returns the number of strings.
func (e *Encoded) Len() int { return len(e.ends) }

// Size returns the length of all the strings together.
func (e *Encoded) Size() int { return len(e.bytes) }

// At returns string i. It is valid until the next Reset.
func (e *Encoded) At(i int) []byte {
	start := 0
	if i > 0 {
		start = e.ends[i-1]
	}
	return e.bytes[start:e.ends[i]]
}

// Add appends a copy of b.
func (e *Encoded) Add(b []byte) {
	e.bytes = append(e.bytes, b...)
	e.ends = append(e.ends, len(e.bytes))
}

// AddJoined appends a followed by b, as one string.
func (e *Encoded) AddJoined(a, b []byte) {
	e.bytes = append(e.bytes, a...)
	e.Add(b)
}

// Grow makes room for n more strings, of size bytes together.
func (e *Encoded) Grow(n, size int) {
	e.bytes, e.ends = vector.Extend(e.bytes, len(e.bytes)+size)[:len(e.bytes)], vector.Extend(e.ends, len(e.ends)+n)[:len(e.ends)]
}

// Reset empties e, and keeps its memory.
func (e *Encoded) Reset() { e.bytes, e.ends = e.bytes[:0], e.ends[:0] }
