package bind

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/file"
	"github.com/millrace-sql/millrace/storage/connector/nexmark"
)

// connectors holds the constructor of each kind of source.
var connectors = map[string]func(columns []types.Field, set *options.Set) (connector.Source, error){
	"file":    file.New,
	"nexmark": nexmark.New,
}

// connectorOf returns the one of known that the options of a source or a sink name.
func connectorOf[Constructor any](known map[string]Constructor, kind catalog.Kind, at ast.ObjectName, list []ast.Option, set *options.Set) Constructor {
	name := set.String("connector", "")
	if open, ok := known[name]; ok {
		return open
	}
	err := errorAt(at, sqlerr.InvalidParameterValue, "a %s needs the option \"connector\"", kind)
	if i := slices.IndexFunc(list, func(o ast.Option) bool { return o.Name == "connector" }); i >= 0 {
		err = errorAt(list[i], sqlerr.FeatureNotSupported, "connector %q is not supported", name)
	}
	panic(err.WithHint("The connectors are %s.", strings.Join(slices.Sorted(maps.Keys(known)), ", ")))
}

// withDefaultColumns declares the columns of a connector that has its own, where the
// user has declared none but computed ones, and its watermark unless there is another.
func withDefaultColumns(create *ast.CreateSource) *ast.CreateSource {
	set := Options(create.Options)
	if set.String("connector", "") != "nexmark" || slices.ContainsFunc(create.Columns, func(c ast.ColumnDef) bool { return c.Computed == nil }) {
		return create
	}
	full, at := *create, create.Name.Place
	if full.Watermark == nil {
		full.Watermark = &ast.Watermark{Place: at, Column: ast.Ident{Place: at, Name: nexmark.TimeColumn}, Expr: &ast.Binary{
			Place: at, Op: "-", Left: &ast.ColumnRef{Place: at, Parts: []string{nexmark.TimeColumn}},
			Right: &ast.Cast{Place: at, Type: &ast.TypeName{Place: at, Name: "interval"}, Operand: &ast.Literal{Place: at, Kind: ast.StringLiteral, Text: nexmark.WatermarkDelay}},
		}}
	}
	var standard []ast.ColumnDef
	for _, field := range nexmark.Columns(set.String("table", "")) {
		if spelled := full.Watermark.Column.Name; nexmark.SameName(field.Name, spelled) {
			field.Name = spelled
		}
		standard = append(standard, ast.ColumnDef{Place: at, Name: field.Name, Type: &ast.TypeName{Place: at, Name: field.Type.String()}})
	}
	full.Columns = slices.Concat(standard, create.Columns)
	return &full
}
