package reloop

import (
	"slices"

	"github.com/millrace-sql/millrace/udf/wasm"
)

// The most that both ways of a fork may hold, for them to be cheaper than a branch that is sometimes mispredicted.
const (
	maxArmOperations = 4
	maxArmResults    = 2
)

// link works out each segment's successors and predecessors.
func (g *graph) link() {
	for _, s := range g.segments {
		s.successors, s.predecessors = s.successors[:0], 0
		if s.entered {
			s.predecessors++
		}
	}
	for _, s := range g.segments {
		for _, in := range s.code {
			s.lead(in.jump)
		}
		s.lead(s.taken)
		s.lead(s.next)
	}
}

func (s *segment) lead(to *segment) {
	if to != nil {
		s.successors = append(s.successors, to)
		to.predecessors++
	}
}

// padForks gives each way of a fork a segment that nothing else leads to. Otherwise
// wazero adds one itself, and then no longer fuses the comparison with the branch.
func (g *graph) padForks() {
	for _, s := range g.segments {
		if s.taken == nil {
			continue
		}
		for _, way := range []**segment{&s.taken, &s.next} {
			if (*way).predecessors > 1 {
				*way = &segment{next: *way}
				g.segments = append(g.segments, *way)
			}
		}
	}
}

// arm is one way from a fork to where both meet again.
type arm struct {
	segments   []*segment
	code       []instruction
	operations int
	results    []uint32
	end        *segment
}

// armFrom follows a way for as long as it has only arithmetic that cannot trap.
func armFrom(s *segment, locals *locals) (a arm) {
	for a.end = s; a.end.predecessors == 1 && a.end.taken == nil && a.end.next != nil; a.end = a.end.next {
		for _, in := range a.end.code {
			switch op := in.op; {
			case op == wasm.LocalGet || op == wasm.I64Const:
			case op >= wasm.I64Add && op <= wasm.I64Mul || op >= wasm.I64And && op <= wasm.I64Rotr:
				a.operations++
			case (op == wasm.LocalSet || op == wasm.LocalTee) && locals.typeOf(in.index) == wasm.I64:
				a.results = append(a.results, in.index)
			default:
				return arm{}
			}
		}
		a.segments, a.code = append(a.segments, a.end), append(a.code, a.end.code...)
	}
	return a
}

// flattenForks runs both ways of a short fork and selects their results, as Go does with a conditional move on other machines.
func (g *graph) flattenForks(locals *locals) {
	for _, s := range g.segments {
		if s.taken == nil {
			continue
		}
		taken, other := armFrom(s.taken, locals), armFrom(s.next, locals)
		results := slices.Compact(slices.Sorted(slices.Values(slices.Concat(taken.results, other.results))))
		if taken.end == nil || taken.end != other.end || taken.operations+other.operations > maxArmOperations || len(results) > maxArmResults {
			continue
		}
		var before, between, after wasm.Code
		condition := locals.add(wasm.I32)
		before.LocalSet(condition)
		for _, result := range results {
			kept := locals.add(wasm.I64)
			before.LocalGet(result).LocalSet(kept)
			between.LocalGet(result).LocalGet(kept).LocalSet(result).LocalSet(kept)
			after.LocalGet(kept).LocalGet(result).LocalGet(condition).Op(wasm.Select).LocalSet(result)
		}
		s.code = slices.Concat(s.code, opaque(before), taken.code, opaque(between), other.code, opaque(after))
		s.taken, s.next = nil, taken.end
		for _, spent := range slices.Concat(taken.segments, other.segments) {
			spent.code, spent.next = nil, nil
		}
	}
}
