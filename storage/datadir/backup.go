package datadir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/kv"
)

// Backup copies d, whose store is open, to a directory that is new or empty. No artifact may be removed meanwhile.
// It returns the errors of the artifacts that it found damaged, and left out.
func (d *Dir) Backup(ctx context.Context, store *kv.Store, path string) (damaged []error, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return nil, backupError(err, path)
	}
	target := &Dir{files: d.files, path: path}
	if err := d.checkTarget(target); err != nil {
		return nil, err
	}
	_, err = d.files.Stat(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	mark, err := target.begin()
	if errors.Is(err, fs.ErrExist) {
		return nil, notEmpty(path)
	} else if err != nil {
		return nil, backupError(err, path)
	}
	if err = errors.Join(mark.Close(), disk.SyncDir(d.files, path)); err == nil {
		damaged, err = d.copyTo(ctx, store, target)
	}
	if err != nil {
		target.abandon(isNew)
	}
	return damaged, backupError(err, path)
}

func (d *Dir) checkTarget(target *Dir) error {
	if d.Owns(target.path) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "cannot back up to %s, which is part of the data directory", target.path)
	}
	names, err := target.list("")
	if slices.ContainsFunc(names, func(name string) bool { return name != "lost+found" }) {
		return notEmpty(target.path)
	}
	return backupError(err, target.path)
}

// resolve follows the symbolic links in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// begin marks d as unfinished, which only one backup can do.
func (d *Dir) begin() (mark disk.File, _ error) {
	if err := disk.MkdirAll(d.files, d.path, 0o700); err != nil {
		return nil, err
	}
	return d.files.OpenFile(d.join(unfinishedName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// copyTo copies the store first: an artifact is there before any record names it.
func (d *Dir) copyTo(ctx context.Context, store *kv.Store, target *Dir) (damaged []error, _ error) {
	if err := store.CopyTo(ctx, target.StorePath()); err != nil {
		return nil, err
	}
	if err := d.Outboxes().copyTo(ctx, target.Outboxes()); err != nil {
		return nil, err
	}
	digests, err := d.list(artifactsName)
	if err != nil {
		return nil, err
	}
	for _, digest := range digests {
		if strings.HasPrefix(digest, disk.PartialPrefix) {
			continue
		}
		content, err := d.Artifacts().Get(digest)
		if err == nil {
			_, err = target.Artifacts().Put(content)
		} else if sqlerr.From(err).Code == sqlerr.DataCorrupted {
			damaged, err = append(damaged, err), nil
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	if err := target.writeFormat(); err != nil {
		return nil, err
	}
	if err := d.files.Rename(target.join(unfinishedName), target.join(backupName)); err != nil {
		return nil, err
	}
	return damaged, disk.SyncDir(d.files, target.path)
}

// abandon removes what a backup wrote. Its mark goes last, so whatever a further failure leaves is still refused.
func (d *Dir) abandon(wasNew bool) {
	if err := d.files.Rename(d.join(backupName), d.join(unfinishedName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return
	}
	for _, name := range []string{formatName, storeName, artifactsName, outboxName, unfinishedName} {
		if disk.SyncDir(d.files, d.path) != nil || disk.RemoveAll(d.files, d.join(name)) != nil {
			return
		}
	}
	if wasNew {
		_ = d.files.Remove(d.path) // an empty directory does no harm
	}
}

// Adopt makes a new backup an ordinary data directory.
func (d *Dir) Adopt() error {
	if err := d.files.Remove(d.join(backupName)); err != nil {
		return unusable(err)
	}
	return unusable(disk.SyncDir(d.files, d.path))
}

func notEmpty(path string) error {
	return sqlerr.New(sqlerr.DuplicateFile, "cannot back up to %s, which is not empty", path).
		WithHint("A backup overwrites nothing. Name a new directory.")
}

func backupError(err error, path string) error {
	return disk.Error(err, "could not back up to %s", path)
}
