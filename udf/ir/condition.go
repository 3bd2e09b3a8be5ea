package ir

import "github.com/millrace-sql/millrace/udf/wasm"

// condition is a boolean that is never NULL, and is computed anew where it is used,
// so that the runtime can join each comparison with its branch.
type condition struct {
	// op compares x and y, of which neither is NaN. Where it is BitAnd or BitOr, it joins left and right.
	op          Op
	x, y        Value
	left, right *condition
	size        int
	// testsBits says that y is zero, and that x fits 32 bits.
	testsBits bool
}

// The constant conditions.
var always, never = new(condition), new(condition)

var opposites = map[Op]Op{
	Equal: NotEqual, NotEqual: Equal, Less: GreaterOrEqual, GreaterOrEqual: Less, Greater: LessOrEqual, LessOrEqual: Greater,
	BitAnd: BitOr, BitOr: BitAnd,
}

func (c *condition) not() *condition {
	switch {
	case c == always:
		return never
	case c == never:
		return always
	case c.left == nil:
		return &condition{op: opposites[c.op], x: c.x, y: c.y, size: 1, testsBits: c.testsBits}
	}
	return &condition{op: opposites[c.op], left: c.left.not(), right: c.right.not(), size: c.size}
}

func (c *condition) and(other *condition) *condition { return c.join(BitAnd, other, always, never) }

func (c *condition) or(other *condition) *condition { return c.join(BitOr, other, never, always) }

func (c *condition) join(op Op, other, neutral, decisive *condition) *condition {
	switch {
	case c == decisive || other == neutral:
		return c
	case other == decisive || c == neutral:
		return other
	case other.equal(c.not()):
		return decisive
	case other.op == opposites[op] && other.left.equal(c.not()):
		// As in a OR (NOT a AND b), which is how one branch after another reads.
		return c.join(op, other.right, neutral, decisive)
	}
	return &condition{op: op, left: c, right: other, size: c.size + other.size}
}

func (c *condition) equal(other *condition) bool {
	return c.op == other.op && sameValue(c.x, other.x) && sameValue(c.y, other.y) && (c.left == nil || c.left.equal(other.left) && c.right.equal(other.right))
}

// choose returns yes where c holds, and otherwise no.
func (c *condition) choose(yes, no *condition) *condition {
	switch {
	case yes == always:
		return c.or(no)
	case yes == never:
		return c.not().and(no)
	case no == always:
		return c.not().or(yes)
	}
	return c.and(yes).or(c.not().and(no))
}

func (f *function) pushCondition(c *condition) {
	switch {
	case c == always:
		f.I32(1)
	case c == never:
		f.I32(0)
	case c.left != nil:
		f.pushCondition(c.left)
		f.pushCondition(c.right)
		if c.op == BitAnd {
			f.Op(wasm.I32And)
		} else {
			f.Op(wasm.I32Or)
		}
	case c.x.Type().IsFloat():
		f.push(c.x, low)
		f.push(c.y, low).Op(opcodes[c.op].float)
	default:
		f.push(c.x, low)
		f.push(c.y, low).Op(opcodes[c.op].integer)
	}
}

func (f *function) jumpWhen(c *condition, to label) {
	if c == never {
		return
	} else if c.op == BitOr {
		f.jumpWhen(c.left, to)
		f.jumpWhen(c.right, to)
		return
	}
	f.pushCondition(c)
	f.jumpIf(to)
}

// choose puts the low word of yes on the stack if c holds, and otherwise that of no.
func (f *function) choose(c *condition, yes, no Value) {
	if c.testsBits && c.op == Equal {
		yes, no = no, yes
	}
	f.push(yes, low)
	if f.push(no, low); c.testsBits {
		f.push(c.x, low).Op(wasm.I32WrapI64)
	} else {
		f.pushCondition(c)
	}
	f.Op(wasm.Select)
}

// landings are blocks that only go on to a label, one for each jumpIf to that.
type landings struct {
	before label
	used   label
}

// landApart gives each jumpIf of write to the label, which is the innermost, a landing of its own.
// The runtime joins a comparison with its branch only if nothing else branches to the same place.
func (f *function) landApart(to label, write func()) {
	start := len(f.Code)
	f.landings = landings{before: to}
	write() // only to count them
	count := f.landings.used
	f.Code, f.landings.used = f.Code[:start], 0
	for range count {
		f.Begin(wasm.Block, wasm.Void)
		f.depth++
	}
	write()
	for f.landings = (landings{}); f.depth > to; f.jump(to) {
		f.Op(wasm.End)
		f.depth--
	}
}
