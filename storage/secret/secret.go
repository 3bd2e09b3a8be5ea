// Package secret resolves references to secrets, and keeps their values out of text.
//
// A definition holds only a secret's name. The value is looked up each time that
// it is needed, so it is never stored, and can be changed while the engine runs.
package secret

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// EnvPrefix starts the name of every environment variable that a reference can reach.
const EnvPrefix = "MILLRACE_SECRET_"

// maxValueBytes is room for a chain of certificates.
const maxValueBytes = 1 << 20

// Store finds secrets in the environment, and then among the files of Dir, unless that is empty.
type Store struct{ Dir string }

// ResolveInAnyCase is Resolve, but a name that finds nothing as it is written is tried in capitals, as variables are usually spelled.
func (s Store) ResolveInAnyCase(name string) (string, error) {
	value, err := s.Resolve(name)
	if err != nil && sqlerr.From(err).Code == sqlerr.UndefinedObject {
		if inCapitals, missing := s.Resolve(strings.ToUpper(name)); missing == nil {
			return inCapitals, nil
		}
	}
	return value, err
}

// Resolve returns a secret's value. The line break that ends a file is no part of it.
func (s Store) Resolve(name string) (string, error) {
	if err := options.CheckSecretName(name); err != nil {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "%w", err)
	}
	if value, ok := os.LookupEnv(EnvPrefix + name); ok {
		return value, nil
	}
	value, err := s.readFile(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", sqlerr.New(sqlerr.UndefinedObject, "secret %q does not exist", name).
			WithHint("Start the engine with %s%s in its environment, or put the file %[2]s in its --secrets-dir.", EnvPrefix, name)
	case err != nil:
		return "", sqlerr.New(sqlerr.IOError, "could not read secret %q: %w", name, err)
	}
	return value, nil
}

func (s Store) readFile(name string) (string, error) {
	if s.Dir == "" {
		return "", fs.ErrNotExist
	}
	path := filepath.Join(s.Dir, name)
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxValueBytes {
		return "", fmt.Errorf("%s is not a regular file of at most %d MB", path, maxValueBytes>>20)
	}
	content, err := os.ReadFile(path)
	value := strings.TrimSuffix(strings.TrimSuffix(string(content), "\n"), "\r")
	if strings.Contains(value, "\x00") {
		return "", fmt.Errorf("%s holds a zero byte", path)
	}
	return value, err
}

// Holds reports whether a file, reached by whatever path, is that of a secret.
func (s Store) Holds(file fs.FileInfo) bool {
	if s.Dir == "" {
		return false
	}
	own, err := os.Stat(filepath.Join(s.Dir, file.Name()))
	return err == nil && os.SameFile(own, file)
}
