package golang

import (
	"cmp"
	"go/ast"
)

// folder has the functions of an aggregate. Those that are optional may be nil.
type folder struct {
	create, accumulate, retract, finish *function
	// state is the variable that holds a glue.State.
	state string
}

func (g *generator) findFolder() (f folder, err error) {
	steps := len(g.def.Args) + 1
	for _, part := range []struct {
		function             **function
		name                 string
		params, leastResults int
		optional             bool
	}{
		{&f.create, "create_state", 0, 1, false}, {&f.accumulate, "accumulate", steps, 0, false},
		{&f.retract, "retract", steps, 0, true}, {&f.finish, "finish", 1, 1, true},
	} {
		if part.optional && g.function(part.name) == nil {
			continue
		}
		if *part.function, err = g.find(part.name); err == nil {
			err = g.count(*part.function, part.params, part.leastResults, 1)
		}
		if err != nil {
			return f, err
		}
	}
	return f, nil
}

// pointsToState reports whether t is a pointer to what create_state returns.
func (g *generator) pointsToState(f folder, t ast.Expr) bool {
	pointer, ok := t.(*ast.StarExpr)
	return ok && g.written(pointer.X) == g.written(f.create.results[0])
}

// stateFor returns the state as a function's first argument.
func (g *generator) stateFor(f folder, callee *function) string {
	if g.pointsToState(f, callee.params[0]) {
		return "&" + f.state + ".Value"
	}
	return f.state + ".Value"
}

func (g *generator) aggregate() error {
	f, err := g.findFolder()
	if err != nil {
		return err
	}
	changedBy := ""
	for _, step := range []*function{f.accumulate, f.retract} {
		if step != nil && len(step.results) == 0 && !g.pointsToState(f, step.params[0]) {
			changedBy = cmp.Or(changedBy, step.name)
		}
	}
	f.state = g.global("§.NewState[%s](%q)", g.alias(f.create.results[0]), changedBy)

	arity := len(g.def.Args)
	g.eachRow(arity+2, func() {
		g.line("§op := §arg%d.Int32(§row)", arity)
		g.line("if §op&§.Load != 0 {\nif §arg%d.IsNull(§row) {", arity+1)
		g.call(f.create)
		g.line("%s.Value = §value\n} else {\n%[1]s.Load(§arg%d, §row)\n}\n}", f.state, arity+1)
		g.foldStep(f, "Accumulate", f.accumulate)
		if f.retract != nil {
			g.foldStep(f, "Retract", f.retract)
		}
		g.line("if §op&§.End == 0 {\n§out.SetNull(§row)\n} else if §op&§.Finish == 0 {\n%s.Save(§out, §row)\n} else {", f.state)
		if f.finish == nil {
			g.give(f.create.results[0], g.def.Result, "the state, which is the result as there is no finish", "§out", "§row", f.state+".Value")
		} else {
			g.call(f.finish, g.stateFor(f, f.finish))
			g.give(f.finish.results[0], g.def.Result, "the result of "+f.finish.name, "§out", "§row", "§value")
		}
		g.line("}")
	})
	return nil
}

func (g *generator) foldStep(f folder, op string, step *function) {
	args, refused := g.arguments(step, step.params[1:])
	g.line("if §op&§.%s != 0 && !(%s) {", op, refused)
	g.call(step, append([]string{g.stateFor(f, step)}, args...)...)
	switch {
	case len(step.results) == 0:
	case g.pointsToState(f, step.results[0]):
		g.line("%s.Value = *§value", f.state)
	default:
		g.line("%s.Value = §value", f.state)
	}
	g.line("}")
}
