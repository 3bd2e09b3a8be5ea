package subset

import "github.com/millrace-sql/millrace/udf/ir"

// learn rules out the kinds that a variable cannot have, given the outcome of a condition.
func (c *Compiler) learn(condition *Value, holds bool) {
	if tells := condition.tells; tells != nil && holds {
		c.narrow(tells.subject, tells.ifTrue)
	} else if tells != nil {
		c.narrow(tells.subject, tells.ifFalse)
	}
}

func (c *Compiler) narrow(subject *Value, kinds Kind) {
	c.Spend(len(c.env) / variablesForStep)
	for i, b := range c.env {
		if b.value != nil && b.value.root() == subject.root() && b.value.Kind&kinds != 0 {
			c.env[i].value = b.value.only(kinds)
		}
	}
}

// Split runs each for every kind that v may have, with v as that kind.
func (c *Compiler) Split(v *Value, each func(*Value) *Value) *Value {
	c.CheckUsable(v)
	return c.split(v, each)
}

// CheckUsable refuses the body if v is Unusable.
func (c *Compiler) CheckUsable(v *Value) {
	if reason, isUnusable := v.static.(Unusable); isUnusable {
		c.Refuse("%s", reason)
	}
}

func (c *Compiler) split(v *Value, each func(*Value) *Value) *Value {
	if v.Kind.isOne() {
		return each(v)
	}
	return c.Block(func(end *Label) *Value {
		as := func(kind Kind) *Value {
			c.narrow(v, kind)
			return each(v.only(kind))
		}
		rest := v.Kind
		for ; !rest.isOne(); rest &= rest - 1 {
			c.branch(v.parts[rest.index()], ir.IsNotNull, func() { c.Jump(end, as(rest&-rest)) })
		}
		return as(rest)
	})
}

// Is returns whether v is of one of the kinds.
func (c *Compiler) Is(v *Value, kinds Kind) *Value {
	return telling(c.Split(v, func(v *Value) *Value { return Boolean(v.Kind&kinds != 0) }), clue{v, kinds, ^kinds})
}

// Test returns whether a value counts as true.
func (c *Compiler) Test(v *Value) *Value {
	if v.Kind == Bool {
		return v
	}
	return telling(c.Apply(Truth, v), clue{v, ^Absent, v.Kind})
}

func telling(condition *Value, tells clue) *Value {
	told := *condition
	told.tells = &tells
	return &told
}

// ShortCircuit returns first if test gives the decisive answer for it, and otherwise what second gives.
func (c *Compiler) ShortCircuit(first *Value, test func(*Value) *Value, decisive bool, second func() *Value) *Value {
	return c.Block(func(end *Label) *Value {
		c.Split(first, func(first *Value) *Value {
			c.JumpIf(c.Agrees(test(first), decisive), end, func() *Value { return first })
			return nil
		})
		return second()
	})
}

// Defined declines if the named thing is Undefined, and otherwise returns it.
func (c *Compiler) Defined(v *Value, name string) *Value {
	if v.Kind == Undefined {
		c.Unsupported(true, name+" before that has a value")
	} else if v.Kind&Undefined != 0 {
		c.Guard(c.Is(v, ^Undefined))
	}
	return v.only(^Undefined)
}
