package golang

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/module"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// importModule has the imports of stored artifacts, so they never change. Other imports would be in another module.
const importModule = "millrace:go1"

// divertLastWords turns to the host the uses of WASI with which Go's runtime reports its own end.
// Each Go declaration has an import to itself, so package os keeps the real ones.
func divertLastWords(m *wasm.Module) error {
	var missing error
	body := func(function string) *wasm.Code {
		index, err := m.FuncNamed(function)
		if err != nil {
			missing = sqlerr.New(sqlerr.FeatureNotSupported, "this version of Go is not supported: %w", err)
			return new(wasm.Code)
		}
		return &m.Funcs[int(index)-len(m.Imports)].Body
	}
	divert := func(function, name string) (imported uint32) {
		for r := wasm.NewReader(*body(function)); r.Next(); {
			if r.Op == wasm.Call && int(r.Index) < len(m.Imports) {
				imported = r.Index
				m.Imports[imported].Module, m.Imports[imported].Name = importModule, name
			}
		}
		return imported
	}
	divert("runtime.fd_write", "print")
	// After a report, a library's runtime traps where a program's would exit.
	*body("runtime.abort") = *new(wasm.Code).I32(2).Call(divert("runtime.exit", "exit")).Op(wasm.Unreachable)
	return missing
}

func options(def *guest.Definition) module.Options {
	return module.Options{Imports: func() map[sandbox.ImportName]abi.Import {
		words := &lastWords{}
		return map[sandbox.ImportName]abi.Import{
			{Module: importModule, Name: "fail"}:     importFail,
			{Module: importModule, Name: "mismatch"}: func(in *abi.Instance, stack []uint64) error { return mismatch(in, stack, def) },
			{Module: importModule, Name: "print"}:    words.print,
			{Module: importModule, Name: "exit"}:     words.exit,
		}
	}}
}

func readText(in *abi.Instance, stack []uint64) (string, error) {
	raw, err := in.Sandbox().Read(uint32(stack[0]), uint32(stack[1]))
	return abi.Message(raw), err
}

// rowCodes are the SQLSTATEs that a guest may give a row.
var rowCodes = []sqlerr.Code{
	sqlerr.NumericValueOutOfRange, sqlerr.NullValueNotAllowed, sqlerr.DatetimeFieldOverflow, sqlerr.InvalidParameterValue, sqlerr.DatatypeMismatch,
}

func importFail(in *abi.Instance, stack []uint64) error {
	code, err := readText(in, stack)
	if err != nil {
		return err
	}
	message, err := readText(in, stack[2:])
	problem := raised(message)
	if slices.Contains(rowCodes, sqlerr.Code(code)) {
		problem = sqlerr.New(sqlerr.Code(code), "%s", message)
	}
	in.Fail(&guest.Failure{Err: problem, Line: int(int32(stack[4]))})
	return err
}

// These match what packages net and os say of a network and of files that a function has not been granted.
var (
	socketError = lazyPattern(`\b(dial|listen) (tcp|udp|unix|ip)|\blookup \S+ on `)
	fileError   = lazyPattern(`: (Bad file number|Operation not permitted|Permission denied|Read-only file system|Not implemented on wasip1)`)
)

// raised returns the error of a body's own message.
func raised(message string) *sqlerr.Error {
	switch {
	case strings.HasPrefix(message, "panic: runtime error: makeslice: "):
		// Go reports in this way a size that is beyond all that 32-bit addresses reach.
		return sqlerr.New(sqlerr.OutOfMemory, "%s (the size is negative, or more than a function's memory can be)", message)
	case socketError().MatchString(message):
		message += " (a function has no sockets; the allow_http option grants hosts to net/http's default transport)"
	case fileError().MatchString(message):
		message += " (a function can only read files, and only within its allow_read option)"
	}
	return sqlerr.New(sqlerr.ExternalRoutineException, "%s", message)
}

func mismatch(in *abi.Instance, stack []uint64, def *guest.Definition) error {
	message, err := readText(in, stack)
	if err != nil {
		return err
	}
	return withExpectation(sqlerr.New(sqlerr.InvalidFunctionDefinition, "%s", strings.ReplaceAll(message, "main.", "")), def)
}

// maxReportBytes holds the frames that the runtime prints of a deep stack.
const maxReportBytes = 64 << 10

// lastWords takes what an instance's runtime prints: the lines of println, and the report of a crash.
type lastWords struct {
	text []byte
	// crashed says that text is a report, which may hold arguments and so stays out of the log.
	crashed bool
}

// reportStarts are the first writes of the runtime's reports.
var reportStarts = []string{"panic: ", "fatal error: ", "runtime: goroutine stack exceeds ", "runtime: out of memory: cannot allocate "}

// print is WASI's fd_write, of one buffer.
func (w *lastWords) print(in *abi.Instance, stack []uint64) error {
	box := in.Sandbox()
	vector, err := box.Read(uint32(stack[1]), 8)
	if err != nil {
		return err
	}
	piece, err := box.Read(binary.LittleEndian.Uint32(vector), binary.LittleEndian.Uint32(vector[4:]))
	if err != nil {
		return err
	}
	written, err := box.Read(uint32(stack[3]), 4)
	copy(written, vector[4:])
	stack[0] = 0
	if !w.crashed && slices.Contains(reportStarts, string(piece[:min(len(piece), 64)])) {
		w.text, w.crashed = nil, true
	}
	w.text = append(w.text, piece[:min(len(piece), maxReportBytes-len(w.text))]...)
	if !w.crashed && bytes.HasSuffix(piece, []byte("\n")) {
		box.Print(strings.TrimSuffix(string(w.text), "\n"))
		w.text = w.text[:0]
	}
	return err
}

var (
	reportCause = lazyPattern(`(?m)^(panic|fatal error): .*`)
	reportLine  = lazyPattern(`(?m)^\t\./` + regexp.QuoteMeta(bodyFile) + `:(\d+)`)
)

// exit is WASI's proc_exit.
func (w *lastWords) exit(_ *abi.Instance, stack []uint64) error {
	report, crashed := w.text, w.crashed
	*w = lastWords{} // for the instance that takes this one's place
	if !crashed {
		return sqlerr.New(sqlerr.ExternalRoutineException, "the function called exit(%d)", int32(stack[0]))
	}
	failure := &guest.Failure{}
	if match := reportLine().FindSubmatch(report); match != nil {
		failure.Line, _ = strconv.Atoi(string(match[1]))
	}
	switch cause := strings.Replace(abi.Message(reportCause().Find(report)), " [recovered, repanicked]", "", 1); cause {
	case "fatal error: stack overflow":
		failure.Err = sqlerr.New(sqlerr.StatementTooComplex, "stack depth limit exceeded").WithHint("Look for recursion that does not end.")
	case "fatal error: out of memory":
		failure.Err = sqlerr.New(sqlerr.OutOfMemory, "out of memory").WithHint("Use less memory.")
	default:
		failure.Err = raised(cause)
	}
	return failure
}
