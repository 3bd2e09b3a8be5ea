package javascript

import (
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
)

// wrapAggregate returns a script whose function returns the functions that the body of an aggregate defines.
func wrapAggregate(def *guest.Definition, top *topLevel, body string) (script, error) {
	if def.Handler != "" {
		return script{}, sqlerr.New(sqlerr.InvalidFunctionDefinition, "an aggregate takes no handler option")
	}
	var parts []string
	for _, name := range []string{"create_state", "accumulate", "retract", "finish"} {
		if declared, ok := top.local(name); ok {
			parts = append(parts, name+": "+declared)
		} else if name == "create_state" || name == "accumulate" {
			return script{}, sqlerr.New(sqlerr.InvalidFunctionDefinition, "the body does not define a function named %q", name).
				WithHint("An aggregate defines create_state() and accumulate(state, ...), and may define retract(state, ...) and finish(state).")
		}
	}
	getter := "() => ({" + strings.Join(parts, ", ") + "})"
	if top.isModule {
		return script{Source: body + "\n;const millrace$parts = " + getter + `; export {millrace$parts as "` + ownExport + `"}`, Export: ownExport}, nil
	}
	return top.enclose(body, getter), nil
}

// Retracts implements guest.Versatile.
func (*Language) Retracts(def *guest.Definition, _ []byte) bool {
	tree, err := parseBody(sourceOf(def))
	if err != nil {
		return false
	}
	_, declared := survey(tree).local("retract")
	return declared
}

// aggregateChecks runs once, on the function of wrapAggregate.
const aggregateChecks = `const { create_state, accumulate, retract, finish = state => state } = f();
checkFunction(create_state); checkFunction(accumulate); checkFunction(retract ?? finish); checkFunction(finish);`

// aggregateLoop returns glue that takes the steps of a guest.Fold.
func (g *generator) aggregateLoop() string {
	fields, n := abi.FoldArguments(g.def), len(g.def.Args)
	g.begin(len(fields))
	reads := g.arguments(fields)
	return fmt.Sprintf(`var state = current, op;
	current = undefined;
	while (i < rows) {
		op = cells%d[i];
		if (op & %d) state = (r = %s) === null ? resultOf(create_state()) : loadState(r);
		if (op & %d && (r = (op & %d ? retract : accumulate)(state, %s)) !== undefined) state = typeof r === "object" && r !== state ? nextState(state, r) : r;
		if (!(op & %d)) nulls[i] = 1;
		else if (op & %d) { r = resultOf(finish(state)); state = undefined; %s }
		else { giveText(saveState(state)); state = undefined; }
		header[%d] = ++i;
	}
	current = state;
	endCall();`, n, guest.Load, reads[n+1], guest.Accumulate|guest.Retract, guest.Retract,
		strings.Join(reads[:n], ", "), guest.End, abi.FinishFlag, g.result(), abi.FrameRow/4)
}
