package ast

// Query is a body with the clauses that apply to its result.
type Query struct {
	Place
	With      []CTE
	Recursive bool // WITH RECURSIVE
	Body      QueryBody
	OrderBy   []OrderItem
	Limit     Expr // LIMIT or FETCH FIRST; nil for LIMIT ALL
	WithTies  bool // FETCH FIRST ... WITH TIES
	Offset    Expr
}

// CTE is one named query of a WITH clause.
type CTE struct {
	Place
	Name    string
	Columns []Ident
	Query   *Query
}

// OrderItem is one sort key.
type OrderItem struct {
	Place
	Expr Expr
	Desc bool
	// NullsFirst has the default applied: unless stated, it equals Desc.
	NullsFirst bool
}

// QueryBody is a *Select, *Values or *SetOp. It is a *Query only where a WITH
// clause is followed by a parenthesised query that has one too.
type QueryBody interface {
	Node
	queryBody()
}

// Select is one SELECT block. TABLE t is SELECT * FROM t.
type Select struct {
	Place
	Distinct   bool   // DISTINCT, with or without ON
	DistinctOn []Expr // DISTINCT ON (...)
	Items      []SelectItem
	From       TableExpr // a comma is a CrossJoin
	Where      Expr
	GroupBy    []Expr // an item may be a *GroupingSet
	Having     Expr
	Windows    []*Window
	Qualify    Expr
}

// SelectItem is one entry of a select list. Expr may be a *Star.
type SelectItem struct {
	Place
	Expr  Expr
	Alias string
}

// Values is VALUES (...), (...). The rows have the same length.
type Values struct {
	Place
	Rows [][]Expr
}

// SetOp combines two queries.
type SetOp struct {
	Place
	Op          string // "UNION", "INTERSECT" or "EXCEPT"
	All         bool
	Left, Right *Query
}

func (*Query) queryBody()  {}
func (*Select) queryBody() {}
func (*Values) queryBody() {}
func (*SetOp) queryBody()  {}

// TableExpr is an item of a FROM clause.
type TableExpr interface {
	Node
	tableExpr()
}

// Alias renames a FROM item and, optionally, its first columns. Name is empty
// when there is no alias.
type Alias struct {
	Place
	Name    string
	Columns []Ident
}

// TableRef names a relation.
type TableRef struct {
	Place
	Name  ObjectName
	AsOf  Expr // FOR SYSTEM_TIME AS OF
	Alias Alias
}

// FileRef is FROM 'path' [WITH (options)].
type FileRef struct {
	Place
	Path    string
	Options []Option
	Alias   Alias
}

// DerivedTable is a parenthesised query in FROM.
type DerivedTable struct {
	Place
	Lateral bool
	Query   *Query
	AsOf    Expr // FOR SYSTEM_TIME AS OF
	Alias   Alias
}

// TableFunction is a call in FROM, such as generate_series(1, 3). It may always
// refer to earlier items, so LATERAL adds nothing to it.
type TableFunction struct {
	Place
	Name           ObjectName
	Args           []Expr
	ArgNames       []string // as in Call
	WithOrdinality bool
	Alias          Alias
}

// TimeWindow is TUMBLE, HOP, SESSION or CUMULATE, in any of their spellings.
type TimeWindow struct {
	Place
	Kind  string    // "tumble", "hop", "session" or "cumulate"
	Input TableExpr // a *TableRef, *FileRef or *DerivedTable
	Time  *ColumnRef
	Args  []Expr // the arguments after the time column, then the keys of PARTITION BY
	Alias Alias
}

// JoinKind tells which unmatched rows a join keeps.
type JoinKind uint8

// The kinds of Join.
const (
	CrossJoin JoinKind = iota
	InnerJoin
	LeftJoin
	RightJoin
	FullJoin
	LeftSemiJoin // the left rows that have a match
	LeftAntiJoin // the left rows that have none
	RightSemiJoin
	RightAntiJoin
)

// Join combines two FROM items. Unless it is a CrossJoin, it has exactly one of
// Natural, On and Using.
type Join struct {
	Place
	Kind        JoinKind
	Left, Right TableExpr
	Natural     bool
	On          Expr
	Using       []Ident
	AsOf        bool  // ASOF, on an InnerJoin or a LeftJoin
	Alias       Alias // (a JOIN b) AS j
}

func (*TableRef) tableExpr()      {}
func (*FileRef) tableExpr()       {}
func (*DerivedTable) tableExpr()  {}
func (*TableFunction) tableExpr() {}
func (*TimeWindow) tableExpr()    {}
func (*Join) tableExpr()          {}
