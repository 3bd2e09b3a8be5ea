package ruby

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// The exports that the patch adds, besides those of the ABI.
const (
	// defineExport defines the module Millrace::Native, once Ruby has started.
	defineExport = "millrace_define"
	// loadExport takes the length of a description in the reserved memory, and returns what Millrace.load does.
	loadExport = "millrace_load"
)

// outcomeState is where the result of a protected call, after its value, says whether it raised.
const outcomeState = 4

// The first 16 MB of memory are the C stack, which grows down. The patch takes their far end.
const (
	// namesAt has the names of the native methods, as C strings.
	namesAt = 1 << 10
	// idleColumnAt stands in for a sheet's column when there is no sheet.
	idleColumnAt = namesAt - 4
	spillsAt     = 1 << 16
	scratchAt    = spillsAt + spillSlots*4
	stackTop     = 16 << 20
)

// patcher edits the interpreter. Its first error sticks.
type patcher struct {
	*wasm.Module
	err   error
	names []byte

	// Imports.
	result, fail, http, reply, signal uint32
	// Globals. The values that natives give go to the cells that outputs lists, at the index in counter.
	frame, length, counter, outputs, column, width uint32
}

func (p *patcher) function(name string) uint32 {
	index, err := p.FuncNamed(name)
	p.err = errors.Join(p.err, err)
	return index
}

// name returns the address of a C string.
func (p *patcher) name(text string) int32 {
	address := namesAt + len(p.names)
	p.names = append(append(p.names, text...), 0)
	return int32(address)
}

// words returns the type of a function of i32s.
func words(params, results int) wasm.FuncType {
	word := []wasm.ValType{wasm.I32}
	return wasm.FuncType{Params: slices.Repeat(word, params), Results: slices.Repeat(word, results)}
}

func code() *wasm.Code { return new(wasm.Code) }

func patch(original []byte) ([]byte, error) {
	module, err := wasm.Decode(original)
	if err != nil {
		return nil, err
	}
	module.DefineImports(withoutJavaScript)
	p := &patcher{Module: module}
	p.result = p.ImportFunc(abi.ImportModule, abi.ResultImport, words(2, 1))
	p.http = p.ImportFunc(abi.ImportModule, abi.HTTPImport, words(3, 1))
	p.reply = p.ImportFunc(abi.ImportModule, abi.ReplyImport, words(1, 0))
	p.fail = p.ImportFunc(failImport.Module, failImport.Name, words(3, 0))
	p.signal = p.ImportFunc(wasm.SignalModule, wasm.SignalName, words(1, 0))
	for _, global := range []*uint32{&p.frame, &p.length, &p.counter, &p.outputs, &p.column, &p.width} {
		*global = p.AddGlobal(0)
	}
	p.guardStacks()
	p.restoreStackOnRescue()
	p.deepenUnwinding()
	p.mendZlib()
	p.useUTF8()
	p.addExports()
	p.AddData(namesAt, p.names)
	return p.Encode(), p.err
}

// withoutJavaScript defines the imports that a JavaScript host would supply.
func withoutJavaScript(imported wasm.Import) wasm.Code {
	switch {
	case strings.HasPrefix(imported.Module, "wasi"):
		return nil
	case strings.HasSuffix(imported.Name, "_rb-abi-value"):
		return *code().LocalGet(0) // the handle of a Ruby value is the value
	default:
		return *code().Op(wasm.Unreachable)
	}
}

// useUTF8 sets the encoding of the locale, which the values of ENV take.
func (p *patcher) useUTF8() {
	const codeset = 14 // from langinfo.h
	p.editBody("__nl_langinfo", func(f *wasm.Func) *wasm.Code {
		return code().LocalGet(0).I32(codeset).Op(wasm.I32Eq).
			Begin(wasm.If, wasm.Void).I32(p.name("UTF-8")).Op(wasm.Return, wasm.End).Append(f.Body)
	})
}

// mendZlib gives a result to a function that zlib calls through a pointer as if it had one, which traps in WebAssembly.
func (p *patcher) mendZlib() {
	expand := p.function("zstream_expand_buffer")
	mended := p.AddFunc(words(1, 1), nil, *code().LocalGet(0).Call(expand).I32(rubyNil))
	for _, element := range p.Elements {
		for i, item := range element.Items {
			if slices.Equal(item, *code().Indexed(wasm.RefFunc, expand)) {
				element.Items[i] = *code().Indexed(wasm.RefFunc, mended)
			}
		}
	}
}

func (p *patcher) addExports() {
	const native, outcome = 0, 1 // locals
	glue := p.AddGlobal(0)

	// A collection would unwind the stack, which only a protected call is ready for.
	define := code().Call(p.function("rb_abi_guest_rb_gc_disable")).Op(wasm.Drop).
		I32(p.name("Millrace")).Call(p.function("rb_define_module")).GlobalSet(glue).
		GlobalGet(glue).I32(p.name("Native")).Call(p.function("rb_define_module_under")).LocalSet(native)
	for _, method := range p.natives() {
		body := p.AddFunc(words(1+method.arity, 1), nativeLocals, *method.body)
		define.LocalGet(native).I32(p.name(method.name)).I32(int32(p.AddFuncPointer(body))).I32(int32(method.arity)).
			Call(p.function("rb_define_singleton_method"))
	}
	define.Call(p.function("rb_abi_guest_rb_gc_enable")).Op(wasm.Drop)
	p.ExportFunc(defineExport, p.AddFunc(words(0, 0), []wasm.ValType{wasm.I32}, *define))

	// enter calls the method of Millrace with a given name, and returns its value. The glue lets no exception out.
	enter := p.AddFunc(words(1, 1), []wasm.ValType{wasm.I32}, *code().
		GlobalGet(glue).LocalGet(0).Call(p.function("rb_intern")).I32(0).I32(0).
		Call(p.function("__wasm_export_rb_abi_guest_rb_funcallv_protect")).LocalTee(outcome).
		Mem(wasm.I32Load, outcomeState).Begin(wasm.If, wasm.Void).Op(wasm.Unreachable, wasm.End).
		LocalGet(outcome).Mem(wasm.I32Load, 0))

	p.ExportFunc(abi.ReserveExport, p.AddFunc(words(1, 1), nil, *code().
		GlobalGet(p.frame).Call(p.function("free")).
		LocalGet(0).Call(p.function("malloc")).GlobalSet(p.frame).GlobalGet(p.frame)))
	p.ExportFunc(loadExport, p.AddFunc(words(1, 1), nil, *code().
		LocalGet(0).GlobalSet(p.length).I32(p.name("load")).Call(enter)))
	p.ExportFunc(abi.CallExport, p.AddFunc(words(1, 0), nil, *code().
		GlobalGet(p.frame).GlobalSet(p.counter).
		GlobalGet(p.frame).I32(abi.FrameResultNulls).Op(wasm.I32Add).GlobalSet(p.outputs).
		I32(idleColumnAt).GlobalSet(p.column).I32(1).GlobalSet(p.width).
		I32(p.name("call")).Call(enter).Op(wasm.Drop)))
}
