package bind

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/format"
)

// files binds FROM 'path', which is a source that has its path for a name. Its record is in no catalog:
// a view keeps it among what it uses, and a job's plan in the scan, so that neither infers its columns twice.
func (b *Binder) files(ref *ast.FileRef) relation {
	if b.self != nil && b.expansions == 0 {
		panic(sqlerr.Unsupported(ref.Pos, "FROM 'path' in a function").WithHint("A function sees no files. Create a source or a view, and read that."))
	}
	b.admitSource(ref, b.expansions == 0)
	create := &ast.CreateSource{Name: ast.ObjectName{Place: ref.Place, Name: ref.Path}, Options: fileOptions(ref)}
	record := b.fileRecord(create)
	// A query that waits for rows could never show them.
	if Options(ref.Options).Bool("follow", false) {
		requireColumns(ref, record)
	}
	b.Uses.Files = append(b.Uses.Files, record)
	result := b.source(create, record)
	record.Columns = result.fields()
	encoded, err := json.Marshal(record)
	check(ref, err)
	plan.Walk(result.node, func(node plan.Node) {
		if scan, ok := node.(*plan.Scan); ok {
			scan.Record = string(encoded)
		}
	})
	return result.as(ref.Alias, stemOf(ref.Path))
}

// fileOptions returns the options of the source that ref stands for.
func fileOptions(ref *ast.FileRef) []ast.Option {
	option := func(name, value string) ast.Option {
		return ast.Option{Place: ref.Place, Name: name, Value: ast.Literal{Place: ref.Place, Kind: ast.StringLiteral, Text: value}}
	}
	for _, o := range ref.Options {
		if isPath(o) || o.Name == "connector" {
			fail(o, sqlerr.InvalidParameterValue, "option %q cannot be given with FROM 'path'", o.Name)
		}
	}
	implied := []ast.Option{option("connector", "file"), option("path", ref.Path)}
	return append(implied, ref.Options...)
}

// fileRecord returns the record that the stored definition being bound, or else the statement, has for create. It makes one if neither has.
func (b *Binder) fileRecord(create *ast.CreateSource) *catalog.Relation {
	record := &catalog.Relation{Kind: catalog.KindSource, Name: create.Name.Name, Definition: parser.SourceDefinition("files", create.Options)}
	known := b.sampled
	if b.stored != nil {
		known = slices.Concat(b.stored.Files, known)
	}
	if i := slices.IndexFunc(known, func(r *catalog.Relation) bool { return r.Definition == record.Definition }); i >= 0 {
		// The catalog's records are shared with other statements.
		*record = *known[i]
		return record
	}
	locate(record, create.Options, create.Options)
	record.Inferred = b.infer(create, record)
	b.sampled = append(b.sampled, record)
	return record
}

// stemOf returns the name by which a query can qualify the columns of a file, or "" for a pattern.
func stemOf(file string) string {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	if strings.ContainsAny(stem, "*?[{") {
		return ""
	}
	return strings.ToLower(stem)
}

// suggestPath adds a hint to the error for a missing relation whose name is that of a file.
func suggestPath(err *sqlerr.Error, name ast.ObjectName) *sqlerr.Error {
	if written := name.String(); format.OfFile(path.Base(written)) != "" {
		return err.WithHint("To read a file, put its path in single quotes: FROM '%s'.", written)
	}
	return err
}

// connectFiles is connectStored for the scan of a FROM 'path'.
func (b *Binder) connectFiles(at ast.Node, scan *plan.Scan) {
	var record catalog.Relation
	check(at, json.Unmarshal([]byte(scan.Record), &record))
	b.connectStored(at, scan, &record)
}
