package javascript

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"time"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// program implements guest.Program.
type program struct {
	openedPack
	def    *guest.Definition
	script script
	glue   string
	// nestedAsJSON passes arrays, structs and maps as JSON text.
	nestedAsJSON bool
	// parseOnly makes instances that check the script's syntax and cannot be called.
	parseOnly bool
}

func (p *program) Instantiate(ctx context.Context, host guest.Host) (guest.Instance, error) {
	in := &instance{program: p, zone: host.Env.Zone}
	imports := map[sandbox.ImportName]abi.Import{importHost: in.hostImport(host.Env)}
	var err error
	in.Instance, err = abi.NewInstance(ctx, abi.Config{
		Module: p.module, Definition: p.def, Host: host, Imports: imports,
		Start: func(ctx context.Context, box *sandbox.Instance) (abi.Entry, error) {
			in.requests = requests{}
			defer in.requests.endAll()
			q := &interpreter{box: box, funcs: map[string]*sandbox.Func{}, fail: func(err error) { in.Fail(err) }, requests: &in.requests}
			return q, q.start(ctx, p)
		},
	})
	if err != nil {
		return nil, err
	}
	return in, nil
}

// hostImport returns the import that leads to each of the pack's host functions.
func (in *instance) hostImport(env *builtin.Env) abi.Import {
	var functions []abi.Import
	own := abi.OwnImports()
	for _, name := range in.program.build.HostFunctions {
		function := own[sandbox.ImportName{Module: abi.ImportModule, Name: name}]
		switch service := services[name]; {
		case name == hostResult && in.program.nestedAsJSON:
			function = jsonResultImport(in.program.def, env)
		case name == hostResult:
			function = takeResult
		case name == hostInstant:
			function = takeInstant
		case service != nil:
			function = abi.Asking(func(host *abi.Instance, question []byte, _ []uint64) ([]byte, error) {
				return service(in, host, question)
			})
		case function == nil:
			function = func(*abi.Instance, []uint64) error { return errFromLaterRelease }
		}
		functions = append(functions, function)
	}
	return func(host *abi.Instance, stack []uint64) error { return functions[uint32(stack[2])](host, stack) }
}

func (p *program) Close() error { return p.module.Close() }

// takeResult is the ABI's result import, with lone surrogates mended first.
func takeResult(in *abi.Instance, stack []uint64) error {
	value, err := in.Sandbox().Read(uint32(stack[0]), uint32(stack[1]))
	if err != nil {
		return err
	}
	if t := in.ResultType(); t.Kind != types.KindBytea && !t.IsNested() {
		value = replaceSurrogates(value)
	}
	stack[0] = in.SetResultText(value)
	return nil
}

// replaceSurrogates puts U+FFFD for each lone surrogate, which QuickJS encodes
// as UTF-8 would if it allowed them: in three bytes, from ED A0 80 on.
func replaceSurrogates(text []byte) []byte {
	if bytes.IndexByte(text, 0xed) < 0 {
		return text
	}
	text = bytes.Clone(text)
	for i := range len(text) - 2 {
		if text[i] == 0xed && text[i+1] >= 0xa0 {
			utf8.EncodeRune(text[i:], utf8.RuneError)
		}
	}
	return text
}

// takeInstant takes a DATE or a timestamp as milliseconds since 1970.
func takeInstant(in *abi.Instance, stack []uint64) error {
	cell, err := in.Sandbox().Read(uint32(stack[0]), 8)
	if err != nil {
		return err
	}
	n, err := fromMilliseconds(in.ResultType(), math.Float64frombits(binary.LittleEndian.Uint64(cell)))
	if stack[0] = 0; err != nil {
		in.Fail(err)
		stack[0] = 1
		return nil
	}
	return in.SetResult(types.NewInt(n))
}

func fromMilliseconds(t types.Type, ms float64) (int64, error) {
	isDate := t.Kind == types.KindDate
	switch {
	case math.IsInf(ms, 1) && isDate:
		return int64(datetime.DateInfinity), nil
	case math.IsInf(ms, -1) && isDate:
		return int64(datetime.DateNegInfinity), nil
	case math.IsInf(ms, 1):
		return datetime.Infinity, nil
	case math.IsInf(ms, -1):
		return datetime.NegInfinity, nil
	case isDate:
		days := math.Floor(ms / float64(datetime.Day/datetime.Millisecond))
		date, err := datetime.CheckDate(int64(min(max(days, math.MinInt32), math.MaxInt32)))
		return int64(date), err
	case math.Abs(ms) >= float64(math.MaxInt64/datetime.Millisecond-1):
		return 0, datetime.ErrTimestampRange
	}
	whole, fraction := math.Modf(ms)
	return datetime.CheckTimestamp(int64(whole)*datetime.Millisecond + int64(math.Round(fraction*1000)))
}

// instance passes the types that JavaScript gets from their text form as TEXT.
type instance struct {
	*abi.Instance
	args     []*vector.Vector
	zone     *time.Location
	program  *program
	requests requests
}

func (in *instance) Close() error {
	in.requests.endAll()
	return in.Instance.Close()
}

func (in *instance) Call(ctx context.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	in.convert(args)
	defer clear(in.args)
	return in.Instance.Call(ctx, in.args, n)
}

func (in *instance) Begin(args []*vector.Vector, n int) {
	in.convert(args)
	in.Instance.Begin(in.args, n)
}

func (in *instance) Fold(ctx context.Context, f guest.Fold) (*vector.Vector, error) {
	in.convert(f.Args)
	defer clear(in.args)
	f.Args = in.args
	return in.Instance.Fold(ctx, f)
}

// convert sets in.args.
func (in *instance) convert(args []*vector.Vector) {
	in.args = in.args[:0]
	for _, arg := range args {
		if kind := arg.Type().Kind; kind == types.KindNumeric || kind == types.KindTime {
			arg = asText(arg, textform.Append, nil)
		} else if arg.Type().IsNested() && in.program.nestedAsJSON {
			arg = asText(arg, jsonb.AppendInOrder, in.zone)
		}
		in.args = append(in.args, arg)
	}
}

func asText(v *vector.Vector, write func([]byte, types.Type, types.Datum, *time.Location) []byte, zone *time.Location) *vector.Vector {
	b := vector.NewBuilder(types.Text, v.Len())
	var text []byte
	for i := range v.Len() {
		if d := v.Datum(i); d.Null {
			b.AppendNull()
		} else {
			text = write(text[:0], v.Type(), d, zone)
			b.AppendString(vector.View(text))
		}
	}
	return b.Finish()
}
