package grid

import (
	"bytes"
	"math"
	"time"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/internal/bytemask"
)

// Dialect is what conversion must know of the format that was scanned.
type Dialect struct {
	// Unescape appends the text of an Escaped cell.
	Unescape func(dst, escaped []byte) ([]byte, error)
	// IsJSON says that cells are JSON values. Otherwise a column that is not text reads NA and its kin as NULL.
	IsJSON bool
	// KeepsWords, unless it is nil, reports whether it does not in a column of type t.
	KeepsWords func(t types.Type) bool
}

// Converter turns the cells of grids into vectors. It belongs to one goroutine.
//
// The common types have a loop that knows only their usual spelling, and hands any other cell to datum.
type Converter struct {
	Columns   []types.Field
	Zone      *time.Location
	EpochUnit EpochUnit
	Spelling  Spelling
	Guesses   Guesses

	grid      *Grid
	dialect   Dialect
	unescaped []byte
	json      textform.JSONReader
	plans     []plan // of the nested columns, by slot
	packed    []byte
	inner     *Converter
}

// Convert returns a row for each of g's. It adds to g.Faults, whose rows have unspecified values.
func (c *Converter) Convert(g *Grid, dialect Dialect) vector.Batch {
	c.grid, c.dialect = g, dialect
	if c.Spelling.Null != "" && !dialect.IsJSON {
		g.clearCells(c.Spelling.Null)
	}
	batch := vector.Batch{Len: len(g.Rows), Columns: make([]*vector.Vector, len(c.Columns))}
	for slot := range c.Columns {
		c.beginColumn(slot)
		batch.Columns[slot] = c.column(slot)
		c.checkColumn(slot)
	}
	return batch
}

func (c *Converter) column(slot int) *vector.Vector {
	t := c.Columns[slot].Type
	format, _ := c.Spelling.formatOf(t)
	switch t {
	case types.SmallInt:
		return integers[int16](c, slot, 1)
	case types.Integer:
		return integers[int32](c, slot, 1)
	case types.BigInt:
		return integers[int64](c, slot, 1)
	case types.Double:
		return c.doubles(slot)
	case types.Boolean:
		return c.booleans(slot)
	case types.Date:
		if format == nil {
			return parsed(c, slot, isoDate, func(d types.Datum) int32 { return int32(d.Int()) })
		}
	case types.Timestamp, types.TimestampTZ:
		if factor := c.EpochUnit.micros(); factor > 0 {
			return integers[int64](c, slot, factor)
		} else if format == nil {
			return parsed(c, slot, c.timestampParser(t), types.Datum.Int)
		}
	case types.Text:
		if v := c.texts(slot); v != nil {
			return v
		}
	}
	if t.IsNested() && c.dialect.IsJSON {
		return c.nestedColumn(slot)
	}
	b := vector.NewBuilder(t, len(c.grid.Rows))
	for row := range c.grid.Rows {
		if n, ok := c.usualNumeric(t, row, slot); ok {
			b.AppendNumeric(n)
		} else {
			b.AppendDatum(c.datum(row, slot))
		}
	}
	return b.Finish()
}

// usualNumeric reads a plain number, if t is NUMERIC.
func (c *Converter) usualNumeric(t types.Type, row, slot int) (n numeric.Value, ok bool) {
	if t.Kind != types.KindNumeric {
		return n, false
	}
	cell := c.grid.cells[row*c.grid.width+slot]
	if n.Coef, n.Scale, ok = plainDecimal(c.grid.text(cell), c.pointOf(cell)); !ok || !t.Constrained {
		return n, ok
	}
	n, err := n.Constrain(t.Precision, t.Scale)
	return n, err == nil
}

// pointOf returns the decimal separator in a cell. A JSON number has a point whatever the options say.
func (c *Converter) pointOf(cell Cell) byte {
	if c.Spelling.decimalComma && (!c.dialect.IsJSON || cell.Kind != Bare) {
		return ','
	}
	return '.'
}

func (c *Converter) doubles(slot int) *vector.Vector {
	g := c.grid
	values := make([]float64, len(g.Rows))
	var valid vector.Validity
	for row := range values {
		cell := g.cells[row*g.width+slot]
		if value, ok := usualDouble(g.text(cell), c.pointOf(cell)); ok {
			values[row] = value
		} else if d := c.datum(row, slot); d.Null {
			valid.SetNull(row, len(values))
		} else {
			values[row] = d.Float()
		}
	}
	return vector.Of(types.Double, values, valid)
}

func (c *Converter) booleans(slot int) *vector.Vector {
	g := c.grid
	values := make([]bool, len(g.Rows))
	var valid vector.Validity
	for row := range values {
		switch g.text(g.cells[row*g.width+slot]) {
		case "true", "t":
			values[row] = true
		case "false", "f":
		default:
			if d := c.datum(row, slot); d.Null {
				valid.SetNull(row, len(values))
			} else {
				values[row] = d.Bool()
			}
		}
	}
	return vector.OfBools(len(values), vector.Pack(values), valid)
}

func isoDate(text string) (int32, bool) {
	if len(text) != len(time.DateOnly) || text[len("2006")] != '-' {
		return 0, false
	}
	date, err := datetime.Strict.ParseDate(text, nil)
	return date, err == nil
}

// integers reads whole numbers, and multiplies those in plain digits by factor.
func integers[T int16 | int32 | int64](c *Converter, slot int, factor int64) *vector.Vector {
	g, t := c.grid, c.Columns[slot].Type
	limit := int64(math.MaxInt64)
	if t.IsTimestamp() {
		limit = maxPlainEpoch / factor
	}
	values := make([]T, len(g.Rows))
	var valid vector.Validity
	data, cells, width := g.Data[:len(g.Data)+Padding], g.cells, g.width
	row := 0
	if factor == 1 && t != types.SmallInt {
		if wide, ok := any(values).([]int64); ok && bytemask.HasAVX2 {
			row = shortIntegersAVX2(wide, data, cells[min(slot, len(cells)):], width)
		}
		row += shortIntegers(values[row:], data, cells[min(row*width+slot, len(cells)):], width)
	}
	for ; row < len(values); row++ {
		cell := &cells[row*width+slot]
		n, ok := plainDigits(data[cell.Start:], int(cell.End-cell.Start))
		if ok && n <= limit && int64(T(n)) == n {
			values[row] = T(n * factor)
		} else if n, _, ok := plainDecimal(g.text(*cell), 0); ok && int64(T(n)) == n && !t.IsTimestamp() {
			values[row] = T(n)
		} else if d := c.datum(row, slot); d.Null {
			valid.SetNull(row, len(values))
		} else {
			values[row] = T(d.Int())
		}
	}
	return vector.Of(t, values, valid)
}

// shortIntegers reads every width-th cell for as long as they are up to eight digits, and returns how many those were.
// Without any call, the loop keeps all that it needs in registers.
func shortIntegers[T int16 | int32 | int64](values []T, data []byte, cells []Cell, width int) int {
	for row := range values {
		cell := &cells[row*width]
		size := int(cell.End - cell.Start)
		word := firstDigits(data[cell.Start:cell.Start+8], size)
		if uint(size-1) >= 8 || !areDigits(word) {
			return row
		}
		values[row] = T(eightDigits(word))
	}
	return len(values)
}

func parsed[T vector.Fixed](c *Converter, slot int, usual func(string) (T, bool), fromDatum func(types.Datum) T) *vector.Vector {
	g := c.grid
	values := make([]T, len(g.Rows))
	var valid vector.Validity
	for row := range values {
		if value, ok := usual(g.text(g.cells[row*g.width+slot])); ok {
			values[row] = value
		} else if d := c.datum(row, slot); d.Null {
			valid.SetNull(row, len(values))
		} else {
			values[row] = fromDatum(d)
		}
	}
	return vector.Of(c.Columns[slot].Type, values, valid)
}

func (c *Converter) timestampParser(t types.Type) func(string) (int64, bool) {
	var recent datetime.RecentDate
	return func(text string) (ts int64, ok bool) {
		if len(text) < len(time.DateOnly) || text[len("2006")] != '-' {
			return 0, false
		}
		if t == types.Timestamp {
			if ts, ok = recent.Parse(text); ok {
				return ts, true
			}
		}
		var err error
		if t == types.Timestamp {
			ts, err = datetime.Strict.ParseTimestamp(text, c.Zone)
		} else {
			ts, err = datetime.Strict.ParseTimestampTZ(text, c.Zone)
		}
		return ts, err == nil
	}
}

// texts copies a column and then checks all of its bytes at once. It returns nil if any value is bad.
func (c *Converter) texts(slot int) *vector.Vector {
	const shortText = 16 // copied as a whole, without a call; within Padding
	g, size := c.grid, shortText
	data, cells, width := g.Data[:len(g.Data)+Padding], g.cells, g.width
	for i := slot; i < len(cells); i += width {
		size += int(cells[i].End - cells[i].Start)
	}
	offsets, heap, end := make([]int32, len(g.Rows)+1), make([]byte, size), 0
	var valid vector.Validity
	for row := range g.Rows {
		switch cell := &cells[row*width+slot]; {
		case cell.Kind == Null:
			valid.SetNull(row, len(g.Rows))
		case !utf8.RuneStart(data[cell.Start]): // it could complete the value before it
			return nil
		case cell.Kind == Escaped:
			longer, err := c.dialect.Unescape(heap[:end], data[cell.Start:cell.End])
			if err != nil {
				return nil
			}
			end = len(longer)
		case cell.End-cell.Start <= shortText:
			text := [shortText]byte(data[cell.Start:])
			*(*[shortText]byte)(heap[end:]) = text
			end += int(cell.End - cell.Start)
		default:
			end += copy(heap[end:], data[cell.Start:cell.End])
		}
		offsets[row+1] = int32(end)
	}
	if heap = heap[:end]; !utf8.Valid(heap) || bytes.IndexByte(heap, 0) >= 0 {
		return nil
	}
	return vector.OfStrings(types.Text, vector.Strings{Offsets: offsets, Heap: heap}, valid)
}
