package plpgsql

import "github.com/millrace-sql/millrace/sql/ast"

// statement is a pointer to one of the types of this file that can compile itself.
type statement interface{ compile(*compiler) }

type function struct {
	body *block
	// prefersColumns is #variable_conflict use_column.
	prefersColumns bool
}

type block struct {
	label        string
	declarations []declaration
	body         []statement
	handlers     []handler
	end          ast.Place
}

// declaration has one of typ, record, typeOf, rowOf and aliasFor.
type declaration struct {
	name                    ast.Ident
	typ                     *ast.TypeName
	record                  bool
	typeOf, rowOf, aliasFor *reference
	constant, notNull       bool
	value                   ast.Expr // or nil
}

// reference names a variable: name, label.name or $1.
type reference struct {
	ast.Place
	label, name string
}

type handler struct {
	// codes are SQLSTATEs, those of whole classes among them, or anyOther.
	codes []string
	body  []statement
}

type target struct {
	reference
	path []step
}

// step leads to an element, or if index is nil, to a field.
type step struct {
	index ast.Expr
	field string
}

type assignment struct {
	target target
	value  ast.Expr
}

// rows is a query within a statement.
type rows struct {
	query *ast.Query
	// executed says that it is the text of an EXECUTE, which sees no variables.
	executed bool
}

// query is SELECT ... INTO, or without targets, PERFORM.
type query struct {
	ast.Place
	rows
	targets []target
	strict  bool
}

// choice is IF or CASE.
type choice struct {
	ast.Place
	operand   ast.Expr // of a simple CASE, whose conditions read it as the temporary
	arms      []arm
	otherwise []statement
	mustMatch bool
}

type arm struct {
	condition ast.Expr
	body      []statement
}

// loop is what all loops have.
type loop struct {
	ast.Place
	label string
	body  []statement
}

type whileLoop struct {
	loop
	condition ast.Expr // nil for LOOP
}

type forLoop struct {
	loop
	name           ast.Ident
	from, to, step ast.Expr // step may be nil
	reverse        bool
}

type queryLoop struct {
	loop
	rows
	targets []target
}

type foreachLoop struct {
	loop
	targets []target
	slice   int
	array   ast.Expr
}

// jump is EXIT or CONTINUE.
type jump struct {
	ast.Place
	continues bool
	label     ast.Ident
	condition ast.Expr // or nil
}

// returning has no value in a function that returns a set or VOID, or has OUT parameters.
type returning struct{ value ast.Expr }

type returnNext struct {
	ast.Place
	value ast.Expr // or nil
}

type returnQuery struct {
	ast.Place
	rows
}

type diagnostics struct {
	ast.Place
	stacked bool
	items   []diagnostic
}

type diagnostic struct {
	target target
	name   string
}

type raise struct {
	ast.Place
	level string
	// format has the pieces of the message: constant text, and values.
	format []ast.Expr
	// options are by their names in raiseOptions.
	options map[string]ast.Expr
}

type reraise struct{ ast.Place }

type assertion struct {
	ast.Place
	condition ast.Expr
	message   ast.Expr // or nil
}

// temporaryName is of a value that the compiler holds. No identifier is empty, so no body can name it.
const temporaryName = ""

func temporaryAt(at ast.Place) ast.Expr {
	return &ast.ColumnRef{Place: at, Parts: []string{temporaryName}}
}
