package wasm

import (
	"encoding/binary"
	"errors"
	"slices"
)

// Outline returns a module like m in which every function traps at once.
func (m *Module) Outline() *Module {
	outline := *m
	outline.Funcs = slices.Clone(m.Funcs)
	trap := *new(Code).Op(Unreachable)
	for i, f := range m.Funcs {
		outline.Funcs[i] = Func{Type: f.Type, Body: trap}
	}
	return &outline
}

// FillMemory writes the data segments that have an Offset, as instantiating m would.
func (m *Module) FillMemory(memory []byte) error {
	for _, segment := range m.Data {
		if segment.Offset == nil {
			continue
		}
		address, ok := segment.Offset.constant()
		if !ok || uint64(address)+uint64(len(segment.Bytes)) > uint64(len(memory)) {
			return errors.New("a data segment has no constant address within memory")
		}
		copy(memory[address:], segment.Bytes)
	}
	return nil
}

// constant returns the value of c, if it is one i32.const.
func (c Code) constant() (value uint32, ok bool) {
	if len(c) < 2 || c[0] != byte(I32Const) {
		return 0, false
	}
	bits, length := binary.Uvarint(c[1:])
	unused := 64 - 7*min(max(length, 0), 5)
	return uint32(int64(bits) << unused >> unused), length == len(c)-1
}
