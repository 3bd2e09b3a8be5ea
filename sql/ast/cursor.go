package ast

// Declare opens a cursor.
type Declare struct {
	StatementInfo
	Name  string
	Query *QueryStatement
}

// Fetch reads a cursor's next rows or, as MOVE, skips them.
type Fetch struct {
	StatementInfo
	Name  string
	Count int64 // math.MaxInt64 for ALL
	Move  bool
}

// Close closes a cursor, or all of them if Name is empty.
type Close struct {
	StatementInfo
	Name string
}

// Prepare names a statement for Execute.
type Prepare struct {
	StatementInfo
	Name      string
	Types     []*TypeName // of the first parameters
	Statement Statement
}

// Execute runs a prepared statement.
type Execute struct {
	StatementInfo
	Name string
	Args []Expr
}
