package ir

import (
	"context"
	"encoding/binary"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// lineExport returns the address at which a module keeps the line of the loop that it was last in.
// One without loops lacks it. A limit stops a module from outside, so no call names the line.
const lineExport = "millrace_line_v1"

// defineLine adds lineExport, and returns what that does.
func (e *emitter) defineLine() uint32 {
	address := e.statics.add(0)
	f := e.newFunction(wasm.FuncType{Results: []wasm.ValType{wasm.I32}})
	f.I32(int32(address))
	e.module.ExportFunc(lineExport, f.finish())
	return address
}

// markLine stores the line of a loop.
func (f *function) markLine(line int) {
	f.I32(0).I32(int32(line)).Mem(wasm.I32Store, f.lineAddress())
}

// entry is an abi.Entry that gives a line to what stops the module.
type entry struct {
	box           *sandbox.Instance
	reserve, call *sandbox.Func
	lineAddress   uint64
}

func start(ctx context.Context, box *sandbox.Instance) (_ abi.Entry, err error) {
	e := &entry{box: box, reserve: box.Func(abi.ReserveExport), call: box.Func(abi.CallExport)}
	if line := box.Func(lineExport); line.Exists() {
		e.lineAddress, err = line.Call(ctx)
	}
	return e, err
}

func (e *entry) Reserve(ctx context.Context, size uint32) (uint32, error) {
	address, err := e.reserve.Call(ctx, uint64(size))
	return uint32(address), err
}

func (e *entry) Call(ctx context.Context, frame uint32) error {
	_, err := e.call.Call(ctx, uint64(frame))
	if err == nil || e.lineAddress == 0 {
		return err
	}
	return &guest.Failure{Err: sqlerr.From(err), Line: int(binary.LittleEndian.Uint32(e.box.Memory()[uint32(e.lineAddress):]))}
}
