package javascript

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// From quickjs.h.
const (
	evalModule      = 1
	evalCompileOnly = 1 << 5
)

// bodyFile is the name under which stack traces show the user's lines.
const bodyFile = "<body>"

var bodyLine = regexp.MustCompile(bodyFile + `:(\d+)`)

// interpreter drives the C API of one QuickJS instance, and implements abi.Entry.
//
// The first trap sticks in err, and makes every later call do nothing. Values made
// while starting are never freed, since they go with the instance.
type interpreter struct {
	box   *sandbox.Instance
	funcs map[string]*sandbox.Func
	err   error
	// fail reports an exception, which leaves the interpreter usable.
	fail func(error)
	// requests end when the interpreter is past using them.
	requests *requests

	context       uint64
	run, describe uint64 // functions of the glue
	frame, size   uint64
}

func (q *interpreter) call(ctx context.Context, name string, params ...uint64) (result uint64) {
	if q.err != nil {
		return 0
	}
	if q.funcs[name] == nil {
		q.funcs[name] = q.box.Func(name)
	}
	result, q.err = q.funcs[name].Call(ctx, params...)
	return result
}

// memory returns bytes at an address that QuickJS gave, or none after a trap.
func (q *interpreter) memory(address, length uint64) (bytes []byte) {
	if q.err == nil {
		bytes, q.err = q.box.Read(uint32(address), uint32(length))
	}
	return bytes
}

func (q *interpreter) malloc(ctx context.Context, size uint64) uint64 {
	address := q.call(ctx, "malloc", size)
	if q.err == nil && uint32(address) == 0 {
		q.err = sqlerr.New(sqlerr.OutOfMemory, "out of memory")
	}
	return address
}

func (q *interpreter) cString(ctx context.Context, s string) uint64 {
	address := q.malloc(ctx, uint64(len(s)+1))
	copy(q.memory(address, uint64(len(s)+1)), s+"\x00")
	return address
}

func (q *interpreter) property(ctx context.Context, object uint64, name string) uint64 {
	return q.call(ctx, "JS_GetPropertyStr", q.context, object, q.cString(ctx, name))
}

func (q *interpreter) eval(ctx context.Context, file, source string, flags uint64) uint64 {
	return q.call(ctx, "JS_Eval", q.context, q.cString(ctx, source), uint64(len(source)), q.cString(ctx, file), flags)
}

// apply calls a function with one argument, and frees the argument.
func (q *interpreter) apply(ctx context.Context, function, argument uint64) uint64 {
	binary.LittleEndian.PutUint64(q.box.Memory()[scratchArgument:], argument)
	result := q.call(ctx, "JS_Call", q.context, function, jsUndefined, 1, scratchArgument)
	q.call(ctx, "JS_FreeValue", q.context, argument)
	return result
}

// check passes a value on, unless it stands for an exception, which then sticks in err.
func (q *interpreter) check(ctx context.Context, value uint64) uint64 {
	if value == jsException {
		if failure := q.explain(ctx, q.call(ctx, "JS_GetException", q.context)); q.err == nil {
			q.err = failure
		}
	}
	return value
}

// explain words a thrown value, and frees it.
func (q *interpreter) explain(ctx context.Context, thrown uint64) *guest.Failure {
	description := q.apply(ctx, q.describe, thrown)
	address := q.call(ctx, "JS_ToCStringLen2", q.context, scratchOutput, description, 0)
	length := binary.LittleEndian.Uint32(q.box.Memory()[scratchOutput:])
	fields := append(strings.SplitN(string(q.memory(address, uint64(length))), "\x00", 3), "", "")
	q.call(ctx, "JS_FreeCString", q.context, address)
	q.call(ctx, "JS_FreeValue", q.context, description)

	code, stack, message := sqlerr.Code(fields[0]), fields[1], abi.Message([]byte(fields[2]))
	if len(code) != len(sqlerr.ExternalRoutineException) {
		code = sqlerr.ExternalRoutineException
	}
	failure := &guest.Failure{Err: sqlerr.New(code, "%s", message)}
	if match := bodyLine.FindStringSubmatch(stack); match != nil {
		failure.Line, _ = strconv.Atoi(match[1]) // a forged number is as good as none
	}
	return failure
}

// boot makes a context without the std and os modules, and puts the pack's JavaScript in it.
// It leaves the context at scratchOutput and the glue at scratchArgument, for start.
func (b *build) boot(ctx context.Context, box *sandbox.Instance) error {
	q := &interpreter{box: box, funcs: map[string]*sandbox.Func{}}
	q.context = q.call(ctx, "JS_NewContext", q.call(ctx, "JS_NewRuntime"))
	q.call(ctx, "js_std_add_helpers", q.context, 0, 0)

	host := q.call(ctx, "JS_NewObject", q.context)
	for _, native := range b.Natives {
		name := q.cString(ctx, native.Name)
		function := q.call(ctx, "JS_NewCFunction2", q.context, uint64(native.Pointer), name, 1, 0, 0)
		q.call(ctx, "JS_SetPropertyStr", q.context, host, name, function)
	}
	glue := q.check(ctx, q.apply(ctx, q.check(ctx, q.eval(ctx, "<glue>", b.Boot, 0)), host))
	binary.LittleEndian.PutUint64(box.Memory()[scratchOutput:], q.context)
	binary.LittleEndian.PutUint64(box.Memory()[scratchArgument:], glue)
	return q.err
}

// start puts the generated glue and the body in a copy of what has booted.
func (q *interpreter) start(ctx context.Context, p *program) error {
	q.context = binary.LittleEndian.Uint64(q.box.Memory()[scratchOutput:])
	glue := binary.LittleEndian.Uint64(q.box.Memory()[scratchArgument:])
	// The seed of Math.random and the origin of performance.now are still those of the boot.
	_, _ = rand.Read(q.memory(q.context+uint64(p.build.RandomState), 8)) // it never fails
	q.call(ctx, "JS_AddPerformance", q.context)

	q.describe = q.property(ctx, glue, "describe")
	generated := q.call(ctx, "JS_NewStringLen", q.context, q.cString(ctx, p.glue), uint64(len(p.glue)))
	bind := q.check(ctx, q.apply(ctx, q.property(ctx, glue, "generate"), generated))

	flags := uint64(evalCompileOnly)
	if p.script.Export != "" {
		flags |= evalModule
	}
	compiled := q.check(ctx, q.eval(ctx, bodyFile, p.script.Source, flags))
	if failure, ok := q.err.(*guest.Failure); ok { //nolint:errorlint // check does not wrap
		failure.Err.Code = sqlerr.SyntaxError
	}
	if !p.parseOnly {
		value := q.check(ctx, q.apply(ctx, q.property(ctx, glue, "settleTopLevel"), q.check(ctx, q.call(ctx, "JS_EvalFunction", q.context, compiled))))
		if p.script.Export != "" {
			namespace := q.check(ctx, q.call(ctx, "JS_GetModuleNamespace", q.context, uint64(uint32(compiled))))
			value = q.check(ctx, q.property(ctx, namespace, p.script.Export))
		}
		q.run = q.check(ctx, q.apply(ctx, bind, value))
	}
	return q.err
}

// Reserve implements abi.Entry.
func (q *interpreter) Reserve(ctx context.Context, size uint32) (uint32, error) {
	if uint64(size) > q.size {
		q.call(ctx, "free", q.frame)
		q.frame, q.size = q.malloc(ctx, uint64(size)), uint64(size)
	}
	return uint32(q.frame), q.err
}

// Call implements abi.Entry.
func (q *interpreter) Call(ctx context.Context, _ uint32) error {
	buffer := q.call(ctx, "JS_NewArrayBuffer", q.context, q.frame, q.size, 0, 0, 0)
	if q.apply(ctx, q.run, buffer) == jsException {
		q.fail(q.explain(ctx, q.call(ctx, "JS_GetException", q.context)))
	}
	if q.err != nil {
		q.requests.endAll()
	}
	return q.err
}
