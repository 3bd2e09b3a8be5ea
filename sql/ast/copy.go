package ast

// Copy moves rows between a table, or a query, and a file or the client.
type Copy struct {
	StatementInfo
	// Table and Columns are unset if a query was written.
	Table   ObjectName
	Columns []Ident
	// Query gives the rows of a COPY TO, also those of a table. It is nil for a COPY FROM.
	Query *QueryStatement
	// Path is nil for STDIN and STDOUT.
	Path    *Literal
	Options []CopyOption
	Where   Expr
}

// CopyOption is an option of a Copy. One that is written without a value has the value true.
type CopyOption struct {
	Option
	// Columns is the value, if that is a list. The Text of a * is "*".
	Columns []Ident
	// Assigned says that it is written as name = value, which PostgreSQL's options are not.
	Assigned bool
}

// ReadsClient reports whether c is a COPY FROM STDIN.
func (c *Copy) ReadsClient() bool { return c.Query == nil && c.Path == nil }

// WritesClient reports whether c is a COPY TO STDOUT.
func (c *Copy) WritesClient() bool { return c.Query != nil && c.Path == nil }
