package exec

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/types"
)

// listed is a table of rows that the engine makes up from its own state when they are read.
type listed struct {
	columns []types.Field
	load    func() ([][]types.Datum, error)
}

// column gets one value of a table's row from an item.
type column[Item any] struct {
	types.Field
	get func(Item) types.Datum
}

// listing returns a table with a row for each of items.
func listing[Item any](items func() ([]Item, error), columns ...column[Item]) listed {
	t := listed{load: func() ([][]types.Datum, error) {
		list, err := items()
		rows := make([][]types.Datum, len(list))
		for i, item := range list {
			for _, c := range columns {
				rows[i] = append(rows[i], c.get(item))
			}
		}
		return rows, err
	}}
	for _, c := range columns {
		t.columns = append(t.columns, c.Field)
	}
	return t
}

// always is for items that cannot fail to be listed.
func always[Item any](items func() []Item) func() ([]Item, error) {
	return func() ([]Item, error) { return items(), nil }
}

func text[Item any](name string, get func(Item) string) column[Item] {
	return column[Item]{types.Field{Name: name, Type: types.Text}, func(item Item) types.Datum { return types.NewString(get(item)) }}
}

// label is text that is NULL when it is empty.
func label[Item any](name string, get func(Item) string) column[Item] {
	return column[Item]{types.Field{Name: name, Type: types.Text}, func(item Item) types.Datum {
		return types.Datum{Null: get(item) == "", Bytes: get(item)}
	}}
}

func integer[Item any](name string, get func(Item) int) column[Item] {
	return column[Item]{types.Field{Name: name, Type: types.Integer}, func(item Item) types.Datum { return types.NewInt(int64(get(item))) }}
}

// nonZero is an integer that is NULL when it is zero.
func nonZero[Item any](name string, get func(Item) int) column[Item] {
	return column[Item]{types.Field{Name: name, Type: types.Integer}, func(item Item) types.Datum {
		if get(item) == 0 {
			return types.Null
		}
		return types.NewInt(int64(get(item)))
	}}
}

func bigint[Item any](name string, get func(Item) int64) column[Item] {
	return column[Item]{types.Field{Name: name, Type: types.BigInt}, func(item Item) types.Datum { return types.NewInt(get(item)) }}
}

func double[Item any](name string, get func(Item) float64) column[Item] {
	return column[Item]{types.Field{Name: name, Type: types.Double}, func(item Item) types.Datum { return types.NewFloat(get(item)) }}
}

func seconds[Item any](name string, get func(Item) time.Duration) column[Item] {
	return double(name, func(item Item) float64 { return get(item).Seconds() })
}

func boolean[Item any](name string, get func(Item) bool) column[Item] {
	return column[Item]{types.Field{Name: name, Type: types.Boolean}, func(item Item) types.Datum { return types.NewBool(get(item)) }}
}

// moment is NULL for the zero time.
func moment[Item any](name string, get func(Item) time.Time) column[Item] {
	c := column[Item]{types.Field{Name: name, Type: types.TimestampTZ}, func(item Item) types.Datum { return types.NewInt(datetime.FromTime(get(item))) }}
	return when(func(item Item) bool { return !get(item).IsZero() }, c)
}

// when returns a column that is NULL unless its value is known.
func when[Item any](isKnown func(Item) bool, c column[Item]) column[Item] {
	return column[Item]{c.Field, func(item Item) types.Datum {
		if !isKnown(item) {
			return types.Null
		}
		return c.get(item)
	}}
}

// show returns the named columns of t as the result of a SHOW.
func (t listed) show(names ...string) (*Result, error) {
	rows, err := t.load()
	if err != nil {
		return nil, err
	}
	result := rowsResult("SHOW", t.columns, rows)
	picked := make([]int, len(names))
	result.Columns = make([]types.Field, len(names))
	for i, name := range names {
		picked[i] = slices.IndexFunc(t.columns, func(c types.Field) bool { return c.Name == name })
		result.Columns[i] = t.columns[picked[i]]
	}
	result.rows[0] = result.rows[0].Pick(picked)
	return result, nil
}
