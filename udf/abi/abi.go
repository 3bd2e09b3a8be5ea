// Package abi is the one way in which columns enter and leave a module, and
// implements guest.Instance on top of it.
//
// The host writes a batch of rows into the guest's memory as a frame, and the guest
// loops over them. It keeps the current row's index in the frame, so however a call
// ends, the host knows which results are finished and which row failed, and it can
// apply the time limit to each row. A table function also gets a sheet, which takes
// the rows that it yields. For an aggregate, each row of a frame is a step of a guest.Fold.
//
// Every guest has the imports that give a result, fail a row, and reach what the function
// is granted. A language's own can do the same through Instance.SetResult and Instance.Fail.
//
// docs/wasm.md defines the convention to the byte.
package abi

import (
	"context"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// Version changes with anything that docs/wasm.md defines.
const Version = 1

// The names of a module's exports and imports.
const (
	ReserveExport = "millrace_reserve_v1"
	CallExport    = "millrace_call_v1"

	ImportModule = "millrace"
	ResultImport = "result"
	FailImport   = "fail"
)

// Offsets in a frame.
const (
	FrameRow         = 0
	FrameRows        = 4
	FrameResultNulls = 8
	FrameResultCells = 12
)

// FrameArgNulls returns where a frame has the address of argument i's null flags.
func FrameArgNulls(i int) uint32 { return uint32(16 + 8*i) }

// FrameArgCells returns where a frame has the address of argument i's cells.
func FrameArgCells(i int) uint32 { return FrameArgNulls(i) + 4 }

// Entry is the way into a running guest. An interpreter that lacks the two
// exports provides their equivalents through it.
type Entry interface {
	Reserve(ctx context.Context, size uint32) (address uint32, err error)
	Call(ctx context.Context, frame uint32) error
}

type exports struct{ reserve, call *sandbox.Func }

func (e exports) Reserve(ctx context.Context, size uint32) (uint32, error) {
	address, err := e.reserve.Call(ctx, uint64(size))
	return uint32(address), err
}

func (e exports) Call(ctx context.Context, frame uint32) error {
	_, err := e.call.Call(ctx, uint64(frame))
	return err
}

// StartExports is the default of Config.Start.
func StartExports(_ context.Context, box *sandbox.Instance) (Entry, error) {
	return exports{reserve: box.Func(ReserveExport), call: box.Func(CallExport)}, nil
}

func violation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ExternalRoutineException, format, args...).Within("the module broke the calling convention")
}
