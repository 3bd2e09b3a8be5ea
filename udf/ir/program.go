package ir

import (
	"context"
	"encoding/binary"
	"encoding/json"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// Library is the run-time support of a language, for one instance.
type Library interface {
	// Func returns one of its functions, for arguments of the given types. That
	// may fail with a *guest.Failure, to name a line other than the call's.
	Func(name string, args []types.Type) (builtin.RowFunc, error)
	// Catch reports whether a failure inside a Block that Catches lets the row go on.
	Catch(*guest.Failure) bool
}

// Pure is a Library whose functions call no user function, and so need no environment of their own.
type Pure interface{ IsPure() }

// Services is what a Library may use.
type Services struct {
	// Host prints within the sandbox's limits on output.
	guest.Host
	MemoryBytes uint64
	// Row returns the place of the current row among those of the call.
	Row func() int
	// Lasting returns the memory that has the constants and the arguments, which does not change during a row.
	Lasting func() []byte
}

// NewLibrary makes the Library of an instance.
type NewLibrary func(Services) Library

// tableLibrary adds YieldFunc to a Library.
type tableLibrary struct {
	Library
	yield builtin.RowFunc
}

func (l tableLibrary) Func(name string, args []types.Type) (builtin.RowFunc, error) {
	if name == YieldFunc {
		return l.yield, nil
	}
	return l.Library.Func(name, args)
}

// instance implements guest.Instance and guest.RowInstance.
type instance struct {
	*abi.Instance
	*abi.RowCaller
	library Library
}

// LibraryOf returns the library of an instance of a scalar function that Load gave.
func LibraryOf(in guest.Instance) Library { return in.(*instance).library }

type program struct {
	*sandbox.Module
	definition *guest.Definition
	imports    map[string]hostImport
	newLibrary NewLibrary
}

// Load turns what Emit returned for def, in this process or an earlier one, into machine code.
func Load(ctx context.Context, runtime *sandbox.Runtime, def *guest.Definition, artifact []byte, newLibrary NewLibrary) (guest.Program, error) {
	imports, err := readImports(artifact)
	if err != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the artifact is not a compiled function: %w", err)
	}
	module, err := runtime.Compile(ctx, artifact, wasm.Options{})
	if err != nil {
		return nil, err
	}
	return &program{Module: module, definition: def, imports: imports, newLibrary: newLibrary}, nil
}

func readImports(artifact []byte) (map[string]hostImport, error) {
	module, err := wasm.Decode(artifact)
	if err != nil {
		return nil, err
	}
	imports := map[string]hostImport{}
	for _, each := range module.Imports {
		if each.Module != hostModule || each.Name == deliverImport {
			continue
		}
		var imported hostImport
		if err := json.Unmarshal([]byte(each.Name), &imported); err != nil {
			return nil, err
		}
		imports[each.Name] = imported
	}
	return imports, nil
}

func (p *program) Instantiate(ctx context.Context, host guest.Host) (guest.Instance, error) {
	in, definition := new(instance), *p.definition
	services := Services{Host: host, MemoryBytes: definition.Limits.MemoryBytes}
	services.Log = func(line string) { in.Sandbox().Print(line) }
	services.Row = func() int { return in.Row() }
	services.Lasting = func() []byte {
		memory := in.Sandbox().Memory()
		return memory[:binary.LittleEndian.Uint64(memory[scratchStart:])]
	}
	var started guest.Instance = in
	library := p.newLibrary(services)
	if definition.Kind == expr.TableFunction {
		table := &tableInstance{instance: in, outputs: definition.Outputs()}
		started, library, definition.Result = table, tableLibrary{library, table.yield}, TableResult
	}
	space := new(scratch)
	imports := map[sandbox.ImportName]abi.Import{{Module: hostModule, Name: deliverImport}: space.deliver}
	for name, imported := range p.imports {
		call := &hostCall{
			env: host.Env, memoryLimit: p.definition.Limits.MemoryBytes, scratch: space,
			hasHigh: hasHigh(imported.Result), final: imported.Final, library: library, guarded: imported.Guarded,
		}
		if err := call.link(imported, host); err != nil {
			return nil, err
		}
		imports[sandbox.ImportName{Module: hostModule, Name: name}] = call.run
	}
	running, err := abi.NewInstance(ctx, abi.Config{Module: p.Module, Definition: &definition, Host: host, Imports: imports, OpaqueNested: true, Start: start})
	if err != nil {
		return nil, err
	}
	*in = instance{running, abi.NewRowCaller(running), library}
	return started, nil
}

// Kinds gives a language that compiles to this package its part of guest.Versatile.
type Kinds struct{}

// Supports implements guest.Versatile.
func (Kinds) Supports(kind expr.FunctionKind) bool { return kind == expr.TableFunction }

// Retracts implements guest.Versatile.
func (Kinds) Retracts(*guest.Definition, []byte) bool { return false }
