// Package sandbox runs WebAssembly that nobody has vouched for.
//
// A Runtime compiles binaries into Modules, and a Module makes Instances. An
// instance has its own memory, up to a limit, and reaches nothing but the host
// functions that it was given and a WASI with a clock, randomness and a log: no
// network, and only the files and environment of its Config.
//
// Every module is instrumented to count fuel (see wasm.Instrument) and so calls
// the host many times a millisecond. That is when an instance notices a
// cancelled context or a spent time limit, and when Go's collector and scheduler
// can stop its goroutine.
//
// An Interpreter is a module whose instances begin as copies of one that has booted.
//
// Runtimes and Modules are safe for concurrent use. An Instance is not.
package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// Runtime shares compiled code among the users of identical binaries. It costs
// nothing until it compiles one.
type Runtime struct {
	cache cache

	mu       sync.Mutex // never held while compiling
	compiled map[codeKey]*sharedCode
}

type codeKey struct {
	digest      string
	options     wasm.Options
	interpreter bool
}

// String names the code in every process.
func (k codeKey) String() string {
	return fmt.Sprintf("%s %+v %t, instrumentation %d", k.digest, k.options, k.interpreter, wasm.InstrumentVersion)
}

type sharedCode struct {
	users  int // guarded by Runtime.mu
	cancel context.CancelFunc
	ready  chan struct{} // closed once code and err are set
	code   *machineCode
	err    error
}

// NewRuntime returns a runtime. If cacheDir is not empty, the machine code of
// large modules is kept there for other processes, as are booted Interpreters. It is run as it is found, so
// only the engine's own user may be able to write to that directory.
func NewRuntime(cacheDir string) *Runtime {
	return &Runtime{cache: cache{dir: cacheDir, maxBytes: maxCacheBytes}, compiled: map[codeKey]*sharedCode{}}
}

// DefaultCacheDir returns the place for machine code in the user's cache, or "" if there is none.
func DefaultCacheDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "millrace", "machine-code")
}

// Compile instruments a binary and turns it into machine code, unless that has
// been done for a Module that is still open. The caller closes the result.
func (r *Runtime) Compile(ctx context.Context, binary []byte, options wasm.Options) (*Module, error) {
	key := codeKey{digest: fmt.Sprintf("%x", sha256.Sum256(binary)), options: options}
	return r.share(ctx, key, func(ctx context.Context) (*machineCode, error) {
		if len(binary) < largeModuleBytes {
			return compile(ctx, binary, options)
		}
		return r.compileCached(ctx, key, func() (*wasm.Module, error) { return decode(binary) })
	})
}

// share returns a hold on the code for key, and starts to build it if nobody has one.
func (r *Runtime) share(ctx context.Context, key codeKey, build func(context.Context) (*machineCode, error)) (*Module, error) {
	r.mu.Lock()
	shared, found := r.compiled[key]
	if !found {
		// Others may come to wait for this code, so it is given up only when all have left.
		building, cancel := context.WithCancel(context.WithoutCancel(ctx))
		shared = &sharedCode{ready: make(chan struct{}), cancel: cancel}
		r.compiled[key] = shared
		go func() {
			defer close(shared.ready)
			defer sqlerr.Recover(&shared.err)
			shared.code, shared.err = build(building)
		}()
	}
	shared.users++
	r.mu.Unlock()

	module := r.hold(key, shared)
	var err error
	select {
	case <-ctx.Done():
		err = sqlerr.From(ctx.Err())
	case <-shared.ready:
		err = shared.err
	}
	if err != nil {
		_ = module.Close() // the first failure is the one to report
		return nil, err
	}
	return module, nil
}

// hold returns the Module of a user that has been counted.
func (r *Runtime) hold(key codeKey, shared *sharedCode) *Module {
	return &Module{runtime: r, key: key, sharedCode: shared, release: sync.OnceValue(func() error { return r.release(key, shared) })}
}

func (r *Runtime) release(key codeKey, shared *sharedCode) error {
	r.mu.Lock()
	shared.users--
	last := shared.users == 0
	if last {
		delete(r.compiled, key)
	}
	r.mu.Unlock()
	if !last {
		return nil
	}
	shared.cancel()
	if <-shared.ready; shared.code == nil {
		return nil
	}
	return shared.code.close()
}

// Module is one user's hold on compiled code.
type Module struct {
	*sharedCode
	runtime *Runtime
	key     codeKey
	release func() error
}

// Share returns another hold on the code of an open module, to be closed separately.
func (m *Module) Share() *Module {
	m.runtime.mu.Lock()
	defer m.runtime.mu.Unlock()
	m.users++
	return m.runtime.hold(m.key, m.sharedCode)
}

// Close gives up the hold, after the instances made through it are closed.
func (m *Module) Close() error { return m.release() }
