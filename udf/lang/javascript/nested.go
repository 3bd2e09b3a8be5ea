package javascript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
)

// nestedAsJSON is the value of the nested option with which arrays, structs and maps cross as JSON text.
const nestedAsJSON = "json"

// Attach implements guest.Attacher.
func (*Language) Attach(set *options.Set) ([]byte, error) {
	if set.Choice("nested", "native", "native", nestedAsJSON) == nestedAsJSON {
		return []byte(nestedAsJSON), nil
	}
	return nil, nil
}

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

// checkJSONCarries refuses the types that cannot cross as JSON.
func checkJSONCarries(def *guest.Definition) error {
	for _, t := range append(types.OfFields(def.Args), def.Outputs()...) {
		if t.IsNested() && t.Contains(func(part types.Type) bool { return part == types.Bytea }) {
			return sqlerr.Unsupported(sqlerr.Pos{}, "bytea within an array, a struct or a map with nested = 'json'")
		}
	}
	return nil
}

// jsonResultImport returns the result import of one instance of def, whose nested values cross as JSON.
func jsonResultImport(def *guest.Definition, env *builtin.Env) abi.Import {
	nested := map[types.Type]abi.Import{}
	for _, t := range def.Outputs() {
		if t.IsNested() {
			nested[t] = takeNested(t, env)
		}
	}
	if len(nested) == 0 {
		return takeResult
	}
	return func(in *abi.Instance, stack []uint64) error {
		if t := in.ResultType(); t.IsNested() {
			return nested[t](in, stack)
		}
		return takeResult(in, stack)
	}
}

// takeNested returns the result import, in one instance, for values of the nested type t.
func takeNested(t types.Type, env *builtin.Env) abi.Import {
	cast, _, _ := builtin.Cast(types.JSONB, t)
	convert := cast.NewRow(cast.Args)
	return func(in *abi.Instance, stack []uint64) error {
		json, err := in.Sandbox().Read(uint32(stack[0]), uint32(stack[1]))
		if err != nil {
			return err
		}
		d, err := textform.Parse(types.JSONB, strings.ToValidUTF8(string(json), "\uFFFD"), nil)
		if err == nil {
			d, err = convert(env, []types.Datum{d})
		}
		if stack[0] = 0; err != nil {
			in.Fail(err)
			stack[0] = 1
			return nil
		}
		return in.SetResult(d)
	}
}
