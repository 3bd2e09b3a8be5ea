package exec

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

func (s *statement) show(show *ast.Show) (*Result, error) {
	engine := s.session.engine
	switch name := show.Name.Name; name {
	case "functions":
		return engine.functionsTable().show("name", "arguments", "returns", "language", "revision", "version", "author", "description")
	case "queries":
		return s.visible(ast.ObjectName{Schema: "sys", Name: "queries"}, engine.queriesTable(s)).show("id", "name", "kind", "state", "started_at", "sql")
	case "sources", "views", "tables", "materialized views", "sinks", "maintenance", "maintenances":
		var names []string
		for _, r := range engine.catalog.Snapshot().Relations() {
			if string(r.Kind) == strings.TrimSuffix(name, "s") {
				names = append(names, r.Name)
			}
		}
		return textResult("SHOW", "name", names...), nil
	case "all":
		return listing(always(s.session.Settings),
			text("name", func(v Setting) string { return v.Name }),
			text("setting", func(v Setting) string { return v.Value }),
		).show("name", "setting")
	}
	if d := findSetting(show.Name.Name); d != nil {
		return textResult("SHOW", d.name, s.session.valueOf(d)), nil
	}
	return nil, unknownSetting(show.Name.Name).At(show.Name.Pos).
		WithHint("SHOW takes FUNCTIONS, SOURCES, TABLES, VIEWS, MATERIALIZED VIEWS, SINKS, MAINTENANCE, QUERIES, CREATE ..., ALL or a setting's name.")
}

func (s *statement) showCreate(show *ast.ShowCreate) (*Result, error) {
	snapshot := s.session.engine.catalog.Snapshot()
	var definitions []string
	if show.Kind.IsRoutine() {
		for _, f := range snapshot.Overloads(show.Name.Name) {
			definitions = append(definitions, f.Definition)
		}
	}
	if len(definitions) == 0 {
		found, missing, err := findObject(snapshot, show.Kind, ast.DropTarget{Place: show.Name.Place, Name: show.Name})
		if missing != nil {
			return nil, missing
		} else if err != nil {
			return nil, err
		}
		definitions = []string{found.(*catalog.Relation).Definition}
	}
	return textResult("SHOW", "definition", definitions...), nil
}

func (s *statement) describe(describe *ast.Describe) (*Result, error) {
	var columns []types.Field
	if describe.Query != nil {
		query, err := s.newBinder().Query(describe.Query)
		if err != nil {
			return nil, err
		}
		columns = query.Fields
	} else if system := s.systemTable(describe.Name); system != nil {
		columns = system.Columns
	} else if stored, err := s.newBinder().Relation(describe.Name); err == nil {
		columns = stored.Columns
	} else {
		return nil, err
	}
	return listing(func() ([]types.Field, error) { return columns, nil },
		text("column", func(c types.Field) string { return c.Name }),
		text("type", func(c types.Field) string { return c.Type.String() }),
	).show("column", "type")
}

func (s *statement) terminate(terminate *ast.Terminate) error {
	target, err := s.runningStatement(terminate.ID)
	if err != nil {
		return err
	}
	// A job is part of a definition, which only DROP removes.
	if j := s.session.engine.jobOf(target); j != nil {
		record := j.Record()
		s.auditJob(record.Name)
		kind := strings.ToUpper(string(record.Kind))
		if err := s.session.engine.pauseJob(s.ctx, record); err != nil {
			return err
		}
		s.notice("%s is paused at a checkpoint; ALTER %s ... RESUME restarts it, and DROP %[2]s removes it", record, kind)
		return nil
	}
	target.cancel(sqlerr.New(sqlerr.QueryCanceled, "canceling statement: query %d was stopped by TERMINATE", target.id))
	select {
	case <-target.done:
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

// runningStatement returns the one with the given ID, which is not s.
func (s *statement) runningStatement(id ast.Literal) (*statement, error) {
	running := s.session.engine.runningStatements()
	i := slices.IndexFunc(running, func(other *statement) bool {
		return other != s && strconv.FormatInt(other.id, 10) == strings.TrimSpace(id.Text)
	})
	if i < 0 {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "query %s is not running", id.Text).At(id.Pos).
			WithHint("SHOW QUERIES lists those that are.")
	}
	return running[i], nil
}
