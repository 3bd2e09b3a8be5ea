// Package sqlbody compiles the functions of LANGUAGE sql.
//
// The binder turns a body into one typed expression, package lower turns that
// into the statements of package ir, and that package does the rest. A body that
// reads relations has no module: the binder plans it into each query, and its artifact is its text.
package sqlbody

import (
	"context"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/lower"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/support"
)

type language struct {
	ir.Kinds
	runtime *sandbox.Runtime
}

// New returns the language, whose functions run in the given runtime.
func New(runtime *sandbox.Runtime) guest.Language { return language{runtime: runtime} }

func (language) Execution() string { return "compiled" }

func (language) Compile(_ context.Context, def *guest.Definition, binder guest.Binder) ([]byte, error) {
	body, err := binder.BindBody(def)
	if err != nil {
		return nil, err
	}
	if body == nil {
		return []byte(def.Body), nil
	}
	b := lower.NewBuilder(def)
	if def.Kind == expr.TableFunction {
		b.Rows(body, func(row []ir.Value) { b.Yield(0, row...) })
	} else {
		b.Return(expr.Signature{Name: def.Name, Args: types.OfFields(def.Args)}, body)
	}
	return b.Finish()
}

func (l language) Load(ctx context.Context, def *guest.Definition, artifact []byte) (guest.Program, error) {
	return ir.Load(ctx, l.runtime, def, artifact, func(services ir.Services) ir.Library { return support.New(services) })
}
