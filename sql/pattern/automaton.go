package pattern

import (
	"regexp/syntax"
	"unicode/utf8"
)

// automaton is a deterministic one for a program, built as far as the texts need. It takes a step for each
// character, where package regexp tries each way in turn. Of assertions it knows only the ends of the text.
type automaton struct {
	program *syntax.Prog
	// floats lets a match start anywhere.
	floats bool
	states []state
	// ascii and others have the steps that are known.
	ascii   [][utf8.RuneSelf]stateID
	others  map[wideStep]stateID
	numbers map[stateKey]stateID
	// The states in which to start, at the start of a text and elsewhere.
	first, later stateID
}

type stateID uint8

const (
	// unknown is a step that has not been taken, or for which there was no room.
	unknown stateID = iota
	dead
	maxStates    = 1 << 8
	maxWideSteps = 1 << 12
)

type stateKey struct {
	// places has a byte for each instruction, which is 1 if that can have been reached.
	places  string
	atStart bool
}

type state struct {
	stateKey
	accepts, acceptsAtEnd bool
}

type wideStep struct {
	from stateID
	char rune
}

func newAutomaton(program *syntax.Prog, floats bool) *automaton {
	a := &automaton{
		program: program, floats: floats, states: make([]state, dead), ascii: make([][utf8.RuneSelf]stateID, dead),
		others: map[wideStep]stateID{}, numbers: map[stateKey]stateID{},
	}
	places := make([]byte, len(program.Inst))
	a.number(places, false) // dead
	a.reach(places, uint32(program.Start), 0)
	a.later = a.number(places, false)
	clear(places)
	a.reach(places, uint32(program.Start), syntax.EmptyBeginText)
	a.first = a.number(places, true)
	return a
}

// reach marks an instruction, and those that follow it without a character where the given assertions hold.
func (a *automaton) reach(places []byte, at uint32, holds syntax.EmptyOp) {
	for ; places[at] == 0; at = a.program.Inst[at].Out {
		places[at] = 1
		switch inst := &a.program.Inst[at]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			a.reach(places, inst.Arg, holds)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds != 0 {
				return
			}
		case syntax.InstCapture, syntax.InstNop:
		default:
			return
		}
	}
}

func (a *automaton) number(places []byte, atStart bool) stateID {
	s := state{stateKey: stateKey{string(places), atStart}}
	if id, ok := a.numbers[s.stateKey]; ok || len(a.states) == maxStates {
		return id
	}
	atEnd, holds := make([]byte, len(places)), syntax.EmptyEndText
	if atStart {
		holds |= syntax.EmptyBeginText
	}
	for at := range places {
		if places[at] != 0 {
			a.reach(atEnd, uint32(at), holds)
		}
	}
	for at := range places {
		if a.program.Inst[at].Op == syntax.InstMatch {
			s.accepts, s.acceptsAtEnd = places[at] != 0, atEnd[at] != 0
		}
	}
	id := stateID(len(a.states))
	a.states, a.ascii, a.numbers[s.stateKey] = append(a.states, s), append(a.ascii, [utf8.RuneSelf]stateID{}), id
	return id
}

// startsText reports whether every match is at the start of the text.
func startsText(program *syntax.Prog) bool { return program.StartCond()&syntax.EmptyBeginText != 0 }

// takes reports whether an instruction is one that matches the character.
func takes(inst *syntax.Inst, char rune) bool {
	switch inst.Op {
	case syntax.InstRune1:
		return char == inst.Rune[0]
	case syntax.InstRune, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
		return inst.MatchRune(char)
	default:
		return false
	}
}

// step takes the first character of text.
func (a *automaton) step(from stateID, text string) (to stateID, size int) {
	char, size := utf8.DecodeRuneInString(text)
	if to = a.others[wideStep{from, char}]; to != unknown {
		return to, size
	}
	places := make([]byte, len(a.program.Inst))
	for at := range places {
		if inst := &a.program.Inst[at]; a.states[from].places[at] != 0 && takes(inst, char) {
			a.reach(places, inst.Out, 0)
		}
	}
	if a.floats && !startsText(a.program) {
		a.reach(places, uint32(a.program.Start), 0)
	}
	if to = a.number(places, false); char < utf8.RuneSelf {
		a.ascii[from][char] = to
	} else if len(a.others) < maxWideSteps {
		a.others[wideStep{from, char}] = to
	} else {
		to = unknown
	}
	return to, size
}

// run returns where the longest match from start ends, or any match if a floats, or else -1. It has read up to stop.
// It fails if there is no room for a step.
func (a *automaton) run(text string, start int) (end, stop int, ok bool) {
	s := a.later
	if end = -1; start == 0 {
		s = a.first
	}
	for stop = start; stop < len(text); {
		if a.states[s].accepts {
			if end = stop; a.floats {
				return end, stop, true
			}
		}
		if c := text[stop]; c < utf8.RuneSelf && a.ascii[s][c] != unknown {
			s, stop = a.ascii[s][c], stop+1
		} else {
			next, size := a.step(s, text[stop:])
			s, stop = next, stop+size
		}
		if s <= dead {
			return end, stop, s == dead
		}
	}
	if a.states[s].acceptsAtEnd {
		end = stop
	}
	return end, stop, true
}

// skip returns the first offset, from start on, at which it is not plain that no match starts.
func (a *automaton) skip(text string, start int) int {
	if start == 0 || a.states[a.later].accepts {
		return start
	}
	for steps := &a.ascii[a.later]; start < len(text) && text[start] < utf8.RuneSelf && steps[text[start]] == dead; {
		start++
	}
	return start
}
