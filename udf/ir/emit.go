package ir

import (
	"errors"
	"sync"

	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// emitter is a module that is being written.
type emitter struct {
	module  *wasm.Module
	statics statics
	// shared has the address of each local that lives in memory.
	shared        map[*Local]uint32
	mentions      map[Value]int
	imports       map[*Call]uint32
	importsByName map[string]uint32
	searches      map[*Member]search
	// final is true for the calls that end a row with their result.
	final map[*Call]bool
	// rowEnd and batchEnd stand for blocks around one row, and around the loop over rows.
	rowEnd, batchEnd *Block
	// deliver is the index of deliverImport, which a module has if it usesScratch.
	usesScratch bool
	deliver     uint32
	// These return the index of a function or the address of a table, and add it when first asked.
	byteOrder, makeRoom, powersOfTen, lineAddress, isASCII func() uint32
	// routines has the index of each function that a Routine calls.
	routines map[string]uint32
}

// Emit returns fn as a module that follows the column ABI. Equal functions give
// equal bytes. It rearranges fn, which must not be used again.
func Emit(fn *Func) ([]byte, error) {
	e := &emitter{
		module:        new(wasm.Module),
		statics:       statics{bytes: make([]byte, reservedBytes), strings: map[string]uint32{}},
		imports:       map[*Call]uint32{},
		importsByName: map[string]uint32{},
		searches:      map[*Member]search{},
		final:         map[*Call]bool{},
		rowEnd:        new(Block),
		batchEnd:      new(Block),
	}
	e.byteOrder, e.powersOfTen = sync.OnceValue(e.defineByteOrder), sync.OnceValue(e.definePowersOfTen)
	e.makeRoom, e.lineAddress = sync.OnceValue(e.defineMakeRoom), sync.OnceValue(e.defineLine)
	e.isASCII = sync.OnceValue(e.defineIsASCII)
	markHandlers(fn.Body, nil)
	fuse(fn)
	loop, ownCalls := e.newRowLoop(fn)
	if err := e.declareImports(append(ownCalls, fn.Body...)); err != nil {
		return nil, err
	}
	if err := e.linkRoutines(fn); err != nil {
		return nil, err
	}
	split(&fn.Body)
	e.shared, e.mentions = placeShared(fn, &e.statics), fn.mentions()
	e.module.ExportFunc(abi.CallExport, loop.define())
	e.module.ExportFunc(abi.ReserveExport, e.defineReserve())
	e.module.Exports = append(e.module.Exports, wasm.Export{Name: "memory", Kind: wasm.KindMemory})
	e.module.Memories = []wasm.Limits{{Min: uint32(len(e.statics.bytes)/wasm.PageSize + 1)}}
	e.module.AddData(0, e.statics.bytes)
	return e.module.Encode(), nil
}

// declareImports comes before any code, because imports take the lowest function indexes.
func (e *emitter) declareImports(list []Stmt) (err error) {
	walk(list, nil, func(s Stmt, _ *part) {
		switch s := s.(type) {
		case *Call:
			err = errors.Join(err, e.declareImport(s))
		case *Member:
			search := newSearch(s)
			e.searches[s] = search
			err = errors.Join(err, e.declareImport(search.less), e.declareImport(search.equal))
		}
	})
	return err
}
