package exec

import (
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/secret"
)

// resolveSecret returns the value of a secret for a connector, and keeps it out of the statement's errors and logs from now on.
func (s *statement) resolveSecret(name string) (string, error) {
	value, err := secret.Store{Dir: s.session.engine.config.SecretsDir}.ResolveInAnyCase(name)
	s.secrets.Add(value)
	return value, err
}

// Mask implements job.Runner.
func (r jobRunner) Mask(err error) error {
	if err == nil {
		return nil
	}
	shown := sqlerr.From(err)
	if masked := r.statement.secrets.MaskError(shown); masked != shown {
		return masked
	}
	return err
}
