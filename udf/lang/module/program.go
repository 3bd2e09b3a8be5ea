package module

import (
	"context"
	"maps"

	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// Options are what a language adds to its modules.
type Options struct {
	wasm.Options
	// Imports are the language's own host functions. They serve every instance, so they keep no state.
	Imports map[sandbox.ImportName]abi.Import
	// NewImports, if set, gives each instance further ones, which may.
	NewImports func() map[sandbox.ImportName]abi.Import
	// Env is the language's own part of the environment.
	Env map[string]string
}

func (o Options) imports() map[sandbox.ImportName]abi.Import {
	if o.NewImports == nil {
		return o.Imports
	}
	all := o.NewImports()
	maps.Copy(all, o.Imports)
	return all
}

// program implements guest.Program. Its instances implement the interfaces of every kind of function.
type program struct {
	*sandbox.Module
	def     *guest.Definition
	options Options
}

// Load turns a module that has passed Check into machine code.
func Load(ctx context.Context, runtime *sandbox.Runtime, def *guest.Definition, binary []byte, options Options) (guest.Program, error) {
	compiled, err := runtime.Compile(ctx, binary, options.Options)
	if err != nil {
		return nil, err
	}
	return &program{Module: compiled, def: def, options: options}, nil
}

func (p *program) Instantiate(ctx context.Context, host guest.Host) (guest.Instance, error) {
	in, err := abi.NewInstance(ctx, abi.Config{Module: p.Module, Definition: p.def, Host: host, Imports: p.options.imports(), Env: p.options.Env})
	if err != nil {
		return nil, err
	}
	return in, nil
}
