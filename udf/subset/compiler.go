// Package subset compiles those bodies of Python and JavaScript whose types follow from their arguments'.
//
// A front end walks a body as an interpreter would, but on Values, of which a Compiler knows the kinds and
// sometimes the content. What is constant is computed at once, as all of a module's top level is. The rest
// becomes statements of package ir, with every call of a helper written out in place. Numbers and the
// characters of ASCII strings take instructions. All else is a Func on the host, where containers live too.
//
// Compiled code has no effect but its result, and raises nothing. Where it cannot be sure of what the interpreter
// would do, be that an exception, an integer past 64 bits or a rare character, it declines the row. So the interpreter
// defines every edge case, and whatever the compiler only guesses, such as what a list holds, costs time when it is wrong.
//
// There are up to three tiers, each of which gets the rows that the one before has declined: code that speculates
// that strings are ASCII and JavaScript's integers stay so, code that does not, and the interpreter.
package subset

import (
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset/pattern"
)

const (
	// MaxBodyBytes is the longest body that is worth a try.
	MaxBodyBytes = 1 << 20
	// maxSteps bounds the work of all passes over a body, and maxStatements the code of one.
	maxSteps      = 1_000_000
	maxStatements = 20_000
	maxNesting    = 400
	// A step is a node of a body, or about as much other work.
	bytesForStep, variablesForStep = 64, 16
)

// Dialect is what sets a language apart.
type Dialect struct {
	// Library has the operators and built-ins, among them those that this package names.
	Library Library
	// OneNumber says that an Int is only a way to hold a Float, so it lies within ±ir.MaxExact.
	OneNumber bool
	// UTF16 says that lengths and offsets count units of it. Otherwise they count characters.
	UTF16 bool
	// Key returns an item in the form in which equal ones are identical, or Declined.
	Key func(h *Heap, it Item) Item
}

// The operations that every Library has. Those from ToBoolean on convert a result that is not Absent.
const (
	Truth     = "a condition"
	ToBoolean = "a boolean result"
	ToInteger = "an integer result"
	ToFloat   = "a float result"
	ToText    = "a text result"
)

// Body is a parsed function.
type Body struct {
	Dialect *Dialect
	// Define runs the top level, and returns a Callable. It is called for each pass.
	Define func(c *Compiler) *Value
}

// Compiler holds the state of one translation. Its methods end the current path, or the whole
// translation, by a panic that stays within this package, so a front end reads as an interpreter does.
type Compiler struct {
	*Dialect
	// Speculates is set for the first tier.
	Speculates bool

	// What a pass learns for the next. One that relied on something that it then found wrong is stale.
	assumesASCII bool
	sites        map[site]*contents
	patterns     map[patternKey]*pattern.Pattern
	soleGroups   map[patternSite]*soleGroup
	stale        bool
	steps        int

	pass
}

type pass struct {
	heap  *Heap
	calls []*hostCall
	code  *[]ir.Stmt
	env   []binding
	open  []*Label
	// acted has the nodes that were translated as far as an assignment or a change to a container.
	acted  map[any]bool
	audits []func()
	// standIns has the text of each match that is guessed to need no more.
	standIns map[ir.Value]*soleGroup
	// isUndecided says that the top level has come to a branch that only a row can take.
	isUndecided bool
	// lastDecline is the line on which a path last ended so.
	lastDecline int
	// handler is where Parsed goes with a text that is no number, or nil.
	handler *Label
	// declined is the block to leave in order to decline.
	declined       *ir.Block
	usesRoutines   bool
	listedPatterns bool
	statements     int

	node            any
	line, nesting   int
	loops, unrolled int
	// atTop is set for a module's top level, and checking for code that only the interpreter will run.
	atTop, checking bool
}

// translation is a body as code and its constants.
type translation struct {
	fn    *ir.Func
	calls []*hostCall
	heap  *Heap
}

// translate returns a *guest.Failure if the body is outside the subset.
func translate(def *guest.Definition, body Body, speculates bool) (*translation, *guest.Failure) {
	c := &Compiler{
		Dialect: body.Dialect, Speculates: speculates,
		sites: map[site]*contents{}, patterns: map[patternKey]*pattern.Pattern{}, soleGroups: map[patternSite]*soleGroup{},
	}
	for {
		assumed := c.assumesASCII
		c.stale, c.pass = false, pass{heap: newBuildingHeap(body.Dialect), declined: new(ir.Block), acted: map[any]bool{}, standIns: map[ir.Value]*soleGroup{}}
		fn, refusal := c.run(def, body)
		switch {
		case assumed != c.assumesASCII:
			clear(c.sites)
		case refusal != nil && (!c.stale || c.steps > maxSteps):
			return nil, refusal
		case !c.stale:
			return &translation{fn: fn, calls: c.calls, heap: c.heap}, nil
		}
	}
}

// Reader parses a body that its interpreter has accepted.
type Reader func() (Body, error)

// Obstacle returns what keeps a body from compiling, or nil.
func Obstacle(def *guest.Definition, read Reader) *guest.Failure {
	if refusal := Unfit(def); refusal != nil {
		return refusal
	}
	body, err := read()
	if err != nil {
		return obstacle(0, "the compiler cannot read the body")
	}
	_, refusal := translate(def, body, false)
	return refusal
}

// Unfit returns what keeps any body of a definition from compiling, or nil.
func Unfit(def *guest.Definition) *guest.Failure {
	switch {
	case def.Kind != expr.ScalarFunction:
		return obstacle(0, "only scalar functions are compiled")
	case def.Void:
		return obstacle(0, "it returns no value")
	case kindOf(def.Result) == 0:
		return obstacle(0, "it returns %s", def.Result)
	case len(def.Body) > MaxBodyBytes:
		return obstacle(0, "the body is longer than %d MB", MaxBodyBytes>>20)
	}
	return nil
}

func obstacle(line int, format string, args ...any) *guest.Failure {
	return &guest.Failure{Err: sqlerr.New(sqlerr.FeatureNotSupported, format, args...), Line: line}
}

// Refuse leaves the whole body to the interpreter. Plans show the reason, so it may have names from the body, but no constant.
func (c *Compiler) Refuse(format string, args ...any) *Value {
	panic(obstacle(c.line, format, args...))
}

func (c *Compiler) run(def *guest.Definition, body Body) (fn *ir.Func, refusal *guest.Failure) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case *guest.Failure:
			refusal = thrown
		default: // the interpreter can still run the body
			refusal = obstacle(c.line, "the compiler failed: %v", thrown)
		}
	}()
	fn = &ir.Func{Result: &ir.Local{Typ: def.Result}}
	done := &ir.Block{Catches: true}
	c.code = &c.declined.Body
	returns := c.follow(func() {
		c.atTop = true
		function := body.Define(c)
		c.atTop = false
		args := make([]*Value, len(def.Args))
		for i, arg := range def.Args {
			fn.Params = append(fn.Params, &ir.Local{Typ: arg.Type})
			args[i] = c.argument(fn.Params[i])
		}
		c.give(fn.Result, c.Call(function, args...))
		c.emit(&ir.Break{Block: done})
	})
	if !returns {
		c.line = c.lastDecline
		c.Refuse("every call would raise an exception or need the interpreter")
	}
	for i := 0; i < len(c.audits) && !c.Speculates; i++ {
		c.audits[i]()
	}
	done.Body = []ir.Stmt{c.declined, &ir.Call{Dst: &ir.Local{Typ: types.Boolean}, Callee: c.register(&hostCall{run: decline})}}
	fn.Body = []ir.Stmt{&ir.Assign{Dst: fn.Result, Src: &ir.Const{Typ: def.Result, Datum: types.Null}}, done}
	if ir.Prune(fn); c.usesRoutines {
		fn.Routines = mathsLibrary()
	}
	return fn, nil
}

func decline(*Heap, []Item) Item { return Declined }

// At says which node of a body is being translated, and on which line if that is not 0. The caller defers what it returns.
func (c *Compiler) At(node any, line int) (leave func()) {
	outerNode, outerLine := c.node, c.line
	if c.node = node; line != 0 {
		c.line = line
	}
	if c.Spend(1); c.nesting >= maxNesting {
		c.Refuse("it is nested too deeply")
	}
	c.nesting++
	return func() { c.node, c.line, c.nesting = outerNode, outerLine, c.nesting-1 }
}

// Spend counts work, and refuses a body that takes too much.
func (c *Compiler) Spend(steps int) {
	if c.steps += steps; c.steps > maxSteps {
		c.Refuse("it would take too long to compile")
	}
}

func (c *Compiler) emit(list ...ir.Stmt) {
	c.Spend(1)
	*c.code = append(*c.code, list...)
}

func (c *Compiler) emitCall(call *ir.Call) {
	if c.statements++; c.statements > maxStatements {
		c.Refuse("it is too large to compile")
	}
	c.emit(call)
}

// AtTop reports whether the current code is run once, by a module's top level.
func (c *Compiler) AtTop() bool { return c.atTop }

// InLoop reports whether the current code may run many times for a row.
func (c *Compiler) InLoop() bool { return c.loops > 0 }
