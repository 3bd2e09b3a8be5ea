// Package glue is the guest's side of the calling convention, for the code that is generated around a Go body.
//
// That code takes plain arguments and results straight from a Column. For any other type it
// has a Reader or a Writer, which is matched with the SQL type once, as the instance starts.
//
// A row that fails tells the host, and then panics out to the exported function, which returns.
// So nothing on the way has an error to check.
package glue

import (
	"runtime"
	"runtime/debug"
	"unsafe"
)

// The SQLSTATEs of a row's failures.
const (
	codeRaised       = "38000"
	codeOutOfRange   = "22003"
	codeNull         = "22004"
	codeTimeRange    = "22008"
	codeInvalidValue = "22023"
	codeUnsavable    = "42804"
)

//go:wasmimport millrace result
func hostResult(address unsafe.Pointer, length uint32) (failed uint32)

//go:wasmimport millrace:go1 fail
func hostFail(code, message string, line uint32)

// hostMismatch fails the start of the instance, and does not return.
//
//go:wasmimport millrace:go1 mismatch
func hostMismatch(message string)

// hostHTTP returns the size of the reply to an HTTP request, which is negative for a message.
//
//go:wasmimport millrace http
func hostHTTP(request unsafe.Pointer, length, followRedirects uint32) int32

//go:wasmimport millrace reply
func hostReply(address unsafe.Pointer)

// Exchange sends a whole HTTP request, and returns the whole response or else the host's message.
func Exchange(request []byte) (reply []byte, ok bool) {
	size := hostHTTP(unsafe.Pointer(unsafe.SliceData(request)), uint32(len(request)), 0)
	reply = make([]byte, max(size, -size))
	hostReply(unsafe.Pointer(unsafe.SliceData(reply)))
	return reply, size >= 0
}

// Limit fits the runtime into the instance's memory. The collector works harder before that
// is used up, and a stack, which is copied as it doubles, overflows first.
func Limit(memoryBytes int64) struct{} {
	debug.SetMemoryLimit(memoryBytes / 4 * 3)
	debug.SetMaxStack(int(min(memoryBytes/8, 32<<20)))
	return struct{}{}
}

var (
	space []uint64
	frame *Frame
	// serve takes the rows of frame.
	serve func(f *Frame)
	// failed says that the host has been told of a failure since it last called.
	failed bool
)

// Serve sets the loop of a scalar function or an aggregate.
func Serve(loop func(f *Frame)) { serve = loop }

// Reserve is the export that gives the host room for a frame.
//
//go:wasmexport millrace_reserve_v1
func Reserve(size uint32) unsafe.Pointer {
	if words := int(size)/8 + 1; words > len(space) {
		space = nil // so that the collector can make room
		space = make([]uint64, words+words/8)
	}
	return unsafe.Pointer(&space[0])
}

// Call is the export that works through a frame.
//
//go:wasmexport millrace_call_v1
func Call(address unsafe.Pointer) {
	frame, failed = (*Frame)(address), false
	defer contain()
	serve(frame)
}

// leaving is the panic of a failure that the host knows of.
type leaving struct{}

// overflow is the panic of a result that is too large for the SQL type that it names.
// A panic, unlike a call, leaves the function that has it small enough to be inlined.
type overflow string

func refuse(code, message string) {
	hostFail(code, message, 0)
	leave()
}

func leave() {
	failed = true
	panic(leaving{})
}

// Check fails the row if the body has returned an error.
func Check(err error) {
	if err != nil {
		refuse(codeRaised, err.Error())
	}
}

// contain turns a panic into the failure of a row.
func contain() {
	switch value := recover().(type) {
	case nil, leaving:
		return
	case overflow:
		hostFail(codeOutOfRange, string(value)+" out of range", 0)
	case error:
		hostFail(codeRaised, "panic: "+value.Error(), bodyLine())
	case string:
		hostFail(codeRaised, "panic: "+value, bodyLine())
	default:
		panic(value) // the runtime can print it, and fmt would double the size of a small module
	}
	failed = true
}

// bodyLine returns the innermost line of the body that is on the stack, or 0.
func bodyLine() uint32 {
	callers := make([]uintptr, 256)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for {
		caller, more := frames.Next()
		if caller.File == "./body.go" {
			return uint32(caller.Line)
		}
		if !more {
			return 0
		}
	}
}
