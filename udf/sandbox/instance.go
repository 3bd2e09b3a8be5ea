package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// ImportName identifies an imported function.
type ImportName struct{ Module, Name string }

// HostFunc implements an import, with whatever type the module declares for it.
// stack holds the parameters, of which an i32 is the low half, and takes the
// results. An error ends the call into the module, which returns it as it is.
type HostFunc func(in *Instance, stack []uint64) error

// Config is what one instance may use.
type Config struct {
	// MemoryBytes limits memory, apart from a stack that the rewriter added.
	// Growing past it ends the call, so a guest cannot catch that and carry on.
	MemoryBytes uint64
	// Timeout limits a call, or with WatchProgress, one step of it.
	Timeout time.Duration
	// Log receives the lines written to standard output and error. It may be nil.
	Log func(line string)
	// Mounts are the directories that the guest can read, by their paths in it. None can be written.
	Mounts map[string]fs.FS
	// Env is all of the guest's environment.
	Env map[string]string
	// Imports holds every function that the module imports, apart from WASI.
	Imports map[ImportName]HostFunc
}

// Instance is a module with its own memory. After a call has failed, the guest's
// state cannot be trusted: only Memory, Read and Close may be used.
type Instance struct {
	module  api.Module
	memory  *linearMemory
	imports []HostFunc
	env     map[string]string
	output  output
	call    callContext
	clock   clock
	// caller is the instance whose host function has made the current call, or nil.
	caller *Instance
}

// callContext leads host functions to their instance without a search of the context's values.
type callContext struct {
	context.Context
	instance *Instance
}

// abort carries an error out through the guest's frames, as a panic that wazero recovers.
type abort struct{ error }

// Instantiate returns a new instance, after running the module's start function
// and its _initialize export, if it has them and is no Interpreter. The caller closes it.
func (m *Module) Instantiate(ctx context.Context, config Config) (*Instance, error) {
	from, err := m.code.startingImage(ctx, config)
	if err != nil {
		return nil, err
	}
	in, err := m.code.instantiate(ctx, config, from)
	if err != nil {
		return nil, err
	}
	if from != nil {
		err = from.restore(in)
	} else {
		err = in.initialize(ctx)
	}
	if err != nil {
		_ = in.Close() // the first failure is the one to report
		return nil, err
	}
	return in, nil
}

func (in *Instance) initialize(ctx context.Context) (err error) {
	if initialize := in.Func("_initialize"); initialize.Exists() {
		_, err = initialize.Call(ctx)
	}
	return err
}

// Env returns the environment that the instance was given. An Interpreter has read its own before that.
func (in *Instance) Env() map[string]string { return in.env }

func (c *machineCode) instantiate(ctx context.Context, config Config, from *image) (*Instance, error) {
	in := &Instance{env: config.Env, output: output{log: config.Log}}
	in.call.instance = in
	in.clock.init(config.Timeout)
	for _, name := range c.imports {
		function := config.Imports[name]
		if function == nil {
			return nil, sqlerr.New(sqlerr.InvalidFunctionDefinition,
				"the module imports %s.%s, which does not exist", name.Module, name.Name)
		}
		in.imports = append(in.imports, function)
	}
	var err error
	if in.memory, err = newMemory(c, config.MemoryBytes, from); err != nil {
		return nil, err
	}
	in.begin(experimental.WithMemoryAllocator(ctx, in.memory))
	moduleConfig := in.withWASI(wazero.NewModuleConfig().WithName("").WithStartFunctions(), config)
	in.module, err = c.runtime.InstantiateModule(&in.call, c.compiled, moduleConfig)
	if err = in.end(err); err != nil {
		_ = in.Close() // the first failure is the one to report
		return nil, err
	}
	return in, nil
}

// Func is an exported function of one instance.
type Func struct {
	instance *Instance
	name     string
	function api.Function
	stack    []uint64
}

// Func looks up an export. Keep the result, which holds a stack for its calls.
func (in *Instance) Func(name string) *Func {
	return &Func{instance: in, name: name, function: in.module.ExportedFunction(name)}
}

// Exists reports whether the module exports the function.
func (f *Func) Exists() bool { return f.function != nil }

// Call runs the function and returns its first result, if it has one. A host
// function must not call into its own instance.
//
// The error is a host function's own, or else a *sqlerr.Error: ctx ended, a
// limit was passed, or the guest trapped or exited.
func (f *Func) Call(ctx context.Context, params ...uint64) (uint64, error) {
	if !f.Exists() {
		return 0, sqlerr.New(sqlerr.InvalidFunctionDefinition, "the module does not export the function %s", f.name)
	}
	f.stack = append(append(f.stack[:0], params...), 0)
	in := f.instance
	in.begin(ctx)
	err := in.end(f.function.CallWithStack(&in.call, f.stack))
	return f.stack[0], err
}

func (in *Instance) begin(ctx context.Context) {
	in.enter(ctx)
	in.clock.restart()
}

// end finishes a call, and words what stopped it.
func (in *Instance) end(err error) error {
	in.output.flush()
	if err == nil {
		return nil
	}
	if aborted, ok := errors.AsType[abort](err); ok {
		return aborted.error
	}
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		return sqlerr.New(sqlerr.ExternalRoutineException, "the function called exit(%d)", exit.ExitCode())
	}
	// wazero's traps are unexported, and their text goes on with a trace of function indexes.
	reason, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "wasm error: "), "\n")
	if reason == "stack overflow" {
		return errStackOverflow
	}
	return sqlerr.New(sqlerr.ExternalRoutineException, "WebAssembly trap: %s", reason)
}

var errStackOverflow = sqlerr.New(sqlerr.StatementTooComplex, "stack depth limit exceeded").
	WithHint("Look for recursion that does not end.")

func onSignal(ctx context.Context, stack []uint64) {
	if wasm.Signal(stack[0]) == wasm.StackOverflow {
		panic(abort{errStackOverflow})
	}
	ctx.(*callContext).instance.enforceLimits()
}

func dispatch(index int) api.GoFunc {
	return func(ctx context.Context, stack []uint64) {
		in := ctx.(*callContext).instance
		// Time in the host burns no fuel, so a loop of slow host calls is caught here.
		in.enforceLimitsIfDue()
		if err := in.imports[index](in, stack); err != nil {
			panic(abort{err})
		}
	}
}

// Memory returns the instance's memory. It is valid until the guest next runs or is closed.
func (in *Instance) Memory() []byte { return in.memory.bytes }

// Read returns a part of Memory, for an address and a length that a guest supplied.
func (in *Instance) Read(address, length uint32) ([]byte, error) {
	end := uint64(address) + uint64(length)
	if end > uint64(len(in.memory.bytes)) {
		return nil, sqlerr.New(sqlerr.ExternalRoutineException,
			"the function refers to %d bytes at address %d, outside its memory", length, address)
	}
	return in.memory.bytes[address:end:end], nil
}

// Close frees the instance and its memory.
func (in *Instance) Close() error {
	in.clock.stop()
	var err error
	if in.module != nil {
		err = in.module.Close(context.Background())
	}
	return errors.Join(err, in.memory.release())
}
