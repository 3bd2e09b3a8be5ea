// Package wasm reads, assembles and rewrites WebAssembly 2.0 binaries.
//
// A Module is a binary split into its sections, with function bodies left as
// Code: bytes that are appended to with Code's methods and walked with a Reader.
// To assemble a module, declare the imports first, since they take the lowest
// function indexes:
//
//	m := &wasm.Module{Memories: []wasm.Limits{{Min: 1}}}
//	log := m.ImportFunc("host", "log", wasm.FuncType{Params: []wasm.ValType{wasm.I32}})
//	var body wasm.Code
//	body.LocalGet(0).I32(1).Op(wasm.I32Add).Call(log)
//	m.ExportFunc("next", m.AddFunc(wasm.FuncType{Params: []wasm.ValType{wasm.I32}}, nil, body))
//	binary := m.Encode()
//
// Instrument makes a module safe to run. The sandbox applies it to every
// module, so an assembled module counts no fuel of its own.
//
// The package checks structure only. Validating types is the runtime's job.
package wasm

import (
	"fmt"
	"slices"
)

// PageSize is the unit in which memory grows.
const PageSize = 64 << 10

// ValType is the type of a value.
type ValType byte

// The value types, and Void, the type of a block without a result.
const (
	I32     ValType = 0x7f
	I64     ValType = 0x7e
	F32     ValType = 0x7d
	F64     ValType = 0x7c
	FuncRef ValType = 0x70
	Void    ValType = 0x40
)

// FuncType is the signature of a function.
type FuncType struct{ Params, Results []ValType }

// Module is a decoded binary. It holds no custom sections.
type Module struct {
	Types    []FuncType
	Imports  []Import
	Funcs    []Func // Funcs[i] has the index len(Imports)+i
	Tables   []Table
	Memories []Limits
	Globals  []Global
	Exports  []Export
	Start    *uint32
	Elements []Element
	Data     []Data
}

// Import is an imported function. Nothing else can be imported.
type Import struct {
	Module, Name string
	Type         uint32
}

// Func is a function that the module defines.
type Func struct {
	// Name comes from the name section, if there is one, and is not encoded.
	Name   string
	Type   uint32
	Locals []ValType // they are numbered after the parameters
	Body   Code      // without the final End
}

// Limits are the sizes of a memory, in pages, or of a table.
type Limits struct {
	Min, Max uint32
	HasMax   bool
}

// Table is an array of references.
type Table struct {
	Type ValType
	Limits
}

// Global is a variable of the module.
type Global struct {
	Type    ValType
	Mutable bool
	Init    Code // without the final End, like every constant expression
}

// ExportKind says which index space an Export refers to.
type ExportKind byte

// The kinds of export.
const (
	KindFunc ExportKind = iota
	KindTable
	KindMemory
	KindGlobal
)

// Export gives a name to a part of the module.
type Export struct {
	Name  string
	Kind  ExportKind
	Index uint32
}

// Element is a segment of references. With an Offset, it fills Table from there.
type Element struct {
	Table       uint32
	Offset      Code
	Declarative bool
	Type        ValType
	Items       []Code
}

// Data is a segment of bytes. With an Offset, it fills memory from there.
type Data struct {
	Offset Code
	Bytes  []byte
}

// TypeIndex returns the index of t, adding it if it is new.
func (m *Module) TypeIndex(t FuncType) uint32 {
	i := slices.IndexFunc(m.Types, func(u FuncType) bool {
		return slices.Equal(t.Params, u.Params) && slices.Equal(t.Results, u.Results)
	})
	if i < 0 {
		i = len(m.Types)
		m.Types = append(m.Types, t)
	}
	return uint32(i)
}

// ImportFunc adds an import and returns its function index. The index of every
// defined function goes up by one, and the module's references to them follow.
func (m *Module) ImportFunc(module, name string, t FuncType) uint32 {
	index := uint32(len(m.Imports))
	m.Imports = append(m.Imports, Import{Module: module, Name: name, Type: m.TypeIndex(t)})
	m.renumber(func(function uint32) uint32 {
		if function >= index {
			function++
		}
		return function
	})
	return index
}

// DefineImports turns each import for which body returns code into a function of the module's own.
func (m *Module) DefineImports(body func(Import) Code) {
	var kept []Import
	var defined []Func
	var keptFrom, definedFrom []uint32
	for i, imported := range m.Imports {
		if code := body(imported); code == nil {
			kept, keptFrom = append(kept, imported), append(keptFrom, uint32(i))
		} else {
			defined, definedFrom = append(defined, Func{Type: imported.Type, Body: code}), append(definedFrom, uint32(i))
		}
	}
	// They take the indexes that the imports leave, so no other function moves.
	order := slices.Concat(keptFrom, definedFrom)
	m.renumber(func(function uint32) uint32 {
		if i := slices.Index(order, function); i >= 0 {
			return uint32(i)
		}
		return function
	})
	m.Imports, m.Funcs = kept, append(defined, m.Funcs...)
}

// renumber changes every reference to a function.
func (m *Module) renumber(to func(function uint32) uint32) {
	for i := range m.Funcs {
		m.Funcs[i].Body = renumberCode(m.Funcs[i].Body, to)
	}
	for i := range m.Globals {
		m.Globals[i].Init = renumberCode(m.Globals[i].Init, to)
	}
	for _, element := range m.Elements {
		for i, item := range element.Items {
			element.Items[i] = renumberCode(item, to)
		}
	}
	for i, export := range m.Exports {
		if export.Kind == KindFunc {
			m.Exports[i].Index = to(export.Index)
		}
	}
	if m.Start != nil {
		*m.Start = to(*m.Start)
	}
}

func renumberCode(code Code, to func(function uint32) uint32) Code {
	out, copied := make(Code, 0, len(code)+8), 0
	for r := NewReader(code); r.Next(); {
		if r.Op != Call && r.Op != RefFunc {
			continue
		}
		if index := to(r.Index); index != r.Index {
			out = append(out, code[copied:r.start]...)
			out.Indexed(r.Op, index)
			copied = r.pos
		}
	}
	return append(out, code[copied:]...)
}

// AddFunc defines a function and returns its index.
func (m *Module) AddFunc(t FuncType, locals []ValType, body Code) uint32 {
	m.Funcs = append(m.Funcs, Func{Type: m.TypeIndex(t), Locals: locals, Body: body})
	return uint32(len(m.Imports) + len(m.Funcs) - 1)
}

// AddGlobal defines a mutable i32 and returns its index.
func (m *Module) AddGlobal(initial int32) uint32 {
	m.Globals = append(m.Globals, Global{Type: I32, Mutable: true, Init: *new(Code).I32(initial)})
	return uint32(len(m.Globals) - 1)
}

// AddData places bytes in memory at the given address.
func (m *Module) AddData(address uint32, bytes []byte) {
	m.Data = append(m.Data, Data{Offset: *new(Code).I32(int32(address)), Bytes: bytes})
}

// AddFuncPointer appends a function to table 0 and returns its slot, which is
// what C takes as a pointer to it.
func (m *Module) AddFuncPointer(function uint32) uint32 {
	table := &m.Tables[0]
	slot := table.Min
	table.Min++
	table.Max = max(table.Max, table.Min)
	m.Elements = append(m.Elements, Element{
		Offset: *new(Code).I32(int32(slot)), Type: FuncRef, Items: []Code{*new(Code).Indexed(RefFunc, function)},
	})
	return slot
}

// ExportFunc exports the function with the given index.
func (m *Module) ExportFunc(name string, index uint32) {
	m.Exports = append(m.Exports, Export{Name: name, Kind: KindFunc, Index: index})
}

// FuncNamed returns the index of the defined function that has the given Name.
func (m *Module) FuncNamed(name string) (uint32, error) {
	i := slices.IndexFunc(m.Funcs, func(f Func) bool { return f.Name == name })
	if i < 0 {
		return 0, fmt.Errorf("the module has no function named %q", name)
	}
	return uint32(len(m.Imports) + i), nil
}
