package ir

import (
	"math/bits"
	"slices"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// cellAccess holds the instructions that move the cell of a one-word value.
var cellAccess = [...]struct{ load, store wasm.Opcode }{
	types.LayoutBool:    {wasm.I64Load8U, wasm.I64Store8},
	types.LayoutInt16:   {wasm.I64Load16S, wasm.I64Store16},
	types.LayoutInt32:   {wasm.I64Load32S, wasm.I64Store32},
	types.LayoutInt64:   {wasm.I64Load, wasm.I64Store},
	types.LayoutFloat32: {wasm.F32Load, wasm.F32Store},
	types.LayoutFloat64: {wasm.F64Load, wasm.F64Store},
}

// rowLoop is the function that runs a body for each row of a frame.
type rowLoop struct {
	*function
	fn  *Func
	row uint32
	// parsers read the NUMERIC arguments that a frame holds as text.
	parsers map[*Local]*Call
	// give hands the host a result that no cell can hold.
	give *Call
}

// frameParam is the loop's one parameter.
const frameParam = 0

// column holds the locals with the addresses of a column's null flags and cells.
type column struct{ nulls, cells uint32 }

// newRowLoop also returns the calls that the loop makes itself, for their imports to be declared.
func (e *emitter) newRowLoop(fn *Func) (*rowLoop, []Stmt) {
	r := &rowLoop{
		function: e.newFunction(wasm.FuncType{Params: []wasm.ValType{wasm.I32}}),
		fn:       fn,
		parsers:  map[*Local]*Call{},
		give:     &Call{Dst: fn.Result, Args: []Value{fn.Result}},
	}
	var calls []Stmt
	for _, param := range fn.Params {
		if param.Typ.Kind == types.KindNumeric {
			parse, _, _ := builtin.Cast(types.Text, types.Numeric)
			r.parsers[param] = &Call{Dst: param, Callee: Callee{Name: parse.ID()}, Args: []Value{&Local{Typ: types.Text}}}
			calls = append(calls, r.parsers[param])
		}
	}
	if hasBytes(fn.Result.Typ) {
		e.final[r.give] = true
		calls = append(calls, r.give)
	}
	if fn.Result.Typ.Layout() == types.LayoutBytes {
		r.markFinal(fn.Body, true, map[*Block]bool{})
	}
	return r, calls
}

// markFinal finds the host calls whose result is the row's, which saves each a
// copy and a second trip to the host. isLast says that nothing runs after list.
func (r *rowLoop) markFinal(list []Stmt, isLast bool, lastBlocks map[*Block]bool) {
	for _, s := range slices.Backward(list) {
		switch s := s.(type) {
		case *Break:
			isLast = lastBlocks[s.Block]
			continue
		case *Block:
			lastBlocks[s] = isLast
			r.markFinal(s.Body, isLast, lastBlocks)
		case *Loop:
			r.markFinal(s.Body, false, lastBlocks)
		case *If:
			r.markFinal(s.Then, isLast, lastBlocks)
		case *Call:
			write, _ := instructionsFor(s)
			r.final[s] = isLast && s.Dst == r.fn.Result && write == nil
		}
		isLast = false
	}
}

// define writes the loop, and returns its index.
func (r *rowLoop) define() uint32 {
	r.row = r.declare(wasm.I32)
	rows, result := r.field(abi.FrameRows), column{r.field(abi.FrameResultNulls), r.field(abi.FrameResultCells)}
	args := make([]column, len(r.fn.Params))
	for i := range args {
		args[i] = column{r.field(abi.FrameArgNulls(i)), r.field(abi.FrameArgCells(i))}
	}
	r.block(r.batchEnd, func() {
		r.LocalGet(rows).Op(wasm.I32Eqz)
		r.jumpIf(r.labels[r.batchEnd])
		r.within(wasm.Loop, func(again label) {
			if r.usesScratch {
				r.I32(0).I32(0).Mem(wasm.I64Load, scratchStart).Mem(wasm.I64Store, scratchEnd)
			}
			r.block(r.rowEnd, func() {
				for i, param := range r.fn.Params {
					r.load(param, args[i])
				}
				r.statements(r.fn.Body)
				r.store(r.fn.Result, result)
			})
			r.LocalGet(frameParam).LocalGet(r.row).I32(1).Op(wasm.I32Add).LocalTee(r.row).Mem(wasm.I32Store, abi.FrameRow)
			r.LocalGet(r.row).LocalGet(rows).Op(wasm.I32LtU)
			r.jumpIf(again)
		})
	})
	return r.finish()
}

// field returns a local that holds a field of the frame.
func (r *rowLoop) field(offset uint32) uint32 {
	r.LocalGet(frameParam).Mem(wasm.I32Load, offset)
	return r.save(wasm.I32)
}

// flag puts the address of the row's null flag on the stack.
func (r *rowLoop) flag(c column) *wasm.Code {
	return r.LocalGet(c.nulls).LocalGet(r.row).Op(wasm.I32Add)
}

// cell returns a local that holds the address of the row's cell.
func (r *rowLoop) cell(c column, t types.Type) uint32 {
	shift := bits.TrailingZeros32(abi.CellSize(t))
	r.LocalGet(r.row).I32(int32(shift)).Op(wasm.I32Shl).LocalGet(c.cells).Op(wasm.I32Add)
	return r.save(wasm.I32)
}

// cellOrder returns the words of a NUMERIC or an INTERVAL in the order of its cell.
func cellOrder(t types.Type) []word {
	if t.Kind == types.KindInterval {
		return []word{high, low}
	}
	return []word{low, high}
}

func (r *rowLoop) load(param *Local, from column) {
	r.flag(from).Mem(wasm.I64Load8U, 0)
	r.pop(param, null)
	cell := r.cell(from, param.Typ)
	switch layout := param.Typ.Layout(); layout {
	case types.LayoutBytes:
		r.LocalGet(cell).Mem(wasm.I64Load32U, 0)
		r.pop(param, low)
		r.LocalGet(cell).Mem(wasm.I64Load, 0).I64(-1 << lengthShift).Op(wasm.I64And)
		r.pop(param, high)
	case types.LayoutNumeric, types.LayoutInterval:
		for i, w := range cellOrder(param.Typ) {
			r.LocalGet(cell).Mem(wasm.I64Load, uint32(i)*wordBytes)
			r.pop(param, w)
		}
	default:
		r.LocalGet(cell).Mem(cellAccess[layout].load, 0)
		if layout == types.LayoutFloat32 {
			r.Op(wasm.F64PromoteF32)
		}
		r.pop(param, low)
	}
	if parse := r.parsers[param]; parse != nil {
		r.pushLength(param)
		r.within(wasm.If, func(label) {
			r.assign(parse.Args[0].(*Local), param)
			r.call(parse)
		})
	}
}

func (r *rowLoop) store(result *Local, to column) {
	layout := result.Typ.Layout()
	switch layout {
	case types.LayoutBytes:
		r.test(result, IsNotNull)
		r.within(wasm.If, func(label) {
			// A constant, or a part of an argument, outlasts the row.
			r.push(result, low).I32(0).Mem(wasm.I64Load, scratchStart).Op(wasm.I64GeU)
			r.within(wasm.If, func(label) { r.call(r.give) })
			r.LocalGet(r.cell(to, result.Typ))
			r.push(result, low)
			r.push(result, high).Op(wasm.I64Or).Mem(wasm.I64Store, 0)
		})
	case types.LayoutNumeric:
		r.push(result, high).I64(numeric.MaxScale).Op(wasm.I64GtU)
		r.within(wasm.If, func(label) { r.call(r.give) })
		fallthrough
	case types.LayoutInterval:
		cell := r.cell(to, result.Typ)
		for i, w := range cellOrder(result.Typ) {
			r.LocalGet(cell)
			r.push(result, w).Mem(wasm.I64Store, uint32(i)*wordBytes)
		}
	default:
		r.LocalGet(r.cell(to, result.Typ))
		r.push(result, low)
		if layout == types.LayoutFloat32 {
			r.Op(wasm.F32DemoteF64)
		}
		r.Mem(cellAccess[layout].store, 0)
	}
	r.test(result, IsNull)
	r.within(wasm.If, func(label) { r.flag(to).I32(1).Mem(wasm.I32Store8, 0) })
}
