// Package plpgsql compiles the functions of LANGUAGE plpgsql.
//
// The parser reads a body's statements, and leaves its expressions to the SQL
// grammar. The compiler gives each variable a local of package ir and each
// statement its control flow; the engine's binder types the expressions and
// queries, and package lower writes them. What needs more than built-in functions at run time,
// such as raising and catching errors, is in the library.
package plpgsql

import (
	"context"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

type language struct {
	ir.Kinds
	runtime *sandbox.Runtime
}

// New returns the language, whose functions run in the given runtime. It compiles with a guest.ProceduralBinder.
func New(runtime *sandbox.Runtime) guest.Language { return language{runtime: runtime} }

func (language) Execution() string { return "compiled" }

func (language) Compile(_ context.Context, def *guest.Definition, binder guest.Binder) (_ []byte, err error) {
	defer sqlerr.Recover(&err)
	body, err := parse(def.Body, def.BodyPos, result{returnsSet: def.Kind == expr.TableFunction, hasOutputs: def.Columns != nil, void: def.Void})
	if err != nil {
		return nil, err
	}
	return compile(def, body, binder.(guest.ProceduralBinder).Expressions())
}

func (l language) Load(ctx context.Context, def *guest.Definition, artifact []byte) (guest.Program, error) {
	return ir.Load(ctx, l.runtime, def, artifact, newLibrary)
}
