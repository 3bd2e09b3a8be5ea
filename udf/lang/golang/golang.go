// Package golang compiles LANGUAGE go functions with the installed toolchain.
//
// A body is read only for its syntax: which functions it has, and how their types are written. From
// that comes a file of glue, which loops over the rows of a frame and calls the body directly. The
// two are built for WASI with the packages under millrace/. Types other than the plainest are
// matched with SQL's by those packages when an instance starts, which it first does at CREATE.
//
// The artifact is the module, after package reloop has given it real loops, and after
// the last words of its runtime have been turned to the host.
package golang

import (
	"context"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/golang/reloop"
	"github.com/millrace-sql/millrace/udf/lang/module"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/toolchain"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// Language implements guest.Language.
type Language struct{ runtime *sandbox.Runtime }

// New returns the language. It looks for no toolchain until a function needs one.
func New(runtime *sandbox.Runtime) *Language { return &Language{runtime: runtime} }

// Execution implements guest.Language.
func (*Language) Execution() string { return "compiled" }

// Supports implements guest.Versatile.
func (*Language) Supports(expr.FunctionKind) bool { return true }

// Retracts implements guest.Versatile.
func (*Language) Retracts(_ *guest.Definition, artifact []byte) bool {
	return module.Retracts(artifact)
}

// Status implements guest.Dependent.
func (*Language) Status(ctx context.Context) guest.Status {
	found, err := findToolchain(ctx)
	if err != nil {
		return guest.Status{Remedy: remedy()}
	}
	return guest.Status{Found: found.version + " in " + found.root}
}

// Compile implements guest.Language.
func (l *Language) Compile(ctx context.Context, def *guest.Definition, _ guest.Binder) ([]byte, error) {
	binary, err := compile(ctx, def)
	if err != nil {
		return nil, guest.Locate(err, def)
	}
	if err := module.Check(ctx, l.runtime, def, binary, options(def)); err != nil {
		return nil, err
	}
	return binary, nil
}

func compile(ctx context.Context, def *guest.Definition) ([]byte, error) {
	found, err := findToolchain(ctx)
	if err != nil {
		return nil, err
	}
	source, err := parse(def.Body)
	if err != nil {
		return nil, err
	}
	files, err := generate(source, def)
	if err != nil {
		return nil, withExpectation(err, def)
	}
	binary, err := found.build(ctx, files)
	if err != nil {
		return nil, withExpectation(toolchain.Diagnose(err, bodyFile), def)
	}
	m, err := wasm.Decode(binary)
	if err != nil {
		return nil, err
	}
	if err := divertLastWords(m); err != nil {
		return nil, err
	}
	reloop.Rewrite(m)
	if def.Kind == expr.AggregateFunction && source.function("retract") != nil {
		m.Exports = append(m.Exports, wasm.Export{Name: module.RetractsExport, Kind: wasm.KindMemory})
	}
	return m.Encode(), nil
}

// Load implements guest.Language.
func (l *Language) Load(ctx context.Context, def *guest.Definition, artifact []byte) (guest.Program, error) {
	return module.Load(ctx, l.runtime, def, artifact, options(def))
}
