// Package abi is the one way in which columns enter and leave a module, and
// implements guest.Instance on top of it.
//
// # A call
//
// A module exports its memory and two functions, whose names carry the Version:
//
//	millrace_reserve_v1(size i32) -> address i32
//	millrace_call_v1(frame i32)
//
// The first returns size bytes, aligned to 8, which replace those that it
// returned before. The host writes a frame there and calls the second. A frame
// starts with little-endian uint32s:
//
//	0        row: the row being computed. The host writes 0.
//	4        rows: how many there are
//	8, 12    the addresses of the result's null flags and cells
//	16+8i..  the same two addresses for argument i
//
// The result's null flags follow at once, so the frame's own address can be
// worked out from its contents. A null flag is a byte, 1 for NULL. The result's
// flags and cells start as zeros.
//
// The guest takes the rows in order. It stores each one's index in row before
// working on it, and stores rows there at the end. So however a call ends, the
// host knows which results are finished and which row failed, and it can apply
// the time limit to each row. A large batch may be split over several calls.
//
// # Cells
//
//	BOOLEAN                  a byte, 0 or 1
//	integers, floats         their own size
//	DATE                     i32, days since 1970
//	TIME, TIMESTAMP[TZ]      i64, microseconds since midnight, or since 1970
//	INTERVAL                 i32 months, i32 days, i64 microseconds
//	TEXT, BYTEA, JSONB       u32 address, u32 length
//	array, struct, map       u32 address, u32 length of a nested value
//	NUMERIC                  i64 coefficient, i32 scale, u32 length
//
// A NUMERIC whose length is not 0 is too wide for that, or not finite. The low
// half of its coefficient is then the address of its text form.
//
// # Nested values
//
// A struct is its fields. An array is a u32 count and the elements. A map is a u32
// count, and a key and a value for each entry. Each of those parts is the byte 1 for
// NULL, or the byte 0 and then, without padding:
//
//	array, struct, map              the nested value
//	TEXT, BYTEA, JSONB, NUMERIC     u32 length, and the bytes or the text form
//	any other type                  its cell
//
// # Results
//
// A guest gives a row's result by setting its null flag, by writing its cell, or by calling
//
//	millrace.result(address i32, length i32) -> failed i32
//
// with the bytes of a BYTEA, a nested value, or the text form of any other type. The host
// checks and copies these at once, so the guest may reuse their memory. TEXT, BYTEA, JSONB
// and nested results are given only in that way. To fail a row, a guest traps, or calls
//
//	millrace.fail(address i32, length i32, line i32)
//
// with a message. It must return after that, as it must when result says failed.
// A guest that returns keeps its state; one that traps is replaced.
//
// A language's own imports can do the same through Instance.SetResult and Instance.Fail.
//
// # Grants
//
// Through WASI, each directory of allow_read is at its own absolute path, and each secret is
// an environment variable. With or without WASI, a guest can call
//
//	millrace.secret(name i32, length i32) -> n i32
//	millrace.read_file(path i32, length i32) -> n i32
//	millrace.http(request i32, length i32, follow_redirects i32) -> n i32
//
// A request is a whole HTTP/1.1 message with an absolute URL in its first line. Its answer is
// a whole response with a Content-Length. An answer of n bytes is then ready, or if n is
// negative, a message of -n bytes that says why there is none. Either is copied once by
//
//	millrace.reply(address i32)
//
// # Table functions
//
// Each row of a table function's frame is a call, and row is the one to go on with.
// In place of the result's cells, the frame has the address of a sheet, which starts with uint32s:
//
//	0        step: the step being taken. The host writes 0.
//	4        steps: how many to take at most. The host may lower it during the call.
//	8        column: which one the next use of result is for
//	12       suspended: 1 if the call at row has begun and is to be resumed
//	16       the address of a byte for each step, which the guest sets to 1 if that ends a call
//	24+8i..  the addresses of the null flags and the cells of column i
//
// A step yields a row, whose values are given as results are, or ends a call and sets
// every null flag. The guest counts in step as a scalar function does in row, and
// returns when it is out of steps or of calls. The host then calls it on the same
// frame with a cleared sheet, until the calls have ended.
//
// # Aggregates
//
// Each row of an aggregate's frame is a step of a guest.Fold, with the arguments that
// FoldArguments lists. A state lasts from one frame to the next, until its step with End.
package abi

import (
	"context"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// Version changes with anything that the package comment describes.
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
