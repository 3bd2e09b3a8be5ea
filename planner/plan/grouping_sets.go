package plan

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// Sets is the keys that differ from one grouping set to another.
type Sets struct {
	Output []*expr.Column
	// Values holds, for each set, an input column or a constant for each column of Output.
	Values [][]expr.Expr
}

// Sources returns the input columns that any set has.
func (s Sets) Sources() (columns []*expr.Column) {
	for i := range s.Output {
		if set := slices.IndexFunc(s.Values, func(row []expr.Expr) bool { return expr.Is[*expr.Column](row[i]) }); set >= 0 {
			columns = append(columns, s.Values[set][i].(*expr.Column))
		}
	}
	return columns
}

// GroupingSets is a logical node that aggregates once for each of its sets. Its Keys are those that all of them have.
type GroupingSets struct {
	Aggregate
	Sets
	Pos sqlerr.Pos
}

// Columns implements Node.
func (g *GroupingSets) Columns() []*expr.Column {
	return slices.Concat(g.Output, g.Aggregate.Columns())
}

// Reads implements ColumnReader.
func (g *GroupingSets) Reads() []*expr.Column { return append(g.Aggregate.Reads(), g.Sources()...) }

// Totals returns the Output of each empty set, which has a row even if the input has none.
func (g *GroupingSets) Totals() (rows [][]types.Datum) {
	for _, set := range g.Values {
		if len(g.Keys) > 0 || slices.ContainsFunc(set, expr.Is[*expr.Column]) {
			continue
		}
		row := make([]types.Datum, len(set))
		for i, value := range set {
			row[i] = value.(*expr.Const).Value
		}
		rows = append(rows, row)
	}
	return rows
}

// PartitionBy implements Partitioner. A total would need a row for each value that the input lacks.
func (g *GroupingSets) PartitionBy(columns []*expr.Column) {
	if len(g.Totals()) > 0 {
		panic(sqlerr.Unsupported(g.Pos, "the empty grouping set in a correlated subquery"))
	}
	g.Keys = slices.Concat(g.Keys, columns)
}

func (g *GroupingSets) String() string {
	return describeGrouping("Aggregate", slices.Concat(g.Keys, g.Output), g.Calls)
}

// Expand is a physical node that gives each row once for each grouping set, with that set's keys.
type Expand struct {
	Unary
	Sets
}

// Columns implements Node.
func (e *Expand) Columns() []*expr.Column { return slices.Concat(e.Input.Columns(), e.Output) }

// Reads implements ColumnReader.
func (e *Expand) Reads() []*expr.Column { return e.Sources() }

func (e *Expand) String() string { return fmt.Sprintf("Expand into %d grouping sets", len(e.Values)) }
