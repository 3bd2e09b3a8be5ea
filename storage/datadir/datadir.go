// Package datadir knows what is in a data directory, and tells one from anything else without changing it.
//
//	FORMAT      "millrace 1\n", with the format version. The first release wrote none.
//	store/      package kv
//	artifacts/  package artifact
//	outbox/     what sinks have yet to upload
//	ID          random text; written once artifacts are kept in a bucket
//	BACKUP      empty; the directory is a backup that has never been opened
//	UNFINISHED  empty; the directory is a backup that is being written, or never was
package datadir

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/artifact"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/kv"
)

const (
	formatName     = "FORMAT"
	storeName      = "store"
	artifactsName  = "artifacts"
	idName         = "ID"
	backupName     = "BACKUP"
	unfinishedName = "UNFINISHED"
	formatPrefix   = "millrace "
)

// otherDatabases are files that PostgreSQL and the LevelDB family keep at the top of their directories.
var otherDatabases = []string{"PG_VERSION", "CURRENT"}

// Dir is a data directory.
type Dir struct {
	files disk.FS
	path  string
	// IsNewBackup says that it is a backup which has never been opened.
	IsNewBackup bool
}

// Open checks the directory at path, or makes it. Files under other names may be there, and are left alone.
func Open(files disk.FS, path string) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, unusable(err)
	}
	d := &Dir{files: files, path: path}
	names, err := d.list("")
	switch {
	case err != nil:
		return nil, unusable(err)
	case slices.Contains(names, unfinishedName):
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s is a backup that did not finish", path).
			WithHint("Unless its BACKUP is still running, remove it and make another.")
	case slices.Contains(names, formatName):
		d.IsNewBackup = slices.Contains(names, backupName)
		return d, d.checkFormat()
	}
	for _, name := range names {
		if slices.Contains(otherDatabases, name) {
			return nil, d.foreign(name)
		}
	}
	return d, d.claim()
}

// Inspect returns the directory at path, to be read only. It returns nil if there is no store there yet.
func Inspect(files disk.FS, path string) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, unusable(err)
	}
	d := &Dir{files: files, path: path}
	if ours, err := kv.IsStore(files, d.StorePath()); !ours || err != nil {
		return nil, unusable(err)
	}
	if _, err := files.Stat(d.join(formatName)); !errors.Is(err, fs.ErrNotExist) {
		if err := d.checkFormat(); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// StorePath returns the directory of the store.
func (d *Dir) StorePath() string { return d.join(storeName) }

// StoreIn is StorePath for a directory that is not open.
func StoreIn(path string) string { return filepath.Join(path, storeName) }

// Artifacts returns the store of artifacts.
func (d *Dir) Artifacts() artifact.Directory {
	return artifact.Directory{FS: d.files, Path: d.join(artifactsName)}
}

// Owns reports whether an absolute path is, or lies under, one of the names that have a meaning in d.
func (d *Dir) Owns(path string) bool {
	return slices.ContainsFunc([]string{formatName, storeName, artifactsName, backupName, unfinishedName}, func(own string) bool {
		relative, err := filepath.Rel(resolve(d.join(own)), resolve(path))
		return err == nil && filepath.IsLocal(relative)
	})
}

func (d *Dir) join(name string) string { return filepath.Join(d.path, name) }

// list returns the names in a directory within d, which need not exist.
func (d *Dir) list(name string) ([]string, error) {
	names, err := d.files.List(d.join(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

func (d *Dir) checkFormat() error {
	content, err := disk.ReadFile(d.files, d.join(formatName))
	if err != nil {
		return unusable(err)
	}
	version, ok := strings.CutPrefix(strings.TrimSpace(string(content)), formatPrefix)
	if !ok {
		return d.foreign(formatName)
	}
	return kv.CheckVersion(version)
}

func (d *Dir) writeFormat() error {
	return disk.WriteFile(d.files, d.join(formatName), []byte(formatPrefix+strconv.Itoa(kv.FormatVersion)+"\n"), 0o600)
}

// claim accepts a directory with no FORMAT if the first release wrote it, or if the names that it needs are free.
func (d *Dir) claim() error {
	if ours, err := kv.IsStore(d.files, d.StorePath()); ours || err != nil {
		return unusable(err)
	}
	for _, name := range []string{storeName, artifactsName} {
		if names, err := d.list(name); err != nil {
			return unusable(err)
		} else if len(names) > 0 {
			// Another process may have made the directory just now.
			if _, err := d.files.Stat(d.join(formatName)); err == nil {
				return d.checkFormat()
			}
			return d.foreign(name)
		}
	}
	if err := disk.MkdirAll(d.files, d.path, 0o700); err != nil {
		return unusable(err)
	}
	return unusable(d.writeFormat())
}

func (d *Dir) foreign(name string) error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s is not a Millrace data directory: its %q belongs to something else", d.path, name).
		WithHint("Give a directory that Millrace made, or a new one.")
}

func unusable(err error) error { return disk.Error(err, "could not use the data directory") }
