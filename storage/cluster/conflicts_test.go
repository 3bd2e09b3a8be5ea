package cluster

import (
	"testing"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/storage/catalog"
)

func TestWhichCommandsConflict(t *testing.T) {
	pin := func(name string, revision int) catalog.Pin {
		return catalog.Pin{Function: expr.Signature{Name: name}, Revision: revision}
	}
	hold := func(pins ...catalog.Pin) Command { return Command{Hold: &Hold{Pins: pins}} }
	define := func(edits ...catalog.Edit) Command { return Command{Edits: edits} }
	commands := map[string]Command{
		"create":        define(catalog.Edit{PutFunction: &catalog.Function{}}),
		"drop f":        define(catalog.Edit{RemoveRelation: "v"}, catalog.Edit{RemoveFunction: &expr.Signature{Name: "f"}}),
		"vacuum f@1":    define(catalog.Edit{RemoveRevision: new(pin("f", 1))}),
		"hold f@1":      hold(pin("f", 1)),
		"hold g@1, f@2": hold(pin("g", 1), pin("f", 2)),
		"hold g@1":      hold(pin("g", 1)),
		"release":       {Release: []Holder{{}}},
	}
	clashes := map[[2]string]bool{{"drop f", "hold f@1"}: true, {"drop f", "hold g@1, f@2"}: true, {"vacuum f@1", "hold f@1"}: true}
	for a, first := range commands {
		for b, second := range commands {
			c := newConflicts()
			c.note(&first, 1)
			want := clashes[[2]string{a, b}] || clashes[[2]string{b, a}] || first.Edits != nil && second.Edits != nil
			if got := !c.counts(&second); got != want {
				t.Errorf("%q overtakes %q: got %v, want %v", a, b, got, want)
			}
			if second.Version = 1; !c.counts(&second) {
				t.Errorf("%q does not count, although its author has seen %q", b, a)
			}
		}
	}
}
