package exec

import (
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/exec/job"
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
	if err := s.fetchArtifacts(); err != nil {
		return err
	}
	damaged, err := engine.dir.Backup(s.ctx, engine.store, path)
	for _, cause := range damaged {
		s.warn(sqlerr.From(cause).Message + ", so the backup does not have it")
	}
	return err
}

// adoptBackup pauses the sinks and the maintenance of a backup, before any job has started, so that it cannot write where the original does.
func (e *Engine) adoptBackup() error {
	batch := e.store.NewBatch()
	for _, record := range e.catalog.Snapshot().Relations() {
		if !record.Kind.IsReadable() {
			job.StorePaused(batch, record.JobID())
			e.config.Logger.Warn(fmt.Sprintf("the data directory is a backup, so a %s is paused until ALTER %s ... RESUME", record.Kind, strings.ToUpper(string(record.Kind))),
				"query", record.Name)
		}
	}
	if err := batch.Commit(); err != nil {
		return err
	}
	return e.dir.Adopt()
}
