package reloop

import (
	"slices"

	"github.com/millrace-sql/millrace/udf/wasm"
)

// assembler writes a nested graph.
type assembler struct {
	*graph
	out wasm.Code
	// open counts the blocks that are around the code being written. A label is the count just inside its block.
	open uint32
	// labels has that of the block which ends where an item starts, and starts that of a loop.
	labels map[*item]uint32
	starts map[*region]uint32
	// scratch is a local that takes the place of resumeLocal where Go uses that as a temporary.
	scratch uint32
	// last is where the latest instruction that was copied starts.
	last int
}

const unwindLabel = 1

func (g *graph) assemble(scratch uint32) wasm.Code {
	whole := g.nest()
	g.markTargets()
	a := &assembler{graph: g, out: g.prologue, labels: map[*item]uint32{}, starts: map[*region]uint32{}, scratch: scratch}
	a.begin(wasm.Block)
	a.region(whole)
	return *a.out.Op(wasm.Unreachable, wasm.End).I32(1)
}

// route returns how to get from one segment to another: by the start of a loop, or else by a later item.
func route(from, to *segment) (loop *region, forward *item) {
	for r := from.item.parent; ; r = r.within.parent {
		if r.head == to {
			return r, nil
		}
		if it := r.itemOf(to); it != nil {
			return nil, it
		}
	}
}

// markTargets notes the segments that a jump enters by number, and the items that need a label.
func (g *graph) markTargets() {
	for _, s := range g.segments {
		if s.item == nil {
			continue
		}
		for _, to := range s.successors {
			if _, it := route(s, to); it != nil {
				it.targeted = true
				to.entered = to.entered || it.head != to
			}
		}
	}
	for _, s := range g.segments {
		for it := s.item; it != nil && s.entered; it = it.parent.within {
			it.targeted = true
		}
	}
}

func (a *assembler) begin(op wasm.Opcode) uint32 {
	a.out.Begin(op, wasm.Void)
	a.open++
	return a.open
}

func (a *assembler) end() {
	a.out.Op(wasm.End)
	a.open--
}

func (a *assembler) region(r *region) {
	for i := len(r.items) - 1; i >= 0; i-- {
		if it := r.items[i]; it.targeted {
			a.labels[it] = a.begin(wasm.Block)
		}
	}
	a.dispatch(r)
	for _, it := range r.items {
		if it.targeted {
			a.end()
		}
		if it.loop == nil {
			a.segment(it.head)
			continue
		}
		a.starts[it.loop] = a.begin(wasm.Loop)
		a.region(it.loop)
		a.end()
	}
}

// dispatch sends a number that is not zero to the item that holds its segment, and zero to the region's first segment.
func (a *assembler) dispatch(r *region) {
	type span struct {
		item *item
		last uint32
	}
	var spans []span
	for _, s := range a.segments {
		if !s.entered {
			continue
		}
		if it, n := r.itemOf(s), len(spans); it != nil && n > 0 && spans[n-1].item == it {
			spans[n-1].last = s.number
		} else if it != nil {
			spans = append(spans, span{it, s.number})
		}
	}
	first := r.items[0]
	if r.head == nil {
		first = r.itemOf(a.segments[0])
	}
	if len(spans) > 1 || len(spans) == 1 && spans[0].item != first {
		a.out.LocalGet(resumeLocal)
		a.begin(wasm.If)
		for _, s := range spans[:len(spans)-1] {
			a.out.LocalGet(resumeLocal).I32(int32(s.last)).Op(wasm.I32LeU).BrIf(a.open - a.labels[s.item])
		}
		a.out.Br(a.open - a.labels[spans[len(spans)-1].item])
		a.end()
	}
	if first.position > 0 {
		a.out.Br(a.open - a.labels[first])
	}
}

func (a *assembler) segment(s *segment) {
	if s.entered {
		a.out.I32(0).LocalSet(resumeLocal)
	}
	for _, in := range s.code {
		switch {
		case in.jump != nil:
			a.jump(wasm.Br, s, in.jump, in.depth)
		case in.unwind:
			a.out.Indexed(in.op, a.open+in.depth-unwindLabel)
		case in.op >= wasm.LocalGet && in.op <= wasm.LocalTee && in.index == resumeLocal:
			a.out.Indexed(in.op, a.scratch)
		case in.op == wasm.I32Eqz:
			a.negate()
		default:
			a.last = len(a.out)
			a.out.Append(in.bytes)
		}
	}
	next, taken := s.next, s.taken
	if taken != nil {
		// The way on that is placed next should be the one without a branch.
		if taken.item.parent == s.item.parent && taken.item.position == s.item.position+1 {
			next, taken = taken, next
			a.negate()
		}
		a.jump(wasm.BrIf, s, taken, 0)
	}
	if next != nil {
		a.jump(wasm.Br, s, next, 0)
	} else {
		a.out.Op(wasm.Unreachable)
	}
}

// opposites pairs the comparisons of integers.
var opposites = [][2]wasm.Opcode{
	{wasm.I32Eq, wasm.I32Ne}, {wasm.I32LtS, wasm.I32GeS}, {wasm.I32LtU, wasm.I32GeU}, {wasm.I32GtS, wasm.I32LeS}, {wasm.I32GtU, wasm.I32LeU},
	{wasm.I64Eq, wasm.I64Ne}, {wasm.I64LtS, wasm.I64GeS}, {wasm.I64LtU, wasm.I64GeU}, {wasm.I64GtS, wasm.I64LeS}, {wasm.I64GtU, wasm.I64LeU},
}

// negate appends an i32.eqz, or turns the comparison before it round, which wazero can then fuse with a branch.
func (a *assembler) negate() {
	if a.last == len(a.out)-1 {
		for _, pair := range opposites {
			if i := slices.Index(pair[:], wasm.Opcode(a.out[a.last])); i >= 0 {
				a.out[a.last] = byte(pair[1-i])
				return
			}
		}
	}
	a.out.Op(wasm.I32Eqz)
}

// jump branches from within depth blocks of a segment's own.
func (a *assembler) jump(op wasm.Opcode, from, to *segment, depth uint32) {
	loop, it := route(from, to)
	if loop != nil {
		a.out.Indexed(op, a.open+depth-a.starts[loop])
		return
	}
	if it.head != to {
		a.out.I32(int32(to.number)).LocalSet(resumeLocal)
	}
	a.out.Indexed(op, a.open+depth-a.labels[it])
}
