// Package ruby runs LANGUAGE ruby functions in CRuby, as its makers build it for WASI.
//
// That build has its standard library inside it, and expects JavaScript around it. Making
// the pack patches it: the JavaScript goes, and in come native methods that reach the frames of
// package abi. The rest of the glue is Ruby, in lib, and is part of the pack too. So the host only
// boots the interpreter, and gives each instance a description of its function.
package ruby

import (
	"context"
	"embed"
	"encoding/json"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/pack"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// packInterface numbers what the host and a pack agree on: all that boot.go and program.go use.
const packInterface = 1

// sources are what a pack is made from, besides the makers' package.
//
//go:embed lib patch.go natives.go unwind.go stack.go
var sources embed.FS

// compiled is the artifact that Compile stores, as JSON.
type compiled struct {
	Source   string `json:"source"`
	Retracts bool   `json:"retracts,omitempty"`
}

// Language implements guest.Language.
type Language struct{ *pack.Shelf }

// New returns the language. It reads nothing until a function needs it.
func New(runtime *sandbox.Runtime) *Language {
	return &Language{pack.NewShelf(runtime, pack.Spec{
		Language: "ruby", Interface: packInterface, Sources: sources, Mount: packMount,
		Boot: sandbox.Boot{Env: bootEnv, Run: boot},
	})}
}

// Execution implements guest.Language.
func (*Language) Execution() string { return "interpreted" }

// Supports implements guest.Versatile.
func (*Language) Supports(expr.FunctionKind) bool { return true }

// Retracts implements guest.Versatile.
func (*Language) Retracts(_ *guest.Definition, stored []byte) bool {
	a, err := readArtifact(stored)
	return err == nil && a.Retracts
}

// Compile implements guest.Language. It runs a module's top level once, so that its errors show now.
func (l *Language) Compile(ctx context.Context, def *guest.Definition, _ guest.Binder) ([]byte, error) {
	interpreter, err := l.Open(ctx, def.Pack)
	if err != nil {
		return nil, err
	}
	a := compiled{Source: guest.Dedent(def.Body)}
	trial, err := (&program{interpreter: interpreter, def: def, source: a.Source}).start(ctx, guest.Host{})
	switch {
	case err == nil:
		a.Retracts, err = trial.retracts, trial.Close()
	case ctx.Err() != nil:
		err = sqlerr.From(ctx.Err())
	default:
		err = guest.Locate(err, def)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(a)
}

// Load implements guest.Language.
func (l *Language) Load(ctx context.Context, def *guest.Definition, stored []byte) (guest.Program, error) {
	a, err := readArtifact(stored)
	if err != nil {
		return nil, err
	}
	interpreter, err := l.Open(ctx, def.Pack)
	if err != nil {
		return nil, err
	}
	return &program{interpreter: interpreter, def: def, source: a.Source}, nil
}

func readArtifact(stored []byte) (a compiled, err error) {
	if err := json.Unmarshal(stored, &a); err != nil {
		return a, sqlerr.New(sqlerr.DataCorrupted, "the artifact is damaged: %w", err)
	}
	return a, nil
}
