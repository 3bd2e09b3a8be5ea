package format

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/encode"
	"github.com/millrace-sql/millrace/storage/format/internal/delimited"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
	"github.com/millrace-sql/millrace/storage/format/message"
)

// NewMessageInput reads the options of a source of messages, whose format is JSON unless
// they say otherwise. If the result is a connector.Growing, it must be told. The caller checks opts.Err.
func NewMessageInput(columns []types.Field, opts *options.Set) (message.Input, Name, error) {
	k := chooseKind(opts, JSON, func(k kind) bool { return k.messageInput != nil })
	input, err := k.messageInput(k.name, columns, opts)
	return input, k.name, err
}

// NewMessageOutput reads the options of a sink of messages, whose format is JSON unless
// they say otherwise. The caller checks opts.Err.
func NewMessageOutput(columns []types.Field, opts *options.Set) (message.Output, Name, error) {
	k := chooseKind(opts, JSON, func(k kind) bool { return k.messageOutput != nil })
	output, err := k.messageOutput(k.name, columns, opts)
	return output, k.name, err
}

func newTextInput(name Name, columns []types.Field, opts *options.Set) (message.Input, error) {
	f := &Format{name: name, columns: columns, inferred: opts.Inferred()}
	f.charset = options.Get(opts, "encoding", charset{}, parseCharset)
	if name != Text {
		f.valueOptions(opts)
	}
	if f.delimiter = messageDelimiter(name, opts); f.delimiter != 0 {
		f.cellOptions(opts)
	}
	return f, f.checkColumns(name)
}

// messageDelimiter returns 0 for a format that has none.
func messageDelimiter(name Name, opts *options.Set) byte {
	if name != CSV && name != TSV {
		return 0
	}
	return options.Get(opts, "delimiter", map[Name]byte{CSV: ',', TSV: '\t'}[name], parseDelimiter)
}

// messageDecoder joins messages into one block, so that each column is converted in one pass.
type messageDecoder struct {
	*Decoder
	layout  Layout
	joined  []byte
	ends    []int // of each message in joined, after the line break that is added to it
	origins []int32
}

// NewMessageDecoder implements message.Input. A message in CSV has the declared columns in order.
func (f *Format) NewMessageDecoder(wanted []int, zone *time.Location) message.Decoder {
	d := &messageDecoder{Decoder: f.NewDecoder(wanted, zone), layout: Layout{name: cmp.Or(f.name, JSON), newline: '\n', charset: f.charset}}
	d.json.Messages = true
	if f.name == CSV || f.name == TSV {
		d.layout.shape = delimited.Search{Syntax: f.syntax, Names: f.columnNames(), Optional: f.optional, Newline: '\n', KeepsEmpty: true}.InOrder(f.delimiter)
	}
	return d
}

func (d *messageDecoder) DecodeMessages(_ context.Context, messages [][]byte) (connector.Decoded, []int32, error) {
	d.joined, d.ends = d.joined[:0], d.ends[:0]
	for _, m := range messages {
		if m = d.layout.charset.utf8(m); d.layout.name == JSON && bytes.IndexByte(m, '\n') >= 0 {
			m = oneLine(m)
		}
		d.joined = append(append(d.joined, m...), '\n')
		d.ends = append(d.ends, len(d.joined))
	}
	d.joined = slices.Grow(d.joined, Spare)
	d.grid.Reset(d.joined, len(d.converter.Columns), 0)
	switch d.layout.name {
	case JSON:
		d.json.Scan(&d.grid)
	case Text:
		d.scanTexts(messages)
	default:
		d.csv.ScanMessages(&d.grid, d.layout.shape, d.ends)
	}
	decoded := d.convert(&d.layout, func(row int) (int, string) {
		line := int(d.grid.Rows[row].Line)
		return line, string(messages[line-1])
	})
	d.origins = d.AppendLines(d.origins[:0])
	for i := range d.origins {
		d.origins[i]--
	}
	return decoded, d.origins, nil
}

func (d *messageDecoder) scanTexts(messages [][]byte) {
	start := 0
	for i, end := range d.ends {
		if cells := d.grid.AddRow(start); messages[i] == nil {
			d.grid.DropRow()
		} else if len(cells) > 0 {
			cells[0] = grid.Cell{Start: int32(start), End: int32(end - 1), Kind: grid.Bare}
		}
		start = end
	}
}

// oneLine returns JSON without its line breaks. What is invalid stays so.
func oneLine(text []byte) []byte {
	var compact bytes.Buffer
	if json.Compact(&compact, text) == nil {
		return compact.Bytes()
	}
	return bytes.ReplaceAll(text, []byte("\n"), []byte("\r"))
}

// textOutput writes a row as a line without its line break. Without rows, it writes the one column as it is.
type textOutput struct{ rows encode.Rows }

func newTextOutput(name Name, columns []types.Field, opts *options.Set) (message.Output, error) {
	switch name {
	case JSON:
		return textOutput{encode.JSON(columns)}, nil
	case Text:
		return textOutput{}, (&Format{columns: columns}).checkColumns(Text)
	}
	return textOutput{encode.CSV(columns, messageDelimiter(name, opts), false)}, nil
}

func (o textOutput) NewMessageEncoder(_ context.Context, zone *time.Location) (message.Encoder, error) {
	return &textEncoder{textOutput: o, zone: zone}, nil
}

type textEncoder struct {
	textOutput
	zone    *time.Location
	columns []encode.Column
}

func (e *textEncoder) Reset(batch vector.Batch) { e.columns = encode.Columns(e.columns, batch, e.zone) }

func (e *textEncoder) AppendMessage(dst []byte, row int) ([]byte, error) {
	if e.rows == nil {
		return e.columns[0].AppendText(dst, row, ""), nil
	}
	dst = e.rows.AppendRow(dst, e.columns, row)
	return dst[:len(dst)-1], nil
}
