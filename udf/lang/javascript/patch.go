package javascript

import (
	"errors"
	"maps"
	"slices"

	quickjs "github.com/aperturerobotics/go-quickjs-wasi-reactor"

	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// A JSValue is 64 bits, with a tag in the high half.
const (
	jsUndefined = 3 << 32
	jsException = 6 << 32
)

// The linker leaves the lowest addresses unused. These hold a few bytes in passing.
const (
	scratchOutput    = 16
	scratchArgument  = 24
	scratchArguments = 32
)

// importHost is the one import that is added, since each means renumbering every call in the
// module. It takes an address, a length, and the index of a function in build.HostFunctions.
var importHost = sandbox.ImportName{Module: "javascript", Name: "host"}

// The host functions that are not services.
const (
	hostResult  = "result"
	hostInstant = "instant"
)

// native is a function that was added for the glue.
type native struct {
	Name    string `json:"name"`
	Pointer uint32 `json:"pointer"`
}

// The parameters and locals of a native function, which has C's type JSCFunction.
const (
	localContext = iota
	_            // this
	_            // argc
	localArgv
	localAddress
	localFailed
)

// patchInterpreter returns the embedded QuickJS with the native functions that the glue needs.
func patchInterpreter() (*build, []byte, error) {
	m, err := wasm.Decode(quickjs.QuickJSWASM)
	if err != nil {
		return nil, nil, err
	}
	p := patcher{module: m}
	p.addNatives()
	p.skipToCandidate()
	p.findRandomState()
	p.markEveryOperand()
	p.measureAllocations()
	return &p.build, m.Encode(), p.err
}

type patcher struct {
	build
	module *wasm.Module
	host   uint32
	err    error
}

func (p *patcher) function(name string) uint32 {
	index, err := p.module.FuncNamed(name)
	p.err = errors.Join(p.err, err)
	return index
}

// definition returns the named function, or after an error, one that is not part of the module.
func (p *patcher) definition(name string) *wasm.Func {
	if index := p.function(name); p.err == nil {
		return &p.module.Funcs[int(index)-len(p.module.Imports)]
	}
	return &wasm.Func{}
}

func (p *patcher) add(name string, body *wasm.Code, locals ...wasm.ValType) uint32 {
	cFunction := wasm.FuncType{Params: []wasm.ValType{wasm.I32, wasm.I64, wasm.I32, wasm.I32}, Results: []wasm.ValType{wasm.I64}}
	index := p.module.AddFunc(cFunction, append([]wasm.ValType{wasm.I32, wasm.I32}, locals...), *body)
	p.Natives = append(p.Natives, native{Name: name, Pointer: p.module.AddFuncPointer(index)})
	return index
}

// callHost returns the call of a host function, for after its address and length.
func (p *patcher) callHost(name string) wasm.Code {
	if !slices.Contains(p.HostFunctions, name) {
		p.HostFunctions = append(p.HostFunctions, name)
	}
	return *new(wasm.Code).I32(int32(slices.Index(p.HostFunctions, name))).Call(p.host)
}

// addNatives adds the conversions that would be slow in JavaScript.
func (p *patcher) addNatives() {
	p.host = p.module.ImportFunc(importHost.Module, importHost.Name,
		wasm.FuncType{Params: []wasm.ValType{wasm.I32, wasm.I32, wasm.I32}, Results: []wasm.ValType{wasm.I32}})
	p.addServices()

	// read makes a value of the bytes that the cell at the argument's address refers to.
	read := func(constructor string) *wasm.Code {
		return new(wasm.Code).LocalGet(localContext).
			LocalGet(localArgv).Mem(wasm.I32Load, 0).LocalTee(localAddress).Mem(wasm.I32Load, 0).
			LocalGet(localAddress).Mem(wasm.I32Load, 4).Call(p.function(constructor))
	}
	p.add("readText", read("JS_NewStringLen"))
	p.add("readBytes", read("JS_NewUint8ArrayCopy"))

	give := *keepAddress(new(wasm.Code)).LocalGet(localAddress).I32(scratchOutput).Mem(wasm.I32Load, 0).Append(p.callHost(hostResult)).LocalSet(localFailed)
	// The host has recorded why a result failed. Throwing anything ends the loop over the rows.
	finish := *new(wasm.Code).LocalGet(localFailed).Begin(wasm.If, wasm.I64).
		LocalGet(localContext).I64(jsUndefined).Call(p.function("JS_Throw")).Op(wasm.Else).I64(jsUndefined).Op(wasm.End)

	giveText := p.add("giveText", convertArgument().I32(0).Call(p.function("JS_ToCStringLen2")).Append(give).
		LocalGet(localContext).LocalGet(localAddress).Call(p.function("JS_FreeCString")).Append(finish))
	p.add("giveBytes", convertArgument().Call(p.function("JS_GetUint8Array")).Append(give).Append(finish))
	p.add("giveInstant", convertArgument().Call(p.function("JS_ToFloat64")).Op(wasm.Drop).
		I32(scratchOutput).I32(8).Append(p.callHost(hostInstant)).LocalSet(localFailed).Append(finish))
	p.addRowLoop(giveText)

	size := *new(wasm.Code).I32(scratchOutput).Mem(wasm.I32Load, 0)
	p.add("toBytes", keepAddress(convertArgument().I32(0).Call(p.function("JS_ToCStringLen2"))).
		LocalGet(localContext).LocalGet(localAddress).Append(size).Call(p.function("JS_NewUint8ArrayCopy")).
		LocalGet(localContext).LocalGet(localAddress).Call(p.function("JS_FreeCString")))
	// putText(text, bytes, start) writes a length and the text, trusting that there is room, and returns their size.
	const localTarget = localFailed
	p.add("putText", keepAddress(new(wasm.Code).LocalGet(localContext).I32(scratchOutput).LocalGet(localArgv).Mem(wasm.I64Load, 8).
		Call(p.function("JS_GetUint8Array"))).LocalGet(localAddress).LocalGet(localArgv).Mem(wasm.I32Load, 16).Op(wasm.I32Add).LocalSet(localTarget).
		Append(*keepAddress(convertArgument().I32(0).Call(p.function("JS_ToCStringLen2")))).
		LocalGet(localTarget).Append(size).Mem(wasm.I32Store, 0).
		LocalGet(localTarget).I32(4).Op(wasm.I32Add).LocalGet(localAddress).Append(size).Op(wasm.MemoryCopy).
		LocalGet(localContext).LocalGet(localAddress).Call(p.function("JS_FreeCString")).
		Append(size).I32(4).Op(wasm.I32Add, wasm.I64ExtendI32U))
	// toText(bytes, start, length) takes its bounds on trust.
	p.add("toText", keepAddress(convertArgument().Call(p.function("JS_GetUint8Array"))).
		LocalGet(localContext).LocalGet(localAddress).LocalGet(localArgv).Mem(wasm.I32Load, 8).Op(wasm.I32Add).
		LocalGet(localArgv).Mem(wasm.I32Load, 16).Call(p.function("JS_NewStringLen")))
	// runJob() reports whether there was one to run.
	p.add("runJob", new(wasm.Code).LocalGet(localContext).Call(p.function("JS_GetRuntime")).I32(scratchOutput).
		Call(p.function("JS_ExecutePendingJob")).LocalTee(localFailed).I32(0).Op(wasm.I32LtS).Begin(wasm.If, wasm.I64).I64(jsException).
		Op(wasm.Else).LocalGet(localFailed).Op(wasm.I64ExtendI32U).I64(tagBool<<32).Op(wasm.I64Or, wasm.End))
}

// convertArgument starts the call of a function that gives the address of the first argument's content, and puts its size at scratchOutput.
func convertArgument() *wasm.Code {
	return new(wasm.Code).LocalGet(localContext).I32(scratchOutput).LocalGet(localArgv).Mem(wasm.I64Load, 0)
}

// keepAddress takes an address into localAddress, or passes on the exception if it is null.
func keepAddress(c *wasm.Code) *wasm.Code {
	return c.LocalTee(localAddress).Op(wasm.I32Eqz).Begin(wasm.If, wasm.Void).I64(jsException).Op(wasm.Return, wasm.End)
}

// addServices adds a native for each host function that works as abi.Asking does. It takes the
// question as a Uint8Array, and returns the answer as one, or throws the message.
func (p *patcher) addServices() {
	const localSize = localFailed + 1
	for _, name := range append(slices.Sorted(maps.Keys(services)), abi.SecretImport, abi.ReadFileImport) {
		c := keepAddress(convertArgument().Call(p.function("JS_GetUint8Array"))).
			LocalGet(localAddress).I32(scratchOutput).Mem(wasm.I32Load, 0).Append(p.callHost(name)).
			LocalTee(localSize).I32(0).Op(wasm.I32LtS).LocalTee(localFailed).
			Begin(wasm.If, wasm.Void).I32(0).LocalGet(localSize).Op(wasm.I32Sub).LocalSet(localSize).Op(wasm.End)
		keepAddress(c.LocalGet(localContext).LocalGet(localSize).I32(1).Op(wasm.I32Add).Call(p.function("js_malloc"))).
			LocalGet(localAddress).LocalGet(localSize).Append(p.callHost(abi.ReplyImport)).Op(wasm.Drop)
		construct := func(function string) *wasm.Code {
			return c.LocalGet(localContext).LocalGet(localAddress).LocalGet(localSize).Call(p.function(function))
		}
		c.LocalGet(localFailed).Begin(wasm.If, wasm.I64).LocalGet(localContext)
		construct("JS_NewStringLen").Call(p.function("JS_Throw")).Op(wasm.Else)
		construct("JS_NewUint8ArrayCopy").Op(wasm.End).LocalGet(localContext).LocalGet(localAddress).Call(p.function("js_free"))
		p.add(name, c, wasm.I32)
	}
}

// findRandomState takes the offset of the first field that Math.random reads.
func (p *patcher) findRandomState() {
	for r := wasm.NewReader(p.definition("js_math_random").Body); r.Next(); {
		if r.Op == wasm.I64Load {
			p.RandomState = r.Index
			return
		}
	}
	p.err = errors.Join(p.err, errors.New("the state of Math.random was not found"))
}

// markEveryOperand has the compiler note the line of each operand. By itself it notes only calls, operators
// and some statements, so that the failure of "return x.a" is put down to an earlier line.
func (p *patcher) markEveryOperand() {
	const parserState = 0
	f := p.definition("js_parse_postfix_expr")
	f.Body = *new(wasm.Code).LocalGet(parserState).Call(p.function("emit_source_loc")).Append(f.Body)
}

// measureAllocations tells QuickJS the size of a block, which on WASI it takes for 0. Its collector
// would start by the number of blocks alone, so a few large ones in cycles could fill the memory.
func (p *patcher) measureAllocations() {
	// dlmalloc keeps a chunk's size, with three bits of flags, in the word before the block.
	const block, sizeWord, flags, overhead = 0, 4, 7, 8
	f := p.definition("js__malloc_usable_size")
	f.Body = *new(wasm.Code).LocalGet(block).Begin(wasm.If, wasm.Void).
		LocalGet(block).I32(sizeWord).Op(wasm.I32Sub).Mem(wasm.I32Load, 0).I32(^flags).Op(wasm.I32And).I32(overhead).Op(wasm.I32Sub).
		Op(wasm.Return, wasm.End).Append(f.Body)
}
