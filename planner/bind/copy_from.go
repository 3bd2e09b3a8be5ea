package bind

import (
	"errors"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/pipe"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/debezium"
)

// copyFrom binds a COPY FROM as an insert of what a source gives. For STDIN, that reads the binder's standard input.
func (t *target) copyFrom(s *ast.Copy) {
	columns := storedIndexes(s.Columns, t.Table)
	for i := range t.Table.Columns {
		if s.Columns == nil && !t.generated[i] {
			columns = append(columns, i)
		}
	}
	row, scan := slices.Clone(t.defaults), &plan.Scan{Name: t.Table.Name, NotNull: expr.ColumnSet{}}
	for i, index := range columns {
		field := t.Table.Columns[index]
		if t.generated[index] {
			panic(errorAt(s.Columns[i], sqlerr.InvalidColumnReference, "column %q is a generated column", field.Name).
				WithDetail("Generated columns cannot be used in COPY."))
		}
		column, value := t.copiedColumn(s, i, field)
		row[index], t.Copied, scan.Decoded = value, append(t.Copied, field), append(scan.Decoded, plan.DecodedColumn{Column: column, Index: i})
	}
	c, rows := newCopyOptions(s), plan.Node(scan)
	if namesEvents(c.list) {
		rows = t.copiedByKey(s, scan, columns)
	}
	if t.Batches != nil {
		scan.Source = t.Batches.Source
	} else {
		t.connectCopy(scan, c)
	}
	t.project(plan.Select(rows), row)
	if s.Where != nil {
		whole := &scope{}
		for i, column := range t.Row {
			if !t.generated[i] {
				whole.columns = append(whole.columns, named{table: t.name, name: t.Table.Columns[i].Name, column: column})
			}
		}
		t.Root = plan.Where(t.Root, t.rowExprs(whole, "COPY FROM WHERE conditions").condition(s.Where, "WHERE"))
	}
}

// copiedByKey returns the rows that the change events of scan leave. Copied has the table's index of each column that it reads.
func (t *target) copiedByKey(s *ast.Copy, scan *plan.Scan, copied []int) plan.Node {
	var key []*expr.Column
	for _, index := range t.Table.Rows.Key {
		if i := slices.Index(copied, index); i >= 0 {
			key = append(key, scan.Decoded[i].Column)
		}
	}
	if len(key) == 0 || len(key) < len(t.Table.Rows.Key) {
		fail(s, sqlerr.InvalidObjectDefinition, "COPY FROM in format %s needs a table with a PRIMARY KEY, whose columns it reads", debezium.Name)
	}
	return t.upsertBy(scan, key)
}

// dialectOptions are those that a pgcopy.Dialect takes.
var dialectOptions = []string{"format", "header", "delimiter", "null", "quote", "escape"}

func (t *target) connectCopy(scan *plan.Scan, c *copyOptions) {
	if c.postgres == "" {
		t.connectWith(scan, c, c.list)
		if c.mayLackHeader(t.Copied) && !t.startsWell(scan, false) {
			headless := *scan
			if t.connectWith(&headless, c, append(c.list, c.option("header", "false"))); t.startsWell(&headless, true) {
				scan.Source = headless.Source
			}
		}
		return
	}
	var own, others []ast.Option
	for _, o := range c.list {
		if slices.Contains(dialectOptions, o.Name) {
			own = append(own, o)
		} else {
			others = append(others, o)
		}
	}
	set := Options(own)
	dialect := c.dialect(t.Copied, set)
	check(c.statement, set.Err())
	dialect.ByName = c.statement.Columns == nil
	// JSON has the options for encodings and values, and none for cells.
	t.connectWith(scan, c, append(others, c.option("format", string(format.JSON))), dialectOptions...)
	scan.Source.(format.Holder).Format().FollowCopy(dialect)
}

// connectWith gives scan the source that has the options of list. An error lists alsoKnown among the valid ones.
func (t *target) connectWith(scan *plan.Scan, c *copyOptions, list []ast.Option, alsoKnown ...string) {
	path := "-"
	if c.statement.Path != nil {
		path = copyPath(c.statement)
	}
	set := Options(append(slices.Clone(list), c.option("path", path)))
	for _, name := range alsoKnown {
		set.String(name, "")
	}
	scan.SkipUnreadable = set.Choice("on_error", "fail", "fail", "skip") == "skip"
	definition := t.connectorDefinition(t.Table.Name, set)
	definition.Columns, definition.Key, definition.Keyed = t.Copied, decodedKey(scan), scan.Deletes != nil
	_, err := openSource(scan, definition, connectors["file"])
	check(c.statement, err)
	check(c.statement, set.Err())
}

// mayLackHeader reports whether a file of CSV can safely be tried without a header: were there one, it would not fit the columns.
func (c *copyOptions) mayLackHeader(columns []types.Field) bool {
	name := format.OfFile(c.base)
	return (name == format.CSV || name == format.TSV) && !pipe.Is(copyPath(c.statement)) &&
		!slices.ContainsFunc(c.list, func(o ast.Option) bool { return o.Name == "header" || o.Name == "format" }) &&
		slices.ContainsFunc(columns, func(f types.Field) bool { return f.Type.Kind != types.KindText })
}

// startsWell reports whether the source of scan gets as far as its rows and, with decodes, whether the first fits.
func (t *target) startsWell(scan *plan.Scan, decodes bool) bool {
	request := connector.Request{Zone: t.Builtins.Zone, ChunkBytes: 1}
	for _, column := range scan.Decoded {
		request.Columns = append(request.Columns, column.Index)
	}
	reader, err := scan.Source.Open(t.Builtins.Context, request)
	if err != nil {
		return false
	}
	defer reader.Close()
	var event connector.Event
	for event.Kind != connector.PartitionData {
		if event, err = reader.Next(t.Builtins.Context); err != nil {
			return !decodes && errors.Is(err, io.EOF)
		}
	}
	if !decodes {
		return true
	}
	decoded, err := reader.NewDecoder().Decode(event.Chunk)
	return err == nil && (len(decoded.Unreadable) == 0 || decoded.Unreadable[0].RowsBefore > 0)
}
