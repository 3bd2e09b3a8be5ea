package pgcatalog

import (
	_ "embed"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
)

//go:embed schema.sql
var schemaText string

// table is a declaration of schema.sql.
type table struct {
	name     string
	columns  []types.Field
	defaults []types.Datum
}

var declaredTables = sync.OnceValue(func() (tables []*table) {
	for _, statement := range must(parser.Parse(&sqlerr.Source{Name: Schema, Text: schemaText})) {
		create := statement.(*ast.CreateTable)
		t := &table{name: create.Name.Name}
		for _, def := range create.Columns {
			field := types.Field{Name: def.Name, Type: must(bind.Type(def.Type))}
			value := types.Datum{Null: field.Type != types.Boolean && !field.Type.IsInteger()}
			if literal, ok := def.Default.(*ast.Literal); ok {
				value = must(textform.Parse(field.Type, literal.Text, time.UTC))
			}
			t.columns, t.defaults = append(t.columns, field), append(t.defaults, value)
		}
		tables = append(tables, t)
	}
	return tables
})

// must is for what only a mistake in this package can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func declaredTable(name string) *table {
	for _, t := range declaredTables() {
		if t.name == name {
			return t
		}
	}
	return nil
}

// row has values, as datum takes them, by the names of their columns.
type row map[string]any

// Table returns the table with the given name, or nil.
func (c *Catalog) Table(name string) *tablefunc.Func {
	t := declaredTable(name)
	if t == nil {
		return nil
	}
	return tablefunc.OfRows(Schema+"."+name, t.columns, func() ([][]types.Datum, error) {
		rows, err := c.rows(name)
		filled := make([][]types.Datum, len(rows))
		for i, r := range rows {
			filled[i] = slices.Clone(t.defaults)
			for j, column := range t.columns {
				if value, ok := r[column.Name]; ok {
					filled[i][j] = datum(column.Type, value)
				}
			}
		}
		return filled, err
	})
}

// datum converts nil, a boolean, an integer, a string, or the parts of an array or a struct.
func datum(t types.Type, value any) types.Datum {
	switch v := value.(type) {
	case nil:
		return types.Null
	case bool:
		return types.NewBool(v)
	case int:
		return types.NewInt(int64(v))
	case int64:
		return types.NewInt(v)
	case string:
		return types.NewString(v)
	case types.Datum:
		return v
	case []any:
		parts := make([]types.Datum, len(v))
		for i, part := range v {
			parts[i] = datum(t.Part(i), part)
		}
		return types.NewString(string(codec.AppendParts(nil, t, parts)))
	}
	panic(fmt.Sprintf("pgcatalog: %T is not a value", value))
}

// each maps a list.
func each[Item, Result any](items []Item, convert func(Item) Result) []Result {
	results := make([]Result, len(items))
	for i, item := range items {
		results[i] = convert(item)
	}
	return results
}

// when returns value, or else NULL.
func when(condition bool, value any) any { return either(condition, value, nil) }

func either(condition bool, then, otherwise any) any {
	if condition {
		return then
	}
	return otherwise
}
