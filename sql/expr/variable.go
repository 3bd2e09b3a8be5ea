package expr

// Variable is a name by which the expressions of a procedural body read a column.
type Variable struct {
	// Block is the label that qualifies Name, or empty.
	Block, Name string
	Column      *Column
	// Hidden says that an inner variable has the same name, so only Block.Name finds this one.
	Hidden bool
	// Yields says that a query's column of the same name is taken in its place. Otherwise the name is ambiguous.
	Yields bool
}
