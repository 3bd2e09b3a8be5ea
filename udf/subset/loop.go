package subset

import (
	"slices"

	"github.com/millrace-sql/millrace/udf/ir"
)

// Loop runs round again and again, until that jumps to a label outside.
//
// A round is first translated as if no variable changed. Each that does gets locals of its own,
// wide enough for all that it has held, and the round is translated again until that settles.
func (c *Compiler) Loop(round func()) {
	if c.atTop {
		c.runLoop(round)
	}
	c.loops++
	defer func() { c.loops-- }()
	entry, statements := c.env, c.statements
	shapes := make([]Shape, len(entry))
	for forget := c.markArrivals(); ; forget() {
		head, loop := slices.Clone(entry), &ir.Loop{Line: c.line}
		for slot, shape := range shapes {
			if shape.Kind != 0 {
				head[slot].value = fresh(shape)
			}
		}
		c.env, c.statements = head, statements
		settled := true
		c.aside(&loop.Body, func() {
			round()
			if settled = c.widen(shapes, head); settled {
				c.carry(head, shapes)
			}
		})
		if !settled {
			continue
		}
		c.env = entry
		for slot, shape := range shapes {
			if shape.Kind != 0 {
				c.assign(head[slot].value, entry[slot].value)
			}
			for kind := range shape.Kind.withParts().each() {
				loop.Carried = append(loop.Carried, head[slot].value.parts[kind.index()].(*ir.Local))
			}
		}
		c.emit(loop)
		panic(pathEnded{})
	}
}

// widen makes shapes cover the variables that a round has changed since head, and reports whether they did already.
func (c *Compiler) widen(shapes []Shape, head []binding) (settled bool) {
	settled = true
	for slot, before := range head {
		if now := c.env[slot].value; before.value != nil && !isStill(now, before.value) {
			wider := c.Either(before.value.Shape, now.Shape)
			settled = settled && wider.equal(shapes[slot])
			shapes[slot] = wider
		}
	}
	return settled
}

func isStill(now, before *Value) bool {
	return sameConstant(now, before) || now.root() == before.root() && now.Kind&^before.Kind == 0
}

// carry copies the variables to the locals that the next round reads, all at once.
func (c *Compiler) carry(head []binding, shapes []Shape) {
	copies := make([]*Value, len(head))
	for slot, shape := range shapes {
		if shape.Kind != 0 {
			copies[slot] = fresh(shape)
			c.assign(copies[slot], c.env[slot].value)
		}
	}
	for slot, value := range copies {
		if value != nil {
			c.assign(head[slot].value, value)
		}
	}
}

// runLoop is Loop for a module's top level, which is run and not translated.
func (c *Compiler) runLoop(round func()) {
	for variables, statements := len(c.env), c.statements; ; c.env = c.env[:variables] {
		if c.Spend(1); c.statements > statements {
			c.Refuse("a loop at the top level computes what the compiler cannot")
		}
		round()
	}
}

// While runs body for as long as test gives true, and step after each round that does not jump to done.
func (c *Compiler) While(done *Label, test func() *Value, body func(next *Label), step func()) {
	c.Loop(func() {
		c.JumpIf(c.Not(test()), done, NoValue)
		c.Do(body)
		step()
	})
}
