package kv

import (
	"errors"
	"os"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
)

// TempFile returns an empty file in dir, or else in the system's directory for them. Only its
// owner could open it, and it has no name, so nothing is left of it however the process ends.
func TempFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "millrace-spill-")
	if err == nil {
		if err = os.Remove(file.Name()); err == nil {
			return file, nil
		}
		err = errors.Join(err, file.Close())
	}
	return nil, TempError(err)
}

// TempError is the error for a failure of a temporary file, or nil.
func TempError(err error) error {
	if err == nil {
		return nil
	}
	return sqlerr.From(disk.Error(err, "could not use a temporary file for what does not fit in memory")).
		WithHint("Raise --memory, or make room in the data directory or, if there is none, in TMPDIR.")
}
