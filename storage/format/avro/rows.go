package avro

import (
	"slices"
	"time"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
)

// rows gathers records of one schema, and gives some of their fields as columns. It belongs to one goroutine.
type rows struct {
	values
	isUnion bool
	// steps has those of each of the schema's records.
	steps   [][]step
	columns []column

	count int
	// cells has, row by row, the position in data of each column's value.
	cells []int32
	// records has the index of each row's record, if the schema is a union.
	records []int32
	faults  []container.Fault
}

type column struct {
	typ types.Type
	// node is the type of every value, or nil if that depends on the record.
	node *node
	// readers has one for each record that has the field.
	readers []reader
}

// newRows takes indexes of the schema's Fields.
func newRows(s *Schema, wanted []int) *rows {
	r := &rows{isUnion: s.isUnion, steps: make([][]step, len(s.records))}
	cellOf := map[string]int32{}
	for cell, i := range wanted {
		cellOf[s.columns[i].Name] = int32(cell)
		r.columns = append(r.columns, column{typ: s.columns[i].Type, readers: make([]reader, len(s.records))})
	}
	for i, record := range s.records {
		for _, f := range record.fields {
			step := stepOver(f.node)
			if cell, ok := cellOf[f.name]; ok {
				c := &r.columns[cell]
				if step.cell, c.readers[i] = cell, r.reader(step.node, c.typ); !s.isUnion {
					c.node = step.node
				}
			}
			r.steps[i] = append(r.steps[i], step)
		}
	}
	return r
}

func (r *rows) reset() { r.count, r.cells, r.records = 0, r.cells[:0], r.records[:0] }

// add scans so many records from pos, which must end where data does. Otherwise it adds none, and reports false.
// The data of one call must be the start of that of the next.
func (r *rows) add(data []byte, pos, count int) bool {
	width, cells, records, steps := len(r.columns), r.cells, r.records, r.steps
	for range count {
		if len(cells)+width > cap(cells) {
			cells = slices.Grow(cells, len(cells)+width)
		}
		row := cells[len(cells) : len(cells)+width]
		cells = cells[:len(cells)+width]
		var record int64
		if r.isUnion {
			if record, pos = readLong(data, pos); uint64(record) >= uint64(len(steps)) {
				return false
			}
			records = append(records, int32(record))
			for i := range row {
				row[i] = absent
			}
		}
		if pos = scan(steps[record], data, pos, row, 0); pos > len(data) {
			return false
		}
	}
	if pos != len(data) {
		return false
	}
	r.data, r.cells, r.records, r.count = data, cells, records, r.count+count
	return true
}

// End makes rows a container.Part that is in no file.
func (r *rows) End() container.Position { return container.Position{} }

// Decode returns the rows that have been added. It shares no memory with them.
func (r *rows) Decode() (vector.Batch, []container.Fault, error) {
	r.faults = nil
	batch := vector.Batch{Len: r.count, Columns: make([]*vector.Vector, len(r.columns))}
	for i := range r.columns {
		if batch.Columns[i] = r.usualColumn(i); batch.Columns[i] == nil {
			batch.Columns[i] = r.anyColumn(i)
		}
	}
	return batch, r.faults, nil
}

func (r *rows) anyColumn(i int) *vector.Vector {
	c := &r.columns[i]
	b, read := vector.NewBuilder(c.typ, r.count), c.readers[0]
	for row := range r.count {
		pos := r.cells[row*len(r.columns)+i]
		if pos == absent {
			b.AppendNull()
			continue
		}
		if r.isUnion {
			read = c.readers[r.records[row]]
		}
		d, _ := read(int(pos))
		if r.err != nil {
			r.faults = append(r.faults, container.Fault{Row: row, Column: i, Err: sqlerr.From(r.err)})
			d, r.err = types.Null, nil
		}
		b.AppendDatum(d)
	}
	return b.Finish()
}

// usualColumn has a tight loop for each common type. It returns nil for another, or if any value is unusual.
func (r *rows) usualColumn(i int) *vector.Vector {
	// Within so many microseconds of 1970, a timestamp needs no check of its range.
	const usualMicros = 6000 * 365 * datetime.Day
	switch n := r.columns[i].node; {
	case n == nil:
	case n.sql == types.BigInt:
		return integers[int64](r, i, 1, 1<<63-1)
	case n.sql == types.Integer:
		return integers[int32](r, i, 1, 1<<31-1)
	case n.sql == types.Date:
		return integers[int32](r, i, 1, usualMicros/datetime.Day)
	case n.sql.IsTimestamp() && n.unit >= int64(time.Microsecond):
		factor := n.unit / int64(time.Microsecond)
		return integers[int64](r, i, factor, usualMicros/factor)
	case n.kind == kindDouble:
		return r.doubles(i)
	case n.kind == kindString && n.logical == plain:
		return r.texts(i)
	}
	return nil
}

// integers reads numbers of at most the given magnitude, and multiplies them by factor.
func integers[T int32 | int64](r *rows, i int, factor, limit int64) *vector.Vector {
	data, cells, width, out := r.data, r.cells, len(r.columns), make([]T, r.count)
	var valid vector.Validity
	for row := range out {
		pos := cells[row*width+i]
		if pos == absent {
			valid.SetNull(row, len(out))
			continue
		}
		number, _ := readLong(data, int(pos))
		if number > limit || number < -limit {
			return nil
		}
		out[row] = T(number * factor)
	}
	return vector.Of(r.columns[i].typ, out, valid)
}

func (r *rows) doubles(i int) *vector.Vector {
	data, cells, width, out := r.data, r.cells, len(r.columns), make([]float64, r.count)
	var valid vector.Validity
	for row := range out {
		if pos := cells[row*width+i]; pos == absent {
			valid.SetNull(row, len(out))
		} else {
			out[row] = readDouble(data[pos:])
		}
	}
	return vector.Of(types.Double, out, valid)
}

// texts copies a column and then checks all of its bytes at once.
func (r *rows) texts(i int) *vector.Vector {
	const shortText = 16 // copied as a whole, without a call
	data, cells, width, offsets := r.data, r.cells, len(r.columns), make([]int32, r.count+1)
	var valid vector.Validity
	for row, size := 0, 0; row < r.count; row++ {
		if pos := cells[row*width+i]; pos == absent {
			valid.SetNull(row, r.count)
		} else if length := data[pos]; length < 0x80 {
			size += int(length >> 1)
		} else {
			content, _ := readBytes(data, int(pos))
			size += len(content)
		}
		offsets[row+1] = int32(size)
	}
	heap := make([]byte, offsets[r.count]+shortText)
	for row := range r.count {
		start, size, pos := offsets[row], offsets[row+1]-offsets[row], int(cells[row*width+i])
		if size == 0 {
			continue
		}
		if size <= shortText && data[pos] < 0x80 && pos+shortText < len(data) {
			*(*[shortText]byte)(heap[start:]) = [shortText]byte(data[pos+1:])
		} else {
			content, _ := readBytes(data, pos)
			copy(heap[start:], content)
		}
		if !utf8.RuneStart(heap[start]) { // it could complete the value before it
			return nil
		}
	}
	if heap = heap[:offsets[r.count]]; container.CheckText(vector.View(heap)) != nil {
		return nil
	}
	return vector.OfStrings(types.Text, vector.Strings{Offsets: offsets, Heap: heap}, valid)
}
