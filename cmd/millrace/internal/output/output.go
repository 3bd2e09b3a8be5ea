// Package output prints query results in psql's formats, and as JSON lines.
//
// A Table takes one result a batch at a time. Every format but the aligned one
// turns each row into text at once. The aligned format must see its rows to
// size its columns, so it holds them, up to a bound, and prints a page at a time.
// A Live instead keeps the present answer of a live query, to be drawn again and again.
package output

import (
	"io"
	"strconv"
	"time"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/encode"
)

// Format is a way of laying out rows, under its name in \pset.
type Format string

// The formats.
const (
	Aligned   Format = "aligned"
	Unaligned Format = "unaligned"
	CSV       Format = "csv"
	JSON      Format = "json"
	Discard   Format = "discard" // nothing is printed, so that a query can be timed alone
)

// writeSize is how much text is gathered for one write.
const writeSize = 64 << 10

// A layout turns rows into text.
type layout interface {
	// row takes row i of the given columns.
	row(columns []encode.Column, i int)
	// catchUp prints what has been held back, as the next row may be long in coming.
	catchUp()
	// finish ends a result of the given number of rows.
	finish(rows int)
}

// Table prints one result. After a write has failed, every method returns that error.
type Table struct {
	out     *sink
	layout  layout // nil if rows are discarded
	columns []encode.Column
	zone    *time.Location
	live    bool
	rows    int
}

// NewTable starts a result. Nothing is printed before its first row, its end,
// or the first Flush of a live result, so a query that fails at once prints nothing.
func NewTable(w io.Writer, style Style, fields []types.Field, zone *time.Location, live bool) *Table {
	t := &Table{out: &sink{w: w}, zone: zone, live: live}
	switch style.Format {
	case Aligned:
		t.layout = newAligned(t.out, style, fields)
	case Discard:
	case JSON:
		t.layout = &jsonLines{out: t.out, rows: encode.JSON(fields)}
	default:
		t.layout = newDelimited(t.out, style, fields)
	}
	return t
}

// Write adds the rows of b.
func (t *Table) Write(b vector.Batch) error {
	if t.layout == nil {
		return nil
	}
	t.columns = encode.Columns(t.columns, b, t.zone)
	for i := 0; i < b.Len && t.out.err == nil; i++ {
		t.layout.row(t.columns, i)
		t.out.flushIfFull()
	}
	t.rows += b.Len
	return t.out.err
}

// Flush writes out the rows so far, except those of an aligned result that is not live.
func (t *Table) Flush() error {
	if t.live && t.layout != nil {
		t.layout.catchUp()
	}
	return t.out.flush()
}

// Abandon is the Flush of a result that has failed, which prints no header if it had no rows.
func (t *Table) Abandon() error {
	if t.rows == 0 {
		return nil
	}
	return t.Flush()
}

// Finish writes out the rest of a complete result, with its footer.
func (t *Table) Finish() error {
	if t.layout != nil {
		t.layout.finish(t.rows)
	}
	return t.out.flush()
}

// sink gathers text, which layouts append to buf, into large writes.
type sink struct {
	w   io.Writer
	buf []byte
	err error
}

func (s *sink) print(text string) { s.buf = append(s.buf, text...) }

func (s *sink) repeat(c byte, n int) {
	for range n {
		s.buf = append(s.buf, c)
	}
}

func (s *sink) printRowCount(rows int) {
	if rows == 1 {
		s.print("(1 row)\n")
		return
	}
	s.print("(" + strconv.Itoa(rows) + " rows)\n")
}

func (s *sink) flushIfFull() {
	if len(s.buf) >= writeSize {
		_ = s.flush() // the error stays in s.err
	}
}

func (s *sink) flush() error {
	if s.err == nil && len(s.buf) > 0 {
		_, s.err = s.w.Write(s.buf)
	}
	s.buf = s.buf[:0]
	return s.err
}
