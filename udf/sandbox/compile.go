package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// largeModuleBytes is the size from which compiling takes long enough to be
// worth several cores and a file in the cache.
const largeModuleBytes = 64 << 10

// machineCode is a compiled module. It has a wazero runtime to itself, so it
// shares neither a lock nor a namespace of imports with any other.
type machineCode struct {
	runtime  wazero.Runtime
	cache    wazero.CompilationCache // may be nil
	compiled wazero.CompiledModule
	// imports are those that each instance supplies.
	imports                  []ImportName
	initialBytes, stackBytes uint64
	booter                   *booter // nil but for an Interpreter
}

// compile compiles a module that is too small for the cache.
func compile(ctx context.Context, binary []byte, options wasm.Options) (*machineCode, error) {
	module, err := decode(binary)
	if err != nil {
		return nil, err
	}
	if err := wasm.Instrument(module, options); err != nil {
		return nil, invalidModule(err)
	}
	return newMachineCode(ctx, module.Encode(), options, nil)
}

// compileCached calls read only if the cache lacks the code.
func (r *Runtime) compileCached(ctx context.Context, key codeKey, read func() (*wasm.Module, error)) (*machineCode, error) {
	// With a single worker, wazero would not notice that ctx has ended.
	ctx = experimental.WithCompilationWorkers(ctx, max(runtime.GOMAXPROCS(0), 2))
	load := func(dir string) (*machineCode, error) { return loadCode(ctx, dir, key.options) }
	store := r.cache
	if listed := listedWazero(); listed != "" && listed != outlinedWazero {
		store = cache{}
	}
	name := fmt.Sprintf("%s by %s (%s) for %s/%s", key, outlinedWazero, listedWazero(), runtime.GOOS, runtime.GOARCH)
	return cached(ctx, store, name, load, func(dir string) (*machineCode, error) {
		module, err := read()
		if err != nil {
			return nil, err
		}
		if err := wasm.Instrument(module, key.options); err != nil {
			return nil, invalidModule(err)
		}
		return compileAndStore(ctx, dir, module, key.options)
	})
}

func decode(binary []byte) (*wasm.Module, error) {
	module, err := wasm.Decode(binary)
	if err != nil {
		return nil, invalidModule(err)
	}
	return module, nil
}

func invalidModule(err error) error {
	return sqlerr.New(sqlerr.InvalidFunctionDefinition, "invalid WebAssembly module: %w", err)
}

func newMachineCode(ctx context.Context, binary []byte, options wasm.Options, cache wazero.CompilationCache) (*machineCode, error) {
	module, err := decode(binary)
	if err != nil {
		return nil, err
	}
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExtendedConst).
		WithDebugInfoEnabled(false).
		WithCompilationCache(cache)
	code := &machineCode{runtime: wazero.NewRuntimeWithConfig(ctx, config), cache: cache, stackBytes: uint64(options.StackBytes)}
	for _, memory := range module.Memories {
		code.initialBytes += uint64(memory.Min) * wasm.PageSize
	}
	if code.compiled, err = code.runtime.CompileModule(ctx, binary); err == nil {
		err = code.linkImports(ctx)
	}
	if err != nil {
		return nil, invalidModule(errors.Join(err, code.close()))
	}
	return code, nil
}

// linkImports defines each import as a jump to the calling instance's own function.
func (c *machineCode) linkImports(ctx context.Context) error {
	hosts := map[string]wazero.HostModuleBuilder{}
	for _, imported := range c.compiled.ImportedFunctions() {
		module, name, _ := imported.Import()
		if hosts[module] == nil {
			hosts[module] = c.runtime.NewHostModuleBuilder(module)
			if module == wasi_snapshot_preview1.ModuleName {
				wasi_snapshot_preview1.NewFunctionExporter().ExportFunctions(hosts[module])
			}
		}
		if module == wasi_snapshot_preview1.ModuleName {
			continue
		}
		function := api.GoFunc(onSignal)
		if module != wasm.SignalModule {
			function = dispatch(len(c.imports))
			c.imports = append(c.imports, ImportName{Module: module, Name: name})
		}
		hosts[module].NewFunctionBuilder().WithGoFunction(function, imported.ParamTypes(), imported.ResultTypes()).Export(name)
	}
	for _, host := range hosts {
		if _, err := host.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *machineCode) close() error {
	ctx := context.Background()
	err := c.runtime.Close(ctx)
	if c.booter != nil {
		err = errors.Join(err, c.booter.close())
	}
	if c.cache != nil {
		err = errors.Join(err, c.cache.Close(ctx))
	}
	return err
}
