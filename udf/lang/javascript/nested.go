package javascript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// nestedConversion returns how t crosses in the ABI's encoding, and declares its codec.
func (g *generator) nestedConversion(t types.Type) conversion {
	if !slices.Contains(g.nested, t) {
		g.nested = append(g.nested, t)
	}
	codec := fmt.Sprintf("codec%d", slices.Index(g.nested, t))
	c := conversion{
		read:  "readNested(" + codec + ", " + cellAddress + ")",
		write: writeNull + "giveBytes(writeNested(" + codec + ", r));",
	}
	// A Map takes the key -0 for 0.
	if t.Contains(func(part types.Type) bool {
		return part.Kind == types.KindNumeric || part.Kind == types.KindJSONB || part.Kind == types.KindMap && part.Key().IsFloat()
	}) {
		c.isSame, c.echo = "isSameNested(r, "+codec+", @)", "giveBytes(readBytes(@));"
	}
	return c
}

// codecs returns the declarations of those that the glue has used.
func (g *generator) codecs() string {
	var declarations strings.Builder
	for i, t := range g.nested {
		fmt.Fprintf(&declarations, "const codec%d = codecOf(%s);\n", i, quote(shapeOf(t)))
	}
	return declarations.String()
}

// shapeOf returns t as codecOf takes it.
func shapeOf(t types.Type) any {
	if !t.IsNested() {
		return t.Base().String()
	}
	names, parts := []string{}, []any{}
	for _, field := range t.Fields() {
		names, parts = append(names, field.Name), append(parts, shapeOf(field.Type))
	}
	kinds := map[types.Kind]string{types.KindArray: "array", types.KindStruct: "struct", types.KindMap: "map"}
	return map[string]any{"kind": kinds[t.Kind], "names": names, "parts": parts}
}
