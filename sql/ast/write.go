package ast

// Insert adds rows to a table.
type Insert struct {
	StatementInfo
	Table      ObjectName
	Alias      string
	Columns    []Ident
	Query      *Query // nil for DEFAULT VALUES
	OnConflict *OnConflict
	Returning  []SelectItem
}

// OnConflict tells what an Insert does with a row whose key is taken.
type OnConflict struct {
	Place
	Columns []Ident
	Set     []SetClause // empty for DO NOTHING
	Where   Expr
}

// SetClause assigns to one column. SET (a, b) = (x, y) is two of them.
type SetClause struct {
	Column Ident
	Value  Expr
}

// Update changes rows of a table.
type Update struct {
	StatementInfo
	Table     ObjectName
	Alias     string
	Set       []SetClause
	From      TableExpr
	Where     Expr
	Returning []SelectItem
}

// Delete removes rows from a table.
type Delete struct {
	StatementInfo
	Table     ObjectName
	Alias     string
	Using     TableExpr
	Where     Expr
	Returning []SelectItem
	Truncate  bool // it was written as TRUNCATE
}
