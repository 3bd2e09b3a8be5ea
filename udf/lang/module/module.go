// Package module runs WebAssembly modules that follow the convention of package
// abi by their exports. Such a module is the whole artifact.
//
// Language is LANGUAGE wasm, whose modules come from the user. A language with a
// compiler makes a module, passes it through Check, and gives Load its stored bytes.
package module

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// RetractsExport is what an aggregate's module exports, as anything, to say that it takes steps with guest.Retract.
const RetractsExport = "millrace_retracts_v1"

// Language implements guest.Language.
type Language struct{ runtime *sandbox.Runtime }

// New returns LANGUAGE wasm.
func New(runtime *sandbox.Runtime) *Language { return &Language{runtime: runtime} }

// Execution implements guest.Language.
func (*Language) Execution() string { return "compiled" }

// BinaryBodies implements guest.Binary.
func (*Language) BinaryBodies() {}

// Supports implements guest.Versatile.
func (*Language) Supports(expr.FunctionKind) bool { return true }

// Retracts implements guest.Versatile.
func (*Language) Retracts(_ *guest.Definition, artifact []byte) bool { return Retracts(artifact) }

// Retracts reports whether a module has the RetractsExport.
func Retracts(binary []byte) bool {
	m, err := wasm.Decode(binary)
	return err == nil && slices.ContainsFunc(m.Exports, func(e wasm.Export) bool { return e.Name == RetractsExport })
}

// Compile implements guest.Language. The artifact is the module as it was given, so its digest is the file's.
func (l *Language) Compile(ctx context.Context, def *guest.Definition, _ guest.Binder) ([]byte, error) {
	if err := Check(ctx, l.runtime, def, def.Attached, Options{}); err != nil {
		return nil, err
	}
	return def.Attached, nil
}

// Load implements guest.Language.
func (l *Language) Load(ctx context.Context, def *guest.Definition, artifact []byte) (guest.Program, error) {
	return Load(ctx, l.runtime, def, artifact, Options{})
}
