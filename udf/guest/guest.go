// Package guest is the contract between the function registry and the languages
// that functions are written in. A language is one package that implements Language.
//
// A definition is compiled once into an artifact, which is stored. A process
// loads an artifact into a Program, and each query makes its own Instances of that.
package guest

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/grant"
)

// Definition is what a language needs to know of a CREATE FUNCTION.
type Definition struct {
	Name   string
	Args   []types.Field // a name may be empty
	Kind   expr.FunctionKind
	Result types.Type
	// Columns are those of RETURNS TABLE. See Outputs.
	Columns []types.Field
	// Void says that the body gives no value. Result is then TEXT, and empty.
	Void bool
	// Handler names the function that a module defines, where that differs from Name.
	Handler string
	Body    string
	// BodyPos is where Body starts in the user's text. It is set only for Compile.
	BodyPos sqlerr.Pos
	Limits  Limits
	// Grants is what its instances may reach. Package abi applies it.
	Grants *grant.Grants
	// Attached is what Attacher.Attach gave, or the body of a Binary language. It is set only for Compile.
	Attached []byte
	// Translate lets a Hybrid language compile the body. For Load, it is set only if that had no Obstacle.
	Translate bool
	// Pack is the interpreter of a Packed language: the one that the definition was compiled with.
	Pack Pack
}

// Limits bound one instance.
type Limits struct {
	// Timeout is for one row, and for a module's top level.
	Timeout     time.Duration
	MemoryBytes uint64
}

// Binder resolves the SQL in a function's body against the catalog.
type Binder interface {
	// BindBody returns the body of a LANGUAGE sql function as one expression of
	// the result type, in which column i is argument i. That of a table function is a
	// subplan.Query. It returns nil for a body that is planned into each query instead.
	BindBody(def *Definition) (expr.Expr, error)
}

// Language compiles and loads the functions of one LANGUAGE. It is safe for concurrent use.
type Language interface {
	// Execution is "compiled" or "interpreted".
	Execution() string
	// Compile validates a definition and returns its artifact. Equal definitions give equal bytes.
	Compile(ctx context.Context, def *Definition, binder Binder) ([]byte, error)
	// Load prepares an artifact of def for running.
	Load(ctx context.Context, def *Definition, artifact []byte) (Program, error)
}

// Hybrid is an interpreted Language that compiles the bodies which it can.
type Hybrid interface {
	// Obstacle returns what keeps a definition, which has compiled to artifact, in the interpreter. That is nil if nothing does.
	Obstacle(def *Definition, artifact []byte) *Failure
}

// Program is an artifact as machine code. It is safe for concurrent use.
type Program interface {
	// Instantiate returns an instance with memory of its own.
	Instantiate(ctx context.Context, host Host) (Instance, error)
	// Close is called after every instance is closed.
	Close() error
}

// Host is what an instance can reach outside of itself.
type Host struct {
	// Env is for the built-in functions that the instance imports.
	Env *builtin.Env
	// Link returns the pinned revision of another user function, with its own
	// limits, NULL handling and error reports. The host closes what it opens for it.
	Link func(callee expr.Signature) (builtin.RowFunc, error)
	// LinkTable is Link for a table function, for one generator, which needs no Prepare.
	LinkTable func(callee expr.Signature) (*tablefunc.Func, error)
	// Log receives each line that the instance prints.
	Log func(line string)
	// Redo, if set, counts rows that a Hybrid language's compiled code leaves to its interpreter.
	Redo func(rows int)
}

// Instance is a running copy of a function. It belongs to one goroutine.
type Instance interface {
	// Call runs the function on n rows, in order, in one call into the module. No
	// argument is a constant.
	//
	// When a row fails, Call stops there. It returns the results of the rows before
	// it, and a *vector.RowError that wraps a *Failure. The instance stays usable:
	// after a trap it starts again from a clean state. Any other error, such as
	// ctx ending, comes without results.
	Call(ctx context.Context, args []*vector.Vector, n int) (*vector.Vector, error)
	// MemoryBytes returns the size of the instance's memory.
	MemoryBytes() uint64
	Close() error
}

// Failure is why a function failed on one row. The caller adds the function's
// name, its revision and the arguments.
type Failure struct {
	Err *sqlerr.Error
	// Line is the line of the body, counted from 1, or 0 if it is not known.
	Line int
}

func (f *Failure) Error() string { return f.Err.Message }

func (f *Failure) Unwrap() error { return f.Err }
