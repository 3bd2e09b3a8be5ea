package subset

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/ir"
)

// Label is the end of a Block.
type Label struct {
	block    ir.Block
	arrivals []arrival
}

// arrival is a path that has reached a label.
type arrival struct {
	env   []binding
	value *Value
	// copies runs just before the jump. It is filled once it is known where the paths differ.
	copies *ir.Block
}

// pathEnded is the panic of a path that jumps or declines.
type pathEnded struct{}

// follow reports whether the path reaches the end of steps.
func (c *Compiler) follow(steps func()) (goesOn bool) {
	defer func() {
		if goesOn {
			return
		}
		if thrown := recover(); thrown != (pathEnded{}) {
			panic(thrown)
		}
	}()
	steps()
	return true
}

// aside follows steps on a copy of the variables, and writes to list.
func (c *Compiler) aside(list *[]ir.Stmt, steps func()) {
	code, env := c.code, c.env
	c.Spend(len(env) / variablesForStep)
	c.code, c.env = list, slices.Clone(env)
	c.follow(steps)
	c.code, c.env = code, env
}

// Jump goes to the end of a Block, which gets the value. That is nil for all jumps to it, or for none.
func (c *Compiler) Jump(to *Label, value *Value) *Value {
	copies := new(ir.Block)
	to.arrivals = append(to.arrivals, arrival{env: c.env, value: value, copies: copies})
	c.emit(copies, &ir.Break{Block: &to.block})
	panic(pathEnded{})
}

// Decline leaves the row to the next tier.
func (c *Compiler) Decline() *Value {
	c.lastDecline = c.line
	c.emit(&ir.Break{Block: c.declined})
	panic(pathEnded{})
}

// Unsupported refuses the body for its use of something, unless that is a user's error, which the interpreter is to raise.
func (c *Compiler) Unsupported(isError bool, what string) *Value {
	if isError && !c.checking {
		return c.Decline()
	}
	return c.Refuse("it uses %s", what)
}

// Guard declines unless a Bool holds.
func (c *Compiler) Guard(condition *Value) {
	switch holds, isConst := condition.Const(); {
	case !isConst:
		c.declineIf(condition.part(), ir.IsFalse)
		c.learn(condition, true)
	case holds.Bits == 0:
		c.Decline()
	}
}

func (c *Compiler) declineIf(arg ir.Value, test ir.Test) {
	c.emit(&ir.If{Arg: arg, Test: test, Then: []ir.Stmt{&ir.Break{Block: c.declined}}})
}

// Block runs body, and joins the paths that reach its end or jump there.
func (c *Compiler) Block(body func(end *Label) *Value) *Value {
	end, outer := new(Label), c.code
	c.code, c.open = &end.block.Body, append(c.open, end)
	c.follow(func() { c.Jump(end, body(end)) })
	c.code, c.open = outer, c.open[:len(c.open)-1]

	list, jumps := end.block.Body, len(end.arrivals)
	if last, isBreak := list[len(list)-1].(*ir.Break); isBreak && last.Block == &end.block {
		if end.block.Body, jumps = list[:len(list)-1], jumps-1; jumps == 0 {
			end.block.Body = list[:len(list)-2]
		}
	}
	if jumps > 0 {
		c.emit(&end.block)
	} else {
		c.emit(end.block.Body...)
	}
	if len(end.arrivals) == 0 {
		panic(pathEnded{})
	}
	return c.join(end.arrivals)
}

// Do is Block without a value.
func (c *Compiler) Do(body func(end *Label)) {
	c.Block(func(end *Label) *Value { body(end); return nil })
}

func (c *Compiler) join(arrivals []arrival) *Value {
	env := arrivals[0].env
	for _, other := range arrivals[1:] {
		shared := 0
		for shared < min(len(env), len(other.env)) && env[shared].Var == other.env[shared].Var {
			shared++
		}
		env = env[:shared]
	}
	if len(arrivals) > 1 {
		for slot := range env {
			env[slot].value = c.merge(arrivals, func(a arrival) *Value { return a.env[slot].value })
		}
	}
	c.env = env
	return c.merge(arrivals, func(a arrival) *Value { return a.value })
}

// merge returns a value that is, on each path, the one that pick gives for it.
func (c *Compiler) merge(arrivals []arrival, pick func(arrival) *Value) *Value {
	first := pick(arrivals[0])
	if !slices.ContainsFunc(arrivals, func(a arrival) bool { return pick(a) != first }) {
		return first
	}
	var shape Shape
	hasOneRoot, isOneConstant := true, true
	for _, a := range arrivals {
		if pick(a) == nil {
			return nil
		}
		shape = c.Either(shape, pick(a).Shape)
		hasOneRoot, isOneConstant = hasOneRoot && pick(a).root() == first.root(), isOneConstant && sameConstant(pick(a), first)
	}
	if isOneConstant {
		return first
	} else if hasOneRoot {
		return first.root().only(shape.Kind)
	}
	merged := fresh(shape)
	for _, a := range arrivals {
		c.aside(&a.copies.Body, func() { c.assign(merged, pick(a)) })
	}
	return merged
}

// Either returns the shape that covers both.
func (c *Compiler) Either(a, b Shape) Shape {
	both := Shape{Kind: a.Kind | b.Kind, wide: a.wide || b.wide, contents: c.unite(a.contents, b.contents), static: a.static}
	if a.static == nil {
		both.static = b.static
	} else if b.static != nil && a.static != b.static {
		both.static = Unusable("a variable holds different functions or iterators")
	}
	if c.OneNumber && both.Kind&Float != 0 {
		both.Kind &^= Int
	}
	return both
}

// assign copies src to the locals of dst, whose shape covers it.
func (c *Compiler) assign(dst, src *Value) {
	c.needWhole(src)
	needed := dst.Kind.withParts()
	if !src.Kind.isOne() && (src.Kind&^dst.Kind != 0 || needed&src.Kind&^src.Kind.withParts() != 0) {
		c.split(src, func(src *Value) *Value { c.assign(dst, src); return nil })
		return
	}
	if src.Kind&dst.Kind == 0 {
		src = c.AsFloat(src)
	}
	for kind := range needed.each() {
		part := src.parts[kind.index()]
		if src.Kind&kind == 0 {
			part = &ir.Const{Typ: kind.irType(), Datum: types.Null}
		} else if src.Kind == kind && kind&valueless != 0 {
			part = Boolean(true).part()
		}
		c.emit(&ir.Assign{Dst: dst.parts[kind.index()].(*ir.Local), Src: part})
	}
}

// branch runs steps, which end their path, if arg passes a test.
func (c *Compiler) branch(arg ir.Value, test ir.Test, steps func()) {
	s := &ir.If{Arg: arg, Test: test}
	c.isUndecided = c.isUndecided || c.atTop
	c.emit(s)
	c.aside(&s.Then, steps)
}

// If chooses by a Bool.
func (c *Compiler) If(condition *Value, then, otherwise func() *Value) *Value {
	if holds, isConst := condition.Const(); isConst && holds.Bits != 0 {
		return then()
	} else if isConst {
		return otherwise()
	}
	return c.Block(func(end *Label) *Value {
		c.JumpIf(condition, end, then)
		return otherwise()
	})
}

// Choose is If for values that have been computed.
func (c *Compiler) Choose(condition, yes, no *Value) *Value {
	return c.If(condition, func() *Value { return yes }, func() *Value { return no })
}

// When runs then if a Bool holds.
func (c *Compiler) When(condition *Value, then func()) {
	c.If(condition, func() *Value { then(); return nil }, NoValue)
}

// NoValue is a branch that does nothing.
func NoValue() *Value { return nil }

// JumpIf jumps with what value gives, if a Bool holds.
func (c *Compiler) JumpIf(condition *Value, to *Label, value func() *Value) {
	switch holds, isConst := condition.Const(); {
	case !isConst:
		c.branch(condition.part(), ir.IsTrue, func() {
			c.learn(condition, true)
			c.Jump(to, value())
		})
		c.learn(condition, false)
	case holds.Bits != 0:
		c.Jump(to, value())
	}
}

// Check refuses the body unless steps, which only the interpreter will run, are in the subset. They then change nothing that compiled code reads.
func (c *Compiler) Check(steps func()) {
	forget, wasChecking := c.markArrivals(), c.checking
	c.checking = true
	c.aside(new([]ir.Stmt), steps)
	c.checking = wasChecking
	forget()
}

// markArrivals returns what forgets the jumps to open labels from now on.
func (c *Compiler) markArrivals() (forget func()) {
	counts := make([]int, len(c.open))
	for i, label := range c.open {
		counts[i] = len(label.arrivals)
	}
	return func() {
		for i, label := range c.open {
			label.arrivals = label.arrivals[:counts[i]]
		}
	}
}

// Try runs body. If Parsed fails within it, that goes to handler, or declines if handler is nil.
func (c *Compiler) Try(handler *Label, body func()) {
	defer func(outer *Label) { c.handler = outer }(c.handler)
	c.handler = handler
	body()
}

// Parsed returns a number, which is Null if its text was none. That is the one exception that is common enough to compile.
func (c *Compiler) Parsed(number *Value) *Value {
	if c.handler == nil {
		c.Guard(c.Is(number, ^Null))
	} else {
		c.JumpIf(c.Is(number, Null), c.handler, NoValue)
	}
	return number.Present()
}
