package wasm

import "fmt"

// meter is a check at the head of a loop, whose charge is filled in at the end of the code that it governs:
//
//	loop
//	  if (fuel -= charge) >= 0
//	    the code
//	  else
//	    signal, and branch to the loop
//
// That suits wazero, which places blocks in the order of their code. Were the signal to lead on
// into the code instead, every variable would be read back from memory in every round.
type meter struct {
	at    int // where the charge is in the output
	depth int
	cost  int
	// dispatches is set by a br_table. What follows is mostly its alternatives,
	// of which one runs, so an interpreter's loop is not charged for them all.
	dispatches bool
}

// chargeWidth is the fixed size of a charge, in bytes of LEB128.
const chargeWidth = 3

// openMeter takes a loop instruction, and gives the if the same type.
func (w *rewriter) openMeter(out *Code, loop Code, depth int) meter {
	at := len(*out.Append(loop).GlobalGet(w.fuel).Op(I32Const))
	out.Append(make(Code, chargeWidth)).Op(I32Sub).GlobalSet(w.fuel)
	out.GlobalGet(w.fuel).I32(0).Op(I32GeS, If).Append(loop[1:])
	return meter{at: at, depth: depth}
}

// closeMeter ends the if.
func (w *rewriter) closeMeter(out *Code, m meter) *Code {
	cost := min(max(m.cost, minCharge), tank)
	copy((*out)[m.at:], []byte{byte(cost) | 0x80, byte(cost>>7) | 0x80, byte(cost >> 14)})
	return w.refuel(out.Op(Else)).Br(1).Op(End)
}

// labels renumbers branches past the blocks that meters add.
type labels struct {
	// outside has, for each open block of the original code, how many of those are around it.
	outside []uint32
	added   uint32
}

func (l *labels) push() { l.outside = append(l.outside, l.added) }

func (l *labels) pop() {
	last := len(l.outside) - 1
	l.outside, l.added = l.outside[:last], l.outside[last]
}

// copyBranch appends the current instruction, which is a branch.
func (l *labels) copyBranch(out *Code, r *Reader) error {
	operands := cursor{data: r.Bytes(), pos: 1}
	if out.Op(r.Op); r.Op == BrTable {
		*out = appendU32(*out, operands.u32())
	}
	for operands.more() {
		target := operands.u32()
		if int(target) >= len(l.outside) {
			return fmt.Errorf("label %d is not defined", target)
		}
		*out = appendU32(*out, target+l.added-l.outside[len(l.outside)-1-int(target)])
	}
	return nil
}
