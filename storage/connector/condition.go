package connector

import "github.com/millrace-sql/millrace/sql/types"

// Skipper is a Source that knows enough of the parts of its input to leave some of them unread.
type Skipper interface {
	// Skip returns a source that may leave out the rows that do not meet a condition. Text is that as SQL, for Describe.
	Skip(unless Condition, text string) Source
}

// Condition is what a query's filter implies of a source's declared columns. The zero Condition holds for every row.
type Condition struct {
	Op Operator
	// Terms are those of And and Or.
	Terms []Condition
	// Column is an index of the declared columns. Values have its type, or BIGINT for any integer, and are not NULL.
	Column int
	Values []types.Datum
}

// Operator is spelled as in SQL, and compares as it does.
type Operator string

// The operators. In has any number of values, the tests for NULL have none, and the other tests one.
const (
	And            Operator = "AND"
	Or             Operator = "OR"
	Equal          Operator = "="
	NotEqual       Operator = "<>"
	Less           Operator = "<"
	LessOrEqual    Operator = "<="
	Greater        Operator = ">"
	GreaterOrEqual Operator = ">="
	In             Operator = "IN"
	StartsWith     Operator = "^@"
	IsNull         Operator = "IS NULL"
	IsNotNull      Operator = "IS NOT NULL"
)
