package exec

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/secret"
)

// resolveSecret returns the value of a secret for a connector, and keeps it out of the statement's errors and logs from now on.
// A name that finds nothing as it is written is tried in capitals, as variables are usually spelled.
func (s *statement) resolveSecret(name string) (string, error) {
	store := secret.Store{Dir: s.session.engine.config.SecretsDir}
	value, err := store.Resolve(name)
	if err != nil && sqlerr.From(err).Code == sqlerr.UndefinedObject {
		if inCapitals, missing := store.Resolve(strings.ToUpper(name)); missing == nil {
			value, err = inCapitals, nil
		}
	}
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
