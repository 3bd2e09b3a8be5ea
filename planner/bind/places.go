package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector/file"
	"github.com/millrace-sql/millrace/storage/lake"
)

func isPath(o ast.Option) bool { return o.Name == "path" }

// locate notes in the record of a source or a sink what its relative paths mean, so that they mean the same after
// a restart in another directory. All are its options, and given those of them that the statement has set.
func locate(record *catalog.Relation, all, given []ast.Option) {
	if i := slices.IndexFunc(given, isPath); i >= 0 {
		record.Path = absolutePath(given[i])
	}
	places := lake.Places(Options(all))
	for name := range places {
		if earlier, ok := record.Places[name]; ok && !slices.ContainsFunc(given, func(o ast.Option) bool { return o.Name == name }) {
			places[name] = earlier
		}
	}
	record.Places = places
}

func absolutePath(o ast.Option) string {
	switch o.Value.Text {
	case "":
		return ""
	case "-":
		return "/dev/stdin"
	}
	path, err := file.AbsolutePath(o.Value.Text)
	check(o, err)
	return path
}

// OptionsAt is Options for the clause of a source or a sink, with the absolute paths that its record has.
func OptionsAt(list []ast.Option, record *catalog.Relation) *options.Set {
	list = slices.Clone(list)
	for i, o := range list {
		if isPath(o) {
			list[i].Value.Text = record.Path
		} else if place, ok := record.Places[o.Name]; ok {
			list[i].Value.Text = place
		}
	}
	return Options(list)
}
