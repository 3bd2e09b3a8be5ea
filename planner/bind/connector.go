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
	"github.com/millrace-sql/millrace/storage/connector/icebergmonitor"
	"github.com/millrace-sql/millrace/storage/connector/icebergsource"
	"github.com/millrace-sql/millrace/storage/connector/kafka"
	"github.com/millrace-sql/millrace/storage/connector/nexmark"
	"github.com/millrace-sql/millrace/storage/connector/pipe"
	"github.com/millrace-sql/millrace/storage/connector/stdin"
)

// connectors holds the constructor of each kind of source.
var connectors = map[string]func(connector.Definition) (connector.Source, error){
	"file":    fileOrPipe,
	"iceberg": icebergsource.New,
	"kafka":   kafka.NewSource,
	"nexmark": ofColumns(nexmark.New),
	"stdin":   stdin.New,

	icebergmonitor.Name: icebergmonitor.New,
}

func fileOrPipe(d connector.Definition) (connector.Source, error) {
	if pipe.Is(d.Options.String("path", "")) {
		return stdin.NewPipe(d)
	}
	return ofColumns(file.New)(d)
}

// ofColumns adapts a constructor that needs only the columns and the options.
func ofColumns[T any](construct func([]types.Field, *options.Set) (T, error)) func(connector.Definition) (T, error) {
	return func(d connector.Definition) (T, error) { return construct(d.Columns, d.Options) }
}

// connectorDefinition returns what a connector is given, as far as its options.
func (b *Binder) connectorDefinition(name string, set *options.Set) connector.Definition {
	return connector.Definition{Process: b.Process, Name: name, Options: set.WithSecrets(b.ResolveSecret)}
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
// user has declared none but computed ones.
func withDefaultColumns(create *ast.CreateSource, record *catalog.Relation) *ast.CreateSource {
	if record.Inferred != nil {
		return withInferredColumns(create, record.Inferred)
	}
	set := Options(create.Options)
	if slices.ContainsFunc(create.Columns, func(c ast.ColumnDef) bool { return c.Computed == nil }) {
		return create
	}
	full := *create
	var fields []types.Field
	switch set.String("connector", "") {
	case "nexmark":
		fields = nexmarkDefaults(&full, set.String("table", ""))
	case icebergmonitor.Name:
		fields = icebergmonitor.Columns()
	default:
		return create
	}
	var standard []ast.ColumnDef
	for _, field := range fields {
		at := create.Name.Place
		standard = append(standard, ast.ColumnDef{Place: at, Name: field.Name, Type: &ast.TypeName{Place: at, Name: field.Type.String()}})
	}
	full.Columns = slices.Concat(standard, create.Columns)
	return &full
}

// nexmarkDefaults returns the columns of a Nexmark table, and gives full its watermark unless it has another.
func nexmarkDefaults(full *ast.CreateSource, table string) []types.Field {
	at := full.Name.Place
	if full.Watermark == nil {
		full.Watermark = &ast.Watermark{Place: at, Column: ast.Ident{Place: at, Name: nexmark.TimeColumn}, Expr: &ast.Binary{
			Place: at, Op: "-", Left: &ast.ColumnRef{Place: at, Parts: []string{nexmark.TimeColumn}},
			Right: &ast.Cast{Place: at, Type: &ast.TypeName{Place: at, Name: "interval"}, Operand: &ast.Literal{Place: at, Kind: ast.StringLiteral, Text: nexmark.WatermarkDelay}},
		}}
	}
	fields := nexmark.Columns(table)
	for i, field := range fields {
		if spelled := full.Watermark.Column.Name; nexmark.SameName(field.Name, spelled) {
			fields[i].Name = spelled
		}
	}
	return fields
}
