// Package ir is the one typed intermediate form that compiled functions go
// through, its translation to WebAssembly, and the host side of the result.
//
// A front end builds a Func: statements that assign nullable SQL values to
// locals, inside structured control flow. Emit makes a module that runs those
// statements for every row of a batch, and Load makes a guest.Program of the
// module's bytes.
//
// The module decides no edge case itself. Every Call names a host function that
// defines it. Where the Call also has an Op, instructions compute the ordinary
// cases, and hand the rest, such as an overflow or a NaN, to the host function.
package ir

import (
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// TableResult is the type of the Result of a table function, which is not used.
var TableResult = types.Boolean

// Func is a scalar function, or a table function that calls YieldFunc for each row.
type Func struct {
	// Params hold the arguments when Body starts.
	Params []*Local
	// Result holds the result when Body ends.
	Result *Local
	Body   []Stmt
	// Routines is the module that defines what a Routine calls.
	Routines *wasm.Module
}

// Value is a *Local or a *Const.
type Value interface{ Type() types.Type }

// Local is a variable. It may be assigned any number of times, and must be
// assigned before it is read. It keeps nothing from one row to the next.
type Local struct{ Typ types.Type }

// Const is a value known at compile time.
type Const struct {
	Typ   types.Type
	Datum types.Datum
}

// Type implements Value.
func (l *Local) Type() types.Type { return l.Typ }

// Type implements Value.
func (c *Const) Type() types.Type { return c.Typ }

// Stmt is a pointer to one of the statement types of this package.
type Stmt interface {
	// operands returns the values that the statement itself reads or assigns.
	operands() []Value
}

// Assign copies Src, which has the layout of Dst.
type Assign struct {
	Dst *Local
	Src Value
}

// Call assigns the result of a host function.
type Call struct {
	Dst    *Local
	Callee Callee
	Args   []Value
	// Op, if set, promises that Callee is that operation, and gives NULL
	// exactly when an argument is NULL.
	Op Op
	// Line is the line of the body that a failure reports, or 0.
	Line int

	// inner, if set, takes the leading Args, and gives Callee its first argument.
	inner *Call
	// handler is the innermost Block around the call that Catches, or nil.
	handler *Block
}

// Callee names a host function.
type Callee struct {
	// Name is the ID of a built-in, or the name of a user function or of one in the Library.
	Name          string
	User, Library bool
}

// Op is an operation that has instructions for some types of arguments.
type Op uint8

// The operations. Divide and Remainder of integers truncate. Convert rounds a
// float to the nearest value, and a tie to the even one.
const (
	Add Op = iota + 1
	Subtract
	Multiply
	Divide
	Remainder
	Negate
	BitAnd
	BitOr
	BitXor
	Advance // Add of integers that is known not to overflow. It needs no Callee.
	Convert
	FloorDivide
	FloorRemainder // It has the sign of the divisor.
	Exact          // Its integer, which the host gets if it may be beyond ±MaxExact.

	// These need no Callee.

	Scale      // Multiply of integers that is known not to overflow.
	ShiftLeft  // By 0 to 63. Bits that leave are lost.
	ShiftRight // By 0 to 63, with the sign.
	Wrap32     // The low half of an integer, with its sign.
	Floor
	Ceiling
	Truncate
	Absolute
	SquareRoot
	Routine // The function of doubles in Func.Routines that the Callee names.
	Length  // In bytes.
	ByteAt  // At an offset within the bytes.
	Slice   // From one offset within the bytes up to another.
	IsASCII

	Equal
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
)

// Member assigns whether Arg is one of Sorted, or NULL if Arg is NULL.
type Member struct {
	Dst *Local
	Arg Value
	// Sorted holds at least one value and no NULL, in the order of Less.
	Sorted []types.Datum
	// Less and Equal are those operations on two values of Arg's type.
	Less, Equal Callee
}

// Test is a question about a value whose answer is never NULL.
type Test uint8

// The tests. IsTrue and IsFalse take a boolean.
const (
	IsTrue Test = iota
	IsFalse
	IsNull
	IsNotNull
)

// If runs Then when Arg passes Test.
type If struct {
	Arg  Value
	Test Test
	Then []Stmt
}

// Block runs Body, until its end or a Break.
type Block struct {
	Body []Stmt
	// Catches makes a Call inside leave the block when it fails and the Library
	// catches the failure. The Dst of that Call is then unassigned.
	Catches bool
	// Exposed keeps the blocks around this one from catching what fails inside it.
	Exposed bool
}

// Loop runs Body again and again, until a Break.
type Loop struct {
	Body []Stmt
	// Carried lists the locals whose values, if Body assigns them, are read in a later
	// round or after the loop. The memory of all else that a round computes is reused.
	Carried []*Local
	// Line is the line of the body that a limit reports, or 0.
	Line int
}

// Break leaves a Block that encloses it.
type Break struct{ Block *Block }

func (s *Assign) operands() []Value { return []Value{s.Dst, s.Src} }
func (s *Call) operands() []Value   { return append([]Value{s.Dst}, s.Args...) }
func (s *Member) operands() []Value { return []Value{s.Dst, s.Arg} }
func (s *If) operands() []Value     { return []Value{s.Arg} }
func (s *Loop) operands() (list []Value) {
	for _, local := range s.Carried {
		list = append(list, local)
	}
	return list
}

func (*Block) operands() []Value { return nil }
func (*Break) operands() []Value { return nil }
