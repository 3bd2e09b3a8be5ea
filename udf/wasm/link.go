package wasm

import "fmt"

// Linker copies functions from a module that LLVM built into another. They may use the
// shadow stack and read the source's Constants, but no import, table or other global.
type Linker struct {
	to, from *Module
	stack    uint32
	// copies has the new index of each function that has been copied.
	copies map[uint32]uint32
}

// NewLinker gives the copies a shadow stack that grows down from stackTop. All imports of to must have been declared.
func NewLinker(to, from *Module, stackTop uint32) *Linker {
	return &Linker{to: to, from: from, stack: to.AddGlobal(int32(stackTop)), copies: map[uint32]uint32{}}
}

// Constants returns the start of memory, up to the end of the first data segment, where LLVM puts all that is read-only.
func (m *Module) Constants() []byte {
	segment := m.Data[0]
	return append(make([]byte, signedValue(segment.Offset[1:])), segment.Bytes...)
}

// Link copies the named function, with all that it calls, and returns its new index.
func (l *Linker) Link(name string) (uint32, error) {
	index, err := l.from.FuncNamed(name)
	if err != nil {
		return 0, err
	}
	return l.copy(index)
}

func (l *Linker) copy(index uint32) (uint32, error) {
	if copied, done := l.copies[index]; done {
		return copied, nil
	}
	defined := int(index) - len(l.from.Imports)
	if defined < 0 {
		return 0, fmt.Errorf("cannot link the import %s", l.from.Imports[index].Name)
	}
	f, place := l.from.Funcs[defined], len(l.to.Funcs)
	l.copies[index] = l.to.AddFunc(l.from.Types[f.Type], f.Locals, nil)
	var body Code
	r := NewReader(f.Body)
	for r.Next() {
		switch isGlobal := r.Op == GlobalGet || r.Op == GlobalSet; {
		case r.Op == Call:
			callee, err := l.copy(r.Index)
			if err != nil {
				return 0, err
			}
			body.Call(callee)
		case isGlobal && r.Index == 0:
			body.Indexed(r.Op, l.stack)
		case isGlobal || r.Op == CallIndirect:
			return 0, fmt.Errorf("cannot link %s, which uses a global or a table", f.Name)
		default:
			body.Append(r.Bytes())
		}
	}
	l.to.Funcs[place].Body = body
	return l.copies[index], r.Err()
}
