package module

import (
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// Compiling one function cannot be interrupted, so these bound what it may cost.
const (
	maxFunctionBytes = 2 << 20
	maxLocals        = 50_000
	maxTypeValues    = 1000
	// maxTracking bounds the values that a function has, times the places where its paths part or meet.
	maxTracking = 1 << 24
	maxPlaces   = 50_000
)

func checkLimits(m *wasm.Module) error {
	tooLarge := func(format string, args ...any) error {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, format, args...).WithHint("Build the module with optimization, or split the function.")
	}
	widest := 0
	for i, t := range m.Types {
		if max(len(t.Params), len(t.Results)) > maxTypeValues {
			return tooLarge("type %d of the module has more than %d parameters or results", i, maxTypeValues)
		}
		widest = max(widest, len(t.Params)+len(t.Results))
	}
	for i, f := range m.Funcs {
		index := len(m.Imports) + i
		if len(f.Body) > maxFunctionBytes || len(f.Locals) > maxLocals {
			return tooLarge("function %d of the module has more than %d MB of code or %d locals", index, maxFunctionBytes>>20, maxLocals)
		}
		if places := placesIn(f.Body); places > maxPlaces || places*(len(f.Locals)+len(m.Globals)+widest) > maxTracking {
			return tooLarge("function %d of the module has too many locals and branches to be compiled", index)
		}
	}
	return nil
}

// placesIn counts the blocks and the branches of a body.
func placesIn(body wasm.Code) (places int) {
	for r := wasm.NewReader(body); r.Next(); {
		switch r.Op {
		case wasm.Block, wasm.Loop, wasm.If, wasm.BrIf:
			places++
		case wasm.BrTable:
			places += len(r.Bytes())
		}
	}
	return places
}
