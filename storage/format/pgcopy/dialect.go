// Package pgcopy reads and writes the two text formats of PostgreSQL's COPY, by its rules.
//
// They differ from the CSV of sources and sinks in that nothing is guessed: cells go by
// position, spaces count, and one stated string is NULL. A line of just \. ends the data.
package pgcopy

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// EndMarker is the line that ends the data.
const EndMarker = `\.`

// Header says what the first line is.
type Header uint8

// The values of the option header.
const (
	NoHeader    Header = iota
	AnyHeader          // it is written, or passed over
	MatchHeader        // it must name the columns, in their order
)

// Dialect is the columns of a COPY, and how they are written.
type Dialect struct {
	Columns                  []types.Field
	CSV                      bool
	Header                   Header
	Delimiter, Quote, Escape byte
	Null                     string
	// ByName says that a header which has exactly the names of the columns gives their order.
	ByName bool
	// The Force options have an entry for each column.
	ForceQuote, ForceNotNull, ForceNull []bool
}

// New reads the options of COPY, apart from those that list columns. The caller checks opts.Err.
func New(columns []types.Field, csv bool, opts *options.Set) (*Dialect, error) {
	none := make([]bool, len(columns))
	d := &Dialect{Columns: columns, CSV: csv, Delimiter: '\t', Null: `\N`, ForceQuote: none, ForceNotNull: none, ForceNull: none}
	if csv {
		d.Delimiter, d.Null = ',', ""
		d.Quote = options.Get(opts, "quote", '"', parseByte)
		d.Escape = options.Get(opts, "escape", d.Quote, parseByte)
	}
	d.Delimiter = options.Get(opts, "delimiter", d.Delimiter, parseByte)
	d.Null = opts.String("null", d.Null)
	d.Header = options.Get(opts, "header", NoHeader, parseHeader)
	return d, d.check()
}

func parseByte(text string) (byte, error) {
	switch {
	case text == `\t`:
		return '\t', nil
	case len(text) != 1 || text == "\r" || text == "\n":
		return 0, errors.New("expected a single one-byte character, other than a line break")
	}
	return text[0], nil
}

func parseHeader(text string) (Header, error) {
	switch text = strings.ToLower(text); {
	case slices.Contains([]string{"true", "on", "1"}, text):
		return AnyHeader, nil
	case slices.Contains([]string{"false", "off", "0"}, text):
		return NoHeader, nil
	case text == "match":
		return MatchHeader, nil
	}
	return NoHeader, errors.New(`expected a Boolean value or "match"`)
}

func (d *Dialect) check() error {
	switch {
	case strings.ContainsAny(d.Null, "\r\n"):
		return sqlerr.New(sqlerr.InvalidParameterValue, "COPY null representation cannot use newline or carriage return")
	case !d.CSV && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, d.Delimiter) >= 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, `COPY delimiter cannot be "%c"`, d.Delimiter)
	case d.CSV && d.Delimiter == d.Quote:
		return sqlerr.New(sqlerr.InvalidParameterValue, "COPY delimiter and quote must be different")
	case strings.IndexByte(d.Null, d.Delimiter) >= 0:
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY delimiter must not appear in the NULL specification")
	case d.CSV && strings.IndexByte(d.Null, d.Quote) >= 0:
		return sqlerr.New(sqlerr.FeatureNotSupported, "CSV quote character must not appear in the NULL specification")
	}
	return nil
}

// In the text format, each of controls is written as a backslash and the letter at its index.
const controls, controlLetters = "\b\f\n\r\t\v", "bfnrtv"
