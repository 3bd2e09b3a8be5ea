package exec

import (
	"context"
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// ValidateFunction compiles a definition and returns the error that executing it would, but stores nothing.
func (s *Session) ValidateFunction(ctx context.Context, create *ast.CreateFunction) error {
	_, err := s.execute(ctx, create, nil, nil, func(st *statement) (*Result, error) {
		st.span.Rename("validate")
		request, err := st.functionRequest(create)
		if err == nil {
			request.ValidateOnly = true
			_, _, err = s.engine.functions.Create(st.ctx, request)
		}
		return command("", err)
	})
	return err
}

// argumentTypes returns what tells a function from its overloads, as a DROP would write it.
func argumentTypes(f function) string { return types.Join(f.Signature().Args) }

// functionUse is something that keeps a function from being dropped.
type functionUse struct {
	of         function
	kind, name string
}

func (e *Engine) functionUses() (all []functionUse) {
	snapshot, pins := e.catalog.Snapshot(), e.functions.Pins()
	for _, f := range snapshot.Functions() {
		var uses []functionUse
		for _, d := range snapshot.Dependents(f) {
			switch object := d.Object.(type) {
			case *catalog.Relation:
				uses = append(uses, functionUse{f, string(object.Kind), object.Name})
			case function:
				uses = append(uses, functionUse{f, object.Noun(), object.Signature().String()})
			}
		}
		for _, pin := range pins {
			// A query goes by its id, since its text is not for every user to see.
			use := functionUse{f, "query", strconv.FormatInt(pin.Holder.QueryID, 10)}
			if r := snapshot.Relation(pin.Holder.Name); pin.Holder.IsJob && r != nil {
				use = functionUse{f, string(r.Kind), r.Name}
			}
			if pin.Function.Signature().Equal(f.Signature()) && !slices.Contains(uses, use) {
				uses = append(uses, use)
			}
		}
		all = append(all, uses...)
	}
	return all
}

func (e *Engine) dependentsTable() listed {
	return listing(always(e.functionUses),
		text("name", func(u functionUse) string { return u.of.Name }),
		text("argument_types", func(u functionUse) string { return argumentTypes(u.of) }),
		text("kind", func(u functionUse) string { return u.kind }),
		text("dependent", func(u functionUse) string { return u.name }),
	)
}
