package module

import (
	"context"

	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// Options are what a language adds to its modules.
type Options struct {
	wasm.Options
	// Imports, unless it is nil, gives each instance the language's own host functions.
	Imports func() map[sandbox.ImportName]abi.Import
}

func (o Options) imports() map[sandbox.ImportName]abi.Import {
	if o.Imports == nil {
		return nil
	}
	return o.Imports()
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
	in, err := abi.NewInstance(ctx, abi.Config{Module: p.Module, Definition: p.def, Host: host, Imports: p.options.imports()})
	if err != nil {
		return nil, err
	}
	return in, nil
}
