package module_test

import (
	"context"
	"database/sql"
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/module"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// The import, the local and the global of a module from assemble.
const (
	resultFunc    = 0
	frameLocal    = 0
	counterGlobal = 0
)

var i32 = []wasm.ValType{wasm.I32, wasm.I32}

func code() *wasm.Code { return new(wasm.Code) }

func frameField(offset uint32) wasm.Code {
	return *code().LocalGet(frameLocal).Mem(wasm.I32Load, offset)
}

// element is the address of an index in an array.
func element(array, index wasm.Code, size int32) *wasm.Code {
	return code().Append(array).Append(index).I32(size).Op(wasm.I32Mul, wasm.I32Add)
}

func atRow(field uint32, size int32) *wasm.Code {
	return element(frameField(field), frameField(abi.FrameRow), size)
}

func increment(address wasm.Code) wasm.Code {
	return *code().Append(address).Append(address).Mem(wasm.I32Load, 0).I32(1).Op(wasm.I32Add).Mem(wasm.I32Store, 0)
}

func addToCounter(amount wasm.Code, op wasm.Opcode) wasm.Code {
	return *code().GlobalGet(counterGlobal).Append(amount).Op(op).GlobalSet(counterGlobal)
}

var nextRow = increment(*code().LocalGet(frameLocal))

// assemble returns a module that repeats step until it is out of rows.
func assemble(step *wasm.Code) *wasm.Module {
	m := &wasm.Module{Memories: []wasm.Limits{{Min: 8}}}
	m.ImportFunc(abi.ImportModule, abi.ResultImport, wasm.FuncType{Params: i32, Results: i32[:1]})
	m.AddGlobal(0)
	m.ExportFunc(abi.ReserveExport, m.AddFunc(wasm.FuncType{Params: i32[:1], Results: i32[:1]}, nil, *code().I32(64)))
	loop := code().Begin(wasm.Loop, wasm.Void).Append(*step).
		Append(frameField(abi.FrameRow)).Append(frameField(abi.FrameRows)).Op(wasm.I32LtU).BrIf(0).Op(wasm.End)
	m.ExportFunc(abi.CallExport, m.AddFunc(wasm.FuncType{Params: i32[:1]}, nil, *loop))
	return m
}

// square is a scalar function of an INTEGER.
func square() *wasm.Module {
	n := *atRow(abi.FrameArgCells(0), 4).Mem(wasm.I32Load, 0)
	return assemble(atRow(abi.FrameResultCells, 4).Append(n).Append(n).Op(wasm.I32Mul).Mem(wasm.I32Store, 0).Append(nextRow))
}

// upTo yields the numbers below its argument.
func upTo() *wasm.Module {
	sheet := frameField(abi.FrameResultCells)
	field := func(offset uint32) wasm.Code { return *code().Append(sheet).Mem(wasm.I32Load, offset) }
	atStep := func(offset uint32, size int32) wasm.Code { return *element(field(offset), field(abi.SheetStep), size) }
	c := code().GlobalGet(counterGlobal).Append(*atRow(abi.FrameArgCells(0), 4)).Mem(wasm.I32Load, 0).Op(wasm.I32LtS).Begin(wasm.If, wasm.Void)
	c.Append(atStep(abi.SheetCells(0), 4)).GlobalGet(counterGlobal).Mem(wasm.I32Store, 0).Append(addToCounter(*code().I32(1), wasm.I32Add)).Op(wasm.Else)
	c.Append(atStep(abi.SheetEnds, 1)).I32(1).Mem(wasm.I32Store8, 0).Append(atStep(abi.SheetNulls(0), 1)).I32(1).Mem(wasm.I32Store8, 0)
	c.I32(0).GlobalSet(counterGlobal).Append(nextRow).Op(wasm.End).Append(increment(sheet))
	return assemble(c.Append(field(abi.SheetStep)).Append(field(abi.SheetSteps)).Op(wasm.I32GeU).BrIf(1))
}

// tally is an aggregate that counts up to a few dozen rows, and whose state and result are that many letters past "A".
func tally() *wasm.Module {
	c := code()
	when := func(op guest.Op) *wasm.Code {
		return c.Append(*atRow(abi.FrameArgCells(1), 4)).Mem(wasm.I32Load, 0).I32(int32(op)).Op(wasm.I32And).Begin(wasm.If, wasm.Void)
	}
	when(guest.Load).Append(*atRow(abi.FrameArgNulls(2), 1)).Mem(wasm.I32Load8U, 0).Begin(wasm.If, wasm.I32).I32('A').Op(wasm.Else).
		Append(*atRow(abi.FrameArgCells(2), 8)).Mem(wasm.I32Load, 0).Mem(wasm.I32Load8U, 0).Op(wasm.End).GlobalSet(counterGlobal).Op(wasm.End)
	when(guest.Accumulate).Append(addToCounter(*code().I32(1), wasm.I32Add)).Op(wasm.End)
	when(guest.Retract).Append(addToCounter(*code().I32(1), wasm.I32Sub)).Op(wasm.End)
	when(guest.End).I32(0).GlobalGet(counterGlobal).Mem(wasm.I32Store8, 0).I32(0).I32(1).Call(resultFunc).Op(wasm.Drop, wasm.Else).
		Append(*atRow(abi.FrameResultNulls, 1)).I32(1).Mem(wasm.I32Store8, 0).Op(wasm.End)
	m := assemble(c.Append(nextRow))
	m.Exports = append(m.Exports, wasm.Export{Name: module.RetractsExport, Kind: wasm.KindGlobal})
	return m
}

func open(t *testing.T) *sql.DB {
	db, err := millrace.Open("")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func using(binary []byte) string {
	return " LANGUAGE wasm USING BASE64 '" + base64.StdEncoding.EncodeToString(binary) + "';"
}

func TestEveryKindOfFunction(t *testing.T) {
	db := open(t)
	_, err := db.Exec("CREATE FUNCTION square(INTEGER) RETURNS INTEGER" + using(square().Encode()) +
		"CREATE FUNCTION up_to(INTEGER) RETURNS SETOF INTEGER" + using(upTo().Encode()) +
		"CREATE AGGREGATE tally(INTEGER) RETURNS TEXT" + using(tally().Encode()) + `
		CREATE TABLE t (n INTEGER);
		CREATE MATERIALIZED VIEW v AS SELECT tally(n) FROM t;
		INSERT INTO t VALUES (3000), (0), (2), (7);
		DELETE FROM t WHERE n = 7`)
	if err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string]string{
		"SELECT sum(square(n)) FROM t":     "9000004",
		"SELECT sum(i) FROM t, up_to(n) i": "4498501",
		"SELECT * FROM v":                  "D",
	} {
		var got string
		if err := db.QueryRow(query).Scan(&got); err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %s", query, got, err, want)
		}
	}
	if !module.Retracts(tally().Encode()) || module.Retracts(upTo().Encode()) {
		t.Error("only tally retracts")
	}
}

var definition = &guest.Definition{
	Name: "f", Args: []types.Field{{Type: types.Integer}}, Result: types.Integer,
	Limits: guest.Limits{Timeout: 20 * time.Millisecond, MemoryBytes: 1 << 20},
}

func changed(change func(m *wasm.Module)) []byte {
	m := square()
	change(m)
	return m.Encode()
}

func TestRefusedModules(t *testing.T) {
	starting := func(body *wasm.Code) []byte {
		return changed(func(m *wasm.Module) { m.ExportFunc("_initialize", m.AddFunc(wasm.FuncType{}, nil, *body)) })
	}
	importing := func(from, name string) []byte {
		return changed(func(m *wasm.Module) { m.ImportFunc(from, name, wasm.FuncType{}) })
	}
	for want, binary := range map[string][]byte{
		"42P13 function f: invalid WebAssembly module: not a": nil,
		"text format":                                            []byte("(module)"),
		"is a WebAssembly component":                             []byte("\x00asm\x0d\x00\x01\x00"),
		"malformed integer":                                      square().Encode()[:40],
		"one memory, not 0":                                      changed(func(m *wasm.Module) { m.Memories = nil }),
		"does not export the function":                           changed(func(m *wasm.Module) { m.Exports = m.Exports[:1] }),
		"follows version 2 of the ABI":                           changed(func(m *wasm.Module) { m.Exports[1].Name = "millrace_call_v2" }),
		"is not a function that the module":                      changed(func(m *wasm.Module) { m.Exports[1].Index = 9 }),
		"has the type (i32) -> (i32), but must have (i32) -> ()": changed(func(m *wasm.Module) { m.Exports[1].Index = m.Exports[0].Index }),
		"imports env.log, which does not exist":                  importing("env", "log"),
		"imports millrace:sandbox.signal":                        importing(wasm.SignalModule, wasm.SignalName),
		"the import millrace.fail has the type () -> ()":         importing(abi.ImportModule, abi.FailImport),
		"no_such_call":                                           importing("wasi_snapshot_preview1", "no_such_call"),
		"is a WASI command": changed(func(m *wasm.Module) {
			m.ImportFunc("wasi_snapshot_preview1", "proc_exit", wasm.FuncType{Params: i32[:1]})
			m.ExportFunc("_start", m.AddFunc(wasm.FuncType{}, nil, nil))
		}),
		"53200 function f: out of memory":    changed(func(m *wasm.Module) { m.Memories[0].Min = 100 }),
		"38000 function f: WebAssembly trap": starting(code().Op(wasm.Unreachable)),
		"57014 function f: time limit":       starting(code().Begin(wasm.Loop, wasm.Void).Br(0).Op(wasm.End)),
		"an else has no if":                  starting(code().Begin(wasm.Loop, wasm.Void).Op(wasm.Else, wasm.End)),
		"label 2 is not defined":             starting(code().Begin(wasm.Loop, wasm.Void).Br(2).Op(wasm.End)),
		"54000 function f: function 3 of the module has too many locals and branches": changed(func(m *wasm.Module) {
			m.AddFunc(wasm.FuncType{}, slices.Repeat(i32, 20_000), slices.Repeat(*code().I32(0).BrIf(0), 20_000))
		}),
	} {
		err := module.Check(t.Context(), sandbox.NewRuntime(""), definition, binary, module.Options{})
		if err == nil || !strings.Contains(string(sqlerr.From(err).Code)+" "+sqlerr.From(err).Message, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// survive creates and calls a function, which may fail in any way but as a fault of the engine.
func survive(ctx context.Context, t *testing.T, binary []byte) {
	runtime := sandbox.NewRuntime("")
	err := module.Check(ctx, runtime, definition, binary, module.Options{})
	if err == nil {
		program, _ := module.Load(ctx, runtime, definition, binary, module.Options{})
		defer program.Close()
		var in guest.Instance
		if in, err = program.Instantiate(ctx, guest.Host{Env: &builtin.Env{Zone: time.UTC}}); err == nil {
			defer in.Close()
			_, err = in.Call(ctx, []*vector.Vector{vector.Of(types.Integer, []int32{1, 2, 3}, nil)}, 3)
		}
	}
	if err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
		t.Errorf("%x: %v", binary, err)
	}
}

func TestDamagedModulesHarmOnlyThemselves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		binary := square().Encode()
		for range 1 + random.IntN(2) {
			binary[random.IntN(len(binary))] = byte(random.IntN(130))
		}
		survive(t.Context(), t, binary)
	}
}

func FuzzModule(f *testing.F) {
	for _, m := range []*wasm.Module{square(), upTo(), tally()} {
		f.Add(m.Encode())
	}
	f.Fuzz(func(t *testing.T, binary []byte) { survive(t.Context(), t, binary) })
}
