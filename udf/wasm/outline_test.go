package wasm

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
)

func TestInstrumentVersionFollowsTheOutput(t *testing.T) {
	m := sample()
	m.AddFunc(FuncType{}, nil, *new(Code).I32(0).I32(0).I32(0).Op(MemoryCopy).I32(0).I32(0).I32(0).Op(MemoryFill).I32(0).GlobalSet(0))
	if err := Instrument(m, Options{StackBytes: PageSize}); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%d %.8x", InstrumentVersion, sha256.Sum256(m.Encode())); got != "2 d148f6ac2ae1ff17" {
		t.Errorf("got %q: when the output changes, raise InstrumentVersion so that no cached code is used", got)
	}
}

func TestDefiningAnImportKeepsEveryCall(t *testing.T) {
	m := &Module{}
	first, second := m.ImportFunc("host", "first", FuncType{}), m.ImportFunc("host", "second", FuncType{})
	caller := m.AddFunc(FuncType{}, nil, *new(Code).Call(first).Call(second).Call(second + 1))
	m.DefineImports(func(imported Import) Code {
		if imported.Name == "first" {
			return *new(Code).Op(Nop)
		}
		return nil
	})
	calls := indexesOf(m.Funcs[1].Body, Call)
	if len(m.Imports) != 1 || m.Imports[0].Name != "second" || !slices.Equal(calls, []uint32{1, 0, caller}) {
		t.Errorf("imports %v, calls %v", m.Imports, calls)
	}
}

func TestFillMemory(t *testing.T) {
	for address, fits := range map[uint32]bool{0: true, 64: true, 9000: true, PageSize - 1: false, 1<<32 - 1: false} {
		m, memory := &Module{}, make([]byte, PageSize)
		m.AddData(address, []byte("ab"))
		if err := m.FillMemory(memory); (err == nil) != fits || fits && string(memory[address:][:2]) != "ab" {
			t.Errorf("at %d: %v", address, err)
		}
	}
}
