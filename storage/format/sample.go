package format

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/internal/delimited"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
	"github.com/millrace-sql/millrace/storage/format/internal/infer"
	"github.com/millrace-sql/millrace/storage/format/message"
)

const (
	// textColumn names the one column of the format text.
	textColumn = "line"
	// maxInferredColumns is the most that a relation can have.
	maxInferredColumns = 10_000
	sampleBlockBytes   = 256 << 10
)

// Sample infers columns from streams, messages and files that describe themselves. It unites them by name.
type Sample struct {
	format  Format
	values  *grid.Converter
	json    infer.JSON
	rows    infer.Object
	settled map[string]string
	// byPosition says that some input does not name its columns.
	byPosition bool
	// fault is that of the first row that could not be read.
	fault error
}

// NewSample returns an empty sample of input that is written as the options of f say.
func (f *Format) NewSample() *Sample {
	values := f.converter(nil, time.UTC)
	return &Sample{format: *f, values: &values, json: infer.JSON{Converter: &values}, settled: map[string]string{}}
}

// IsEmpty reports that no column has been seen.
func (s *Sample) IsEmpty() bool { return s.rows.Len() == 0 }

// AddFields adds the columns of a file that describes itself.
func (s *Sample) AddFields(fields []types.Field) { s.rows.AddFields(fields) }

// CanLack reports that no input has the column, and that none would have to.
func (s *Sample) CanLack(name string) bool { return !s.IsEmpty() && !s.byPosition && !s.rows.Has(name) }

// AddCell adds one value of a column, as CSV spells it.
func (s *Sample) AddCell(column, text string) { s.rows.Member(column).Add(s.values.CellTraits(text)) }

// Settle adds an option to the inference.
func (s *Sample) Settle(option, value string) { s.settled[option] = value }

// AddStream adds the rows within the first limit bytes of a stream, and at least one.
// A last row without its line break counts only in a stream that is no longer than that.
func (s *Sample) AddStream(name Name, r io.Reader, limit int64) error {
	in := sampleInput{reader: r, step: int(min(limit, sampleBlockBytes)) + 1} // one more shows whether it ends there
	var rows sampleReader
	for rows.layout == nil && !in.ended {
		err := in.more(name)
		if err == nil {
			rows, err = s.begin(name, in.data, in.ended)
		}
		if err != nil || name == Text {
			return err
		}
	}
	layout := rows.layout
	if layout == nil {
		return nil
	}
	in.drop(layout.Start)
	line, hasRows := layout.StartLines, false
	for {
		block := Block{Layout: layout, Data: in.data[:layout.Cut(in.data)]}
		size := len(block.Data)
		if size == 0 && in.ended && (in.offset+int64(len(in.data)) <= limit || !hasRows) {
			block.Data, block.Last = in.data, true
		}
		if len(block.Data) > 0 {
			block.Data = slices.Clip(block.Data) // the decoder may change spare capacity
			decoded := rows.decoder.Decode(block)
			if err := rows.add(decoded, line); err != nil {
				return err
			}
			line, hasRows = line+decoded.Lines, hasRows || decoded.Batch.Len+len(decoded.Unreadable) > 0
		}
		if in.drop(size); in.ended && size == 0 || !in.ended && hasRows && in.offset+int64(len(in.data)) > limit {
			return nil
		}
		if err := in.more(name); err != nil {
			return err
		}
	}
}

// begin returns a reader whose layout is nil as in Format.Begin.
func (s *Sample) begin(name Name, head []byte, final bool) (r sampleReader, err error) {
	r.Sample = s
	texts, wanted := s.format, []int(nil)
	switch name {
	case Text:
		s.addText()
	case JSON:
	default:
		table, err := s.sniff(name, head, final)
		if table == nil {
			return r, err
		}
		texts.inferred, texts.delimiter, texts.header = &options.Inferred{Shown: func() options.Shown { return options.NamedValues }}, table.Delimiter, table.HasHeader
		s.rows.Begin()
		for i, name := range table.Names {
			texts.columns, wanted = append(texts.columns, types.Field{Name: name, Type: types.Text}), append(wanted, i)
			r.cells = append(r.cells, s.rows.Member(name))
		}
		if err := s.checkWidth(); err != nil {
			return r, err
		}
	}
	r.decoder = texts.NewDecoder(wanted, time.UTC)
	r.layout, err = texts.Begin(name, head, final)
	return r, err
}

// sniff finds the table in the head of a stream of CSV, and notes the options that it settles.
func (s *Sample) sniff(name Name, head []byte, final bool) (*delimited.Table, error) {
	f := &s.format
	text, layout, err := f.preamble(name, head, final)
	if layout == nil {
		return nil, err
	}
	sniffer := delimited.Sniffer{Search: f.search(name, layout.newline), Traits: s.values.CellTraits}
	if f.headerStated {
		sniffer.HasHeader = &f.header
	}
	table, err := sniffer.Sniff(text[layout.Start:], final)
	if table == nil {
		return nil, err
	}
	// The first stream decides for all, as the option would.
	if f.header, f.headerStated = table.HasHeader, true; !table.HasHeader {
		s.settled["header"], s.byPosition = "false", true
	}
	// Otherwise the names in the header tell the delimiter.
	if !table.HasHeader || len(table.Names) == 1 && s.IsEmpty() {
		s.settled["delimiter"] = string(table.Delimiter)
	} else {
		delete(s.settled, "delimiter")
	}
	return table, nil
}

func (s *Sample) addText() {
	s.byPosition = true
	s.AddFields([]types.Field{{Name: textColumn, Type: types.Text}})
}

// sampleInput is the part of a stream that has been read and not yet used.
type sampleInput struct {
	reader io.Reader
	step   int
	data   []byte
	offset int64 // of data
	ended  bool
}

func (in *sampleInput) drop(n int) {
	in.data, in.offset = slices.Delete(in.data, 0, n), in.offset+int64(n)
}

// more reads a step, or more if what is left over suggests a long row.
func (in *sampleInput) more(name Name) error {
	if in.ended {
		return nil
	}
	if len(in.data) > MaxRowBytes {
		return RowTooLong(name)
	}
	had, size := len(in.data), max(in.step, min(3*len(in.data), MaxRowBytes+2-len(in.data)), 1)
	in.data = slices.Grow(in.data, size)[:had+size]
	n, err := io.ReadFull(in.reader, in.data[had:])
	in.data = in.data[:had+n]
	// A reader's own account of a premature end is a fault.
	if _, isFault := errors.AsType[*sqlerr.Error](err); !isFault && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		in.ended, err = true, nil
	}
	return err
}

// sampleReader adds the rows of one stream.
type sampleReader struct {
	*Sample
	layout  *Layout
	decoder *Decoder
	// cells has the value of each column of CSV.
	cells []*infer.Value
}

func (r sampleReader) add(decoded connector.Decoded, linesBefore int) error {
	if len(decoded.Unreadable) > 0 && r.fault == nil {
		first := decoded.Unreadable[0]
		r.fault = first.Err.Within("line %d", linesBefore+first.Line)
	}
	for slot, value := range r.cells {
		for cell := range r.decoder.converter.Cells(slot) {
			if value.IsText() {
				break
			}
			value.Add(r.values.CellTraits(cell))
		}
	}
	for row := 0; r.cells == nil && row < decoded.Batch.Len; row++ {
		line, text := decoded.Locate(row)
		if err := r.json.AddRow(&r.rows, text); err != nil {
			return sqlerr.From(err).Within("line %d", linesBefore+line)
		}
		if r.rows.Len() > maxInferredColumns {
			break
		}
	}
	return r.checkWidth()
}

func (s *Sample) checkWidth() error {
	if s.rows.Len() <= maxInferredColumns {
		return nil
	}
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "the input has more than the limit of %d columns", maxInferredColumns).
		WithHint("Declare those that you need with CREATE SOURCE.")
}

// Fault returns why there are no columns, if that is because no row could be read.
func (s *Sample) Fault() error {
	if s.IsEmpty() {
		return s.fault
	}
	return nil
}

// Inference ends the sample.
func (s *Sample) Inference() (connector.Inference, error) {
	var orders infer.Orders
	columns := s.rows.Fields(&orders)
	if order := orders.Settled(); order != "" {
		s.settled["date_order"] = order
	}
	return connector.Inference{Columns: columns, Options: s.settled}, s.Fault()
}

// InferMessages returns the columns of messages in a format of text.
func InferMessages(input message.Input, messages [][]byte) (connector.Inference, error) {
	f, isText := input.(*Format)
	if !isText || f.name != JSON && f.name != Text {
		return connector.Inference{}, sqlerr.New(sqlerr.InvalidObjectDefinition, "messages in this format do not name their columns").
			WithHint("Declare them, as in CREATE SOURCE name (id BIGINT, ...) WITH (...).")
	}
	s := f.NewSample()
	if f.name == Text {
		s.addText()
		return s.Inference()
	}
	decoded, _, err := f.NewMessageDecoder(nil, time.UTC).DecodeMessages(context.Background(), messages)
	if err == nil {
		err = sampleReader{Sample: s}.add(decoded, 0)
	}
	if err != nil {
		return connector.Inference{}, err
	}
	return s.Inference()
}
