package exec

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

const (
	timeZoneSetting = "timezone"
	stateTTLSetting = "state_ttl"
)

func (s *statement) show(show *ast.Show) (*Result, error) {
	engine := s.session.engine
	switch name := show.Name.Name; name {
	case "functions":
		return engine.functionsTable().show("name", "arguments", "returns", "language", "revision", "version", "author", "description")
	case "queries":
		return engine.queriesTable(s).show("id", "name", "kind", "state", "started_at", "sql")
	case "sources", "views", "tables", "materialized views", "sinks":
		var names []string
		for _, r := range engine.catalog.Snapshot().Relations() {
			if string(r.Kind)+"s" == name {
				names = append(names, r.Name)
			}
		}
		return textResult("SHOW", "name", names...), nil
	case timeZoneSetting:
		return textResult("SHOW", "TimeZone", s.session.Zone().String()), nil
	case stateTTLSetting:
		return textResult("SHOW", name, time.Duration(s.session.stateTTL.Load()).String()), nil
	}
	return nil, unknownSetting(show.Name).WithHint("SHOW takes FUNCTIONS, SOURCES, TABLES, VIEWS, MATERIALIZED VIEWS, SINKS, QUERIES, CREATE ..., TIME ZONE or state_ttl.")
}

func unknownSetting(name ast.Ident) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name.Name).At(name.Pos)
}

func (s *statement) set(set *ast.Set) (err error) {
	if set.Name.Name == stateTTLSetting {
		var list []ast.Option
		if set.Value != nil && set.Value.Text != "0" {
			list = []ast.Option{{Place: set.Value.Place, Name: stateTTLSetting, Value: *set.Value}}
		}
		options := bind.Options(list)
		ttl := options.Duration(stateTTLSetting, 0)
		if err = options.Err(); err == nil {
			s.session.stateTTL.Store(int64(ttl))
		}
		return err
	}
	if set.Name.Name != timeZoneSetting {
		return unknownSetting(set.Name)
	}
	zone := time.UTC
	if set.Value != nil {
		if zone, err = datetime.LoadZone(set.Value.Text); err != nil {
			return sqlerr.From(err).At(set.Value.Pos)
		}
	}
	s.session.zone.Store(zone)
	return nil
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
	if system := s.systemTable(describe.Name); system != nil {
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
	running := s.session.engine.runningStatements()
	i := slices.IndexFunc(running, func(other *statement) bool {
		return other != s && strconv.FormatInt(other.id, 10) == strings.TrimSpace(terminate.ID.Text)
	})
	if i < 0 {
		return sqlerr.New(sqlerr.UndefinedObject, "query %s is not running", terminate.ID.Text).At(terminate.ID.Pos).
			WithHint("SHOW QUERIES lists those that are.")
	}
	// A job is part of a definition, which only DROP removes.
	if j := s.session.engine.jobOf(running[i]); j != nil {
		record := j.Record()
		kind := strings.ToUpper(string(record.Kind))
		if err := s.session.engine.pauseJob(s.ctx, record); err != nil {
			return err
		}
		s.notice("%s is paused at a checkpoint; ALTER %s ... RESUME restarts it, and DROP %[2]s removes it", record, kind)
		return nil
	}
	running[i].cancel(sqlerr.New(sqlerr.QueryCanceled, "canceling statement: query %d was stopped by TERMINATE", running[i].id))
	select {
	case <-running[i].done:
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}
