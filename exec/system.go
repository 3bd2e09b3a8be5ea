package exec

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/pgcatalog"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/udf"
)

// systemTables returns what makes each table of the schemas sys and information_schema.
func (s *statement) systemTables() map[string]func() listed {
	e := s.session.engine
	tables := map[string]func() listed{
		"sys.functions":                        e.functionsTable,
		"sys.function_revisions":               e.revisionsTable,
		"sys.function_pins":                    e.pinsTable,
		"sys.function_dependents":              e.dependentsTable,
		"sys.function_stats":                   e.statsTable,
		"sys.function_durations":               e.durationsTable,
		"sys.job_stats":                        e.jobStatsTable,
		"sys.source_stats":                     e.sourceStatsTable,
		"sys.query_history":                    e.historyTable,
		"sys.storage_stats":                    e.storageTable,
		"information_schema.routines":          e.routinesTable,
		"information_schema.functions":         e.standardFunctionsTable,
		"information_schema.tables":            e.standardTablesTable,
		"information_schema.columns":           e.standardColumnsTable,
		"sys.relations":                        e.relationsTable,
		"sys.queries":                          func() listed { return e.queriesTable(s) },
		"sys.operators":                        func() listed { return e.operatorsTable(s) },
		"sys.operator_totals":                  e.operatorTotalsTable,
		"sys.audit_log":                        e.auditTable,
		"sys.checkpoints":                      e.checkpointsTable,
		"sys.iceberg_maintenance":              e.maintenanceTable,
		"sys.rejected_rows":                    e.rejectedTable,
		"sys.rejected_counts":                  e.rejectedCountsTable,
		"information_schema.schemata":          standardSchemasTable,
		"information_schema.views":             e.standardViewsTable,
		"information_schema.table_constraints": e.standardConstraintsTable,
		"information_schema.key_column_usage":  e.standardKeyColumnsTable,
	}
	if e != nil && e.cluster != nil {
		tables["sys.nodes"], tables["sys.shards"] = s.nodesTable, e.cluster.shardsTable
	}
	return tables
}

// systemTable returns the system table with the given name, or nil.
func (s *statement) systemTable(name ast.ObjectName) *tablefunc.Func {
	if bind.InDefaultSchema(name) || name.Schema == pgcatalog.Schema {
		return s.postgresTable(name)
	}
	list := s.systemTables()[name.String()]
	if list == nil {
		return nil
	}
	t := s.visible(name, s.gathered(name.String(), list()))
	return tablefunc.OfRows(name.String(), t.columns, t.load)
}

// SystemTables returns the names of the tables of sys and information_schema, each after its schema and a dot.
func SystemTables() []string {
	return slices.Sorted(maps.Keys((&statement{session: &Session{}}).systemTables()))
}

// ReadSystemTable returns one of SystemTables as the session's user sees it. Unlike a query, it is neither listed nor counted.
func (s *Session) ReadSystemTable(name string) (columns []types.Field, rows [][]types.Datum, err error) {
	reading := &statement{session: s, ctx: context.Background()}
	list := reading.systemTables()[name]
	if list == nil {
		return nil, nil, sqlerr.New(sqlerr.UndefinedTable, "there is no system table %q", name)
	}
	schema, table, _ := strings.Cut(name, ".")
	t := reading.visible(ast.ObjectName{Schema: schema, Name: table}, list())
	rows, err = t.load()
	return t.columns, rows, err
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
		text("argument_types", argumentTypes),
		label("execution_detail", e.functions.ExecutionDetail),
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
		text("argument_types", argumentTypes),
	)...)
}

func (e *Engine) pinsTable() listed {
	return listing(always(e.functions.Pins), revisionColumns(func(p udf.Pin) function { return p.Function },
		bigint("query_id", func(p udf.Pin) int64 { return p.Holder.QueryID }),
		text("query_name", func(p udf.Pin) string { return p.Holder.Name }),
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
