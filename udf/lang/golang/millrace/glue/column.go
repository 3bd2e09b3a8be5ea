package glue

import (
	"math"
	"unsafe"
)

// Generated code names these, as a body may have declared any predeclared name anew.
type (
	// Int is what an integer result is widened to.
	Int = int64
	// Float is what a floating-point result is widened to.
	Float = float64
	// Row is the index of a row.
	Row = uint32
	// Bool is the result of a yield function.
	Bool = bool
	// Error is an error that is yielded.
	Error = error
)

// Frame is the start of a call's frame.
type Frame struct {
	Row, Rows uint32
	result    addresses
}

type addresses struct{ nulls, cells uint32 }

func pointer(address uint32) unsafe.Pointer { return unsafe.Add(nil, address) }

func (a *addresses) column(i int) Column {
	a = (*addresses)(unsafe.Add(unsafe.Pointer(a), 8*i))
	return Column{nulls: pointer(a.nulls), cells: pointer(a.cells)}
}

// Result returns the column of results.
func (f *Frame) Result() Column { return f.result.column(0) }

// Arg returns the column of argument i.
func (f *Frame) Arg(i int) Column { return f.result.column(1 + i) }

// Column is an argument or a result, for every row of a frame or every step of a sheet.
type Column struct{ nulls, cells unsafe.Pointer }

func (c Column) cell(row uint32, size uintptr) unsafe.Pointer {
	return unsafe.Add(c.cells, uintptr(row)*size)
}

// IsNull reports whether a row is NULL.
func (c Column) IsNull(row uint32) bool { return *(*bool)(unsafe.Add(c.nulls, row)) }

// Bool reads a BOOLEAN.
func (c Column) Bool(row uint32) bool { return *(*bool)(c.cell(row, 1)) }

// Int16 reads a SMALLINT.
func (c Column) Int16(row uint32) int16 { return *(*int16)(c.cell(row, 2)) }

// Int32 reads an INTEGER.
func (c Column) Int32(row uint32) int32 { return *(*int32)(c.cell(row, 4)) }

// Int64 reads a BIGINT.
func (c Column) Int64(row uint32) int64 { return *(*int64)(c.cell(row, 8)) }

// Float32 reads a REAL.
func (c Column) Float32(row uint32) float32 { return *(*float32)(c.cell(row, 4)) }

// Float64 reads a DOUBLE PRECISION.
func (c Column) Float64(row uint32) float64 { return *(*float64)(c.cell(row, 8)) }

// Text reads a TEXT. It is a copy, since a body may keep it.
func (c Column) Text(row uint32) string { return string(c.bytes(row)) }

func (c Column) bytes(row uint32) []byte {
	cell := (*[2]uint32)(c.cell(row, 8))
	return unsafe.Slice((*byte)(pointer(cell[0])), cell[1])
}

// SetNull gives NULL.
func (c Column) SetNull(row uint32) { *(*bool)(unsafe.Add(c.nulls, row)) = true }

// SetBool gives a BOOLEAN.
func (c Column) SetBool(row uint32, v bool) { *(*bool)(c.cell(row, 1)) = v }

// SetInt16 gives a SMALLINT.
func (c Column) SetInt16(row uint32, v int64) {
	if v != int64(int16(v)) {
		panic(overflow("smallint"))
	}
	*(*int16)(c.cell(row, 2)) = int16(v)
}

// SetInt32 gives an INTEGER.
func (c Column) SetInt32(row uint32, v int64) {
	if v != int64(int32(v)) {
		panic(overflow("integer"))
	}
	*(*int32)(c.cell(row, 4)) = int32(v)
}

// SetInt64 gives a BIGINT.
func (c Column) SetInt64(row uint32, v int64) { *(*int64)(c.cell(row, 8)) = v }

// SetFloat32 gives a REAL.
func (c Column) SetFloat32(row uint32, v float64) { *(*float32)(c.cell(row, 4)) = narrow(v) }

func narrow(v float64) float32 {
	f := float32(v)
	if f == 0 && v != 0 || math.IsInf(float64(f), 0) && !math.IsInf(v, 0) {
		panic(overflow("real"))
	}
	return f
}

// SetFloat64 gives a DOUBLE PRECISION.
func (c Column) SetFloat64(row uint32, v float64) { *(*float64)(c.cell(row, 8)) = v }

// SetText gives a TEXT. The host knows which row and which column are meant.
func (Column) SetText(_ uint32, v string) {
	if hostResult(unsafe.Pointer(unsafe.StringData(v)), uint32(len(v))) != 0 {
		leave()
	}
}

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
