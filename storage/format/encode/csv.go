package encode

import (
	"bytes"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// Quoter quotes the fields of CSV.
type Quoter struct {
	special [256]bool // the bytes that make a field need quotes
	always  bool
}

// A line of just endOfCopy would end the data of a PostgreSQL COPY.
const endOfCopy = `\.`

// NewQuoter returns the quoter for fields with the given separator.
func NewQuoter(separator string) *Quoter {
	q := &Quoter{always: strings.Contains(endOfCopy, separator)}
	for _, c := range []byte(separator + "\"\r\n") {
		q.special[c] = true
	}
	return q
}

// QuoteFrom quotes the field that ends text and begins at start, if psql would.
func (q *Quoter) QuoteFrom(text []byte, start int) []byte {
	for _, c := range text[start:] {
		if q.special[c] {
			return quoteFrom(text, start)
		}
	}
	if q.always || string(text[start:]) == endOfCopy {
		return quoteFrom(text, start)
	}
	return text
}

// quoteFrom works in place, from the end.
func quoteFrom(text []byte, start int) []byte {
	end, added := len(text), 2+bytes.Count(text[start:], []byte{'"'})
	text = slices.Grow(text, added)[:end+added]
	to := len(text) - 1
	text[to] = '"'
	for from := end - 1; from >= start; from-- {
		c := text[from]
		to--
		if text[to] = c; c == '"' {
			to--
			text[to] = c
		}
	}
	text[start] = '"'
	return text
}

// NeverQuoted reports whether the text of every value of type t can stand between commas as it is.
func NeverQuoted(t types.Type) bool {
	return t.Category() == types.CategoryNumber || t.Category() == types.CategoryDatetime
}

type csv struct {
	quoter    *Quoter
	delimiter byte
	header    []byte
	plain     []bool // for each column, whether it is never quoted
	// filler is the first column in which "" reads as NULL, or -1.
	filler int
}

// CSV writes rows that a source reads back as they were. Beyond what psql does, it
// quotes the empty string, which is otherwise NULL, and outer spaces, which are otherwise dropped.
func CSV(fields []types.Field, delimiter byte, header bool) Rows {
	c := &csv{quoter: NewQuoter(string(delimiter)), delimiter: delimiter}
	c.filler = slices.IndexFunc(fields, func(f types.Field) bool { return f.Type.Kind != types.KindText })
	for _, f := range fields {
		c.plain = append(c.plain, delimiter == ',' && NeverQuoted(f.Type))
		if header {
			c.header = append(c.quote(append(c.header, f.Name...), len(c.header)), delimiter)
		}
	}
	if len(c.header) > 0 {
		c.header[len(c.header)-1] = '\n'
	}
	return c
}

func (c *csv) Header() []byte { return c.header }

func (c *csv) AppendRow(dst []byte, columns []Column, i int) []byte {
	row := len(dst)
	for n := range columns {
		if column, start := &columns[n], len(dst); !column.IsNull(i) {
			if dst = column.AppendText(dst, i, ""); !c.plain[n] {
				dst = c.quote(dst, start)
			}
		}
		dst = append(dst, c.delimiter)
	}
	// A reader that does not know the file for a sink's skips a row of nothing but empty cells.
	if len(dst) == row+len(columns) && c.filler >= 0 {
		dst = slices.Insert(dst, row+c.filler, '"', '"')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

func (c *csv) quote(text []byte, start int) []byte {
	const byteOrderMark = "\ufeff"
	if len(text) == start || text[start] <= ' ' || text[len(text)-1] <= ' ' || bytes.HasPrefix(text[start:], []byte(byteOrderMark)) {
		return quoteFrom(text, start)
	}
	return c.quoter.QuoteFrom(text, start)
}
