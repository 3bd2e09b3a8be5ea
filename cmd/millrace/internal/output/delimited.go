package output

import (
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/encode"
)

// delimited is the unaligned layout, and with quoting the CSV one.
type delimited struct {
	out       *sink
	style     Style
	fields    []types.Field
	separator string
	csv       bool
	quoter    *encode.Quoter
	mayQuote  []bool // for each column, whether its text can need quotes
	started   bool
	hasRecord bool
}

func newDelimited(out *sink, style Style, fields []types.Field) *delimited {
	d := &delimited{out: out, style: style, fields: fields, separator: style.Separator, mayQuote: make([]bool, len(fields))}
	if style.Format != CSV {
		return d
	}
	d.csv, d.separator = true, style.CSVSeparator
	d.quoter = encode.NewQuoter(d.separator)
	plain := d.separator == "," && style.Null == ""
	for i, f := range fields {
		d.mayQuote[i] = !plain || !encode.NeverQuoted(f.Type)
	}
	return d
}

func (d *delimited) row(columns []encode.Column, i int) {
	if !d.started {
		d.catchUp()
	}
	if d.style.Expanded {
		d.record(columns, i)
		return
	}
	for c := range columns {
		if c > 0 {
			d.out.print(d.separator)
		}
		d.value(columns, c, i)
	}
	if len(columns) > 0 {
		d.out.print("\n")
	}
}

func (d *delimited) record(columns []encode.Column, i int) {
	if d.hasRecord && !d.csv {
		d.out.print("\n")
	}
	for c := range columns {
		d.hasRecord = true
		d.name(c)
		d.out.print(d.separator)
		d.value(columns, c, i)
		d.out.print("\n")
	}
}

func (d *delimited) catchUp() {
	due := !d.started && !d.style.TuplesOnly && !d.style.Expanded
	d.started = true
	if !due {
		return
	}
	for c := range d.fields {
		if c > 0 {
			d.out.print(d.separator)
		}
		d.name(c)
	}
	d.out.print("\n")
}

func (d *delimited) finish(rows int) {
	d.catchUp()
	if d.style.Footer && !d.csv && !d.style.TuplesOnly && !d.style.Expanded {
		d.out.printRowCount(rows)
	}
}

func (d *delimited) name(c int) {
	start := len(d.out.buf)
	d.out.print(d.fields[c].Name)
	if d.csv {
		d.out.buf = d.quoter.QuoteFrom(d.out.buf, start)
	}
}

func (d *delimited) value(columns []encode.Column, c, i int) {
	start := len(d.out.buf)
	d.out.buf = columns[c].AppendText(d.out.buf, i, d.style.Null)
	if d.mayQuote[c] {
		d.out.buf = d.quoter.QuoteFrom(d.out.buf, start)
	}
}
