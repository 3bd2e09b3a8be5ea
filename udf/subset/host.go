package subset

import (
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/ir"
)

// hostCall is a place where compiled code calls a Func. Its number is the name of the callee.
type hostCall struct {
	// run is nil for a call that fetches another part of the last result.
	run Func
	// args has the constants, and for other arguments the kind that they have when all their parts are NULL.
	args []Item
	// parts says what each value that the module passes is.
	parts []passedPart
	// A result that does not fit declines the row. The call returns the part of the kind in gives.
	result Shape
	gives  Kind
}

type passedPart struct {
	arg  int
	kind Kind
}

func newHostCall(f Func, result Shape, args int) *hostCall {
	return &hostCall{run: f, result: result, args: make([]Item, args)}
}

// pass appends the parts of the given kinds of argument i to what the module passes.
func (call *hostCall) pass(passed []ir.Value, i int, arg *Value, kinds Kind) []ir.Value {
	for kind := range kinds.each() {
		call.parts, passed = append(call.parts, passedPart{i, kind}), append(passed, arg.parts[kind.index()])
	}
	return passed
}

func (c *Compiler) register(call *hostCall) ir.Callee {
	c.calls = append(c.calls, call)
	return ir.Callee{Name: strconv.Itoa(len(c.calls) - 1), Library: true}
}

func isUnknown(v *Value) bool {
	_, isConst := v.Const()
	return !isConst
}

// fold runs f now, if all its arguments are constant.
func (c *Compiler) fold(result Shape, f Func, args []*Value) (*Value, bool) {
	if slices.ContainsFunc(args, isUnknown) {
		return nil, false
	}
	items := make([]Item, len(args))
	for i, arg := range args {
		items[i], _ = arg.Const()
		c.Spend(1 + len(items[i].Text)/bytesForStep)
	}
	h, bytesLeft := c.heap, c.heap.bytesLeft
	it := f(h, items)
	declines := it.Kind == 0 || h.isExhausted()
	c.Spend((len(it.Text) + h.longest + maxSearch - h.machine.Steps + bytesLeft - h.bytesLeft) / bytesForStep)
	if h.resetWork(); h.bytesLeft < 0 {
		c.Refuse("its constants take more than %d MB", maxHeapBytes>>20)
	} else if declines {
		c.Decline()
	}
	v := Constant(h.Keep(it))
	if it.Kind&containers != 0 {
		v.contents = result.contents
	}
	v.wide = v.wide || it.Kind == Match && !vector.IsASCII(h.At(it).Items[0].Text)
	return v, true
}

// Host calls a Func that depends on nothing but its arguments, and changes nothing.
func (c *Compiler) Host(result Shape, f Func, args ...*Value) *Value {
	if v, folded := c.fold(result, f, args); folded {
		return v
	}
	return c.callHost(result, f, args)
}

// TextOf returns the shape of a string that is made of parts of the values.
func (c *Compiler) TextOf(values ...*Value) Shape {
	return Shape{Kind: Str, wide: slices.ContainsFunc(values, func(v *Value) bool {
		return v.wide || v.contents != nil && (c.Values(v).wide || c.Keys(v).wide)
	})}
}

// AnyText is the shape of a string that may have characters which no argument has.
func (c *Compiler) AnyText() Shape { return Shape{Kind: Str, wide: !c.Speculates} }

func (c *Compiler) callHost(result Shape, f Func, args []*Value) *Value {
	if result.Kind == 0 {
		c.Decline() // it reads a container that holds nothing
	}
	call, passed := newHostCall(f, result, len(args)), []ir.Value(nil)
	for i, arg := range args {
		var isConst bool
		if call.args[i], isConst = arg.Const(); isConst {
			continue
		}
		if c.CheckUsable(arg); arg.Kind&Static != 0 {
			c.Refuse("it uses a function or an iterator as a value")
		}
		c.needWhole(arg)
		call.args[i].Kind = arg.Kind &^ arg.Kind.withParts()
		passed = call.pass(passed, i, arg, arg.Kind.withParts())
	}
	v := fresh(result)
	if result.Kind.withParts() == 0 {
		c.emitCall(&ir.Call{Dst: &ir.Local{Typ: types.Boolean}, Callee: c.register(call), Args: passed})
	}
	for kind := range result.Kind.withParts().each() {
		call.gives = kind
		c.emitCall(&ir.Call{Dst: v.parts[kind.index()].(*ir.Local), Callee: c.register(call), Args: passed})
		call, passed = new(hostCall), nil
	}
	return v
}

// compute writes an operation that has instructions, which f defines. Each argument is of one kind.
func (c *Compiler) compute(op ir.Op, result Kind, f Func, args ...*Value) *Value {
	v, folded := c.fold(Of(result), f, args)
	if !folded {
		v = fresh(Of(result))
		c.computeInto(v.part().(*ir.Local), op, result, f, args)
	}
	return v
}

func (c *Compiler) computeInto(dst *ir.Local, op ir.Op, result Kind, f Func, args []*Value) {
	host := newHostCall(f, Of(result), len(args))
	host.gives = result
	call := &ir.Call{Dst: dst, Op: op, Callee: c.register(host)}
	for i, arg := range args {
		call.Args = host.pass(call.Args, i, arg, arg.Kind)
	}
	c.emitCall(call)
}

var errDeclined = &guest.Failure{Err: sqlerr.New(sqlerr.FeatureNotSupported, "the row needs the interpreter")}

// library implements ir.Library.
type library struct {
	calls    []*hostCall
	heap     Heap
	last     Item
	services ir.Services
	// heapRow is the row that the heap serves.
	heapRow  int
	declined []int32
}

func (t *translation) newLibrary(services ir.Services) ir.Library {
	return &library{calls: t.calls, heap: Heap{Dialect: t.heap.Dialect, constants: t.heap.constants}, services: services}
}

// begin readies the library for a call of its instance.
func (l *library) begin() {
	l.heapRow, l.declined = -1, l.declined[:0]
	l.heap.release()
}

// IsPure implements ir.Pure.
func (*library) IsPure() {}

func (l *library) Catch(*guest.Failure) bool {
	l.declined = append(l.declined, int32(l.services.Row()))
	return true
}

func (l *library) Func(name string, _ []types.Type) (builtin.RowFunc, error) {
	number, err := strconv.Atoi(name)
	if err != nil {
		return nil, err
	}
	call := l.calls[number]
	args := slices.Clone(call.args)
	return func(_ *builtin.Env, passed []types.Datum) (types.Datum, error) {
		if call.run != nil && !l.run(call, args, passed) {
			return types.Null, errDeclined
		}
		return types.Datum{Null: l.last.Kind != call.gives, Lo: l.last.Bits, Bytes: l.last.Text}, nil
	}, nil
}

func (l *library) run(call *hostCall, args []Item, passed []types.Datum) bool {
	h := &l.heap
	if row := l.services.Row(); row != l.heapRow {
		l.heapRow, h.lasting = row, l.services.Lasting()
		h.reset()
	}
	for _, part := range call.parts {
		args[part.arg] = call.args[part.arg]
	}
	for i, part := range call.parts {
		if d := &passed[i]; !d.Null && part.kind&valueless != 0 {
			args[part.arg].Kind = part.kind
		} else if !d.Null {
			args[part.arg] = Item{Kind: part.kind, Bits: d.Lo, Text: d.Bytes}
			h.work(len(d.Bytes))
		}
	}
	if len(h.text) > h.kept {
		h.reuseText(args)
	}
	it := call.run(h, args)
	if it.Kind == Int && h.OneNumber && call.result.Kind&Int == 0 {
		it = OfFloat(it.Float())
	}
	l.last = it
	return it.Kind&call.result.Kind != 0 && !h.isExhausted() && (call.result.wide || vector.IsASCII(it.Text))
}
