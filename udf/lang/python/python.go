// Package python runs LANGUAGE python functions in CPython, built for WASI.
//
// The interpreter comes in a pack, which BuildPack compiles from source. With it
// are a driver in C (driver/), which loops over the rows of an abi frame and converts
// their values, and Python code (library/), which turns a body into a function. So all that
// depends on the interpreter's build is in the pack, and the host only describes a function to it.
//
// An artifact is the user's attached modules, the body's syntax tree for package subset, and a few facts.
// Each instance compiles
// the body afresh, in a copy of an interpreter that has imported the usual modules.
package python

import (
	"archive/zip"
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"maps"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/pack"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/subset"
	"github.com/millrace-sql/millrace/udf/wasm"
)

const (
	// packInterface numbers a description, and the driver's imports and exports.
	packInterface = 1
	// stackBytes is for recursion through C. Calls between Python functions use the heap.
	stackBytes   = 8 << 20
	maxBodyBytes = 16 << 20

	packMount    = "/.python"
	modulesMount = "/.modules"
)

//go:embed driver/*.c driver/*.h library/*.py library/millrace/*.py
var sources embed.FS

// compiled is the artifact, which is stored as JSON.
type compiled struct {
	Retracts bool `json:"retracts,omitempty"`
	// Modules is a zip.
	Modules []byte `json:"modules,omitempty"`
	// Tree is the body's syntax, for package subset.
	Tree json.RawMessage `json:"tree,omitempty"`
}

// Language implements guest.Language.
type Language struct {
	*pack.Shelf
	runtime *sandbox.Runtime
}

// New returns the language. It looks for no pack until a function needs one.
func New(runtime *sandbox.Runtime) *Language {
	boot := func(ctx context.Context, in *sandbox.Instance) error {
		_, err := in.Func("millrace_python_boot").Call(ctx)
		return err
	}
	return &Language{runtime: runtime, Shelf: pack.NewShelf(runtime, pack.Spec{
		Language: "python", Interface: packInterface, Sources: sources, Mount: packMount,
		Options: wasm.Options{StackBytes: stackBytes}, Boot: sandbox.Boot{Run: boot},
	})}
}

// Execution implements guest.Language.
func (*Language) Execution() string { return "interpreted" }

// Supports implements guest.Versatile.
func (*Language) Supports(expr.FunctionKind) bool { return true }

// Retracts implements guest.Versatile.
func (*Language) Retracts(_ *guest.Definition, stored []byte) bool {
	var a compiled
	return json.Unmarshal(stored, &a) == nil && a.Retracts
}

// Compile implements guest.Language. It runs a module's top level once, so that its errors show now.
func (l *Language) Compile(ctx context.Context, def *guest.Definition, _ guest.Binder) ([]byte, error) {
	switch {
	case len(def.Body) > maxBodyBytes:
		return nil, guest.Locate(sqlerr.New(sqlerr.ProgramLimitExceeded, "the body is longer than %d MB", maxBodyBytes>>20), def)
	case def.Kind == expr.AggregateFunction && def.Handler != "":
		return nil, guest.Locate(sqlerr.New(sqlerr.InvalidFunctionDefinition, "an aggregate takes no handler option"), def)
	}
	p, err := l.load(ctx, def, def.Attached)
	if err != nil {
		return nil, err
	}
	trial, err := p.start(ctx, guest.Host{Env: &builtin.Env{Context: ctx}})
	if err == nil {
		err = trial.Close()
	}
	if ctx.Err() != nil {
		return nil, sqlerr.From(ctx.Err())
	}
	if err != nil {
		return nil, guest.Locate(err, def)
	}
	a := compiled{Retracts: trial.retracts, Modules: def.Attached}
	if def.Translate && subset.Unfit(def) == nil {
		if a.Tree, err = l.parse(ctx, def); ctx.Err() != nil {
			return nil, sqlerr.From(ctx.Err())
		} else if err != nil {
			a.Tree = nil // the body stays in the interpreter
		}
	}
	return json.Marshal(a)
}

// Load implements guest.Language.
func (l *Language) Load(ctx context.Context, def *guest.Definition, stored []byte) (guest.Program, error) {
	var a compiled
	if err := json.Unmarshal(stored, &a); err != nil {
		return nil, damaged(err)
	}
	interpreted := func(ctx context.Context) (guest.Program, error) {
		p, err := l.load(ctx, def, a.Modules)
		if err != nil {
			return nil, err
		}
		return p, nil
	}
	return subset.Load(ctx, l.runtime, def, a.read, interpreted)
}

func damaged(err error) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the artifact is damaged: %w", err)
}

func (l *Language) load(ctx context.Context, def *guest.Definition, modules []byte) (*program, error) {
	interpreter, err := l.Open(ctx, def.Pack)
	if err != nil {
		return nil, err
	}
	// An empty mount lets functions with and without modules share one boot.
	mounts := map[string]fs.FS{modulesMount: embed.FS{}}
	maps.Copy(mounts, interpreter.Mounts)
	if modules != nil {
		files, err := zip.NewReader(bytes.NewReader(modules), int64(len(modules)))
		if err != nil {
			return nil, damaged(err)
		}
		mounts[modulesMount] = pack.Seekable(files)
	}
	described, err := json.Marshal(describe(def))
	return &program{module: interpreter.Module, def: def, mounts: mounts, description: described}, err
}
