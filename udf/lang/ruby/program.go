package ruby

import (
	"context"
	"encoding/json"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/pack"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// failImport is like that of the ABI, but its message starts with an SQLSTATE.
var failImport = sandbox.ImportName{Module: "millrace:ruby", Name: "fail"}

// program implements guest.Program.
type program struct {
	interpreter *pack.Interpreter
	def         *guest.Definition
	source      string
}

// description is what the glue is told of a function.
type description struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Handler string `json:"handler,omitempty"`
	Source  string `json:"source"`
	Args    []part `json:"args"`
	// Outputs has the result, or the columns of a table.
	Outputs []part `json:"outputs"`
	// Named says that the outputs are the columns of RETURNS TABLE.
	Named bool              `json:"named"`
	Env   map[string][]byte `json:"env"`
}

// part is an argument, an output, or a part of a nested type.
type part struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Type is for messages.
	Type  string `json:"type"`
	Parts []part `json:"parts,omitempty"`
}

var functionKinds = map[expr.FunctionKind]string{
	expr.ScalarFunction: "scalar", expr.TableFunction: "table", expr.AggregateFunction: "aggregate",
}

var typeKinds = [...]string{
	types.KindBoolean: "boolean", types.KindSmallInt: "smallint", types.KindInteger: "integer", types.KindBigInt: "bigint",
	types.KindReal: "real", types.KindDouble: "double", types.KindNumeric: "numeric",
	types.KindText: "text", types.KindBytea: "bytea", types.KindJSONB: "jsonb",
	types.KindDate: "date", types.KindTime: "time", types.KindTimestamp: "timestamp", types.KindTimestampTZ: "timestamptz",
	types.KindInterval: "interval", types.KindArray: "array", types.KindStruct: "struct", types.KindMap: "map",
}

func describe(fields []types.Field) []part {
	parts := make([]part, len(fields))
	for i, field := range fields {
		parts[i] = part{Name: field.Name, Kind: typeKinds[field.Type.Kind], Type: field.Type.String()}
		if field.Type.IsNested() {
			parts[i].Parts = describe(field.Type.Fields())
		}
	}
	return parts
}

func (p *program) describe(env map[string]string) ([]byte, error) {
	outputs := p.def.Columns
	if outputs == nil {
		outputs = []types.Field{{Type: p.def.Result}}
	}
	d := description{
		Kind: functionKinds[p.def.Kind], Name: p.def.Name, Handler: p.def.Handler, Source: p.source,
		Args: describe(p.def.Args), Outputs: describe(outputs), Named: p.def.Columns != nil, Env: map[string][]byte{},
	}
	for name, value := range env {
		d.Env[name] = []byte(value)
	}
	return json.Marshal(d)
}

// instance implements guest.Instance.
type instance struct {
	*abi.Instance
	// refusal is why the body could not be loaded.
	refusal  error
	retracts bool
}

func (p *program) Instantiate(ctx context.Context, host guest.Host) (guest.Instance, error) {
	in, err := p.start(ctx, host)
	if err != nil {
		return nil, err
	}
	return in, nil
}

// Close has nothing to do, since the language keeps the interpreter.
func (*program) Close() error { return nil }

func (p *program) start(ctx context.Context, host guest.Host) (in *instance, err error) {
	if host.Env == nil {
		host.Env = &builtin.Env{Context: ctx}
	}
	in = &instance{}
	in.Instance, err = abi.NewInstance(ctx, abi.Config{
		Module: p.interpreter.Module, Mounts: p.interpreter.Mounts, Definition: p.def, Host: host,
		Imports: map[sandbox.ImportName]abi.Import{failImport: in.fail},
		Start: func(ctx context.Context, box *sandbox.Instance) (abi.Entry, error) {
			entry, err := abi.StartExports(ctx, box)
			if err == nil {
				err = in.load(ctx, p, box, entry)
			}
			return entry, err
		},
	})
	return in, err
}

// load hands the function to the glue, which evaluates its body.
func (in *instance) load(ctx context.Context, p *program, box *sandbox.Instance, entry abi.Entry) error {
	described, err := p.describe(box.Env())
	if err != nil {
		return err
	}
	address, err := entry.Reserve(ctx, uint32(len(described)))
	if err != nil {
		return err
	}
	copy(box.Memory()[address:], described)
	in.refusal = nil
	retracts, err := box.Func(loadExport).Call(ctx, uint64(len(described)))
	if in.retracts = uint32(retracts) == rubyTrue; err != nil {
		return err
	}
	return in.refusal
}

func (in *instance) fail(caller *abi.Instance, stack []uint64) error {
	raw, err := caller.Sandbox().Read(uint32(stack[0]), uint32(stack[1]))
	if err != nil {
		return err
	}
	code := sqlerr.ExternalRoutineException
	if len(raw) >= len(code) {
		code, raw = sqlerr.Code(abi.Message(raw[:len(code)])), raw[len(code):]
	}
	in.refusal = &guest.Failure{Err: sqlerr.New(code, "%s", abi.Message(raw)), Line: int(int32(stack[2]))}
	caller.Fail(in.refusal)
	return nil
}
