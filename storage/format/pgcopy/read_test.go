package pgcopy

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/encode"
	"github.com/millrace-sql/millrace/storage/format/internal/grid"
)

var columns = []types.Field{{Name: "a", Type: types.Text}, {Name: "b", Type: types.Text}}

func shapes(t *testing.T) (all []*Shape) {
	for i, opts := range [][]options.Option{nil, nil, {{Name: "escape", Value: `\`}, {Name: "null", Value: "x"}}} {
		d, err := New(columns, i > 0, options.NewSet(opts))
		if err != nil {
			t.Fatal(err)
		}
		shape, _, _ := d.Begin(nil, true)
		all = append(all, shape)
	}
	return all
}

func scan(shape *Shape, data []byte) (*grid.Grid, vector.Batch) {
	g, converter := &grid.Grid{}, grid.Converter{Columns: columns}
	g.Reset(slices.Grow(data, grid.Padding), len(columns), 0)
	shape.Scan(g, []int{0, 1})
	return g, converter.Convert(g, grid.Dialect{Unescape: shape.Unescape})
}

// FuzzRows reads text both as data, which Cut and Scan must agree on, and as a value that is written and read back.
func FuzzRows(f *testing.F) {
	for _, seed := range []string{"", "x", "a\tb\\\nc\n\\.\nd", "\"a\"\"\n\",b\r\n\"", `\x\7\`, "\"\\\"\n,\\\\\"\n", "\r", `\N`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, shape := range shapes(t) {
			data := []byte(text + "\n")
			whole, _ := scan(shape, data)
			cut := shape.Cut(data[:len(data)/2])
			first, _ := scan(shape, data[:cut])
			if second, _ := scan(shape, data[cut:]); len(first.Rows)+len(second.Rows) != len(whole.Rows) || first.Lines+second.Lines != whole.Lines {
				t.Errorf("a cut at %d changes the rows", cut)
			}

			value := types.NewString(strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\x00", ""))
			row := vector.FromRows(types.OfFields(columns), [][]types.Datum{{types.Null, value}})
			written := shape.Rows().AppendRow(nil, encode.Columns(nil, row, nil), 0)
			if g, read := scan(shape, written); read.Len != 1 || len(g.Faults) > 0 || !read.Columns[0].Datum(0).Null || read.Columns[1].Datum(0) != value {
				t.Errorf("%q is not read back", written)
			}
		}
	})
}
