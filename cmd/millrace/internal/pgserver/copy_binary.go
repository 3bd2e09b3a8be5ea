package pgserver

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/pgoid"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/pgcopy"
)

// The binary format of COPY has the protocol's values, so it is translated here, from and to the text format, which loses nothing.
const (
	binarySignature = "PGCOPY\n\xff\r\n\x00"
	// binaryHeader has no flags and no extension.
	binaryHeader  = binarySignature + "\x00\x00\x00\x00\x00\x00\x00\x00"
	binaryTrailer = "\xff\xff"
	textNull      = `\N`
)

// asText returns a binary COPY as one in the text format.
func asText(node *ast.Copy) (*ast.Copy, error) {
	for _, o := range node.Options {
		if o.Name != "format" && o.Name != "freeze" {
			return nil, sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in BINARY mode", o.Name).At(o.Pos)
		}
	}
	text := *node
	text.Options = nil
	return &text, nil
}

// binaryReader reads binary rows as text.
type binaryReader struct {
	from    *bufio.Reader
	columns []types.Field
	sent    []pgoid.Entry
	zone    *time.Location
	maxRow  int

	rows         int
	field, value []byte
	text         bytes.Buffer
	err          error
}

func newBinaryReader(from io.Reader, columns []types.Field, zone *time.Location, maxRow int) *binaryReader {
	r := &binaryReader{from: bufio.NewReaderSize(from, flushBytes), columns: columns, zone: zone, maxRow: maxRow}
	for _, column := range columns {
		entry, _ := pgoid.Find(pgoid.Of(column.Type))
		r.sent = append(r.sent, entry)
	}
	return r
}

func (r *binaryReader) Read(p []byte) (int, error) {
	for r.err == nil && (r.text.Len() == 0 || r.text.Len() < len(p) && r.from.Buffered() > 0) {
		r.err = r.translateRow()
	}
	if r.text.Len() == 0 {
		return 0, r.err
	}
	return r.text.Read(p)
}

func badCopy(format string, args ...any) error {
	return sqlerr.New(sqlerr.BadFileFormat, format, args...)
}

// take returns the next n bytes, which are valid until the next call.
func (r *binaryReader) take(n int) (data []byte, err error) {
	if n <= r.from.Size() {
		data, err = r.from.Peek(n)
		_, _ = r.from.Discard(len(data))
	} else {
		r.field = slices.Grow(r.field[:0], n)[:n]
		data = r.field
		_, err = io.ReadFull(r.from, data)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = badCopy("unexpected EOF in COPY data")
	}
	return data, err
}

func (r *binaryReader) readHeader() error {
	header, err := r.take(len(binaryHeader))
	if err != nil {
		return err
	}
	words, ok := bytes.CutPrefix(header, []byte(binarySignature))
	if !ok {
		return badCopy("COPY file signature not recognized")
	}
	extension := int(int32At(words[4:]))
	if network.Uint16(words) != 0 || extension < 0 || extension > r.maxRow {
		return badCopy("invalid COPY file header")
	}
	_, err = r.take(extension)
	return err
}

// translateRow returns io.EOF after the last row.
func (r *binaryReader) translateRow() error {
	if r.rows++; r.rows == 1 {
		if err := r.readHeader(); err != nil {
			return err
		}
	}
	// The trailer may be left out.
	if _, err := r.from.Peek(1); err != nil {
		return err
	}
	count, err := r.take(2)
	if err != nil {
		return err
	}
	if string(count) == binaryTrailer {
		if _, err := r.from.Peek(1); err != nil {
			return err
		}
		return badCopy("received copy data after EOF marker")
	}
	if n := int(network.Uint16(count)); n != len(r.columns) {
		return badCopy("row field count is %d, expected %d", n, len(r.columns))
	}
	line := r.text.AvailableBuffer()
	for i, column := range r.columns {
		if line, err = r.appendCell(line, i); err != nil {
			return sqlerr.From(err).Within("row %d, column %q", r.rows, column.Name)
		}
		line = append(line, '\t')
	}
	line[len(line)-1] = '\n'
	if r.rows == 1 && len(line) > 1 && line[0] != '\\' && line[0] != '\t' {
		// Escaped, the first value cannot pass for a byte-order mark or the signature of another format.
		line = append(fmt.Appendf(nil, `\%03o`, line[0]), line[1:]...)
	}
	r.text.Write(line)
	return nil
}

func (r *binaryReader) appendCell(line []byte, i int) ([]byte, error) {
	data, err := r.take(4)
	if err != nil {
		return nil, err
	}
	length := int(int32At(data))
	switch {
	case length == -1:
		return append(line, textNull...), nil
	case length < 0:
		return nil, badCopy("invalid field size")
	case length > r.maxRow-len(line):
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the row exceeds the limit of %d bytes", r.maxRow)
	}
	if data, err = r.take(length); err != nil {
		return nil, err
	}
	t := r.columns[i].Type
	value, err := decodeBinary(t, &r.sent[i], data, r.zone)
	if err != nil {
		return nil, err
	}
	if t.Layout() != types.LayoutBytes {
		return textform.Append(line, t, value, r.zone), nil
	}
	r.value = textform.Append(r.value[:0], t, value, r.zone)
	for _, b := range r.value {
		switch b {
		case '\n':
			line = append(line, `\n`...)
		case '\r':
			line = append(line, `\r`...)
		case '\t':
			line = append(line, `\t`...)
		case '\\':
			line = append(line, `\\`...)
		default:
			line = append(line, b)
		}
	}
	return line, nil
}

// binaryWriter writes lines of text as binary rows.
type binaryWriter struct {
	columns []types.Field
	zone    *time.Location
	dialect pgcopy.Dialect
	text    []byte
	begun   bool
}

// appendHeader does so the first time. Drivers expect the header in one message with what follows it.
func (w *binaryWriter) appendHeader(dst []byte) []byte {
	if w.begun {
		return dst
	}
	w.begun = true
	return append(dst, binaryHeader...)
}

func (w *binaryWriter) appendRow(dst, line []byte) (_ []byte, err error) {
	dst, line = network.AppendUint16(w.appendHeader(dst), uint16(len(w.columns))), line[:len(line)-1]
	for _, column := range w.columns {
		var cell []byte
		cell, line, _ = bytes.Cut(line, []byte{'\t'})
		value := types.Null
		if string(cell) != textNull {
			if w.text, err = w.dialect.Unescape(w.text[:0], cell); err != nil {
				return nil, err
			}
			if value, err = textform.Parse(column.Type, vector.View(w.text), w.zone); err != nil {
				return nil, err
			}
		}
		if dst, err = appendField(dst, column.Type, value, w.zone); err != nil {
			return nil, err
		}
	}
	return dst, nil
}
