package exec

import (
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/udf"
)

// systemTable returns the system table with the given name, or nil.
func (s *statement) systemTable(name ast.ObjectName) *tablefunc.Func {
	var t listed
	switch e := s.session.engine; name.String() {
	case "sys.functions":
		t = e.functionsTable()
	case "sys.function_revisions":
		t = e.revisionsTable()
	case "sys.function_pins":
		t = e.pinsTable()
	case "sys.function_stats":
		t = e.statsTable()
	case "information_schema.routines":
		t = e.routinesTable()
	case "information_schema.functions":
		t = e.standardFunctionsTable()
	case "information_schema.tables":
		t = e.standardTablesTable()
	case "information_schema.columns":
		t = e.standardColumnsTable()
	case "sys.relations":
		t = e.relationsTable()
	case "sys.queries":
		t = e.queriesTable(s)
	case "sys.checkpoints":
		t = e.checkpointsTable()
	case "sys.rejected_rows":
		t = e.rejectedTable()
	case "sys.rejected_counts":
		t = e.rejectedCountsTable()
	default:
		return nil
	}
	return tablefunc.OfRows(name.String(), t.columns, t.load)
}

type function = *catalog.Function

// declaredArguments returns a function's arguments as in its CREATE.
func declaredArguments(f function) string {
	parts := declarations(f.Args)
	for i := range parts {
		if d := i - len(f.Args) + len(f.Defaults); d >= 0 {
			parts[i] += " DEFAULT " + f.Defaults[d]
		}
	}
	return strings.Join(parts, ", ")
}

// declaredResult returns what follows RETURNS in a function's CREATE.
func declaredResult(f function) string {
	switch {
	case f.Void:
		return "void"
	case f.Columns != nil && f.Kind == expr.TableFunction:
		return "TABLE(" + strings.Join(declarations(f.Columns), ", ") + ")"
	case f.Kind == expr.TableFunction:
		return "SETOF " + f.Result.String()
	}
	return f.Result.String()
}

func declarations(fields []types.Field) []string {
	parts := make([]string, len(fields))
	for i, field := range fields {
		parts[i] = strings.TrimSpace(field.Name + " " + field.Type.String())
	}
	return parts
}

// revisionColumns returns the columns that say which revision an item is about, and then more.
func revisionColumns[Item any](of func(Item) function, more ...column[Item]) []column[Item] {
	return append([]column[Item]{
		text("name", func(item Item) string { return of(item).Name }),
		text("arguments", func(item Item) string { return declaredArguments(of(item)) }),
		integer("revision", func(item Item) int { return of(item).Revision }),
	}, more...)
}

func (e *Engine) functionsTable() listed {
	return listing(always(e.catalog.Snapshot().Functions),
		text("name", func(f function) string { return f.Name }),
		text("kind", func(f function) string { return f.Kind.String() }),
		text("arguments", declaredArguments),
		text("returns", declaredResult),
		text("language", func(f function) string { return f.Language }),
		integer("revision", func(f function) int { return f.Revision }),
		label("version", func(f function) string { return f.Version }),
		label("author", func(f function) string { return f.Author }),
		label("description", func(f function) string { return f.Description }),
		text("digest", func(f function) string { return f.Digest }),
		text("artifact_url", func(f function) string { return e.artifacts.URL(f.Digest) }),
		text("execution", e.functions.Execution),
	)
}

func (e *Engine) revisionsTable() listed {
	all := func() (list []function, err error) {
		err = e.catalog.Revisions(func(f function) { list = append(list, f) })
		return list, err
	}
	return listing(all, revisionColumns(func(f function) function { return f },
		text("digest", func(f function) string { return f.Digest }),
		text("definition", func(f function) string { return f.Definition }),
		moment("created_at", func(f function) time.Time { return f.CreatedAt }),
		label("created_by", func(f function) string { return f.CreatedBy }),
		label("version", func(f function) string { return f.Version }),
		nonZero("restores", func(f function) int { return f.Restores }),
	)...)
}

func (e *Engine) pinsTable() listed {
	return listing(always(e.functions.Pins), revisionColumns(func(p udf.Pin) function { return p.Function },
		bigint("query_id", func(p udf.Pin) int64 { return p.Holder.QueryID }),
		text("query_name", func(p udf.Pin) string { return p.Holder.Name }),
	)...)
}

func (e *Engine) statsTable() listed {
	return listing(always(e.functions.Stats), revisionColumns(func(s udf.Stats) function { return s.Function },
		bigint("rows", func(s udf.Stats) int64 { return s.Rows }),
		bigint("errors", func(s udf.Stats) int64 { return s.Errors }),
		double("seconds", func(s udf.Stats) float64 { return s.Busy.Seconds() }),
		bigint("memory_bytes", func(s udf.Stats) int64 { return s.MemoryBytes }),
		bigint("instances", func(s udf.Stats) int64 { return s.Instances }),
	)...)
}

func (e *Engine) relationsTable() listed {
	return listing(always(e.catalog.Snapshot().Relations),
		text("name", func(r *catalog.Relation) string { return r.Name }),
		text("kind", func(r *catalog.Relation) string { return string(r.Kind) }),
		text("definition", func(r *catalog.Relation) string { return r.Definition }),
	)
}

// queriesTable lists the running statements, other than the one that asks.
func (e *Engine) queriesTable(asking *statement) listed {
	others := func() (all []queryStatus) {
		for _, s := range e.runningStatements() {
			if s != asking {
				all = append(all, s.status())
			}
		}
		return all
	}
	return listing(always(others),
		bigint("id", func(q queryStatus) int64 { return q.id }),
		text("name", func(q queryStatus) string { return q.name }),
		text("kind", func(q queryStatus) string { return q.kind }),
		text("state", func(q queryStatus) string { return string(q.state) }),
		label("error", func(q queryStatus) string { return q.failure }),
		text("sql", func(q queryStatus) string { return q.sql }),
		moment("started_at", func(q queryStatus) time.Time { return q.started }),
	)
}

func (s *statement) kind() string {
	switch query, ok := s.node.(*ast.QueryStatement); {
	case !ok:
		return "statement"
	case query.Emit == ast.EmitOnce:
		return "query"
	}
	return "live query"
}
