package reloop

import (
	"encoding/binary"

	"github.com/millrace-sql/millrace/udf/wasm"
)

// resumeLocal is the parameter that holds the number to resume at.
const resumeLocal = 0

// instruction is one of a segment. A jump and an unwind stand for branches that leave it.
type instruction struct {
	op    wasm.Opcode
	index uint32
	bytes wasm.Code
	// depth counts the blocks of the segment's own that are around it.
	depth  uint32
	jump   *segment
	unwind bool
}

// segment is code that is entered only at its start.
type segment struct {
	code []instruction
	// number is the highest of those that select it.
	number uint32
	// next is where it goes on from its end, if it gets there. If there is a
	// taken, the code ends with the condition on which it goes there instead.
	next, taken *segment
	// successors are those two, and the targets of any jumps within the code.
	successors   []*segment
	predecessors int
	// entered says that it can be reached by its number.
	entered bool

	// These are set as the graph is nested.
	order, index, low int
	region            *region
	item              *item
}

// graph is a function in segments.
type graph struct {
	// prologue comes before them.
	prologue wasm.Code
	segments []*segment
	// unwinds says that it has a block whose end returns to the scheduler.
	unwinds bool
}

// split returns the graph of a body, or nil if that does not have this form:
//
//	prologue [block] [loop] block... local.get br_table end (segment end)... segment [end] unreachable [end i32.const]
func split(body wasm.Code, deferReturn uint32) *graph {
	r, g := wasm.NewReader(body), &graph{}
	for r.Next() && (r.Op == wasm.GlobalGet || r.Op == wasm.LocalSet) {
		g.prologue.Append(r.Bytes())
	}
	opened, loopAt := 0, -1
	for ; r.Op == wasm.Block || r.Op == wasm.Loop; opened++ {
		if r.Op == wasm.Loop {
			loopAt = opened
		}
		if !r.Next() {
			return nil
		}
	}
	if r.Op != wasm.LocalGet || r.Index != resumeLocal || !r.Next() || r.Op != wasm.BrTable {
		return nil
	}
	count, outer := int(r.Index)+1, opened-int(r.Index)-1
	g.unwinds = outer == 2 || outer == 1 && loopAt < 0
	if outer < 0 || outer > 2 || loopAt >= 0 && loopAt != outer-1 || outer == 2 && loopAt < 0 {
		return nil
	}
	for range count {
		g.segments = append(g.segments, &segment{})
	}
	numbered := g.number(r.Bytes())
	if numbered == nil || !r.Next() || r.Op != wasm.End {
		return nil
	}
	s := splitter{graph: g, reader: r, numbered: numbered, loops: loopAt >= 0, deferReturn: deferReturn}
	for i := range g.segments {
		if !s.read(i) {
			return nil
		}
	}
	g.segments[0].entered = true // again after the stack has been grown
	return g
}

// number reads a br_table, and returns the segment of each number.
func (g *graph) number(table wasm.Code) (numbered []*segment) {
	_, size := binary.Uvarint(table[1:])
	previous := uint64(0)
	for table = table[1+size:]; len(table) > 0; table = table[size:] {
		var target uint64
		if target, size = binary.Uvarint(table); target < previous || target >= uint64(len(g.segments)) {
			return nil
		}
		previous, g.segments[target].number = target, uint32(len(numbered))
		numbered = append(numbered, g.segments[target])
	}
	return numbered
}

type splitter struct {
	*graph
	reader      *wasm.Reader
	numbered    []*segment
	loops       bool
	deferReturn uint32
}

// read reads segment i, and reports whether it has the expected form.
func (s *splitter) read(i int) bool {
	r, current, depth := s.reader, s.segments[i], uint32(0)
	// The blocks of the later segments lie between this one and the loop.
	later := uint32(len(s.segments) - 1 - i)
	for r.Next() && (r.Op != wasm.End || depth > 0) {
		in := instruction{op: r.Op, index: r.Index, bytes: r.Bytes(), depth: depth}
		switch r.Op {
		case wasm.Block, wasm.Loop, wasm.If:
			depth++
		case wasm.End:
			depth--
		case wasm.BrTable:
			return false
		case wasm.Call:
			// A function that has recovered from a panic is resumed at this call.
			current.entered = current.entered || r.Index == s.deferReturn
		case wasm.Br, wasm.BrIf:
			if r.Index >= depth && !s.leave(current, &in, r.Index-depth, later) {
				return false
			}
		}
		current.code = append(current.code, in)
	}
	var last instruction
	if n := len(current.code); n > 0 {
		last = current.code[n-1]
	}
	if last.jump != nil {
		current.code, current.next = current.code[:len(current.code)-1], last.jump
	} else if later > 0 && last.op != wasm.Br && last.op != wasm.Return && (last.op != wasm.Unreachable || last.bytes == nil) {
		current.next = s.segments[i+1]
		current.next.entered = last.unwind
	}
	if n := len(current.code) - 3; current.next != nil && endsWith(current.code, wasm.If, wasm.Br, wasm.End) && current.code[n+1].jump != nil {
		current.code, current.taken = current.code[:n], current.code[n+1].jump
	}
	return r.Err() == nil
}

// leave makes a jump or an unwind of a branch that passes the given number of blocks outside its segment.
func (s *splitter) leave(current *segment, branch *instruction, passed, later uint32) bool {
	if !s.loops || passed != later {
		if s.loops {
			later++
		}
		branch.unwind = true
		return s.unwinds && passed == later
	}
	n := len(current.code) - 2
	if n < 0 || branch.op != wasm.Br || current.code[n].op != wasm.I32Const || current.code[n+1].op != wasm.LocalSet || current.code[n+1].index != resumeLocal {
		return false
	}
	number, ok := smallConstant(current.code[n])
	if !ok || int(number) >= len(s.numbered) {
		return false
	}
	branch.jump = s.numbered[number]
	current.code = current.code[:n]
	return true
}
