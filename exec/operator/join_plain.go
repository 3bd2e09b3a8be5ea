package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

const (
	// keptRowBytes is about what a join takes for a row with a key of its own, beside the values.
	keptRowBytes = 128
	// maxScatterRounds divides the keys into more parts than any input has.
	maxScatterRounds = 4
)

// plainJoin is the join of a plain SELECT. It holds both inputs until one ends, keeps that one,
// and passes the other through it. A side that outgrows the memory is divided on disk by key.
// If it comes to that for both, the parts are joined one by one, each by keeping its smaller side.
type plainJoin struct {
	join    *join
	next    dataflow.Sink
	memory  *state.Lease
	account *state.Account
	// By side:
	held  [2]heldRows
	aside [2]scatter
	ended [2]bool
	// built says that the join has a side, so that the other's rows pass at once.
	built bool
	// table, unless it is nil, has that side in place of the join.
	table *joinTable
}

func newPlainJoin(n *plan.HashJoin, task *Task, next dataflow.Sink) (_ *plainJoin, err error) {
	memory := task.Scope(n).Memory
	p := &plainJoin{next: next, memory: memory, account: memory.NewAccount()}
	spool := &spool{memory: memory}
	for i, side := range n.Sides {
		p.aside[i] = scatter{spool: spool, columns: expr.TypesOf(side.Input.Columns())}
	}
	p.join, err = newJoin(n, task, next)
	return p, err
}

func (p *plainJoin) Push(input int, b vector.Batch) error {
	switch {
	case p.built:
		return p.passOne(input, b)
	case p.aside[input].tapes != nil:
		return p.scatter(&p.aside[input], input, b)
	}
	p.held[input].add(b)
	if !p.account.Over(p.held[0].bytes + p.held[1].bytes) {
		return nil
	}
	if p.held[1-input].bytes > p.held[input].bytes {
		input = 1 - input
	}
	return p.setAside(input)
}

func (p *plainJoin) scatter(to *scatter, input int, b vector.Batch) error {
	s := p.join.sides[input]
	return to.add(b, s.keysOf(b.Pick(s.positions)))
}

// setAside moves a side to disk.
func (p *plainJoin) setAside(input int) error {
	p.aside[input].tapes = state.Extend(p.aside[input].tapes, state.Groups)
	err := p.held[input].drain(func(b vector.Batch) error { return p.scatter(&p.aside[input], input, b) })
	p.account.Over(p.held[1-input].bytes)
	return err
}

func (p *plainJoin) Advance(input int, watermark int64) (err error) {
	if watermark < dataflow.EndOfTime {
		return nil
	}
	if p.ended[input] = true; !p.built && p.aside[input].tapes == nil {
		err = p.build(input)
	}
	if err != nil || !p.ended[1-input] {
		return err
	}
	switch {
	case p.table != nil:
		err, p.table = p.table.finish(), nil
		p.account.Over(0)
	case p.built:
		err = p.finish()
	default:
		err = p.joinParts(p.aside, 0)
	}
	if err != nil {
		return err
	}
	return p.next.Advance(watermark)
}

// build keeps a side that has ended if it fits, and passes through it what has come of the other.
func (p *plainJoin) build(ended int) error {
	other, side, held := 1-ended, p.join.sides[ended], &p.held[ended]
	asTable, size := side.suitsTable(held), held.bytes+held.rows*keptRowBytes
	if asTable {
		size = 2*held.bytes + held.rows*tableRowBytes // the columns are copied
	}
	if held.rows > p.join.task.BatchRows && p.account.Over(size) {
		return p.setAside(ended)
	}
	p.built, side.ended = true, true
	if asTable {
		p.table = newJoinTable(side, held)
	}
	for _, input := range []int{ended, other} {
		if err := p.held[input].drain(func(b vector.Batch) error { return p.Push(input, b) }); err != nil {
			return err
		}
	}
	if size = p.join.size(); asTable {
		size = p.table.size()
	}
	p.account.Over(size)
	return p.pass(other, p.aside[other].tapes)
}

func (p *plainJoin) pass(input int, tapes []tape) error {
	return p.aside[input].replay(tapes, p.join.task.BatchRows, func(b vector.Batch) error {
		if err := p.join.task.Eval.Env.Context.Err(); err != nil {
			return err
		}
		return p.passOne(input, b)
	})
}

func (p *plainJoin) passOne(input int, b vector.Batch) error {
	if p.table != nil {
		return p.table.pass(b)
	}
	return p.join.Push(input, b)
}

// finish gives the rows that stand alone, and empties the join.
func (p *plainJoin) finish() error {
	for _, s := range p.join.sides {
		if s.alone {
			s.unsettled.Add(s.store.Slots())
		}
	}
	err := p.join.settle()
	p.join.forget()
	p.join.sides[0].ended, p.join.sides[1].ended = false, false
	p.account.Over(0)
	return err
}

// joinParts joins each tape of one side with that of the other. They were made of a part with the given number of rows, if any.
func (p *plainJoin) joinParts(sides [2]scatter, whole int) error {
	for i := range state.Groups {
		part := [2][]tape{sides[0].tapes[i:][:1], sides[1].tapes[i:][:1]}
		sizes := [2]int{part[0][0].keptSize(), part[1][0].keptSize()}
		kept, rows := slices.Index(sizes[:], min(sizes[0], sizes[1])), part[0][0].records+part[1][0].records
		divisible := rows != whole && sides[0].round+1 < maxScatterRounds && part[kept][0].records > p.join.task.BatchRows
		var err error
		if divisible && p.account.Over(sizes[kept]) {
			err = p.divide(part, sides[0].round+1, rows)
		} else if rows > 0 {
			err = p.joinPart(part, kept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tape) keptSize() int { return t.bytes + t.records*keptRowBytes }

// divide joins a part that is too large as smaller ones.
func (p *plainJoin) divide(part [2][]tape, round uint64, rows int) error {
	p.account.Over(0)
	sides := p.aside
	for input := range sides {
		sides[input].round, sides[input].tapes = round, make([]tape, state.Groups)
		err := p.aside[input].replay(part[input], p.join.task.BatchRows, func(b vector.Batch) error { return p.scatter(&sides[input], input, b) })
		if err != nil {
			return err
		}
	}
	return p.joinParts(sides, rows)
}

func (p *plainJoin) joinPart(part [2][]tape, kept int) error {
	p.join.sides[kept].ended = true
	err := p.aside[kept].replay(part[kept], p.join.task.BatchRows, func(b vector.Batch) error {
		if size := p.join.size(); p.account.Over(size) && size > p.memory.UnitLimit() {
			return p.memory.UnitTooLarge(p.join.String())
		}
		return p.join.Push(kept, b)
	})
	if err != nil {
		return err
	}
	if err := p.pass(1-kept, part[1-kept]); err != nil {
		return err
	}
	return p.finish()
}

func (p *plainJoin) Barrier(b dataflow.Barrier) error { return p.next.Barrier(b) }
