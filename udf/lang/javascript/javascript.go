// Package javascript runs LANGUAGE javascript functions in QuickJS.
//
// One interpreter, booted with the JavaScript in js/, serves every function, and each copy
// of it holds one body. The body is evaluated by itself, to a function value. That value is
// handed to glue which is generated from the types alone, and which loops over
// the rows of an abi frame. So no text of the user's is ever part of the glue.
//
// The embedded build of QuickJS is patched when it is first used: it gains native
// functions for the glue's hottest paths and for the host's services, and a faster
// start to a search. With the JavaScript in js/, it is the pack that a function is
// stored with. The generated glue is in the artifact, so the two always fit.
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
	"github.com/millrace-sql/millrace/udf/subset"
	frontend "github.com/millrace-sql/millrace/udf/subset/javascript"
)

// compiled is the artifact that Compile stores, as JSON.
type compiled struct {
	ABI int `json:"abi"`
	script
	// Bind is the generated glue. The first release stored none, and no pack.
	Bind string `json:"bind"`
}

var errFromLaterRelease = sqlerr.New(sqlerr.ObjectNotInRequiredState, "the function was created by a later release of Millrace").
	WithHint("Use that release, or drop the function and create it again.")

// Language implements guest.Language.
type Language struct {
	runtime *sandbox.Runtime

	mu     sync.Mutex
	opened map[string]openedPack // by digest
}

// New returns the language. It compiles nothing until a function needs it.
func New(runtime *sandbox.Runtime) *Language {
	return &Language{runtime: runtime, opened: map[string]openedPack{}}
}

// Execution implements guest.Language.
func (*Language) Execution() string { return "interpreted" }

// Supports implements guest.Versatile.
func (*Language) Supports(expr.FunctionKind) bool { return true }

// Compile implements guest.Language. It runs a module's top level once, so that its errors show now.
func (l *Language) Compile(ctx context.Context, def *guest.Definition, _ guest.Binder) ([]byte, error) {
	script, prepareErr := prepare(def)
	a := compiled{ABI: abi.Version, script: script, Bind: generateGlue(def, false)}
	err := prepareErr
	if script.Source != "" {
		// Where both reject a body, the interpreter's wording is the one that users know.
		if err = l.try(ctx, def, a, prepareErr != nil); err == nil {
			err = prepareErr
		}
	}
	if ctx.Err() != nil {
		return nil, sqlerr.From(ctx.Err())
	}
	if err != nil {
		return nil, guest.Locate(err, def)
	}
	return json.Marshal(a)
}

func (l *Language) try(ctx context.Context, def *guest.Definition, a compiled, parseOnly bool) error {
	p, err := l.load(ctx, def, a)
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
	var a compiled
	if err := json.Unmarshal(stored, &a); err != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the artifact is damaged: %w", err)
	}
	if a.ABI != abi.Version {
		return nil, errFromLaterRelease
	}
	interpreted := func(ctx context.Context) (guest.Program, error) {
		p, err := l.load(ctx, def, a)
		if err != nil {
			return nil, err
		}
		return p, nil
	}
	return subset.Load(ctx, l.runtime, def, a.read, interpreted)
}

// read implements subset.Reader.
func (a compiled) read() (subset.Body, error) { return frontend.Read(a.Source, a.Export) }

// Obstacle implements guest.Hybrid.
func (*Language) Obstacle(def *guest.Definition, stored []byte) *guest.Failure {
	var a compiled
	_ = json.Unmarshal(stored, &a) // Compile has just written it
	return subset.Obstacle(def, a.read)
}

func (l *Language) load(ctx context.Context, def *guest.Definition, a compiled) (_ *program, err error) {
	pack := def.Pack
	if pack.Digest == "" {
		if pack, err = embeddedPack(); err != nil {
			return nil, err
		}
	}
	opened, err := l.open(ctx, pack)
	if err != nil {
		return nil, err
	}
	p := &program{openedPack: opened, def: def, script: a.script, glue: a.Bind, nestedAsJSON: a.Bind == ""}
	if p.nestedAsJSON {
		p.glue = generateGlue(def, true)
	}
	return p, nil
}
