package ast

import "github.com/millrace-sql/millrace/sql/types"

// Statement is one whole statement.
type Statement interface {
	Node
	// Info returns what every statement has.
	Info() *StatementInfo
}

// StatementInfo is embedded in every statement.
type StatementInfo struct {
	Place
	Text   string // from its first token to its last, without the semicolon
	Params int    // the highest parameter number in it
}

// Info implements Statement.
func (s *StatementInfo) Info() *StatementInfo { return s }

// Emit tells when a query gives its rows.
type Emit uint8

// The forms of the EMIT clause.
const (
	EmitOnce          Emit = iota // no clause: the answer over the data there is now
	EmitChanges                   // EMIT CHANGES
	EmitOnWindowClose             // EMIT ON WINDOW CLOSE
)

// QueryStatement runs a query. A LIMIT on either side of EMIT is the Query's.
type QueryStatement struct {
	StatementInfo
	Query *Query
	Emit  Emit
}

// Explain is EXPLAIN [ANALYZE].
type Explain struct {
	StatementInfo
	Analyze bool
	// NoTiming is the option TIMING OFF.
	NoTiming bool
	// One of the rest is set.
	Query       *QueryStatement
	Sink        *CreateSink
	Maintenance *CreateMaintenance
	// Write is an INSERT, an UPDATE or a DELETE.
	Write Statement
	// Job is one that exists. Its Kind is empty if any will do.
	Job *AlterTarget
	// Running is the ID of a job, or of a statement that runs.
	Running *Literal
}

// Option is one name = value of a WITH list. Its names are distinct.
type Option struct {
	Place
	Name  string
	Value Literal // a bare word is a StringLiteral
	// IsSecret says that Value is the name in SECRET name.
	IsSecret bool
}

// CreateSource declares an outside stream.
type CreateSource struct {
	StatementInfo
	IfNotExists bool
	Name        ObjectName
	Columns     []ColumnDef // empty when they are to be inferred
	Included    []ColumnDef // those of INCLUDE clauses
	Watermark   *Watermark
	PrimaryKey  []Ident
	Options     []Option
}

// CreateTable declares stored rows, by their Columns or by a Query.
type CreateTable struct {
	StatementInfo
	IfNotExists  bool
	Name         ObjectName
	Columns      []ColumnDef
	Watermark    *Watermark
	PrimaryKey   []Ident
	AppendOnly   bool
	Query        *Query  // CREATE TABLE AS
	QueryColumns []Ident // new names for the first columns of Query
	Options      []Option
}

// ColumnDef declares a column.
type ColumnDef struct {
	Place
	Name         string
	Type         *TypeName // a computed column may have none
	NotNull      bool
	Default      Expr
	DefaultText  string
	Computed     Expr // AS expr, or GENERATED ALWAYS AS (expr)
	ComputedText string
	// Inferred takes the place of Type in a column that no statement has declared.
	Inferred *types.Type
	Include  *Include // set for a column of metadata, which may have no Type
}

// Include names the metadata in a column of a source.
type Include struct {
	Place
	Kind string
	// Header is the name in INCLUDE header 'name'.
	Header string
}

// Watermark is WATERMARK FOR Column AS Expr.
type Watermark struct {
	Place
	Column Ident
	Expr   Expr
}

// CreateView names a query.
type CreateView struct {
	StatementInfo
	OrReplace, IfNotExists bool
	Name                   ObjectName
	Columns                []Ident
	Query                  *Query
}

// CreateMaterializedView starts a job that keeps a query's result current.
type CreateMaterializedView struct {
	StatementInfo
	IfNotExists bool
	Name        ObjectName
	Columns     []Ident
	Query       *Query
	Emit        Emit
	Options     []Option
}

// Volatility is what a function promises about its result.
type Volatility uint8

// The volatilities, as in PostgreSQL.
const (
	Volatile Volatility = iota
	Stable
	Immutable
)

// CreateFunction defines a function or an aggregate.
type CreateFunction struct {
	StatementInfo
	OrReplace    bool // OR REPLACE, or OR ALTER
	IfNotExists  bool
	Name         ObjectName
	Args         []FunctionArg
	Returns      *TypeName     // nil for RETURNS TABLE
	ReturnsSet   bool          // SETOF or TABLE
	ReturnsTable []StructField // the columns of RETURNS TABLE
	// StatedResult, unless it is nil, is a RETURNS that must agree with the type of the one OUT parameter.
	StatedResult *TypeName
	Aggregate    bool // CREATE AGGREGATE
	// Language is in lower case. Unless stated, it is "sql" for a ReturnBody
	// and "plpgsql" for a BlockBody.
	Language   Ident
	Volatility Volatility
	Strict     bool
	Body       FunctionBody
	Options    []Option
}

// FunctionArg declares an argument.
type FunctionArg struct {
	Place
	Name        string // may be empty
	Type        *TypeName
	Default     Expr
	DefaultText string
}

// BodyKind tells how a function's body was given.
type BodyKind uint8

// The kinds of FunctionBody, with the Text that each has.
const (
	QuotedBody BodyKind = iota // AS $$...$$ or AS '...': the string's value
	ReturnBody                 // RETURN expr: the expression, without RETURN
	BlockBody                  // AS BEGIN ... END: from BEGIN to END
	FileBody                   // USING FILE: the path
	Base64Body                 // USING BASE64: the encoded text
)

// FunctionBody is the code of a function. Pos is that of the first byte of
// Text. An offset into Text may be added to it: the sum is exact unless the
// body was quoted with escapes, after each of which it falls a little short.
type FunctionBody struct {
	Place
	// Atomic says that it stood between BEGIN ATOMIC and END.
	Atomic bool
	Kind   BodyKind
	Text   string
	Expr   Expr // of a ReturnBody
}

// ObjectKind is a kind of catalog entry, spelled as in SQL.
type ObjectKind string

// The kinds of catalog entry.
const (
	FunctionObject         ObjectKind = "FUNCTION"
	AggregateObject        ObjectKind = "AGGREGATE"
	RoutineObject          ObjectKind = "ROUTINE" // either of those, in a DROP or an ALTER
	SourceObject           ObjectKind = "SOURCE"
	ViewObject             ObjectKind = "VIEW"
	TableObject            ObjectKind = "TABLE"
	MaterializedViewObject ObjectKind = "MATERIALIZED VIEW"
	SinkObject             ObjectKind = "SINK"
	MaintenanceObject      ObjectKind = "MAINTENANCE"
)

// IsRoutine reports whether entries of the kind are told apart by their argument types.
func (k ObjectKind) IsRoutine() bool {
	return k == FunctionObject || k == AggregateObject || k == RoutineObject
}

// Drop removes catalog entries of one kind.
type Drop struct {
	StatementInfo
	Kind              ObjectKind
	IfExists, Cascade bool
	Targets           []DropTarget
}

// DropTarget is one object of a Drop.
type DropTarget struct {
	Place
	Name    ObjectName
	HasArgs bool // a function's argument list was given, though it may be empty
	Args    []*TypeName
}

// Show is SHOW name: "functions", "sources", "tables", "views",
// "materialized views", "queries" or a setting. SHOW TIME ZONE has the name "timezone".
type Show struct {
	StatementInfo
	Name Ident // in lower case
}

// ShowCreate shows the statement that defines an object.
type ShowCreate struct {
	StatementInfo
	Kind ObjectKind
	Name ObjectName
}

// Describe lists the columns of a relation or, if Query is set, of that.
type Describe struct {
	StatementInfo
	Name  ObjectName
	Query *Query
}

// Do runs a PL/pgSQL block.
type Do struct {
	StatementInfo
	Body FunctionBody
}

// Terminate stops a live query.
type Terminate struct {
	StatementInfo
	ID Literal // an integer or a string; a bare word is a string
}

// Set changes a setting. SET TIME ZONE has the name "timezone".
type Set struct {
	StatementInfo
	Name Ident // in lower case
	// Value is nil for DEFAULT. A bare word is a string, and so is a list,
	// joined by ", ".
	Value *Literal
	// Local says that the value lasts until the transaction ends.
	Local bool
}

// Flush waits for every running job to take in and publish its input.
type Flush struct {
	StatementInfo
}
