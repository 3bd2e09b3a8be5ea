// Package javascript runs LANGUAGE javascript functions in QuickJS.
//
// One compiled interpreter serves every function, and each instance of it holds
// one body. The body is evaluated by itself, to a function value. That value is
// handed to glue which is generated from the types alone, and which loops over
// the rows of an abi frame. So no text of the user's is ever part of the glue.
//
// The embedded build of QuickJS is patched when it is first used: it gains native
// functions for the glue's hottest paths, and a faster start to a search.
package javascript

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// stackBytes holds about 10,000 plain JavaScript calls.
const stackBytes = 4 << 20

// artifact is what Compile stores, as JSON.
type artifact struct {
	ABI         int    `json:"abi"`
	Interpreter string `json:"interpreter"`
	script
}

// Language implements guest.Language.
type Language struct {
	runtime *sandbox.Runtime

	mu sync.Mutex
	// warm keeps the interpreter compiled from its first use until Close.
	warm *sandbox.Module
}

// New returns the language. It compiles nothing until a function needs it.
func New(runtime *sandbox.Runtime) *Language { return &Language{runtime: runtime} }

// Close lets go of the compiled interpreter. Programs keep holds of their own.
func (l *Language) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	warm := l.warm
	if l.warm = nil; warm == nil {
		return nil
	}
	return warm.Close()
}

// Execution implements guest.Language.
func (*Language) Execution() string { return "interpreted" }

// Supports implements guest.Versatile.
func (*Language) Supports(expr.FunctionKind) bool { return true }

// Compile implements guest.Language. It runs a module's top level once, so that its errors show now.
func (l *Language) Compile(ctx context.Context, def *guest.Definition, _ guest.Binder) ([]byte, error) {
	script, prepareErr := prepare(def)
	err := prepareErr
	if script.Source != "" {
		// Where both reject a body, the interpreter's wording is the one that users know.
		if err = l.try(ctx, def, script, prepareErr != nil); err == nil {
			err = prepareErr
		}
	}
	if ctx.Err() != nil {
		return nil, sqlerr.From(ctx.Err())
	}
	if err != nil {
		return nil, guest.Locate(err, def)
	}
	return json.Marshal(artifact{ABI: abi.Version, Interpreter: interpreterName(), script: script})
}

func (l *Language) try(ctx context.Context, def *guest.Definition, script script, parseOnly bool) error {
	p, err := l.load(ctx, def, script)
	if err != nil {
		return err
	}
	p.parseOnly = parseOnly
	trial, err := p.Instantiate(ctx, guest.Host{Env: &builtin.Env{Context: ctx}})
	if err == nil {
		err = trial.Close()
	}
	if closeErr := p.Close(); err == nil {
		err = closeErr
	}
	return err
}

// Load implements guest.Language.
func (l *Language) Load(ctx context.Context, def *guest.Definition, stored []byte) (guest.Program, error) {
	var a artifact
	if err := json.Unmarshal(stored, &a); err != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the artifact is damaged: %w", err)
	}
	if a.ABI != abi.Version || a.Interpreter != interpreterName() {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState,
			"the function was created for %s with ABI %d, but this build has %s with ABI %d",
			a.Interpreter, a.ABI, interpreterName(), abi.Version).WithHint("Create the function again.")
	}
	p, err := l.load(ctx, def, a.script)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (l *Language) load(ctx context.Context, def *guest.Definition, script script) (*program, error) {
	build, err := patchedInterpreter()
	if err != nil {
		return nil, err
	}
	module, err := l.runtime.Compile(ctx, build.binary, wasm.Options{StackBytes: stackBytes})
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.warm == nil {
		l.warm = module.Share()
	}
	return &program{module: module, build: build, def: def, script: script, glue: generateGlue(def)}, nil
}
