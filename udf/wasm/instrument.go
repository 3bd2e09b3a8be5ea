package wasm

import (
	"errors"
	"fmt"
	"slices"
)

// InstrumentVersion changes with what Instrument writes, since machine code is cached by the module that went in.
const InstrumentVersion = 2

// An instrumented module imports one function, which takes a Signal.
const (
	SignalModule = "millrace:sandbox"
	SignalName   = "signal"
)

// Signal is why an instrumented module calls the host.
type Signal int32

// The signals.
const (
	// OutOfFuel gives the host a turn. If the call returns, the module runs on with a full tank.
	OutOfFuel Signal = iota
	// StackOverflow comes before the shadow stack is written out of bounds. The module then traps.
	StackOverflow
)

const (
	// tank is the fuel between two signals. A unit is about one instruction, so
	// the host gets a turn every 100 microseconds or so.
	tank = 400_000
	// minCharge keeps a short loop of slow instructions from stretching a tank.
	minCharge = 24
	// maxPrepaid is the most that a function may cost and have no check of its own.
	maxPrepaid = 400
	// prepaidDepth bounds the chains of calls among such functions.
	prepaidDepth = 3

	// maxTableSize bounds tables, which lie outside the memory that the host limits.
	maxTableSize = 1 << 20
	maxTables    = 16

	// redZone is kept free below the stack, where a function that calls no
	// other may have a small frame without moving the stack pointer.
	redZone = 4096
)

// Options adjust Instrument.
type Options struct {
	// StackBytes, if not zero, replaces the shadow stack of a module built by
	// LLVM with a guarded one of this size, just past the initial memory. The
	// module's allocator must not take the size of memory for the end of its first heap.
	StackBytes uint32
}

// Instrument rewrites m so that it cannot run for long without calling the host.
//
// Each loop header and function entry takes the length of the code that it
// governs from a counter, and signals OutOfFuel when that goes below zero. A short
// function that cannot recurse has no check at its entry: its callers pay for
// it. Bulk memory instructions are cut into pieces that pay by the byte.
func Instrument(m *Module, options Options) error {
	if err := limitTables(m.Tables); err != nil {
		return err
	}
	w := &rewriter{module: m, globals: uint32(len(m.Globals))}
	w.signal = m.ImportFunc(SignalModule, SignalName, FuncType{Params: []ValType{I32}})
	w.fuel = m.AddGlobal(tank)
	if options.StackBytes > 0 {
		if err := w.moveStack(options.StackBytes); err != nil {
			return err
		}
	}
	w.findPrepaid()
	for i := range len(m.Funcs) {
		body, err := w.rewrite(i)
		if err != nil {
			return fmt.Errorf("function %d: %w", len(m.Imports)-1+i, err)
		}
		m.Funcs[i].Body = body
	}
	return nil
}

func limitTables(tables []Table) error {
	for i := range tables {
		t := &tables[i]
		if t.Min > maxTableSize || i >= maxTables {
			return errors.New("the module's tables are too large")
		}
		if !t.HasMax || t.Max > maxTableSize {
			t.Max, t.HasMax = maxTableSize, true
		}
	}
	return nil
}

type rewriter struct {
	module       *Module
	globals      uint32 // how many the module had of its own
	signal, fuel uint32
	// prepaid is what callers pay for each defined function, or 0 if it pays for itself.
	prepaid []int
	bulk    map[Opcode]uint32

	stackPointer uint32
	stackGuard   Code // follows each write to stackPointer
}

func (w *rewriter) moveStack(size uint32) error {
	m := w.module
	// LLVM's linker puts the stack pointer before any other mutable global.
	index := slices.IndexFunc(m.Globals[:w.globals], func(g Global) bool { return g.Mutable })
	if index < 0 || m.Globals[index].Type != I32 || len(m.Memories) != 1 {
		return errors.New("the module has no shadow stack")
	}
	memory := &m.Memories[0]
	pages := (size + redZone + PageSize - 1) / PageSize
	if uint64(memory.Min+pages)*PageSize >= 1<<32 {
		return errors.New("the module's memory has no room for a stack")
	}
	bottom := memory.Min*PageSize + redZone
	memory.Min += pages
	memory.Max = max(memory.Max, memory.Min)
	top := memory.Min * PageSize

	w.stackPointer = uint32(index)
	m.Globals[index].Init = *new(Code).I32(int32(top))
	// One unsigned comparison catches a pointer on either side of the stack.
	w.stackGuard.GlobalGet(w.stackPointer).I32(int32(bottom)).Op(I32Sub).I32(int32(top-bottom)).Op(I32GtU).
		Begin(If, Void).I32(int32(StackOverflow)).Call(w.signal).Op(Unreachable, End)
	return nil
}

// findPrepaid finds the short functions that call only others of their kind.
// Working up from the leaves, it never reaches one that can recurse.
func (w *rewriter) findPrepaid() {
	w.prepaid = make([]int, len(w.module.Funcs))
	for range prepaidDepth {
		for i, f := range w.module.Funcs {
			if w.prepaid[i] == 0 {
				w.prepaid[i] = w.boundedCost(f.Body)
			}
		}
	}
}

// boundedCost returns the cost of body with each loop run once, or 0 if that is high or unknown.
func (w *rewriter) boundedCost(body Code) int {
	cost := 1
	for r := NewReader(body); r.Next(); {
		callee := 0
		if r.Op == Call || r.Op == CallIndirect {
			if callee = w.calleeCost(r); callee == 0 {
				return 0
			}
		}
		if cost += 1 + callee; cost > maxPrepaid {
			return 0
		}
	}
	return cost
}

// calleeCost returns what the current instruction pays for a function that it calls.
func (w *rewriter) calleeCost(r *Reader) int {
	if i := int(r.Index) - len(w.module.Imports); r.Op == Call && i >= 0 && i < len(w.prepaid) {
		return w.prepaid[i]
	}
	return 0
}

func (w *rewriter) check(out *Code) {
	out.GlobalGet(w.fuel).I32(0).Op(I32LtS).Begin(If, Void)
	w.refuel(out).Op(End)
}

func (w *rewriter) refuel(out *Code) *Code {
	return out.I32(int32(OutOfFuel)).Call(w.signal).I32(tank).GlobalSet(w.fuel)
}

func (w *rewriter) rewrite(function int) (Code, error) {
	body := w.module.Funcs[function].Body
	out := make(Code, 0, len(body)+len(body)/8+32)
	meters, open := []meter{{}}, labels{outside: []uint32{0}}
	if w.prepaid[function] == 0 {
		meters[0], open.added = w.openMeter(&out, *new(Code).Begin(Loop, Void), 0), 2
	}
	r := NewReader(body)
	for r.Next() {
		current := &meters[len(meters)-1]
		if !current.dispatches {
			current.cost += 1 + w.calleeCost(r)
		}
		switch r.Op {
		case MemoryCopy, MemoryFill:
			out.Call(w.bulkFunc(r.Op))
			continue
		case Br, BrIf, BrTable:
			current.dispatches = current.dispatches || r.Op == BrTable
			if err := open.copyBranch(&out, r); err != nil {
				return nil, err
			}
			continue
		case Block, If:
			open.push()
		case Loop:
			open.push()
			open.added++
			meters = append(meters, w.openMeter(&out, r.Bytes(), len(open.outside)))
			continue
		case Else:
			// It would otherwise pass for that of a meter's if.
			if len(open.outside) == max(current.depth, 1) {
				return nil, errors.New("an else has no if")
			}
		case End:
			if len(open.outside) == 1 {
				return nil, errors.New("code follows the end of the body")
			}
			if len(open.outside) == current.depth {
				w.closeMeter(&out, *current)
				meters = meters[:len(meters)-1]
			}
			open.pop()
		}
		out.Append(r.Bytes())
		switch r.Op {
		case GlobalSet:
			if r.Index >= w.globals {
				return nil, fmt.Errorf("global %d is not defined", r.Index)
			}
			if r.Index == w.stackPointer {
				out.Append(w.stackGuard)
			}
		case MemoryInit, TableInit, TableCopy, TableGrow, TableFill:
			// These are rare, and bounded by the size of a segment or a table.
			w.refuel(&out)
		}
	}
	if len(open.outside) > 1 && r.Err() == nil {
		return nil, errors.New("a block has no end")
	}
	if w.prepaid[function] == 0 {
		w.closeMeter(out.Op(Return), meters[0]).Op(End, Unreachable)
	}
	return out, r.Err()
}
