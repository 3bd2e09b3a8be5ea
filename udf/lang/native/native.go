// Package native is what C and Rust have in common. An installed compiler links a
// body, a generated loop over rows and a small support library into one module,
// which follows package abi and is the whole artifact.
//
// Neither language can return from the middle of a failed assertion or a panic, so
// their modules have one more import, which ends the call and the instance:
//
//	millrace_native.abort_v1(address i32, length i32, line i32)
package native

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/module"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// stackBytes is what a program's main thread usually has.
const stackBytes = 8 << 20

// Toolchain is a compiler that has all that it needs to make modules.
type Toolchain interface {
	// String gives its version and its place.
	String() string
	// Build returns the module that calls the body's function named handler, which is an identifier.
	Build(ctx context.Context, def *guest.Definition, handler string) ([]byte, error)
}

// Finder looks for a toolchain. If there is none, it returns the command that gets one.
type Finder func(ctx context.Context) (found Toolchain, remedy string)

// Language implements guest.Language and guest.Dependent.
type Language struct {
	name    string
	runtime *sandbox.Runtime
	find    Finder

	mu    sync.Mutex
	found Toolchain
}

// New returns the language that users know by name.
func New(name string, runtime *sandbox.Runtime, find Finder) *Language {
	return &Language{name: name, runtime: runtime, find: find}
}

// Execution implements guest.Language.
func (*Language) Execution() string { return "compiled" }

// toolchain keeps only a success, so that a compiler can be installed while the engine runs.
func (l *Language) toolchain(ctx context.Context) (_ Toolchain, remedy string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.found == nil {
		l.found, remedy = l.find(ctx)
	}
	return l.found, remedy
}

// Status implements guest.Dependent.
func (l *Language) Status(ctx context.Context) guest.Status {
	found, remedy := l.toolchain(ctx)
	if found == nil {
		return guest.Status{Remedy: remedy}
	}
	return guest.Status{Found: found.String()}
}

var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

var functionName = regexp.MustCompile(`([\pL\pN_]+)\s*[(<]`)

// spelling returns name as the body writes it. SQL folds a name to lower case, so the two may differ in case.
func spelling(body, name string) string {
	var other string
	for _, match := range functionName.FindAllStringSubmatch(body, -1) {
		if match[1] == name {
			return name
		}
		if strings.EqualFold(match[1], name) {
			other = cmp.Or(other, match[1])
		}
	}
	return cmp.Or(other, name)
}

// Compile implements guest.Language.
func (l *Language) Compile(ctx context.Context, def *guest.Definition, _ guest.Binder) ([]byte, error) {
	found, remedy := l.toolchain(ctx)
	handler := cmp.Or(def.Handler, spelling(def.Body, def.Name))
	switch {
	case ctx.Err() != nil:
		return nil, sqlerr.From(ctx.Err())
	case found == nil:
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "no %s compiler for WebAssembly is installed", l.name).WithHint("Run: %s", remedy)
	case !identifier.MatchString(handler):
		return nil, guest.Locate(Undefined(handler), def)
	}
	binary, err := found.Build(ctx, def, handler)
	if err == nil {
		binary, err = optimize(binary)
	}
	if err != nil {
		return nil, guest.Locate(err, def)
	}
	if err := module.Check(ctx, l.runtime, def, binary, options()); err != nil {
		return nil, err
	}
	return binary, nil
}

func optimize(binary []byte) ([]byte, error) {
	m, err := wasm.Decode(binary)
	if err == nil {
		err = wasm.ReduceDivisions(m)
	}
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidFunctionDefinition, "the body compiled to a module that cannot be run: %w", err)
	}
	return m.Encode(), nil
}

// Load implements guest.Language.
func (l *Language) Load(ctx context.Context, def *guest.Definition, artifact []byte) (guest.Program, error) {
	return module.Load(ctx, l.runtime, def, artifact, options())
}

// Undefined is the error for a body that lacks its handler.
func Undefined(handler string) error {
	return sqlerr.New(sqlerr.InvalidFunctionDefinition, "the body does not define a function named %q", handler).
		WithHint("Define it, or name another with the handler option.")
}

// Mismatch is the error for a handler whose signature is not the expected one.
func Mismatch(expected, format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidFunctionDefinition, format, args...).WithHint("Declare it as: %s", expected)
}

func options() module.Options {
	return module.Options{
		Options: wasm.Options{StackBytes: stackBytes},
		Imports: func() map[sandbox.ImportName]abi.Import {
			return map[sandbox.ImportName]abi.Import{{Module: "millrace_native", Name: "abort_v1"}: abort}
		},
	}
}

func abort(in *abi.Instance, stack []uint64) error {
	message, err := in.Sandbox().Read(uint32(stack[0]), uint32(stack[1]))
	if err != nil {
		return err
	}
	return &guest.Failure{Err: sqlerr.New(sqlerr.ExternalRoutineException, "%s", abi.Message(message)), Line: int(int32(stack[2]))}
}
