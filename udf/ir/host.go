package ir

import (
	"encoding/binary"

	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
)

// hostCall is one import of one instance.
type hostCall struct {
	params []param
	// steps are the functions to run. Each gives the next its first argument.
	steps          []step
	hasHigh, final bool // of the result
	env            *builtin.Env
	memoryLimit    uint64
	scratch        *scratch
	library        Library
	guarded        bool
	// nested, if the import may call a user function, is env with the context of the current call.
	nested *builtin.Env
}

type step struct {
	row  builtin.RowFunc
	args []types.Datum
}

// param is an argument of a step that the module supplies.
type param struct {
	arg                          *types.Datum
	hasHigh, hasBytes, isNumeric bool
}

// link adds the steps of an import, innermost first.
func (h *hostCall) link(imported hostImport, host guest.Host) error {
	args, piped := imported.Args, 0
	if inner := imported.Inner; inner != nil {
		if err := h.link(*inner, host); err != nil {
			return err
		}
		args, piped = append([]types.Type{inner.Result}, args[len(inner.Args):]...), 1
	}
	if _, isPure := h.library.(Pure); imported.User || imported.Library && !isPure {
		h.nested = new(builtin.Env)
	}
	row, err := imported.resolve(host, h.library, args)
	s := step{row: row, args: make([]types.Datum, len(args))}
	for i := piped; i < len(args); i++ {
		h.params = append(h.params, param{arg: &s.args[i], hasHigh: hasHigh(args[i]), hasBytes: hasBytes(args[i]), isNumeric: args[i].Kind == types.KindNumeric})
	}
	h.steps = append(h.steps, s)
	return err
}

func (h *hostCall) run(in *abi.Instance, stack []uint64) error {
	box, line, words := in.Sandbox(), int(uint32(stack[0])), stack[1:]
	for _, p := range h.params {
		arg := p.arg
		arg.Null, arg.Lo = words[null] != 0, words[low]
		if !p.hasHigh {
			words = words[high:]
			continue
		}
		arg.Hi, arg.Bytes, words = words[high], "", words[high+1:]
		if length := uint32(arg.Hi >> lengthShift); p.hasBytes && (length > 0 || !p.isNumeric) {
			// An empty or NULL value may have any address.
			bytes, err := box.Read(uint32(arg.Lo)*min(length, 1), length)
			if err != nil {
				return err
			}
			arg.Lo, arg.Hi, arg.Bytes = 0, 0, vector.View(bytes)
		}
	}
	if err := h.compute(in, stack); err != nil {
		stack[null] = h.fail(in, err, line)
	}
	return nil
}

// fail returns the status of a call that has failed.
func (h *hostCall) fail(in *abi.Instance, err error, line int) uint64 {
	failure, placed := err.(*guest.Failure) //nolint:errorlint // one that is wrapped is a callee's, with the callee's line
	if !placed {
		failure = &guest.Failure{Err: sqlerr.From(err), Line: line}
	}
	if h.guarded && h.library.Catch(failure) {
		return caught
	}
	in.Fail(failure)
	return failed
}

func (h *hostCall) compute(in *abi.Instance, stack []uint64) error {
	env := h.env
	if h.nested != nil {
		env, *h.nested = h.nested, *h.env
		env.Context = in.Sandbox().Context()
	}
	for i, s := range h.steps {
		result, err := s.row(env, s.args)
		switch {
		case err != nil:
			return err
		case uint64(len(result.Bytes)) > h.memoryLimit:
			// The sandbox never sees a value that stays with the host.
			return sqlerr.New(sqlerr.OutOfMemory, "out of memory: a value of %s exceeds the limit of %s",
				humanize.IBytes(uint64(len(result.Bytes))), humanize.IBytes(h.memoryLimit)).
				WithHint("Make shorter values, or raise the function's memory option.")
		case i+1 < len(h.steps):
			h.steps[i+1].args[0] = result
		case h.final:
			stack[null] = 0
			return in.SetResult(result)
		default:
			h.reply(in.Sandbox().Memory(), &result, stack)
		}
	}
	return nil
}

func (h *hostCall) reply(memory []byte, result *types.Datum, stack []uint64) {
	address, fits := uint32(0), true
	if !result.Null && result.Bytes != "" {
		address, fits = h.scratch.place(memory, result.Bytes)
	}
	isNull, lo, hi := encode(result, address)
	stack[null], stack[low] = isNull, lo
	if h.hasHigh {
		stack[high] = hi
	}
	if !fits {
		stack[null] = needsRoom
	}
}

// scratch puts the bytes of results in an instance's scratch space.
type scratch struct {
	// pending is to go to address once the module has grown its memory.
	pending string
	address uint32
}

// place returns where bytes are in memory, or if they do not fit, where deliver will put them.
func (s *scratch) place(memory []byte, bytes string) (address uint32, fits bool) {
	// A part of an argument, such as a substring, is there already.
	if offset, isThere := vector.OffsetIn(memory, bytes); isThere {
		return uint32(offset), true
	}
	start := binary.LittleEndian.Uint64(memory[scratchEnd:])
	end := start + uint64(len(bytes))
	binary.LittleEndian.PutUint64(memory[scratchEnd:], end)
	if end > uint64(len(memory)) {
		s.pending, s.address = bytes, uint32(start)
		return s.address, false
	}
	copy(memory[start:], bytes)
	return uint32(start), true
}

func (s *scratch) deliver(in *abi.Instance, _ []uint64) error {
	space, err := in.Sandbox().Read(s.address, uint32(len(s.pending)))
	copy(space, s.pending)
	s.pending = ""
	return err
}
