package format

import (
	"bytes"
	"slices"
	"sort"
	"time"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/internal/delimited"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
	"github.com/millrace-sql/millrace/storage/format/internal/jsonl"
)

// Spare is the capacity past its length that saves a Block's data from being copied.
const Spare = 1 + grid.Padding

// Block is a run of whole rows. The last one may lack its line break.
type Block struct {
	Layout *Layout
	// Data, and its spare capacity, are the decoder's to change until its next call.
	Data []byte
	// LinesBefore counts lines that belong to the block but precede Data, such as a header.
	LinesBefore int
	// Last says that Data is what Cut left over at the end of the stream.
	Last bool
}

// Decoder turns blocks into batches. It belongs to one goroutine.
type Decoder struct {
	json      *jsonl.Scanner
	csv       *delimited.Scanner
	converter grid.Converter
	grid      grid.Grid
	wanted    []int
	layout    *Layout
	text      []byte  // of a block that is not UTF-8
	kept      []int32 // the grid's row for each row of the batch, when some are left out
}

// NewDecoder returns a decoder of the wanted columns, which are distinct indexes of the declared ones.
// Zone is the time zone of a TIMESTAMPTZ that names none.
func (f *Format) NewDecoder(wanted []int, zone *time.Location) *Decoder {
	columns := make([]types.Field, len(wanted))
	for i, column := range wanted {
		columns[i] = f.columns[column]
	}
	return f.holdToSample(&Decoder{
		wanted:    wanted,
		json:      jsonl.NewScanner(f.columnNames(), wanted),
		csv:       delimited.NewScanner(len(f.columns), wanted),
		converter: f.converter(columns, zone),
	})
}

// Decode reads the rows of block, and lists those that it cannot read.
func (d *Decoder) Decode(block Block) connector.Decoded {
	d.layout = block.Layout
	data := block.Data
	if d.layout.charset.Encoding != nil {
		d.text = slices.Grow(d.layout.charset.appendUTF8(d.text[:0], data), Spare)
		data = d.text
	}
	if data = slices.Grow(data, Spare); d.layout.style == jsonl.Lines && len(data) > 0 && data[len(data)-1] != d.layout.newline {
		data = append(data, d.layout.newline)
	}
	if d.layout.shape == nil && d.layout.copied == nil && d.layout.newline == '\r' {
		for i, c := range data {
			if c == '\r' {
				data[i] = '\n'
			}
		}
	}
	d.grid.Reset(data, len(d.converter.Columns), block.LinesBefore)
	switch {
	case d.layout.copied != nil:
		return d.decodeCopied(d.layout.copied)
	case d.layout.style != jsonl.Lines:
		d.json.ScanObjects(&d.grid, d.layout.style, block.Last)
	case d.layout.name == JSON:
		d.json.Scan(&d.grid)
	case d.layout.name == Text:
		scanText(&d.grid)
	default:
		d.csv.Scan(&d.grid, d.layout.shape)
	}
	return d.convert(d.layout, d.locate)
}

// convert reads the cells that were scanned. Locate is given rows of the grid.
func (d *Decoder) convert(layout *Layout, locate func(row int) (int, string)) connector.Decoded {
	dialect := grid.Dialect{Unescape: jsonl.Unescape, IsJSON: layout.name == JSON}
	if layout.shape != nil {
		dialect.Unescape = layout.shape.Unescape
	}
	return d.convertAs(dialect, locate)
}

func (d *Decoder) convertAs(dialect grid.Dialect, locate func(row int) (int, string)) connector.Decoded {
	decoded := connector.Decoded{Batch: d.converter.Convert(&d.grid, dialect), Lines: d.grid.Lines, Locate: locate, LineOf: d.lineOf}
	if len(d.grid.Faults) > 0 {
		d.leaveOutFaults(&decoded)
	}
	return decoded
}

func (d *Decoder) lineOf(row int) int {
	if len(d.grid.Faults) > 0 {
		row = int(d.kept[row])
	}
	return int(d.grid.Rows[row].Line)
}

// AppendLines appends the line within its block (from 1) of each row of the last batch.
func (d *Decoder) AppendLines(lines []int32) []int32 {
	for row, place := range d.grid.Rows {
		if len(d.grid.Faults) == 0 || d.grid.Faults[row] == nil {
			lines = append(lines, place.Line)
		}
	}
	return lines
}

func scanText(g *grid.Grid) {
	for pos := 0; pos < len(g.Data); {
		next := pos + bytes.IndexByte(g.Data[pos:], '\n') + 1
		end := next - 1
		for end > pos && g.Data[end-1] == '\r' {
			end--
		}
		if cells := g.AddRow(pos); end == pos {
			g.DropRow()
		} else if len(cells) > 0 {
			cells[0] = grid.Cell{Start: int32(pos), End: int32(end), Kind: grid.Bare}
		}
		pos = next
	}
}

func (d *Decoder) leaveOutFaults(decoded *connector.Decoded) {
	d.kept = d.kept[:0]
	locate := decoded.Locate
	for row := range d.grid.Rows {
		err := d.grid.Faults[row]
		if err == nil {
			d.kept = append(d.kept, int32(row))
			continue
		}
		line, data := locate(row)
		decoded.Unreadable = append(decoded.Unreadable, connector.Unreadable{RowsBefore: len(d.kept), Line: line, Data: data, Err: err})
	}
	decoded.Batch = decoded.Batch.Take(d.kept)
	decoded.Locate = func(row int) (int, string) { return locate(int(d.kept[row])) }
}

// locate returns the line and the text of a row of the grid.
func (d *Decoder) locate(row int) (line int, data string) {
	place, end := d.grid.Rows[row], len(d.grid.Data)
	if len(d.grid.Ends) > 0 {
		return int(place.Line), string(d.grid.Data[place.Start:d.grid.Ends[row]])
	}
	if row+1 < len(d.grid.Rows) {
		end = int(d.grid.Rows[row+1].Start)
	}
	text := d.grid.Data[place.Start:end]
	// Blank rows may lie between this row and the next.
	if shape := d.layout.shape; shape != nil {
		text = text[:sort.Search(len(text), func(n int) bool { return shape.Cut(text[:n]) > 0 })]
	} else {
		text = text[:bytes.IndexByte(text, '\n')]
	}
	return int(place.Line), string(bytes.TrimRight(text, "\r\n"))
}
