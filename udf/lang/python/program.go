package python

import (
	"context"
	"encoding/json"
	"io/fs"
	"math"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

const importModule = "millrace:python"

// program implements guest.Program.
type program struct {
	module      *sandbox.Module // the shelf's
	def         *guest.Definition
	mounts      map[string]fs.FS
	description []byte
}

// Instantiate implements guest.Program.
func (p *program) Instantiate(ctx context.Context, host guest.Host) (guest.Instance, error) {
	in, err := p.start(ctx, host)
	if err != nil {
		return nil, err
	}
	return in.Instance, nil
}

// Close implements guest.Program.
func (*program) Close() error { return nil }

type instance struct {
	*abi.Instance
	description []byte
	retracts    bool
	// failure is the last that the guest reported.
	failure error
}

func (p *program) start(ctx context.Context, host guest.Host) (in *instance, err error) {
	in = &instance{description: p.description}
	in.Instance, err = abi.NewInstance(ctx, abi.Config{
		Module: p.module, Definition: p.def, Host: host, Mounts: p.mounts, Start: in.load,
		Imports: map[sandbox.ImportName]abi.Import{
			{Module: importModule, Name: "fail"}:   in.importFail,
			{Module: importModule, Name: "parse"}:  importParse,
			{Module: importModule, Name: "format"}: importFormat,
			{Module: importModule, Name: "http"}:   abi.Asking(answerHTTP),
		},
	})
	return in, err
}

// load runs the top level of the body.
func (in *instance) load(ctx context.Context, box *sandbox.Instance) (abi.Entry, error) {
	entry, err := abi.StartExports(ctx, box)
	if err != nil {
		return nil, err
	}
	size := uint32(len(in.description))
	address, err := entry.Reserve(ctx, size)
	if err != nil {
		return nil, err
	}
	space, err := box.Read(address, size)
	if err != nil {
		return nil, err
	}
	copy(space, in.description)
	in.failure = nil
	retracts, err := box.Func("millrace_python_load").Call(ctx, uint64(address), uint64(size))
	if err != nil {
		return nil, err
	}
	in.retracts = uint32(retracts) != 0
	return entry, in.failure
}

// importFail is fail(report, length), where the report is JSON.
func (in *instance) importFail(caller *abi.Instance, stack []uint64) error {
	text, err := caller.Sandbox().Read(uint32(stack[0]), uint32(stack[1]))
	if err != nil {
		return err
	}
	var report struct {
		Code          sqlerr.Code
		Message, Hint string
		Line          int
	}
	if json.Unmarshal(text, &report) != nil || len(report.Code) != len(sqlerr.ExternalRoutineException) {
		return errBadCall
	}
	failure := sqlerr.New(report.Code, "%s", abi.Message([]byte(report.Message)))
	failure.Hint = abi.Message([]byte(report.Hint))
	in.failure = &guest.Failure{Err: failure, Line: report.Line}
	caller.Fail(in.failure)
	return nil
}

// answerHTTP is http(request, length, seconds), which follows no redirects. It gives up
// after the seconds if they are positive, and its answer is then empty.
func answerHTTP(in *abi.Instance, request []byte, stack []uint64) (response []byte, err error) {
	in.Sandbox().Wait(func(ctx context.Context) {
		if seconds := math.Float64frombits(stack[2]); seconds > 0 && seconds < math.MaxInt32 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second)))
			defer cancel()
		}
		if response, err = in.HTTP()(ctx, request, false); err != nil && ctx.Err() != nil {
			response, err = nil, nil
		}
	})
	return response, err
}

var errBadCall = sqlerr.New(sqlerr.ExternalRoutineException, "the interpreter made an invalid call to the host")

// cellType returns the type of a number in kinds, which must be one that a cell holds whole.
func cellType(number uint64) (types.Type, error) {
	if uint32(number) >= uint32(len(kinds)) {
		return types.Unknown, errBadCall
	}
	t := types.Type{Kind: kinds[uint32(number)]}
	if t.Layout() == types.LayoutBytes || t.Layout() == types.LayoutNumeric {
		return types.Unknown, errBadCall
	}
	return t, nil
}

// importParse is parse(kind, text, length, cell) -> failed, which reads a text form.
func importParse(in *abi.Instance, stack []uint64) error {
	t, err := cellType(stack[0])
	if err != nil {
		return err
	}
	text, err := in.Sandbox().Read(uint32(stack[1]), uint32(stack[2]))
	if err != nil {
		return err
	}
	cell, err := in.Sandbox().Read(uint32(stack[3]), abi.CellSize(t))
	if err != nil {
		return err
	}
	stack[0] = 0
	if value, err := textform.Parse(t, string(text), time.UTC); err != nil {
		in.Fail(err)
		stack[0] = 1
	} else {
		copy(cell, abi.AppendCell(nil, t, value))
	}
	return nil
}

// importFormat is format(kind, cell, text, room) -> length, which writes a text form.
func importFormat(in *abi.Instance, stack []uint64) error {
	t, err := cellType(stack[0])
	if err != nil {
		return err
	}
	value, err := abi.ReadCell(in.Sandbox(), t, uint32(stack[1]))
	if err != nil {
		return err
	}
	room, err := in.Sandbox().Read(uint32(stack[2]), uint32(stack[3]))
	stack[0] = uint64(copy(room, textform.Append(nil, t, value, time.UTC)))
	return err
}
