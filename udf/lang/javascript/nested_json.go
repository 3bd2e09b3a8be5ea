package javascript

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
)

// Functions that the first release stored take and give arrays, structs and maps as JSON text.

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
