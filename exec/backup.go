package exec

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func (s *statement) backup(node *ast.Backup) error {
	engine := s.session.engine
	if engine.dir == nil {
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "there is no data directory to back up").
			WithHint("Start Millrace with --data DIR.")
	}
	path := node.Directory.Text
	if path == "" || strings.Contains(path, "://") {
		return sqlerr.New(sqlerr.InvalidParameterValue, "BACKUP needs the path of a local directory, and %q is not one", path)
	}
	release, err := engine.functions.HoldArtifacts(s.ctx)
	if err != nil {
		return err
	}
	defer release()
	damaged, err := engine.dir.Backup(s.ctx, engine.store, path)
	for _, cause := range damaged {
		s.warn(sqlerr.From(cause).Message + ", so the backup does not have it")
	}
	return err
}
