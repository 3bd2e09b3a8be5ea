package pgcopy

import (
	"strings"

	"github.com/millrace-sql/millrace/storage/format/encode"
)

type rows struct {
	*Dialect
	// special has the bytes that need an escape in the text format, or quotes in CSV.
	special [256]bool
	plain   []bool // for each column, whether its values never need either
}

// Rows returns the way to write rows in the dialect.
func (d *Dialect) Rows() encode.Rows {
	r, special := &rows{Dialect: d}, `\`+controls
	if d.CSV {
		special = string([]byte{d.Quote, '\r', '\n'})
	}
	for _, c := range append([]byte(special), d.Delimiter) {
		r.special[c] = true
	}
	usual := (d.Delimiter == ',' || d.Delimiter == '\t') && (!d.CSV || d.Quote == '"' && d.Null == "")
	for i, column := range d.Columns {
		r.plain = append(r.plain, usual && encode.NeverQuoted(column.Type) && !d.ForceQuote[i])
	}
	return r
}

func (r *rows) Header() (line []byte) {
	if r.Dialect.Header == NoHeader {
		return nil
	}
	for _, column := range r.Columns {
		line = append(r.protect(append(line, column.Name...), len(line), false), r.Delimiter)
	}
	return r.endLine(line)
}

func (r *rows) AppendRow(dst []byte, columns []encode.Column, i int) []byte {
	for n := range columns {
		column, start := &columns[n], len(dst)
		if dst = column.AppendText(dst, i, r.Null); !r.plain[n] && !column.IsNull(i) {
			dst = r.protect(dst, start, r.ForceQuote[n])
		}
		dst = append(dst, r.Delimiter)
	}
	return r.endLine(dst)
}

// endLine puts a line break in the place of the last delimiter.
func (r *rows) endLine(text []byte) []byte {
	return append(text[:len(text)-min(len(r.Columns), 1)], '\n')
}

// protect escapes or quotes the value that ends text and begins at start, if it needs that.
func (r *rows) protect(text []byte, start int, forced bool) []byte {
	value := text[start:]
	needed := forced || r.CSV && (string(value) == r.Null || len(r.Columns) == 1 && string(value) == EndMarker)
	for i := 0; i < len(value) && !needed; i++ {
		needed = r.special[value[i]]
	}
	if !needed {
		return text
	}
	// The new form is made after the old, and then moved over it.
	end := len(text)
	if r.CSV {
		text = r.appendQuoted(text, value)
	} else {
		text = r.appendEscaped(text, value)
	}
	return append(text[:start], text[end:]...)
}

func (r *rows) appendQuoted(dst, value []byte) []byte {
	dst = append(dst, r.Quote)
	for _, c := range value {
		if c == r.Quote || c == r.Escape {
			dst = append(dst, r.Escape)
		}
		dst = append(dst, c)
	}
	return append(dst, r.Quote)
}

func (r *rows) appendEscaped(dst, value []byte) []byte {
	for _, c := range value {
		if r.special[c] {
			dst = append(dst, '\\')
			if i := strings.IndexByte(controls, c); i >= 0 {
				c = controlLetters[i]
			}
		}
		dst = append(dst, c)
	}
	return dst
}
