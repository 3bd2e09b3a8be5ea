package pattern

import (
	"regexp/syntax"
	"unicode/utf8"
)

const (
	// searchesBeforeAutomata spares their cost to an expression that is hardly used.
	searchesBeforeAutomata = 16
	maxInstructions        = 500
	// A search gives up when it has taken this many steps for each byte that it has seen, and these spare ones.
	stepsPerByte, spareSteps = 16, 256
)

// searcher finds the leftmost longest match as package regexp does, in fewer steps. Whenever it gives up, that package is asked.
type searcher struct {
	program            *syntax.Prog
	anchored, floating *automaton
	startsText         bool
	// isFull says that an automaton has run out of room.
	isFull bool
	// What follows is of the last search.
	text      string
	spans     Spans
	stepsLeft int
}

// newSearcher returns nil for an expression that does not suit one.
func newSearcher(source string) *searcher {
	re, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil
	}
	spans := make(Spans, 2+2*re.MaxCap())
	program, err := syntax.Compile(re.Simplify())
	if err != nil || len(program.Inst) > maxInstructions {
		return nil
	}
	for _, inst := range program.Inst {
		if inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0 {
			return nil
		}
	}
	return &searcher{
		program: program, anchored: newAutomaton(program, false), floating: newAutomaton(program, true), startsText: startsText(program), spans: spans,
	}
}

// match reports whether a match starts at the offset from or later.
func (s *searcher) match(text string, from int) (found, ok bool) {
	end, _, ok := s.floating.run(text, from)
	s.isFull = !ok
	return end >= 0, ok
}

// search returns the first match from an offset on, or nil. It is valid until the next call.
func (s *searcher) search(text string, from int) (_ Spans, ok bool) {
	for start, steps := from, 0; ; {
		start = s.anchored.skip(text, start)
		end, stop, ok := s.anchored.run(text, start)
		steps += stop - start
		switch s.isFull = !ok; {
		case !ok || steps > stepsPerByte*(stop-from)+spareSteps:
			return nil, false
		case end >= 0:
			return s.spans, s.findGroups(text, start, end)
		case start == len(text) || s.startsText:
			return nil, true
		}
		_, size := utf8.DecodeRuneInString(text[start:])
		start += size
	}
}

func (s *searcher) findGroups(text string, start, end int) bool {
	if s.spans[0], s.spans[1] = start, end; len(s.spans) == 2 {
		return true
	}
	for i := 2; i < len(s.spans); i++ {
		s.spans[i] = -1
	}
	const mostSteps = 1 << 13 // which bounds the stack
	s.text, s.stepsLeft = text, min(stepsPerByte*(end-start)+spareSteps, mostSteps)
	return s.follow(uint32(s.program.Start), start)
}

// follow takes the first way, in order of preference, from an instruction and an offset to the known end of the match.
func (s *searcher) follow(pc uint32, at int) bool {
	for text, end := s.text, s.spans[1]; s.stepsLeft > 0; {
		s.stepsLeft--
		inst := &s.program.Inst[pc]
		switch pc = inst.Out; inst.Op {
		case syntax.InstMatch:
			return at == end
		case syntax.InstAlt, syntax.InstAltMatch:
			if s.follow(pc, at) {
				return true
			}
			pc = inst.Arg
		case syntax.InstCapture:
			before := s.spans[inst.Arg]
			if s.spans[inst.Arg] = at; s.follow(pc, at) {
				return true
			}
			s.spans[inst.Arg] = before
			return false
		case syntax.InstEmptyWidth:
			if needs := syntax.EmptyOp(inst.Arg); needs&syntax.EmptyBeginText != 0 && at > 0 || needs&syntax.EmptyEndText != 0 && at < len(text) {
				return false
			}
		case syntax.InstNop:
		default:
			char, size := utf8.DecodeRuneInString(text[at:])
			if at == end || !takes(inst, char) {
				return false
			}
			at += size
		}
	}
	return false
}
