package parquet

import (
	"encoding/json"
	"fmt"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
)

const (
	defaultGroupRows = 128 << 10
	// A NUMERIC without a scale gets the widest decimal that all readers have, with room for any 64-bit integer.
	freePrecision, defaultFreeScale = 38, 18
)

type output struct {
	schema
	// paths and storers have an element for each leaf.
	paths   [][]string
	storers []storer
	// footer lacks only the row groups.
	footer    meta.File
	codec     meta.Codec
	groupRows int
	// freeScale is the scale for a NUMERIC that has none, or -1 unless it is stated.
	freeScale    int
	freeNumerics []int
}

func newOutput(columns []types.Field, opts *options.Set) (container.Output, error) {
	if len(columns) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "format parquet needs at least one column")
	}
	codecs := map[string]meta.Codec{"none": meta.Uncompressed, "snappy": meta.Snappy, "gzip": meta.Gzip, "zstd": meta.Zstd}
	o := &output{
		codec:     codecs[opts.Choice("compression", "snappy", "none", "snappy", "gzip", "zstd")],
		groupRows: options.Get(opts, "row_group_size", defaultGroupRows, options.Between(1, 100_000_000)),
		freeScale: options.Get(opts, "numeric_scale", -1, options.Between(0, freePrecision)),
		footer:    meta.File{Version: 1, CreatedBy: "millrace version 1 (build 0)"},
	}
	o.footer.Schema = []meta.SchemaElement{{Name: "schema", NumChildren: new(int32(len(columns)))}}
	names := map[string]bool{}
	for _, column := range columns {
		if names[column.Name] {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", column.Name).
				WithHint("The columns of a Parquet file need different names. Rename one with AS.")
		}
		if column.Type.Contains(func(t types.Type) bool { return t.Kind == types.KindStruct && len(t.Fields()) == 0 }) {
			return nil, sqlerr.Unsupported(sqlerr.Pos{}, fmt.Sprintf("a struct without fields in Parquet, as in column %q,", column.Name))
		}
		names[column.Name], o.columns = true, append(o.columns, o.add(column, meta.Optional, place{}, nil))
	}
	o.footer.ColumnOrders = make([]meta.ColumnOrder, len(o.leaves))
	if o.freeNumerics != nil {
		list, _ := json.Marshal(o.freeNumerics) // integers cannot fail
		o.footer.KeyValues = []meta.KeyValue{{Key: freeNumericsKey, Value: string(list)}}
	}
	return o, nil
}

// add appends the elements of a field to the schema, and returns its node.
func (o *output) add(field types.Field, repetition meta.Repetition, at place, path []string) *node {
	e := element{SchemaElement: meta.SchemaElement{Name: field.Name, Repetition: new(repetition)}}
	at, path = at.enter(&e), append(path[:len(path):len(path)], field.Name)
	n := &node{name: field.Name, typ: field.Type, defined: at.def, first: len(o.leaves)}
	parts := field.Type.Fields()
	switch field.Type.Kind {
	case types.KindStruct:
		o.addGroup(e, len(parts))
	case types.KindArray, types.KindMap:
		repeated, logical := "key_value", meta.LogicalType{Map: meta.Set}
		if len(parts) == 1 {
			repeated, logical, parts = "list", meta.LogicalType{List: meta.Set}, []types.Field{{Name: "element", Type: parts[0].Type}}
		}
		e.SetMeaning(logical)
		o.addGroup(e, 1)
		e = element{SchemaElement: meta.SchemaElement{Name: repeated, Repetition: new(meta.Repeated)}}
		o.addGroup(e, len(parts))
		at, path = at.enter(&e), append(path, repeated)
		n.repeats = at.rep
	default:
		if field.Type == types.Numeric {
			o.freeNumerics = append(o.freeNumerics, len(o.leaves))
		}
		o.storers, o.paths = append(o.storers, o.describe(&e.SchemaElement, field.Type)), append(o.paths, path)
		o.footer.Schema, o.leaves = append(o.footer.Schema, e.SchemaElement), append(o.leaves, newLeaf(&e.SchemaElement, at))
	}
	for i, part := range parts {
		if repetition = meta.Optional; field.Type.Kind == types.KindMap && i == 0 {
			repetition = meta.Required
		}
		n.parts = append(n.parts, o.add(part, repetition, at, path))
	}
	n.end = len(o.leaves)
	return n
}

func (o *output) addGroup(e element, children int) {
	e.NumChildren = new(int32(children))
	o.footer.Schema = append(o.footer.Schema, e.SchemaElement)
}
