package sandbox

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tetratelabs/wazero/api"
	"golang.org/x/sync/semaphore"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// A boot is not the work of any function, so it has limits of its own.
const (
	bootTimeout     = 5 * time.Minute
	bootMemoryBytes = 1 << 30
)

// Interpreter is a large module that is slow to start. It boots once, and each
// instance begins as a copy of the result, whose pages it shares until it writes
// them. The copy does not count against the instance's limit on memory.
type Interpreter struct {
	// Digest identifies the binary, and the files that Boot reads.
	Digest string
	// Read returns the binary. It is not called while the cache has all that is needed.
	Read    func() ([]byte, error)
	Options wasm.Options
	Boot    Boot
}

// Boot is how an Interpreter starts. Only memory and globals carry over to its
// instances, which may be in another process: so Run must leave no file open, and keep
// nothing in the host. Each instance must seed its random generators afresh, and take in Instance.Env.
//
// A C library lists its mounts only once, so there is one boot for each set of paths that instances have.
type Boot struct {
	// Env is the environment during Run.
	Env map[string]string
	// Mounts can be read during Run. The instances' other mounts are there, but empty.
	Mounts map[string]fs.FS
	// Imports are those that Run may reach.
	Imports map[ImportName]HostFunc
	// Run follows the module's _initialize. It may be nil.
	Run func(ctx context.Context, in *Instance) error
}

// CompileInterpreter is Compile for an Interpreter.
func (r *Runtime) CompileInterpreter(ctx context.Context, interpreter Interpreter) (*Module, error) {
	key := codeKey{digest: interpreter.Digest, options: interpreter.Options, interpreter: true}
	return r.share(ctx, key, func(ctx context.Context) (*machineCode, error) {
		code, err := r.compileCached(ctx, key, interpreter.prepare)
		if err == nil {
			code.booter = &booter{Interpreter: interpreter, key: key, cache: r.cache, booting: semaphore.NewWeighted(1)}
		}
		return code, err
	})
}

func (i Interpreter) decode() (*wasm.Module, error) {
	binary, err := i.Read()
	if err != nil {
		return nil, err
	}
	return decode(binary)
}

// prepare returns the module without its initial memory, which only a boot needs, and with its state in reach.
func (i Interpreter) prepare() (*wasm.Module, error) {
	module, err := i.decode()
	if err != nil {
		return nil, err
	}
	if module.Start != nil || len(module.Memories) != 1 {
		return nil, invalidModule(errors.New("an interpreter must have one memory and no start function"))
	}
	for n, segment := range module.Data {
		if segment.Offset != nil {
			module.Data[n] = wasm.Data{}
		}
	}
	variables := 0
	for n, global := range module.Globals {
		if global.Mutable {
			module.Exports = append(module.Exports, wasm.Export{Name: variableName(variables), Kind: wasm.KindGlobal, Index: uint32(n)})
			variables++
		}
	}
	return module, nil
}

func variableName(n int) string { return fmt.Sprint(wasm.SignalModule, ":variable", n) }

// variables returns the mutable globals of an interpreter.
func (in *Instance) variables() (all []api.MutableGlobal) {
	for {
		global, ok := in.module.ExportedGlobal(variableName(len(all))).(api.MutableGlobal)
		if !ok {
			return all
		}
		all = append(all, global)
	}
}

// booter has the images of one Interpreter.
type booter struct {
	Interpreter
	key   codeKey
	cache cache

	booting *semaphore.Weighted
	images  sync.Map // *image by the paths of its mounts
}

// image returns what an instance with the given mounts begins as.
func (b *booter) image(ctx context.Context, code *machineCode, mounts []string) (*image, error) {
	paths := fmt.Sprintf("%q", mounts)
	if found, ok := b.images.Load(paths); ok {
		return found.(*image), nil
	}
	if err := b.booting.Acquire(ctx, 1); err != nil {
		return nil, sqlerr.From(err)
	}
	defer b.booting.Release(1)
	if found, ok := b.images.Load(paths); ok {
		return found.(*image), nil
	}
	key := fmt.Sprintf("image of %s with %s and %q", b.key, paths, b.Boot.Env)
	booted, err := cached(ctx, b.cache, key, loadImage, func(dir string) (*image, error) { return b.boot(ctx, code, mounts, dir) })
	if err == nil {
		b.images.Store(paths, booted)
	}
	return booted, err
}

func (b *booter) boot(ctx context.Context, code *machineCode, mounts []string, dir string) (*image, error) {
	original, err := b.decode()
	if err != nil {
		return nil, err
	}
	var printed strings.Builder
	config := b.config(code, mounts)
	config.Log = func(line string) { printed.WriteString("\n" + line) }
	in, err := code.instantiate(ctx, config, nil)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if err := original.FillMemory(in.Memory()); err != nil {
		return nil, invalidModule(err)
	}
	if err = in.initialize(ctx); err == nil && b.Boot.Run != nil {
		err = b.Boot.Run(ctx, in)
	}
	if ctx.Err() != nil {
		return nil, sqlerr.From(ctx.Err())
	}
	if err != nil {
		failure := sqlerr.From(err)
		return nil, sqlerr.New(failure.Code, "could not boot the interpreter: %s%s", failure.Message, printed.String())
	}
	return saveImage(dir, in)
}

func (b *booter) config(code *machineCode, mounts []string) Config {
	config := Config{
		MemoryBytes: bootMemoryBytes, Timeout: bootTimeout, Env: b.Boot.Env,
		Mounts: map[string]fs.FS{}, Imports: map[ImportName]HostFunc{},
	}
	for _, path := range mounts {
		if config.Mounts[path] = b.Boot.Mounts[path]; config.Mounts[path] == nil {
			config.Mounts[path] = embed.FS{}
		}
	}
	for _, name := range code.imports {
		config.Imports[name] = func(*Instance, []uint64) error {
			return sqlerr.New(sqlerr.InternalError, "the interpreter called %s.%s while it was booting", name.Module, name.Name)
		}
	}
	maps.Copy(config.Imports, b.Boot.Imports)
	return config
}

// startingImage returns what an instance begins as, or nil if that is the module as it was written.
func (c *machineCode) startingImage(ctx context.Context, config Config) (*image, error) {
	if c.booter == nil {
		return nil, nil
	}
	return c.booter.image(ctx, c, slices.Sorted(maps.Keys(config.Mounts)))
}

func (b *booter) close() (err error) {
	for _, booted := range b.images.Range {
		err = errors.Join(err, booted.(*image).close())
	}
	return err
}
