package ir

import (
	"context"
	"encoding/json"

	"github.com/millrace-sql/millrace/sql/builtin"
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

// NewLibrary makes the Library of an instance, which prints with log.
type NewLibrary func(log func(line string)) Library

type program struct {
	*sandbox.Module
	definition *guest.Definition
	imports    map[string]hostImport
	newLibrary NewLibrary
}

// Load turns what Emit returned for def, in this process or an earlier one, into machine code.
// newLibrary is nil for a language that has none.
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
	var instance *abi.Instance
	var library Library
	if p.newLibrary != nil {
		library = p.newLibrary(func(line string) { instance.Sandbox().Print(line) })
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
	instance, err := abi.NewInstance(ctx, abi.Config{Module: p.Module, Definition: p.definition, Host: host, Imports: imports, OpaqueNested: true})
	if err != nil {
		return nil, err
	}
	return instance, nil
}
