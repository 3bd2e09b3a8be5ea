package exec

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/pgcatalog"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
)

// postgresCatalog returns pg_catalog as the statement sees it.
func (s *statement) postgresCatalog() *pgcatalog.Catalog {
	if s.pgCatalog == nil {
		settings := map[string]string{}
		for _, setting := range s.session.Settings() {
			settings[setting.Name] = setting.Value
		}
		var cursors []string
		if s.tx != nil {
			cursors = slices.Sorted(maps.Keys(s.tx.cursors))
		}
		s.pgCatalog = pgcatalog.New(pgcatalog.Subject{
			Snapshot: s.session.engine.catalog.Snapshot(), Columns: columnsAsDeclared, Arguments: declaredArguments, Result: declaredResult,
			Settings: settings, User: s.session.User().Name, Privileged: !s.isLimited(), SeesDefinition: s.session.seesDefinition,
			SystemTables: s.systemColumns, Cursors: cursors,
		})
	}
	return s.pgCatalog
}

func (s *statement) systemColumns() map[string][]types.Field {
	columns := map[string][]types.Field{}
	for name, list := range s.systemTables() {
		columns[name] = list().columns
	}
	return columns
}

// postgresTable returns the table of pg_catalog that name means, or nil. Without a schema, a user's relation comes first.
func (s *statement) postgresTable(name ast.ObjectName) *tablefunc.Func {
	implied := name.Schema == "" && strings.HasPrefix(name.Name, "pg_") && s.session.engine.catalog.Snapshot().Relation(name.Name) == nil
	if !implied && name.Schema != pgcatalog.Schema {
		return nil
	}
	return s.postgresCatalog().Table(name.Name)
}

// systemFunction is bind.Environment.SystemFunction.
func (s *statement) systemFunction(name ast.ObjectName) (overloads []*builtin.Func, isSet bool) {
	if !pgcatalog.HasFunction(name.Name) {
		return nil, false
	}
	return s.postgresCatalog().Function(name.Name)
}
