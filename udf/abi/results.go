package abi

import (
	"bytes"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// ReadCell returns the value of type t whose cell is at address, checking that it
// is one. TEXT, BYTEA and JSONB are the exception: their bytes are unchecked,
// and point into the instance's memory.
func ReadCell(box *sandbox.Instance, t types.Type, address uint32) (types.Datum, error) {
	cell, err := box.Read(address, CellSize(t))
	if err != nil {
		return types.Null, err
	}
	switch t.Layout() {
	case types.LayoutBytes:
		value, err := box.Read(le.Uint32(cell), le.Uint32(cell[4:]))
		return types.NewString(vector.View(value)), err
	case types.LayoutNumeric:
		value, err := readNumeric(box, cell)
		return types.NewNumeric(value), err
	default:
		return readFixed(t, cell)
	}
}

// readFixed reads a cell that holds its whole value.
func readFixed(t types.Type, cell []byte) (types.Datum, error) {
	switch t.Layout() {
	case types.LayoutBool:
		return types.NewBool(cell[0] != 0), nil
	case types.LayoutInt16:
		return types.NewInt(int64(int16(le.Uint16(cell)))), nil
	case types.LayoutInt32:
		return checkRange(t, int64(int32(le.Uint32(cell))))
	case types.LayoutFloat32:
		return types.NewFloat(float64(math.Float32frombits(le.Uint32(cell)))), nil
	case types.LayoutInterval:
		return types.Datum{Hi: le.Uint64(cell), Lo: le.Uint64(cell[8:])}, nil
	default:
		return checkRange(t, int64(le.Uint64(cell)))
	}
}

func readNumeric(box *sandbox.Instance, cell []byte) (numeric.Value, error) {
	if length := le.Uint32(cell[NumericLength:]); length > 0 {
		text, err := box.Read(le.Uint32(cell), length)
		if err != nil {
			return numeric.Value{}, err
		}
		return numeric.Parse(string(text))
	}
	scale := le.Uint32(cell[NumericScale:])
	if scale > numeric.MaxScale {
		return numeric.Value{}, violation("a numeric has the scale %d", int32(scale))
	}
	return numeric.Value{Coef: int64(le.Uint64(cell)), Scale: int32(scale)}, nil
}

func checkRange(t types.Type, n int64) (d types.Datum, err error) {
	switch {
	case t.Kind == types.KindDate && datetime.IsFiniteDate(int32(n)):
		_, err = datetime.CheckDate(n)
	case t.IsTimestamp() && datetime.IsFinite(n):
		_, err = datetime.CheckTimestamp(n)
	case t.Kind == types.KindTime && (n < 0 || n > datetime.Day):
		err = sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
	}
	return types.NewInt(n), err
}

// parseResult reads what a guest gives to the result import. The value may point into it.
func parseResult(t types.Type, value []byte, zone *time.Location) (types.Datum, error) {
	text := vector.View(value)
	switch {
	case t.IsNested():
		return readNested(t, value)
	case t.Kind == types.KindBytea:
		return types.NewString(text), nil
	}
	if err := checkText(text); err != nil || t == types.Text {
		return types.NewString(text), err
	}
	// The copy keeps guest memory out of an error's message.
	return textform.Parse(t, strings.Clone(text), zone)
}

func checkText(text string) error {
	if !utf8.ValidString(text) {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8" in the result`)
	}
	if strings.IndexByte(text, 0) >= 0 {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8" in the result: 0x00`)
	}
	return nil
}

// results gathers the finished rows of one batch.
type results struct {
	typ       types.Type
	capacity  int
	isTrusted bool
	builder   *vector.Builder // made for the first row that is added singly
	whole     *vector.Vector  // set instead when one frame held everything
	rows      int
	heapBytes int
}

func (r *results) add(d types.Datum) error {
	if r.heapBytes += len(d.Bytes); r.heapBytes > vector.MaxHeapBytes {
		return vector.ErrTooLarge
	}
	if r.builder == nil {
		r.builder = vector.NewBuilder(r.typ, r.capacity)
	}
	r.builder.AppendDatum(d)
	r.rows++
	return nil
}

// collect takes the results that f has in memory, up to its given row. It stops at an invalid one.
func (r *results) collect(box *sandbox.Instance, f *frame, upTo int) error {
	nulls := box.Memory()[f.resultNulls:][:upTo]
	if r.rows == 0 && upTo == r.capacity {
		if r.whole = wholeColumn(r.typ, box.Memory()[f.resultAt:], nulls); r.isTrusted && r.typ.Layout() == types.LayoutBytes {
			r.whole = gatherBytes(r.typ, box.Memory(), f.resultAt, nulls)
		}
		if r.whole != nil {
			r.rows = upTo
		}
	}
	for row := r.rows - f.from; row < upTo; row++ {
		value, err := types.Null, error(nil)
		switch {
		case nulls[row] != 0:
		case r.typ.Layout() == types.LayoutBytes && !r.isTrusted:
			err = violation("a row has no result")
		default:
			value, err = ReadCell(box, r.typ, f.resultAt+uint32(row)*CellSize(r.typ))
		}
		if err == nil {
			err = r.add(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// wholeColumn copies a column in one piece, or returns nil if its type has invalid cells to look for.
func wholeColumn(t types.Type, cells, nulls []byte) *vector.Vector {
	switch t.Kind {
	case types.KindSmallInt:
		return copyColumn[int16](t, cells, nulls)
	case types.KindInteger, types.KindReal:
		return copyColumn[int32](t, cells, nulls)
	case types.KindBigInt, types.KindDouble:
		return copyColumn[int64](t, cells, nulls)
	case types.KindBoolean:
		bools := make([]bool, len(nulls))
		for i := range bools {
			bools[i] = cells[i] != 0
		}
		return vector.OfBools(len(bools), vector.Pack(bools), validity(nulls))
	}
	return nil
}

// gatherBytes copies what the cells at an address point to, or returns nil if that is too much for one column.
func gatherBytes(t types.Type, memory []byte, address uint32, nulls []byte) *vector.Vector {
	cells, size := memory[address:], 0
	for row := range nulls {
		size += int(le.Uint32(cells[8*row+4:]))
	}
	if size > vector.MaxHeapBytes {
		return nil
	}
	values := vector.Strings{Offsets: make([]int32, len(nulls)+1), Heap: make([]byte, 0, size)}
	for row := range nulls {
		values.Heap = append(values.Heap, memory[le.Uint32(cells[8*row:]):][:le.Uint32(cells[8*row+4:])]...)
		values.Offsets[row+1] = int32(len(values.Heap))
	}
	return vector.OfStrings(t, values, validity(nulls))
}

func copyColumn[T vector.Fixed](t types.Type, cells, nulls []byte) *vector.Vector {
	values := make([]T, len(nulls))
	copy(bytesOf(values), cells)
	return vector.Of(t, values, validity(nulls))
}

func validity(nulls []byte) (valid vector.Validity) {
	if bytes.Count(nulls, []byte{0}) == len(nulls) {
		return nil
	}
	for row, flag := range nulls {
		if flag != 0 {
			valid.SetNull(row, len(nulls))
		}
	}
	return valid
}

func (r *results) finish() *vector.Vector {
	switch {
	case r.whole != nil:
		return r.whole
	case r.builder != nil:
		return r.builder.Finish()
	}
	return vector.NewBuilder(r.typ, 0).Finish()
}
