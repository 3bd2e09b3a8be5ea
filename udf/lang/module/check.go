package module

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

const (
	wasiModule       = "wasi_snapshot_preview1"
	initializeExport = "_initialize"
)

// exportTypes and importTypes hold signatures as describe writes them.
var (
	exportTypes = map[string]string{abi.ReserveExport: "(i32) -> (i32)", abi.CallExport: "(i32) -> ()", initializeExport: "() -> ()"}
	importTypes = map[string]string{
		abi.ResultImport:   "(i32, i32) -> (i32)",
		abi.FailImport:     "(i32, i32, i32) -> ()",
		abi.SecretImport:   "(i32, i32) -> (i32)",
		abi.ReadFileImport: "(i32, i32) -> (i32)",
		abi.HTTPImport:     "(i32, i32, i32) -> (i32)",
		abi.ReplyImport:    "(i32) -> ()",
	}
)

// Check reports what keeps a module from serving as def: its form, its exports, its imports, or
// the start of an instance. The error is placed in the user's statement.
func Check(ctx context.Context, runtime *sandbox.Runtime, def *guest.Definition, binary []byte, options Options) error {
	err := inspect(binary, options)
	if err == nil {
		err = try(ctx, runtime, def, binary, options)
	}
	switch {
	case ctx.Err() != nil:
		return sqlerr.From(ctx.Err())
	case err != nil:
		return guest.Locate(err, def)
	}
	return nil
}

func try(ctx context.Context, runtime *sandbox.Runtime, def *guest.Definition, binary []byte, options Options) error {
	p, err := Load(ctx, runtime, def, binary, options)
	if err != nil {
		return err
	}
	trial, err := p.Instantiate(ctx, guest.Host{Env: &builtin.Env{Context: ctx, Zone: time.UTC}})
	if err != nil {
		_ = p.Close() // the first failure is the one to report
		return err
	}
	return errors.Join(trial.Close(), p.Close())
}

func invalid(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidFunctionDefinition, format, args...)
}

func inspect(binary []byte, options Options) error {
	m, err := wasm.Decode(binary)
	switch {
	case bytes.HasPrefix(binary, []byte("\x00asm\x0d")):
		return invalid("the body is a WebAssembly component, not a module").WithHint("Build it for wasm32-wasip1 or wasm32-unknown-unknown.")
	case err != nil && bytes.Contains(binary, []byte("(module")):
		return invalid("the body is in WebAssembly's text format").WithHint("Assemble it first, such as with wat2wasm.")
	case err != nil:
		return invalid("invalid WebAssembly module: %w", err)
	case len(m.Memories) != 1:
		return invalid("the module must define one memory, not %d", len(m.Memories))
	}
	if err := checkExports(m); err != nil {
		return err
	}
	for _, imported := range m.Imports {
		if err := checkImport(imported, m.Types[imported.Type], options); err != nil {
			return err
		}
	}
	return checkLimits(m)
}

func checkExports(m *wasm.Module) error {
	found := map[string]bool{}
	for _, e := range m.Exports {
		found[e.Name] = true
		want, known := exportTypes[e.Name]
		if !known {
			continue
		}
		defined := int(e.Index) - len(m.Imports)
		if e.Kind != wasm.KindFunc || defined < 0 || defined >= len(m.Funcs) {
			return invalid("the export %s is not a function that the module defines", e.Name)
		}
		if got := describe(m.Types[m.Funcs[defined].Type]); got != want {
			return invalid("the export %s has the type %s, but must have %s", e.Name, got, want)
		}
	}
	for _, name := range []string{abi.CallExport, abi.ReserveExport} {
		if !found[name] {
			return missingExport(m, name)
		}
	}
	if found["_start"] && !found[initializeExport] && slices.ContainsFunc(m.Imports, isExit) {
		return invalid("the module is a WASI command, whose runtime starts only with its main function").
			WithHint("Build it as a reactor: -buildmode=c-shared in Go, -mexec-model=reactor in Clang, or a cdylib in Rust.")
	}
	return nil
}

func isExit(i wasm.Import) bool { return i.Module == wasiModule && i.Name == "proc_exit" }

func missingExport(m *wasm.Module, name string) error {
	stem := strings.TrimSuffix(name, strconv.Itoa(abi.Version))
	for _, e := range m.Exports {
		if version, ok := strings.CutPrefix(e.Name, stem); ok {
			return invalid("the module follows version %s of the ABI, but this build has version %d", abi.Message([]byte(version)), abi.Version).
				WithHint("Build it to export %s and %s.", abi.ReserveExport, abi.CallExport)
		}
	}
	return invalid("the module does not export the function %s", name).
		WithHint("Export it with the type %s. The manual's page wasm.md says what it must do.", exportTypes[name])
}

// checkImport leaves WASI to the sandbox, which knows its functions.
func checkImport(imported wasm.Import, t wasm.FuncType, options Options) error {
	if imported.Module == wasiModule || options.imports()[sandbox.ImportName{Module: imported.Module, Name: imported.Name}] != nil {
		return nil
	}
	want, known := importTypes[imported.Name]
	name := abi.Message([]byte(imported.Module + "." + imported.Name))
	if imported.Module != abi.ImportModule || !known {
		return invalid("the module imports %s, which does not exist", name).
			WithHint("A module can import from %s, and these from %s: %s.",
				wasiModule, abi.ImportModule, strings.Join(slices.Sorted(maps.Keys(importTypes)), ", "))
	}
	if got := describe(t); got != want {
		return invalid("the import %s has the type %s, but must have %s", name, got, want)
	}
	return nil
}

func describe(t wasm.FuncType) string { return list(t.Params) + " -> " + list(t.Results) }

func list(values []wasm.ValType) string {
	known := map[wasm.ValType]string{wasm.I32: "i32", wasm.I64: "i64", wasm.F32: "f32", wasm.F64: "f64"}
	names := make([]string, len(values))
	for i, v := range values {
		if names[i] = known[v]; names[i] == "" {
			names[i] = "a reference or a vector"
		}
	}
	return abi.Message([]byte("(" + strings.Join(names, ", ") + ")"))
}
